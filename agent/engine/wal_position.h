// Follows commits of any workload to a physical standby. A position that is read on the primary
// after a commit lies at or just past it, and the standby shows the commit once it has replayed
// that.
#pragma once

#include "agent/db/db.h"
#include "agent/engine/commit_sample.h"

struct wal_reading {
    int64_t asked_ns; // since the start of the run
    int64_t flushed;
    int64_t inserted;     // the end of the last record
    bool commits_lazily;  // a commit may be acknowledged before it is flushed
    int64_t flush_lag_ns; // by at most so long
    int64_t timeline;
};

// Fills all but asked_ns.
bool wal_read_primary(struct db *db, struct wal_reading *reading, int64_t deadline_ns,
                      struct db_error *error);
// The insert position is where the next record will begin. After a page's header, that is more
// than a standby reports once it has replayed everything.
int64_t wal_end_of_last_record(int64_t insert_position, int64_t page_bytes, int64_t segment_bytes);
// When the commit next needs a reading; INT64_MAX for never.
int64_t wal_reading_due_ns(const struct sampled_commit *commit);
// Does nothing unless the reading was due.
void wal_mark_commit(struct sampled_commit *commit, const struct wal_reading *reading);

// Sets each commit's sight, and the position that the server has replayed.
bool wal_look_for_commits(struct db *db, struct sampled_commit *commits, size_t count,
                          int64_t *replayed, int64_t deadline_ns, struct db_error *error);
