#include "controller/diagnosis/evidence.h"

#include "common/base/clock.h"
#include "controller/figures/network.h"
#include "controller/render/axis.h"

#include <math.h>

enum {
    BLOCK_BYTES = 8192,
    LEAST_RETRIES = 20,
    LARGE_TABLE_ROWS = 10000,
    LEAST_SCANS = 5,
    LEAST_SCANNED_PER_TRANSACTION = 1000,
    LEAST_DEAD_ROWS = 1000,
    LEAST_SNAPSHOT_AGE = 100, // in transactions
    LONG_HOLD_S = 60,
    FREQUENT_CHECKPOINTS_S = 30, // the default of PostgreSQL's own checkpoint_warning
    // Generous limits on what one busy session does in a second.
    MOST_ROWS_SCANNED_PER_S = 50000000,
    MOST_TEMPORARY_BYTES_PER_S = 500 << 20,
    // A session that scans or writes less than this in a second spends most of its time on
    // something else.
    LEAST_ROWS_SCANNED_PER_S = 100000,
    LEAST_TEMPORARY_BYTES_PER_S = 4 << 20,
};

// Reads that do not stand out as waits must take at least this share of the database time before
// shared_buffers is blamed as too small.
#define LEAST_READ_SHARE 0.15

static struct short_text count_text(double count)
{
    return text_count((uint64_t)fmin(fmax(round(count), 0), 1e18));
}

static struct short_text moment_text(int64_t at_ns)
{
    return unit_text(UNIT_ELAPSED_S, floor(clock_seconds(at_ns)));
}

static struct cause wait_cause(const struct evidence *evidence, double sessions, const char *name,
                               const char *what, const char *remedy)
{
    if (!evidence_stands_out(evidence, sessions))
        return (struct cause){0};
    double share = evidence_share(evidence, sessions);
    return (struct cause){
        name,
        arena_format(evidence->arena, "%.0f%% of database time waited for %s", 100 * share, what),
        remedy, share};
}

// Whether this period of blocking was one long lock that overlaps the measured interval by at least
// a second. A session that takes many short locks is seen on and off, and has less than one waiter
// on average.
static bool is_long_lock(const struct summary *summary, const struct episode *episode)
{
    return episode_overlap_ns(episode, summary->from_ns, summary->to_ns) >= NS_PER_S &&
           episode->waited_s >= 0.75 * clock_seconds(episode->to_ns - episode->from_ns);
}

static const char *event_holding(const struct summary *summary, const struct episode *lock)
{
    return events_owner_of_session(summary->whole->header, lock->session.application);
}

static const char *lock_text(const struct summary *summary, const struct episode *lock,
                             struct arena *arena)
{
    const char *event = event_holding(summary, lock);
    const char *who = event ? arena_format(arena, "the event %s", event)
                            : evidence_session_text(&lock->session, arena);
    if (episode_is_sparse(lock))
        return arena_format(arena,
                            "%s held a lock that the run waited for in each snapshot from %s to %s",
                            who, moment_text(lock->from_ns).text, moment_text(lock->to_ns).text);
    // On average the lock was taken half a sampling period before the first snapshot that shows it,
    // and released half a period after the last.
    return arena_format(arena, "%s held a lock for %.1f s from %s, and the run waited for it", who,
                        clock_seconds(lock->to_ns - lock->from_ns + lock->period_ns),
                        moment_text(lock->from_ns).text);
}

struct cause cause_lock_blocker(const struct evidence *evidence)
{
    static const char remedy[] = "Keep other work off the database during a run.";
    const struct summary *summary = evidence->summary;
    const struct episode_list *list = &summary->server_events->episodes[EPISODE_BLOCKER];
    const struct episode *worst = NULL;
    static const char of_event[] = "The figures during the event show what that cost.";
    size_t count = 0;
    // How much longer the run waited for the locks of its own events than for those of other
    // sessions.
    double events_lead_s = 0;
    for (const struct episode *item = list->items; item && item < list->items + list->count;
         item++) {
        events_lead_s += event_holding(summary, item) ? item->waited_s : -item->waited_s;
        if (!is_long_lock(summary, item))
            continue;
        count++;
        if (!worst || item->waited_s > worst->waited_s)
            worst = item;
    }
    if (!worst && events_lead_s > 0)
        return wait_cause(evidence, evidence->blocked_sessions, "event", "locks that events held",
                          of_event);
    if (!worst)
        return wait_cause(evidence, evidence->blocked_sessions, "lock_blocker",
                          "locks of sessions outside the run", remedy);
    const char *detail = lock_text(summary, worst, evidence->arena);
    if (count > 1)
        detail =
            arena_format(evidence->arena, "%s; it waited a second or more for %zu other lock%s",
                         detail, count - 1, text_plural(count - 1));
    bool is_event = event_holding(summary, worst) != NULL;
    return (struct cause){is_event ? "event" : "lock_blocker", detail, is_event ? of_event : remedy,
                          evidence_share(evidence, evidence->blocked_sessions)};
}

