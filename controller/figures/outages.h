// The times without service: the agents' outages merged across the fleet, how long throughput took
// to come back, the stalls, the cuts of single hosts, and which casualties fell in an outage. Part
// of a summary. Starts as {0}, and grows by a few bytes a second and by an entry for each event.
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
    int64_t end_ns; // unless `over`, the last moment known
    bool over;
    uint64_t endpoints; // bit n stands for endpoint n
    // Of outages only.
    size_t agent_count;
    bool recovered;
    int64_t recovered_ns; // when throughput was back at 90% of the usual; from end_ns on
    // Of cuts only.
    uint32_t agent;
    bool lost_connections;
};

struct outage_casualties {
    uint64_t failed;
    uint64_t conflicts; // of those that failed
    uint64_t unknown;
    uint64_t unfinished;
};

struct outage_report {
    uint32_t agent;
    uint32_t endpoint;
    int64_t start_ns;
    int64_t end_ns; // INT64_MAX while open
    bool over;
    bool link_was_down; // for a PathStall: the agent's link to the controller was down too
    bool is_cut;        // as of the latest merge
};

struct outage_reports {
    size_t count;
    struct outage_report *items;
};

struct outages {
    // Set by outages_merge, in time order.
    size_t count;
    struct outage *merged;
    size_t stall_count;
    struct outage *stalls;
    size_t cut_count;
    struct outage *cuts; // those of several hosts may overlap
    // the failed and unanswered transactions that outages account for
    struct outage_casualties explained;

    // With stages of a rate, recovery is measured against the offered rate, and not against the
    // earlier throughput.
    const Pb__Workload *workload;  // may be NULL
    const struct summary *summary; // for the usual latency; may be NULL
    bool has_service;              // false in a journal of format 1, which cannot show stalls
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
    size_t served_endpoints;    // 0 in a run of one agent, which has no others to compare with
    uint64_t *served_by_second; // the fleet's Service.served, for each of those endpoints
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

// When the first outage on any of the first `endpoints` began; INT64_MAX if there was none. It does
// not need outages_merge.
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
