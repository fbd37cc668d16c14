#include "controller/figures/server_totals.h"

#include "common/base/clock.h"
#include "common/base/message.h"
#include "common/base/text.h"
#include "common/measure/catalog.h"
#include "controller/figures/server_events.h"
#include "controller/figures/session_counts.h"
#include "controller/figures/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MOST_CARRIED_SHARE 0.05
// A backend publishes its statistics at most this long after it did the work.
#define UNPUBLISHED_S 1.0

enum {
    MAX_WAIT_KINDS = 512 // more than PostgreSQL has
};

struct pending_sample {
    struct pending_sample *next;
    Pb__ServerSample *sample;
    struct server_growth growth;
    // Every endpoint with a lower index is known to have led to another server at the time of this
    // sample.
    bool is_apart;
};

struct endpoint_totals {
    struct server_readings readings;
    // At some time this endpoint led to the same server as one with a lower index.
    bool repeats;
    // At some time in the measured interval, this endpoint led to a server that no endpoint with a
    // lower index led to.
    bool was_apart;
    struct counter_total {
        double amount;
        double seconds;
        // The transactions that the run completed, on all its endpoints together, during the
        // `seconds` of the measured interval in which this counter's growth is known.
        double completed;
        // The run's highest throughput, on all its endpoints together, in any of the periods
        // between two samples that make up `seconds`.
        double peak_tps;
        // How many samples gave no growth for this counter, as after a restart, once `seconds` was
        // above 0.
        unsigned gaps;
    } counters[SERVER_COUNTERS];
    uint64_t snapshots;
    size_t wait_count;
    struct wait_total {
        Pb__WaitEvent *event;
        uint64_t sessions;
        uint64_t other_sessions;
    } * waits;
    Pb__Statements *statements;
};

struct server_totals {
    bool mixes_roles;     // several endpoints reach one server under different roles
    bool mixes_databases; // several endpoints reach different databases of one server
    struct session_counts session_counts;
    size_t endpoint_count;
    struct endpoint_totals *endpoints;
    struct pending_sample *oldest;
    struct pending_sample *newest;
};

struct server_totals *server_totals_new(size_t endpoints)
{
    struct server_totals *totals = memory_new(1, sizeof *totals);
    totals->endpoint_count = endpoints;
    totals->endpoints = memory_new(endpoints, sizeof *totals->endpoints);
    return totals;
}

static void drop_oldest(struct server_totals *totals)
{
    struct pending_sample *oldest = totals->oldest;
    totals->oldest = oldest->next;
    message_free(oldest->sample);
    free(oldest);
}

void server_totals_free(struct server_totals *totals)
{
    if (!totals)
        return;
    while (totals->oldest)
        drop_oldest(totals);
    for (size_t i = 0; i < totals->endpoint_count; i++) {
        struct endpoint_totals *endpoint = &totals->endpoints[i];
        server_readings_clear(&endpoint->readings);
        for (size_t w = 0; w < endpoint->wait_count; w++)
            message_free(endpoint->waits[w].event);
        free(endpoint->waits);
        message_free(endpoint->statements);
    }
    session_counts_fini(&totals->session_counts);
    free(totals->endpoints);
    free(totals);
}

// Marks the later of two endpoints that lead to the same server, so that the server is counted
// once. The mark is permanent. Otherwise both would count for a while if they saw a restart at
// different moments.
static void mark_repeats(struct server_totals *totals, size_t sampled)
{
    const Pb__ServerIdentity *identity = totals->endpoints[sampled].readings.identity;
    for (size_t i = 0; i < totals->endpoint_count; i++) {
        const Pb__ServerIdentity *other = totals->endpoints[i].readings.identity;
        if (i == sampled || !server_is_same(identity, other))
            continue;
        totals->endpoints[MAX(i, sampled)].repeats = true;
        totals->mixes_roles |= strcmp(identity->role, other->role) != 0;
        totals->mixes_databases |= strcmp(identity->database, other->database) != 0;
    }
}

