#include "controller/figures/session_counts.h"

#include "common/base/clock.h"
#include "common/base/message.h"
#include "common/measure/catalog.h"
#include "controller/figures/summary.h"

#include <sys/param.h>

// The longest delay between a sample's timestamp and the counting of its sessions.
#define COUNTING_NS (500 * NS_PER_MS)

void session_counts_add_sample(struct session_counts *counts, const Pb__ServerSample *sample)
{
    struct session_count *count = &counts->endpoints[sample->endpoint];
    if (count->sessions == 0 && sample->sessions > 0 && sample->identity)
        *count = (struct session_count){sample->sessions, sample->own_sessions, sample->at_ns,
                                        message_clone(&sample->identity->base)};
}

void session_counts_fini(struct session_counts *counts)
{
    for (size_t i = 0; i < MAX_ENDPOINTS; i++)
        message_free(counts->endpoints[i].identity);
}

// The first moment at which the run may have closed some connections, because the load ended, a
// client finished, or an agent was lost.
static int64_t first_closing_ns(const struct summary *summary)
{
    int64_t at_ns = server_period_under_load(summary, 0, summary->counted.thinning_ns).end_ns;
    for (size_t i = 0; i < summary->agent_count; i++)
        if (summary->agents[i].loss)
            at_ns = MIN(at_ns, summary->agents[i].loss->at_ns);
    return at_ns;
}

static bool repeats_earlier(const struct session_counts *counts, size_t endpoint)
{
    for (size_t i = 0; i < endpoint; i++)
        if (server_is_same(counts->endpoints[i].identity, counts->endpoints[endpoint].identity))
            return true;
    return false;
}

enum connections_held session_counts_judge(const struct session_counts *counts,
                                           const struct summary *summary)
{
    const Pb__Header *header = summary->header;
    int64_t outage_ns = outages_first_start_ns(&summary->outages, header->n_servers);
    int64_t closing_ns = MIN(first_closing_ns(summary), outage_ns);
    // Our sessions can be recognised only by name, role and database. That fails if a script
    // changes application_name, or if several endpoints lead to one server.
    bool are_known = !catalog_scripts_mention(summary->workload, "application_name");
    for (size_t i = 0; i < header->n_servers; i++)
        are_known &= counts->endpoints[i].own_sessions > 1 && !repeats_earlier(counts, i);
    double most = 0, least = 0;
    for (size_t i = 0; i < header->n_servers; i++) {
        const struct session_count *count = &counts->endpoints[i];
        if (header->servers[i]->behind_pooler || count->sessions == 0 ||
            count->at_ns > closing_ns - COUNTING_NS)
            return HELD_UNKNOWN;
        if (repeats_earlier(counts, i))
            continue;
        // One session is the sampler's own. If our sessions cannot be recognised, any of the others
        // may be ours.
        most += (are_known ? count->own_sessions : count->sessions) - 1;
        least += (double)count->own_sessions - 1;
    }
    if (header->n_servers > 0 && most / header->connections < SERVER_AMPLE_COVERAGE)
        return HELD_TOO_FEW;
    bool held_all = least / header->connections >= SERVER_AMPLE_COVERAGE;
    return held_all && outage_ns == INT64_MAX ? HELD_THROUGHOUT : HELD_UNKNOWN;
}
