// What the threads of an agent share during a run. Nothing in this struct changes once the loops
// have started, and it outlives them.
#pragma once

#include "agent/engine/incidents.h"
#include "agent/engine/layout.h"
#include "agent/engine/outbox.h"
#include "agent/workloads/tpcc/ledger.h"

struct part {
    const Pb__Workload *workload;
    const Pb__Database *database; // NULL when simulated
    struct layout layout;
    struct outbox *outbox;
    struct incidents *incidents;
    struct ledger *ledger; // NULL when simulated
};
