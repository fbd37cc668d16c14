// What the servers did in the measured interval, from their samples. It takes one sample at a time,
// and its memory does not grow with the run. A figure that no sample gave is NAN, never 0.
#pragma once

#include "common/base/memory.h"
#include "controller/figures/server_growth.h"

struct summary;

struct wait_share {
    // The wait event's type as in pg_stat_activity, such as "IO", or "CPU" for no wait.
    const char *type;
    const char *name;
    const char *label;     // "IO: WALSync", or "CPU"
    double sessions;       // the mean number of sessions in this wait
    double other_sessions; // How many of those sessions are known not to belong to the run.
    // This wait's share of the time of all sessions that were not idle, from 0 to 1.
    double share;
};

// The share of coverage that counts as enough. Totals whose samples cover less of the measured
// interval get a note. If the sampled servers did less than this share of the run's work, the
// totals are unknown.
#define SERVER_AMPLE_COVERAGE 0.9

// The totals of all servers except replicas, with each server counted once. The period between two
// samples counts only if both came from the same server without a restart. A period that crosses an
// end of the interval counts in proportion. The struct lives as long as the arena and the summary.
struct server_figures {
    // How many seconds of the measured interval lie between usable samples, on average over the
    // servers.
    double covered_s;
    // Some of the run's work went to servers that were not sampled, so no total is known.
    bool misses_work;
    // Each counter's growth, summed over the servers. It is NAN unless every server gave the
    // counter.
    double growth[SERVER_COUNTERS];
    // Each counter's growth divided by the transactions that completed in the same periods.
    double per_transaction[SERVER_COUNTERS];
    uint64_t snapshots;
    // Some of the run's sessions were not observed. The waits' shares still hold, but their numbers
    // of sessions do not.
    bool misses_sessions;
    size_t wait_count;
    struct wait_share *waits; // the largest first
    // The statements, with the longest total execution time first. It is NULL if they are unknown,
    // and in a report on a window of the run.
    const Pb__Statements *statements;
    // How many seconds of the measured interval `statements` covers, on the server where that is
    // least.
    double statements_covered_s;
};

struct server_figures server_figures_of(const struct summary *summary, struct arena *arena);
// Whether the endpoint's samples count in the servers' totals. They do not for a replica, nor for
// an endpoint that leads, or may lead, to the same server as one with a lower index.
bool server_totals_include(const struct summary *summary, size_t endpoint);
// Whether the samples in the totals miss some of the run's work, because it was done on another
// server. Set `by_database` for a counter that PostgreSQL keeps for each database: work in another
// database is then missed too.
bool server_totals_miss_work(const struct summary *summary, bool by_database);
// Whether the sampled waits miss some of the run's sessions. They do if server_totals_miss_work is
// true by database, or if some sessions belong to a role whose activity the sampler may not see.
bool server_totals_miss_sessions(const struct summary *summary);
const char *server_wait_label(const Pb__WaitEvent *event, struct arena *arena);

struct server_period {
    int64_t start_ns;
    int64_t end_ns;
};

// The part of the time between two samples in which the load ran. All growth of the counters is
// attributed to that part. It may be empty.
struct server_period server_period_under_load(const struct summary *summary, int64_t from_ns,
                                              int64_t to_ns);

// Only summary.c calls the remaining functions.
struct server_totals *server_totals_new(size_t endpoints);
void server_totals_free(struct server_totals *totals);
// Takes ownership of `sample`, which must come from message_clone.
void server_totals_add_sample(struct server_totals *totals, Pb__ServerSample *sample);
void server_totals_add_outage(struct server_totals *totals, size_t endpoint);
// Adds the waiting samples to the totals. In the journal a sample comes before the seconds that it
// covers, so each waits until those seconds have been recorded.
void server_totals_derive(const struct summary *summary);
