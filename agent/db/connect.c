// Opens a connection and makes it ready for use. It logs in with the current password, waits for a
// pooler to give it a server session, checks that the server is writable if that is required, and
// finds the schema.
#include "agent/db/classify.h"
#include "agent/db/connection.h"
#include "agent/db/conninfo.h"
#include "agent/db/endpoint.h"
#include "agent/db/handshake.h"
#include "agent/db/password.h"
#include "agent/db/rows.h"
#include "agent/runtime/fiber.h"
#include "common/base/clock.h"
#include "common/base/sqlstate.h"

#include <string.h>
#include <sys/param.h>

#define QUESTION_TIMEOUT_NS (10 * NS_PER_S)

enum {
    MAX_SCHEMA_BYTES = 63
};

static bool resolve_schema(struct db *db, const char *schema, int64_t deadline_ns,
                           struct db_error *error)
{
    if (!*schema) {
        const struct db_rows *rows =
            db_query(db, "SELECT /* orderstorm */ current_schema()::text LIMIT 1", DB_NO_VALUES,
                     deadline_ns, error);
        if (!rows)
            return error_wrap(&error->error, "cannot use %s", db->address);
        schema = db_get_text(rows, 0, 0);
    }
    if (!*schema)
        return classify_as(error, DB_PERMANENT,
                           "%s has no usable schema in its search_path; name one with --schema",
                           db->address);
    if (strlen(schema) > MAX_SCHEMA_BYTES)
        return classify_as(error, DB_PERMANENT,
                           "the schema's name is longer than %d bytes; shorten --schema",
                           MAX_SCHEMA_BYTES);
    connection_set_schema(db, schema);
    return true;
}

// Fails, and breaks the connection, if the server is read-only. It asks with a query, because the
// parameters that a pooler reports at login may be those of an earlier server.
static bool require_writable(struct db *db, int64_t deadline_ns, struct db_error *error)
{
    const struct db_rows *rows = db_query(
        db,
        "SELECT /* orderstorm */ pg_catalog.current_setting('transaction_read_only')::text LIMIT 1",
        DB_NO_VALUES, deadline_ns, error);
    if (!rows && db_met_conflict(error))
        return connection_break(db, error);
    if (!rows) // a server that lacks the setting is assumed to be writable
        return !db_is_broken(db);
    if (strcmp(db_get_text(rows, 0, 0), "on") != 0)
        return true;
    classify_as(error, DB_LOST,
                "%s" READ_ONLY_SERVER_WORDS
                "it is a standby, or has default_transaction_read_only on; this "
                "job writes, so a host in --db must be the primary",
                db->address);
    text_copy(error->sqlstate, sizeof(error->sqlstate), "25006");
    return connection_break(db, error);
}

bool db_close_if_read_only(struct db *db, struct db_error *error)
{
    struct db_error answer;
    if (db_is_broken(db) || require_writable(db, clock_now_ns() + QUESTION_TIMEOUT_NS, &answer))
        return false;
    *error = answer;
    error->kind = DB_LOST;
    return true;
}

// Explains a timeout on the first query. A pooler accepts a login at once, but queues the client's
// first statement until a server session is free.
static void explain_silence(const struct db *db, struct db_error *error)
{
    if (error->kind == DB_ABANDONED && !fiber_is_cancelled())
        classify_as(error, DB_ABANDONED,
                    "%s accepted a login but keeps it waiting, as a pooler in session mode does "
                    "when its pool is full; lower --connections, or raise the pooler's pool size "
                    "(default_pool_size in PgBouncer)",
                    db->address);
}

// Returns whether a server session answers on this connection. The query takes no lock, so only a
// pooler's queue can delay it.
static bool gets_session(struct db *db, int64_t deadline_ns, struct db_error *error)
{
    return db_query(db, "SELECT 1", DB_NO_VALUES, deadline_ns, error) || !db_is_broken(db);
}

