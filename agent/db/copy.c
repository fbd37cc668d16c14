#include "agent/db/copy.h"

#include "agent/db/binary.h"
#include "agent/db/classify.h"
#include "agent/db/simple.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

enum {
    CHUNK_BYTES = 64 * 1024
};

// The signature, no flags and no extension.
static const char file_header[19] = "PGCOPY\n\377\r\n";

static bool send_chunk(struct db *db, struct db_error *error)
{
    int length = (int)db->fields.length;
    db->copy_sent_bytes += db->fields.length;
    db->fields.length = 0;
    if (!connection_may_send(db, db->copy_deadline_ns, error))
        return false;
    if (PQputCopyData(db->pg, db->fields.bytes, length) != 1)
        return connection_lose(db, error);
    // libpq would buffer without limit.
    return connection_flush(db, db->copy_deadline_ns, error);
}

// The kernel counts a full receive window against this timeout, and a loading server may stall.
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
    fiber_yield(); // the next chunk notices a cancellation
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
