#include "agent/db/idle.h"

#include "agent/db/connection.h"
#include "agent/db/endpoint.h"
#include "agent/db/hash.h"
#include "agent/db/rows.h"
#include "common/base/clock.h"
#include "common/base/memory.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define PROBE_TIMEOUT_NS (10 * NS_PER_S)

enum {
    FIRST_VERSION_WITH_FORCED_FLUSH = 150000
};

struct idle_connection {
    struct idle_connection *next;
    struct db *db; // it has no watch here, because a watch belongs to one loop
    uint64_t origin;
    bool has_default_schema;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct idle_connection *latest;

static uint64_t origin_of(const Pb__Database *database, size_t endpoint)
{
    uint64_t hash = hash_text(1 + 2 * endpoint + (database->no_prepare ? 1 : 0),
                              endpoint_string(database, endpoint));
    for (size_t i = 0; i < database->n_session_settings; i++)
        hash = hash_text(hash_text(hash, database->session_settings[i]->name),
                         database->session_settings[i]->value);
    return hash_text(hash, database->database_name);
}

static bool is_between_statements(struct db *db)
{
    return db && !db_is_broken(db) && db->queued_count == 0 &&
           PQtransactionStatus(db->pg) != PQTRANS_ACTIVE;
}

void db_idle_keep(struct db *db, const Pb__Database *database, size_t endpoint)
{
    if (!is_between_statements(db) || PQtransactionStatus(db->pg) != PQTRANS_IDLE || db->bad_read) {
        db_close(db);
        return;
    }
    watch_free_for_other_thread(db->watch, PQsocket(db->pg));
    db->watch = NULL;
    struct idle_connection *idle = memory_new(1, sizeof *idle);
    pthread_mutex_lock(&lock);
    *idle = (struct idle_connection){latest, db, origin_of(database, endpoint), !*database->schema};
    latest = idle;
    pthread_mutex_unlock(&lock);
}

static bool reset_session(struct db *db, int64_t deadline_ns)
{
    struct db_error ignored;
    if (!is_between_statements(db) || (PQtransactionStatus(db->pg) != PQTRANS_IDLE &&
                                       !db_script(db, "ROLLBACK", deadline_ns, &ignored)))
        return false;
    // Flush the session's statistics. A session that stays open reports its inserts late, and if
    // they were reported after the load's VACUUM, they would trigger an autovacuum.
    const char *sql = db->server_version >= FIRST_VERSION_WITH_FORCED_FLUSH
                          ? "SELECT /* orderstorm */ pg_catalog.pg_backend_pid() "
                            "FROM pg_catalog.pg_stat_force_next_flush()"
                          : DB_SQL_BACKEND_PID;
    const struct db_rows *rows = db_query(db, sql, DB_NO_VALUES, deadline_ns, &ignored);
    if (!rows || db_row_count(rows) != 1 || db_get_int(rows, 0, 0) != db_announced_pid(db))
        return false;
    db->prepared_count = 0;
    return db_script(db, "DISCARD ALL", deadline_ns, &ignored) &&
           connection_ask_for_keepalives(db, deadline_ns, &ignored);
}

void db_idle_reset_and_keep(struct db *db, const Pb__Database *database, size_t endpoint,
                            int64_t deadline_ns)
{
    if (reset_session(db, deadline_ns))
        db_idle_keep(db, database, endpoint);
    else
        db_close(db);
}

static bool suits(const struct idle_connection *idle, uint64_t origin, const char *schema)
{
    return idle->origin == origin &&
           (*schema ? strcmp(schema, idle->db->schema) == 0 : idle->has_default_schema);
}

static struct db *take_untested(const Pb__Database *database, size_t endpoint)
{
    uint64_t origin = origin_of(database, endpoint);
    pthread_mutex_lock(&lock);
    struct idle_connection **link = &latest;
    while (*link && !suits(*link, origin, database->schema))
        link = &(*link)->next;
    struct idle_connection *idle = *link;
    if (idle)
        *link = idle->next;
    pthread_mutex_unlock(&lock);
    if (!idle)
        return NULL;
    struct db *db = idle->db;
    free(idle);
    db->watch = watch_new();
    watch_start(db->watch, PQsocket(db->pg), WATCH_READ);
    return db;
}

struct db *db_idle_take(const Pb__Database *database, size_t endpoint, int64_t deadline_ns)
{
    int64_t now_ns = clock_now_ns();
    // All the tests share this deadline. So if one connection does not answer, the remaining ones
    // fail their tests at once and are closed.
    int64_t answer_by_ns = now_ns + MIN((deadline_ns - now_ns) / 2, PROBE_TIMEOUT_NS);
    for (struct db *db; (db = take_untested(database, endpoint)); db_close(db)) {
        struct db_error ignored;
        if (db_script(db, DB_SQL_BACKEND_PID, answer_by_ns, &ignored) &&
            !(endpoint_must_write(database, endpoint) && db_close_if_read_only(db, &ignored)))
            return db;
    }
    return NULL;
}

void db_idle_close_all(void)
{
    pthread_mutex_lock(&lock);
    for (struct idle_connection *idle; (idle = latest);) {
        latest = idle->next;
        PQfinish(idle->db->pg);
        idle->db->pg = NULL;
        db_close(idle->db);
        free(idle);
    }
    pthread_mutex_unlock(&lock);
}
