// One result of a history. It is read from its result.json and the first record of its journal, so
// the length of the run does not matter.
#pragma once

#include "controller/compare/differences.h"
#include "controller/compare/figure_list.h"
#include "controller/compare/troubles.h"
#include "controller/verdict/workload_rules.h"

// The strings in a result have no control characters, but must be escaped for HTML or Markdown.
struct past_result {
    const char *name; // the result's path, relative to the history's folder
    bool is_accepted; // the result is the folder that --baseline names, or lies inside it
    int64_t started_unix_ns;
    double length_s;             // the warm-up plus the measured interval
    const char *skipped_because; // why the trend leaves this result out; NULL if it is used
    // The result is skipped, but no real run is missing because of that. For example, it is a copy
    // of another result.
    bool is_redundant;

    bool is_of_other_benchmark;

    const struct workload_rules *workload;
    bool simulated;
    bool is_window;
    const char *command;
    const char *series; // its parent folder, if its own is named run-N as by --repeat; else NULL
    const char *unsoundness; // a clause on why the run is unsound; NULL if it is sound
    struct troubles troubles;
    json_t *tags;
    double rate; // the run's throughput, in the workload's unit, such as NOPM
    double rate_resolution;
    Pb__Catalog *catalog; // rebuilt from result.json, so only partly filled in
    Pb__Event **events;   // rebuilt from result.json, so only partly filled in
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
// Reads the run in `folder` into a result whose `name` is already set. If the run cannot be used,
// this sets `skipped_because`.
void past_result_read(struct past_result *result, const char *folder, struct arena *arena);
struct figure_list past_result_list_figures(const struct past_result *result, struct arena *arena);
void past_result_fini(struct past_result *result);