static struct db *open_with_current_password(struct login_target target, bool only_writable,
                                             int64_t deadline_ns, struct db_error *error)
{
    struct password_renewal renewal = db_password_begin_login();
    struct db *db = handshake_open(target, only_writable, deadline_ns, error);
    while (!db && db_password_renew(&renewal, deadline_ns, error))
        db = handshake_open(target, only_writable, deadline_ns, error);
    return db;
}

static bool asks_for_standby(const struct db *db)
{
    PQconninfoOption *options = PQconninfo(db->pg);
    const char *wish = options ? conninfo_value(options, "target_session_attrs") : "";
    bool asks = strstr(wish, "standby") || strcmp(wish, "read-only") == 0;
    PQconninfoFree(options);
    return asks;
}

static struct db *open_for(struct login_target target, bool must_write, int64_t queue_limit_ns,
                           int64_t deadline_ns, struct db_error *error)
{
    const Pb__Database *database = target.database;
    struct db *db = open_with_current_password(target, false, deadline_ns, error);
    if (!db)
        return NULL;
    bool keeps_to_standby = must_write && database->may_only_read && asks_for_standby(db);
    // A pooler accepts logins even when it has no server, so a login alone proves nothing. A
    // read-only script's connection sends no other query before the run, so it needs a test query.
    // If no pooler was detected, only the first login, and the first after each failure, makes that
    // test.
    bool is_proven = !database->behind_pooler && target.memory && target.memory->is_serving;
    bool needs_proof =
        queue_limit_ns > 0 || (database->is_for_scripts && !must_write && !is_proven);
    int64_t proof_by_ns =
        queue_limit_ns > 0 ? MIN(deadline_ns, clock_now_ns() + queue_limit_ns) : deadline_ns;
    if ((!needs_proof || gets_session(db, proof_by_ns, error)) &&
        (!must_write || require_writable(db, deadline_ns, error)))
        return db;
    explain_silence(db, error);
    db_close(db);
    if (keeps_to_standby || !sqlstate_meaning(error->sqlstate).read_only)
        return NULL;
    // This host is read-only, but another host in the connection string may be the primary.
    struct db_error ignored;
    db = handshake_open(target, true, deadline_ns, &ignored);
    if (!db || require_writable(db, deadline_ns, error))
        return db;
    db_close(db);
    return NULL;
}

// The remedies for a failed login mention --db. For a replica, this changes that to --replica.
static void name_option(const Pb__Database *database, size_t endpoint, struct error *error)
{
    if (!endpoint_is_replica(database, endpoint))
        return;
    struct error said = *error;
    const char *option = strstr(said.message, " --db");
    if (option)
        error_set(error, "%.*s --replica%s", (int)(option - said.message), said.message,
                  option + strlen(" --db"));
}

struct db *db_log_in(const Pb__Database *database, size_t endpoint, struct db_login_memory *memory,
                     int64_t deadline_ns, struct db_error *error)
{
    struct db *db =
        open_with_current_password((struct login_target){database, endpoint, memory},
                                   endpoint_must_write(database, endpoint), deadline_ns, error);
    if (db)
        db->keeps_session = !database->no_prepare;
    else
        name_option(database, endpoint, &error->error);
    return db;
}

struct db *db_connect_unless_queued(const Pb__Database *database, size_t endpoint,
                                    struct db_login_memory *memory, int64_t queue_limit_ns,
                                    int64_t deadline_ns, struct db_error *error)
{
    struct db *db =
        open_for((struct login_target){database, endpoint, memory},
                 endpoint_must_write(database, endpoint), queue_limit_ns, deadline_ns, error);
    if (!db) {
        name_option(database, endpoint, &error->error);
        return NULL;
    }
    db->keeps_session = !database->no_prepare;
    if (connection_ask_for_keepalives(db, deadline_ns, error) &&
        resolve_schema(db, database->schema, deadline_ns, error))
        return db;
    explain_silence(db, error);
    db_close(db);
    return NULL;
}

struct db *db_connect(const Pb__Database *database, size_t endpoint, int64_t deadline_ns,
                      struct db_error *error)
{
    return db_connect_unless_queued(database, endpoint, NULL, 0, deadline_ns, error);
}
