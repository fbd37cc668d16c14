#include "controller/search/near_hosts.h"

#include "controller/verdict/require.h"

#include <math.h>

// Each agent reports the p99 of all its transactions. The p99 of several agents together cannot be
// below the lowest of theirs. Returns 0 if no near host completed anything.
static double lowest_near_p99_us(const struct summary *summary, const struct network *network)
{
    double lowest_us = INFINITY;
    for (size_t i = 0; i < summary->agent_count; i++)
        if (!network->hosts[i].is_distant && summary->agents[i].status->transactions > 0)
            lowest_us = fmin(lowest_us, (double)summary->agents[i].status->latency_p99_us);
    return isinf(lowest_us) ? 0 : lowest_us;
}

// The best case for the near hosts is that the distant hosts ran all the slowest transactions. If
// the near hosts ran two thirds of them, their p90 is then the p60 of the whole fleet.
static double best_case_us(struct figure figure, const struct summary *summary,
                           const struct network *network)
{
    const Pb__Catalog *catalog = summary->catalog;
    bool is_leading = figure.type < catalog->n_types && catalog->types[figure.type]->is_leading;
    double distant_count = 0;
    for (size_t i = 0; i < summary->agent_count; i++) {
        const Pb__AgentStatus *status = summary->agents[i].status;
        if (network->hosts[i].is_distant)
            distant_count += (double)(is_leading ? status->leading_count : status->transactions);
    }
    const struct histogram *completed_us = figure_sample_us(figure, summary->measured);
    double count = (double)completed_us->spread.count;
    if (distant_count >= count)
        return 0;
    return (double)histogram_percentile(completed_us,
                                        figure.statistic * (1 - distant_count / count));
}

bool near_hosts_miss_rule(const char *rule, const struct verdict *verdict,
                          const struct network *network)
{
    const struct summary *summary = verdict->summary;
    const Pb__Catalog *catalog = summary->catalog;
    struct figure figure;
    double limit_us = 0;
    if (!require_is_percentile_limit(rule, verdict, &figure, &limit_us))
        return false;

    double least_us = best_case_us(figure, summary, network);
    // With groups, an agent reports only the highest p99 of any group.
    bool covers_all_types =
        catalog->n_groups == 0 && (figure.type >= catalog->n_types || catalog->n_types == 1);
    if (covers_all_types && figure.statistic >= 99)
        least_us = fmax(least_us, lowest_near_p99_us(summary, network));
    return least_us > limit_us;
}
