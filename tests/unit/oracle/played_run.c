#include "tests/unit/oracle/played_run.h"

#include "common/base/message.h"
#include "common/script/script.h"
#include "common/tpcc/tpcc.h"
#include "controller/journal/journal.h"
#include "controller/run/merger.h"
#include "tests/unit/oracle/player.h"
#include "tests/unit/testing.h"

static void plan_scripts(Pb__Workload *workload, const struct scenario *scenario,
                         struct arena *arena)
{
    static char *commands[MODEL_COMMANDS] = {"SELECT first()", "SELECT second()"};
    Pb__Catalog *catalog = workload->catalog = message_new(arena, &pb__catalog__descriptor);
    Pb__ScriptSettings *settings = message_new(arena, &pb__script_settings__descriptor);
    workload->script = settings;
    workload->counts_crossing = true;
    catalog->workload = SCRIPT_WORKLOAD;
    catalog->unit = SCRIPT_UNIT;
    catalog->n_types = settings->n_scripts = scenario->type_count;
    catalog->types = arena_new(arena, catalog->n_types, sizeof(Pb__TransactionType *));
    settings->scripts = arena_new(arena, catalog->n_types, sizeof(Pb__Script *));
    settings->reconnect = scenario->connect_ns > 0;
    settings->max_tries = 1;
    for (uint32_t i = 0; i < scenario->type_count; i++) {
        Pb__TransactionType *type = message_new(arena, &pb__transaction_type__descriptor);
        catalog->types[i] = type;
        type->key = type->title = arena_format(arena, "script_%u", i);
        type->writes = type->is_leading = true;
        type->n_commands = MODEL_COMMANDS;
        type->commands = commands;
        settings->scripts[i] = message_new(arena, &pb__script__descriptor);
        settings->scripts[i]->origin = type->key;
    }
}

static Pb__Rate *plan_rate(const struct scenario *scenario, struct arena *arena)
{
    Pb__Rate *rate = message_new(arena, &pb__rate__descriptor);
    rate->is_even = scenario->is_even;
    rate->is_staged = scenario->stage_count > 1;
    rate->n_stages = scenario->stage_count;
    rate->stages = arena_new(arena, rate->n_stages, sizeof(Pb__RateStage *));
    for (size_t i = 0; i < rate->n_stages; i++) {
        Pb__RateStage *stage = rate->stages[i] = message_new(arena, &pb__rate_stage__descriptor);
        stage->from_tps = scenario->stages[i].from_tps;
        stage->to_tps = scenario->stages[i].to_tps;
        stage->length_ns = scenario->stages[i].length_ns;
    }
    return rate;
}

static Pb__Workload *plan_workload(const struct scenario *scenario, struct arena *arena)
{
    Pb__Workload *workload = message_new(arena, &pb__workload__descriptor);
    if (scenario->is_tpcc)
        workload->catalog = tpcc_catalog();
    else
        plan_scripts(workload, scenario, arena);
    workload->units = scenario->agents * scenario->connections;
    workload->seed = scenario->seed;
    workload->warmup_ns = scenario->warmup_ns;
    workload->duration_ns = scenario->duration_ns;
    workload->drain_limit_ns = scenario->drain_limit_ns;
    workload->latency_limit_ns = scenario->latency_limit_ns;
    workload->transactions_per_unit = scenario->transactions_each;
    workload->rate = scenario->stage_count > 0 ? plan_rate(scenario, arena) : NULL;
    workload->n_deck = scenario->type_count;
    workload->deck = arena_new(arena, workload->n_deck, sizeof(uint32_t));
    for (size_t type = 0; type < workload->n_deck; type++)
        workload->deck[type] = scenario->types[type].weight;
    return workload;
}

