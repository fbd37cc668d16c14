// One side of a comparison: a result folder, or a folder of repeats named run-1, run-2 and so on.
// Runs are read one at a time, and of all but the first only a few numbers are kept.
#pragma once

#include "controller/compare/figure_list.h"
#include "controller/compare/servers.h"
#include "controller/compare/troubles.h"
#include "controller/figures/summary.h"

struct missed_rule {
    const char *rule;
    const char *observed; // the value that missed the rule, such as "61.2 ms"
};

struct side_run {
    // This run's value of each figure in the side's `list`. The variances cover only rounding, not
    // noise.
    struct estimate *figures;
    bool is_sound;
    size_t missed_count;
    struct missed_rule *missed; // the --require rules that the run was given and did not meet
};

struct side {
    const char *name;     // the path as given, made printable
    const char *label;    // the name that tables and sentences use; the comparison or study sets it
    bool has_other_types; // the sides ran different transaction types
    struct figure_list list; // the same figures on every side, numbered by this side's own types
    // To load particular runs, set `run_count` and `folders` before side_load. Otherwise it finds
    // the runs itself.
    size_t run_count;
    const char **folders;
    bool has_chosen_runs;
    struct side_run *runs;
    struct summary *first;
    bool simulated;          // at least one of the side's runs was simulated
    bool has_differing_runs; // its runs differ in their settings, not counting orderstorm's version
    // The next six strings go into warnings. Each is a clause that describes the problem in the
    // first run that has it, or NULL if no run has it.
    const char *unsoundness;
    const char *unlike_repeats;
    const char *left_out;
    const char *behind_rate;
    const char *failures; // transactions that failed in a run that is still sound
    const char *stragglers;
    struct troubles troubles;

    struct span *whole; // the measured intervals of all the side's runs, merged
    size_t stage_count; // the number of stages in the first run's --rate; 0 without stages
    struct span **stages;
    // One entry for each figure in `list`. If the figure covers the time before, during or after an
    // event, the entry holds that time's transactions, merged over the runs. Otherwise it is NULL.
    struct span **phases;
    struct estimate *estimates; // the value and the noise of each figure in `list`
    struct side_server server;
    struct arena arena;
};

// Reads the run or the repeated runs at `path` into a side that is zeroed, except perhaps for
// `run_count` and `folders`. Call side_fini afterwards, also after failure.
bool side_load(struct side *side, const char *path, struct error *error);
// Loads several sides with one common list of figures. False if their workloads differ, or if they
// lack the figure whose key is `decide`, which may be NULL.
bool sides_load(struct side *sides, const char *const *paths, size_t count, const char *decide,
                struct error *error);
// Returns the summary of the group of clients whose throughput is the side's main figure, from the
// side's first run. A run without groups counts as one group.
const struct summary *side_leading_group(const struct side *side);
// Returns the transactions from which the figure at this index of the side's `list` is computed.
// Returns NULL if the figure covers a stage of --rate that the side did not run.
const struct span *side_span(const struct side *side, size_t figure);
// False, with the reason in `error`, if the run was killed or interrupted, or ended before its
// measured interval.
bool side_run_is_whole(const char *folder, struct error *error);
// Makes the warnings about these sides, as sentences in the arena. Returns how many there are.
size_t sides_warnings(const struct side *sides, size_t count, const char ***warnings,
                      struct arena *arena);
// Whether both runs had a --rate with stages, and their stages were the same.
bool same_stages(const struct summary *a, const struct summary *b);
void side_fini(struct side *side);
