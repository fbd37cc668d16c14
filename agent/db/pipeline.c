// Batches of statements in libpq's pipeline mode.
#include "agent/db/binary.h"
#include "agent/db/classify.h"
#include "agent/db/connection.h"
#include "agent/db/hash.h"
#include "common/base/memory.h"
#include "common/base/sqlstate.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    BINARY_FORMAT = 1,
    // libpq starts sending, without being asked to, once it has buffered this much.
    EARLY_SEND_BYTES = 8192,
    STATEMENT_FRAMING_BOUND = 256,
};

struct parameters {
    Oid types[DB_MAX_PARAMETERS];
    const char *values[DB_MAX_PARAMETERS];
    int lengths[DB_MAX_PARAMETERS];
    int formats[DB_MAX_PARAMETERS];
};

static int list_types(const struct db_statement *statement, Oid types[DB_MAX_PARAMETERS])
{
    int count = 0;
    for (; count < DB_MAX_PARAMETERS && statement->types[count] != DB_NO_TYPE; count++)
        types[count] = binary_oid(statement->types[count]);
    return count;
}

static void encode(struct db *db, const struct db_value *values, size_t count,
                   struct parameters *parameters)
{
    size_t bound = 0;
    for (size_t i = 0; i < count; i++)
        bound += binary_field_bound(&values[i]);
    char *field = connection_reserve_fields(db, bound);
    for (size_t i = 0; i < count; i++) {
        char *end = binary_put_field(field, &values[i]);
        parameters->types[i] = binary_oid(values[i].type);
        parameters->values[i] = values[i].is_null ? NULL : field + FIELD_LENGTH_BYTES;
        parameters->lengths[i] = (int)(end - field - FIELD_LENGTH_BYTES);
        parameters->formats[i] = BINARY_FORMAT;
        field = end;
    }
    db->queued_bytes_bound += bound + STATEMENT_FRAMING_BOUND;
}

static const char *prepared_name(const struct db *db, const struct db_statement *statement)
{
    for (size_t i = 0; i < db->prepared_count; i++) {
        if (db->prepared[i].statement == statement)
            return db->prepared[i].name;
    }
    return NULL;
}

// Adds one statement's place to the batch, entering pipeline mode if necessary. Returns false if
// the connection is broken, so that nothing can be queued.
static bool take_place_in_batch(struct db *db)
{
    assert(db->queued_count < DB_MAX_BATCH);
    if (db->queued_count == 0 && !db_is_broken(db) && PQpipelineStatus(db->pg) == PQ_PIPELINE_OFF)
        PQenterPipelineMode(db->pg);
    db->queued_count++;
    return db->pg != NULL;
}

size_t db_send(struct db *db, const struct db_statement *statement, const struct db_value *values,
               size_t count)
{
    assert(count <= DB_MAX_PARAMETERS);
    assert(count == DB_MAX_PARAMETERS || statement->types[count] == DB_NO_TYPE);
    for (size_t i = 0; i < count; i++)
        assert(values[i].type == statement->types[i]);
    if (!take_place_in_batch(db))
        return db->queued_count - 1;

    struct parameters encoded;
    encode(db, values, count, &encoded);
    const char *name = prepared_name(db, statement);
    if (name) {
        connection_check_queued(db, PQsendQueryPrepared(db->pg, name, (int)count, encoded.values,
                                                        encoded.lengths, encoded.formats,
                                                        BINARY_FORMAT));
    } else {
        const char *sql = connection_expand_sql(db, statement->sql);
        db->queued_bytes_bound += strlen(sql);
        connection_check_queued(db, PQsendQueryParams(db->pg, sql, (int)count, encoded.types,
                                                      encoded.values, encoded.lengths,
                                                      encoded.formats, BINARY_FORMAT));
    }
    return db->queued_count - 1;
}

void db_set_sharded(struct db *db, bool sharded)
{
    db->is_sharded = sharded;
}

bool db_is_sharded(const struct db *db)
{
    return db->is_sharded;
}

