// A history's figures over time: their lasting changes, and the newest run against those before.
#pragma once

#include "controller/compare/gate.h"
#include "controller/trend/history.h"
#include "controller/trend/steps.h"

struct trend_figure {
    struct listed_figure listed;
    double *values; // for each result; NAN where it has none
    bool *is_bound; // for each result
    double newest_value;
    bool newest_is_bound;
    struct judged_newest newest;
    size_t baseline_from; // the first result of those that the newest is judged against
};

struct trend_change {
    size_t figure;
    bool is_detail;
    size_t result;   // the first after the change
    size_t previous; // the last before it that counts
    double before;
    double after;
    enum judgement judgement;
};

// Its texts are printable, but need escaping for markup.
struct trend {
    struct history history;
    size_t figure_count; // the main figures, and then the details that some result has
    size_t main_count;
    struct trend_figure *figures;
    size_t change_count;          // of the main figures
    size_t detail_change_count;   // these follow them
    struct trend_change *changes; // by result, and then by figure
    size_t newest_from;           // the newest run, or the first of the newest repeats
    const char *newest_name;
    const char *newest_flaw; // a sentence on why it cannot pass a limit; or NULL
    double newest_age_s;
    struct gate *gate; // NULL unless a limit was applied
    struct arena arena;
};

// Fills a zeroed trend. `baseline` is the folder of --baseline, or NULL. Call trend_fini
// afterwards, also after failure.
bool trend_make(struct trend *trend, const char *path, const char *baseline, struct error *error);
// --fail-if-worse
void trend_apply_limit(struct trend *trend, double limit_percent);
void trend_fini(struct trend *trend);

struct figure_value trend_newest_value(const struct trend_figure *figure);

// The caller checks the stream for errors.
void trend_write_json(const struct trend *trend, FILE *out);
void trend_write_junit(struct trend *trend, FILE *out);
void trend_write_document(struct trend *trend, enum document_format format, FILE *out);
