#include "controller/figures/cuts.h"

#include "controller/figures/summary.h"

#include <stdlib.h>
#include <sys/param.h>

// After an outage of the database, one agent may reconnect this much later than the others without
// having a network fault.
#define SLOW_RETURN_NS (3 * NS_PER_S)
// A time in which no agent committed is significant if the usual rate would have produced at least
// this many commits in it. Chance cannot explain that, even if the suspect host did half of the
// work.
#define TELLING_COMMITS 30
// If the other hosts averaged at least this many commits each, a host with none was cut off, and
// not merely idle.
#define TELLING_COMMITS_PER_HOST 10

static int64_t end_of(const struct outage_report *report, int64_t run_end_ns)
{
    return report->end_ns == INT64_MAX ? MAX(run_end_ns, report->start_ns) : report->end_ns;
}

// When the fleet first committed on the endpoint strictly between two moments; `to_ns` if never.
static int64_t first_commit_ns(const struct outages *outages, uint32_t endpoint, int64_t from_ns,
                               int64_t to_ns)
{
    int64_t recorded_ns = (int64_t)outages->second_count * NS_PER_S;
    for (int64_t slot = MAX(from_ns, 0) / SERVICE_SLOT_NS + 1;
         endpoint < outages->served_endpoints &&
         (slot + 1) * SERVICE_SLOT_NS <= MIN(to_ns, recorded_ns);
         slot++) {
        size_t second = (size_t)slot / SERVICE_SLOTS;
        uint64_t served = outages->served_by_second[second * outages->served_endpoints + endpoint];
        if (served >> slot % SERVICE_SLOTS & 1)
            return slot * SERVICE_SLOT_NS;
    }
    return to_ns;
}

static void mark_stricken(const struct outage_reports *list, uint32_t endpoint, int64_t from_ns,
                          int64_t to_ns, bool *is_stricken)
{
    for (const struct outage_report *each = list->items; each && each < list->items + list->count;
         each++)
        is_stricken[each->agent] |=
            each->endpoint == endpoint && each->start_ns <= to_ns && from_ns < each->end_ns;
}

struct census {
    // The agents that had an outage or a stalled path to the database in the period examined.
    size_t stricken;
    size_t spared; // The other agents, except those that had no work or were already lost.
};

static struct census take_census(const struct outages *outages, uint32_t endpoint, int64_t from_ns,
                                 int64_t to_ns)
{
    bool is_stricken[MAX_AGENTS] = {0};
    mark_stricken(&outages->reports, endpoint, from_ns, to_ns, is_stricken);
    mark_stricken(&outages->path_stalls, endpoint, from_ns, to_ns, is_stricken);
    struct census census = {0};
    for (size_t i = 0; i < outages->summary->agent_count; i++) {
        const struct agent_summary *agent = &outages->summary->agents[i];
        census.stricken += is_stricken[i];
        census.spared +=
            !is_stricken[i] && !agent->spare && !(agent->loss && agent->loss->at_ns <= to_ns);
    }
    return census;
}

// Counts the transactions that all agents completed in the seconds that overlap the time from
// `from_ns` to `to_ns`.
static double count_completed(const struct outages *outages, int64_t from_ns, int64_t to_ns)
{
    double completed = 0;
    for (size_t second = (size_t)(from_ns / NS_PER_S);
         second < outages->second_count && (int64_t)second * NS_PER_S < to_ns; second++)
        completed += outages->completed_by_second[second];
    return completed;
}

// Whether the trouble that one agent reported began for the whole fleet. That is so if no other
// agent was spared, or if the fleet committed nothing for significantly long, since an agent that
// merely waits for replies reports nothing. `served_ns` is the fleet's first commit after the
// report began.
static bool began_for_all(const struct outages *outages, const struct outage_report *report,
                          int64_t served_ns)
{
    int64_t silence_ns = served_ns - report->start_ns;
    return take_census(outages, report->endpoint, report->start_ns, served_ns - SERVICE_SLOT_NS)
                   .spared == 0 ||
           (silence_ns >= SHORTEST_STALL_NS &&
            outages_mean_tps_before(outages, report->start_ns) * clock_seconds(silence_ns) >=
                TELLING_COMMITS);
}

// Whether the database served other hosts while this one reported trouble. The trouble may begin as
// an outage for all, from which only this host did not come back. Then it must last clearly longer
// than a slow reconnection. With kept connections, TCP's exponential backoff can add as much time
// again as the outage took.
static bool others_were_served(const struct outages *outages, const struct outage_report *report,
                               int64_t end_ns, bool kept_connections)
{
    int64_t from_ns = first_commit_ns(outages, report->endpoint, report->start_ns, end_ns);
    int64_t middle_ns = from_ns + (end_ns - from_ns) / 2;
    if (first_commit_ns(outages, report->endpoint, middle_ns, end_ns) == end_ns)
        return false;
    size_t spared = take_census(outages, report->endpoint, middle_ns, middle_ns).spared;
    if (spared == 0 || !began_for_all(outages, report, from_ns))
        return spared > 0;
    int64_t backoff_ns = kept_connections ? from_ns - report->start_ns : 0;
    return end_ns - from_ns >= SLOW_RETURN_NS + backoff_ns &&
           count_completed(outages, from_ns, end_ns) >= TELLING_COMMITS_PER_HOST * (double)spared;
}

