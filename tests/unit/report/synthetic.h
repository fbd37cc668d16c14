// Invents the journal of a paced run that follows the standard, for tests of what reads journals.
#pragma once

#include "common/base/clock.h"
#include "common/base/message.h"
#include "common/base/text.h"
#include "common/measure/interval.h"
#include "common/tpcc/tpcc.h"
#include "journal.pb-c.h"

#include <math.h>
#include <stdlib.h>

struct synthetic_plan {
    uint64_t warehouses;
    uint64_t agents; // those beyond the warehouses are spare
    uint64_t endpoints;
    uint64_t warmup_s;
    uint64_t duration_s;
    uint64_t seed;
    double nopm_per_warehouse;
    int64_t latency_ns; // the median of New-Order
    bool simulated;
    uint64_t outage_at_s; // for three seconds, and then at half the rate for four; 0 for none
    uint64_t lose_at_s;   // the last agent; 0 for never
    const char *text;     // goes into the label, the agents' names and the server's messages
};

// It may change the record.
typedef void synthetic_sink(void *context, Pb__Record *record);

enum {
    SYNTHETIC_STATUS_EVERY_S = 30,
    SYNTHETIC_SAMPLE_EVERY_S = 5,
    SYNTHETIC_VARIETY = 61, // a long run repeats so many seconds, to save time
    SYNTHETIC_FRESH_TRANSACTIONS = 5000000,
};

struct synthetic {
    struct synthetic_plan plan;
    synthetic_sink *sink;
    void *context;
    struct random random;
    struct interval *second;
    uint64_t working_agents;
    double owed[TRANSACTION_TYPES];
    uint64_t committed_orders;
    uint64_t measured_orders;
    uint64_t measured_transactions;
};

