// What the causes are judged on, and the tests that they share. For this folder only.
#pragma once

#include "controller/diagnosis/diagnosis.h"
#include "controller/figures/server_events.h"
#include "controller/figures/server_totals.h"

// Numbers of sessions are averages over the measured interval, and 0 with too few snapshots. They
// are the run's own, as far as the journal tells them from other clients'.
struct evidence {
    const struct summary *summary;
    struct arena *arena;
    struct server_figures server;
    double snapshots; // of one server
    double all_sessions;
    double sessions[WAIT_CLASSES]; // under WAIT_LOCK, only those that waited for the run itself
    double blocked_sessions;       // those that waited for another session's lock
    double
        busy_other_sessions; // other clients' that were on a CPU, or used data or temporary files
};

struct evidence evidence_of(const struct summary *summary, struct arena *arena);
// Of database time; 0 if that is unknown.
double evidence_share(const struct evidence *evidence, double sessions);
// Whether so many sessions were seen often enough, and cost the run enough, to be named.
bool evidence_matters(const struct evidence *evidence, double sessions);
// The same, and they are a large part of the database time.
bool evidence_stands_out(const struct evidence *evidence, double sessions);
// The mean number of connections that waited for the database, by the clients' own clocks.
double evidence_waiting_connections(const struct evidence *evidence);
// The run's sessions that were on a CPU, or used data files or temporary files.
double evidence_busy_sessions(const struct evidence *evidence);
// The database counts all clients' work together. This is what remains of an amount a second once
// other clients' busy sessions have been given the most that one session can do.
double evidence_own_per_s(const struct evidence *evidence, double per_s, double session_most_per_s);

// As the first server shows it; NULL or NAN if unknown.
const char *evidence_setting(const struct evidence *evidence, const char *name);
double evidence_setting_bytes(const struct evidence *evidence, const char *name);
// "session 4711 (psql)"
const char *evidence_session_text(const struct seen_session *session, struct arena *arena);

// Each returns {0} unless it finds its cause. Its share is one of database time.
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
// `explained` is the share of database time that the others account for. Its own is of the latency.
struct cause cause_connection_pool(const struct evidence *evidence, double explained);
