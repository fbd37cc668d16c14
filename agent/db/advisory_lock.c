#include "agent/db/advisory_lock.h"

#include "advisory_lock.sql.h"
#include "agent/db/rows.h"
#include "agent/runtime/fiber.h"
#include "common/base/clock.h"
#include "common/base/random.h"
#include "common/base/text.h"

#include <inttypes.h>

#define POLL_NS (100 * NS_PER_MS)
#define SILENCE_LIMIT_NS (10 * NS_PER_S)
#define PATIENCE_NS (15 * NS_PER_S)
#define WITH_HOLDERS "WITH holders AS (" ADVISORY_LOCK_SQL_HOLDERS ") "
#define OBSERVE(progress) WITH_HOLDERS ", progress AS (" progress ") " ADVISORY_LOCK_SQL_OBSERVE

enum {
    // How many leading bytes of a name are sure to survive the server's truncation.
    SURE_NAME_BYTES = 60,
};

struct advisory_lock {
    struct db_value schema_key;
    struct db_value key;
    int64_t holder_pid;
    char silence[64]; // the latest answer of ADVISORY_LOCK_SQL_OBSERVE about the lock's holder
    int64_t silent_since_ns;
};

static struct db_value schema_key(const struct db_task *task)
{
    const char *name = db_schema(task->db);
    uint64_t hash = random_hash_bytes(0, name, strnlen(name, SURE_NAME_BYTES));
    return db_int4((int64_t)(hash & INT32_MAX));
}

static bool disconnect_silent_holders(struct db_task *task, struct advisory_lock *lock)
{
    if (!db_task_script(task, "SELECT pg_stat_clear_snapshot()"))
        return false;
    const struct db_rows *rows =
        db_task_query(task, ADVISORY_LOCK_SQL_SEES_COPY_PROGRESS, DB_NO_VALUES);
    if (!rows)
        return false;
    const char *observe = db_get_bool(rows, 0, 0)
                              ? OBSERVE(ADVISORY_LOCK_SQL_PROGRESS)
                              : OBSERVE(ADVISORY_LOCK_SQL_PROGRESS_WITHOUT_COPY);
    rows = db_task_query(task, observe, DB_VALUES(lock->schema_key, lock->key));
    if (!rows)
        return false;
    lock->holder_pid = db_get_int(rows, 0, 0);
    const char *silence = db_get_text(rows, 0, 1);
    if (!silence[0] || strcmp(silence, lock->silence) != 0) {
        text_copy(lock->silence, sizeof lock->silence, silence);
        lock->silent_since_ns = clock_now_ns();
    }
    return clock_now_ns() - lock->silent_since_ns < SILENCE_LIMIT_NS ||
           db_task_query(task, WITH_HOLDERS ADVISORY_LOCK_SQL_DISCONNECT,
                         DB_VALUES(lock->schema_key, lock->key, db_int4(lock->holder_pid)));
}

static bool take(struct db_task *task, const char *try_sql, int32_t key)
{
    struct advisory_lock lock = {.schema_key = schema_key(task), .key = db_int4(key)};
    int64_t give_up_ns = clock_now_ns() + PATIENCE_NS;
    do {
        const struct db_rows *rows =
            db_task_query(task, try_sql, DB_VALUES(lock.schema_key, lock.key));
        if (!rows)
            return false;
        if (db_get_bool(rows, 0, 0))
            return true;
        if (!disconnect_silent_holders(task, &lock))
            return false;
    } while (clock_now_ns() < give_up_ns && fiber_sleep_until(clock_now_ns() + POLL_NS) == WAIT_OK);
    task->busy = true;
    return db_task_refuse(task,
                          "another load is at work in schema \"%s\" (server process %" PRId64
                          "); stop it or let it finish",
                          db_schema(task->db), lock.holder_pid);
}

bool advisory_lock_take(struct db_task *task, int32_t key)
{
    return take(task, ADVISORY_LOCK_SQL_TRY_EXCLUSIVE, key);
}

bool advisory_lock_share(struct db_task *task, int32_t key)
{
    return take(task, ADVISORY_LOCK_SQL_TRY_SHARED, key);
}
