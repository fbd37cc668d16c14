#include "controller/figures/server_events.h"

#include "common/base/clock.h"
#include "common/base/text.h"
#include "controller/figures/server_totals.h"
#include "controller/figures/summary.h"

#include <string.h>
#include <strings.h>
#include <sys/param.h>

// Snapshots that lie further apart than this say nothing about the time between them.
#define LONGEST_GAP_NS (750 * NS_PER_MS)
// The longest time between two snapshots, which applies when the sampler logs in anew for each.
#define LONGEST_PERIOD_NS (5 * NS_PER_S)

// PostgreSQL 17 changed the case of many names (WALSync to WalSync), so case is ignored.
static const struct {
    const char *type;
    const char *name; // NULL matches every event of the type
    enum wait_class class;
} wait_classes[] = {
    {"CPU", NULL, WAIT_CPU},
    // A file is being extended. No transaction holds this lock until its end.
    {"Lock", "extend", WAIT_OTHER},
    {"Lock", NULL, WAIT_LOCK},
    {"IO", "WalSync", WAIT_WAL_FLUSH},
    {"IO", "WalWrite", WAIT_WAL_FLUSH},
    {"IO", "WalInitSync", WAIT_WAL_FLUSH},
    {"IO", "WalInitWrite", WAIT_WAL_FLUSH},
    {"LWLock", "WALWrite", WAIT_WAL_FLUSH},
    {"LWLock", "WALWriteLock", WAIT_WAL_FLUSH}, // before PostgreSQL 13
    {"Timeout", "CommitDelay", WAIT_WAL_FLUSH},
    {"IPC", "SyncRep", WAIT_STANDBY},
    {"IO", "DataFileRead", WAIT_DATA_READ},
    {"IO", "DataFilePrefetch", WAIT_DATA_READ},
    {"IO", "AioIoCompletion", WAIT_DATA_READ},
    {"IO", "AioIoUringExecution", WAIT_DATA_READ},
    {"IPC", "BufferIo", WAIT_DATA_READ},
    {"IO", "DataFileWrite", WAIT_DATA_WRITE},
    {"IO", "DataFileFlush", WAIT_DATA_WRITE},
    {"IO", "DataFileSync", WAIT_DATA_WRITE},
    {"IO", "BuffileRead", WAIT_TEMPORARY_FILE},
    {"IO", "BuffileWrite", WAIT_TEMPORARY_FILE},
    {"Client", NULL, WAIT_CLIENT},
};

enum wait_class wait_class_of(const char *type, const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(wait_classes); i++)
        if (strcmp(type, wait_classes[i].type) == 0 &&
            (!wait_classes[i].name || strcasecmp(name, wait_classes[i].name) == 0))
            return wait_classes[i].class;
    return WAIT_OTHER;
}

int64_t episode_overlap_ns(const struct episode *episode, int64_t from_ns, int64_t to_ns)
{
    return MAX(0, MIN(episode->to_ns, to_ns) - MAX(episode->from_ns, from_ns));
}

bool episode_is_sparse(const struct episode *episode)
{
    return episode->period_ns > LONGEST_GAP_NS;
}

static struct seen_session session_seen(const Pb__OtherSession *other)
{
    struct seen_session session = {.pid = other->pid};
    text_copy(session.application, sizeof session.application, other->application);
    return session;
}

static bool is_same_session(const struct seen_session *a, const struct seen_session *b)
{
    return a->pid == b->pid && (a->pid != 0 || strcmp(a->application, b->application) == 0);
}

// Adds an episode to the list. If it closely follows one of the same endpoint and session, that one
// is extended instead. If the list is full, it replaces the shortest.
static void add_episode(struct episode_list *list, const struct episode *episode)
{
    struct episode *shortest = list->items;
    for (struct episode *item = list->items; item && item < list->items + list->count; item++) {
        if (item->endpoint == episode->endpoint &&
            is_same_session(&item->session, &episode->session) &&
            episode->from_ns - item->to_ns <= MAX(LONGEST_GAP_NS, episode->period_ns * 3 / 2)) {
            item->period_ns = MAX(item->period_ns, episode->period_ns);
            item->to_ns = MAX(item->to_ns, episode->to_ns);
            item->waited_s += episode->waited_s;
            return;
        }
        if (item->to_ns - item->from_ns < shortest->to_ns - shortest->from_ns)
            shortest = item;
    }
    *(list->count < KEPT_EPISODES ? &list->items[list->count++] : shortest) = *episode;
}

// Adds the offset `back_ns`, which should be at most 0, to `at_ns`. Both come from a journal that
// may be damaged, so the offset is clamped to keep the result from going below 0.
static int64_t moment_before(int64_t at_ns, int64_t back_ns)
{
    return at_ns + MAX(-at_ns, MIN(back_ns, 0));
}

