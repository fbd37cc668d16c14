// Says how much each agent and each endpoint contributed to the measured interval's figures, and
// whether the journal has enough detail to tell.
#pragma once

#include "controller/figures/summary.h"

struct agent_part {
    // If this is false, the journal cannot give the two counts, and they must not be used.
    bool known;
    uint64_t leading_count;
    uint64_t transactions;
    // The agent's latest status has the latency and its parts for the transactions counted here.
    bool timed;
};

// One agent's share of the measured transactions. The known shares add up to the run's totals,
// except where parts_ignore_window is true.
struct agent_part parts_of_agent(const struct summary *summary, size_t agent);
// True for a window of a journal of format 1. That format has each agent's counts only for the
// whole measured interval, so they do not match the window.
bool parts_ignore_window(const struct summary *summary);
// Whether the figures of each endpoint are known. A journal of format 1 has them only for
// transactions of the run's own measured interval.
bool parts_know_endpoints(const struct summary *summary);
// Counts the agents whose work is missing from that second because the controller had lost them.
size_t parts_lost_by(const struct summary *summary, uint32_t second);
// The first second that lacks the work of a lost agent.
int64_t parts_lost_from_s(const struct agent_summary *agent);
