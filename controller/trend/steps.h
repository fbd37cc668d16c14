// Change point detection: finds the steps in one figure's history after which it stays at a new
// level. Also judges the newest value against a baseline. Changes are ratios, so all values must be
// positive. docs/reference/statistics.md describes the method and its error rates.
#pragma once

#include "controller/compare/judgement.h"

enum {
    LASTING_RUNS = 3,  // a new level must hold for this many runs
    BASELINE_RUNS = 7, // the most runs in a baseline; with more, it would follow a slow drift
};

struct figure_history {
    const double *values; // oldest first
    size_t count;
    double resolution; // the least by which two values can differ, in their unit
};

struct lasting_step {
    size_t first; // the index of the first value after the step
    double before;
    double after;
};

// Fills `steps`, which must have room for one step for each value, and returns how many there are.
// The 5% risk of a false alarm is divided among `comparison_count` figures (Bonferroni correction).
size_t steps_find(struct figure_history history, size_t comparison_count,
                  struct lasting_step *steps);

struct judged_newest {
    size_t first;        // the index of the baseline's first value
    size_t segment_runs; // how many values the baseline has
    double level;        // the typical value of the baseline; NAN if there are too few values
    struct judged_change judged;
};

// Judges the last value against a baseline: the first few values of the best segment between change
// points, from index `accepted` on. Using the best segment means that a regression never becomes
// the baseline just by lasting. The history must not be empty. `comparison_count` is as for
// judge_change, and `step_comparison_count` as for steps_find.
struct judged_newest steps_judge_newest(struct figure_history history, size_t accepted,
                                        bool higher_is_better, size_t comparison_count,
                                        size_t step_comparison_count);
