#include "controller/figures/replicas.h"

#include "controller/figures/timeline.h"

#include <math.h>
#include <stdlib.h>

struct replica_summary *replicas_new(const Pb__Header *header)
{
    return header->n_replicas ? memory_map(header->n_replicas * sizeof(struct replica_summary))
                              : NULL;
}

void replicas_free(struct replica_summary *replicas, const Pb__Header *header)
{
    if (!replicas)
        return;
    for (size_t i = 0; i < header->n_replicas; i++)
        free(replicas[i].problem);
    memory_unmap(replicas, header->n_replicas * sizeof *replicas);
}

static void add_sample(struct summary *summary, const Pb__ReplicaLag *sample)
{
    struct replica_summary *replica = &summary->replicas[sample->replica];
    int64_t at_ns = (int64_t)sample->committed_at_us * NS_PER_US;
    if (at_ns >= summary->from_ns && at_ns < summary->until_ns) {
        replica->samples++;
        histogram_record_many(sample->unseen ? &replica->unseen_us : &replica->seen_us,
                              sample->lag_us, sample->commits);
        histogram_record_many(&replica->lag_us, sample->lag_us, sample->commits);
    } else if (!sample->unseen) {
        histogram_record_many(&replica->outside_us, sample->lag_us, sample->commits);
    }
}

void replicas_add_second(struct summary *summary, const Pb__Interval *interval)
{
    size_t count = summary->header->n_replicas;
    for (size_t i = 0; i < interval->n_replica_lags; i++)
        if (interval->replica_lags[i]->replica < count)
            add_sample(summary, interval->replica_lags[i]);
    for (size_t i = 0; i < count; i++)
        summary->replicas[i].oldest_unseen_us = 0;
    for (size_t i = 0; i < interval->n_replica_states; i++) {
        const Pb__ReplicaState *state = interval->replica_states[i];
        if (state->replica >= count)
            continue;
        struct replica_summary *replica = &summary->replicas[state->replica];
        replica->oldest_unseen_us = state->oldest_unseen_us;
        if (state->problem[0] && !replica->problem)
            replica->problem = text_make_printable(text_format("%s", state->problem), false);
    }
}

// An agent that did not finish took the commits that it still looked for with it: the slowest.
static bool lacks_samples(const struct summary *summary)
{
    for (size_t i = 0; i < summary->agent_count; i++)
        if (summary->agents[i].state != AGENT_FINISHED && !summary->agents[i].spare)
            return true;
    return false;
}

struct lag_bound replica_lag_percentile(const struct summary *summary, size_t replica,
                                        double percent)
{
    const struct replica_summary *figures = &summary->replicas[replica];
    double seen = (double)figures->seen_us.spread.count;
    double all = (double)figures->lag_us.spread.count;
    if (all == 0)
        return (struct lag_bound){0};
    double least_us = (double)histogram_percentile(&figures->lag_us, percent);
    double percent_of_seen = seen > 0 ? percent * (all / seen) : INFINITY;
    double most_us = INFINITY;
    if (percent_of_seen <= 100 && !lacks_samples(summary))
        most_us = fmax(least_us, (double)histogram_percentile(&figures->seen_us, percent_of_seen));
    return (struct lag_bound){true, {least_us, most_us > least_us}, most_us};
}

struct lag_bound replicas_worst_lag(const struct summary *summary, double percent)
{
    struct lag_bound worst = {.exists = summary->header->n_replicas > 0};
    for (size_t replica = 0; replica < summary->header->n_replicas; replica++) {
        struct lag_bound bound = replica_lag_percentile(summary, replica, percent);
        worst.exists &= bound.exists;
        worst.least.us = fmax(worst.least.us, bound.least.us);
        worst.most_us = fmax(worst.most_us, bound.most_us);
    }
    worst.least.at_least = worst.most_us > worst.least.us;
    return worst;
}

struct lag_series *lag_series_new(const struct summary *summary, struct arena *arena)
{
    size_t seconds = summary->order.next_second;
    struct lag_series *series = arena_new(arena, summary->header->n_replicas, sizeof *series);
    for (size_t i = 0; i < summary->header->n_replicas; i++)
        series[i] = (struct lag_series){values_new(arena, seconds), values_new(arena, seconds),
                                        values_new(arena, seconds)};
    return series;
}

void lag_series_add(struct lag_series *series, const struct summary *summary,
                    const Pb__Interval *interval)
{
    for (size_t i = 0; i < interval->n_replica_lags; i++) {
        const Pb__ReplicaLag *sample = interval->replica_lags[i];
        if (sample->replica >= summary->header->n_replicas)
            continue;
        struct lag_series *line = &series[sample->replica];
        size_t second = sample->committed_at_us / (NS_PER_S / NS_PER_US);
        double lag_us = (double)sample->lag_us, commits = (double)sample->commits;
        if (isnan(line->commits[second]))
            line->commits[second] = line->mean_us[second] = 0;
        line->commits[second] += commits;
        line->mean_us[second] += (lag_us - line->mean_us[second]) * commits / line->commits[second];
        line->max_us[second] = fmax(line->max_us[second], lag_us);
    }
}