// Whether the sample is known to come from another server than those of all earlier endpoints. That
// cannot be known if one of them has no recent sample, since it might lead anywhere by now.
static bool is_apart(const struct server_totals *totals, const struct pending_sample *pending)
{
    const Pb__ServerSample *sample = pending->sample;
    int64_t lately_ns = sample->at_ns - (sample->at_ns - pending->growth.previous_ns) * 3 / 2;
    for (size_t i = 0; i < sample->endpoint; i++) {
        const struct server_readings *earlier = &totals->endpoints[i].readings;
        if (earlier->at_ns < lately_ns || server_is_same(sample->identity, earlier->identity))
            return false;
    }
    return pending->growth.continues;
}

void server_totals_add_sample(struct server_totals *totals, Pb__ServerSample *sample)
{
    // Old journals do not identify servers. With several endpoints, one server might then be
    // counted twice, so such samples are dropped.
    if (sample->endpoint >= totals->endpoint_count ||
        (!sample->identity && totals->endpoint_count > 1)) {
        message_free(sample);
        return;
    }
    struct pending_sample *pending = memory_new(1, sizeof *pending);
    pending->sample = sample;
    struct endpoint_totals *endpoint = &totals->endpoints[sample->endpoint];
    pending->growth = server_readings_advance(&endpoint->readings, sample);
    pending->is_apart = is_apart(totals, pending);
    session_counts_add_sample(&totals->session_counts, sample);
    server_growth_drop_replayed(&pending->growth, sample);
    mark_repeats(totals, sample->endpoint);
    *(totals->oldest ? &totals->newest->next : &totals->oldest) = pending;
    totals->newest = pending;
}

void server_totals_add_outage(struct server_totals *totals, size_t endpoint)
{
    // Without an identity, nothing tells whether the same server came back.
    if (endpoint < totals->endpoint_count && !totals->endpoints[endpoint].readings.identity)
        server_readings_clear(&totals->endpoints[endpoint].readings);
}

// When the load ends: at its planned end, or at a stop if one has been recorded so far.
static int64_t load_stop_ns(const struct summary *summary)
{
    return MIN(summary->planned_end_ns, summary->stopped ? summary->stopped->at_ns : INT64_MAX);
}

struct server_period server_period_under_load(const struct summary *summary, int64_t from_ns,
                                              int64_t to_ns)
{
    return (struct server_period){MAX(from_ns, 0), MIN(to_ns, load_stop_ns(summary))};
}

// Estimates how many transactions the run completed between two moments. It assumes that each
// second's transactions were spread evenly over the part of that second in which the load ran.
static double completed_between(const struct summary *summary, int64_t from_ns, int64_t to_ns)
{
    double completed = 0;
    for (int64_t second = from_ns / NS_PER_S; second * NS_PER_S < to_ns; second++) {
        int64_t start_ns = second * NS_PER_S;
        int64_t end_ns = MIN(start_ns + NS_PER_S, load_stop_ns(summary));
        completed += (double)summary->latest_completed[second % REMEMBERED_SECONDS] *
                     (double)(MIN(end_ns, to_ns) - MAX(start_ns, from_ns)) /
                     (double)(end_ns - start_ns);
    }
    return completed;
}

static void count_growth(const struct summary *summary, struct counter_total *total,
                         const struct pending_sample *pending, enum server_counter counter)
{
    struct server_period period =
        server_period_under_load(summary, pending->growth.from_ns[counter], pending->sample->at_ns);
    int64_t from_ns = MAX(period.start_ns, summary->from_ns);
    int64_t to_ns = MIN(period.end_ns, summary->until_ns);
    total->gaps += isnan(pending->growth.amount[counter]) && total->seconds > 0;
    if (isnan(pending->growth.amount[counter]) || to_ns <= from_ns ||
        from_ns / NS_PER_S + REMEMBERED_SECONDS < summary->order.next_second)
        return;
    double share = (double)(to_ns - from_ns) / (double)(period.end_ns - period.start_ns);
    total->amount += round(pending->growth.amount[counter] * share);
    total->seconds += clock_seconds(to_ns - from_ns);
    double completed = completed_between(summary, from_ns, to_ns);
    total->completed += completed;
    total->peak_tps = fmax(total->peak_tps, completed / clock_seconds(to_ns - from_ns));
}

