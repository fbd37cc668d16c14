#include "controller/figures/moves.h"

#include "common/base/text.h"

#include <math.h>

bool move_is_of_replica(const Pb__Header *header, const Pb__ServerMoved *move)
{
    return move->endpoint >= header->n_servers;
}

const Pb__ServerInfo *move_origin(const struct summary *summary, size_t index)
{
    const Pb__ServerMoved *move = summary->moves[index];
    while (index-- > 0)
        if (summary->moves[index]->endpoint == move->endpoint)
            return summary->moves[index]->server;
    const Pb__Header *header = summary->header;
    return move_is_of_replica(header, move) ? header->replicas[move->endpoint - header->n_servers]
                                            : header->servers[move->endpoint];
}

const char *server_name(const Pb__ServerInfo *server, struct arena *arena)
{
    const Pb__ServerIdentity *identity = server->identity;
    const char *address = identity && identity->address[0] ? identity->address : server->address;
    return identity && identity->cluster_name[0]
               ? arena_format(arena, "%s (cluster_name %s)", address, identity->cluster_name)
               : address;
}

static void add_failure(struct failures *failures, const struct outages *outages, int64_t at_ns)
{
    double tps = outages_tps_before(outages, at_ns);
    failures->rates_differ |= failures->count++ > 0 && tps != failures->tps_before;
    failures->tps_before = fmax(failures->tps_before, tps);
}

struct failures failures_find(const struct summary *summary)
{
    const struct outages *outages = &summary->outages;
    struct failures failures = {0};
    for (size_t i = 0; i < outages->count; i++)
        add_failure(&failures, outages, outages->merged[i].start_ns);
    // A change of server is noticed only some time after the failure. So it is used only if there
    // was no outage, as when a pooler hid the failover.
    for (size_t i = 0; i < summary->move_count && outages->count == 0; i++)
        if (!move_is_of_replica(summary->header, summary->moves[i]))
            add_failure(&failures, outages, summary->moves[i]->at_ns);
    return failures;
}
