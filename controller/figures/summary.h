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
    AGENT_RUNNING, // the journal ends before the agent did
    AGENT_FINISHED,
    AGENT_LOST,
};

struct agent_summary {
    const Pb__AgentPlan *plan;
    bool spare; // it had no share of the work; it counts as finished
    enum agent_state state;
    Pb__AgentStatus *status;            // its latest; never NULL, nor is its `time`
    Pb__Reconciliation *reconciliation; // or NULL
    Pb__AgentLost *loss;                // or NULL
    double busy_share;                  // of its busiest loop, 0 to 1
    uint64_t leading_count; // summed from the journal's seconds; read both with parts_of_agent
    uint64_t transactions;
    uint64_t endpoints_out; // a bit for each endpoint with an outage under way
    double link_down_s;     // in which the controller heard nothing from it, and later did again
};

enum {
    REMEMBERED_SECONDS = 1024
};

// Texts from agents, servers and users are made printable, but need escaping for markup.
struct summary {
    Pb__Header *header;           // NULL until the first record
    const Pb__Workload *workload; // the header's
    const Pb__Catalog *catalog;   // the workload's
    struct record_order order;    // next_second is the number of seconds recorded
    Pb__Stopped *stopped;         // or NULL
    Pb__End *end;                 // or NULL
    char *damage;                 // why the journal could not be read to its end, or NULL
    bool complete;                // ran for as long as planned, and the journal is whole

    // The measured interval, or the header's window if it has one.
    int64_t from_ns;
    int64_t until_ns; // its planned end, which a stop brings forward
    int64_t to_ns;    // as far as it was recorded
    double measured_s;
    int64_t load_end_ns; // when new transactions stopped, or as far as was recorded

    // These are the run's, whatever the window.

    // In a run of --transactions, it becomes the end of the last transaction once that is known.
    int64_t planned_end_ns;
    struct counted_run {
        uint64_t planned; // transactions; 0 in a run that lasts for its duration
        uint64_t done;
        int64_t last_ending_ns;
        // The start of the second in which the first client finished its transactions. From then on
        // the load is no longer full. INT64_MAX until then.
        int64_t thinning_ns;
    } counted;

    struct span *measured;  // the measured interval, or the window; its figures are the run's
    struct span *whole_run; // with the warm-up and the drain
    struct span_type *transactions; // of `measured`: one for each type in the catalog
    struct span_type *all;          // the types together; it follows the last of them

    uint64_t latest_leading_counts[REMEMBERED_SECONDS]; // see summary_leading_in_second
    uint64_t latest_completed[REMEMBERED_SECONDS];      // the same for all types
    struct steadiness steadiness; // of the leading types, in whole seconds of full load
    uint32_t standstill_s; // for how many seconds now work has waited and nothing has completed
    struct slow_endings slow_endings;
    struct catch_up catch_up;

    struct offered *offered;             // NULL without a rate
    struct server_totals *server_totals; // read it with server_figures_of
    struct server_events *server_events; // see server_events.h
    struct replica_summary *replicas;    // one for each of the header's
    // Holds the whole run's errors, commonest first, and the measured interval's inputs, loop lag,
    // connection wait and endpoints. It has no tallies.
    struct interval *fleet;
    // Holds the whole run's errors in the order in which they first occurred, and the inputs, loop
    // lag and connection wait of the warm-up and the drain. It has no tallies or endpoints.
    struct interval *outside;
    size_t agent_count;
    struct agent_summary *agents;
    bool lacks_agent_counts; // the seconds do not say which agent did what
    struct outages outages;  // as of the latest summary_conclude
    size_t link_down_count;
    Pb__LinkDown *links_down;
    size_t move_count;
    Pb__ServerMoved **moves; // in time order
    struct replica_account replica_accounts[MAX_ENDPOINTS];
    struct host_series hosts[MAX_WATCHED_HOSTS]; // for the header's watched_hosts

    // Each group has a summary of its own, as if it had run alone. That of a plain run is this one.
    size_t group_count;
    struct summary *groups[MAX_GROUPS];
    const struct summary *whole; // the run's, which may be this one
    size_t first_type; // in a group's summary: the index of its first type among the run's types
    struct events_account events; // only the whole run's has any
};

struct summary *summary_new(void);
// False, with nothing added, for a record that record_check refuses.
bool summary_add(struct summary *summary, const Pb__Record *record, struct error *error);
// Call when no more records will come. It merges the outages, which takes a pass over the run, and
// makes lower bounds of the figures if an agent's last report is missing.
void summary_conclude(struct summary *summary);
// The summary of a result folder up to its journal's last whole record, concluded. A
// `window` replaces the measured interval. NULL if not even the Header can be read.
struct summary *summary_load_window(const char *folder, const Pb__Window *window,
                                    struct error *error);
struct summary *summary_load(const char *folder, struct error *error);
// Reads the seconds that the summary took in again. False if the journal no longer holds them all.
bool summary_visit_seconds(const struct summary *summary, const char *folder,
                           void (*visit)(void *context, const Pb__Interval *interval),
                           void *context, struct error *error);
// NULL is fine.
void summary_free(struct summary *summary);

// The scope that has the group's figures in the spans of the whole run.
size_t summary_scope_of_group(const struct summary *summary, size_t group);
// Whether any of that second lies in the measured interval.
bool summary_covers_second(const struct summary *summary, uint32_t second);

// The measured transactions that ended on one of the header's replicas.
const struct endpoint_tally *summary_replica_tally(const struct summary *summary, size_t replica);

// The leading throughput counts the completed transactions of the types that the catalog marks for
// it.
struct leading_counts {
    uint64_t all;
    uint64_t measured;
};

struct leading_counts summary_leading_of(const struct summary *summary,
                                         const Pb__Interval *interval);
// How many transactions of the leading types completed in that second, measured or not. It must be
// one of the latest REMEMBERED_SECONDS.
uint64_t summary_leading_in_second(const struct summary *summary, uint32_t second);
// Completions a second over so many of the latest seconds, or all that there are.
double summary_recent_leading_tps(const struct summary *summary, uint32_t seconds);
double summary_recent_tps(const struct summary *summary, uint32_t seconds);
// The figure `tps` of the measured interval, or its lower bound; 0 before that interval.
double summary_tps(const struct summary *summary);

// Whether latency includes the wait for a connection. It does not in a closed loop without think
// times, where a transaction becomes due only once a connection is free.
bool summary_latency_includes_queue(const struct summary *summary);
// Whether the clients reach any endpoint through a pooler or proxy.
bool summary_is_behind_pooler(const struct summary *summary);
// Over all transaction types: the whole run's outcomes, and the measured interval's completions.
Pb__Outcomes summary_whole_run(const struct summary *summary);
uint64_t summary_completed(const struct summary *summary);

struct agent_counts {
    size_t lost;
    size_t in_outage; // among those not lost
};

struct agent_counts summary_agent_counts(const struct summary *summary);
// "finished", "lost", or "unknown" for an agent that the journal leaves running.
const char *agent_state_name(enum agent_state state);
