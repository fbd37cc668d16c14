// Runs one-off SQL: single queries, and also scripts and COPY, which cannot run in pipeline mode.
#include "agent/db/binary.h"
#include "agent/db/cancel.h"
#include "agent/db/classify.h"
#include "agent/db/connection.h"
#include "agent/db/copy.h"
#include "common/base/clock.h"

#include <assert.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#define CANCEL_WAIT_NS NS_PER_S

enum {
    CHUNK_BYTES = 64 * 1024
};

// The header of a binary COPY: the signature, then zeros for the flags and the extension's length.
static const char file_header[19] = "PGCOPY\n\377\r\n";

static void cancel_if_abandoned(struct db *db)
{
    struct abandoned_statements abandoned = {NULL};
    db_hand_over_abandoned(db, &abandoned);
    db_cancel_abandoned(&abandoned, clock_now_ns() + CANCEL_WAIT_NS);
}

static bool simple_send(struct db *db, const char *sql, int64_t deadline_ns, struct db_error *error)
{
    assert(db->queued_count == 0);
    if (!db_check_reads(db, error) || !connection_may_send(db, deadline_ns, error))
        return false;
    if (!PQexitPipelineMode(db->pg) || !PQsendQuery(db->pg, connection_expand_sql(db, sql)))
        return connection_lose(db, error);
    connection_reset_answers(db, 0);
    return connection_flush(db, deadline_ns, error);
}

// Reads and drops results until the request is over, or has become a COPY that awaits data.
// `last` is the status of the last result.
static bool simple_collect(struct db *db, int64_t deadline_ns, ExecStatusType *last,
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
    bool succeeded = run_script(db, sql, deadline_ns, error);
    cancel_if_abandoned(db);
    return succeeded;
}

const struct db_rows *db_query(struct db *db, const char *sql, const struct db_value *values,
                               size_t count, int64_t deadline_ns, struct db_error *error)
{
    assert(db->queued_count == 0 && count <= DB_MAX_PARAMETERS);
    struct db_statement statement = {.sql = sql};
    for (size_t i = 0; i < count; i++)
        statement.types[i] = values[i].type;

    db_send(db, &statement, values, count);
    bool succeeded = db_round_trip(db, deadline_ns, error);
    if (!succeeded && error->kind == DB_UNREACHABLE) {
        error->kind = DB_LOST;
        connection_break(db, error);
    }
    cancel_if_abandoned(db);
    return succeeded ? db_answer(db, 0) : NULL;
}

static bool send_chunk(struct db *db, struct db_error *error)
{
    int length = (int)db->fields.length;
    db->copy_sent_bytes += db->fields.length;
    db->fields.length = 0;
    if (!connection_may_send(db, db->copy_deadline_ns, error))
        return false;
    if (PQputCopyData(db->pg, db->fields.bytes, length) != 1)
        return connection_lose(db, error);
    // Wait until the data has been sent, because libpq would buffer it without limit.
    return connection_flush(db, db->copy_deadline_ns, error);
}

// Turns off the TCP_USER_TIMEOUT that we set by default. That timeout also runs while the server's
// receive window is full, and a server that is loading data may stop reading for a long time.
static void lift_default_user_timeout(struct db *db)
{
    if (db->has_default_user_timeout)
        setsockopt(PQsocket(db->pg), IPPROTO_TCP, TCP_USER_TIMEOUT, &(unsigned){0},
                   sizeof(unsigned));
}

bool db_copy_begin(struct db *db, const char *sql, int64_t deadline_ns, struct db_error *error)
{
    ExecStatusType last;
    if (!simple_send(db, sql, deadline_ns, error) || !simple_collect(db, deadline_ns, &last, error))
        return false;
    if (last != PGRES_COPY_IN) {
        classify_as(error, DB_PERMANENT, "the server did not start a COPY from the client");
        return connection_break(db, error);
    }
    lift_default_user_timeout(db);
    db->copy_deadline_ns = deadline_ns;
    db->copy_sent_bytes = 0;
    text_add_bytes(&db->fields, file_header, sizeof(file_header));
    return true;
}

// A row is a count and that many fields. A count of -1 ends the data.
static void add_row(struct db *db, int64_t count, const struct db_value *values)
{
    size_t bound = sizeof(int16_t);
    for (int64_t i = 0; i < count; i++)
        bound += binary_field_bound(&values[i]);
    char *end = binary_put_int16(connection_reserve_fields(db, bound), count);
    for (int64_t i = 0; i < count; i++)
        end = binary_put_field(end, &values[i]);
    db->fields.length = (size_t)(end - db->fields.bytes);
}

bool db_copy_row(struct db *db, const struct db_value *values, size_t count, struct db_error *error)
{
    add_row(db, (int64_t)count, values);
    if (db->fields.length < CHUNK_BYTES)
        return true;
    if (!send_chunk(db, error))
        return false;
    fiber_yield(); // a cancellation is noticed when the next chunk is sent
    return true;
}

bool db_copy_end(struct db *db, struct db_error *error)
{
    add_row(db, -1, NULL);
    if (!send_chunk(db, error))
        return false;
    if (PQputCopyEnd(db->pg, NULL) != 1)
        return connection_lose(db, error);
    ExecStatusType last;
    return connection_flush(db, db->copy_deadline_ns, error) &&
           simple_collect(db, db->copy_deadline_ns, &last, error);
}

uint64_t db_copy_bytes(const struct db *db)
{
    return db->copy_sent_bytes + db->fields.length;
}
