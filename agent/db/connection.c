#include "agent/db/connection.h"

#include "agent/db/classify.h"
#include "common/base/clock.h"
#include "common/base/memory.h"
#include "common/base/sqlstate.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/socket.h>

// libpq can leave the end of a large TLS record buffered inside OpenSSL, where polling the socket
// does not show it. So on a TLS connection we read again after this long, even without an event.
#define TLS_REREAD_NS (20 * NS_PER_MS)

static void remember_breakage(struct db *db, const struct db_error *error)
{
    if (db->breakage)
        return;
    db->breakage = memory_new(1, sizeof(*db->breakage));
    *db->breakage = *error;
    db->breakage->kind = DB_LOST;
}

static void on_notice(void *context, const PGresult *notice)
{
    const char *sqlstate = PQresultErrorField(notice, PG_DIAG_SQLSTATE);
    if (context && sqlstate && sqlstate_meaning(sqlstate).action == SQLSTATE_RETRY)
        ((struct db *)context)->was_warned_of_conflict = true;
    struct db_error error;
    if (context && classify_farewell(&error, notice))
        remember_breakage(context, &error);
}

struct db *connection_new(PGconn *pg, struct watch *watch)
{
    struct db *db = memory_new(1, sizeof(*db));
    db->pg = pg;
    db->pg_bytes = malloc_usable_size(pg);
    db->watch = watch;
    db->server_version = PQserverVersion(pg);
    db->uses_tls = PQsslInUse(pg);
    PQsetnonblocking(pg, 1);
    PQsetNoticeReceiver(pg, on_notice, db);
    watch_forget(watch);
    watch_start(watch, PQsocket(pg), WATCH_READ);
    return db;
}

// Closes the libpq connection. Unless `politely` is true, the socket is shut down first, because
// PQfinish would send whatever is still queued, which might include a COMMIT.
static void hang_up(struct db *db, bool politely)
{
    if (!db->pg)
        return;
    watch_forget(db->watch);
    if (!politely && PQsocket(db->pg) >= 0)
        shutdown(PQsocket(db->pg), SHUT_RDWR);
    PQfinish(db->pg);
    db->pg = NULL;
}

bool connection_break(struct db *db, const struct db_error *error)
{
    remember_breakage(db, error);
    hang_up(db, false);
    return false;
}

bool connection_lose(struct db *db, struct db_error *error)
{
    if (db->breakage) {
        *error = *db->breakage;
    } else {
        const char *cause = PQerrorMessage(db->pg);
        classify_as(error, DB_LOST, "lost the connection: %.*s", (int)strcspn(cause, "\n"), cause);
    }
    return connection_break(db, error);
}

// This is not inlined, so that the large db_error does not enlarge its callers' stack frames.
static void __attribute__((noinline)) lose_quietly(struct db *db)
{
    struct db_error error;
    connection_lose(db, &error);
}

// libpq may start sending while it queues a request. If that fails, it closes the socket but can
// still report success.
void connection_check_queued(struct db *db, bool accepted)
{
    if (!accepted || PQsocket(db->pg) < 0)
        lose_quietly(db);
}

void db_close(struct db *db)
{
    if (!db)
        return;
    hang_up(db, db->queued_count == 0 && PQtransactionStatus(db->pg) != PQTRANS_ACTIVE);
    PQfinish(db->abandoned);
    if (db->watch)
        watch_free(db->watch);
    connection_reset_answers(db, 0);
    PQclear(db->user.last_row);
    PQclear(db->user.completion);
    free(db->user.statements);
    free(db->answers);
    free(db->prepared);
    free(db->sql.bytes);
    free(db->fields.bytes);
    free(db->breakage);
    free(db->bad_read);
    free(db->schema);
    free(db->quoted_schema);
    free(db->address);
    free(db);
}

// Discards NOTIFY messages. For a session that runs LISTEN, libpq would otherwise keep them without
// limit.
void connection_drop_notifications(struct db *db)
{
    for (PGnotify *notification; (notification = PQnotifies(db->pg));)
        PQfreemem(notification);
}

