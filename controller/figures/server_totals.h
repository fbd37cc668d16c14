// What the servers did in the measured interval, from their samples. It takes one sample at a time,
// and its memory does not grow with the run. A figure that no sample gave is NAN, never 0.
#pragma once

#include "common/base/memory.h"
#include "controller/figures/server_growth.h"

struct summary;

struct wait_share {
    const char *type; // as in a WaitEvent
    const char *name;
    const char *label;     // "IO: WALSync", or "CPU"
    double sessions;       // on average
    double other_sessions; // those of them that are known not to be the run's
    double share;          // of the time of all sessions that were not idle, 0 to 1
};

// The share of coverage that counts as enough. Totals whose samples cover less of the measured
// interval get a note. If the sampled servers did less than this share of the run's work, the
// totals are unknown.
#define SERVER_AMPLE_COVERAGE 0.9

// The totals of all servers except replicas, with each server counted once. The period between two
// samples counts only if both came from the same server without a restart. A period that crosses an
// end of the interval counts in proportion. The struct lives as long as the arena and the summary.
struct server_figures {
    double covered_s; // of the measured interval, by periods that count, on average over servers
    bool misses_work; // the servers do not account for the run, so no total is known
    double growth[SERVER_COUNTERS]; // NAN unless each of the servers gave it
    // Each counter's growth divided by the transactions that completed in the same periods.
    double per_transaction[SERVER_COUNTERS];
    uint64_t snapshots;
    // Some of the run's sessions were not observed. The waits' shares still hold, but their numbers
    // of sessions do not.
    bool misses_sessions;
    size_t wait_count;
    struct wait_share *waits;         // the largest first
    const Pb__Statements *statements; // the longest first; NULL if unknown, and for a window
    double statements_covered_s;      // of the measured interval, on the server with the least
};

struct server_figures server_figures_of(const struct summary *summary, struct arena *arena);
// Whether the endpoint's samples are in those figures: not a replica's, nor those of an endpoint
// that leads to the same server as an earlier one, or may do so.
bool server_totals_include(const struct summary *summary, size_t endpoint);
// Whether some of the run's work was done where those endpoints' samples do not look: on another
// server or, for a figure that is kept for each database, in another database.
bool server_totals_miss_work(const struct summary *summary, bool by_database);
// The same for the waits, which are also blind to a role that the watcher may not see.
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

// For the summary only.
struct server_totals *server_totals_new(size_t endpoints);
void server_totals_free(struct server_totals *totals);
// Takes the sample, which is a clone.
void server_totals_add_sample(struct server_totals *totals, Pb__ServerSample *sample);
void server_totals_add_outage(struct server_totals *totals, size_t endpoint);
// A sample comes before the seconds that it covers, so it counts only once they are recorded.
void server_totals_derive(const struct summary *summary);