static void count_wait(struct endpoint_totals *endpoint, const Pb__WaitEvent *event)
{
    size_t at = 0;
    while (at < endpoint->wait_count && !server_is_same_wait(endpoint->waits[at].event, event))
        at++;
    if (at == MAX_WAIT_KINDS)
        return;
    if (at == endpoint->wait_count) {
        endpoint->waits =
            memory_resize(endpoint->waits, ++endpoint->wait_count, sizeof *endpoint->waits);
        endpoint->waits[at] = (struct wait_total){.event = message_clone(&event->base)};
    }
    endpoint->waits[at].sessions += event->sessions;
    endpoint->waits[at].other_sessions += MIN(event->other_sessions, event->sessions);
}

static void count_sample(const struct summary *summary, const struct pending_sample *pending)
{
    const Pb__ServerSample *sample = pending->sample;
    struct endpoint_totals *endpoint = &summary->server_totals->endpoints[sample->endpoint];
    for (enum server_counter counter = 0; counter < SERVER_COUNTERS; counter++)
        count_growth(summary, &endpoint->counters[counter], pending, counter);
    int64_t length_ns =
        MIN(sample->at_ns, summary->until_ns) - MAX(pending->growth.previous_ns, summary->from_ns);
    endpoint->was_apart |= pending->is_apart && length_ns > 0;
    if (sample->statements && !summary->header->window) {
        message_free(endpoint->statements);
        endpoint->statements = message_clone(&sample->statements->base);
    }

    const Pb__Activity *activity = sample->activity;
    if (!activity)
        return;
    int64_t middle_ns = sample->at_ns;
    if (activity->snapshots > 1 && pending->growth.continues)
        middle_ns -= MIN(sample->at_ns - pending->growth.previous_ns, 2 * NS_PER_S) / 2;
    if (middle_ns < summary->from_ns || middle_ns >= summary->until_ns)
        return;
    server_events_add_measured(summary, sample);
    endpoint->snapshots += server_snapshots(activity);
    for (size_t w = 0; w < activity->n_waits; w++)
        count_wait(endpoint, activity->waits[w]);
}

void server_totals_derive(const struct summary *summary)
{
    struct server_totals *totals = summary->server_totals;
    int64_t recorded_ns = summary->order.next_second * NS_PER_S;
    while (totals->oldest &&
           MIN(totals->oldest->sample->at_ns, load_stop_ns(summary)) <= recorded_ns) {
        count_sample(summary, totals->oldest);
        server_events_add(summary, totals->oldest->sample, &totals->oldest->growth);
        drop_oldest(totals);
    }
}

bool server_totals_include(const struct summary *summary, size_t endpoint)
{
    const struct server_totals *totals = summary->server_totals;
    return endpoint < totals->endpoint_count && !totals->endpoints[endpoint].repeats &&
           (totals->endpoint_count == 1 || totals->endpoints[endpoint].readings.identity);
}

// Whether the workload's scripts seem to touch no table. From PostgreSQL 15 on, such sessions do
// not publish their counts of transactions, so the server's count would be too low.
static bool touches_no_table(const Pb__Workload *workload)
{
    for (size_t type = 0; type < workload->catalog->n_types; type++)
        if (workload->catalog->types[type]->writes)
            return false;
    return workload->script && !workload->script->reconnect &&
           !catalog_scripts_mention(workload, "from");
}

// Whether the sampled servers counted too few transactions to have done all of the run's work, as
// happens behind a load balancer. Each of our transactions is at least one transaction on a server.
// False if that cannot be told.
static bool counted_too_few_transactions(const struct summary *summary)
{
    const struct server_totals *totals = summary->server_totals;
    const Pb__ScriptSettings *script = summary->workload->script;
    double counted_share = 0, on_replicas = 0, completed = (double)summary_completed(summary);
    if (totals->endpoint_count == 0 || totals->mixes_databases || completed == 0 ||
        touches_no_table(summary->workload))
        return false;
    for (size_t i = 0; i < totals->endpoint_count; i++) {
        const struct counter_total *total = &totals->endpoints[i].counters[SERVER_TRANSACTIONS];
        if (totals->endpoints[i].repeats)
            continue;
        double published = total->completed - (1 + total->gaps) * UNPUBLISHED_S * total->peak_tps;
        if (published < 1)
            return false;
        // The server counts each login as a transaction, so with a login for each of ours it counts
        // twice as many.
        bool logs_in = script && script->reconnect && !summary->header->servers[i]->behind_pooler;
        counted_share += total->amount / published / (logs_in ? 2 : 1);
    }
    for (size_t i = 0; i < summary->header->n_replicas; i++)
        on_replicas += (double)outcomes_completed(&summary_replica_tally(summary, i)->outcomes);
    return counted_share < SERVER_AMPLE_COVERAGE * (1 - on_replicas / completed);
}