struct cause cause_contention(const struct evidence *evidence)
{
    const struct summary *summary = evidence->summary;
    const char *remedy = "Spread the work over more rows, or use fewer connections.";
    double sessions = evidence->sessions[WAIT_LOCK];
    // Catching up after an outage causes conflicts that the run's normal load does not, so its
    // retries are left out. The sampled lock waits cannot be split that way, so they count only if
    // catching up took at most half of the time.
    const struct catch_up *catch_up = &summary->catch_up;
    const struct tally *all = &summary->all->measured;
    uint64_t retries = all->outcomes.retries - catch_up->retries;
    double retry_us = (double)(all->time.retry_us - catch_up->retry_us);
    double all_us = retry_us + (double)(all->time.database_us - catch_up->database_us);
    double catch_up_us = (double)(catch_up->retry_us + catch_up->database_us);
    struct cause cause = {0};
    if (evidence_share(evidence, sessions) >= 0.25 && catch_up_us <= all_us)
        cause =
            wait_cause(evidence, sessions, "contention", "locks that the run itself held", remedy);

    // Attempts that queue behind another session's lock conflict with each other once it is free.
    double blocked_us = 1e6 * summary->measured_s * server_events_blocked_sessions(summary);
    double share = (retry_us - blocked_us) / all_us;
    if (retries < LEAST_RETRIES || !(share >= 0.25))
        return cause;
    const char *detail = arena_format(
        evidence->arena, "%.0f%% of database time went to %s attempts that ended in a conflict%s",
        100 * retry_us / all_us, text_count(retries).text,
        catch_up->retries > 0 ? ", not counting the catching up after an outage" : "");
    if (cause.name)
        detail = arena_format(evidence->arena, "%s, and %s", cause.detail, detail);
    // Attempts that end in a conflict wait for locks too, so the two shares overlap and are not
    // simply added.
    return (struct cause){"contention", detail, remedy, share + cause.share * (1 - share)};
}

struct cause cause_checkpoints(const struct evidence *evidence)
{
    const double *growth = evidence->server.growth;
    double count = growth[SERVER_CHECKPOINTS_REQUESTED], wal_bytes = growth[SERVER_WAL_BYTES];
    double limit_bytes = evidence_setting_bytes(evidence, "max_wal_size");
    // A standby writes no WAL, and its restartpoints follow what its primary does.
    if (!(count >= 2) || isnan(limit_bytes) || !(wal_bytes > 0))
        return (struct cause){0};
    // Checkpoints cost time through their own writes, and through the full-page images in the WAL
    // that follow each one.
    double writing = evidence->sessions[WAIT_WAL_FLUSH] + evidence->sessions[WAIT_DATA_WRITE];
    if (!evidence_stands_out(evidence, writing))
        return (struct cause){0};
    double images = fmin(1, fmax(0, growth[SERVER_FULL_PAGE_IMAGES] * BLOCK_BYTES / wal_bytes));
    double share = images * evidence_share(evidence, writing);
    // PostgreSQL forces a checkpoint after a third to all of max_wal_size has been written, in
    // whole segments. With much less WAL for each checkpoint, something else requested them.
    if (wal_bytes / count >= limit_bytes / 4)
        return (struct cause){
            "checkpoints",
            arena_format(evidence->arena, "%s checkpoints were forced by max_wal_size = %s",
                         count_text(count).text, evidence_setting(evidence, "max_wal_size")),
            arena_format(
                evidence->arena, "Raise max_wal_size: the run wrote %s of WAL a minute.",
                text_bytes((uint64_t)fmin(60 * wal_bytes / evidence->server.covered_s, 1e18)).text),
            share};
    if (count < 3 || evidence->server.covered_s / count > FREQUENT_CHECKPOINTS_S)
        return (struct cause){0};
    return (struct cause){
        "checkpoints",
        arena_format(evidence->arena,
                     "%s checkpoints were requested, more than max_wal_size = %s explains",
                     count_text(count).text, evidence_setting(evidence, "max_wal_size")),
        "Look for CHECKPOINT commands and backups; log_checkpoints shows each.", share};
}

