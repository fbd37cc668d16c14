// A run's report in each of its forms, and the options --format and --require.
#pragma once

#include "common/base/exit_status.h"
#include "common/cli/options.h"
#include "controller/figures/summary.h"
#include "controller/render/document.h"
#include "controller/render/junit.h"
#include "controller/report/pgbench_summary.h"
#include "controller/verdict/verdict.h"

#include <jansson.h>
#include <stdio.h>

enum output_format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_MARKDOWN,
    FORMAT_JUNIT,
    FORMAT_PGBENCH, // only of `orderstorm pgbench`
};

struct output_settings {
    int format;                 // enum output_format
    bool verbose;               // the text summary has every detail
    struct option_list require; // check them before the run: require.h
    // With --format junit the command sets these two. Summaries are then collected as test cases,
    // and output_print_cases prints them at the end.
    struct junit *junit;
    const char *junit_suite; // NULL for "run"
    struct pgbench_layout pgbench;
    bool has_pgbench_statuses;
};

extern const struct option_group format_options, verbose_options, rule_options;

#define OUTPUT_OPTION_BINDINGS(offset) \
    {&format_options, (offset)},       \
    {                                  \
        &rule_options, (offset)        \
    }

// For any format but JSON.
enum document_format output_document_format(const struct output_settings *settings);

// report.html. False if the journal in `folder` cannot be opened; the caller checks the stream for
// errors. Any thread may call it.
bool output_write_page(const struct summary *summary, const char *folder, FILE *out,
                       struct error *error);
// Writes a finished summary. `folder`, where its files are, may be NULL.
void output_write(const struct output_settings *settings, const struct summary *summary,
                  const char *folder, FILE *out);
// Writes the summary to standard output. Returns STATUS_REJECTED if the run is unsound or misses a
// rule in `settings`; rules that are only recorded in the journal do not count. Otherwise it
// returns STATUS_FAILED, and logs why, if the summary could not be written.
enum exit_status output_print(const struct output_settings *settings, const struct summary *summary,
                              const char *folder);

// Adds the summary as text, its findings and its requirements to settings->junit.
void output_add_cases(const struct output_settings *settings, const struct summary *summary,
                      const char *folder);
// Prints and frees the cases of a command that ended with `status`, and returns its exit status.
// If it could not finish, one more case fails with the error.
enum exit_status output_print_cases(struct junit *junit, enum exit_status status,
                                    struct error *error);

// result.json; docs/reference/results.md defines its keys.
// Any `rules` replace the recorded ones. The caller checks `out` for errors.
void result_json_write(const struct summary *summary, const struct option_list *rules, FILE *out);
// Its `requirements`: `rule`, `met` and `observed` for each.
void result_json_put_requirements(json_t *array, const struct verdict *verdict,
                                  const struct option_list *given);

// The files with a line for each second of a run, made by reading the folder's journal again. They
// hold no text from users, agents or servers. The caller checks `out` for errors.
// intervals.csv: everything that ended in each second.
bool series_write_csv(const struct summary *summary, const char *folder, FILE *out,
                      struct error *error);
// latency.hlog: the measured latencies, in HdrHistogram's interval log format.
bool series_write_hlog(const struct summary *summary, const char *folder, FILE *out,
                       struct error *error);
