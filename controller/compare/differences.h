// How two runs differed in their settings, their servers and their data.
#pragma once

#include "common/base/text.h"
#include "controller/render/document.h"
#include "journal.pb-c.h"

#define TABLES_GROUP "table"
#define VERSION_FACT "orderstorm"

enum {
    SIDE_A,
    SIDE_B,
    SIDES,
};

// Something other than the figures in which the sides differ.
struct setting_difference {
    const char *group; // such as "setting", "script", "server", "data" or TABLES_GROUP
    const char *name;
    const char *values[SIDES];
};

// Sets `*list` to the settings and other recorded facts in which two runs differ, and returns their
// number. The list lives in the arena, and its strings have no control characters.
size_t differences_list(const Pb__Header *run_a, const Pb__Header *run_b,
                        struct setting_difference **list, struct arena *arena);
// Adds the differences to the document as a list. Settings that exist in only one version of the
// server share one item.
void differences_add_items(struct document *document, const struct setting_difference *list,
                           size_t count, const char *label_a, const char *label_b);
// A text that is the same for runs of the same workload, with the same options, on the same
// database.
const char *differences_benchmark_key(const Pb__Header *header, struct arena *arena);
// Whether this is drift: something that is expected to differ between repeats of one experiment,
// such as the seed or the size of the data.
bool difference_is_drift(const struct setting_difference *difference);
// Returns a difference that is not drift, or NULL if there is none. A different version of
// orderstorm is returned only if nothing else differs.
const struct setting_difference *
differences_beyond_drift(const Pb__Header *run_a, const Pb__Header *run_b, struct arena *arena);