static void add_blockers(struct server_events *events, const Pb__ServerSample *sample,
                         int64_t gap_ns)
{
    for (size_t i = 0; i < sample->activity->n_blockers; i++) {
        const Pb__Blocker *blocker = sample->activity->blockers[i];
        if (!blocker->session)
            continue;
        struct episode episode = {
            .endpoint = sample->endpoint,
            .from_ns = moment_before(sample->at_ns, blocker->first_seen_ns),
            .to_ns = moment_before(sample->at_ns, blocker->last_seen_ns),
            .session = session_seen(blocker->session),
            .waited_s = blocker->waiting_sessions * clock_seconds(gap_ns),
            .period_ns = gap_ns,
        };
        add_episode(&events->episodes[EPISODE_BLOCKER], &episode);
    }
}

// Records an episode if most of the run's sessions waited for the same thing. Sessions that wait
// for a lock are left out, since they only queue behind the others.
static void add_main_wait(struct server_events *events, const Pb__Activity *activity,
                          const struct episode *period)
{
    static const enum wait_class classes[] = {[EPISODE_STANDBY] = WAIT_STANDBY,
                                              [EPISODE_WAL_FLUSH] = WAIT_WAL_FLUSH,
                                              [EPISODE_DATA_READ] = WAIT_DATA_READ};
    uint64_t sessions[WAIT_CLASSES] = {0}, all = 0;
    for (size_t i = 0; i < activity->n_waits; i++) {
        const Pb__WaitEvent *event = activity->waits[i];
        uint32_t own = event->sessions - MIN(event->other_sessions, event->sessions);
        sessions[wait_class_of(event->type, event->name)] += own;
        all += own;
    }
    for (enum episode_kind kind = EPISODE_STANDBY; kind <= EPISODE_DATA_READ; kind++) {
        uint64_t waiting = sessions[classes[kind]];
        if (2 * waiting > all - sessions[WAIT_LOCK] && 2 * waiting >= activity->snapshots)
            add_episode(&events->episodes[kind], period);
    }
}

static void add_table(const struct summary *summary, const Pb__ServerSample *sample,
                      const Pb__TableCounters *now)
{
    struct server_events *events = summary->server_events;
    struct table_figures *table = events->tables, *end = table + events->table_count;
    while (table < end && (table->endpoint != sample->endpoint ||
                           strncmp(table->name, now->name, sizeof table->name - 1) != 0))
        table++;
    if (table == events->tables + KEPT_TABLES)
        return;
    if (table == end) {
        events->table_count++;
        table->endpoint = sample->endpoint;
        text_copy(table->name, sizeof table->name, now->name);
    }

    // The period between two readings counts in full if at least half of its time under load lies
    // in the measured interval. Otherwise it does not count.
    const Pb__TableCounters *before = &table->reading;
    struct episode period = {.from_ns = MAX(table->reading_ns, 0),
                             .to_ns = MIN(sample->at_ns, summary->planned_end_ns)};
    int64_t length_ns = period.to_ns - period.from_ns;
    if (table->has_reading && length_ns > 0 &&
        episode_overlap_ns(&period, summary->from_ns, summary->until_ns) >= length_ns / 2 &&
        now->sequential_scans >= before->sequential_scans &&
        now->rows_scanned >= before->rows_scanned && now->rows_fetched >= before->rows_fetched) {
        table->seconds += clock_seconds(length_ns);
        table->sequential_scans += (double)(now->sequential_scans - before->sequential_scans);
        table->rows_scanned += (double)(now->rows_scanned - before->rows_scanned);
        table->rows_fetched += (double)(now->rows_fetched - before->rows_fetched);
        table->dead_row_growth += (double)now->dead_rows - (double)before->dead_rows;
        table->live_rows = now->live_rows;
        table->dead_rows = now->dead_rows;
    }
    table->has_reading = true;
    table->reading_ns = sample->at_ns;
    table->reading = *now;
    table->reading.name = NULL;
}