// Reads from an idle connection, and returns whether it is still open. It reads twice, because a
// server that closes a session first sends an error, and only the next read sees the end of the
// stream.
static bool survives_reading(struct db *db)
{
    for (int reads = 0; reads < 2; reads++) {
        if (!PQconsumeInput(db->pg))
            return false;
        connection_drop_notifications(db); // this also makes libpq parse what was read
    }
    return !db->breakage;
}

bool db_is_broken(struct db *db)
{
    if (db->pg && db->queued_count == 0 && (db->breakage || watch_may_be_ready(db->watch))) {
        if (survives_reading(db))
            watch_start(db->watch, PQsocket(db->pg), WATCH_READ);
        else
            lose_quietly(db);
    }
    return !db->pg;
}

const struct db_error *db_breakage(const struct db *db)
{
    return db->breakage;
}

static bool give_up(struct db *db, enum wait_status status, struct db_error *error)
{
    classify_as(error, DB_ABANDONED, "%s",
                status == WAIT_CANCELLED ? "cancelled while waiting for the server"
                                         : "the server did not answer in time");
    return connection_break(db, error);
}

bool connection_may_send(struct db *db, int64_t deadline_ns, struct db_error *error)
{
    if (db_is_broken(db))
        return connection_lose(db, error);
    if (fiber_is_cancelled())
        return give_up(db, WAIT_CANCELLED, error);
    if (deadline_ns != NO_DEADLINE && clock_now_ns() >= deadline_ns)
        return give_up(db, WAIT_TIMED_OUT, error);
    return true;
}

// Keeps the libpq connection open so that its statement can be cancelled later. The whole request
// has been sent, so the server may still be running it.
static void set_aside(struct db *db)
{
    watch_forget(db->watch);
    PQsetNoticeReceiver(db->pg, on_notice, NULL);
    db->abandoned = db->pg;
    db->pg = NULL;
}

static void name_blocks(const struct db *db)
{
    fiber_name_block(db, sizeof *db);
    fiber_name_block(db->pg, db->pg_bytes);
    fiber_name_block(db->watch, 1);
    fiber_name_block(db->user.statements, sizeof *db->user.statements);
}

void db_preload(const struct db *db)
{
    size_t mark = fiber_mark_blocks();
    name_blocks(db);
    fiber_forget_blocks(mark);
}

static bool wait_and_read(struct db *db, int events, int64_t deadline_ns, struct db_error *error)
{
    int64_t until_ns = deadline_ns;
    if (db->uses_tls && db->has_read && clock_now_ns() + TLS_REREAD_NS < deadline_ns)
        until_ns = clock_now_ns() + TLS_REREAD_NS;
    size_t mark = fiber_mark_blocks();
    name_blocks(db);
    enum wait_status status = watch_wait(db->watch, PQsocket(db->pg), events, until_ns);
    fiber_forget_blocks(mark);
    if (status == WAIT_CANCELLED || (status == WAIT_TIMED_OUT && until_ns == deadline_ns)) {
        if (!(events & WATCH_WRITE))
            set_aside(db);
        return give_up(db, status, error);
    }
    db->has_read = true;
    db->user.answered_ns = 0;
    return PQconsumeInput(db->pg) || connection_lose(db, error);
}

// This reads while it writes. Otherwise the client and the server could deadlock, each waiting for
// the other to empty a full buffer.
bool connection_flush(struct db *db, int64_t deadline_ns, struct db_error *error)
{
    db->has_read = false;
    for (int unsent; (unsent = PQflush(db->pg)) != 0;) {
        if (unsent < 0 || PQsocket(db->pg) < 0)
            return connection_lose(db, error);
        if (!wait_and_read(db, WATCH_READ | WATCH_WRITE, deadline_ns, error))
            return false;
    }
    return PQsocket(db->pg) >= 0 || connection_lose(db, error);
}

