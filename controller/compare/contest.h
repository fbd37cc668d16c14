// Compares the figures of two or more sides, any side with any other. Both `compare` and `study`
// use it. A study runs its variants in rounds, so it gets a paired t-test; `compare` gets Welch's
// t-test.
#pragma once

#include "controller/compare/judgement.h"
#include "controller/compare/side.h"

struct contest {
    size_t count;
    const struct side *sides;
    bool is_paired;                      // the sides' runs of the same index were made in one round
    const struct listed_figure *figures; // the first side's
    size_t figure_count;
    size_t deciding;          // the index of the figure that picks the winner
    const char *why_deciding; // a sentence
    size_t main_count;        // how many main figures are shown
    size_t detail_count;
};

// The sides must be loaded together, and outlive it.
struct contest contest_make(const struct side *sides, size_t count, bool is_paired);

// False for a stage of a rate that the sides do not share, and for a detail that no side has.
bool contest_shows(const struct contest *contest, size_t figure);
bool contest_is_key_figure(const struct contest *contest, size_t figure);
// A figure's value over all of the side's runs. For paired runs it is their geometric mean, so that
// the ratio of two sides' values equals the reported change.
struct figure_value contest_value(const struct contest *contest, size_t side, size_t figure);
// `side` against `base`. The change is NAN if either lacks the figure.
struct judged_change contest_judge(const struct contest *contest, size_t base, size_t side,
                                   size_t figure);
// The same change, with a plain 95% interval that has no Bonferroni correction. Not for paired
// runs.
struct difference contest_difference(const struct contest *contest, size_t base, size_t side,
                                     size_t figure);
// How many rounds would detect a true `change` in the deciding figure with 80% power; 0 if that is
// unknown, or above MOST_PAIRS. `deviation` gets the relative standard deviation of one round's
// ratio. Only for paired runs.
size_t contest_rounds_to_detect(const struct contest *contest, double change, double *deviation);
