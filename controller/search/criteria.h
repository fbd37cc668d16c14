// Decides whether a step of a search passed, and whether a running step is so far behind that it
// can be stopped early.
#pragma once

#include "common/base/text.h"
#include "common/cli/options.h"
#include "controller/figures/summary.h"
#include "controller/search/decide.h"

struct criteria {
    const struct pace_criteria *pace;
    double min_efficiency;    // percent; applies to steps that are paced by waits
    struct option_list rules; // --require
    size_t group;             // the one that is varied, whose figures are a step's
};

// The part that depends on what sets the pace: a rate, or the workload's own waits. All but
// `describe` may be NULL.
struct pace_criteria {
    // Adds its own figures to the step, and its reasons for a failure. True for a sign of overload.
    bool (*add_shortfalls)(const struct criteria *criteria, const struct summary *summary,
                           struct search_step *step, struct text *reasons);
    // Whether the pool may be to blame although `connection_wait` does not warn.
    bool (*waited_for_connections)(const struct summary *summary);
    // Says why the step can no longer pass, or returns NULL. It looks at the whole step so far, and
    // at its last `recent_s` seconds.
    const char *(*why_hopeless)(const struct criteria *criteria, const struct summary *summary,
                                double recent_s);
    // Completes "A step passes when it". `rules` is NULL if there are none.
    const char *(*describe)(const struct criteria *criteria, const char *rules,
                            struct arena *arena);
};

// For a workload with neither waits nor limits of its own.
extern const struct pace_criteria back_to_back_criteria;

// Fills in a finished step's figures and outcome, but not its folder. Texts go in the arena.
void criteria_judge(const struct criteria *criteria, const struct summary *summary,
                    struct search_step *step, struct arena *arena);
// "is sound, reaches 85% ... and meets ...", in the arena.
const char *criteria_describe(const struct criteria *criteria, struct arena *arena);
// Call when the summary has taken in a second. Says why the step is hopeless, or returns NULL.
const char *criteria_why_hopeless(const struct criteria *criteria, const struct summary *summary);

// Adds a clause to the reasons why a step failed.
void criteria_add_reason(struct text *reasons, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
