#include "controller/diagnosis/diagnosis.h"

#include "controller/diagnosis/evidence.h"
#include "controller/journal/result_values.h"

#include <math.h>

// The tests for the causes of database time. If two causes have the same share, the earlier one
// here is reported first.
static struct cause (*const database_causes[])(const struct evidence *) = {
    cause_lock_blocker,    cause_sync_replication,
    cause_wal_flush,       cause_sequential_scans,
    cause_old_snapshot,    cause_contention,
    cause_checkpoints,     cause_cache,
    cause_temporary_files, cause_cpu,
};

static void rank(struct diagnosis *diagnosis, struct cause cause)
{
    if (!cause.name)
        return;
    size_t at = diagnosis->count;
    for (; at > 0 && diagnosis->causes[at - 1].share < cause.share; at--)
        if (at < MOST_CAUSES)
            diagnosis->causes[at] = diagnosis->causes[at - 1];
    if (at < MOST_CAUSES)
        diagnosis->causes[at] = cause;
    diagnosis->count += diagnosis->count < MOST_CAUSES;
}

struct diagnosis diagnosis_of(const struct summary *summary, struct arena *arena)
{
    struct diagnosis diagnosis = {0};
    if (summary->measured_s == 0)
        return diagnosis;
    struct evidence evidence = evidence_of(summary, arena);
    // A cause of database time also causes the same share of the wait for a connection. So its
    // share of database time is also its share of the latency.
    double explained = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(database_causes); i++) {
        struct cause cause = database_causes[i](&evidence);
        explained += cause.share;
        rank(&diagnosis, cause);
    }
    // The disk is not added to `explained`: WAL flushes or cache misses may be the same waits.
    struct cause disk = cause_disk(&evidence);
    rank(&diagnosis, disk);
    rank(&diagnosis, cause_connection_pool(&evidence, fmin(fmax(explained, disk.share), 1)));
    return diagnosis;
}

void diagnosis_put(json_t *object, const struct diagnosis *diagnosis)
{
    json_t *array = put_array(object, "diagnosis");
    for (size_t i = 0; i < diagnosis->count; i++) {
        json_t *entry = append_object(array);
        put_text(entry, "cause", diagnosis->causes[i].name);
        put_text(entry, "detail", diagnosis->causes[i].detail);
        put_text(entry, "remedy", diagnosis->causes[i].remedy);
    }
}