bool server_totals_miss_work(const struct summary *summary, bool by_database)
{
    const struct server_totals *totals = summary->server_totals;
    // Work is missed if an endpoint is left out of the totals without being known to have led to a
    // server that is in them.
    for (size_t i = 0; i < totals->endpoint_count; i++)
        if (totals->endpoints[i].repeats ? totals->endpoints[i].was_apart
                                         : !server_totals_include(summary, i))
            return true;
    // Prefer the count of our sessions on the servers. The count of transactions is weaker
    // evidence, because one pass of a script may make several.
    enum connections_held held = session_counts_judge(&totals->session_counts, summary);
    return (by_database && totals->mixes_databases) || held == HELD_TOO_FEW ||
           (held == HELD_UNKNOWN && counted_too_few_transactions(summary));
}

bool server_totals_miss_sessions(const struct summary *summary)
{
    const struct server_totals *totals = summary->server_totals;
    for (size_t i = 0; totals->mixes_roles && i < totals->endpoint_count; i++)
        if (!totals->endpoints[i].repeats && summary->header->servers[i]->lacks_pg_monitor)
            return true;
    return server_totals_miss_work(summary, true);
}

const char *server_wait_label(const Pb__WaitEvent *event, struct arena *arena)
{
    return arena_format(arena, "%s%s%s", event->type, event->name[0] ? ": " : "", event->name);
}

// Whether much of the work belongs to transactions that cross an end of the interval. It is not
// known when within its time a transaction did its I/O, so figures per transaction would then be
// unreliable.
static bool has_much_crossing(const struct summary *summary)
{
    return fabs(summary->all->carried_work) > MOST_CARRIED_SHARE * summary->all->work;
}

static double covered_s(const struct endpoint_totals *endpoint)
{
    double most_s = 0;
    for (enum server_counter counter = 0; counter < SERVER_COUNTERS; counter++)
        most_s = fmax(most_s, endpoint->counters[counter].seconds);
    return most_s;
}

// Sums one counter over the servers. The sum is NAN if any server lacks the counter or has it for
// too little of the time, since a partial sum would be mistaken for the whole.
static void sum_counter(struct server_figures *figures, const struct summary *summary,
                        enum server_counter counter)
{
    const struct server_totals *totals = summary->server_totals;
    bool misses_work = server_totals_miss_work(summary, server_counts_by_database(counter));
    double growth = totals->endpoint_count == 0 || misses_work ? NAN : 0;
    double each = has_much_crossing(summary) ? NAN : growth;
    for (size_t i = 0; i < totals->endpoint_count; i++) {
        const struct counter_total *total = &totals->endpoints[i].counters[counter];
        if (totals->endpoints[i].repeats)
            continue;
        bool is_ample = total->seconds >= SERVER_AMPLE_COVERAGE * covered_s(&totals->endpoints[i]);
        growth += total->seconds > 0 && is_ample ? total->amount : NAN;
        each += total->completed > 0 ? total->amount / total->completed : NAN;
    }
    figures->growth[counter] = growth;
    figures->per_transaction[counter] = each;
}

static void add_waits(struct server_figures *figures, const struct endpoint_totals *endpoint,
                      struct arena *arena)
{
    figures->snapshots += endpoint->snapshots;
    for (size_t w = 0; w < endpoint->wait_count; w++) {
        const Pb__WaitEvent *event = endpoint->waits[w].event;
        const char *label = server_wait_label(event, arena);
        size_t at = 0;
        while (at < figures->wait_count && strcmp(figures->waits[at].label, label) != 0)
            at++;
        if (at == figures->wait_count)
            figures->waits[figures->wait_count++] =
                (struct wait_share){.type = event->type, .name = event->name, .label = label};
        figures->waits[at].sessions +=
            (double)endpoint->waits[w].sessions / (double)endpoint->snapshots;
        figures->waits[at].other_sessions +=
            (double)endpoint->waits[w].other_sessions / (double)endpoint->snapshots;
    }
}

