#include "agent/db/user_sql.h"

#include "agent/db/classify.h"
#include "agent/db/connection.h"
#include "agent/db/hash.h"
#include "common/base/clock.h"

#include <inttypes.h>
#include <string.h>

#define COPY_REFUSAL "a script cannot use COPY with STDIN or STDOUT"

enum {
    TEXT_FORMAT = 0,
    ROWS_PER_CHUNK = 64,
    // Roughly what libpq needs for each field of a result, beyond its value.
    BYTES_AROUND_FIELD = 24,
};

bool db_user_begin(struct db *db, bool is_pipeline, struct db_error *error)
{
    if (!connection_may_send(db, NO_DEADLINE, error))
        return false;
    connection_drop_notifications(db);
    db->has_read = false;
    db->user.is_new_request = true;
    db->user.answered_ns = 0;
    return (is_pipeline ? PQenterPipelineMode(db->pg) : PQexitPipelineMode(db->pg)) ||
           connection_lose(db, error);
}

static void replace_result(PGresult **place, PGresult *result)
{
    PQclear(*place);
    *place = result;
}

void db_user_end(struct db *db)
{
    replace_result(&db->user.last_row, NULL);
    replace_result(&db->user.completion, NULL);
    db->user.rows = db->user.row_bytes = 0;
}

void db_user_send_simple(struct db *db, const char *sql)
{
    if (db->pg)
        connection_check_queued(db, PQsendQuery(db->pg, sql));
}

void db_user_send_unnamed(struct db *db, const char *sql, const char *const *values, size_t count)
{
    if (db->pg)
        connection_check_queued(
            db, PQsendQueryParams(db->pg, sql, (int)count, NULL, values, NULL, NULL, TEXT_FORMAT));
}

// The statement's name contains a hash of its text. Behind a pooler, we may get a session in which
// another client has prepared statements, and this ensures that the same name always means the same
// statement.
void db_user_send_prepare(struct db *db, uint32_t number, const char *sql)
{
    struct user_requests *user = &db->user;
    if (number >= user->statement_count) {
        user->statements = memory_resize(user->statements, number + 1, sizeof *user->statements);
        while (user->statement_count <= number)
            user->statements[user->statement_count++].is_prepared = false;
    }
    char *name = user->statements[number].name;
    snprintf(name, sizeof user->statements->name, USER_STATEMENT_PREFIX "%016" PRIx64,
             hash_text(number, sql));
    if (db->pg)
        connection_check_queued(db, PQsendPrepare(db->pg, name, sql, 0, NULL));
}

void db_user_send_prepared(struct db *db, uint32_t number, const char *const *values, size_t count)
{
    if (db->pg)
        connection_check_queued(db,
                                PQsendQueryPrepared(db->pg, db->user.statements[number].name,
                                                    (int)count, values, NULL, NULL, TEXT_FORMAT));
}

void db_user_send_sync(struct db *db)
{
    if (db->pg)
        connection_check_queued(db, PQpipelineSync(db->pg));
}

bool db_user_is_prepared(const struct db *db, uint32_t number)
{
    return number < db->user.statement_count && db->user.statements[number].is_prepared;
}

void db_user_note_prepared(struct db *db, uint32_t number)
{
    db->user.statements[number].is_prepared = true;
}

static bool drop_copy_data(struct db *db, struct db_error *error)
{
    for (;;) {
        char *row = NULL;
        int length = PQgetCopyData(db->pg, &row, true);
        PQfreemem(row);
        if (length < 0)
            return length == -1 || connection_lose(db, error);
        if (length == 0 && !connection_read_more(db, false, NO_DEADLINE, error))
            return false;
    }
}

// Fails a script's COPY with STDIN or STDOUT. Outside a pipeline, the COPY is ended and the
// connection stays usable. In a pipeline, the requests that were sent after the COPY have already
// violated the protocol, so the connection is broken.
static enum db_reply refuse_copy(struct db *db, ExecStatusType status, struct db_error *error)
{
    bool can_go_on = PQpipelineStatus(db->pg) == PQ_PIPELINE_OFF && status != PGRES_COPY_BOTH;
    if (can_go_on && status == PGRES_COPY_OUT && !drop_copy_data(db, error))
        return DB_REPLY_BROKEN;
    if (can_go_on && status == PGRES_COPY_IN)
        can_go_on = PQputCopyEnd(db->pg, COPY_REFUSAL) == 1;
    classify_as(error, DB_OTHER, COPY_REFUSAL "; use a file on the server, INSERT or SELECT");
    text_copy(error->sqlstate, sizeof error->sqlstate, DB_USER_SQLSTATE);
    if (can_go_on)
        return DB_REPLY_ERROR;
    connection_break(db, error);
    return DB_REPLY_BROKEN;
}

static enum db_reply take_error(struct db *db, PGresult *result, const char *as_written,
                                struct db_error *error)
{
    classify_user_result(error, result, as_written);
    PQclear(result);
    db_user_end(db);
    if (error->kind != DB_LOST)
        return DB_REPLY_ERROR;
    connection_break(db, error);
    return DB_REPLY_BROKEN;
}

#ifdef LIBPQ_HAS_CHUNK_MODE
#define START_STREAMING(pg) PQsetChunkedRowsMode(pg, ROWS_PER_CHUNK)
#define STREAMED_ROWS PGRES_TUPLES_CHUNK
#else
#define START_STREAMING(pg) PQsetSingleRowMode(pg)
#define STREAMED_ROWS PGRES_SINGLE_TUPLE
#endif

