#include "controller/figures/network.h"
#include "controller/verdict/rules.h"

#include <math.h>

static void observe_paths(struct finding *finding, const struct summary *summary,
                          const struct network *network)
{
    double farthest_us = NAN;
    for (size_t i = 0; i < summary->agent_count; i++)
        if (!summary->agents[i].spare)
            farthest_us = fmax(farthest_us, network->hosts[i].round_trip_us);
    if (!isnan(farthest_us))
        finding_observe(finding, "round trips of %s to %s",
                        text_latency((uint64_t)network->nearest_us).text,
                        text_latency((uint64_t)farthest_us).text);
    finding_observe(finding, "%zu cut%s", summary->outages.cut_count,
                    text_plural(summary->outages.cut_count));
}

static void judge_paths(struct finding *finding, const struct summary *summary,
                        const struct network *network, const char *troubles)
{
    bool is_spoiled = network->cut_decides || network->loss_decides;
    for (size_t i = 0; i < summary->outages.cut_count; i++)
        is_spoiled |= summary->outages.cuts[i].lost_connections;
    if (is_spoiled && !summary->header->allow_outages)
        finding_conclude(finding, FINDING_FAIL,
                         "Repair that host's network, or leave the host out. If you meant to test "
                         "this, pass --allow-outages.",
                         "%s", troubles);
    if (is_spoiled)
        finding_conclude(finding, FINDING_WARN,
                         "--allow-outages allows that, and the figures include it.", "%s",
                         troubles);
    finding_conclude(finding, FINDING_WARN,
                     network->distance_decides
                         ? "The slowest transactions are that host's. Leave it out, or use hosts "
                           "that are equally near."
                         : "Look at that host's network, or leave the host out.",
                     "%s", troubles);
    finding->is_urgent = network->distance_decides;
}

static void judge_links(struct finding *finding, const struct summary *summary)
{
    const struct agent_summary *worst = NULL;
    size_t count = 0;
    for (const struct agent_summary *agent = summary->agents;
         agent < summary->agents + summary->agent_count; agent++) {
        count += agent->link_down_s > 0;
        if (agent->link_down_s > (worst ? worst->link_down_s : 0))
            worst = agent;
    }
    if (!worst)
        return;
    finding_observe(finding, "%zu link%s down for a time", count, text_plural(count));
    finding_conclude(finding, FINDING_WARN,
                     "All its reports arrived later, so this changes no figure.",
                     "the link to host %s was down for %.1f s%s", worst->plan->name,
                     worst->link_down_s, count > 1 ? ", the longest of several hosts" : "");
}

void rules_judge_network(struct verdict *verdict, const struct summary *summary)
{
    bool has_paths_to_compare = summary->agent_count > 1 && !summary->workload->simulated;
    if (!has_paths_to_compare && summary->link_down_count == 0)
        return;
    struct finding *finding =
        finding_add(verdict, FINDING_SOUND, "network",
                    "no host is cut off, loses packets, or is much farther away than the others");
    struct arena arena = {0};
    struct network network = network_of(summary, &arena);
    observe_paths(finding, summary, &network);
    if (network.troubled_count > 0)
        judge_paths(finding, summary, &network, network_describe(summary, &network, &arena));
    judge_links(finding, summary);
    arena_clear(&arena);
}
