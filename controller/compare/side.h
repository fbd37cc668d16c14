// One side of a comparison: a result folder, or a folder of repeats named run-1, run-2 and so on.
// Runs are read one at a time, and of all but the first only a few numbers are kept.
#pragma once

#include "controller/compare/figures.h"
#include "controller/figures/summary.h"

struct side {
    const char *name;  // the path as given, made printable
    bool merges_types; // set before side_load
    size_t run_count;
    const char **folders;
    struct summary *first;
    bool simulated; // any of its runs
    // Clauses on the first case of each; NULL if there is none.
    const char *unsoundness;
    const char *unlike_repeats;
    const char *left_out;
    const char *behind_rate;

    struct stretch *whole;
    size_t stage_count; // of its first run's rate
    struct stretch *stages;
    struct estimate estimates[MAX_FIGURES];
    struct arena arena;
};

// Fills an otherwise zeroed side. Call side_fini afterwards, also after failure.
bool side_load(struct side *side, const char *path, struct error *error);
bool same_types(const struct summary *a, const struct summary *b);
// Whether both runs have stages, and the same ones.
bool same_stages(const struct summary *a, const struct summary *b);
void side_fini(struct side *side);
