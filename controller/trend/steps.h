// Lasting changes in one figure's history, and its newest value against the stable stretch before
// it. Changes are ratios, so values must be positive. docs/studies.md explains the method.
#pragma once

#include "controller/compare/judgement.h"

enum {
    LASTING_RUNS = 3, // the shortest stable stretch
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
// histories of `sharers` figures share one risk of a false alarm.
size_t steps_find(struct figure_history history, size_t sharers, struct lasting_step *steps);

struct judged_newest {
    size_t stretch_count; // the values before the newest that it is judged against
    double level;         // theirs; NAN if they are too few
    struct judged_change judged;
};

// The history must not be empty. `sharers` is as for judge_change, and `step_sharers` as above.
struct judged_newest steps_judge_newest(struct figure_history history, bool higher_is_better,
                                        size_t sharers, size_t step_sharers);
