// The summary on standard output, and the options that shape it: --format and --require.
#pragma once

#include "common/base/exit_status.h"
#include "common/cli/options.h"

struct summary;

enum output_format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_MARKDOWN,
};

struct output_settings {
    int format;                 // enum output_format
    struct option_list require; // check them before the run: require.h
};

extern const struct option_group output_options;

// Writes a finished summary. `folder`, where its files are, may be NULL.
void output_write(const struct output_settings *settings, const struct summary *summary,
                  const char *folder, FILE *out);
// Writes it to standard output. STATUS_REJECTED if the run is unsound or misses a rule; otherwise
// STATUS_FAILED if the summary could not be written, which it logs.
enum exit_status output_print(const struct output_settings *settings, const struct summary *summary,
                              const char *folder);
