// A connection to a replica, beside one of a pool's. The pool's fiber runs jobs on it. A fiber of
// its own opens it, and opens it again after a loss, so that a lost replica holds up no writes.
#pragma once

#include "agent/db/replica.h"
#include "agent/engine/loop_context.h"

struct companion {
    struct loop_context *loop;
    uint32_t endpoint;
    bool connects_for_each_job; // then `db` is the pool's to open, and NULL between jobs
    struct db *db;
    bool is_in_use; // the pool sets it for an attempt

    struct server_identity server; // that `db` has reached
    bool is_being_checked;         // its own fiber has `db`, to ask for that
    int64_t next_check_ns;         // at the earliest

    bool is_down;
    int64_t awaited_until_ns; // while it is down; on the monotonic clock
    struct wait_queue changed;
};

// Starts opening it, as one of the loop's `unopened`. Free it when the loop's fibers have ended.
struct companion *companion_new(struct loop_context *loop, uint32_t endpoint,
                                bool connects_for_each_job);
// Whether it is up. After a loss this waits briefly for the first try to reconnect.
bool companion_await(struct companion *companion);
// Ends an attempt, or a login that failed as ATTEMPT_LOST. Returns the outcome as it counts where
// nothing is written, and names the replica in `error`. `error` is unset if the attempt completed.
enum attempt_outcome companion_release(struct companion *companion, enum attempt_outcome outcome,
                                       struct db_error *error);
// Call at each probe. It `is_awaited` if a job waits for the replica's answer.
void companion_tend(struct companion *companion, bool is_awaited);
// This second's record of its replica.
struct replica_service *companion_service(const struct companion *companion);
