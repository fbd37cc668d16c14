// Compares the figures of two or more sides, any side with any other. Both `compare` and `study`
// use it. A study runs its variants in rounds, so it gets a paired t-test; `compare` gets Welch's
// t-test.
#pragma once

#include "controller/compare/judgement.h"
#include "controller/compare/side.h"

struct contest {
    size_t count;
    const struct side *sides;
    bool is_paired; // whether run i of every side was made in the same round of a study
    const struct listed_figure *figures; // the figures to compare, as the first side lists them
    size_t figure_count;
    size_t deciding;          // the index of the figure that picks the winner
    const char *why_deciding; // a sentence on why that figure picks the winner
    size_t main_count;        // how many main figures are shown
    size_t detail_count;
};

// Sets up the comparison of `count` sides. They must come from one call of sides_load, and outlive
// the contest.
struct contest contest_make(const struct side *sides, size_t count, bool is_paired);

// Whether the figure with this index is shown. A main figure is hidden if it covers one stage of
// --rate and the sides ran different stages. A detail is hidden if no side has a value above zero.
bool contest_shows(const struct contest *contest, size_t figure);
bool contest_is_key_figure(const struct contest *contest, size_t figure);
// A figure's value over all of the side's runs. For paired runs it is their geometric mean, so that
// the ratio of two sides' values equals the reported change.
struct figure_value contest_value(const struct contest *contest, size_t side, size_t figure);
// Judges how the figure changed from the side `base` to the side `side`. The change is NAN if
// either lacks the figure.
struct judged_change contest_judge(const struct contest *contest, size_t base, size_t side,
                                   size_t figure);
// Returns the figure's change from `base` to `side` with a plain 95% interval, which has no
// Bonferroni correction. Do not use it if the contest's runs are paired.
struct difference contest_difference(const struct contest *contest, size_t base, size_t side,
                                     size_t figure);
// How many rounds would detect a true `change` in the deciding figure with 80% power; 0 if that is
// unknown, or above MOST_PAIRS. `deviation` gets the relative standard deviation of one round's
// ratio. Only for paired runs.
size_t contest_rounds_to_detect(const struct contest *contest, double change, double *deviation);
