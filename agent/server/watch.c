#include "agent/server/watch.h"

#include "agent/db/rows.h"
#include "agent/runtime/fiber.h"
#include "common/base/clock.h"
#include "common/base/message.h"
#include "common/base/text.h"
#include "watch.sql.h"

#include <stdlib.h>
#include <sys/param.h>

#define SNAPSHOT_PERIOD_NS (250 * NS_PER_MS)

enum {
    MAX_WAIT_EVENTS = 64,
    MAX_BLOCKERS = 8,
    FIRST_VERSION_WITH_IO = 160000,
    FIRST_VERSION_WITH_IO_BYTES = 180000,
};

bool watch_was_refused(const struct watcher *watcher, enum question question)
{
    return watcher->refused_questions >> question & 1;
}

// Returns whether the error will recur every time: the role lacks a privilege, or the server lacks
// the object, the feature or a prerequisite.
static bool is_refusal(const char *sqlstate)
{
    return strncmp(sqlstate, "42", 2) == 0 || strcmp(sqlstate, "0A000") == 0 ||
           strcmp(sqlstate, "55000") == 0;
}

// Runs one watching query, and remembers if it was refused. With `sets_limits`, it first sets
// timeouts for the query. They last only for this transaction, so they cannot leak to another
// client of a pooler.
static const struct db_rows *look(struct watcher *watcher, enum question question, const char *sql,
                                  bool sets_limits)
{
    static const struct db_statement limits = {.sql = WATCH_SQL_LIMITS};
    struct db_task *task = watcher->task;
    if (watch_was_refused(watcher, question))
        return NULL;
    if (sets_limits)
        db_send(task->db, &limits, DB_NO_VALUES);
    size_t index = db_send(task->db, &(struct db_statement){.sql = sql}, DB_NO_VALUES);
    if (!db_round_trip(task->db, task->deadline_ns, &task->failure)) {
        db_task_note_conflict(task);
        if (is_refusal(task->failure.sqlstate))
            watcher->refused_questions |=
                1U << (sets_limits && !db_answer(task->db, 0) ? QUESTION_LIMITS : question);
        return NULL;
    }
    const struct db_rows *rows = db_answer(task->db, index);
    return rows && db_row_count(rows) > 0 ? rows : NULL;
}

const struct db_rows *watch_ask(struct watcher *watcher, enum question question, const char *sql)
{
    return look(watcher, question, sql, false);
}

static const struct db_rows *ask_within_limits(struct watcher *watcher, enum question question,
                                               const char *sql)
{
    return look(watcher, question, sql, !watch_was_refused(watcher, QUESTION_LIMITS));
}

static const struct db_rows *ask_about_activity(struct watcher *watcher, enum question question,
                                                const char *sql)
{
    return ask_within_limits(
        watcher, question, arena_format(&watcher->task->arena, "%s\n%s", WATCH_SQL_ACTIVITY, sql));
}

static char *get_name(struct db_task *task, const struct db_rows *rows, size_t row, size_t column)
{
    return text_make_printable(arena_text(&task->arena, db_get_text(rows, row, column)), false);
}

static Pb__OtherSession *get_session(struct db_task *task, const struct db_rows *rows, size_t row)
{
    Pb__OtherSession *session = message_new(&task->arena, &pb__other_session__descriptor);
    session->pid = (uint32_t)db_get_int(rows, row, 0);
    session->application = get_name(task, rows, row, 1);
    return session;
}

Pb__ServerIdentity *watch_identity(struct watcher *watcher)
{
    struct db_task *task = watcher->task;
    const struct db_rows *rows = watch_ask(watcher, QUESTION_IDENTITY, WATCH_SQL_IDENTITY);
    if (!rows)
        return NULL;
    Pb__ServerIdentity *identity = message_new(&task->arena, &pb__server_identity__descriptor);
    identity->address = get_name(task, rows, 0, 0);
    identity->cluster_name = get_name(task, rows, 0, 1);
    identity->started_at_unix_us = db_get_timestamp(rows, 0, 2);
    identity->in_recovery = db_get_bool(rows, 0, 3);
    const char *port = get_name(task, rows, 0, 4);
    identity->role = get_name(task, rows, 0, 5);
    identity->database = get_name(task, rows, 0, 6);
    rows = watch_ask(watcher, QUESTION_TIMELINE, WATCH_SQL_TIMELINE);
    identity->port_and_timeline =
        arena_format(&task->arena, "%s/%s", port, rows ? get_name(task, rows, 0, 0) : "");
    return db_check_reads(task->db, &task->failure) ? identity : NULL;
}

