// A run of groups and events: each group is a scenario of its own, and the real joiner and phase
// sorter make one journal of them. Times count from the start of the run.
#pragma once

#include "controller/figures/summary.h"
#include "tests/unit/oracle/model.h"

enum {
    REHEARSAL_GROUPS = 3, // at most
    REHEARSAL_EVENTS = 4,
};

struct period {
    int64_t from_ns, until_ns;
};

struct rehearsal {
    struct period load; // from the end of the warm-up
    bool is_plain;      // its one group is the run itself
    uint32_t group_count;
    struct rehearsed_group {
        struct scenario scenario; // its measured interval is the group's time span
        bool starts_late;
        struct transaction_list transactions; // once it is played
    } groups[REHEARSAL_GROUPS];
    uint32_t event_count;
    struct period events[REHEARSAL_EVENTS]; // in no order; one may outlast the load
};

struct rehearsal rehearsal_draw(uint64_t seed);
// Fills in the transactions, and returns a concluded summary, to be freed.
struct summary *rehearsal_play(struct rehearsal *rehearsal);
void rehearsal_fini(struct rehearsal *rehearsal);
