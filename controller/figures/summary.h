// The figures of one run. It takes the journal's records one at a time, and can be read after any
// of them from the Header on. It keeps no histogram for each second: for a time series, read the
// journal again. Any thread may read it while none adds to it. Times count from the start of the
// run, warm-up included.
#pragma once

#include "common/base/error.h"
#include "controller/figures/catch_up.h"
#include "controller/figures/events.h"
#include "controller/figures/figure_table.h"
#include "controller/figures/hosts.h"
#include "controller/figures/offered.h"
#include "controller/figures/outages.h"
#include "controller/figures/replica_service.h"
#include "controller/figures/server_totals.h"
#include "controller/figures/steadiness.h"
#include "controller/figures/usual_latency.h"
#include "controller/journal/record.h"

enum agent_state {
    AGENT_RUNNING, // the journal so far has neither the agent's final report nor its loss
    AGENT_FINISHED,
    AGENT_LOST,
};

struct agent_summary {
    const Pb__AgentPlan *plan;
    bool spare; // The agent had no share of the work. It counts as finished.
    enum agent_state state;
    // The agent's latest status. Neither it nor its `time` is ever NULL.
    Pb__AgentStatus *status;
    Pb__Reconciliation *reconciliation; // NULL unless the agent's final report had one
    Pb__AgentLost *loss;                // NULL unless the agent was lost
    double busy_share;                  // how busy the agent's busiest event loop was, from 0 to 1
    // This and `transactions` count the agent's completed transactions in the measured interval, of
    // the leading types and of all types. Old journals lack them, so read both with parts_of_agent.
    uint64_t leading_count;
    uint64_t transactions;
    uint64_t endpoints_out; // a bit for each endpoint with an outage under way
    // The total time in which the controller heard nothing from the agent, counting only silences
    // that ended.
    double link_down_s;
};

enum {
    REMEMBERED_SECONDS = 1024
};

// The texts in a summary that come from agents, servers and users have no unprintable characters,
// but they still need escaping for HTML or other markup.
struct summary {
    Pb__Header *header;           // NULL until the first record
    const Pb__Workload *workload; // points into `header`
    const Pb__Catalog *catalog;   // points into `workload`
    struct record_order order;    // next_second is the number of seconds recorded
    Pb__Stopped *stopped;         // NULL unless the run was stopped early
    Pb__End *end;                 // NULL until the journal's End record
    char *damage;                 // why the journal could not be read to its end, or NULL
    // The run lasted as long as planned, every agent reported its end, and the journal is whole.
    bool complete;

    // The next four fields describe the measured interval. If the header has a window, which is a
    // part of the run chosen for a report, they describe that instead.
    int64_t from_ns;
    int64_t until_ns; // the planned end, or the time of a stop if that is earlier
    int64_t to_ns;    // until_ns, or the end of the recorded seconds if that is earlier
    double measured_s;
    // When new transactions stopped, or the end of the recorded seconds if that is earlier.
    int64_t load_end_ns;

    // `planned_end_ns` and `counted` describe the run itself, even if the summary covers only a
    // window of it.

    // When the load is planned to end. In a run of --transactions, it becomes the end of the last
    // transaction once that is known.
    int64_t planned_end_ns;
    struct counted_run {
        // The number of transactions to run, or 0 in a run that lasts for a duration.
        uint64_t planned;
        uint64_t done;
        int64_t last_ending_ns;
        // The start of the second in which the first client finished its transactions. From then on
        // the load is no longer full. INT64_MAX until then.
        int64_t thinning_ns;
    } counted;

    // The measured interval, or the window that replaces it. The run's reported figures come from
    // this span.
    struct span *measured;
    struct span *whole_run; // All of the run's time, including the warm-up and the drain.
    // Points to measured->types, which has an entry for each transaction type in the catalog.
    struct span_type *transactions;
    // The entry of `measured` for all types together, which follows the last type's.
    struct span_type *all;

    uint64_t latest_leading_counts[REMEMBERED_SECONDS]; // see summary_leading_in_second
    // Like latest_leading_counts, but for all transaction types.
    uint64_t latest_completed[REMEMBERED_SECONDS];
    // Tracks the drift of the leading types' throughput, over the measured interval's whole seconds
    // in which no client had finished yet.
    struct steadiness steadiness;
    uint32_t standstill_s; // for how many seconds now work has waited and nothing has completed
    struct slow_endings slow_endings;
    struct catch_up catch_up;

