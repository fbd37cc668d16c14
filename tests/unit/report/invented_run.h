// Journal records of a run that never took place. They live in the arena.
#pragma once

#include "common/base/clock.h"
#include "common/base/message.h"
#include "common/base/text.h"
#include "common/measure/interval.h"
#include "common/tpcc/tpcc.h"
#include "controller/figures/summary.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    INVENTED_WAREHOUSES_PER_AGENT = 10
};

static inline void add_invented(struct summary *summary, const Pb__Record *record)
{
    struct error error;
    if (!summary_add(summary, record, &error)) {
        fprintf(stderr, "%s\n", error.message);
        abort();
    }
}

static inline Pb__Header *invent_header(struct arena *arena, uint32_t agents, int64_t warmup_ns,
                                        int64_t duration_ns)
{
    Pb__Header *header = message_new(arena, &pb__header__descriptor);
    header->workload = message_new(arena, &pb__workload__descriptor);
    header->workload->catalog = tpcc_catalog();
    header->workload->units = agents * INVENTED_WAREHOUSES_PER_AGENT;
    header->workload->wait_scale = 1;
    header->workload->deck = arena_new(arena, TRANSACTION_TYPES, sizeof(uint32_t));
    for (size_t type = 0; type < TRANSACTION_TYPES; type++)
        header->workload->deck[header->workload->n_deck++] = tpcc_rules[type].cards;
    header->workload->warmup_ns = warmup_ns;
    header->workload->duration_ns = duration_ns;
    header->workload->drain_limit_ns = 30 * NS_PER_S;
    header->connections = 4 * agents;
    header->n_agents = agents;
    header->agents = arena_new(arena, agents, sizeof(Pb__AgentPlan *));
    for (uint32_t agent = 0; agent < agents; agent++) {
        Pb__AgentPlan *plan = message_new(arena, &pb__agent_plan__descriptor);
        plan->name = arena_format(arena, "agent-%u", agent + 1);
        plan->share = message_new(arena, &pb__share__descriptor);
        plan->share->first_unit = agent * INVENTED_WAREHOUSES_PER_AGENT + 1;
        plan->share->last_unit = (agent + 1) * INVENTED_WAREHOUSES_PER_AGENT;
        header->agents[agent] = plan;
    }
    return header;
}

static inline void invent_commits(struct tally *tally, uint64_t count, uint64_t latency_us)
{
    tally->outcomes.committed += count;
    tally->time.database_us += count * latency_us;
    for (uint64_t i = 0; i < count; i++)
        histogram_record(&tally->latency_us, latency_us);
}

// Work that was given up at that age. Agents put it in the measured tally, also in the drain.
static inline void invent_undone(struct tally *tally, uint64_t count, uint64_t age_us)
{
    histogram_record_many(&tally->undone_us, age_us, count);
}

static inline void invent_skipped(struct tally *tally, uint64_t count, uint64_t age_us)
{
    tally->outcomes.skipped += count;
    histogram_record_many(&tally->skipped_us, age_us, count);
    invent_undone(tally, count, age_us);
}

// These are written off at the moment that the load ends.
static inline void invent_backlog(struct interval *interval, size_t type, uint64_t count,
                                  uint64_t age_us)
{
    interval->unmeasured[type].outcomes.backlog += count;
    histogram_record_many(&interval->backlog_us, age_us, count);
    histogram_record_many(&interval->measured[type].open_at_end_us, age_us, count);
    invent_undone(&interval->measured[type], count, age_us);
}

// Empties the interval.
static inline Pb__Record *invent_second(struct arena *arena, struct interval *interval,
                                        uint32_t second)
{
    Pb__Record *record = message_new(arena, &pb__record__descriptor);
    record->kind_case = PB__RECORD__KIND_INTERVAL;
    record->interval = interval_to_message(interval, second, arena);
    interval_reset(interval);
    return record;
}

static inline Pb__Record *invent_loss(struct arena *arena, uint32_t agent)
{
    Pb__Record *record = message_new(arena, &pb__record__descriptor);
    record->kind_case = PB__RECORD__KIND_AGENT_LOST;
    record->agent_lost = message_new(arena, &pb__agent_lost__descriptor);
    record->agent_lost->agent = agent;
    return record;
}

static inline Pb__Record *invent_outage(struct arena *arena, uint32_t agent, uint32_t endpoint,
                                        bool over)
{
    Pb__Record *record = message_new(arena, &pb__record__descriptor);
    record->kind_case = PB__RECORD__KIND_OUTAGE;
    record->outage = message_new(arena, &pb__outage__descriptor);
    record->outage->agent = agent;
    record->outage->endpoint = endpoint;
    record->outage->over = over;
    return record;
}

static inline Pb__Record *invent_stop(struct arena *arena, int64_t at_ns)
{
    Pb__Record *record = message_new(arena, &pb__record__descriptor);
    record->kind_case = PB__RECORD__KIND_STOPPED;
    record->stopped = message_new(arena, &pb__stopped__descriptor);
    record->stopped->at_ns = at_ns;
    return record;
}

static inline struct summary *invent_summary(Pb__Header *header)
{
    Pb__Record record = PB__RECORD__INIT;
    record.kind_case = PB__RECORD__KIND_HEADER;
    record.header = header;
    struct summary *summary = summary_new();
    add_invented(summary, &record);
    return summary;
}

static inline Pb__Record *invent_finish(struct arena *arena, uint32_t agent,
                                        Pb__AgentStatus *status, Pb__Reconciliation *reconciliation)
{
    Pb__Record *record = message_new(arena, &pb__record__descriptor);
    record->kind_case = PB__RECORD__KIND_AGENT_FINISHED;
    record->agent_finished = message_new(arena, &pb__agent_finished__descriptor);
    record->agent_finished->agent = agent;
    record->agent_finished->report = message_new(arena, &pb__run_finished__descriptor);
    record->agent_finished->report->status = status;
    record->agent_finished->report->reconciliation = reconciliation;
    return record;
}

static inline Pb__Record *invent_end(struct arena *arena)
{
    Pb__Record *record = message_new(arena, &pb__record__descriptor);
    record->kind_case = PB__RECORD__KIND_END;
    record->end = message_new(arena, &pb__end__descriptor);
    return record;
}
