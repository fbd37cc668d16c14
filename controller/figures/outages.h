// The agents' outages, merged across the fleet, and how long throughput took to come back. Part of
// a summary. Starts as {0}, and grows by four bytes a second and one entry for each agent's outage.
#pragma once

#include "run.pb-c.h"

#include <stdbool.h>

// A stretch in which at least one agent was between a lost connection and its next commit.
struct outage {
    int64_t start_ns;
    int64_t end_ns; // unless `over`, the last moment known
    bool over;
    uint64_t endpoints; // bit n stands for endpoint n
    size_t agent_count;
    bool recovered;
    int64_t recovered_ns; // when throughput was back at 90% of what it had been; from end_ns on
};

struct outages {
    // Set by outages_merge, in time order.
    size_t count;
    struct outage *merged;

    size_t report_count;
    struct outage_report *reports;
    size_t second_count;
    uint32_t *completed_by_second;
};

void outages_add_report(struct outages *outages, const Pb__Outage *report);
// Ends what a lost agent left open.
void outages_lose_agent(struct outages *outages, uint32_t agent, int64_t at_ns);
// The transactions completed in the next second of the run.
void outages_add_second(struct outages *outages, uint64_t completed);
// Merges anew all that was added. `load_end_ns` is when new transactions stopped.
void outages_merge(struct outages *outages, int64_t run_end_ns, int64_t load_end_ns);
void outages_fini(struct outages *outages);