Pb__Header *played_run_plan(const struct scenario *scenario, struct arena *arena)
{
    Pb__Header *header = message_new(arena, &pb__header__descriptor);
    header->workload = plan_workload(scenario, arena);
    header->connections = header->workload->units;
    header->n_agents = scenario->agents;
    header->agents = arena_new(arena, header->n_agents, sizeof(Pb__AgentPlan *));
    for (uint32_t i = 0; i < scenario->agents; i++) {
        Pb__AgentPlan *plan = header->agents[i] = message_new(arena, &pb__agent_plan__descriptor);
        Pb__Share *share = plan->share = message_new(arena, &pb__share__descriptor);
        plan->name = arena_format(arena, "agent-%u", i + 1);
        share->connections = scenario->connections;
        share->first_connection = i * scenario->connections;
        share->first_unit = share->first_connection + 1;
        share->last_unit = share->first_connection + scenario->connections;
        share->loops = 1;
    }
    return header;
}

static void add_record(struct played_run *run, const Pb__Record *record)
{
    run->records = memory_resize(run->records, run->record_count + 1, sizeof(Pb__Record *));
    run->records[run->record_count++] = arena_copy(&run->arena, record, sizeof *record);
}

static void add_seconds(struct played_run *run, struct merger *merger)
{
    for (Pb__Interval *interval; (interval = merger_take(merger, &run->arena)); run->seconds++) {
        if ((interval->second + INT64_C(1)) * NS_PER_S == run->scenario.stop_ns) {
            Pb__Stopped *stopped = message_new(&run->arena, &pb__stopped__descriptor);
            stopped->at_ns = run->scenario.stop_ns;
            add_record(run, RECORD(STOPPED, stopped, stopped));
        }
        add_record(run, RECORD(INTERVAL, interval, interval));
    }
}

static void add_ending(struct played_run *run)
{
    for (uint32_t agent = 0; agent < run->scenario.agents; agent++) {
        Pb__AgentFinished *finished = message_new(&run->arena, &pb__agent_finished__descriptor);
        finished->agent = agent;
        finished->report = message_new(&run->arena, &pb__run_finished__descriptor);
        add_record(run, RECORD(AGENT_FINISHED, agent_finished, finished));
    }
    Pb__End *end = message_new(&run->arena, &pb__end__descriptor);
    end->at_ns = run->seconds * NS_PER_S;
    add_record(run, RECORD(END, end, end));
}

struct played_run *played_run_new(const struct scenario *scenario)
{
    struct played_run *run = memory_new(1, sizeof *run);
    run->scenario = *scenario;
    run->header = played_run_plan(scenario, &run->arena);
    add_record(run, RECORD(HEADER, header, run->header));

    struct merger *merger = merger_new(scenario->agents, run->header->workload->catalog, 1);
    for (uint32_t agent = 0; agent < scenario->agents; agent++) {
        struct arena arena = {0};
        struct agent_seconds seconds =
            player_play(scenario, run->header, agent, &run->transactions, NULL, &arena);
        for (size_t second = 0; second < seconds.count; second++)
            assert_true(merger_add(merger, agent, seconds.items[second]));
        merger_retire(merger, agent);
        free(seconds.items);
        arena_clear(&arena);
    }
    add_seconds(run, merger);
    merger_free(merger);
    add_ending(run);
    return run;
}

void played_run_free(struct played_run *run)
{
    free(run->transactions.items);
    free(run->records);
    arena_clear(&run->arena);
    free(run);
}

struct summary *played_run_summary(const struct played_run *run, Pb__Window *window)
{
    Pb__Header header = *run->header;
    header.window = window;
    const Pb__Record *first = RECORD(HEADER, header, &header);
    struct summary *summary = summary_new();
    for (size_t i = 0; i < run->record_count; i++) {
        struct error error;
        if (!summary_add(summary, i == 0 ? first : run->records[i], &error))
            fail_msg("%s", error.message);
    }
    summary_conclude(summary);
    return summary;
}

bool played_run_write(const struct played_run *run, const char *folder, struct error *error)
{
    char *path = text_format("%s/" JOURNAL_FILE, folder);
    struct journal_writer *journal = journal_create(path, error);
    free(path);
    // A failure shows again when the journal is closed.
    for (size_t i = 0; journal && i < run->record_count; i++)
        journal_append(journal, run->records[i], error);
    return journal && journal_close(journal, error);
}
