#include "controller/figures/server_growth.h"

#include "common/base/clock.h"
#include "common/base/message.h"

#include <math.h>
#include <string.h>

bool server_is_same(const Pb__ServerIdentity *a, const Pb__ServerIdentity *b)
{
    return a && b && a->started_at_unix_us == b->started_at_unix_us &&
           strcmp(a->cluster_name, b->cluster_name) == 0;
}

bool server_is_same_wait(const Pb__WaitEvent *a, const Pb__WaitEvent *b)
{
    return strcmp(a->name, b->name) == 0 && strcmp(a->type, b->type) == 0;
}

bool server_counts_by_database(enum server_counter counter)
{
    return counter == SERVER_BLOCKS_HIT || counter == SERVER_BLOCKS_READ ||
           counter == SERVER_TRANSACTIONS || counter == SERVER_TEMPORARY_BYTES ||
           counter == SERVER_AUTOVACUUMS;
}

void server_add_known(double *sum, double value)
{
    if (!isnan(value))
        *sum = isnan(*sum) ? value : *sum + value;
}

void server_growth_drop_replayed(struct server_growth *growth, const Pb__ServerSample *sample)
{
    if (!sample->identity || !sample->identity->in_recovery ||
        isnan(growth->amount[SERVER_WAL_BYTES]))
        return;
    growth->amount[SERVER_WAL_BYTES] = growth->amount[SERVER_FULL_PAGE_IMAGES] = 0;
    growth->from_ns[SERVER_FULL_PAGE_IMAGES] = growth->from_ns[SERVER_WAL_BYTES];
}

uint32_t server_snapshots(const Pb__Activity *activity)
{
    return activity->snapshots ? activity->snapshots : 1;
}

void server_readings_clear(struct server_readings *readings)
{
    message_free(readings->identity);
    message_free(readings->with_tables);
    *readings = (struct server_readings){0};
}

// Whether a sample comes from the same server as the previous one, with no restart or promotion in
// between. Old journals do not identify servers, so there it is assumed, and only a falling counter
// reveals a restart.
static bool continues(const struct server_readings *readings, const Pb__ServerIdentity *now)
{
    const Pb__ServerIdentity *before = readings->identity;
    if (!before && !now)
        return readings->started;
    return server_is_same(before, now) && before->in_recovery == now->in_recovery;
}

// Counts the autovacuums between two samples. The set of sampled tables may change, so only tables
// in both samples count.
static double autovacuums_between(const Pb__ServerSample *before, const Pb__ServerSample *now)
{
    double count = 0;
    for (size_t i = 0; i < now->n_tables; i++) {
        for (size_t k = 0; k < before->n_tables; k++) {
            if (strcmp(now->tables[i]->name, before->tables[k]->name) != 0)
                continue;
            if (now->tables[i]->autovacuums < before->tables[k]->autovacuums)
                return NAN;
            count += (double)(now->tables[i]->autovacuums - before->tables[k]->autovacuums);
        }
    }
    return count;
}

static void find_counters(const Pb__ServerSample *sample, const uint64_t *values[SERVER_COUNTERS])
{
    if (sample->wal)
        values[SERVER_WAL_BYTES] = &sample->wal->bytes;
    // A count of 0 may also mean that the counter was not read, so it is treated as missing.
    if (sample->wal && sample->wal->full_page_images > 0)
        values[SERVER_FULL_PAGE_IMAGES] = &sample->wal->full_page_images;
    if (sample->wal && sample->wal->record_bytes > 0)
        values[SERVER_WAL_RECORD_BYTES] = &sample->wal->record_bytes;
    if (sample->checkpoints) {
        values[SERVER_CHECKPOINTS_TIMED] = &sample->checkpoints->timed;
        values[SERVER_CHECKPOINTS_REQUESTED] = &sample->checkpoints->requested;
        values[SERVER_CHECKPOINT_BUFFERS] = &sample->checkpoints->buffers_written;
    }
    if (sample->cache) {
        values[SERVER_BLOCKS_HIT] = &sample->cache->blocks_hit;
        values[SERVER_BLOCKS_READ] = &sample->cache->blocks_read;
    }
    if (sample->cache && sample->cache->transactions > 0) {
        values[SERVER_TRANSACTIONS] = &sample->cache->transactions;
        values[SERVER_TEMPORARY_BYTES] = &sample->cache->temporary_bytes;
    }
    if (sample->io) {
        values[SERVER_CLIENT_WRITES] = &sample->io->client_writes;
        values[SERVER_EVICTIONS] = &sample->io->evictions;
    }
}

