// The interface between the engine and a workload. docs/architecture.md says how to add a workload.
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
    // Statements that were still running when the drain's time limit passed, and must be cancelled.
    struct abandoned_statements *abandoned;
    // How many connections all the loops have opened before the run.
    _Atomic uint32_t *opened_connections;
    _Atomic int64_t *first_start_clock_ns; // when the first loop began to run; 0 until then
    void *shared;                          // from shared_new
    void *accounts;                        // from audit_before; NULL without an audit
};

struct workload {
    // The size of the block that a job's `transaction` points to; at least 1.
    size_t transaction_bytes;
    // If true, each unit is a client that has a connection of its own, and its jobs run only on
    // that connection. Otherwise any of the pool's connections may run any job.
    bool has_clients;
    // Validates the settings that the controller sent. It must call catalog_check_workload too.
    bool (*check)(const Pb__Workload *settings, struct error *error);

    // Creates and frees the state that all the agent's pools share. `shared_new` returns NULL if
    // the settings are invalid. Both hooks may be NULL.
    void *(*shared_new)(const struct agent_run *run, struct error *error);
    void (*shared_free)(void *shared);

    // The audit, which compares the database's contents with what the run committed. One hook runs
    // before the loops start and the other after they have stopped; both are NULL for a workload
    // without an audit. They may wait, with deadlines of their own. `audit_before` returns its
    // opening balances as one block from memory_new, or NULL on failure.
    void *(*audit_before)(const struct agent_run *run, struct error *error);
    Pb__Reconciliation *(*audit_after)(const struct agent_run *run, struct arena *arena);

    // Creates and frees the workload's state for one pool. These hooks, and those down to
    // `end_second`, run on that pool's loop and must not wait.
    void *(*state_new)(const struct agent_run *run, const struct pool_layout *pool,
                       struct recorder *recorder);
    void (*state_free)(void *state);
    // Returns an arrival process of the workload's own. If the run has a rate, or if this hook is
    // NULL or returns NULL, the engine makes the arrivals itself and calls `draw` for each job's
    // type and inputs.
    struct arrivals *(*own_arrivals)(void *state);
    void (*draw)(void *state, struct job *job);
    void (*note_ending)(void *state, const struct job *job, enum attempt_outcome ending,
                        int64_t now_ns);
    // The next three hooks may be NULL. `has_inputs` returns whether that client has the data for
    // another transaction. When it returns false, the workload has already told the controller,
    // which ends the run.
    bool (*has_inputs)(void *state, uint32_t connection);
    void (*note_skipped)(void *state, uint32_t connection, uint32_t type, uint64_t count);
    void (*end_second)(void *state);

    // This and `attempt` run on a connection's fiber, and may wait. `prepare` is called once for
    // each new connection, and may be NULL.
    bool (*prepare)(struct db *db, const Pb__Workload *settings, int64_t deadline_ns,
                    struct db_error *error);
    // Runs the job once, as one database transaction. It must not change the job's inputs, which a
    // retry uses again, nor leave a transaction open. It fills `error` unless the attempt
    // completes. In a simulated run `db` is NULL, and the hook only makes up the outputs.
    enum attempt_outcome (*attempt)(struct db *db, const Pb__Workload *settings, struct job *job,
                                    struct db_error *error);

    // Each of the remaining hooks may be NULL.
    //
    // Returns whether to retry after a serialization failure or a deadlock; if not, the job fails.
    // Without this hook, the job is always retried.
    bool (*may_retry)(const struct job *job, int64_t now_ns);
    // Called after a failure or a commit with an unknown outcome. Returns whether to stop the run,
    // and if so adds the reason to `error`. Without this hook, the run stops after many failures in
    // a row.
    bool (*is_hopeless)(const struct job *job, struct db_error *error);
    // These two let the lag prober find a commit on a replica; without them it uses WAL positions.
    // `mark_commit` sets the key by which a committed job can be found, or returns false for a job
    // that cannot be found. `look_for_commits` queries the replica, and sets `sight` for the
    // commits that it finds.
    bool (*mark_commit)(const struct job *job, struct sampled_commit *commit);
    bool (*look_for_commits)(struct db *db, struct sampled_commit *commits, size_t count,
                             int64_t deadline_ns, struct db_error *error);
    // Returns whether the workload's own SQL may turn synchronous_commit off.
    bool (*may_commit_lazily)(const Pb__Workload *settings);
    // Returns whether each job opens and closes its own connection, as with pgbench -C. `prepare`
    // is not called for such connections.
    bool (*connects_for_each_job)(const Pb__Workload *settings);
};
