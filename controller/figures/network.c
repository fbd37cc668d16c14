#include "controller/figures/network.h"

#include "common/base/text.h"

#include <math.h>
#include <stdlib.h>

// A host can be distant only if its round trip to the database is at least this much longer than
// the nearest host's, and also at least twice as long.
#define DISTANT_US 1000.0
// A distant host's extra round trip matters if it is at least MATERIAL_SHARE of the median database
// time. It also matters if the host's mean database time is over MATERIAL_FACTOR times that of the
// near hosts, as when each transaction makes many round trips.
#define MATERIAL_SHARE 0.1
#define MATERIAL_FACTOR 1.2
// A distant or lossy host is blamed for the run's p99 latency if its own p99 is at least
// DECIDING_FACTOR times the highest of the healthy hosts. A distant host is also blamed if its p99
// is above theirs and its extra round trip is at least DECIDING_SHARE of that p99.
#define DECIDING_FACTOR 1.5
#define DECIDING_SHARE 0.2
// A host loses packets if at least LOSSY_SHARE of its transactions needed a TCP retransmission, and
// its share is at least LOSSY_FACTOR times that of the healthy hosts.
#define LOSSY_SHARE 0.005
#define LOSSY_FACTOR 4

enum {
    FEWEST_RETRANSMISSIONS = 5,
    MOST_NAMED_HOSTS = 3,
};

static double retransmitted_share(const Pb__AgentStatus *status)
{
    return (double)status->retransmitted / fmax((double)status->transactions, 1);
}

static bool is_far(const struct network *network, size_t agent)
{
    double excess_us = network->hosts[agent].round_trip_us - network->nearest_us;
    return excess_us >= fmax(DISTANT_US, network->nearest_us);
}

static void find_distant_hosts(struct network *network, const struct summary *summary)
{
    double near_us = 0, near_count = 0;
    for (size_t i = 0; i < summary->agent_count; i++) {
        const Pb__AgentStatus *status = summary->agents[i].status;
        near_us += is_far(network, i) ? 0 : (double)status->time->database_us;
        near_count += is_far(network, i) ? 0 : (double)status->transactions;
    }
    double typical_us =
        (double)histogram_percentile(&summary->all->measured.parts_us[PART_DATABASE], 50);
    for (size_t i = 0; i < summary->agent_count; i++) {
        const Pb__AgentStatus *status = summary->agents[i].status;
        struct host_network *host = &network->hosts[i];
        host->is_distant =
            !summary->agents[i].spare && is_far(network, i) &&
            (host->round_trip_us - network->nearest_us >= MATERIAL_SHARE * typical_us ||
             (double)status->time->database_us * near_count >
                 MATERIAL_FACTOR * near_us * (double)status->transactions);
    }
}

static bool exceeds_share(const struct network *network, const struct summary *summary,
                          size_t agent, double healthy_share)
{
    const Pb__AgentStatus *status = summary->agents[agent].status;
    // Each time a host is cut off from the database, each of its connections retransmits a request.
    // Those retransmissions are no sign of packet loss.
    double expected =
        (double)network->hosts[agent].cut_count * summary->agents[agent].plan->share->connections;
    return (double)status->retransmitted >= FEWEST_RETRANSMISSIONS + expected &&
           retransmitted_share(status) >= fmax(LOSSY_SHARE, LOSSY_FACTOR * healthy_share);
}

// Marks the hosts that retransmit far more than the others. The best host alone would be a poor
// baseline, since it may just have been lucky. So the baseline pools all hosts that do not stand
// out from the best.
static void find_lossy_hosts(struct network *network, const struct summary *summary)
{
    double best_share = INFINITY, retransmitted = 0, transactions = 0;
    for (size_t i = 0; i < summary->agent_count; i++)
        if (summary->agents[i].status->transactions > 0)
            best_share = fmin(best_share, retransmitted_share(summary->agents[i].status));
    for (size_t i = 0; i < summary->agent_count; i++) {
        if (exceeds_share(network, summary, i, best_share))
            continue;
        retransmitted += (double)summary->agents[i].status->retransmitted;
        transactions += (double)summary->agents[i].status->transactions;
    }
    double healthy_share = fmax(best_share, retransmitted / fmax(transactions, 1));
    for (size_t i = 0; i < summary->agent_count; i++)
        network->hosts[i].loses_packets = exceeds_share(network, summary, i, healthy_share);
}