// PostgreSQL resets the counters of one statistics view together. So if one of them is unknown,
// because it fell, this makes all of them unknown.
static void forget_together(double *amounts, enum server_counter first, enum server_counter last)
{
    bool fell = false;
    for (enum server_counter counter = first; counter <= last; counter++)
        fell |= isnan(amounts[counter]) != 0;
    for (enum server_counter counter = first; fell && counter <= last; counter++)
        amounts[counter] = NAN;
}

// Keeps the padding of archive_timeout out of the WAL volume. The WAL position is normally the
// better measure, because sessions publish pg_stat_wal late. But when archive_timeout forces a
// segment switch, the position jumps over the unused rest. A period in which that may have happened
// uses the size of the records instead.
static void drop_wal_padding(struct server_readings *readings, struct server_growth *growth,
                             const Pb__ServerSample *sample)
{
    double *bytes = &growth->amount[SERVER_WAL_BYTES];
    if (isnan(*bytes) || sample->wal->segment_bytes == 0 ||
        (sample->identity && sample->identity->in_recovery))
        return;
    double in_segment_bytes = (double)(sample->wal->bytes % sample->wal->segment_bytes);
    if (*bytes <= in_segment_bytes)
        return;
    // The server measures a segment's age in whole seconds, so allow one more.
    double most_age_s = clock_seconds(sample->at_ns - readings->segment_began_ns) + 1;
    double record_bytes = growth->amount[SERVER_WAL_RECORD_BYTES];
    if (!readings->saw_segment_begin || most_age_s >= sample->wal->archive_timeout_s)
        *bytes = isnan(record_bytes) ? NAN : fmin(*bytes, fmax(record_bytes, in_segment_bytes));
    readings->saw_segment_begin = true;
    readings->segment_began_ns = growth->from_ns[SERVER_WAL_BYTES];
}

// The server also counts a timed checkpoint that it skips for lack of changes. One that really
// began has written a buffer by the time it is counted, or else the WAL record of its end.
static void drop_skipped_checkpoints(struct server_growth *growth, const Pb__ServerSample *sample)
{
    bool is_standby = sample->identity && sample->identity->in_recovery;
    bool wrote_wal = !is_standby && growth->amount[SERVER_WAL_BYTES] > 0;
    if (growth->amount[SERVER_CHECKPOINT_BUFFERS] == 0 && !wrote_wal)
        growth->amount[SERVER_CHECKPOINTS_TIMED] = 0;
}

struct server_growth server_readings_advance(struct server_readings *readings,
                                             const Pb__ServerSample *sample)
{
    struct server_growth growth = {.continues = continues(readings, sample->identity),
                                   .previous_ns = readings->at_ns};
    if (!growth.continues) {
        server_readings_clear(readings);
        readings->started = true;
        readings->identity = sample->identity ? message_clone(&sample->identity->base) : NULL;
    }
    readings->at_ns = sample->at_ns;

    const uint64_t *values[SERVER_COUNTERS] = {0};
    find_counters(sample, values);
    for (enum server_counter counter = 0; counter < SERVER_COUNTERS; counter++) {
        struct counter_reading *before = &readings->counters[counter];
        growth.from_ns[counter] = before->at_ns;
        growth.amount[counter] = NAN;
        if (!values[counter] || (before->known && sample->at_ns <= before->at_ns))
            continue;
        if (before->known && *values[counter] >= before->value)
            growth.amount[counter] = (double)(*values[counter] - before->value);
        *before = (struct counter_reading){true, *values[counter], sample->at_ns};
    }
    forget_together(growth.amount, SERVER_CHECKPOINTS_TIMED, SERVER_CHECKPOINT_BUFFERS);
    forget_together(growth.amount, SERVER_BLOCKS_HIT,
                    values[SERVER_TRANSACTIONS] ? SERVER_TEMPORARY_BYTES : SERVER_BLOCKS_READ);
    forget_together(growth.amount, SERVER_CLIENT_WRITES, SERVER_EVICTIONS);
    drop_skipped_checkpoints(&growth, sample);
    drop_wal_padding(readings, &growth, sample);

    if (sample->n_tables == 0)
        return growth;
    if (readings->with_tables) {
        growth.from_ns[SERVER_AUTOVACUUMS] = readings->with_tables->at_ns;
        growth.amount[SERVER_AUTOVACUUMS] = autovacuums_between(readings->with_tables, sample);
    }
    message_free(readings->with_tables);
    readings->with_tables = message_clone(&sample->base);
    return growth;
}
