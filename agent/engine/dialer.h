// Opens one loop's connections to one endpoint without a storm: one at first, a few at a time while
// that works, and after a failure one again, with growing pauses. It belongs to its loop.
#pragma once

#include "agent/engine/workload.h"
#include "agent/runtime/fiber.h"

// Starts as {0}.
struct dialer {
    uint32_t under_way;
    uint32_t successes; // since the last failure or loss
    int64_t pause_ns;
    int64_t not_before_ns;
    int64_t latest_turn_ns;
    int64_t failing_since_ns; // on the monotonic clock; 0 unless the last try failed
    struct wait_queue turn;
    struct db_login_memory memory;
};

void dialer_fini(struct dialer *dialer);

// Waits for its turn and tries once. The connection comes prepared for the workload.
// `queue_limit_ns` is that of db_connect_unless_queued.
struct db *dialer_connect(struct dialer *dialer, const struct agent_run *run, uint32_t endpoint,
                          int64_t queue_limit_ns, struct db_error *error);
// Logs in without waiting for a turn, and sends nothing but db_check_route's question.
struct db *dialer_connect_at_once(struct dialer *dialer, const struct agent_run *run,
                                  uint32_t endpoint, struct db_error *error);
// A connection to the endpoint broke, so the others may be about to.
void dialer_note_loss(struct dialer *dialer);
// The endpoint would not serve, so the next try waits longer.
void dialer_note_refusal(struct dialer *dialer, const struct agent_run *run);
