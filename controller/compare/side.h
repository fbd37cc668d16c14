// One side of a comparison: a result folder, or a folder of repeats named run-1, run-2 and so on.
// Runs are read one at a time, and of all but the first only a few numbers are kept.
#pragma once

#include "controller/compare/figure_list.h"
#include "controller/compare/servers.h"
#include "controller/compare/troubles.h"
#include "controller/figures/summary.h"

struct side_run {
    // Each listed figure, with the variance that its resolution alone gives it.
    struct estimate *figures;
    bool is_sound;
};

struct side {
    const char *name;        // the path as given, made printable
    const char *label;       // what tables and sentences call it; its owner sets that
    bool has_other_types;    // than another side, so that only some figures are listed
    struct figure_list list; // the same figures on every side, each by this side's own types
    // To choose the runs, set both before side_load.
    size_t run_count;
    const char **folders;
    bool has_chosen_runs;
    struct side_run *runs;
    struct summary *first;
    bool simulated;          // any of its runs
    bool has_differing_runs; // in more than the release that made them
    // Clauses on the first case of each; NULL if there is none.
    const char *unsoundness;
    const char *unlike_repeats;
    const char *left_out;
    const char *behind_rate;
    const char *failures; // that were allowed
    const char *stragglers;
    struct troubles troubles;

    struct span *whole; // its runs together
    size_t stage_count; // of its first run's rate
    struct span **stages;
    struct span **phases; // for each listed figure: its runs' phase of an event together, or NULL
    struct estimate *estimates; // for each listed figure
    struct side_server server;
    struct arena arena;
};

// Fills an otherwise zeroed side. Call side_fini afterwards, also after failure.
bool side_load(struct side *side, const char *path, struct error *error);
// Loads each so that their figures match. False if their workloads differ, or if they lack the
// figure whose key is `decide`, which may be NULL.
bool sides_load(struct side *sides, const char *const *paths, size_t count, const char *decide,
                struct error *error);
// Of its first run: the group whose figures lead.
const struct summary *side_leading_group(const struct side *side);
// What a listed figure is computed from; NULL for a stage that the side lacks.
const struct span *side_span(const struct side *side, size_t figure);
// Whether the run was neither cut off nor ended before its measured interval; if not, says why.
bool side_run_is_whole(const char *folder, struct error *error);
// Sentences on what to beware of, in the arena. Returns how many.
size_t sides_warnings(const struct side *sides, size_t count, const char ***warnings,
                      struct arena *arena);
// Whether both runs have stages, and the same ones.
bool same_stages(const struct summary *a, const struct summary *b);
void side_fini(struct side *side);
