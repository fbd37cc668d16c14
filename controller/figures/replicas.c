#include "controller/figures/replicas.h"

#include "controller/figures/timeline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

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

// Marks a replica as one whose lag cannot be measured. The flaw applied to its earlier samples too,
// so they are discarded.
static void discard_lags(struct replica_summary *replica, Pb__ReplicaFlaw flaw)
{
    free(replica->problem);
    memset(replica, 0, sizeof *replica);
    replica->is_flawed = true;
    replica->problem = text_format(
        "%s", flaw == PB__REPLICA_FLAW__SEVERAL_SERVERS
                  ? "its address leads to several servers, which may lag differently; give each "
                    "one a --replica of its own"
                  : "it has replayed WAL that --db never wrote, so it follows another server; name "
                    "a standby of --db");
}

static void add_state(struct replica_summary *replica, const Pb__ReplicaState *state)
{
    replica->oldest_unseen_us = state->oldest_unseen_us;
    if (state->problem[0] && !replica->problem)
        replica->problem = text_make_printable(text_format("%s", state->problem), false);
    // Several servers within a single second may just be a restart or a switch between standbys. So
    // count how many seconds in a row show them.
    replica->seconds_with_several_servers =
        state->has_several_servers ? replica->seconds_with_several_servers + 1 : 0;
    if (state->flaw != PB__REPLICA_FLAW__NO_FLAW)
        discard_lags(replica, state->flaw);
    else if (replica->seconds_with_several_servers > 1)
        discard_lags(replica, PB__REPLICA_FLAW__SEVERAL_SERVERS);
}

static bool takes_lags(const struct summary *summary, uint32_t replica)
{
    return replica < summary->header->n_replicas && !summary->replicas[replica].is_flawed;
}

void replicas_add_second(struct summary *summary, const Pb__Interval *interval)
{
    size_t count = summary->header->n_replicas;
    for (size_t i = 0; i < interval->n_replica_lags; i++)
        if (takes_lags(summary, interval->replica_lags[i]->replica))
            add_sample(summary, interval->replica_lags[i]);
    for (size_t i = 0; i < count; i++)
        summary->replicas[i].oldest_unseen_us = 0;
    for (size_t i = 0; i < interval->n_replica_states; i++) {
        const Pb__ReplicaState *state = interval->replica_states[i];
        if (takes_lags(summary, state->replica))
            add_state(&summary->replicas[state->replica], state);
    }
}

struct figure_value replica_lag_value(const struct summary *summary, size_t replica,
                                      double statistic)
{
    // If an agent was lost, so were the commits that it was still waiting to see, which are the
    // slowest ones. The value is then only a lower bound.
    const struct replica_summary *lags = &summary->replicas[replica];
    return censored_statistic((struct censored_times){&lags->seen_us, &lags->unseen_us,
                                                      .lacks_more = summary->measured->is_cut},
                              statistic);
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
        if (!takes_lags(summary, sample->replica))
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
