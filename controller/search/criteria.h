// When a step passes, and when it can be given up before its end.
#pragma once

#include "common/cli/options.h"
#include "controller/figures/summary.h"
#include "controller/search/decide.h"

struct criteria {
    double min_efficiency;    // percent; applies to paced steps
    struct option_list rules; // --require; they replace the standard's 90th-percentile limits
};

// Fills in what a step has once it has run, but for its folder. Texts go in the arena.
void criteria_judge(const struct criteria *criteria, const struct summary *summary,
                    struct search_step *step, struct arena *arena);
// "is sound, reaches 85% ... and meets ...", in the arena.
const char *criteria_describe(const struct criteria *criteria, bool paced, struct arena *arena);

// Follows one step.
struct prospects {
    const struct criteria *criteria;
    const struct summary *summary;
    double recent_per_s; // starts at 0
};

// Call when the summary has taken in a second. Says why the step is hopeless, or returns NULL.
const char *prospects_update(struct prospects *prospects);
