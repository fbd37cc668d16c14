#include "agent/engine/wal_position.h"

#include "agent/db/rows.h"
#include "wal_position.sql.h"

#include <sys/param.h>

enum {
    PAGE_HEADER_BYTES = 24,
    SEGMENT_HEADER_BYTES = 40,
    // The bound given under "Asynchronous Commit" in PostgreSQL's manual.
    WRITER_DELAYS_UNTIL_FLUSH = 3,
    SCALE_NS = 9,
};

static const struct db_statement read_primary = {.sql = WAL_POSITION_SQL_PRIMARY};
static const struct db_statement find_lazy_functions = {.sql = WAL_POSITION_SQL_LAZY_FUNCTIONS};
static const struct db_statement read_replica = {.sql = WAL_POSITION_SQL_REPLICA};

static const struct db_rows *ask(struct db *db, const struct db_statement *statement,
                                 int64_t deadline_ns, struct db_error *error)
{
    size_t index = db_send(db, statement, DB_NO_VALUES);
    return db_round_trip(db, deadline_ns, error) ? db_answer(db, index) : NULL;
}

int64_t wal_end_of_last_record(int64_t insert_position, int64_t page_bytes, int64_t segment_bytes)
{
    if (segment_bytes > 0 && insert_position % segment_bytes == SEGMENT_HEADER_BYTES)
        return insert_position - SEGMENT_HEADER_BYTES;
    if (page_bytes > 0 && insert_position % page_bytes == PAGE_HEADER_BYTES)
        return insert_position - PAGE_HEADER_BYTES;
    return insert_position;
}

bool wal_read_primary(struct db *db, struct wal_reading *reading, int64_t deadline_ns,
                      struct db_error *error)
{
    const struct db_rows *rows = ask(db, &read_primary, deadline_ns, error);
    if (!rows)
        return false;
    reading->flushed = db_get_int(rows, 0, 0);
    reading->inserted = wal_end_of_last_record(db_get_int(rows, 0, 1), db_get_int(rows, 0, 2),
                                               db_get_int(rows, 0, 3));
    reading->commits_lazily = db_get_bool(rows, 0, 4);
    reading->flush_lag_ns = WRITER_DELAYS_UNTIL_FLUSH * db_get_scaled(rows, 0, 5, SCALE_NS);
    reading->timeline = db_get_int(rows, 0, 6);
    return db_check_reads(db, error);
}

bool wal_functions_may_commit_lazily(struct db *db, int64_t deadline_ns)
{
    struct db_error ignored;
    const struct db_rows *rows = ask(db, &find_lazy_functions, deadline_ns, &ignored);
    return !rows || db_get_bool(rows, 0, 0);
}

int64_t wal_reading_due_ns(const struct sampled_commit *commit)
{
    if (!commit->is_marked)
        return commit->committed_ns;
    return commit->flushed_by_ns > 0 ? commit->flushed_by_ns : INT64_MAX;
}

void wal_mark_commit(struct sampled_commit *commit, const struct wal_reading *reading)
{
    if (reading->asked_ns < wal_reading_due_ns(commit))
        return;
    if (commit->is_marked) {
        // The commit itself has been flushed by now, so lower its position to the flushed one.
        // Records that followed it may stay unflushed, and so unsent, for many seconds, which would
        // look like lag.
        commit->position = MIN(commit->position, reading->flushed);
        commit->flushed_by_ns = 0;
    } else if (reading->commits_lazily) {
        commit->position = reading->inserted;
        commit->flushed_by_ns = reading->asked_ns + reading->flush_lag_ns;
    } else {
        commit->position = reading->flushed;
    }
    commit->is_marked = true;
}

bool wal_look_for_commits(struct db *db, struct sampled_commit *commits, size_t count,
                          int64_t *replayed, int64_t deadline_ns, struct db_error *error)
{
    const struct db_rows *rows = ask(db, &read_replica, deadline_ns, error);
    if (!rows)
        return false;
    *replayed = db_get_int(rows, 0, 0);
    for (size_t i = 0; i < count; i++)
        commits[i].sight = commits[i].position <= *replayed ? COMMIT_SEEN : COMMIT_UNSEEN;
    return db_check_reads(db, error);
}