static void add_wait(struct db_task *task, Pb__Activity *activity, const struct db_rows *rows,
                     size_t row)
{
    size_t i = 0;
    while (i < activity->n_waits &&
           (strcmp(activity->waits[i]->type, db_get_text(rows, row, 0)) != 0 ||
            strcmp(activity->waits[i]->name, db_get_text(rows, row, 1)) != 0))
        i++;
    if (i == MAX_WAIT_EVENTS)
        return;
    if (i == activity->n_waits) {
        activity->waits[activity->n_waits++] =
            message_new(&task->arena, &pb__wait_event__descriptor);
        activity->waits[i]->type = get_name(task, rows, row, 0);
        activity->waits[i]->name = get_name(task, rows, row, 1);
    }
    activity->waits[i]->sessions += (uint32_t)db_get_int(rows, row, 2);
    activity->waits[i]->other_sessions += (uint32_t)db_get_int(rows, row, 3);
}

static void add_blockers(struct watcher *watcher, Pb__Activity *activity)
{
    struct db_task *task = watcher->task;
    const struct db_rows *rows = ask_about_activity(watcher, QUESTION_BLOCKERS, WATCH_SQL_BLOCKERS);
    int64_t now_ns = clock_now_ns();
    for (size_t row = 0; rows && row < db_row_count(rows); row++) {
        size_t i = 0;
        while (i < activity->n_blockers &&
               activity->blockers[i]->session->pid != db_get_int(rows, row, 0))
            i++;
        if (i == MAX_BLOCKERS)
            continue;
        if (i == activity->n_blockers) {
            activity->blockers[activity->n_blockers++] =
                message_new(&task->arena, &pb__blocker__descriptor);
            activity->blockers[i]->session = get_session(task, rows, row);
            activity->blockers[i]->first_seen_ns = now_ns;
        }
        activity->blockers[i]->waiting_sessions += (uint32_t)db_get_int(rows, row, 2);
        activity->blockers[i]->last_seen_ns = now_ns;
    }
}

static void take_snapshot(struct watcher *watcher, Pb__Activity *activity)
{
    struct db_task *task = watcher->task;
    task->failure = task->conflict = (struct db_error){0};
    const struct db_rows *rows = ask_about_activity(watcher, QUESTION_SESSIONS, WATCH_SQL_SESSIONS);
    bool sees_itself = rows && db_is_null(rows, 0, 0);
    if (!sees_itself)
        return;
    activity->snapshots++;
    bool waits_for_lock = false;
    for (size_t row = 1; row < db_row_count(rows); row++) {
        add_wait(task, activity, rows, row);
        waits_for_lock |= db_get_bool(rows, row, 4);
    }
    if (waits_for_lock)
        add_blockers(watcher, activity);
}

static int by_falling_sessions(const void *left, const void *right)
{
    const Pb__WaitEvent *a = *(Pb__WaitEvent *const *)left, *b = *(Pb__WaitEvent *const *)right;
    return (a->sessions < b->sessions) - (a->sessions > b->sessions);
}

Pb__Activity *watch_sessions(struct watcher *watcher, int64_t until_ns)
{
    struct db_task *task = watcher->task;
    Pb__Activity *activity = message_new(&task->arena, &pb__activity__descriptor);
    activity->waits = arena_new(&task->arena, MAX_WAIT_EVENTS, sizeof(Pb__WaitEvent *));
    activity->blockers = arena_new(&task->arena, MAX_BLOCKERS, sizeof(Pb__Blocker *));
    // Each snapshot is taken in the middle of its period, so that it does not coincide with reading
    // the server's counters.
    int64_t last_ns = until_ns - SNAPSHOT_PERIOD_NS / 2;
    // The request can reach us up to a fifth of a second late, so the first snapshot is still taken
    // if it is a little overdue.
    int64_t overdue_ns = SNAPSHOT_PERIOD_NS / 2;
    for (int64_t due_ns = 0; due_ns < last_ns; overdue_ns = 0) {
        int64_t periods_left = MAX(last_ns + overdue_ns - clock_now_ns(), 0) / SNAPSHOT_PERIOD_NS;
        due_ns = last_ns - periods_left * SNAPSHOT_PERIOD_NS;
        if (db_task_sleep_until(task, due_ns) == WAIT_CANCELLED)
            return NULL;
        if (task->is_hurried) // the load has ended, so a snapshot would show an idle server
            break;
        take_snapshot(watcher, activity);
        if (db_is_broken(task->db))
            return NULL;
    }
    qsort(activity->waits, activity->n_waits, sizeof(Pb__WaitEvent *), by_falling_sessions);
    return db_check_reads(task->db, &task->failure) && activity->snapshots > 0 ? activity : NULL;
}

