#include "tests/unit/oracle/rehearsal.h"

#include "agent/engine/outbox.h"
#include "common/base/message.h"
#include "common/measure/catalog.h"
#include "common/wire/backlog.h"
#include "controller/journal/record.h"
#include "controller/run/joiner.h"
#include "controller/run/merger.h"
#include "controller/run/phase_sorter.h"
#include "tests/unit/oracle/played_run.h"
#include "tests/unit/oracle/player.h"
#include "tests/unit/testing.h"

#include <assert.h>
#include <sys/param.h>

// Whole and quarter seconds make moments coincide, with each other and with even arrivals.
static int64_t draw_moment(struct random *random, int64_t from_ns, int64_t until_ns)
{
    static const int64_t grains_ns[] = {NS_PER_S, NS_PER_S / 4, NS_PER_US, NS_PER_US};
    int64_t at_ns = from_ns + (int64_t)(random_fraction(random) * (double)(until_ns - from_ns));
    at_ns -= at_ns % grains_ns[random_between(random, 0, 3)];
    return MAX(at_ns, from_ns);
}

static void draw_events(struct rehearsal *rehearsal, struct random *random)
{
    struct period load = rehearsal->load, *events = rehearsal->events;
    rehearsal->event_count = random_between(random, 1, REHEARSAL_EVENTS);
    for (uint32_t i = 0; i < rehearsal->event_count; i++) {
        bool follows =
            i > 0 && events[i - 1].until_ns < load.until_ns && random_fraction(random) < 0.3;
        int64_t from_ns =
            follows ? events[i - 1].until_ns : draw_moment(random, load.from_ns, load.until_ns);
        events[i] = (struct period){
            from_ns, draw_moment(random, from_ns + NS_PER_MS, from_ns + 5 * NS_PER_S / 2)};
    }
}

// The first group lasts to the end of the load. The first event may stall any of them.
static void draw_group(struct rehearsal *rehearsal, uint32_t index, uint64_t seed,
                       struct random *random)
{
    struct rehearsed_group *group = &rehearsal->groups[index];
    struct period own = rehearsal->load;
    if (!rehearsal->is_plain && random_fraction(random) < 0.4)
        own.from_ns = draw_moment(random, own.from_ns, own.until_ns - 2 * NS_PER_S);
    if (index > 0 && random_fraction(random) < 0.5)
        own.until_ns = draw_moment(random, own.from_ns + NS_PER_S, own.until_ns);
    group->starts_late = own.from_ns > rehearsal->load.from_ns;

    struct scenario *scenario = &group->scenario;
    do
        *scenario = scenario_draw(seed++);
    while (scenario->transactions_each || scenario->stage_count > 1 ||
           scenario_slowest_ns(scenario) > NS_PER_S);
    scenario->agents = rehearsal->groups[0].scenario.agents;
    scenario->stop_ns = scenario->stop_delay_ns = scenario->window_from_s = scenario->window_to_s =
        0;
    scenario->warmup_ns = own.from_ns;
    scenario->stages[0].length_ns = scenario->duration_ns = own.until_ns - own.from_ns;
    bool is_stalled = random_fraction(random) < 0.5;
    scenario->stall_from_ns = is_stalled ? rehearsal->events[0].from_ns : 0;
    scenario->stall_until_ns = is_stalled ? rehearsal->events[0].until_ns : 0;
}

struct rehearsal rehearsal_draw(uint64_t seed)
{
    struct random stream = random_stream(seed, 0), *random = &stream;
    struct rehearsal rehearsal = {.is_plain = random_fraction(random) < 0.2};
    int64_t warmup_ns = draw_moment(random, 0, 2 * NS_PER_S);
    rehearsal.load = (struct period){
        warmup_ns, draw_moment(random, warmup_ns + 4 * NS_PER_S, warmup_ns + 10 * NS_PER_S)};
    draw_events(&rehearsal, random);
    rehearsal.group_count = rehearsal.is_plain ? 1 : random_between(random, 1, REHEARSAL_GROUPS);
    for (uint32_t i = 0; i < rehearsal.group_count; i++)
        draw_group(&rehearsal, i, 1000 * (seed * REHEARSAL_GROUPS + i), random);
    return rehearsal;
}

void rehearsal_fini(struct rehearsal *rehearsal)
{
    for (uint32_t i = 0; i < rehearsal->group_count; i++)
        free(rehearsal->groups[i].transactions.items);
}

struct stage {
    struct rehearsal *rehearsal;
    Pb__Header *header, *parts[REHEARSAL_GROUPS];
    struct summary *summary;
    struct phase_sorter *sorter;
    struct joiner *joiner; // NULL in a plain run
    int64_t marked_until_ns;
    struct arena arena;
};

