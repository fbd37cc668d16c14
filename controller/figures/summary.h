// The figures of one run. It takes the journal's records one at a time, and can be read after any
// of them from the Header on. It keeps no histogram for each second: for a time series, read the
// journal again. Any thread may read it while none adds to it. Times count from the start of the
// run, warm-up included.
#pragma once

#include "common/base/error.h"
#include "common/measure/interval.h"
#include "controller/figures/offered.h"
#include "controller/figures/outages.h"
#include "controller/figures/replica_service.h"
#include "controller/figures/server_totals.h"
#include "controller/figures/steadiness.h"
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
    uint64_t headline_count;            // as the seconds give them; read them with parts_of_agent
    uint64_t transactions;
    uint64_t endpoints_out; // a bit for each endpoint with an outage under way
};

struct transaction_summary {
    // Inside the measured interval, and outside it. Their open_at_end_us and unfinished_us stay
    // empty: see below. Of the histograms outside, only the latency is kept.
    struct tally measured;
    struct tally outside;
    Pb__Outcomes whole_run;
    struct histogram open_at_end_us; // open when the interval or window ended, by their age then
    struct histogram from_warmup_us; // due before the measured interval, and completed inside it
    struct histogram unfinished_us;  // abandoned at the drain limit, by their age then
    uint64_t inputs_counted;         // completed transactions that the input counts cover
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
    int64_t planned_end_ns; // in a counted run, its last ending once no more can come
    struct counted_run {
        uint64_t planned; // transactions; 0 in a run that lasts for its duration
        uint64_t done;
        int64_t last_ending_ns;
        // The start of the second in which the first unit finished; INT64_MAX until then.
        int64_t thinning_ns;
    } counted;

    double headline_per_minute;                    // in the measured interval: TPC-C's NOPM
    double tps;                                    // the same for all types, and for each second
    Pb__TimeSplit time;                            // of the measured interval, over all types
    uint64_t latest_headlines[REMEMBERED_SECONDS]; // see summary_headline_in_second
    uint64_t latest_completed[REMEMBERED_SECONDS]; // the same for all types
    struct steadiness steadiness;                  // of the headline, in whole seconds of full load

    struct transaction_summary *transactions; // one for each type in the catalog
    struct transaction_summary *all;          // the types together; it follows the last of them
    struct offered *offered;                  // NULL without a rate
    struct server_totals *server_totals;      // read it with server_figures_of
    struct server_events *server_events;      // see server_events.h
    struct replica_summary *replicas;         // one for each of the header's
    // Errors of the whole run, commonest first. Inputs, loop lag, connection wait and endpoints
    // of the measured interval. It has no tallies.
    struct interval *fleet;
    // Errors of the whole run in the order of their first coming. Inputs, loop lag and connection
    // wait outside the measured interval. It has no tallies or endpoints.
    struct interval *outside;
    size_t agent_count;
    struct agent_summary *agents;
    bool lacks_agent_counts; // the seconds do not say which agent did what
    struct outages outages;  // as of the latest summary_merge_outages
    size_t move_count;
    Pb__ServerMoved **moves; // in time order
    struct replica_account replica_accounts[MAX_ENDPOINTS];
};

struct summary *summary_new(void);
// False, with nothing added, for a record that record_check refuses.
bool summary_add(struct summary *summary, const Pb__Record *record, struct error *error);
// Brings `outages` up to date. That takes a pass over the run, so summary_add leaves it out.
void summary_merge_outages(struct summary *summary);
// The summary of a result folder up to its journal's last whole record, with merged outages. A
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

// Whether any of that second lies in the measured interval.
bool summary_covers_second(const struct summary *summary, uint32_t second);
// Whether a tally of that second counts in the measured figures.
bool summary_counts_tally(const struct summary *summary, uint32_t second, const Pb__Tally *tally);

// The measured transactions that ended on one of the header's replicas.
const struct endpoint_tally *summary_replica_tally(const struct summary *summary, size_t replica);

// The headline counts the completed transactions of the types that the catalog marks for it.
struct headline_counts {
    uint64_t all;
    uint64_t measured;
};

struct headline_counts summary_headline_of(const struct summary *summary,
                                           const Pb__Interval *interval);
// The headline's rate in that second; if the load ends within it, in the part before that.
double summary_rate_of(const struct summary *summary, const Pb__Interval *interval);
// The same over all types, for each second.
double summary_tps_of(const struct summary *summary, const Pb__Interval *interval);
uint64_t summary_completed_in(const Pb__Interval *interval);
uint64_t summary_measured_headline(const struct summary *summary);
// For one of the latest REMEMBERED_SECONDS, measured or not.
uint64_t summary_headline_in_second(const struct summary *summary, uint32_t second);
// Over so many of the latest seconds, or all that there are.
double summary_recent_per_minute(const struct summary *summary, uint32_t seconds);
double summary_recent_tps(const struct summary *summary, uint32_t seconds);
// Every rate comes from these. 0 if no time has passed.
double rate_per_second(uint64_t count, double seconds);
double rate_per_minute(uint64_t count, double seconds);

// What the user waited for: the latency, but for a deferred type the time to queue it.
const struct histogram *summary_response_us(const struct summary *summary, size_t type);
// Without waits or a rate a transaction is due only once a connection is free, so it never queues.
bool summary_latency_includes_queue(const struct summary *summary);
// Over all transaction types: the whole run's outcomes, and the measured interval's completions.
Pb__Outcomes summary_whole_run(const struct summary *summary);
uint64_t summary_completed(const struct summary *summary);

struct agent_counts {
    size_t lost;
    size_t in_outage; // among those not lost
};

struct agent_counts summary_agent_counts(const struct summary *summary);
double time_split_total_us(const Pb__TimeSplit *time);
// "finished", "lost", or "unknown" for an agent that the journal leaves running.
const char *agent_state_name(enum agent_state state);

enum {
    NAMED_PERCENTILES = 5
};

// Those that result.json holds and --require knows.
extern const struct named_percentile {
    const char *name; // p999
    double percent;
} named_percentiles[NAMED_PERCENTILES];

// How many of the times reach the limit, at the precision of their percentiles.
uint64_t latency_count_slow(const struct histogram *times_us, uint32_t limit_s);
// Whether the 90th percentile reaches the limit, which it must stay under.
bool latency_misses_p90_limit(const struct histogram *times_us, uint32_t limit_s);
