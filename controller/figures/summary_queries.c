#include "controller/figures/summary.h"

#include <sys/param.h>

struct leading_counts summary_leading_of(const struct summary *summary,
                                         const Pb__Interval *interval)
{
    struct leading_counts counts = {0};
    for (size_t i = 0; i < interval->n_tallies; i++) {
        const Pb__Tally *tally = interval->tallies[i];
        if (!summary->catalog->types[tally->type]->is_leading)
            continue;
        counts.all += outcomes_completed(tally->outcomes);
        if (span_counts(summary->measured, interval->second, tally))
            counts.measured += outcomes_completed(tally->outcomes);
    }
    return counts;
}

uint64_t summary_leading_in_second(const struct summary *summary, uint32_t second)
{
    return summary->latest_leading_counts[second % REMEMBERED_SECONDS];
}

static double recent_per_second(const struct summary *summary, const uint64_t *latest,
                                uint32_t seconds)
{
    uint32_t end = summary->order.next_second;
    seconds = MIN(seconds, MIN(end, REMEMBERED_SECONDS));
    uint64_t count = 0;
    for (uint32_t second = end - seconds; second < end; second++)
        count += latest[second % REMEMBERED_SECONDS];
    return row_throughput(&tps_row, (double)count, seconds);
}

double summary_recent_leading_tps(const struct summary *summary, uint32_t seconds)
{
    return recent_per_second(summary, summary->latest_leading_counts, seconds);
}

double summary_recent_tps(const struct summary *summary, uint32_t seconds)
{
    return recent_per_second(summary, summary->latest_completed, seconds);
}

double summary_tps(const struct summary *summary)
{
    return fmax(row_value(&tps_row, summary->measured).least, 0);
}

bool summary_latency_includes_queue(const struct summary *summary)
{
    return summary->workload->wait_scale > 0 || summary->workload->rate;
}

Pb__Outcomes summary_whole_run(const struct summary *summary)
{
    return span_type(summary->whole_run, ALL_TYPES)->measured.outcomes;
}

uint64_t summary_completed(const struct summary *summary)
{
    return outcomes_completed(&summary->all->measured.outcomes);
}

struct agent_counts summary_agent_counts(const struct summary *summary)
{
    struct agent_counts counts = {0};
    for (size_t i = 0; i < summary->agent_count; i++) {
        if (summary->agents[i].loss)
            counts.lost++;
        else if (summary->agents[i].endpoints_out)
            counts.in_outage++;
    }
    return counts;
}

const char *agent_state_name(enum agent_state state)
{
    return state == AGENT_FINISHED ? "finished" : state == AGENT_LOST ? "lost" : "unknown";
}

const struct endpoint_tally *summary_replica_tally(const struct summary *summary, size_t replica)
{
    return &summary->fleet->endpoints[summary->header->n_servers + replica];
}

bool summary_is_behind_pooler(const struct summary *summary)
{
    for (size_t i = 0; i < summary->header->n_servers; i++)
        if (summary->header->servers[i]->behind_pooler)
            return true;
    return false;
}