static bool stall_is_cut(const struct outages *outages, const struct outage_report *stall)
{
    if (usual_latency_explains(outages->summary, stall->start_ns, stall->end_ns, stall->over))
        return false;
    int64_t middle_ns = stall->start_ns + (stall->end_ns - stall->start_ns) / 2;
    return others_were_served(outages, stall, stall->end_ns, true) ||
           (stall->link_was_down &&
            take_census(outages, stall->endpoint, middle_ns, middle_ns).stricken == 1);
}

static bool outage_is_cut(const struct outages *outages, const struct outage_report *report,
                          int64_t end_ns)
{
    const struct outage_reports *stalls = &outages->path_stalls;
    for (const struct outage_report *each = stalls->items;
         each && each < stalls->items + stalls->count; each++)
        if (each->is_cut && each->agent == report->agent && each->endpoint == report->endpoint &&
            each->start_ns <= end_ns && report->start_ns <= each->end_ns)
            return true;
    // When a worker node of a distributed database is down, only the agents whose rows it holds
    // have an outage. That looks like a network partition but is none, so clusters are left out.
    const Pb__Header *header = outages->summary->header;
    return report->endpoint < header->n_servers && !header->servers[report->endpoint]->cluster &&
           end_ns - report->start_ns >= SHORTEST_STALL_NS &&
           others_were_served(outages, report, end_ns, false);
}

static void add_cut(struct outages *outages, const struct outage_report *report, int64_t end_ns,
                    bool lost_connections)
{
    outages->cuts[outages->cut_count++] = (struct outage){report->start_ns,
                                                          end_ns,
                                                          report->over,
                                                          UINT64_C(1) << report->endpoint,
                                                          .agent_count = 1,
                                                          .agent = report->agent,
                                                          .lost_connections = lost_connections};
}

static int by_start(const void *left, const void *right)
{
    const struct outage *a = left, *b = right;
    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns ? -1 : 1;
    return (a->agent > b->agent) - (a->agent < b->agent);
}

static void join_overlapping_cuts(struct outages *outages)
{
    qsort(outages->cuts, outages->cut_count, sizeof *outages->cuts, by_start);
    struct outage *latest[MAX_AGENTS] = {0};
    size_t kept = 0;
    for (size_t i = 0; i < outages->cut_count; i++) {
        struct outage cut = outages->cuts[i], *earlier = latest[cut.agent];
        if (!earlier || cut.start_ns > earlier->end_ns) {
            *(latest[cut.agent] = &outages->cuts[kept++]) = cut;
            continue;
        }
        earlier->endpoints |= cut.endpoints;
        earlier->lost_connections |= cut.lost_connections;
        earlier->over = cut.end_ns >= earlier->end_ns ? cut.over : earlier->over;
        earlier->end_ns = MAX(earlier->end_ns, cut.end_ns);
    }
    outages->cut_count = kept;
}

void cuts_find(struct outages *outages, int64_t run_end_ns)
{
    struct outage_reports *stalls = &outages->path_stalls, *reports = &outages->reports;
    free(outages->cuts);
    outages->cuts = memory_new(stalls->count + reports->count + 1, sizeof *outages->cuts);
    outages->cut_count = 0;
    if (!outages->summary)
        return;
    for (struct outage_report *each = stalls->items; each && each < stalls->items + stalls->count;
         each++)
        if ((each->is_cut = stall_is_cut(outages, each)))
            add_cut(outages, each, each->end_ns, false);
    for (struct outage_report *each = reports->items;
         each && each < reports->items + reports->count; each++)
        if ((each->is_cut = outage_is_cut(outages, each, end_of(each, run_end_ns))))
            add_cut(outages, each, end_of(each, run_end_ns), true);
    join_overlapping_cuts(outages);
}

bool cuts_explain_gap(const struct outages *outages, struct outage_report gap)
{
    for (const struct outage *cut = outages->cuts; cut && cut < outages->cuts + outages->cut_count;
         cut++) {
        int64_t overlap_ns = MIN(cut->end_ns, gap.end_ns) - MAX(cut->start_ns, gap.start_ns);
        if (!(cut->endpoints >> gap.endpoint & 1) ||
            gap.end_ns - gap.start_ns - overlap_ns >= SHORTEST_STALL_NS)
            continue;
        // The other hosts' silence proves nothing in two cases. If nobody committed during the
        // whole cut, no other host uses this endpoint. And if they had few commits to make, as
        // after the load has ended, chance explains it.
        int64_t loaded_ns = MIN(overlap_ns, outages->summary->load_end_ns - gap.start_ns);
        if (first_commit_ns(outages, gap.endpoint, cut->start_ns, cut->end_ns) == cut->end_ns ||
            outages_mean_tps_before(outages, gap.start_ns) * clock_seconds(loaded_ns) <
                TELLING_COMMITS)
            return true;
    }
    return false;
}