static int largest_wait_first(const void *left, const void *right)
{
    const struct wait_share *a = left, *b = right;
    if (a->sessions != b->sessions)
        return a->sessions > b->sessions ? -1 : 1;
    return strcmp(a->label, b->label);
}

static void rank_waits(struct server_figures *figures)
{
    double sessions = 0;
    for (size_t w = 0; w < figures->wait_count; w++)
        sessions += figures->waits[w].sessions;
    for (size_t w = 0; sessions > 0 && w < figures->wait_count; w++)
        figures->waits[w].share = figures->waits[w].sessions / sessions;
    qsort(figures->waits, figures->wait_count, sizeof *figures->waits, largest_wait_first);
}

static void add_statements(Pb__Statements *all, const Pb__Statements *more, struct arena *arena)
{
    for (size_t i = 0; i < more->n_statements; i++) {
        const Pb__StatementCounters *statement = more->statements[i];
        size_t at = 0;
        while (at < all->n_statements && all->statements[at]->query_id != statement->query_id)
            at++;
        if (at == all->n_statements) {
            all->statements[all->n_statements++] = message_new(arena, statement->base.descriptor);
            all->statements[at]->query_id = statement->query_id;
            all->statements[at]->text = statement->text;
        }
        all->statements[at]->execution_ms += statement->execution_ms;
        message_add_counters(all->statements[at], statement);
    }
}

static int longest_statement_first(const void *left, const void *right)
{
    const Pb__StatementCounters *a = *(Pb__StatementCounters *const *)left;
    const Pb__StatementCounters *b = *(Pb__StatementCounters *const *)right;
    return (a->execution_ms < b->execution_ms) - (a->execution_ms > b->execution_ms);
}

struct server_figures server_figures_of(const struct summary *summary, struct arena *arena)
{
    const struct server_totals *totals = summary->server_totals;
    size_t wait_room = 1, statement_room = 1;
    size_t servers = 0, servers_with_statements = 0;
    for (size_t i = 0; i < totals->endpoint_count; i++) {
        const struct endpoint_totals *endpoint = &totals->endpoints[i];
        wait_room += endpoint->wait_count;
        statement_room += endpoint->statements ? endpoint->statements->n_statements : 0;
    }
    struct server_figures figures = {.waits = arena_new(arena, wait_room, sizeof *figures.waits)};
    for (enum server_counter counter = 0; counter < SERVER_COUNTERS; counter++)
        sum_counter(&figures, summary, counter);
    Pb__Statements *statements = message_new(arena, &pb__statements__descriptor);
    statements->statements = arena_new(arena, statement_room, sizeof(Pb__StatementCounters *));
    int64_t statements_ns = summary->until_ns - summary->from_ns;
    double all_counted_s = 0;

    for (size_t i = 0; i < totals->endpoint_count; i++) {
        const struct endpoint_totals *endpoint = &totals->endpoints[i];
        if (endpoint->repeats)
            continue;
        servers++;
        all_counted_s += covered_s(endpoint);
        add_waits(&figures, endpoint, arena);
        if (endpoint->statements) {
            servers_with_statements++;
            statements_ns = MIN(statements_ns, endpoint->statements->length_ns);
            add_statements(statements, endpoint->statements, arena);
        }
    }
    // List the statements only if they cover every server, role and database of the run. A partial
    // list would be mistaken for the whole.
    bool lacks_statements = servers == 0 || servers_with_statements < servers ||
                            totals->mixes_roles || server_totals_miss_work(summary, true);
    figures.statements = lacks_statements ? NULL : statements;
    figures.statements_covered_s = figures.statements ? clock_seconds(statements_ns) : NAN;
    figures.misses_work = server_totals_miss_work(summary, false);
    figures.covered_s = figures.misses_work ? 0 : all_counted_s / (double)MAX(servers, 1);
    figures.misses_sessions = server_totals_miss_sessions(summary);
    rank_waits(&figures);
    qsort(statements->statements, statements->n_statements, sizeof(Pb__StatementCounters *),
          longest_statement_first);
    return figures;
}
