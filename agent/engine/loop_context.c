#include "agent/engine/loop_context.h"

// How long failed logins are retried before the run. That gives the server time to end the sessions
// of earlier work, which may still be using its connection slots.
#define OPENING_PATIENCE_NS (3 * NS_PER_S)
// How long a pooler may keep a new connection's first query in its queue. It is as long as a login
// may take, because even a pooler with free slots may be slow to open a server session.
#define POOLER_QUEUE_LIMIT_NS (20 * NS_PER_S)

bool loop_context_open(struct loop_context *loop, uint32_t endpoint, bool keeps, struct db **db)
{
    const struct agent_run *run = loop->run;
    struct dialer *dialer = &loop->dialers[endpoint];
    bool is_replica = endpoint >= run->layout.endpoints;
    int64_t queue_limit_ns =
        run->database && run->database->behind_pooler ? POOLER_QUEUE_LIMIT_NS : 0;
    struct db_error error;
    while (run->database &&
           !(*db = dialer_connect(dialer, run, endpoint, queue_limit_ns, &error))) {
        if (fiber_is_cancelled() || loop->cannot_open)
            return false;
        int64_t failing_ns = clock_now_ns() - dialer->failing_since_ns;
        if (error.kind == DB_PERMANENT || failing_ns > OPENING_PATIENCE_NS) {
            loop->cannot_open = true;
            loop->open_error = db_error_for_terminal(&error);
            uint32_t opened = *run->opened_connections;
            if (is_replica)
                error_wrap(&loop->open_error, "--replica number %u",
                           endpoint - run->layout.endpoints + 1);
            else if (opened > 0)
                error_wrap(&loop->open_error, "only %u opened", opened);
            wait_queue_wake_all(&loop->progress);
            return false;
        }
    }
    loop->shares_database_host |= *db && db_is_local(*db);
    if (!keeps) {
        db_close(*db);
        *db = NULL;
    }
    *run->opened_connections += !is_replica;
    if (--loop->unopened == 0)
        wait_queue_wake_all(&loop->progress);
    return true;
}
