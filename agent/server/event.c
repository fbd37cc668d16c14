#include "agent/server/event.h"

#include "agent/db/cancel.h"
#include "agent/db/user_sql.h"
#include "common/base/clock.h"
#include "common/base/message.h"

#include <sys/param.h>

#define LOGIN_TIMEOUT_NS (20 * NS_PER_S)
#define CANCEL_TIMEOUT_NS (10 * NS_PER_S)

struct event_session {
    struct db_task *task;
    const Pb__Database *database;
    const Pb__RunEvent *event;
    struct db *db;
    int64_t limit_ns; // when the event's time limit ends; set once it has started
    bool has_started;
    bool has_succeeded;
    bool has_ended;
};

static bool log_in(struct event_session *session)
{
    db_close(session->db);
    session->db = db_connect(session->database, 0, clock_now_ns() + LOGIN_TIMEOUT_NS,
                             &session->task->failure);
    return session->db != NULL;
}

static bool run_statement(struct db *db, const char *sql, struct db_error *error)
{
    if (!db_user_begin(db, false, error))
        return false;
    db_user_send_simple(db, sql);
    bool has_failed = false;
    for (enum db_reply reply = DB_REPLY_STATEMENT;
         reply != DB_REPLY_END && reply != DB_REPLY_BROKEN;) {
        struct db_error later;
        reply = db_user_next_reply(db, sql, true, has_failed ? &later : error);
        has_failed |= reply == DB_REPLY_ERROR || reply == DB_REPLY_BROKEN;
    }
    db_user_end(db);
    return !has_failed;
}

// Logs in, waits for the event's time, and runs its statements. If the connection is lost before
// that time, as in a failover, it logs in again. It never does so once the statements have begun.
static bool run_statements(struct event_session *session)
{
    struct db_task *task = session->task;
    bool has_connection = log_in(session);
    if (fiber_sleep_until(session->event->at_agent_clock_ns) != WAIT_OK ||
        ((!has_connection || db_is_broken(session->db)) && !log_in(session)))
        return false;
    session->has_started = true;
    int64_t now_ns = clock_now_ns();
    session->limit_ns = now_ns + session->event->limit_ns;
    task->advance(task, (uint64_t)now_ns);
    wait_queue_wake_all(&task->sleeper);
    for (size_t i = 0; i < session->event->n_statements; i++)
        if (!run_statement(session->db, session->event->statements[i], &task->failure))
            return session->event->n_statements > 1 &&
                   error_wrap(&task->failure.error, "statement %zu", i + 1);
    return !db_is_in_block(session->db) ||
           db_task_refuse(task,
                          "it ends inside a transaction block, which is rolled back; add COMMIT");
}

static void run_session(void *context)
{
    struct event_session *session = context;
    session->has_succeeded = run_statements(session);
    session->has_ended = true;
    wait_queue_wake_all(&session->task->sleeper);
}

static Pb__EventMark__Kind await_session(struct event_session *session)
{
    struct db_task *task = session->task;
    while (!session->has_ended) {
        enum wait_status status =
            task->is_hurried
                ? WAIT_CANCELLED
                : wait_queue_wait(&task->sleeper, MIN(session->limit_ns, task->deadline_ns));
        if (status != WAIT_OK)
            return status == WAIT_CANCELLED ? PB__EVENT_MARK__KIND__CANCELLED
                                            : PB__EVENT_MARK__KIND__TIMED_OUT;
    }
    if (session->has_succeeded)
        return PB__EVENT_MARK__KIND__DONE;
    // If the connection was lost without an error from the server, the statement may still be
    // running.
    return session->has_started && task->failure.kind == DB_LOST && !task->failure.sqlstate[0]
               ? PB__EVENT_MARK__KIND__LOST
               : PB__EVENT_MARK__KIND__FAILED;
}

Pb__EventRan *event_run(struct db_task *task, const Pb__Database *database,
                        const Pb__RunEvent *event)
{
    struct event_session session = {task, database, event, .limit_ns = NO_DEADLINE};
    struct fiber_group fibers = {0};
    fiber_group_start(&fibers, run_session, &session);
    Pb__EventRan *ran = message_new(&task->arena, &pb__event_ran__descriptor);
    ran->kind = await_session(&session);
    if (session.has_ended && !session.has_succeeded)
        ran->error = arena_text(&task->arena, task->failure.error.message);
    fiber_group_cancel(&fibers);
    fiber_group_join(&fibers, NO_DEADLINE);

    struct abandoned_statements abandoned = {NULL};
    db_hand_over_abandoned(session.db, &abandoned);
    db_close(session.db);
    if (db_cancel_abandoned(&abandoned, clock_now_ns() + CANCEL_TIMEOUT_NS) > 0)
        ran->error =
            "the server did not confirm that its statement ended; look in pg_stat_activity";
    ran->at_agent_clock_ns = clock_now_ns();
    return ran;
}