struct cause cause_wal_flush(const struct evidence *evidence)
{
    return wait_cause(evidence, evidence->sessions[WAIT_WAL_FLUSH], "wal_flush", "WAL flushes",
                      "Check commit_delay and the WAL's disk (pg_test_fsync); with more "
                      "connections, more commits share a flush.");
}

struct cause cause_sync_replication(const struct evidence *evidence)
{
    return wait_cause(
        evidence, evidence->sessions[WAIT_STANDBY], "sync_replication", "a synchronous standby",
        "Check the standby's lag in pg_stat_replication, or lower synchronous_commit.");
}

struct cause cause_old_snapshot(const struct evidence *evidence)
{
    const struct server_events *events = evidence->summary->server_events;
    const struct snapshot_hold *hold = &events->longest_hold;
    double held_s = clock_seconds(hold->to_ns - hold->from_ns);
    if (held_s < fmax(1, fmin(evidence->summary->measured_s / 2, LONG_HOLD_S)) ||
        hold->age_transactions < LEAST_SNAPSHOT_AGE ||
        events_owner_of_session(evidence->summary->whole->header, hold->session.application) ||
        !evidence_stands_out(evidence, evidence_busy_sessions(evidence)))
        return (struct cause){0};
    const struct table_figures *worst = NULL;
    double worst_share = 0;
    for (size_t i = 0; i < events->table_count; i++) {
        const struct table_figures *table = &events->tables[i];
        double dead = (double)table->dead_rows, live = (double)table->live_rows;
        // By default, autovacuum cleans a table once its dead rows reach a fifth of its live ones.
        if (table->dead_row_growth >= LEAST_DEAD_ROWS && dead >= live / 5 &&
            dead / (dead + live) > worst_share) {
            worst = table;
            worst_share = dead / (dead + live);
        }
    }
    if (!worst)
        return (struct cause){0};
    return (struct cause){
        "old_snapshot",
        arena_format(evidence->arena,
                     "%s kept a snapshot for %.1f s from %s, while %s grew to %s dead rows beside "
                     "%s live ones",
                     evidence_session_text(&hold->session, evidence->arena), held_s,
                     moment_text(hold->from_ns).text, worst->name,
                     text_count(worst->dead_rows).text, text_count(worst->live_rows).text),
        "End that transaction or drop that slot, and then VACUUM.",
        worst_share * evidence_share(evidence, evidence->sessions[WAIT_CPU])};
}

struct cause cause_sequential_scans(const struct evidence *evidence)
{
    const struct server_events *events = evidence->summary->server_events;
    const struct table_figures *worst = NULL;
    double worst_per_s = 0, all_per_s = 0;
    for (size_t i = 0; i < events->table_count; i++) {
        const struct table_figures *table = &events->tables[i];
        if (table->seconds == 0)
            continue;
        all_per_s += (table->rows_scanned + table->rows_fetched) / table->seconds;
        if (table->sequential_scans >= LEAST_SCANS &&
            table->rows_scanned >= LARGE_TABLE_ROWS * table->sequential_scans &&
            table->rows_scanned / table->seconds > worst_per_s) {
            worst = table;
            worst_per_s = table->rows_scanned / table->seconds;
        }
    }
    double tps = summary_tps(evidence->summary);
    double working = evidence_busy_sessions(evidence);
    double own_per_s = evidence_own_per_s(evidence, worst_per_s, MOST_ROWS_SCANNED_PER_S);
    if (!worst || tps == 0 || own_per_s < LEAST_SCANNED_PER_TRANSACTION * tps ||
        own_per_s < LEAST_ROWS_SCANNED_PER_S * evidence->sessions[WAIT_CPU] ||
        own_per_s < all_per_s / 4 || !evidence_stands_out(evidence, working))
        return (struct cause){0};
    return (struct cause){
        "sequential_scans",
        arena_format(evidence->arena, "%s sequential scans of %s read %s rows each",
                     count_text(worst->sequential_scans).text, worst->name,
                     count_text(worst->rows_scanned / worst->sequential_scans).text),
        "Look for a missing index with EXPLAIN, and ANALYZE the table.",
        worst_per_s / all_per_s * evidence_share(evidence, working)};
}

