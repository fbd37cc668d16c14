// One agent of a scenario, in invented time. It does to the real queue, arrivals and recorder what
// run_loop.c and pool.c do, with a loop that is never late, and notes every transaction.
#pragma once

#include "agent/engine/outbox.h"
#include "common/base/memory.h"
#include "journal.pb-c.h"
#include "tests/unit/oracle/model.h"

struct agent_seconds {
    size_t count;
    Pb__Interval **items; // free the array; the intervals live in the arena
};

// Adds that agent's transactions to the list, and returns what it would report. Its due times go to
// the outbox, which may be NULL.
struct agent_seconds player_play(const struct scenario *scenario, const Pb__Header *header,
                                 uint32_t agent, struct transaction_list *transactions,
                                 struct outbox *outbox, struct arena *arena);