static void count_streamed_rows(struct user_requests *user, const PGresult *result)
{
    int rows = PQntuples(result), columns = PQnfields(result);
    user->rows += (uint64_t)rows;
    for (int row = 0; row < rows; row++)
        for (int column = 0; column < columns; column++)
            user->row_bytes += (size_t)PQgetlength(result, row, column) + BYTES_AROUND_FIELD;
}

// Reads streamed rows, keeping only the last, and sets `*result` to the first result that is not a
// streamed row.
static bool pass_rows(struct db *db, bool streams, PGresult **result, struct db_error *error)
{
    struct user_requests *user = &db->user;
    if (!db->pg)
        return connection_lose(db, error);
    if (user->is_new_request && streams)
        START_STREAMING(db->pg); // this fails harmlessly for a Sync, which has no rows
    while (connection_await_result(db, NO_DEADLINE, result, error)) {
        if (*result && user->completion)
            db_user_end(db);
        if (!*result || PQresultStatus(*result) != STREAMED_ROWS)
            return true;
        replace_result(&user->last_row, *result);
        count_streamed_rows(user, *result);
    }
    return false;
}

enum db_reply db_user_next_reply(struct db *db, const char *as_written, bool streams,
                                 struct db_error *error)
{
    for (PGresult *result = NULL; pass_rows(db, streams, &result, error);) {
        ExecStatusType status = PQresultStatus(result);
        db->user.is_new_request = !result || status == PGRES_PIPELINE_SYNC;
        if (!result)
            return DB_REPLY_END;
        if (status == PGRES_FATAL_ERROR || status == PGRES_BAD_RESPONSE)
            return take_error(db, result, as_written, error);
        if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK ||
            status == PGRES_EMPTY_QUERY) {
            db->user.completion = result;
            return DB_REPLY_STATEMENT;
        }
        PQclear(result);
        if (status == PGRES_PIPELINE_SYNC)
            return DB_REPLY_SYNC;
        if (status != PGRES_PIPELINE_ABORTED)
            return refuse_copy(db, status, error);
    }
    return DB_REPLY_BROKEN;
}

static const PGresult *holder_of_last_row(const struct user_requests *user)
{
    return user->last_row ? user->last_row : user->completion;
}

struct db_user_result db_user_result(const struct db *db)
{
    const struct user_requests *user = &db->user;
    uint64_t rows = user->rows + (uint64_t)PQntuples(user->completion);
    return (struct db_user_result){user->completion ? PQcmdStatus(user->completion) : "", rows,
                                   rows ? (size_t)PQnfields(holder_of_last_row(user)) : 0,
                                   user->row_bytes + PQresultMemorySize(user->completion)};
}

struct db_user_column db_user_column(const struct db *db, size_t index)
{
    const PGresult *result = holder_of_last_row(&db->user);
    int row = PQntuples(result) - 1, column = (int)index;
    return (struct db_user_column){PQfname(result, column), PQgetvalue(result, row, column),
                                   (size_t)PQgetlength(result, row, column)};
}

int64_t db_user_answered_ns(struct db *db)
{
    if (db->user.answered_ns == 0)
        db->user.answered_ns = clock_now_ns();
    return db->user.answered_ns;
}

bool db_is_in_block(const struct db *db)
{
    PGTransactionStatusType status = PQtransactionStatus(db->pg);
    return status == PQTRANS_INTRANS || status == PQTRANS_INERROR;
}

bool db_user_add_literal(struct db *db, const char *value, size_t length, struct text *sql)
{
    if (!db->pg) // the connection is broken, so the SQL will never be sent
        return true;
    char *literal = PQescapeLiteral(db->pg, value, length);
    if (literal)
        text_add_bytes(sql, literal, strlen(literal));
    PQfreemem(literal);
    return literal != NULL;
}

bool db_user_fetch(struct db *db, const char *sql,
                   bool (*take)(void *context, size_t columns, const char *value, size_t length),
                   void *context, int64_t deadline_ns, struct db_error *error)
{
    if (!db_user_begin(db, false, error))
        return false;
    db_user_send_unnamed(db, sql, NULL, 0);
    if (!db->pg)
        return connection_lose(db, error);
    START_STREAMING(db->pg);
    bool is_well = true;
    PGresult *result = NULL;
    for (int row = -1; is_well && connection_await_result(db, deadline_ns, &result, error);
         row = 0) {
        if (!result)
            return true;
        int columns = PQnfields(result);
        is_well =
            PQresultStatus(result) == STREAMED_ROWS || PQresultStatus(result) == PGRES_TUPLES_OK;
        if (PQresultStatus(result) == PGRES_FATAL_ERROR)
            classify_user_result(error, result, sql);
        else if (!is_well)
            classify_as(error, DB_OTHER, "it gives no rows; write a SELECT");
        for (; is_well && row < PQntuples(result); row++) {
            for (int column = 0; is_well && column < columns; column++) {
                const char *value = row < 0 ? PQfname(result, column)
                                    : PQgetisnull(result, row, column)
                                        ? NULL
                                        : PQgetvalue(result, row, column);
                is_well = take(context, (size_t)columns, value, value ? strlen(value) : 0);
            }
        }
        PQclear(result);
    }
    if (!is_well)
        connection_break(db, error);
    return false;
}
