#include "agent/db/replica.h"

#include "agent/db/classify.h"
#include "agent/db/connection.h"
#include "agent/db/endpoint.h"
#include "agent/db/rows.h"
#include "replica.sql.h"

static const struct db_statement ask_identity = {.sql = REPLICA_SQL_IDENTITY};

size_t db_send_identity(struct db *db)
{
    return db_send(db, &ask_identity, DB_NO_VALUES);
}

struct server_identity db_get_identity(const struct db *db, size_t index)
{
    const struct db_rows *rows = db_answer(db, index);
    return (struct server_identity){db_get_bool(rows, 0, 0), db_get_timestamp(rows, 0, 1)};
}

// Returns whether the server's in_hot_standby parameter has that value. PostgreSQL reports it since
// version 14, but a pooler may report the value of an earlier server.
static bool reports_hot_standby(const struct db *db, const char *value)
{
    const char *said = PQparameterStatus(db->pg, "in_hot_standby");
    return said && strcmp(said, value) == 0;
}

bool db_may_have_left_replica(const struct db *db, const Pb__Database *database,
                              struct server_identity identity)
{
    return database->behind_pooler || (identity.is_standby && reports_hot_standby(db, "off"));
}

bool db_ask_identity(struct db *db, struct server_identity *identity, int64_t deadline_ns,
                     struct db_error *error)
{
    size_t index = db_send_identity(db);
    if (!db_round_trip(db, deadline_ns, error))
        return false;
    *identity = db_get_identity(db, index);
    return db_check_reads(db, error);
}

bool db_ask_subscriptions(struct db *db, int64_t *hash, int64_t deadline_ns, struct db_error *error)
{
    const struct db_rows *rows =
        db_query(db, REPLICA_SQL_SUBSCRIPTIONS, DB_NO_VALUES, deadline_ns, error);
    *hash = rows ? db_get_int(rows, 0, 0) : 0;
    return rows && db_check_reads(db, error);
}

bool db_require_replica(struct db *db, const Pb__Database *database,
                        struct server_identity *identity, int64_t deadline_ns,
                        struct db_error *error)
{
    if (!db_ask_identity(db, identity, deadline_ns, error))
        return false;
    if (identity->is_standby)
        return true;
    // If the role may not read pg_subscription, this is not our logical replica, because the check
    // before the run could read it there.
    int64_t subscriptions;
    if (!db_ask_subscriptions(db, &subscriptions, deadline_ns, error) &&
        error->kind != DB_PERMANENT)
        return false;
    if (subscriptions != 0 && subscriptions != database->primary_subscriptions)
        return true;
    classify_as(error, DB_LOST,
                "%s now leads to a primary; bring the replica back, or give --replica an address "
                "that leads only to it",
                db->address);
    return connection_break(db, error);
}

bool db_check_route(struct db *db, const Pb__Database *database, size_t endpoint,
                    int64_t deadline_ns, struct db_error *error)
{
    if (!endpoint_is_replica(database, endpoint))
        return true;
    struct server_identity identity;
    return (reports_hot_standby(db, "on") && !database->behind_pooler) ||
           db_require_replica(db, database, &identity, deadline_ns, error);
}
