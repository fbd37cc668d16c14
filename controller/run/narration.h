// What a run logs as it goes: its plan, and then outages, lost agents, events and early stops. Many
// agents that report the same outage cause only one or two lines.
#pragma once

#include "common/base/error.h"
#include "journal.pb-c.h"

#include <stdio.h>

// Prints the plan for --dry-run: a summary line, the servers, any groups and events, and a row for
// each agent.
void narration_print_plan(const Pb__Header *header, FILE *out);

// What the narration remembers between records. Initialise it with {0}.
struct narration {
    const Pb__Header *header;
    size_t open_outages; // the outages under way, counted for each agent and endpoint
    uint32_t first_agent_out;
    // Only one of several agents has an outage, so the database itself may be fine.
    bool is_one_agent_out;
    uint32_t still_seconds; // the seconds since a transaction last ended
    // A blocking session has been logged since a transaction last ended.
    bool has_named_blocker;
};

// Call this with every journal record, in order. The Header record must outlive the narration.
void narration_take(struct narration *narration, const Pb__Record *record);
