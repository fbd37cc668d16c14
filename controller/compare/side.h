// One side of a comparison: a result folder, or a folder of repeats named run-1, run-2 and so on.
// Runs are read one at a time, and of all but the first only a few numbers are kept.
#pragma once

#include "controller/compare/figure_list.h"
#include "controller/compare/servers.h"
#include "controller/compare/troubles.h"
#include "controller/figures/summary.h"

struct missed_rule {
    const char *rule;
    const char *observed; // "61.2 ms"
};

struct side_run {
    // One for each listed figure. Its variance covers only rounding, not noise.
    struct estimate *figures;
    bool is_sound;
    size_t missed_count;
    struct missed_rule *missed; // among the --require rules that the run recorded
};

struct side {
    const char *name;        // the path as given, made printable
    const char *label;       // what tables and sentences call it; its owner sets that
    bool has_other_types;    // the sides ran different transaction types
    struct figure_list list; // the same figures on every side, each by this side's own types
    // To choose the runs, set both before side_load.
    size_t run_count;
    const char **folders;
    bool has_chosen_runs;
    struct side_run *runs;
    struct summary *first;
    bool simulated;          // at least one of its runs is
    bool has_differing_runs; // their settings differ, other than the version of orderstorm
    // Material for warnings. Each is a clause on the first run with that problem, or NULL.
    const char *unsoundness;
    const char *unlike_repeats;
    const char *left_out;
    const char *behind_rate;
    const char *failures; // transactions that failed in a run that is still sound
    const char *stragglers;
    struct troubles troubles;

    struct span *whole; // its runs together
    size_t stage_count; // of its first run's rate
    struct span **stages;
    // For each listed figure: the phase of an event that it covers, merged over the runs; or NULL.
    struct span **phases;
    struct estimate *estimates; // for each listed figure
    struct side_server server;
    struct arena arena;
};

// Fills an otherwise zeroed side. Call side_fini afterwards, also after failure.
bool side_load(struct side *side, const char *path, struct error *error);
// Loads several sides with one common list of figures. False if their workloads differ, or if they
// lack the figure whose key is `decide`, which may be NULL.
bool sides_load(struct side *sides, const char *const *paths, size_t count, const char *decide,
                struct error *error);
// The summary of the group whose throughput leads, in the side's first run. A run without groups
// counts as one group.
const struct summary *side_leading_group(const struct side *side);
// What a listed figure is computed from; NULL for a stage that the side lacks.
const struct span *side_span(const struct side *side, size_t figure);
// False, with the reason in `error`, if the run was killed or interrupted, or ended before its
// measured interval.
bool side_run_is_whole(const char *folder, struct error *error);
// Makes the warnings about these sides, as sentences in the arena. Returns how many there are.
size_t sides_warnings(const struct side *sides, size_t count, const char ***warnings,
                      struct arena *arena);
// Whether both runs have stages, and the same ones.
bool same_stages(const struct summary *a, const struct summary *b);
void side_fini(struct side *side);
