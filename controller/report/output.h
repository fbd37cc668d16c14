// A run's report as a summary and as a page, and the options --format and --require.
#pragma once

#include "common/base/exit_status.h"
#include "common/cli/options.h"
#include "controller/render/document.h"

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

// For any format but JSON.
enum document_format output_document_format(const struct output_settings *settings);

// report.html. False if the journal in `folder` cannot be opened; the caller checks the stream for
// errors. Any thread may call it.
bool output_write_page(const struct summary *summary, const char *folder, FILE *out,
                       struct error *error);
// Writes a finished summary. `folder`, where its files are, may be NULL.
void output_write(const struct output_settings *settings, const struct summary *summary,
                  const char *folder, FILE *out);
// Writes it to standard output. STATUS_REJECTED if the run is unsound or misses a rule; otherwise
// STATUS_FAILED if the summary could not be written, which it logs.
enum exit_status output_print(const struct output_settings *settings, const struct summary *summary,
                              const char *folder);
