#include "agent/server/server.h"

#include "agent/db/rows.h"
#include "agent/server/cluster.h"
#include "agent/server/path.h"
#include "agent/server/statements.h"
#include "agent/server/watch.h"
#include "common/base/clock.h"
#include "common/base/message.h"
#include "server.sql.h"

#include <sys/param.h>

enum {
    FIRST_VERSION_WITH_WAL_VIEW = 140000,
    FIRST_VERSION_WITH_CHECKPOINTER_VIEW = 170000,
};

// Each query runs in its own transaction, so that one that is refused does not affect the others.
// Once the connection is broken, all of them fail.
static const struct db_rows *ask(struct db_task *task, const char *sql)
{
    return db_task_query(task, sql, DB_NO_VALUES);
}

static bool lost_connection(const struct db_task *task)
{
    return task->failure.kind == DB_LOST || task->failure.kind == DB_ABANDONED;
}

static const struct db_rows *ask_for_row(struct db_task *task, const char *sql)
{
    const struct db_rows *rows = ask(task, sql);
    return rows && db_row_count(rows) > 0 && !db_is_null(rows, 0, 0) ? rows : NULL;
}

// Returns false if the last answer did not have the column types that PostgreSQL gives it, as can
// happen with a compatible database.
static bool understood(struct db_task *task)
{
    return db_check_reads(task->db, &task->failure);
}

static char *copy_text(struct db_task *task, const struct db_rows *rows, size_t row, size_t column)
{
    return arena_text(&task->arena, db_get_text(rows, row, column));
}

static uint64_t get_counter(const struct db_rows *rows, size_t column)
{
    return (uint64_t)db_get_int(rows, 0, column);
}

static void read_version(struct db_task *task, Pb__ServerInfo *info)
{
    const struct db_rows *rows = ask_for_row(task, SERVER_SQL_VERSION);
    if (!rows)
        return;
    char *version = copy_text(task, rows, 0, 0);
    if (understood(task))
        info->version = version;
}

static size_t read_settings(struct db_task *task, const struct db_rows *rows,
                            Pb__Setting ***settings)
{
    if (!rows)
        return 0;
    size_t count = db_row_count(rows);
    *settings = arena_new(&task->arena, count, sizeof(Pb__Setting *));
    for (size_t row = 0; row < count; row++) {
        Pb__Setting *setting = message_new(&task->arena, &pb__setting__descriptor);
        setting->name = copy_text(task, rows, row, 0);
        setting->value = copy_text(task, rows, row, 1);
        (*settings)[row] = setting;
    }
    return understood(task) ? count : 0;
}

static const struct db_rows *ask_for_changed_settings(struct db_task *task,
                                                      const Pb__Database *database)
{
    size_t count = database->n_session_settings;
    const char **names = arena_new(&task->arena, count, sizeof *names);
    for (size_t i = 0; i < count; i++)
        names[i] = database->session_settings[i]->name;
    return db_task_query(task, SERVER_SQL_CHANGED_SETTINGS, DB_VALUES(db_text_array(names, count)));
}

static void read_spare_connections(struct db_task *task, Pb__ServerInfo *info)
{
    const struct db_rows *rows = ask_for_row(task, SERVER_SQL_SPARE_CONNECTIONS);
    if (!rows)
        return;
    info->spare_connections = (uint32_t)get_counter(rows, 0);
    Pb__ConnectionLimit *limit = message_new(&task->arena, &pb__connection_limit__descriptor);
    limit->holder = (Pb__ConnectionLimit__Holder)get_counter(rows, 1);
    limit->connections = (uint32_t)get_counter(rows, 2);
    limit->reserved_slots = (uint32_t)get_counter(rows, 3);
    if (!understood(task))
        return;
    info->spare_case = PB__SERVER_INFO__SPARE_SPARE_CONNECTIONS;
    info->connection_limit = limit;
}

static bool finds_pooler(struct db_task *task)
{
    const struct db_rows *rows = ask_for_row(task, DB_SQL_BACKEND_PID);
    bool differs = rows && db_get_int(rows, 0, 0) != db_announced_pid(task->db);
    return rows && understood(task) && differs;
}

Pb__ServerInfo *server_describe(struct db_task *task, const Pb__Database *database)
{
    Pb__ServerInfo *info = message_new(&task->arena, &pb__server_info__descriptor);
    info->address = arena_text(&task->arena, db_address(task->db));
    read_version(task, info);
    info->path = path_measure(task);
    info->n_settings =
        read_settings(task, ask_for_changed_settings(task, database), &info->settings);
    info->n_durability = read_settings(task, ask(task, SERVER_SQL_DURABILITY), &info->durability);
    read_spare_connections(task, info);
    info->behind_pooler = finds_pooler(task);
    struct watcher watcher = {.task = task};
    info->identity = watch_identity(&watcher);
    info->refused_questions = watcher.refused_questions;
    info->n_tuning = read_settings(task, ask(task, SERVER_SQL_TUNING), &info->tuning);
    info->n_other_settings =
        read_settings(task, ask(task, SERVER_SQL_OTHER_SETTINGS), &info->other_settings);
    info->n_tables = read_settings(task, ask(task, SERVER_SQL_TABLES), &info->tables);
    const struct db_rows *rows = ask_for_row(task, SERVER_SQL_LACKS_PG_MONITOR);
    info->lacks_pg_monitor = rows && db_get_bool(rows, 0, 0) && understood(task);
    info->cluster = cluster_describe(task);
    return lost_connection(task) || db_met_conflict(&task->conflict) ? NULL : info;
}

