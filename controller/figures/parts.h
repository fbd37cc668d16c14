// The agents' and the endpoints' parts of the measured figures, and whether the journal tells them.
#pragma once

#include "controller/figures/summary.h"

struct agent_part {
    bool known; // if not, the counts mean nothing
    uint64_t leading_count;
    uint64_t transactions;
    bool timed; // its status has the latency and time split of its measured transactions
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
// How many agents' work that second lacks, because they were lost.
size_t parts_lost_by(const struct summary *summary, uint32_t second);
// The first second that lacks the work of a lost agent.
int64_t parts_lost_from_s(const struct agent_summary *agent);