static bool add_literal(struct db *db, struct text *sql, const struct db_value *value)
{
    assert(!value->is_null);
    if (value->type == DB_TEXT) {
        char *quoted = PQescapeLiteral(db->pg, value->items, (size_t)value->number);
        if (!quoted)
            return false;
        text_add(sql, "%s", quoted);
        PQfreemem(quoted);
    } else if (value->type == DB_INT4_ARRAY) {
        const int32_t *numbers = value->items;
        text_add(sql, "'{");
        for (int64_t i = 0; i < value->number; i++)
            text_add(sql, "%s%" PRId32, i ? "," : "", numbers[i]);
        text_add(sql, "}'");
    } else if (value->type == DB_NUMERIC) {
        text_add(sql, "%" PRId64 "e-%u", value->number, value->scale);
    } else {
        assert(value->type == DB_INT4);
        text_add(sql, "%" PRId64, value->number);
    }
    return true;
}

size_t db_send_call(struct db *db, const struct db_statement *call, const struct db_value *values,
                    size_t count)
{
    if (!db->is_sharded)
        return db_send(db, call, values, count);
    if (!take_place_in_batch(db))
        return db->queued_count - 1;

    const char *with_parameters = connection_expand_sql(db, call->sql);
    struct text sql = {0};
    text_add_bytes(&sql, with_parameters,
                   (size_t)(strrchr(with_parameters, '(') + 1 - with_parameters));
    bool written = true;
    for (size_t i = 0; i < count; i++) {
        text_add(&sql, "%s", i ? ", " : "");
        written &= add_literal(db, &sql, &values[i]);
    }
    text_add(&sql, ")");
    db->queued_bytes_bound += sql.length + STATEMENT_FRAMING_BOUND;
    connection_check_queued(db, written && PQsendQueryParams(db->pg, sql.bytes, 0, NULL, NULL, NULL,
                                                             NULL, BINARY_FORMAT));
    free(sql.bytes);
    return db->queued_count - 1;
}

enum batch_end {
    BATCH_ANSWERED,
    BATCH_REFUSED, // the server reported an error, so nothing was committed
    BATCH_UNSENT,
    BATCH_UNANSWERED,
};

// Decides the outcome of a batch during which our server stayed up, but lost contact with another
// node that was running part of it.
static enum batch_end end_after_interruption(const struct db *db, struct db_error *error)
{
    // If a worker refuses the commit because of a conflict, Citus passes that on only as a warning.
    if (db->was_warned_of_conflict) {
        error->kind = DB_CONFLICT;
        return BATCH_REFUSED;
    }
    // If the transaction block is still open, COMMIT was never reached, so nothing was committed.
    return PQtransactionStatus(db->pg) == PQTRANS_INERROR ? BATCH_REFUSED : BATCH_UNANSWERED;
}

// Reads the answers up to the batch's Sync. libpq returns a result and then NULL for each
// statement. If the implicit commit fails, there is one more error before the Sync.
static enum batch_end collect_answers(struct db *db, int64_t deadline_ns, struct db_error *error)
{
    enum batch_end end = BATCH_ANSWERED;
    for (size_t index = 0;;) {
        PGresult *result;
        if (!connection_await_result(db, deadline_ns, &result, error))
            break;
        if (!result)
            continue;
        ExecStatusType status = PQresultStatus(result);
        if ((status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK) && index < db->answer_count) {
            db->answers[index++].result = result;
            continue;
        }
        bool is_error = status != PGRES_PIPELINE_SYNC && status != PGRES_PIPELINE_ABORTED;
        enum remote_failure remote =
            is_error ? classify_remote_failure(error, result) : REMOTE_NONE;
        if (is_error && remote == REMOTE_NONE)
            classify_result(error, result);
        PQclear(result);
        if (status == PGRES_PIPELINE_SYNC)
            return end == BATCH_UNANSWERED ? end_after_interruption(db, error) : end;
        if (is_error && error->kind == DB_LOST) {
            connection_break(db, error);
            break;
        }
        if (is_error)
            end = remote == REMOTE_INTERRUPTED ? BATCH_UNANSWERED : BATCH_REFUSED;
    }
    return end == BATCH_REFUSED || sqlstate_meaning(error->sqlstate).read_only ? BATCH_REFUSED
                                                                               : BATCH_UNANSWERED;
}

