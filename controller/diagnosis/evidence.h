// What the causes are judged on, and the tests that they share. For this folder only.
#pragma once

#include "controller/diagnosis/diagnosis.h"
#include "controller/figures/server_events.h"
#include "controller/figures/server_totals.h"

// Each number of sessions is an average over the snapshots of pg_stat_activity in the measured
// interval, or 0 if there were too few. They count the run's own sessions, as far as those can be
// told apart from other clients'.
struct evidence {
    const struct summary *summary;
    struct arena *arena;
    struct server_figures server;
    double snapshots; // how many times pg_stat_activity was read, for each server
    double all_sessions;
    // The sessions in each class of wait. WAIT_LOCK counts only waits for locks that the run itself
    // held.
    double sessions[WAIT_CLASSES];
    double blocked_sessions; // sessions that waited for a lock held outside the run
    // Other clients' sessions that were on a CPU, or used data files or temporary files.
    double busy_other_sessions;
};

struct evidence evidence_of(const struct summary *summary, struct arena *arena);
// Converts a mean number of sessions into a share of the run's database time. Returns 0 if that is
// unknown.
double evidence_share(const struct evidence *evidence, double sessions);
// Whether a wait that held this mean number of `sessions` is worth naming as a cause. It must have
// been seen often enough, have cost the run enough time, and be a large part of the database time.
bool evidence_stands_out(const struct evidence *evidence, double sessions);
// The mean number of connections that waited for the database, by the clients' own clocks.
double evidence_waiting_connections(const struct evidence *evidence);
// The run's sessions that were on a CPU, or used data files or temporary files.
double evidence_busy_sessions(const struct evidence *evidence);
// The server's counters include other clients' work. This returns the part of a rate that must be
// the run's own, by assuming that each busy session of another client did `session_most_per_s`.
double evidence_own_per_s(const struct evidence *evidence, double per_s, double session_most_per_s);

// These two return a PostgreSQL setting of the first server, as text or in bytes. They return NULL
// or NAN if it is unknown.
const char *evidence_setting(const struct evidence *evidence, const char *name);
double evidence_setting_bytes(const struct evidence *evidence, const char *name);
// Names a session for a sentence, as in "session 4711 (psql)".
const char *evidence_session_text(const struct seen_session *session, struct arena *arena);

// Each of these looks for one cause of slowness, and returns {0} if it is absent. The `share` of a
// cause that it finds is a share of the database time.
struct cause cause_lock_blocker(const struct evidence *evidence);
struct cause cause_contention(const struct evidence *evidence);
struct cause cause_checkpoints(const struct evidence *evidence);
struct cause cause_wal_flush(const struct evidence *evidence);
struct cause cause_sync_replication(const struct evidence *evidence);
struct cause cause_old_snapshot(const struct evidence *evidence);
struct cause cause_cache(const struct evidence *evidence);
struct cause cause_sequential_scans(const struct evidence *evidence);
struct cause cause_temporary_files(const struct evidence *evidence);
struct cause cause_cpu(const struct evidence *evidence);
struct cause cause_disk(const struct evidence *evidence);
// Looks for too few connections as a cause. `explained` is the share of database time that the
// other causes account for. The `share` of this cause is a share of the whole latency.
struct cause cause_connection_pool(const struct evidence *evidence, double explained);
