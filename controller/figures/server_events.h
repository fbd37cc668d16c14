// What a diagnosis needs beyond the servers' totals: when the run was held up and by what, who kept
// an old snapshot, and what happened to each table. Part of a summary. It takes one sample at a
// time, and its size is fixed.
#pragma once

#include "common/measure/interval.h"
#include "controller/figures/server_growth.h"

struct summary;

enum wait_class {
    WAIT_OTHER,
    WAIT_CPU,
    WAIT_LOCK,
    WAIT_WAL_FLUSH,
    WAIT_STANDBY,
    WAIT_DATA_READ,
    WAIT_DATA_WRITE,
    WAIT_TEMPORARY_FILE,
    WAIT_CLIENT,
    WAIT_CLASSES,
};

enum wait_class wait_class_of(const char *type, const char *name);

// Causes that can hold up a run, with the most conclusive first.
enum episode_kind {
    EPISODE_BLOCKER, // the run waited for another session's lock
    // In the next three kinds, most of the run's sessions waited for a synchronous standby, for a
    // WAL flush, or for data reads. Sessions that waited for a lock are not counted.
    EPISODE_STANDBY,
    EPISODE_WAL_FLUSH,
    EPISODE_DATA_READ,
    EPISODE_CHECKPOINT, // at least one checkpoint began
    EPISODE_KINDS,
};

enum {
    KEPT_EPISODES = 128, // for each kind; the longest ones are kept
    KEPT_TABLES = 128,
};

struct seen_session {
    uint32_t pid; // 0 for a prepared transaction or a replication slot
    // The session's application_name, or else the backend's type or the slot's name.
    char application[64];
};

// A period in which one cause held up the run on one endpoint.
struct episode {
    uint32_t endpoint;
    int64_t from_ns;
    int64_t to_ns;
    // The remaining fields are set only for EPISODE_BLOCKER. `session` is the one that held the
    // lock.
    struct seen_session session;
    // The time spent waiting for the lock, summed over the sessions that waited.
    double waited_s;
    // The longest time between two snapshots of the server's sessions during the episode.
    int64_t period_ns;
};

// A period of the measured interval in which one session held the oldest MVCC snapshot, and so held
// back vacuum.
struct snapshot_hold {
    struct seen_session session;
    int64_t from_ns;
    int64_t to_ns;
    uint64_t age_transactions; // The snapshot's age in transactions when it was last seen.
};

struct table_figures {
    uint32_t endpoint;
    char name[132]; // has no unprintable characters
    // The next four figures say how much the table's counters grew during `seconds` seconds of the
    // measured interval.
    double seconds;
    double sequential_scans;
    double rows_scanned;
    double rows_fetched;
    double dead_row_growth;
    // The numbers of live and dead rows are those at the end of the seconds counted.
    uint64_t live_rows;
    uint64_t dead_rows;

    bool has_reading;
    int64_t reading_ns;
    // The table's counters in the latest sample, with `name` set to NULL.
    Pb__TableCounters reading;
};

struct server_events {
    // Some sample could tell whose lock the run waited for. Those in a journal of format 1 cannot.
    bool watched;
    struct episode_list {
        size_t count;
        // The episodes are in no order, and may also lie in the warm-up or the drain.
        struct episode items[KEPT_EPISODES];
    } episodes[EPISODE_KINDS];
    // periods in which an endpoint's server may have restarted or changed
    struct episode_list unidentified;
    struct snapshot_hold longest_hold;
    size_t table_count;
    struct table_figures tables[KEPT_TABLES];

    struct endpoint_events {
        uint64_t snapshots;
        // The number of the run's sessions that waited for another session's lock, summed over the
        // `snapshots`.
        uint64_t blocked_sessions;
        struct snapshot_hold hold;
        int64_t sampled_ns; // the latest sample's moment
    } endpoints[MAX_ENDPOINTS];
};

// Adds a sample. Call it for every sample, once the seconds that it covers are recorded.
void server_events_add(const struct summary *summary, const Pb__ServerSample *sample,
                       const struct server_growth *growth);
// Counts the sessions that the sample shows blocked by locks. Call it, besides server_events_add,
// for each sample whose waits count in the measured interval.
void server_events_add_measured(const struct summary *summary, const Pb__ServerSample *sample);

// Whether the samples show that no endpoint's server restarted or changed between two moments.
bool server_events_show_same_servers(const struct summary *summary, int64_t from_ns, int64_t to_ns);
// How many of the run's sessions waited for another session's lock, on average.
double server_events_blocked_sessions(const struct summary *summary);
// Whether the snapshots of sessions during the episode lie too far apart to tell one long lock from
// several short ones.
bool episode_is_sparse(const struct episode *episode);
// How much of the episode lies between two moments.
int64_t episode_overlap_ns(const struct episode *episode, int64_t from_ns, int64_t to_ns);
