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
    FORMAT_PGBENCH, // only `orderstorm pgbench` offers this format
};

struct output_settings {
    int format;                 // enum output_format
    bool verbose;               // the text summary has every detail
    struct option_list require; // the --require rules; pass them to require_check before the run
    // With --format junit the command sets these two. Summaries are then collected as test cases,
    // and output_print_cases prints them at the end.
    struct junit *junit;
    const char *junit_suite; // the name of the JUnit test suite; NULL means "run"
    struct pgbench_layout pgbench;
    bool has_pgbench_statuses;
};

extern const struct option_group format_options, verbose_options, rule_options;

#define OUTPUT_OPTION_BINDINGS(offset) \
    {&format_options, (offset)},       \
    {                                  \
        &rule_options, (offset)        \
    }

// Returns the kind of document to write for --format. Do not call it for FORMAT_JSON.
enum document_format output_document_format(const struct output_settings *settings);

// Writes report.html to `out`. Returns false if the journal in `folder` cannot be opened. The
// caller checks `out` for write errors. Any thread may call it.
bool output_write_page(const struct summary *summary, const char *folder, FILE *out,
                       struct error *error);
// Writes the report of a finished run in the chosen format. `folder` is the run's result folder, or
// NULL if it has none.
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

// Writes result.json, whose keys docs/reference/results.md defines. If `rules` has any --require
// rules, they replace those that the journal recorded. The caller checks `out` for write errors.
void result_json_write(const struct summary *summary, const struct option_list *rules, FILE *out);
// Fills result.json's array `requirements` with the keys `rule`, `met` and `observed` for each
// --require rule.
void result_json_put_requirements(json_t *array, const struct verdict *verdict,
                                  const struct option_list *given);

// The next two functions write files with lines for each second of a run, by reading the journal in
// `folder` again. The caller checks `out` for write errors. This one writes intervals.csv, which
// counts each transaction in the second in which it ended.
bool series_write_csv(const struct summary *summary, const char *folder, FILE *out,
                      struct error *error);
// Writes latency.hlog: the latencies of the measured interval, in HdrHistogram's interval log
// format.
bool series_write_hlog(const struct summary *summary, const char *folder, FILE *out,
                       struct error *error);
