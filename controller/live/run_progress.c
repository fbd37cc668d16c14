#include "controller/live/run_progress.h"

#include "common/base/clock.h"
#include "common/base/message.h"

#include <math.h>
#include <stdlib.h>

struct run_progress *run_progress_new(const Pb__Header *header)
{
    struct run_progress *progress = memory_map(sizeof *progress);
    progress->header = message_clone(&header->base);
    progress->at_ns = -1;
    progress->end_ns = header->workload->warmup_ns + header->workload->duration_ns;
    progress->agents = memory_new(header->n_agents + 1, sizeof *progress->agents);
    for (size_t agent = 0; agent < header->n_agents; agent++)
        progress->agents[agent].plan = progress->header->agents[agent];
    progress->whole_run = interval_new(TRANSACTION_TYPES, 0);
    for (size_t type = 0; type < TRANSACTION_TYPES; type++)
        tally_init(&progress->phase[type]);
    return progress;
}

void run_progress_free(struct run_progress *progress)
{
    if (!progress)
        return;
    interval_free(progress->whole_run);
    free(progress->agents);
    message_free(progress->header);
    memory_unmap(progress, sizeof *progress);
}

static void add_to_whole_run(struct interval *whole_run, const Pb__Interval *interval)
{
    Pb__Interval rest = *interval;
    rest.n_tallies = 0;
    interval_add_message(whole_run, &rest);
    for (size_t i = 0; i < interval->n_tallies; i++)
        tally_add_message(&whole_run->unmeasured[interval->tallies[i]->type], interval->tallies[i]);
}

static void add_interval(struct run_progress *progress, const Pb__Interval *interval)
{
    int64_t start_ns = interval->second * NS_PER_S;
    if (!progress->phase_is_measured &&
        start_ns + NS_PER_S > progress->header->workload->warmup_ns) {
        progress->phase_is_measured = true;
        for (size_t type = 0; type < TRANSACTION_TYPES; type++)
            tally_reset(&progress->phase[type]);
    }
    uint64_t new_orders = 0;
    for (size_t i = 0; i < interval->n_tallies; i++) {
        const Pb__Tally *tally = interval->tallies[i];
        if (tally->type == TRANSACTION_NEW_ORDER)
            new_orders += outcomes_completed(tally->outcomes);
        if (!progress->phase_is_measured || (tally->measured && start_ns < progress->end_ns))
            tally_add_message(&progress->phase[tally->type], tally);
    }
    progress->new_orders[interval->second % CHART_SECONDS] = new_orders;
    progress->seconds = interval->second + 1;
    add_to_whole_run(progress->whole_run, interval);
}

static void add_outage(struct run_progress *progress, const Pb__Outage *outage)
{
    if (outage->agent >= progress->header->n_agents || outage->endpoint >= MAX_ENDPOINTS)
        return;
    uint64_t bit = UINT64_C(1) << outage->endpoint;
    uint64_t *endpoints_out = &progress->agents[outage->agent].endpoints_out;
    *endpoints_out = outage->over ? *endpoints_out & ~bit : *endpoints_out | bit;
}

void run_progress_add(struct run_progress *progress, const Pb__Record *record)
{
    switch (record->kind_case) {
    case PB__RECORD__KIND_INTERVAL:
        add_interval(progress, record->interval);
        break;
    case PB__RECORD__KIND_AGENT_LOST:
        if (record->agent_lost->agent < progress->header->n_agents)
            progress->agents[record->agent_lost->agent].lost = true;
        break;
    case PB__RECORD__KIND_OUTAGE:
        add_outage(progress, record->outage);
        break;
    case PB__RECORD__KIND_STOPPED:
        if (record->stopped->at_ns < progress->end_ns)
            progress->end_ns = record->stopped->at_ns;
        break;
    case PB__RECORD__KIND_END:
        progress->finished = true;
        break;
    default:
        break;
    }
}

void run_progress_set_status(struct run_progress *progress, const Pb__AgentStatus *status)
{
    if (status->agent >= progress->header->n_agents)
        return;
    Pb__AgentStatus *kept = &progress->agents[status->agent].status;
    *kept = *status;
    kept->base = (ProtobufCMessage){0};
    kept->n_loops = 0;
    kept->loops = NULL;
    kept->time = NULL;
}

struct phase_progress run_progress_phase(const struct run_progress *progress)
{
    const Pb__Workload *workload = progress->header->workload;
    int64_t at_ns = progress->at_ns;
    int64_t end_ns = progress->end_ns;
    if (progress->finished)
        return (struct phase_progress){.phase = PHASE_FINISHED};
    if (at_ns < 0)
        return (struct phase_progress){.phase = PHASE_STARTING};
    if (at_ns >= end_ns)
        return (struct phase_progress){PHASE_DRAINING, workload->drain_limit_ns,
                                       end_ns + workload->drain_limit_ns - at_ns};
    if (at_ns < workload->warmup_ns) {
        int64_t length_ns = end_ns < workload->warmup_ns ? end_ns : workload->warmup_ns;
        return (struct phase_progress){PHASE_WARMUP, length_ns, length_ns - at_ns};
    }
    return (struct phase_progress){PHASE_MEASURING, end_ns - workload->warmup_ns, end_ns - at_ns};
}

const char *run_phase_name(enum run_phase phase)
{
    static const char *const names[] = {"starting", "warm-up", "measuring", "draining", "finished"};
    return names[phase];
}

double run_progress_recent_nopm(const struct run_progress *progress)
{
    uint32_t seconds = progress->seconds < RECENT_SECONDS ? progress->seconds : RECENT_SECONDS;
    uint64_t new_orders = 0;
    for (uint32_t second = progress->seconds - seconds; second < progress->seconds; second++)
        new_orders += progress->new_orders[second % CHART_SECONDS];
    return seconds ? 60.0 * (double)new_orders / seconds : NAN;
}

double run_progress_measured_nopm(const struct run_progress *progress)
{
    int64_t merged_ns = progress->seconds * NS_PER_S;
    int64_t measured_ns = (merged_ns < progress->end_ns ? merged_ns : progress->end_ns) -
                          progress->header->workload->warmup_ns;
    uint64_t new_orders = outcomes_completed(&progress->phase[TRANSACTION_NEW_ORDER].outcomes);
    return measured_ns > 0 ? 60.0 * (double)new_orders / clock_seconds(measured_ns) : NAN;
}

double run_progress_efficiency(const struct run_progress *progress)
{
    const Pb__Workload *workload = progress->header->workload;
    if (workload->wait_scale != 1 || !tpcc_is_standard_deck(workload->deck))
        return NAN;
    return 100 * run_progress_measured_nopm(progress) / (TPCC_MAX_NOPM * workload->units);
}

Pb__Outcomes run_progress_outcomes(const struct run_progress *progress)
{
    Pb__Outcomes outcomes = PB__OUTCOMES__INIT;
    for (size_t type = 0; type < TRANSACTION_TYPES; type++)
        message_add_counters(&outcomes, &progress->whole_run->unmeasured[type].outcomes);
    return outcomes;
}

struct agent_counts run_progress_agent_counts(const struct run_progress *progress)
{
    struct agent_counts counts = {0};
    for (size_t agent = 0; agent < progress->header->n_agents; agent++) {
        if (progress->agents[agent].lost)
            counts.lost++;
        else if (progress->agents[agent].endpoints_out)
            counts.in_outage++;
    }
    return counts;
}