#define SYNTHETIC_NEW(arena, type) message_new(arena, &pb__##type##__descriptor)
#define SYNTHETIC_EMIT(run, KIND, field, message)                               \
    (run)->sink((run)->context,                                                 \
                &(Pb__Record){PROTOBUF_C_MESSAGE_INIT(&pb__record__descriptor), \
                              .kind_case = PB__RECORD__KIND_##KIND, .field = (message)})

static inline Pb__Setting *synthetic_setting(struct arena *arena, const char *name,
                                             const char *value)
{
    Pb__Setting *setting = SYNTHETIC_NEW(arena, setting);
    setting->name = arena_text(arena, name);
    setting->value = arena_text(arena, value);
    return setting;
}

static inline Pb__ServerInfo *synthetic_server(const struct synthetic *run, size_t endpoint,
                                               struct arena *arena)
{
    static const char *const durability[] = {"fsync", "synchronous_commit", "full_page_writes"};
    Pb__ServerInfo *server = SYNTHETIC_NEW(arena, server_info);
    server->address = arena_format(arena, "tpcc@db%zu.example:5432/tpcc", endpoint + 1);
    server->version = "PostgreSQL 15.8 (synthetic)";
    server->settings = arena_new(arena, server->n_settings = 2, sizeof(void *));
    server->settings[0] = synthetic_setting(arena, "shared_buffers", "32GB");
    server->settings[1] = synthetic_setting(arena, "cluster_name", run->plan.text);
    server->durability = arena_new(arena, server->n_durability = 3, sizeof(void *));
    for (size_t i = 0; i < 3; i++)
        server->durability[i] = synthetic_setting(arena, durability[i], "on");
    return server;
}

static inline Pb__AgentPlan *synthetic_agent(const struct synthetic *run, uint64_t index,
                                             struct arena *arena)
{
    Pb__AgentPlan *agent = SYNTHETIC_NEW(arena, agent_plan);
    agent->name = arena_format(arena, "%sagent-%u", run->plan.text, (unsigned)index + 1);
    agent->host = arena_format(arena, "client%u.example", (unsigned)index + 1);
    agent->cores = 2;
    Pb__Share *share = agent->share = SYNTHETIC_NEW(arena, share);
    if (index < run->working_agents) {
        share->first_unit = (uint32_t)(index * run->plan.warehouses / run->working_agents + 1);
        share->last_unit = (uint32_t)((index + 1) * run->plan.warehouses / run->working_agents);
        share->first_connection = (uint32_t)index * 8;
        share->connections = 8;
        share->loops = 1;
    }
    return agent;
}

static inline void synthetic_header(struct synthetic *run, struct arena *arena)
{
    const struct synthetic_plan *plan = &run->plan;
    Pb__Header *header = SYNTHETIC_NEW(arena, header);
    header->version = ORDERSTORM_VERSION;
    header->started_at_unix_ns = 1700000000 * NS_PER_S;
    header->command = arena_format(arena, "orderstorm run -w %u", (unsigned)plan->warehouses);
    header->label = arena_text(arena, plan->text);
    header->connections = (uint32_t)run->working_agents * 8;
    header->settings = arena_new(arena, header->n_settings = 1, sizeof(void *));
    header->settings[0] = synthetic_setting(arena, "sql", "pipelined");

    Pb__Workload *workload = header->workload = SYNTHETIC_NEW(arena, workload);
    workload->units = (uint32_t)plan->warehouses;
    workload->catalog = tpcc_catalog();
    workload->seed = plan->seed;
    workload->wait_scale = 1;
    workload->simulated = plan->simulated;
    workload->simulated_latency_ns = plan->simulated ? plan->latency_ns : 0;
    workload->warmup_ns = (int64_t)plan->warmup_s * NS_PER_S;
    workload->duration_ns = (int64_t)plan->duration_s * NS_PER_S;
    workload->deck = arena_new(arena, workload->n_deck = TRANSACTION_TYPES, sizeof(uint32_t));
    for (size_t type = 0; type < TRANSACTION_TYPES; type++)
        workload->deck[type] = tpcc_rules[type].cards;

    header->agents = arena_new(arena, header->n_agents = plan->agents, sizeof(void *));
    for (size_t i = 0; i < plan->agents; i++)
        header->agents[i] = synthetic_agent(run, i, arena);
    if (!plan->simulated) {
        header->servers = arena_new(arena, header->n_servers = plan->endpoints, sizeof(void *));
        for (size_t i = 0; i < plan->endpoints; i++)
            header->servers[i] = synthetic_server(run, i, arena);
        header->dataset = SYNTHETIC_NEW(arena, dataset_info);
        header->dataset->schema = "public";
        header->dataset->warehouses = workload->units;
        header->dataset->size_bytes = plan->warehouses * 100000000;
    }
    SYNTHETIC_EMIT(run, HEADER, header, header);
}

static inline bool synthetic_chance(struct synthetic *run, uint32_t percent)
{
    return random_between(&run->random, 1, 100) <= percent;
}

static inline void synthetic_inputs(struct synthetic *run, size_t type)
{
    Pb__InputCounts *inputs = &run->second->inputs;
    if (type == TRANSACTION_NEW_ORDER) {
        uint32_t lines = random_between(&run->random, TPCC_MIN_ORDER_LINES, TPCC_MAX_ORDER_LINES);
        run->second->orders_by_line_count[lines - TPCC_MIN_ORDER_LINES]++;
        inputs->order_lines += lines;
        inputs->remote_order_lines += synthetic_chance(run, lines);
    } else if (type == TRANSACTION_PAYMENT) {
        inputs->remote_payments += synthetic_chance(run, 15);
        inputs->payments_by_name += synthetic_chance(run, 60);
    } else if (type == TRANSACTION_ORDER_STATUS) {
        inputs->order_statuses_by_name += synthetic_chance(run, 60);
    }
}

static inline void synthetic_transaction(struct synthetic *run, size_t type, bool measured)
{
    static const double cost[TRANSACTION_TYPES] = {1, 0.5, 0.3, 2.5, 1.5};
    struct interval *second = run->second;
    struct tally *tally = measured ? &second->measured[type] : &second->unmeasured[type];
    double odds = 1 / random_fraction(&run->random) - 1;
    uint64_t database_us = (uint64_t)((double)run->plan.latency_ns / 1e3 * cost[type] * cbrt(odds));
    uint64_t lag_us = random_between(&run->random, 10, 200);
    uint64_t wait_us = synthetic_chance(run, 10) ? database_us / 2 : 0;
    uint64_t latency_us = database_us + lag_us + wait_us;
    bool rolled_back = type == TRANSACTION_NEW_ORDER && synthetic_chance(run, 1);
    tally->outcomes.committed += !rolled_back;
    tally->outcomes.rolled_back += rolled_back;
    tally->time.database_us += database_us;
    tally->time.loop_lag_us += lag_us;
    tally->time.connection_wait_us += wait_us;
    histogram_record(&tally->latency_us, latency_us);
    histogram_record(&tally->parts_us[PART_DATABASE], database_us);
    histogram_record(&second->loop_lag_us, lag_us);
    histogram_record(&second->connection_wait_us, wait_us);
    if (type == TRANSACTION_DELIVERY)
        histogram_record(&tally->queued_us, lag_us);

    double think_means = fmin(-1.02 * log(random_fraction(&run->random)), 10);
    spread_record(&tally->keying_us, tpcc_rules[type].keying_s * UINT64_C(1000000));
    spread_record(&tally->think_us, (uint64_t)(think_means * tpcc_rules[type].mean_think_s * 1e6));
    tally->think_bins[(size_t)(think_means * THINK_BINS_PER_MEAN)]++;
    if (!measured)
        return;
    synthetic_inputs(run, type);
    if (second->endpoint_count) {
        struct endpoint_tally *endpoint = &second->endpoints[lag_us % second->endpoint_count];
        endpoint->outcomes.committed += !rolled_back;
        endpoint->outcomes.rolled_back += rolled_back;
        endpoint->leading_count += type == TRANSACTION_NEW_ORDER;
        histogram_record(&endpoint->latency_us, latency_us);
    }
}

static inline double synthetic_pace(const struct synthetic_plan *plan, uint64_t second)
{
    uint64_t since_s = second - plan->outage_at_s;
    return !plan->outage_at_s || since_s >= 7 ? 1 : since_s < 3 ? 0 : 0.5;
}

static inline Pb__Interval *synthetic_second(struct synthetic *run, uint32_t second,
                                             struct arena *arena)
{
    const struct synthetic_plan *plan = &run->plan;
    double per_card = (double)plan->warehouses * plan->nopm_per_warehouse / 60 / 10;
    interval_reset(run->second);
    for (size_t type = 0; type < TRANSACTION_TYPES; type++) {
        run->owed[type] += per_card * tpcc_rules[type].cards * synthetic_pace(plan, second);
        for (; run->owed[type] >= 1; run->owed[type]--)
            synthetic_transaction(run, type, second >= plan->warmup_s);
    }
    if (plan->outage_at_s && second == plan->outage_at_s) {
        run->second->unmeasured[TRANSACTION_NEW_ORDER].outcomes.unknown = 1;
        interval_count_error(run->second, "57P01",
                             arena_format(arena, "%sterminating connection", plan->text), 8);
    }
    if (second + 1 == plan->warmup_s + plan->duration_s)
        histogram_record(&run->second->measured[TRANSACTION_PAYMENT].open_at_end_us, 1500);
    return interval_to_message(run->second, second, arena);
}

static inline void synthetic_count(struct synthetic *run, const Pb__Interval *interval)
{
    for (size_t i = 0; i < interval->n_tallies; i++) {
        const Pb__Tally *tally = interval->tallies[i];
        uint64_t measured = tally->measured ? outcomes_completed(tally->outcomes) : 0;
        run->measured_transactions += measured;
        if (tally->type == TRANSACTION_NEW_ORDER && tally->outcomes) {
            run->committed_orders += tally->outcomes->committed;
            run->measured_orders += measured;
        }
    }
}

static inline uint64_t synthetic_part(const struct synthetic *run, uint64_t total, uint32_t agent)
{
    return total / run->working_agents + (agent < total % run->working_agents);
}

// Every seventeenth agent is a straggler.
static inline Pb__AgentStatus *synthetic_status(const struct synthetic *run, uint32_t agent,
                                                uint32_t second, struct arena *arena)
{
    uint64_t slowness = agent % 17 == 1 ? 3 : 1;
    Pb__AgentStatus *status = SYNTHETIC_NEW(arena, agent_status);
    status->agent = agent;
    status->cpu_s = 0.1 * (double)slowness * second;
    status->peak_rss_bytes = 20 << 20;
    status->leading_count = synthetic_part(run, run->measured_orders, agent);
    status->transactions = synthetic_part(run, run->measured_transactions, agent);
    status->latency_p99_us = slowness * (uint64_t)run->plan.latency_ns / 200;
    status->time = SYNTHETIC_NEW(arena, time_split);
    status->time->loop_lag_us = 105 * slowness * status->transactions;
    status->time->database_us = (uint64_t)run->plan.latency_ns / 1000 * status->transactions;
    status->loops = arena_new(arena, status->n_loops = 1, sizeof(void *));
    Pb__LoopLoad *loop = status->loops[0] = SYNTHETIC_NEW(arena, loop_load);
    loop->busy_share = 0.1 * (double)slowness;
    loop->lag_p99_us = status->lag_p99_us = 200 * slowness;
    loop->lag_max_us = status->lag_max_us = 900 * slowness;
    return status;
}

static inline uint32_t synthetic_live_agents(const struct synthetic *run, uint32_t second)
{
    return (uint32_t)run->working_agents - (run->plan.lose_at_s && second >= run->plan.lose_at_s);
}

static inline void synthetic_statuses(struct synthetic *run, uint32_t second, struct arena *arena)
{
    Pb__AgentStatuses *list = SYNTHETIC_NEW(arena, agent_statuses);
    list->n_statuses = synthetic_live_agents(run, second);
    list->statuses = arena_new(arena, list->n_statuses, sizeof(void *));
    for (uint32_t agent = 0; agent < list->n_statuses; agent++)
        list->statuses[agent] = synthetic_status(run, agent, second, arena);
    SYNTHETIC_EMIT(run, STATUSES, statuses, list);
}

static inline void synthetic_sample(struct synthetic *run, uint32_t second, struct arena *arena)
{
    Pb__ServerSample *sample = SYNTHETIC_NEW(arena, server_sample);
    sample->at_ns = second * NS_PER_S;
    sample->wal = SYNTHETIC_NEW(arena, wal_counters);
    sample->wal->bytes = run->committed_orders * 9000;
    sample->checkpoints = SYNTHETIC_NEW(arena, checkpoint_counters);
    sample->checkpoints->timed = (second + 270) / 300;
    sample->cache = SYNTHETIC_NEW(arena, cache_counters);
    sample->cache->blocks_hit = run->committed_orders * 400;
    sample->cache->blocks_read = run->committed_orders * 9;
    Pb__Activity *activity = sample->activity = SYNTHETIC_NEW(arena, activity);
    activity->waits = arena_new(arena, activity->n_waits = 2, sizeof(void *));
    for (size_t i = 0; i < 2; i++) {
        activity->waits[i] = SYNTHETIC_NEW(arena, wait_event);
        activity->waits[i]->type = i ? "IO" : "CPU";
        activity->waits[i]->name = i ? "WALSync" : "";
        activity->waits[i]->sessions = random_between(&run->random, 1, 6);
    }
    SYNTHETIC_EMIT(run, SERVER_SAMPLE, server_sample, sample);
}

// Agents notice an outage within 0.2 s of its start, and commit again 3 s after they did.
static inline void synthetic_troubles(struct synthetic *run, uint32_t second, struct arena *arena)
{
    const struct synthetic_plan *plan = &run->plan;
    bool over = second == plan->outage_at_s + 3;
    bool changes = plan->outage_at_s && (over || second == plan->outage_at_s);
    for (uint32_t agent = 0; changes && agent < synthetic_live_agents(run, second); agent++) {
        Pb__Outage *outage = SYNTHETIC_NEW(arena, outage);
        outage->agent = agent;
        outage->start_ns = (int64_t)plan->outage_at_s * NS_PER_S + agent % 3 * 100 * NS_PER_MS;
        outage->end_ns = over ? outage->start_ns + 3 * NS_PER_S : 0;
        outage->over = over;
        SYNTHETIC_EMIT(run, OUTAGE, outage, outage);
    }
    if (plan->lose_at_s && second == plan->lose_at_s) {
        Pb__AgentLost *lost = SYNTHETIC_NEW(arena, agent_lost);
        lost->agent = (uint32_t)run->working_agents - 1;
        lost->at_ns = second * NS_PER_S;
        lost->cause = arena_format(arena, "%sits connection closed", plan->text);
        SYNTHETIC_EMIT(run, AGENT_LOST, agent_lost, lost);
    }
}

static inline void synthetic_finish(struct synthetic *run, uint32_t second, struct arena *arena)
{
    for (uint32_t agent = 0; agent < synthetic_live_agents(run, second); agent++) {
        Pb__AgentFinished *finished = SYNTHETIC_NEW(arena, agent_finished);
        finished->agent = agent;
        finished->report = SYNTHETIC_NEW(arena, run_finished);
        finished->report->status = synthetic_status(run, agent, second, arena);
        if (!run->plan.simulated) {
            Pb__Reconciliation *books = SYNTHETIC_NEW(arena, reconciliation);
            books->acknowledged = synthetic_part(run, run->committed_orders, agent);
            books->growth = (int64_t)books->acknowledged;
            books->unknown = run->plan.outage_at_s && agent == 0;
            finished->report->reconciliation = books;
        }
        SYNTHETIC_EMIT(run, AGENT_FINISHED, agent_finished, finished);
    }
    Pb__End *end = SYNTHETIC_NEW(arena, end);
    end->at_ns = second * NS_PER_S;
    SYNTHETIC_EMIT(run, END, end, end);
}

static inline void synthetic_run(struct synthetic_plan plan, synthetic_sink *sink, void *context)
{
    plan.text = plan.text ? plan.text : "";
    struct synthetic run = {
        .plan = plan,
        .sink = sink,
        .context = context,
        .random = random_stream(plan.seed, 0),
        .second = interval_new(TRANSACTION_TYPES,
                               plan.endpoints > 1 && !plan.simulated ? plan.endpoints : 0),
        .working_agents = plan.agents < plan.warehouses ? plan.agents : plan.warehouses,
    };
    uint32_t seconds = (uint32_t)(plan.warmup_s + plan.duration_s);
    bool repeats = (double)(plan.warehouses * seconds) * plan.nopm_per_warehouse / 26 >
                   SYNTHETIC_FRESH_TRANSACTIONS;
    Pb__Interval *stock[2][SYNTHETIC_VARIETY] = {0};
    struct arena arena = {0}, stock_arena = {0};

    synthetic_header(&run, &arena);
    for (uint32_t second = 0; second < seconds; second++) {
        Pb__Interval *fresh = NULL, **interval = &fresh;
        if (repeats && synthetic_pace(&plan, second) == 1 && second + 1 < seconds)
            interval = &stock[second >= plan.warmup_s][second % SYNTHETIC_VARIETY];
        if (!*interval)
            *interval = synthetic_second(&run, second, interval == &fresh ? &arena : &stock_arena);
        (*interval)->second = second;
        synthetic_troubles(&run, second, &arena);
        SYNTHETIC_EMIT(&run, INTERVAL, interval, *interval);
        synthetic_count(&run, *interval);
        if (second % SYNTHETIC_STATUS_EVERY_S == 0)
            synthetic_statuses(&run, second, &arena);
        if (second % SYNTHETIC_SAMPLE_EVERY_S == 0 && !plan.simulated)
            synthetic_sample(&run, second, &arena);
        arena_clear(&arena);
    }
    synthetic_finish(&run, seconds, &arena);
    arena_clear(&arena);
    arena_clear(&stock_arena);
    interval_free(run.second);
}
