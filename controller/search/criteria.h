// Decides whether a step of a search passed, and whether a running step is so far behind that it
// can be stopped early.
#pragma once

#include "common/base/text.h"
#include "common/cli/options.h"
#include "controller/figures/summary.h"
#include "controller/search/decide.h"

struct criteria {
    const struct pace_criteria *pace;
    // --min-efficiency, in percent; only for steps with keying and think times.
    double min_efficiency;
    struct option_list rules; // the --require rules that every step must meet
    size_t group; // the index of the group whose load is varied; a step shows that group's figures
};

// The pass criteria that depend on what paces the load: --rate, or the workload's keying and think
// times. Every function but `describe` may be NULL.
struct pace_criteria {
    // Fills in the step's figures that belong to this kind of pacing, and adds to `reasons` each
    // way in which the step fell short. Returns true if the step showed a sign of overload.
    bool (*add_shortfalls)(const struct criteria *criteria, const struct summary *summary,
                           struct search_step *step, struct text *reasons);
    // Whether too few connections may have held the step back, even though the verdict's rule
    // "connection_wait" gave no warning.
    bool (*waited_for_connections)(const struct summary *summary);
    // Says why the step can no longer pass, or returns NULL. It looks at the whole step so far, and
    // at its last `recent_s` seconds.
    const char *(*why_hopeless)(const struct criteria *criteria, const struct summary *summary,
                                double recent_s);
    // Returns the words that complete the sentence "A step passes when it ...". `rules` is the text
    // of the --require rules, or NULL if there are none.
    const char *(*describe)(const struct criteria *criteria, const char *rules,
                            struct arena *arena);
};

// The criteria for transactions that run back to back, in a workload that has no latency limits of
// its own.
extern const struct pace_criteria back_to_back_criteria;

// Fills in a finished step's figures and outcome, but not its folder. Texts go in the arena.
void criteria_judge(const struct criteria *criteria, const struct summary *summary,
                    struct search_step *step, struct arena *arena);
// Says what a step must do to pass, as in "is sound, reaches 85% ... and meets ...". The text lives
// in the arena.
const char *criteria_describe(const struct criteria *criteria, struct arena *arena);
// Call this after each second of a running step. Returns why the step can no longer pass and should
// be stopped early, or NULL if it should go on.
const char *criteria_why_hopeless(const struct criteria *criteria, const struct summary *summary);

// Adds a clause to the reasons why a step failed.
void criteria_add_reason(struct text *reasons, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
