#include "agent/db/simple.h"

#include "agent/db/classify.h"
#include "agent/runtime/offload.h"
#include "common/base/clock.h"

#include <assert.h>

#define CANCEL_WAIT_NS NS_PER_S

static void request_cancellation(void *cancel)
{
    char ignored[256];
    PQcancel(cancel, ignored, sizeof(ignored));
}

static void free_cancel(void *cancel)
{
    PQfreeCancel(cancel);
}

// A server notices a closed socket only when it answers, which an index build does much later.
static void cancel_if_abandoned(PGcancel *cancel, bool abandoned)
{
    if (!cancel || !abandoned) {
        PQfreeCancel(cancel);
        return;
    }
    bool was_cancelled = fiber_uncancel();
    int64_t deadline_ns = clock_now_ns() + CANCEL_WAIT_NS;
    if (offload(request_cancellation, free_cancel, cancel, deadline_ns) == WAIT_OK)
        PQfreeCancel(cancel);
    if (was_cancelled)
        fiber_cancel(fiber_current());
}

bool simple_send(struct db *db, const char *sql, int64_t deadline_ns, struct db_error *error)
{
    assert(db->queued_count == 0);
    if (!db_check_reads(db, error) || !connection_may_send(db, deadline_ns, error))
        return false;
    if (!PQexitPipelineMode(db->pg) || !PQsendQuery(db->pg, connection_expand_sql(db, sql)))
        return connection_lose(db, error);
    connection_reset_answers(db, 0);
    return connection_flush(db, deadline_ns, error);
}

bool simple_collect(struct db *db, int64_t deadline_ns, ExecStatusType *last,
                    struct db_error *error)
{
    bool succeeded = true;
    *last = PGRES_EMPTY_QUERY;
    while (*last != PGRES_COPY_IN && *last != PGRES_COPY_OUT && *last != PGRES_COPY_BOTH) {
        PGresult *result;
        if (!connection_next_result(db, deadline_ns, &result, error))
            return false;
        if (!result)
            break;
        *last = PQresultStatus(result);
        if (*last == PGRES_FATAL_ERROR || *last == PGRES_BAD_RESPONSE) {
            classify_result(error, result);
            succeeded = false;
        }
        PQclear(result);
    }
    return succeeded;
}

static bool run_script(struct db *db, const char *sql, int64_t deadline_ns, struct db_error *error)
{
    ExecStatusType last;
    if (!simple_send(db, sql, deadline_ns, error) || !simple_collect(db, deadline_ns, &last, error))
        return false;
    if (last == PGRES_COMMAND_OK || last == PGRES_TUPLES_OK || last == PGRES_EMPTY_QUERY)
        return true;
    classify_as(error, DB_PERMANENT, "a script cannot use COPY with STDIN or STDOUT");
    return connection_break(db, error);
}

bool db_script(struct db *db, const char *sql, int64_t deadline_ns, struct db_error *error)
{
    PGcancel *cancel = PQgetCancel(db->pg);
    bool succeeded = run_script(db, sql, deadline_ns, error);
    cancel_if_abandoned(cancel, !succeeded && error->kind == DB_ABANDONED);
    return succeeded;
}

const struct db_rows *db_query(struct db *db, const char *sql, const struct db_value *values,
                               size_t count, int64_t deadline_ns, struct db_error *error)
{
    assert(db->queued_count == 0 && count <= DB_MAX_PARAMETERS);
    struct db_statement statement = {.sql = sql};
    for (size_t i = 0; i < count; i++)
        statement.types[i] = values[i].type;

    PGcancel *cancel = PQgetCancel(db->pg);
    db_send(db, &statement, values, count);
    bool succeeded = db_round_trip(db, deadline_ns, error);
    cancel_if_abandoned(cancel, !succeeded && error->kind == DB_ABANDONED);
    return succeeded ? db_answer(db, 0) : NULL;
}
