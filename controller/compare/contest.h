// The one comparison: the listed figures of two or more sides, each against each. `compare` and
// `study` differ only in whether their runs were made in rounds.
#pragma once

#include "controller/compare/judgement.h"
#include "controller/compare/side.h"

struct contest {
    size_t count;
    const struct side *sides;
    bool is_paired;                      // the sides' runs of the same index were made in one round
    const struct listed_figure *figures; // the first side's
    size_t figure_count;
    size_t deciding;
    const char *why_deciding; // a sentence
    size_t main_count;        // of the figures that are shown
    size_t detail_count;
};

// The sides must be loaded together, and outlive it.
struct contest contest_make(const struct side *sides, size_t count, bool is_paired);

// Not so a stage that the sides do not share, nor a detail that none has.
bool contest_shows(const struct contest *contest, size_t figure);
bool contest_is_key_figure(const struct contest *contest, size_t figure);
// Over all of the side's runs. With pairs it is their geometric mean, so that the ratio of two
// sides' values is their change.
struct figure_value contest_value(const struct contest *contest, size_t side, size_t figure);
// `side` against `base`. The change is NAN if either lacks the figure.
struct judged_change contest_judge(const struct contest *contest, size_t base, size_t side,
                                   size_t figure);
// The same change with its own interval, as if there were no other figures. Not for pairs.
struct difference contest_difference(const struct contest *contest, size_t base, size_t side,
                                     size_t figure);
// How many rounds would probably show a true `change` in the deciding figure; 0 if that is unknown,
// or above MOST_PAIRS. It also gives the standard deviation of one round's ratio. Only for pairs.
size_t contest_rounds_to_show(const struct contest *contest, double change, double *deviation);
