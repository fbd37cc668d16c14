// A history's figures over time: their lasting changes, and the newest run against those before.
#pragma once

#include "controller/compare/gate.h"
#include "controller/trend/history.h"
#include "controller/trend/steps.h"

struct trend_figure {
    struct listed_figure listed;
    double *values; // one for each result of the history; NAN where a result lacks the figure
    bool *is_bound; // for each result, whether its value is only a lower bound
    double newest_value;
    bool newest_is_bound;
    struct judged_newest newest;
    size_t baseline_from; // the index of the first result in the newest run's baseline
};

struct trend_change {
    size_t figure;
    bool is_detail;
    size_t result;   // the index of the first result after the change
    size_t previous; // the index of the last result before the change whose value was used
    double before;
    double after;
    enum judgement judgement;
};

// The strings in a trend have no control characters, but must be escaped for HTML or Markdown.
struct trend {
    struct history history;
    size_t figure_count; // the main figures come first, then each detail that any result has
    size_t main_count;
    struct trend_figure *figures;
    size_t change_count;          // the number of lasting changes in the main figures
    size_t detail_change_count;   // changes in the details; `changes` has them after the main ones
    struct trend_change *changes; // sorted by result, and then by figure
    // The index of the newest result, or of the first of the newest --repeat runs.
    size_t newest_from;
    const char *newest_name;
    // A sentence on why the newest run cannot pass --fail-if-worse; or NULL.
    const char *newest_flaw;
    double newest_age_s;
    struct gate *gate; // the outcome of --fail-if-worse; NULL without that option
    struct arena arena;
};

// Fills a zeroed trend. `baseline` is the folder of --baseline, or NULL. Call trend_fini
// afterwards, also after failure.
bool trend_make(struct trend *trend, const char *path, const char *baseline, struct error *error);
// Applies --fail-if-worse to the newest run, and stores the outcome in `trend->gate`.
void trend_apply_limit(struct trend *trend, double limit_percent);
void trend_fini(struct trend *trend);

struct figure_value trend_newest_value(const struct trend_figure *figure);

// These three write the trend to `out`, which the caller checks for write errors.
void trend_write_json(const struct trend *trend, FILE *out);
void trend_write_junit(struct trend *trend, FILE *out);
void trend_write_document(struct trend *trend, enum document_format format, FILE *out);