Pb__OldestSnapshot *watch_oldest_snapshot(struct watcher *watcher)
{
    struct db_task *task = watcher->task;
    const struct db_rows *rows =
        ask_about_activity(watcher, QUESTION_OLDEST_SNAPSHOT, WATCH_SQL_OLDEST_SNAPSHOT);
    if (!rows)
        return NULL;
    Pb__OldestSnapshot *oldest = message_new(&task->arena, &pb__oldest_snapshot__descriptor);
    oldest->session = get_session(task, rows, 0);
    oldest->age_transactions = (uint64_t)db_get_int(rows, 0, 2);
    oldest->age_ns = MAX(db_get_scaled(rows, 0, 3, 3), 0) * NS_PER_MS;
    return db_check_reads(task->db, &task->failure) ? oldest : NULL;
}

void watch_count_sessions(struct watcher *watcher, Pb__ServerSample *sample)
{
    const struct db_rows *rows =
        ask_about_activity(watcher, QUESTION_SESSION_COUNT, WATCH_SQL_SESSION_COUNT);
    if (!rows)
        return;
    sample->sessions = (uint32_t)db_get_int(rows, 0, 0);
    sample->own_sessions = (uint32_t)db_get_int(rows, 0, 1);
}

static Pb__IoCounters *read_io(struct watcher *watcher)
{
    struct db_task *task = watcher->task;
    int version = db_server_version(task->db);
    const char *sql =
        version >= FIRST_VERSION_WITH_IO_BYTES ? WATCH_SQL_IO : WATCH_SQL_IO_BEFORE_18;
    const struct db_rows *rows =
        version >= FIRST_VERSION_WITH_IO ? watch_ask(watcher, QUESTION_IO, sql) : NULL;
    if (!rows)
        return NULL;
    Pb__IoCounters *io = message_new(&task->arena, &pb__io_counters__descriptor);
    io->client_writes = (uint64_t)db_get_int(rows, 0, 0);
    io->evictions = (uint64_t)db_get_int(rows, 0, 1);
    return db_check_reads(task->db, &task->failure) ? io : NULL;
}

void watch_tables_and_io(struct watcher *watcher, Pb__ServerSample *sample)
{
    struct db_task *task = watcher->task;
    sample->io = read_io(watcher);
    const struct db_rows *rows = ask_within_limits(watcher, QUESTION_TABLES, WATCH_SQL_TABLES);
    if (!rows)
        return;
    size_t count = db_row_count(rows);
    sample->tables = arena_new(&task->arena, count, sizeof(Pb__TableCounters *));
    for (size_t row = 0; row < count; row++) {
        Pb__TableCounters *table = message_new(&task->arena, &pb__table_counters__descriptor);
        table->name = get_name(task, rows, row, 0);
        table->bytes = (uint64_t)db_get_int(rows, row, 1);
        table->live_rows = (uint64_t)db_get_int(rows, row, 2);
        table->dead_rows = (uint64_t)db_get_int(rows, row, 3);
        table->sequential_scans = (uint64_t)db_get_int(rows, row, 4);
        table->rows_scanned = (uint64_t)db_get_int(rows, row, 5);
        table->rows_fetched = (uint64_t)db_get_int(rows, row, 6);
        table->autovacuums = (uint64_t)db_get_int(rows, row, 7);
        sample->tables[row] = table;
    }
    sample->n_tables = db_check_reads(task->db, &task->failure) ? count : 0;
}
