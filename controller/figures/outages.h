// Tracks the times without service: outages merged over all agents, the time until throughput came
// back, stalls, network partitions of single hosts (cuts), and the transactions that failed or went
// unanswered in an outage. It is part of a summary. It starts as {0}, and grows by a few bytes a
// second and by an entry for each incident.
#pragma once

#include "common/measure/interval.h"
#include "journal.pb-c.h"

struct summary;

#define SHORTEST_STALL_NS NS_PER_S

// A period without service. It is an outage if at least one agent had lost a connection and
// committed no write. It is a stall if connections stayed up, but writes waited and none was
// answered for longer than the workload's usual latency explains. If it struck only some hosts, it
// is a cut of each of those instead; see cuts.h.
struct outage {
    int64_t start_ns;
    // If `over` is false, this is only the last moment at which it was known to go on.
    int64_t end_ns;
    bool over;
    uint64_t endpoints; // bit n stands for endpoint n
    // The next three fields are set only for outages, not for stalls or cuts.
    size_t agent_count;
    bool recovered;
    // When throughput was back at 90% of its usual level. It is never before end_ns.
    int64_t recovered_ns;
    // The next two fields are set only for cuts.
    uint32_t agent;
    bool lost_connections;
};

struct outage_casualties {
    uint64_t failed;
    // How many of the failed transactions ended in a conflict that can be retried, such as a
    // deadlock.
    uint64_t conflicts;
    uint64_t unknown;
    uint64_t unfinished;
};

struct outage_report {
    uint32_t agent;
    uint32_t endpoint;
    int64_t start_ns;
    int64_t end_ns; // INT64_MAX while the outage goes on
    bool over;
    bool link_was_down; // for a PathStall: the agent's link to the controller was down too
    // The latest outages_merge attributed this report to a network partition of the agent's host.
    bool is_cut;
};

struct outage_reports {
    size_t count;
    struct outage_report *items;
};

struct outages {
    // outages_merge sets the outages (`merged`), the stalls and the cuts, each in time order.
    size_t count;
    struct outage *merged;
    size_t stall_count;
    struct outage *stalls;
    size_t cut_count;
    struct outage *cuts; // The cuts of different hosts may overlap in time.
    // Counts of the failed and unanswered transactions that outages and cuts account for.
    struct outage_casualties explained;

    // With stages of a rate, recovery is measured against the offered rate, and not against the
    // earlier throughput.
    const Pb__Workload *workload; // may be NULL
    // Supplies the usual latency, which tells stalls from slow transactions. It may be NULL.
    const struct summary *summary;
    bool has_service; // false in a journal of format 1, which cannot show stalls
    struct outage_reports reports;
    struct outage_reports path_stalls;
    // times in which writes waited and none was answered, for any reason
    struct outage_reports gaps;
    struct service_gap {
        bool open;
        int64_t start_ns;
        size_t unconfirmed; // 1 + the index in `gaps` of a gap that no answer has ended yet; or 0
    } latest_gaps[MAX_ENDPOINTS];
    size_t second_count;
    uint32_t *completed_by_second;
    // The number of endpoints in served_by_second. It is 0 in a run of one agent, which has no
    // others to compare with.
    size_t served_endpoints;
    // For each second and endpoint, a bit mask of the 20 ms slots in which any agent committed a
    // write.
    uint64_t *served_by_second;
    size_t casualty_count;
    struct second_casualties *casualties;
};

void outages_add_report(struct outages *outages, const Pb__Outage *report);
void outages_add_path_stall(struct outages *outages, const Pb__PathStall *stall);
// Ends the outages that a lost agent had reported as still under way.
void outages_lose_agent(struct outages *outages, uint32_t agent, int64_t at_ns);
// Adds the next second of the run.
void outages_add_second(struct outages *outages, const Pb__Interval *interval);
// Computes the outages, stalls and cuts afresh from everything added so far. `load_end_ns` is when
// new transactions stopped.
void outages_merge(struct outages *outages, int64_t run_end_ns, int64_t load_end_ns);
void outages_fini(struct outages *outages);

// Returns when the first outage began on any endpoint whose index is below `endpoints`, or
// INT64_MAX if there was none. It does not need outages_merge.
int64_t outages_first_start_ns(const struct outages *outages, size_t endpoints);
// The mean throughput in the last few whole seconds before that moment; 0 if there are none. It
// does not need outages_merge.
double outages_mean_tps_before(const struct outages *outages, int64_t at_ns);
// Like outages_mean_tps_before, but it skips seconds with an outage or a stall, and so needs
// outages_merge.
double outages_tps_before(const struct outages *outages, int64_t at_ns);
// Whether any agent lost its connections, in an outage or a cut.
bool outages_lost_connections(const struct outages *outages);
// Whether an outage, a stall or a cut lies between two moments, in whole or in part.
bool outages_interrupt(const struct outages *outages, int64_t from_ns, int64_t to_ns);
double outages_total_s(const struct outage *list, size_t count);
