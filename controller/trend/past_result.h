// One result of a history. It is read from its result.json and the first record of its journal, so
// the length of the run does not matter.
#pragma once

#include "controller/compare/differences.h"
#include "controller/compare/figure_list.h"
#include "controller/compare/troubles.h"
#include "controller/verdict/workload_rules.h"

// Its texts are printable, but need escaping for markup.
struct past_result {
    const char *name; // its path below the folder
    bool is_accepted; // it is the folder of --baseline, or lies in that
    int64_t started_unix_ns;
    double length_s;             // with its warm-up
    const char *skipped_because; // a clause; NULL for a result that was read
    bool is_redundant; // skipped, but not in place of a run that should count, as with a copy

    bool is_of_other_benchmark;

    const struct workload_rules *workload;
    bool simulated;
    bool is_window;
    const char *command;
    const char *series;      // the folder that holds it, if it is named as a repeat; or NULL
    const char *unsoundness; // a clause; NULL if it is sound
    struct troubles troubles;
    json_t *tags;
    double rate; // of the leading types, in its own unit
    double rate_resolution;
    Pb__Catalog *catalog; // as far as result.json tells it
    Pb__Event **events;   // as far as result.json tells them
    size_t event_count;
    // The figures that the trend follows, by keys such as "nopm", as put_figure writes them.
    json_t *figures;
    Pb__Header *header; // NULL without a journal
    // The settings that changed since the previous result, apart from expected drift such as the
    // seed.
    size_t changed_count;
    struct setting_difference *changed;
};

bool past_result_is_in(const char *folder);
// Fills a result that has only its name. One that cannot count gets `skipped_because`.
void past_result_read(struct past_result *result, const char *folder, struct arena *arena);
struct figure_list past_result_list_figures(const struct past_result *result, struct arena *arena);
void past_result_fini(struct past_result *result);