    struct offered *offered;             // NULL without a rate
    struct server_totals *server_totals; // read it with server_figures_of
    struct server_events *server_events; // see server_events.h
    struct replica_summary *replicas;    // an entry for each of the header's replicas
    // Holds the whole run's errors, commonest first, and the measured interval's inputs, loop lag,
    // connection wait and endpoints. It has no tallies.
    struct interval *fleet;
    // Holds the whole run's errors in the order in which they first occurred, and the inputs, loop
    // lag and connection wait of the warm-up and the drain. It has no tallies or endpoints.
    struct interval *outside;
    size_t agent_count;
    struct agent_summary *agents;
    // The journal's seconds do not say which agent completed how many transactions, as in format 1.
    bool lacks_agent_counts;
    struct outages outages; // as of the latest summary_conclude
    size_t link_down_count;
    Pb__LinkDown *links_down;
    size_t move_count;
    Pb__ServerMoved **moves; // in time order
    struct replica_account replica_accounts[MAX_ENDPOINTS];
    struct host_series hosts[MAX_WATCHED_HOSTS]; // an entry for each of the header's watched_hosts

    // Each group of clients has a summary of its own, as if it had run alone. In a run without
    // groups, group_count is 1 and groups[0] points to this summary.
    size_t group_count;
    struct summary *groups[MAX_GROUPS];
    // In a group's summary, this points to the summary of all groups together. In that one, it
    // points to itself.
    const struct summary *whole;
    size_t first_type; // in a group's summary: the index of its first type among the run's types
    struct events_account events; // empty in a group's summary
};

struct summary *summary_new(void);
// Adds the journal's next record. If record_check refuses the record, it adds nothing and returns
// false.
bool summary_add(struct summary *summary, const Pb__Record *record, struct error *error);
// Call this when no more records will come. It merges the outages, which takes a pass over the run.
// If an agent's final report is missing, it marks the figures as lower bounds.
void summary_conclude(struct summary *summary);
// Reads a result folder's journal up to its last whole record, and returns the summary after
// summary_conclude. Unless `window` is NULL, it replaces the measured interval. The result is NULL
// if not even the Header can be read.
struct summary *summary_load_window(const char *folder, const Pb__Window *window,
                                    struct error *error);
struct summary *summary_load(const char *folder, struct error *error);
// Reads the journal in `folder` again, and calls `visit` for each second that the summary has
// recorded. It fails if the journal no longer holds them all.
bool summary_visit_seconds(const struct summary *summary, const char *folder,
                           void (*visit)(void *context, const Pb__Interval *interval),
                           void *context, struct error *error);
// `summary` may be NULL.
void summary_free(struct summary *summary);

// Returns the `type` argument that selects a group's figures in the spans of `summary`. In a run
// without groups, it selects all types together.
size_t summary_scope_of_group(const struct summary *summary, size_t group);
// Whether any of that second lies in the measured interval.
bool summary_covers_second(const struct summary *summary, uint32_t second);

// Returns the tally of the measured interval's transactions that ended on one of the header's
// replicas.
const struct endpoint_tally *summary_replica_tally(const struct summary *summary, size_t replica);

// Counts of one second's completed transactions of the leading types, which are the types that the
// run's throughput counts. `measured` has only those that count in the measured interval.
struct leading_counts {
    uint64_t all;
    uint64_t measured;
};

struct leading_counts summary_leading_of(const struct summary *summary,
                                         const Pb__Interval *interval);
// How many transactions of the leading types completed in that second, whether or not they count in
// the measured interval. The second must be one of the latest REMEMBERED_SECONDS.
uint64_t summary_leading_in_second(const struct summary *summary, uint32_t second);
// The mean throughput over the latest `seconds` recorded seconds, or over all if there are fewer.
// The first function counts only the leading types, and the second all types.
double summary_recent_leading_tps(const struct summary *summary, uint32_t seconds);
double summary_recent_tps(const struct summary *summary, uint32_t seconds);
// The figure `tps` of the measured interval, or its lower bound; 0 before that interval.
double summary_tps(const struct summary *summary);

// Whether latency includes the wait for a connection. It does not in a closed loop without think
// times, where a transaction becomes due only once a connection is free.
bool summary_latency_includes_queue(const struct summary *summary);
// Whether the clients reach any endpoint through a pooler or proxy.
bool summary_is_behind_pooler(const struct summary *summary);
// Both cover all transaction types. The first gives the outcomes from the start of the warm-up to
// the end of the drain, and the second the number completed in the measured interval.
Pb__Outcomes summary_whole_run(const struct summary *summary);
uint64_t summary_completed(const struct summary *summary);

struct agent_counts {
    size_t lost;
    size_t in_outage; // agents that are not lost and have an outage under way
};

struct agent_counts summary_agent_counts(const struct summary *summary);
// "finished", "lost", or "unknown" for an agent that the journal leaves running.
const char *agent_state_name(enum agent_state state);