bool connection_read_more(struct db *db, bool has_unsent, int64_t deadline_ns,
                          struct db_error *error)
{
    if (PQsocket(db->pg) < 0)
        return connection_lose(db, error);
    return wait_and_read(db, has_unsent ? WATCH_READ | WATCH_WRITE : WATCH_READ, deadline_ns,
                         error);
}

bool connection_await_result(struct db *db, int64_t deadline_ns, PGresult **result,
                             struct db_error *error)
{
    while (PQisBusy(db->pg)) {
        bool has_unsent = PQflush(db->pg) > 0;
        if (has_unsent && !PQisBusy(db->pg)) // a flush that cannot finish also reads input
            break;
        if (!connection_read_more(db, has_unsent, deadline_ns, error))
            return false;
    }
    *result = PQgetResult(db->pg);
    return *result || PQstatus(db->pg) == CONNECTION_OK || connection_lose(db, error);
}

bool connection_next_result(struct db *db, int64_t deadline_ns, PGresult **result,
                            struct db_error *error)
{
    if (!connection_await_result(db, deadline_ns, result, error))
        return false;
    if (!*result || !classify_ends_session(*result))
        return true;
    classify_result(error, *result);
    PQclear(*result);
    return connection_break(db, error);
}

void connection_reset_answers(struct db *db, size_t count)
{
    for (size_t i = 0; i < db->answer_count; i++)
        PQclear(db->answers[i].result);
    if (count > db->answer_capacity) {
        db->answers = memory_resize(db->answers, count, sizeof(*db->answers));
        db->answer_capacity = count;
    }
    for (size_t i = 0; i < count; i++)
        db->answers[i] = (struct db_rows){.db = db};
    db->answer_count = count;
}

char *connection_reserve_fields(struct db *db, size_t bytes)
{
    struct text *fields = &db->fields;
    if (fields->length + bytes >= fields->capacity) {
        fields->capacity = 2 * (fields->length + bytes) + 1;
        fields->bytes = memory_resize(fields->bytes, fields->capacity, 1);
    }
    return fields->bytes + fields->length;
}

// Stores the name and its quoted form. Quotes, dollar signs and backslashes become Unicode escapes,
// so that the identifier is safe inside a string literal or a dollar-quoted function body.
void connection_set_schema(struct db *db, const char *name)
{
    static const char escaped[] = "\"'$\\";
    db->schema = text_format("%s", name);
    struct text quoted = {0};
    text_add(&quoted, "%s\"", strpbrk(name, escaped) ? "U&" : "");
    for (; *name; name++)
        text_add(&quoted, strchr(escaped, *name) ? "\\%04X" : "%c", *name);
    text_add(&quoted, "\"");
    db->quoted_schema = quoted.bytes;
}

const char *connection_expand_sql(struct db *db, const char *sql)
{
    static const char placeholder[] = "{schema}";
    if (!db->quoted_schema)
        return sql;
    db->sql.length = 0;
    for (const char *found; (found = strstr(sql, placeholder)); sql = found + strlen(placeholder)) {
        text_add_bytes(&db->sql, sql, (size_t)(found - sql));
        text_add_bytes(&db->sql, db->quoted_schema, strlen(db->quoted_schema));
    }
    text_add_bytes(&db->sql, sql, strlen(sql));
    return db->sql.bytes;
}

const char *db_schema(const struct db *db)
{
    return db->schema;
}

const char *db_address(const struct db *db)
{
    return db->address;
}

char *db_peer_address(const struct db *db, struct arena *arena)
{
    const char *host = PQhostaddr(db->pg), *port = PQport(db->pg);
    if (!host || !*host)
        return arena_text(arena, db->pg ? PQhost(db->pg) : "");
    return arena_format(arena, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host,
                        port && *port ? port : "5432");
}

bool db_is_local(const struct db *db)
{
    return db->is_local;
}

int db_announced_pid(const struct db *db)
{
    return PQbackendPID(db->pg);
}

int db_server_version(const struct db *db)
{
    return db->server_version;
}

bool db_keeps_session(const struct db *db)
{
    return db->keeps_session;
}