static void add_cuts(struct network *network, const struct summary *summary)
{
    const struct outages *outages = &summary->outages;
    for (const struct outage *cut = outages->cuts; cut && cut < outages->cuts + outages->cut_count;
         cut++) {
        struct host_network *host = &network->hosts[cut->agent];
        host->first_cut = host->cut_count++ == 0 ? cut : host->first_cut;
        host->cut_s += clock_seconds(cut->end_ns - cut->start_ns);
        network->cut_decides |= cut->end_ns > summary->from_ns && cut->start_ns < summary->to_ns;
    }
}

static void find_deciding_hosts(struct network *network, const struct summary *summary)
{
    double others_p99_us = 0;
    for (size_t i = 0; i < summary->agent_count; i++)
        if (!network->hosts[i].is_distant && !network->hosts[i].loses_packets)
            others_p99_us = fmax(others_p99_us, (double)summary->agents[i].status->latency_p99_us);
    for (size_t i = 0; i < summary->agent_count; i++) {
        const struct host_network *host = &network->hosts[i];
        double p99_us = (double)summary->agents[i].status->latency_p99_us;
        bool stands_out = p99_us >= DECIDING_FACTOR * others_p99_us;
        network->loss_decides |= host->loses_packets && stands_out;
        network->distance_decides |=
            host->is_distant && p99_us > others_p99_us &&
            (stands_out || host->round_trip_us - network->nearest_us >= DECIDING_SHARE * p99_us);
    }
}

struct network network_of(const struct summary *summary, struct arena *arena)
{
    struct network network = {arena_new(arena, summary->agent_count, sizeof *network.hosts),
                              .nearest_us = NAN};
    for (size_t i = 0; i < summary->agent_count; i++) {
        const Pb__Path *path = summary->agents[i].plan->path;
        network.hosts[i].round_trip_us =
            path && path->round_trip_ns > 0 ? (double)path->round_trip_ns / NS_PER_US : NAN;
        if (!summary->agents[i].spare)
            network.nearest_us = fmin(network.nearest_us, network.hosts[i].round_trip_us);
    }
    add_cuts(&network, summary);
    find_distant_hosts(&network, summary);
    find_lossy_hosts(&network, summary);
    find_deciding_hosts(&network, summary);
    for (const struct host_network *host = network.hosts;
         host < network.hosts + summary->agent_count; host++)
        network.troubled_count += host->is_distant || host->loses_packets || host->cut_count > 0;
    return network;
}

bool network_decides(const struct summary *summary)
{
    struct arena arena = {0};
    struct network network = network_of(summary, &arena);
    arena_clear(&arena);
    return network.distance_decides || network.loss_decides || network.cut_decides;
}

static const char *describe_cuts(const struct host_network *host, struct arena *arena)
{
    const struct outage *cut = host->first_cut;
    double from_s = clock_seconds(cut->start_ns);
    if (host->cut_count > 1)
        return arena_format(arena, "was cut off %zu times, for %.1f s in all, first at %.1f s",
                            host->cut_count, host->cut_s, from_s);
    const char *what = cut->lost_connections ? "had an outage" : "was cut off";
    if (!cut->over)
        return arena_format(arena, "%s from %.1f s on, and did not come back", what, from_s);
    return arena_format(arena, "%s for %.1f s from %.1f s", what, host->cut_s, from_s);
}

const char *network_describe_host(const struct summary *summary, const struct network *network,
                                  size_t agent, struct arena *arena)
{
    const struct host_network *host = &network->hosts[agent];
    if (host->cut_count > 0)
        return describe_cuts(host, arena);
    if (host->loses_packets)
        return arena_format(arena, "loses packets, which held up %.1f%% of its transactions",
                            100 * fmin(retransmitted_share(summary->agents[agent].status), 1));
    if (!host->is_distant)
        return NULL;
    return arena_format(arena, "has a round trip of %s, where the nearest host has %s",
                        text_latency((uint64_t)host->round_trip_us).text,
                        text_latency((uint64_t)network->nearest_us).text);
}

const char *network_describe(const struct summary *summary, const struct network *network,
                             struct arena *arena)
{
    const char *text = NULL;
    size_t named = 0;
    // Go through the hosts twice, to name those that were cut off before the others.
    for (size_t i = 0; i < 2 * summary->agent_count && named < MOST_NAMED_HOSTS; i++) {
        size_t agent = i % summary->agent_count;
        const char *clause = network_describe_host(summary, network, agent, arena);
        if (!clause || (network->hosts[agent].cut_count > 0) != (i == agent))
            continue;
        text = arena_format(arena, "%s%shost %s %s", text ? text : "", text ? "; " : "",
                            summary->agents[agent].plan->name, clause);
        named++;
    }
    if (network->troubled_count > named)
        text = arena_format(arena, "%s; and %zu more", text, network->troubled_count - named);
    return text;
}