static void join_group(struct stage *stage, uint32_t index)
{
    struct arena *arena = &stage->arena;
    Pb__Header *header = stage->header, *part = stage->parts[index];
    Pb__Workload *workload = header->workload, *own = part->workload;
    Pb__Group *group = header->groups[index] = message_new(arena, &pb__group__descriptor);
    group->workload = own;
    group->n_endpoints = 1;
    group->endpoints = arena_new(arena, 1, sizeof *group->endpoints);
    group->n_shares = part->n_agents;
    group->shares = arena_new(arena, part->n_agents, sizeof(Pb__Share *));
    for (size_t agent = 0; agent < part->n_agents; agent++)
        group->shares[agent] = part->agents[agent]->share;

    Pb__Catalog *catalog = workload->catalog;
    Pb__TypeGroup *types = catalog->groups[index] = message_new(arena, &pb__type_group__descriptor);
    types->key = arena_format(arena, "group%u", index);
    types->first_type = (uint32_t)catalog->n_types;
    types->type_count = (uint32_t)own->catalog->n_types;
    types->from_ns = catalog_load_start_ns(own);
    types->until_ns = catalog_end_ns(own) < catalog_end_ns(workload) ? catalog_end_ns(own)
                                                                     : 2 * MAX_PHASE_S * NS_PER_S;
    for (size_t i = 0; i < own->catalog->n_types; i++) {
        Pb__TransactionType *type = catalog->types[catalog->n_types++] =
            arena_copy(arena, own->catalog->types[i], sizeof *type);
        type->key = type->title = arena_format(arena, "%s-%s", types->key, type->key);
        type->is_leading = true;
        workload->deck[workload->n_deck++] = own->deck[i];
    }
}

// This follows joined_header_plan.
static void join_groups(struct stage *stage)
{
    const struct rehearsal *rehearsal = stage->rehearsal;
    struct arena *arena = &stage->arena;
    struct scenario whole = {.agents = rehearsal->groups[0].scenario.agents,
                             .warmup_ns = rehearsal->load.from_ns,
                             .duration_ns = rehearsal->load.until_ns - rehearsal->load.from_ns};
    for (uint32_t i = 0; i < rehearsal->group_count; i++) {
        whole.connections += rehearsal->groups[i].scenario.connections;
        whole.drain_limit_ns =
            MAX(whole.drain_limit_ns, rehearsal->groups[i].scenario.drain_limit_ns);
    }
    Pb__Header *header = stage->header = played_run_plan(&whole, arena);
    Pb__Catalog *catalog = header->workload->catalog;
    size_t most_types = (size_t)REHEARSAL_GROUPS * SCENARIO_TYPES;
    header->workload->script = NULL;
    header->workload->deck = arena_new(arena, most_types, sizeof(uint32_t));
    header->n_servers = 1;
    header->servers = arena_new(arena, 1, sizeof(Pb__ServerInfo *));
    header->servers[0] = message_new(arena, &pb__server_info__descriptor);
    header->n_groups = catalog->n_groups = rehearsal->group_count;
    header->groups = arena_new(arena, header->n_groups, sizeof(Pb__Group *));
    catalog->workload = GROUPS_WORKLOAD;
    catalog->groups = arena_new(arena, catalog->n_groups, sizeof(Pb__TypeGroup *));
    catalog->types = arena_new(arena, most_types, sizeof(Pb__TransactionType *));
    for (uint32_t i = 0; i < rehearsal->group_count; i++)
        join_group(stage, i);
}

static void plan(struct stage *stage)
{
    const struct rehearsal *rehearsal = stage->rehearsal;
    assert(rehearsal->group_count > 0);
    for (uint32_t i = 0; i < rehearsal->group_count; i++) {
        stage->parts[i] = played_run_plan(&rehearsal->groups[i].scenario, &stage->arena);
        stage->parts[i]->workload->idles_in_warmup = rehearsal->groups[i].starts_late;
    }
    stage->header = stage->parts[0];
    if (!rehearsal->is_plain)
        join_groups(stage);
    Pb__Header *header = stage->header;
    header->n_events = rehearsal->event_count;
    header->events = arena_new(&stage->arena, header->n_events, sizeof(Pb__Event *));
    for (uint32_t i = 0; i < rehearsal->event_count; i++) {
        header->events[i] = message_new(&stage->arena, &pb__event__descriptor);
        header->events[i]->name = arena_format(&stage->arena, "event%u", i);
        header->events[i]->at_ns = rehearsal->events[i].from_ns;
    }
}

static void record(struct stage *stage, const Pb__Record *entry)
{
    struct error error;
    if (!summary_add(stage->summary, entry, &error))
        fail_msg("%s", error.message);
}

// It goes event by event, so the marks of one second come out of order, as those of several agents
// may.
static void mark_until(struct stage *stage, int64_t until_ns)
{
    for (uint32_t i = 0; i < 2 * stage->rehearsal->event_count; i++) {
        struct period event = stage->rehearsal->events[i / 2];
        Pb__EventMark mark = PB__EVENT_MARK__INIT;
        mark.event = i / 2;
        mark.kind = i % 2 ? PB__EVENT_MARK__KIND__DONE : PB__EVENT_MARK__KIND__STARTED;
        mark.at_ns = i % 2 ? event.until_ns : event.from_ns;
        if (mark.at_ns < stage->marked_until_ns || mark.at_ns >= until_ns)
            continue;
        phase_sorter_mark(stage->sorter, &mark);
        record(stage, RECORD(EVENT_MARK, event_mark, &mark));
    }
    stage->marked_until_ns = until_ns;
}