static void add_oldest_snapshot(const struct summary *summary, const Pb__ServerSample *sample)
{
    struct server_events *events = summary->server_events;
    struct snapshot_hold *hold = &events->endpoints[sample->endpoint].hold;
    const Pb__OldestSnapshot *oldest = sample->activity->oldest_snapshot;
    if (!oldest || !oldest->session) {
        *hold = (struct snapshot_hold){0};
        return;
    }
    struct seen_session session = session_seen(oldest->session);
    int64_t began_ns = moment_before(sample->at_ns, -MAX(oldest->age_ns, 0));
    // Whether the same snapshot is still held. A held snapshot only grows older, whereas a
    // replication slot's age falls whenever it advances.
    bool is_kept = is_same_session(&hold->session, &session) &&
                   oldest->age_transactions >= hold->age_transactions &&
                   (oldest->age_ns <= 0 || began_ns <= hold->to_ns);
    if (!is_kept)
        hold->from_ns = MAX(began_ns, summary->from_ns);
    hold->session = session;
    hold->to_ns = MIN(sample->at_ns, summary->until_ns);
    hold->age_transactions = oldest->age_transactions;
    if (hold->to_ns - hold->from_ns > events->longest_hold.to_ns - events->longest_hold.from_ns)
        events->longest_hold = *hold;
}

static void add_identity(struct server_events *events, const Pb__ServerSample *sample,
                         const struct server_growth *growth)
{
    int64_t *sampled_ns = &events->endpoints[sample->endpoint].sampled_ns;
    // Record the time since the previous sample as one in which the server may have changed, unless
    // both samples show the same server. The first sample has no predecessor, so its time is
    // recorded only if it came after the run's first second.
    bool is_first = *sampled_ns == 0 && sample->at_ns < NS_PER_S;
    if (!sample->identity || (!growth->continues && !is_first))
        add_episode(&events->unidentified, &(struct episode){.endpoint = sample->endpoint,
                                                             .from_ns = *sampled_ns,
                                                             .to_ns = MAX(sample->at_ns, 0)});
    *sampled_ns = MAX(sample->at_ns, 0);
}

bool server_events_show_same_servers(const struct summary *summary, int64_t from_ns, int64_t to_ns)
{
    const struct server_events *events = summary->server_events;
    for (size_t i = 0; i < MIN(summary->header->n_servers, MAX_ENDPOINTS); i++)
        if (events->endpoints[i].sampled_ns < MIN(to_ns, summary->load_end_ns))
            return false;
    for (size_t i = 0; i < events->unidentified.count; i++)
        if (episode_overlap_ns(&events->unidentified.items[i], from_ns, to_ns) > 0)
            return false;
    return true;
}

void server_events_add(const struct summary *summary, const Pb__ServerSample *sample,
                       const struct server_growth *growth)
{
    struct server_events *events = summary->server_events;
    if (sample->endpoint >= MAX_ENDPOINTS)
        return;
    add_identity(events, sample, growth);
    if (!server_totals_include(summary, sample->endpoint))
        return;
    for (size_t i = 0; !growth->continues && i < events->table_count; i++)
        if (events->tables[i].endpoint == sample->endpoint)
            events->tables[i].has_reading = false;
    for (size_t i = 0; i < sample->n_tables; i++)
        add_table(summary, sample, sample->tables[i]);

    const Pb__Activity *activity = sample->activity;
    if (!activity || activity->snapshots == 0 || sample->at_ns < 0)
        return;
    events->watched = true;
    add_oldest_snapshot(summary, sample);
    struct episode period = {.endpoint = sample->endpoint,
                             .from_ns = growth->continues ? MAX(growth->previous_ns, 0) : 0,
                             .to_ns = sample->at_ns};
    int64_t gap_ns = (period.to_ns - period.from_ns) / activity->snapshots;
    add_blockers(events, sample, growth->continues ? MIN(gap_ns, LONGEST_PERIOD_NS) : 0);
    if (gap_ns > LONGEST_GAP_NS)
        return;
    add_main_wait(events, activity, &period);
    if (growth->amount[SERVER_CHECKPOINTS_TIMED] + growth->amount[SERVER_CHECKPOINTS_REQUESTED] > 0)
        add_episode(&events->episodes[EPISODE_CHECKPOINT], &period);
}

void server_events_add_measured(const struct summary *summary, const Pb__ServerSample *sample)
{
    if (sample->endpoint >= MAX_ENDPOINTS)
        return;
    struct endpoint_events *endpoint = &summary->server_events->endpoints[sample->endpoint];
    endpoint->snapshots += server_snapshots(sample->activity);
    for (size_t i = 0; i < sample->activity->n_blockers; i++)
        endpoint->blocked_sessions += sample->activity->blockers[i]->waiting_sessions;
}

double server_events_blocked_sessions(const struct summary *summary)
{
    double sessions = 0;
    for (size_t i = 0; i < MAX_ENDPOINTS; i++) {
        const struct endpoint_events *endpoint = &summary->server_events->endpoints[i];
        if (endpoint->snapshots > 0 && server_totals_include(summary, i))
            sessions += (double)endpoint->blocked_sessions / (double)endpoint->snapshots;
    }
    return sessions;
}
