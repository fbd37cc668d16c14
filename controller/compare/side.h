// One side of a comparison: a result folder, or a folder of repeats named run-1, run-2 and so on.
#pragma once

#include "controller/compare/figures.h"
#include "controller/figures/summary.h"

struct side_run {
    const char *folder;
    struct summary *summary;
};

struct side {
    const char *name; // the path as given, made printable
    size_t run_count;
    struct side_run *runs;
    struct stretch *whole;
    struct estimate estimates[MAX_FIGURES];
    struct arena arena;
};

// Fills a zeroed side. Call side_fini afterwards, also after failure.
bool side_load(struct side *side, const char *path, struct error *error);
bool side_is_sound(const struct side *side);
void side_fini(struct side *side);