static void record_of_whole(void *context, const Pb__Record *entry)
{
    struct stage *stage = context;
    if (entry->kind_case != PB__RECORD__KIND_INTERVAL) {
        record(stage, entry);
        return;
    }
    Pb__Interval second = *entry->interval;
    mark_until(stage, (second.second + INT64_C(1)) * NS_PER_S);
    phase_sorter_sort(stage->sorter, &second, stage->rehearsal->load.until_ns, &stage->arena);
    record(stage, RECORD(INTERVAL, interval, &second));
}

static void record_of_group(struct stage *stage, uint32_t group, const Pb__Record *entry)
{
    if (!stage->joiner) {
        record_of_whole(stage, entry);
        return;
    }
    Pb__Record labelled = *entry;
    labelled.group = group + 1;
    record(stage, &labelled);
    joiner_take(stage->joiner, group, entry);
}

static void deliver_due_times(struct stage *stage, struct outbox *outbox)
{
    struct backlog backlog = {0};
    assert_false(outbox_collect(outbox, &backlog).report_too_large);
    for (size_t i = 0; i < backlog.count; i++) {
        Pb__Report *report = pb__report__unpack(NULL, backlog.items[i].len, backlog.items[i].data);
        assert_int_equal(report->kind_case, PB__REPORT__KIND_DUE_TIMES);
        assert_true(phase_sorter_add(stage->sorter, report->group, report->due_times));
        pb__report__free_unpacked(report, NULL);
    }
    backlog_fini(&backlog);
}

// Returns a merger that holds all of the group's seconds.
static struct merger *play_group(struct stage *stage, uint32_t index)
{
    struct rehearsed_group *group = &stage->rehearsal->groups[index];
    const Pb__Header *part = stage->parts[index];
    struct merger *merger = merger_new(part->n_agents, part->workload->catalog, 1);
    for (uint32_t agent = 0; agent < part->n_agents; agent++) {
        struct outbox *outbox = outbox_new();
        struct agent_seconds seconds =
            player_play(&group->scenario, part, agent, &group->transactions,
                        outbox_of_group(outbox, index), &stage->arena);
        deliver_due_times(stage, outbox);
        for (size_t second = 0; second < seconds.count; second++)
            assert_true(merger_add(merger, agent, seconds.items[second]));
        merger_retire(merger, agent);
        free(seconds.items);
        outbox_free(outbox);
    }
    return merger;
}

static void finish_group(struct stage *stage, uint32_t group)
{
    if (stage->joiner)
        joiner_retire(stage->joiner, group);
    for (uint32_t agent = 0; agent < stage->header->n_agents; agent++) {
        Pb__AgentStatus status = PB__AGENT_STATUS__INIT;
        Pb__RunFinished report = PB__RUN_FINISHED__INIT;
        Pb__AgentFinished finished = PB__AGENT_FINISHED__INIT;
        finished.agent = status.agent = agent;
        status.time = message_new(&stage->arena, &pb__time_split__descriptor);
        report.status = &status;
        finished.report = &report;
        record_of_group(stage, group, RECORD(AGENT_FINISHED, agent_finished, &finished));
    }
}

struct summary *rehearsal_play(struct rehearsal *rehearsal)
{
    struct stage stage = {rehearsal, .summary = summary_new()};
    plan(&stage);
    record(&stage, RECORD(HEADER, header, stage.header));
    stage.sorter = phase_sorter_new(stage.header);
    stage.joiner = rehearsal->is_plain ? NULL : joiner_new(stage.header, record_of_whole, &stage);

    struct merger *mergers[REHEARSAL_GROUPS] = {0};
    for (uint32_t i = 0; i < rehearsal->group_count; i++)
        mergers[i] = play_group(&stage, i);
    for (uint32_t left = rehearsal->group_count; left > 0;) {
        for (uint32_t i = 0; i < rehearsal->group_count; i++) {
            Pb__Interval *second = mergers[i] ? merger_take(mergers[i], &stage.arena) : NULL;
            if (second) {
                record_of_group(&stage, i, RECORD(INTERVAL, interval, second));
            } else if (mergers[i]) {
                finish_group(&stage, i);
                merger_free(mergers[i]);
                mergers[i] = NULL;
                left--;
            }
        }
    }
    Pb__End end = PB__END__INIT;
    end.at_ns = stage.marked_until_ns;
    mark_until(&stage, INT64_MAX);
    record(&stage, RECORD(END, end, &end));
    summary_conclude(stage.summary);

    joiner_free(stage.joiner);
    phase_sorter_free(stage.sorter);
    arena_clear(&stage.arena);
    return stage.summary;
}
