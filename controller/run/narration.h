// What a run logs as it goes: its plan, and then outages, lost agents, events and early stops. Many
// agents that report the same outage cause only one or two lines.
#pragma once

#include "common/base/error.h"
#include "journal.pb-c.h"

#include <stdio.h>

// What --dry-run shows: a sentence, the servers and a row for each agent.
void narration_print_plan(const Pb__Header *header, FILE *out);

// Starts as {0}.
struct narration {
    const Pb__Header *header;
    size_t open_outages; // over agents and endpoints
    uint32_t first_agent_out;
    bool is_one_agent_out;  // only one of several agents, so the database itself may be fine
    uint32_t still_seconds; // since a transaction last ended
    bool has_named_blocker; // in that time
};

// Takes every journal record. The Header must outlive the narration.
void narration_take(struct narration *narration, const Pb__Record *record);