static enum batch_end exchange(struct db *db, int64_t deadline_ns, struct db_error *error)
{
    assert(db->queued_count > 0);
    bool partly_sent = db->queued_bytes_bound >= EARLY_SEND_BYTES;
    bool may_send = (db_check_reads(db, error) || connection_break(db, error)) &&
                    connection_may_send(db, deadline_ns, error);
    connection_reset_answers(db, db->queued_count);
    db->queued_count = 0;
    db->queued_bytes_bound = 0;
    db->was_warned_of_conflict = false;
    if (!may_send)
        return partly_sent ? BATCH_UNANSWERED : BATCH_UNSENT;

    bool sent = PQpipelineSync(db->pg) ? connection_flush(db, deadline_ns, error)
                                       : connection_lose(db, error);
    return sent ? collect_answers(db, deadline_ns, error) : BATCH_UNANSWERED;
}

bool db_round_trip(struct db *db, int64_t deadline_ns, struct db_error *error)
{
    return exchange(db, deadline_ns, error) == BATCH_ANSWERED;
}

static bool ends_with_tag(const struct db *db, const char *tag)
{
    PGresult *last = db->answers[db->answer_count - 1].result;
    return last && strcmp(PQcmdStatus(last), tag) == 0;
}

bool db_round_trip_commit(struct db *db, int64_t deadline_ns, struct db_error *error)
{
    enum batch_end end = exchange(db, deadline_ns, error);
    if (end == BATCH_ANSWERED)
        return !ends_with_tag(db, "ROLLBACK") ||
               classify_as(error, DB_OTHER, "the server rolled back instead of committing");
    if (end != BATCH_UNANSWERED)
        return false;
    if (ends_with_tag(db, "COMMIT"))
        return true;
    error->kind = DB_COMMIT_UNKNOWN;
    return false;
}

const struct db_rows *db_answer(const struct db *db, size_t index)
{
    return index < db->answer_count && db->answers[index].result ? &db->answers[index] : NULL;
}

bool db_rollback(struct db *db, int64_t deadline_ns, struct db_error *error)
{
    static const struct db_statement rollback = {.sql = "ROLLBACK"};
    if (db->pg && PQtransactionStatus(db->pg) == PQTRANS_IDLE)
        return true;
    db_send(db, &rollback, DB_NO_VALUES);
    return db_round_trip(db, deadline_ns, error) || connection_break(db, error);
}

// Names a prepared statement after a hash of its text and its parameters' types. Behind a pooler,
// we may get a session in which another client has prepared statements, and this ensures that the
// same name always means the same statement.
static struct prepared name_statement(const struct db_statement *statement, const char *sql)
{
    uint64_t hash = hash_text(0, sql);
    for (size_t i = 0; i < DB_MAX_PARAMETERS; i++)
        hash = random_mix(hash + statement->types[i] + 1);
    struct prepared prepared = {.statement = statement};
    snprintf(prepared.name, sizeof(prepared.name), "os_%016" PRIx64, hash);
    return prepared;
}

// Remembers the statement. Returns false if one with the same name has already been prepared or
// queued on this session.
static bool register_statement(struct db *db, struct prepared prepared)
{
    bool is_new = true;
    for (size_t i = 0; i < db->prepared_count; i++)
        is_new &= strcmp(db->prepared[i].name, prepared.name) != 0;
    db->prepared = memory_resize(db->prepared, db->prepared_count + 1, sizeof(*db->prepared));
    db->prepared[db->prepared_count++] = prepared;
    return is_new;
}

static void queue_preparation(struct db *db, const struct db_statement *statement)
{
    const char *sql = connection_expand_sql(db, statement->sql);
    struct prepared prepared = {0};
    if (db->keeps_session) {
        prepared = name_statement(statement, sql);
        if (!register_statement(db, prepared))
            return;
    }
    Oid types[DB_MAX_PARAMETERS];
    int type_count = list_types(statement, types);
    if (take_place_in_batch(db))
        connection_check_queued(db, PQsendPrepare(db->pg, prepared.name, sql, type_count, types));
}

bool db_prepare(struct db *db, const struct db_statement *const *statements, size_t count,
                int64_t deadline_ns, struct db_error *error)
{
    assert(db->queued_count == 0);
    for (size_t i = 0; i < count; i++)
        queue_preparation(db, statements[i]);
    // After a failure only some of the statements are prepared, so the connection must not be used.
    return db->queued_count == 0 || db_round_trip(db, deadline_ns, error) ||
           connection_break(db, error);
}
