// How two runs differed in their settings, their servers and their data.
#pragma once

#include "common/base/text.h"
#include "journal.pb-c.h"

enum {
    SIDE_A,
    SIDE_B,
    SIDES,
};

// Something other than the figures in which the sides differ.
struct setting_difference {
    const char *group; // "setting", "server" or "data"
    const char *name;
    const char *values[SIDES];
};

// What these return is printable, and lives in the arena.
size_t differences_list(const Pb__Header *run_a, const Pb__Header *run_b,
                        struct setting_difference **list, struct arena *arena);
// Whether repeats of one experiment may differ in it.
bool difference_is_drift(const struct setting_difference *difference);
// The first that two repeats of one experiment should not have; NULL if there is none.
const struct setting_difference *
differences_beyond_drift(const Pb__Header *run_a, const Pb__Header *run_b, struct arena *arena);
