// Measures replication lag to a physical standby for any workload, by positions in the write-ahead
// log (WAL). A position that is read on the primary after a commit lies at or just after the
// commit's record. So the commit is visible on the standby once that has replayed up to the
// position.
#pragma once

#include "agent/db/db.h"
#include "agent/engine/commit_sample.h"

struct wal_reading {
    int64_t asked_ns; // when the query was sent, since the start of the run
    int64_t flushed;
    int64_t inserted; // the position of the end of the last WAL record
    // Commits are asynchronous: they may be acknowledged before they are flushed.
    bool commits_lazily;
    int64_t flush_lag_ns; // the longest that an asynchronous commit stays unflushed
    int64_t timeline;
};

// Reads the primary's WAL positions, and fills every field but `asked_ns`.
bool wal_read_primary(struct db *db, struct wal_reading *reading, int64_t deadline_ns,
                      struct db_error *error);
// Returns whether any function of the database mentions synchronous_commit. It also returns true
// if the server does not say, because a lag that reads too long is the safer error.
bool wal_functions_may_commit_lazily(struct db *db, int64_t deadline_ns);
// Converts the server's insert position, which is where the next record will begin, to the end of
// the last record. The two differ by a page header when the last record ended a page, and a standby
// that has replayed everything reports the lower one.
int64_t wal_end_of_last_record(int64_t insert_position, int64_t page_bytes, int64_t segment_bytes);
// Returns when the primary's position must next be read for this commit, or INT64_MAX for never.
int64_t wal_reading_due_ns(const struct sampled_commit *commit);
// Sets the commit's WAL position from the reading, unless the reading was taken before
// wal_reading_due_ns.
void wal_mark_commit(struct sampled_commit *commit, const struct wal_reading *reading);

// Asks the standby how far it has replayed, stores that in `*replayed`, and sets each commit's
// `sight` accordingly.
bool wal_look_for_commits(struct db *db, struct sampled_commit *commits, size_t count,
                          int64_t *replayed, int64_t deadline_ns, struct db_error *error);