struct cause cause_cache(const struct evidence *evidence)
{
    const double *growth = evidence->server.growth;
    double read = growth[SERVER_BLOCKS_READ], missed = read / (read + growth[SERVER_BLOCKS_HIT]);
    double size_bytes = evidence_setting_bytes(evidence, "shared_buffers");
    if (isnan(missed) || isnan(size_bytes))
        return (struct cause){0};
    // A cache that is merely cold reads each block once, so it reads no more than its own size.
    // Reading twice its size shows that it is too small.
    bool too_small = read * BLOCK_BYTES >= 2 * size_bytes;
    const char *reads = arena_format(evidence->arena, "%s was read into shared_buffers = %s",
                                     text_bytes((uint64_t)fmin(read * BLOCK_BYTES, 1e18)).text,
                                     evidence_setting(evidence, "shared_buffers"));
    const char *remedy = too_small ? "Raise shared_buffers, or use less data."
                                   : "The cache may still be cold: lengthen --warmup.";
    double sessions = evidence->sessions[WAIT_DATA_READ];
    struct cause cause =
        wait_cause(evidence, sessions, "cache",
                   arena_format(evidence->arena, "data files, while %s", reads), remedy);
    // Reads from the kernel's cache also cost CPU. Large scans bypass the buffers by design.
    if (cause.name || !too_small || missed < 0.1 ||
        evidence_share(evidence, sessions) < LEAST_READ_SHARE ||
        !evidence_stands_out(evidence, sessions + evidence->sessions[WAIT_CPU]) ||
        cause_sequential_scans(evidence).name)
        return cause;
    return (struct cause){"cache",
                          arena_format(evidence->arena,
                                       "%.0f%% of block requests missed the cache, and %s",
                                       100 * missed, reads),
                          remedy, evidence_share(evidence, sessions)};
}

struct cause cause_temporary_files(const struct evidence *evidence)
{
    static const char remedy[] = "Raise work_mem, or sort and hash fewer rows.";
    double bytes = evidence->server.growth[SERVER_TEMPORARY_BYTES];
    double own_per_s = evidence_own_per_s(evidence, bytes / evidence->server.covered_s,
                                          MOST_TEMPORARY_BYTES_PER_S);
    double working = evidence_busy_sessions(evidence);
    const char *work_mem = evidence_setting(evidence, "work_mem");
    // Files that stay in the kernel's cache cost CPU rather than waits.
    if (!work_mem || !(own_per_s >= LEAST_TEMPORARY_BYTES_PER_S * working) ||
        !evidence_stands_out(evidence, working))
        return wait_cause(evidence, evidence->sessions[WAIT_TEMPORARY_FILE], "temporary_files",
                          "temporary files", remedy);
    return (struct cause){"temporary_files",
                          arena_format(evidence->arena,
                                       "%s was written to temporary files, with work_mem = %s",
                                       text_bytes((uint64_t)fmin(bytes, 1e18)).text, work_mem),
                          remedy, evidence_share(evidence, working)};
}

// Whether another session's lock was seen, but in too few snapshots to tell how much of the queue
// it caused. The pool must not be blamed then.
static bool is_blocked_unmeasured(const struct evidence *evidence)
{
    struct cause blocker = cause_lock_blocker(evidence);
    return blocker.name && blocker.share == 0;
}

struct cause cause_connection_pool(const struct evidence *evidence, double explained)
{
    const struct summary *summary = evidence->summary;
    double percent = time_part_percent(&summary->all->measured.time, PART_CONNECTION_WAIT);
    // Whatever keeps the connections busy also lengthens the queue for them. So the pool is blamed
    // only for the part of the wait that the other causes do not explain.
    double share = percent / 100 * (1 - explained);
    const struct histogram *waits_us = &summary->fleet->connection_wait_us;
    if (!(share >= 0.5) || waits_us->spread.count == 0 ||
        histogram_percentile(waits_us, 50) < 10000 || offered_queue_is_inherited(summary) ||
        outages_interrupt(&summary->outages, summary->from_ns, summary->to_ns) ||
        network_decides(summary) || cause_cpu(evidence).name || is_blocked_unmeasured(evidence))
        return (struct cause){0};
    uint32_t connections = summary->header->connections;
    return (struct cause){
        "connection_pool",
        arena_format(evidence->arena,
                     "%.0f%% of the latency was spent in the queue for the run's %s connection%s",
                     percent, text_count(connections).text, text_plural(connections)),
        summary_is_behind_pooler(summary)
            ? POOLER_REMEDY
            : "Use more connections; if that does not help, the database is the limit.",
        share};
}
