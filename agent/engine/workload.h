// What the engine asks of a workload, and what it shares with it. docs/architecture.md says how to
// add one.
#pragma once

#include "agent/db/cancel.h"
#include "agent/db/db.h"
#include "agent/engine/arrivals.h"
#include "agent/engine/commit_sample.h"
#include "agent/engine/layout.h"
#include "agent/engine/outbox.h"

// What the threads of an agent share during a run. Nothing in this struct changes once the loops
// have started, and it outlives them.
struct agent_run {
    const struct workload *workload;
    const Pb__Workload *settings;
    const Pb__Share *share;
    const Pb__Database *database; // NULL when simulated
    struct layout layout;
    struct outbox *outbox;
    struct abandoned_statements *abandoned; // at the drain limit
    _Atomic uint32_t *opened_connections;   // before the run, by all loops
    _Atomic int64_t *first_start_clock_ns;  // when the first loop began to run; 0 until then
    void *shared;                           // from shared_new
    void *accounts;                         // from audit_before; NULL without an audit
};

struct workload {
    size_t transaction_bytes; // of what a job's `transaction` points to
    // Each unit is a client with a connection of its own, which its jobs never leave.
    bool has_clients;
    // Whether the controller's settings are within bounds, those of catalog_check_workload too.
    bool (*check)(const Pb__Workload *settings, struct error *error);

    // What all pools share; NULL if the settings are invalid. Both hooks may be NULL.
    void *(*shared_new)(const struct agent_run *run, struct error *error);
    void (*shared_free)(void *shared);

    // Before the loops start and after they have stopped; NULL for a workload without audits.
    // Both may wait, and bound their waits.
    // The accounts are one block of memory_new, or NULL on failure.
    void *(*audit_before)(const struct agent_run *run, struct error *error);
    Pb__Reconciliation *(*audit_after)(const struct agent_run *run, struct arena *arena);

    // Its state for one pool, on that pool's loop. None of these waits.
    void *(*state_new)(const struct agent_run *run, const struct pool_layout *pool,
                       struct recorder *recorder);
    void (*state_free)(void *state);
    // Arrivals of the workload's own. With a rate, or if hook or result is NULL, they are the
    // engine's, which then calls `draw`.
    struct arrivals *(*own_arrivals)(void *state);
    void (*draw)(void *state, struct job *job);
    void (*note_ending)(void *state, const struct job *job, enum attempt_outcome ending,
                        int64_t now_ns);
    // These three may be NULL. The first says whether that client can begin another transaction; if
    // not, the workload has told the controller, which ends the run.
    bool (*has_inputs)(void *state, uint32_t connection);
    void (*note_skipped)(void *state, uint32_t connection, uint32_t type, uint64_t count);
    void (*end_second)(void *state);

    // On a connection's fiber. Call `prepare`, unless it is NULL, once for each new connection.
    bool (*prepare)(struct db *db, const Pb__Workload *settings, int64_t deadline_ns,
                    struct db_error *error);
    // One database transaction, which leaves the inputs as they are and no transaction open. Unless
    // it completes, it fills `error`. `db` is NULL when simulated: then it only invents outputs.
    enum attempt_outcome (*attempt)(struct db *db, const Pb__Workload *settings, struct job *job,
                                    struct db_error *error);

    // Each of the rest may be NULL.
    // After a conflict, whether to try again; if not, the job fails. By default it always is.
    bool (*may_retry)(const struct job *job, int64_t now_ns);
    // After a failure or an unknown commit, whether to stop the run; if so, it adds the reason to
    // `error`. By default the run stops after many failures in a row.
    bool (*is_hopeless)(const struct job *job, struct db_error *error);
    // How commits are followed to a replica; without these two, by their positions in the WAL. The
    // first sets the key of a committed job, or returns false for one that it does not follow. The
    // second sets the sight of those that the replica shows.
    bool (*mark_commit)(const struct job *job, struct sampled_commit *commit);
    bool (*look_for_commits)(struct db *db, struct sampled_commit *commits, size_t count,
                             int64_t deadline_ns, struct db_error *error);
    // Whether it may itself turn synchronous_commit off.
    bool (*may_commit_lazily)(const Pb__Workload *settings);
    // Whether each job opens a connection and closes it. Such a one is not given to `prepare`.
    bool (*connects_for_each_job)(const Pb__Workload *settings);
};
