// Opens one loop's connections to one endpoint without causing a connection storm. It starts with
// one login at a time and allows a few in parallel while they succeed. After a failure it returns
// to one at a time, with exponential backoff. It belongs to its loop.
#pragma once

#include "agent/engine/workload.h"
#include "agent/runtime/fiber.h"

// Initialise it with {0}.
struct dialer {
    uint32_t under_way;
    uint32_t successes; // successful logins since the last failed login or lost connection
    int64_t pause_ns;
    int64_t not_before_ns;
    int64_t latest_turn_ns;
    // When the current series of failed logins began, on the monotonic clock; 0 if the last login
    // succeeded.
    int64_t failing_since_ns;
    struct wait_queue turn;
    struct db_login_memory memory;
};

void dialer_fini(struct dialer *dialer);

// Waits until the dialer allows another login, and then makes one attempt. The workload's `prepare`
// has been run on the connection that it returns. `queue_limit_ns` limits the wait in a pooler's
// queue; see db_connect_unless_queued.
struct db *dialer_connect(struct dialer *dialer, const struct agent_run *run, uint32_t endpoint,
                          int64_t queue_limit_ns, struct db_error *error);
// Logs in at once, without pacing, for runs that open a connection for each transaction. It sends
// no query, except that db_check_route may verify that a replica's address led to a replica.
struct db *dialer_connect_at_once(struct dialer *dialer, const struct agent_run *run,
                                  uint32_t endpoint, struct db_error *error);
// Call this when a connection to the endpoint has broken. Others may break too, so the dialer
// returns to one login at a time.
void dialer_note_loss(struct dialer *dialer);
// Call this when the endpoint has refused a login or a write. It lengthens the backoff before the
// next login.
void dialer_note_refusal(struct dialer *dialer, const struct agent_run *run);
