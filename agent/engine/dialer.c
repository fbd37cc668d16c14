#include "agent/engine/dialer.h"

#include "agent/db/replica.h"
#include "common/base/clock.h"
#include "common/base/random.h"
#include "common/measure/catalog.h"

#include <stdlib.h>
#include <sys/param.h>

#define CONNECT_TIMEOUT_NS (20 * NS_PER_S)
// The backoff starts short and grows slowly, because any pause after the database is back is
// measured as part of its outage.
#define FIRST_PAUSE_NS (20 * NS_PER_MS)
// The longest backoff is also short. It grows with the number of loops in the fleet, to limit the
// rate of logins that they try together.
#define LONGEST_PAUSE_PER_LOOP_NS (10 * NS_PER_MS)
#define LONGEST_PAUSE_FROM_NS (250 * NS_PER_MS)
#define LONGEST_PAUSE_TO_NS NS_PER_S
// TCP retransmits an unanswered SYN only after a second. While a login hangs, others start at these
// intervals, so that a server's return is noticed sooner.
#define STAGGER_NS (NS_PER_S / MOST_STAGGERED)

enum {
    MOST_AT_A_TIME = 8,
    MOST_STAGGERED = 4,
};

void dialer_fini(struct dialer *dialer)
{
    free(dialer->memory.string);
}

static uint32_t allowed_at_a_time(const struct dialer *dialer)
{
    return MIN(dialer->successes + 1, MOST_AT_A_TIME);
}

static void note_success(struct dialer *dialer)
{
    dialer->successes++;
    dialer->pause_ns = 0;
    dialer->not_before_ns = 0;
    dialer->failing_since_ns = 0;
}

void dialer_note_refusal(struct dialer *dialer, const struct agent_run *run)
{
    int64_t fleet_loops =
        (int64_t)run->layout.loops * run->settings->units / share_units(run->share);
    int64_t longest_ns = MIN(MAX(fleet_loops * LONGEST_PAUSE_PER_LOOP_NS, LONGEST_PAUSE_FROM_NS),
                             LONGEST_PAUSE_TO_NS);
    dialer->successes = 0;
    dialer->pause_ns = MIN(MAX(dialer->pause_ns * 3 / 2, FIRST_PAUSE_NS), longest_ns);
    // Half of the pause is random jitter, so that the fleet's loops do not all retry together.
    int64_t half_ns = dialer->pause_ns / 2;
    dialer->not_before_ns =
        clock_now_ns() + half_ns + (int64_t)(random_unpredictable() % (uint64_t)half_ns);
}

static bool wait_for_turn(struct dialer *dialer)
{
    while (dialer->under_way >= allowed_at_a_time(dialer)) {
        int64_t join_ns =
            dialer->under_way < MOST_STAGGERED ? dialer->latest_turn_ns + STAGGER_NS : NO_DEADLINE;
        if (clock_now_ns() >= join_ns)
            break;
        if (wait_queue_wait(&dialer->turn, join_ns) == WAIT_CANCELLED)
            return false;
    }
    dialer->under_way++;
    dialer->latest_turn_ns = MAX(clock_now_ns(), dialer->not_before_ns);
    if (fiber_sleep_until(dialer->not_before_ns) == WAIT_OK)
        return true;
    dialer->under_way--;
    return false;
}

// Opens a connection and prepares it for the workload. If a standby cancels the login because of a
// recovery conflict, that is not a refusal, so it is retried at once.
static struct db *open_prepared(struct dialer *dialer, const struct agent_run *run,
                                uint32_t endpoint, int64_t queue_limit_ns, int64_t deadline_ns,
                                struct db_error *error)
{
    for (unsigned conflicts = 0;; conflicts++) {
        dialer->memory.is_serving = dialer->successes > 0;
        struct db *db = db_connect_unless_queued(run->database, endpoint, &dialer->memory,
                                                 queue_limit_ns, deadline_ns, error);
        if (db && db_check_route(db, run->database, endpoint, deadline_ns, error) &&
            (!run->workload->prepare ||
             run->workload->prepare(db, run->settings, clock_now_ns() + CONNECT_TIMEOUT_NS, error)))
            return db;
        db_close(db);
        if (!db_met_conflict(error) || conflicts == DB_MOST_CONFLICTS)
            return NULL;
    }
}

struct db *dialer_connect(struct dialer *dialer, const struct agent_run *run, uint32_t endpoint,
                          int64_t queue_limit_ns, struct db_error *error)
{
    if (!wait_for_turn(dialer)) {
        *error = (struct db_error){.kind = DB_ABANDONED, .gave_up = true};
        error_set(&error->error, "connecting was cancelled");
        return NULL;
    }
    int64_t began_ns = clock_now_ns();
    struct db *db =
        open_prepared(dialer, run, endpoint, queue_limit_ns, began_ns + CONNECT_TIMEOUT_NS, error);
    if (db)
        note_success(dialer);
    else
        dialer_note_refusal(dialer, run);
    if (!db && dialer->failing_since_ns == 0)
        dialer->failing_since_ns = began_ns;

    dialer->under_way--;
    wait_queue_wake_one(&dialer->turn);
    for (uint32_t place = dialer->under_way + 1; place < allowed_at_a_time(dialer); place++)
        wait_queue_wake_one(&dialer->turn);
    return db;
}

struct db *dialer_connect_at_once(struct dialer *dialer, const struct agent_run *run,
                                  uint32_t endpoint, struct db_error *error)
{
    int64_t deadline_ns = clock_now_ns() + CONNECT_TIMEOUT_NS;
    struct db *db = db_log_in(run->database, endpoint, &dialer->memory, deadline_ns, error);
    if (!db || db_check_route(db, run->database, endpoint, deadline_ns, error))
        return db;
    db_close(db);
    return NULL;
}

void dialer_note_loss(struct dialer *dialer)
{
    dialer->successes = 0;
}
