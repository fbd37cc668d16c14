// Lasting changes in one figure's history, and its newest value against its
// baseline. Changes are ratios, so values must be positive. docs/reference/studies.md explains the
// method.
#pragma once

#include "controller/compare/judgement.h"

enum {
    LASTING_RUNS = 3,  // the shortest stable segment
    BASELINE_RUNS = 7, // at most; with more, a slow drift would carry the baseline along
};

struct figure_history {
    const double *values; // oldest first
    size_t count;
    double resolution; // the least by which two values can differ, in their unit
};

struct lasting_step {
    size_t first; // the index of the first value after it
    double before;
    double after;
};

// Fills `steps`, which has room for one for each value, and returns how many there are. The
// histories of `comparison_count` figures share one risk of a false alarm.
size_t steps_find(struct figure_history history, size_t comparison_count,
                  struct lasting_step *steps);

struct judged_newest {
    size_t first;        // of the values that the newest is judged against
    size_t segment_runs; // of those
    double level;        // theirs; NAN if they are too few
    struct judged_change judged;
};

// The baseline is the start of the best stable segment from the value at `accepted` on, so that a
// loss never becomes the baseline by lasting. The history must not be empty. `comparison_count` is
// as for judge_change, and `step_comparison_count` as above.
struct judged_newest steps_judge_newest(struct figure_history history, size_t accepted,
                                        bool higher_is_better, size_t comparison_count,
                                        size_t step_comparison_count);