// Returns the WAL position, or 0 if it is unknown. It is read first and by itself, because the time
// of this query is taken as the time of the whole sample.
static uint64_t read_wal_position(struct watcher *watcher)
{
    const struct db_rows *rows = watch_ask(watcher, QUESTION_WAL_POSITION, SERVER_SQL_WAL);
    uint64_t position = rows ? get_counter(rows, 0) : 0;
    return rows && understood(watcher->task) ? position : 0;
}

static Pb__WalCounters *read_wal(struct watcher *watcher, uint64_t position)
{
    struct db_task *task = watcher->task;
    Pb__WalCounters *wal = message_new(&task->arena, &pb__wal_counters__descriptor);
    bool has_view = db_server_version(task->db) >= FIRST_VERSION_WITH_WAL_VIEW;
    const struct db_rows *rows =
        has_view ? watch_ask(watcher, QUESTION_WAL_RECORDS, SERVER_SQL_WAL_RECORDS) : NULL;
    if (rows) {
        wal->record_bytes = get_counter(rows, 0);
        wal->full_page_images = get_counter(rows, 1);
    }
    wal->bytes = watch_was_refused(watcher, QUESTION_WAL_POSITION) ? wal->record_bytes : position;
    rows = position ? watch_ask(watcher, QUESTION_WAL_SWITCHING, SERVER_SQL_WAL_SWITCHING) : NULL;
    if (rows && get_counter(rows, 0) > 0) {
        wal->archive_timeout_s = (uint32_t)get_counter(rows, 0);
        wal->segment_bytes = get_counter(rows, 1);
    }
    return wal->bytes > 0 && understood(task) ? wal : NULL;
}

static Pb__CheckpointCounters *read_checkpoints(struct watcher *watcher)
{
    struct db_task *task = watcher->task;
    bool has_view = db_server_version(task->db) >= FIRST_VERSION_WITH_CHECKPOINTER_VIEW;
    const struct db_rows *rows =
        watch_ask(watcher, QUESTION_CHECKPOINTS,
                  has_view ? SERVER_SQL_CHECKPOINTS : SERVER_SQL_CHECKPOINTS_BEFORE_17);
    if (!rows)
        return NULL;
    Pb__CheckpointCounters *checkpoints =
        message_new(&task->arena, &pb__checkpoint_counters__descriptor);
    checkpoints->timed = get_counter(rows, 0);
    checkpoints->requested = get_counter(rows, 1);
    checkpoints->buffers_written = get_counter(rows, 2);
    return understood(task) ? checkpoints : NULL;
}

static Pb__CacheCounters *read_cache(struct watcher *watcher)
{
    struct db_task *task = watcher->task;
    const struct db_rows *rows = watch_ask(watcher, QUESTION_CACHE, SERVER_SQL_CACHE);
    if (!rows)
        return NULL;
    Pb__CacheCounters *cache = message_new(&task->arena, &pb__cache_counters__descriptor);
    cache->blocks_hit = get_counter(rows, 0);
    cache->blocks_read = get_counter(rows, 1);
    cache->transactions = get_counter(rows, 2);
    cache->temporary_bytes = get_counter(rows, 3);
    return understood(task) ? cache : NULL;
}

// Returns whether the endpoint now leads to a different server. The same server keeps its address,
// cluster name and timeline across a restart, and keeps its start time across a promotion.
static bool is_another_server(const Pb__ServerIdentity *known, const Pb__ServerIdentity *now)
{
    if (!known || !now || known->started_at_unix_us == now->started_at_unix_us)
        return false;
    const char *a = known->port_and_timeline, *b = now->port_and_timeline;
    return strcmp(known->address, now->address) != 0 ||
           strcmp(known->cluster_name, now->cluster_name) != 0 ||
           strncmp(a, b, MIN(strlen(a), strlen(b))) != 0;
}

Pb__ServerSample *server_sample(struct db_task *task, const Pb__Database *database,
                                const Pb__SampleServer *request)
{
    Pb__ServerSample *sample = message_new(&task->arena, &pb__server_sample__descriptor);
    struct watcher watcher = {task, request->refused_questions};
    int64_t until_ns = MIN(request->until_agent_clock_ns, task->deadline_ns);
    Pb__Activity *activity = request->skips_snapshots ? NULL : watch_sessions(&watcher, until_ns);
    db_task_sleep_until(task, until_ns);
    int64_t asked_ns = clock_now_ns();
    uint64_t wal_position = read_wal_position(&watcher);
    sample->at_ns = asked_ns + (clock_now_ns() - asked_ns) / 2;
    sample->wal = read_wal(&watcher, wal_position);
    sample->checkpoints = read_checkpoints(&watcher);
    sample->cache = read_cache(&watcher);
    sample->identity = watch_identity(&watcher);
    if (request->counts_sessions)
        watch_count_sessions(&watcher, sample);
    if (request->reads_statements)
        sample->statements = statements_read(task, request->outlines_statements);
    if (request->reads_tables)
        watch_tables_and_io(&watcher, sample);
    if (activity)
        activity->oldest_snapshot = watch_oldest_snapshot(&watcher);
    for (size_t i = 0; activity && i < activity->n_blockers; i++) {
        activity->blockers[i]->first_seen_ns -= sample->at_ns;
        activity->blockers[i]->last_seen_ns -= sample->at_ns;
    }
    sample->activity = activity;
    sample->refused_questions = watcher.refused_questions;
    if (!is_another_server(request->known, sample->identity))
        return lost_connection(task) ? NULL : sample;
    // The endpoint now leads to a different server. If that cannot be described, drop the sample,
    // so that the next one detects the change again.
    sample->moved_to = server_describe(task, database);
    return sample->moved_to ? sample : NULL;
}
