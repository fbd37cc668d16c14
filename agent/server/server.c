#include "agent/server/server.h"

#include "common/base/message.h"
#include "server.sql.h"

enum {
    FIRST_VERSION_WITH_CHECKPOINTER_VIEW = 170000
};

// A series of queries, each in a transaction of its own so that one refusal spoils no other.
struct survey {
    struct db *db;
    int64_t deadline_ns;
    struct arena *arena;
    struct db_error *error;
    bool failed;
};

// NULL when the answer is unknown.
static const struct db_rows *ask(struct survey *survey, const char *sql)
{
    if (survey->failed)
        return NULL;
    const struct db_rows *rows =
        db_query(survey->db, sql, DB_NO_VALUES, survey->deadline_ns, survey->error);
    survey->failed = !rows && db_is_broken(survey->db);
    return rows;
}

static const struct db_rows *ask_for_row(struct survey *survey, const char *sql)
{
    const struct db_rows *rows = ask(survey, sql);
    return rows && db_row_count(rows) > 0 && !db_is_null(rows, 0, 0) ? rows : NULL;
}

// False if the last answer had other types than PostgreSQL's.
static bool understood(struct survey *survey)
{
    return db_check_reads(survey->db, survey->error);
}

static char *copy_text(struct survey *survey, const struct db_rows *rows, size_t row, size_t column)
{
    return arena_text(survey->arena, db_get_text(rows, row, column));
}

static uint64_t get_counter(const struct db_rows *rows, size_t column)
{
    return (uint64_t)db_get_int(rows, 0, column);
}

static void read_version(struct survey *survey, Pb__ServerInfo *info)
{
    const struct db_rows *rows = ask_for_row(survey, SERVER_SQL_VERSION);
    if (!rows)
        return;
    char *version = copy_text(survey, rows, 0, 0);
    if (understood(survey))
        info->version = version;
}

static size_t read_settings(struct survey *survey, const char *sql, Pb__Setting ***settings)
{
    const struct db_rows *rows = ask(survey, sql);
    if (!rows)
        return 0;
    size_t count = db_row_count(rows);
    *settings = arena_new(survey->arena, count, sizeof(Pb__Setting *));
    for (size_t row = 0; row < count; row++) {
        Pb__Setting *setting = message_new(survey->arena, &pb__setting__descriptor);
        setting->name = copy_text(survey, rows, row, 0);
        setting->value = copy_text(survey, rows, row, 1);
        (*settings)[row] = setting;
    }
    return understood(survey) ? count : 0;
}

static void read_spare_connections(struct survey *survey, Pb__ServerInfo *info)
{
    const struct db_rows *rows = ask_for_row(survey, SERVER_SQL_SPARE_CONNECTIONS);
    if (!rows)
        return;
    info->spare_connections = (uint32_t)get_counter(rows, 0);
    if (understood(survey))
        info->spare_case = PB__SERVER_INFO__SPARE_SPARE_CONNECTIONS;
}

static bool finds_pooler(struct survey *survey)
{
    const struct db_rows *rows = ask_for_row(survey, SERVER_SQL_BACKEND);
    bool differs = rows && db_get_int(rows, 0, 0) != db_announced_pid(survey->db);
    return rows && understood(survey) && differs;
}

Pb__ServerInfo *server_describe(struct db *db, int64_t deadline_ns, struct arena *arena,
                                struct db_error *error)
{
    struct survey survey = {.db = db, .deadline_ns = deadline_ns, .arena = arena, .error = error};
    Pb__ServerInfo *info = message_new(arena, &pb__server_info__descriptor);
    info->address = arena_text(arena, db_address(db));
    read_version(&survey, info);
    info->n_settings = read_settings(&survey, SERVER_SQL_CHANGED_SETTINGS, &info->settings);
    info->n_durability = read_settings(&survey, SERVER_SQL_DURABILITY, &info->durability);
    read_spare_connections(&survey, info);
    info->behind_pooler = finds_pooler(&survey);
    return survey.failed ? NULL : info;
}

static Pb__WalCounters *read_wal(struct survey *survey)
{
    const struct db_rows *rows = ask_for_row(survey, SERVER_SQL_WAL);
    if (!rows)
        return NULL;
    Pb__WalCounters *wal = message_new(survey->arena, &pb__wal_counters__descriptor);
    wal->bytes = get_counter(rows, 0);
    return understood(survey) ? wal : NULL;
}

static Pb__CheckpointCounters *read_checkpoints(struct survey *survey)
{
    bool has_view = db_server_version(survey->db) >= FIRST_VERSION_WITH_CHECKPOINTER_VIEW;
    const struct db_rows *rows =
        ask_for_row(survey, has_view ? SERVER_SQL_CHECKPOINTS : SERVER_SQL_CHECKPOINTS_BEFORE_17);
    if (!rows)
        return NULL;
    Pb__CheckpointCounters *checkpoints =
        message_new(survey->arena, &pb__checkpoint_counters__descriptor);
    checkpoints->timed = get_counter(rows, 0);
    checkpoints->requested = get_counter(rows, 1);
    checkpoints->buffers_written = get_counter(rows, 2);
    return understood(survey) ? checkpoints : NULL;
}

static Pb__CacheCounters *read_cache(struct survey *survey)
{
    const struct db_rows *rows = ask_for_row(survey, SERVER_SQL_CACHE);
    if (!rows)
        return NULL;
    Pb__CacheCounters *cache = message_new(survey->arena, &pb__cache_counters__descriptor);
    cache->blocks_hit = get_counter(rows, 0);
    cache->blocks_read = get_counter(rows, 1);
    return understood(survey) ? cache : NULL;
}

static bool read_checkpointing(struct survey *survey)
{
    const struct db_rows *rows = ask_for_row(survey, SERVER_SQL_CHECKPOINTING);
    bool checkpointing = rows && db_get_bool(rows, 0, 0);
    return rows && understood(survey) && checkpointing;
}

static Pb__Activity *read_activity(struct survey *survey)
{
    const struct db_rows *rows = ask(survey, SERVER_SQL_WAITS);
    if (!rows)
        return NULL;
    Pb__Activity *activity = message_new(survey->arena, &pb__activity__descriptor);
    activity->n_waits = db_row_count(rows);
    activity->waits = arena_new(survey->arena, activity->n_waits, sizeof(Pb__WaitEvent *));
    for (size_t row = 0; row < activity->n_waits; row++) {
        Pb__WaitEvent *wait = message_new(survey->arena, &pb__wait_event__descriptor);
        wait->type = copy_text(survey, rows, row, 0);
        wait->name = copy_text(survey, rows, row, 1);
        wait->sessions = (uint32_t)db_get_int(rows, row, 2);
        activity->waits[row] = wait;
    }
    if (!understood(survey))
        return NULL;
    activity->checkpointing = read_checkpointing(survey);
    return activity;
}

Pb__ServerSample *server_sample(struct db *db, int64_t deadline_ns, struct arena *arena,
                                struct db_error *error)
{
    struct survey survey = {.db = db, .deadline_ns = deadline_ns, .arena = arena, .error = error};
    Pb__ServerSample *sample = message_new(arena, &pb__server_sample__descriptor);
    sample->wal = read_wal(&survey);
    sample->checkpoints = read_checkpoints(&survey);
    sample->cache = read_cache(&survey);
    sample->activity = read_activity(&survey);
    return survey.failed ? NULL : sample;
}
