// A companion is a connection to a replica that is paired with one of a pool's connections to the
// primary. The fiber of that pool connection runs read-only jobs on it. A separate fiber opens the
// companion and reconnects after a loss, so that a replica that is down does not hold up writes.
#pragma once

#include "agent/db/replica.h"
#include "agent/engine/loop_context.h"

struct companion {
    struct loop_context *loop;
    uint32_t endpoint;
    // If true, the pool opens `db` for each job, and it is NULL between jobs.
    bool connects_for_each_job;
    struct db *db;
    bool is_in_use; // set by the pool while it runs an attempt on `db`

    struct server_identity server; // which server `db` is connected to
    // True while the companion's own fiber uses `db` to ask which server it has reached.
    bool is_being_checked;
    int64_t next_check_ns; // the earliest time for the next such check

    bool is_down;
    // Until when reads wait for a lost replica to return, on the monotonic clock.
    int64_t awaited_until_ns;
    struct wait_queue changed;
};

// Starts opening the connection, and adds it to the loop's count of unopened ones. Release it with
// free() once the loop's fibers have ended.
struct companion *companion_new(struct loop_context *loop, uint32_t endpoint,
                                bool connects_for_each_job);
// Returns whether the replica can be used. Just after the connection was lost, this waits briefly
// for the first attempt to reconnect.
bool companion_await(struct companion *companion);
// Call this after each attempt on the replica, and with ATTEMPT_LOST after a failed login. It
// updates the replica's counters and returns the outcome that the pool should act on. That may
// differ from `outcome`: a read commits nothing, so an unknown outcome can safely be retried.
// Unless the attempt completed, the replica's number is added to `error`.
enum attempt_outcome companion_release(struct companion *companion, enum attempt_outcome outcome,
                                       struct db_error *error);
// Call this at each of the loop's periodic probes. It notices a broken connection, and records
// whether the replica is down. `is_awaited` says that a job is waiting for the replica's answer.
void companion_tend(struct companion *companion, bool is_awaited);
// Returns the counters of this companion's replica for the current second.
struct replica_service *companion_service(const struct companion *companion);
