// What the threads of an agent share during a run. Nothing in this struct changes once the loops
// have started, and it outlives them.
#pragma once

#include "agent/outbox/outbox.h"
#include "agent/tpcc/driver/incidents.h"
#include "agent/tpcc/driver/layout.h"
#include "agent/tpcc/driver/ledger.h"

struct part {
    const Pb__Workload *workload;
    const Pb__Database *database; // NULL when simulated
    struct layout layout;
    struct outbox *outbox;
    struct incidents *incidents;
    struct ledger *ledger; // NULL when simulated
};
