#include "controller/figures/outages.h"

#include "common/base/message.h"
#include "common/base/sqlstate.h"
#include "common/measure/rate.h"
#include "controller/figures/cuts.h"
#include "controller/figures/usual_latency.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    BASELINE_S = 60,
    JUST_BEFORE_S = 5,
    MAX_RECOVERY_WINDOW_S = 30,
    RECOVERY_SAMPLE = 1000, // over so many transactions, chance moves a rate by only about 3%
};

#define RECOVERED_SHARE 0.9

struct second_casualties {
    uint32_t second;
    struct outage_casualties
        // `counts.failed` is 0 if the second also has an error that an outage cannot cause.
        counts;
};

// Makes room for one more element, doubling whenever the count reaches a power of two.
static void *grow(void *array, size_t count, size_t size)
{
    return count & (count - 1) ? array : memory_resize(array, MAX(2 * count, 1), size);
}

static struct outage_report *append(struct outage_reports *list, struct outage_report report)
{
    list->items = grow(list->items, list->count, sizeof *list->items);
    list->items[list->count] = report;
    return &list->items[list->count++];
}

static struct outage_report *find_or_add(struct outages *outages, const Pb__Outage *report)
{
    for (size_t i = outages->reports.count; i-- > 0;) {
        struct outage_report *known = &outages->reports.items[i];
        if (known->agent != report->agent || known->endpoint != report->endpoint)
            continue;
        if (known->start_ns == report->start_ns)
            return known;
        if (!report->over)
            break;
    }
    return append(&outages->reports,
                  (struct outage_report){report->agent, report->endpoint, report->start_ns,
                                         INT64_MAX, .over = false});
}

void outages_add_report(struct outages *outages, const Pb__Outage *report)
{
    struct outage_report *entry = find_or_add(outages, report);
    if (report->over) {
        entry->end_ns = report->end_ns;
        entry->over = true;
    }
}

void outages_add_path_stall(struct outages *outages, const Pb__PathStall *stall)
{
    const Pb__Outage *span = stall->span;
    append(&outages->path_stalls,
           (struct outage_report){span->agent, span->endpoint, span->start_ns, span->end_ns,
                                  span->over, .link_was_down = stall->link_was_down});
}

void outages_lose_agent(struct outages *outages, uint32_t agent, int64_t at_ns)
{
    for (size_t i = 0; i < outages->reports.count; i++) {
        struct outage_report *report = &outages->reports.items[i];
        if (report->agent == agent && !report->over)
            report->end_ns = MAX(at_ns, report->start_ns);
    }
}

int64_t outages_first_start_ns(const struct outages *outages, size_t endpoints)
{
    int64_t start_ns = INT64_MAX;
    for (size_t i = 0; i < outages->reports.count; i++)
        if (outages->reports.items[i].endpoint < endpoints)
            start_ns = MIN(start_ns, outages->reports.items[i].start_ns);
    return start_ns;
}

static void add_slot(struct outages *outages, uint32_t endpoint, struct service_slot slot)
{
    struct service_gap *gap = &outages->latest_gaps[endpoint];
    bool answered = slot.served || slot.failed, unserved = slot.waited && !answered;
    if (unserved && !gap->open)
        gap->start_ns = slot.start_ns;
    gap->open = unserved;
    struct outage_report *latest =
        gap->unconfirmed ? &outages->gaps.items[gap->unconfirmed - 1] : NULL;
    int64_t end_ns = slot.start_ns + SERVICE_SLOT_NS;
    if (unserved && latest && latest->start_ns == gap->start_ns) {
        latest->end_ns = end_ns;
    } else if (latest && (answered || (unserved && end_ns - gap->start_ns >= SHORTEST_STALL_NS))) {
        latest->over = true;
        gap->unconfirmed = 0;
    }
    if (unserved && !gap->unconfirmed && end_ns - gap->start_ns >= SHORTEST_STALL_NS) {
        append(&outages->gaps,
               (struct outage_report){0, endpoint, gap->start_ns, end_ns, .over = false});
        gap->unconfirmed = outages->gaps.count;
    }
}

static void add_service(struct outages *outages, const Pb__Interval *interval)
{
    outages->has_service |= interval->n_service > 0;
    for (uint32_t endpoint = 0; endpoint < MAX_ENDPOINTS; endpoint++) {
        const Pb__Service *service = service_of(interval, endpoint);
        uint32_t slots = service->served | service->waited | service->failed ? SERVICE_SLOTS : 1;
        for (uint32_t slot = 0; slot < slots; slot++)
            add_slot(outages, endpoint, service_slot(service, interval->second, slot));
    }
}

void outages_add_second(struct outages *outages, const Pb__Interval *interval)
{
    Pb__Outcomes outcomes = PB__OUTCOMES__INIT;
    for (size_t i = 0; i < interval->n_tallies; i++)
        message_add_counters(&outcomes, interval->tallies[i]->outcomes);
    size_t endpoints = outages->served_endpoints;
    if (endpoints > 0)
        outages->served_by_second =
            grow(outages->served_by_second, outages->second_count, endpoints * sizeof(uint64_t));
    for (uint32_t endpoint = 0; endpoint < endpoints; endpoint++)
        outages->served_by_second[outages->second_count * endpoints + endpoint] =
            service_of(interval, endpoint)->served;
    outages->completed_by_second =
        grow(outages->completed_by_second, outages->second_count, sizeof(uint32_t));
    outages->completed_by_second[outages->second_count++] =
        (uint32_t)MIN(outcomes_completed(&outcomes), UINT32_MAX);
    add_service(outages, interval);

    uint64_t conflicts = 0;
    for (size_t i = 0; i < interval->n_errors; i++) {
        struct sqlstate_meaning meaning = sqlstate_meaning(interval->errors[i]->sqlstate);
        conflicts += meaning.action == SQLSTATE_RETRY ? interval->errors[i]->count : 0;
        if (!meaning.comes_with_outage)
            outcomes.failed = 0;
    }
    // Failures are put down to an outage only in seconds in which a connection was lost or being
    // reopened. A transaction that still hangs after that has another cause.
    bool disconnected = !outages->has_service;
    for (size_t i = 0; i < interval->n_service; i++)
        disconnected |= interval->service[i]->lost || interval->service[i]->dialing;
    if (!disconnected || (!outcomes.failed && !outcomes.unknown && !outcomes.unfinished))
        return;
    outages->casualties =
        grow(outages->casualties, outages->casualty_count, sizeof *outages->casualties);
    outages->casualties[outages->casualty_count++] = (struct second_casualties){
        interval->second,
        {outcomes.failed, MIN(conflicts, outcomes.failed), outcomes.unknown, outcomes.unfinished}};
}

static int by_start(const void *left, const void *right)
{
    int64_t a = ((const struct outage_report *)left)->start_ns;
    int64_t b = ((const struct outage_report *)right)->start_ns;
    return (a > b) - (a < b);
}

// Merges overlapping reports into outages, in time order. Reports that belong to a single host's
// cut are left out.
static struct outage *merge_reports(struct outage_reports *reports, int64_t run_end_ns,
                                    size_t *count)
{
    if (reports->count > 0)
        qsort(reports->items, reports->count, sizeof *reports->items, by_start);
    struct outage *merged = memory_new(reports->count + 1, sizeof *merged);
    *count = 0;
    const struct outage *counted_in[MAX_AGENTS] = {0};
    struct outage *outage = NULL;
    for (size_t i = 0; i < reports->count; i++) {
        const struct outage_report *report = &reports->items[i];
        if (report->is_cut)
            continue;
        int64_t end_ns =
            report->end_ns == INT64_MAX ? MAX(run_end_ns, report->start_ns) : report->end_ns;
        if (!outage || report->start_ns > outage->end_ns) {
            outage = &merged[(*count)++];
            outage->start_ns = outage->end_ns = report->start_ns;
        }
        if (end_ns >= outage->end_ns) {
            outage->end_ns = end_ns;
            outage->over = report->over;
        }
        outage->endpoints |= UINT64_C(1) << report->endpoint;
        outage->agent_count += counted_in[report->agent] != outage;
        counted_in[report->agent] = outage;
    }
    return merged;
}

static void add_if_stall(struct outage_reports *stalls, const struct outages *outages,
                         struct outage_report gap)
{
    if (gap.end_ns - gap.start_ns >= SHORTEST_STALL_NS && !cuts_explain_gap(outages, gap) &&
        !(outages->summary &&
          usual_latency_explains(outages->summary, gap.start_ns, gap.end_ns, gap.over)))
        append(stalls, gap);
}

// Finds the stalls: the parts of the gaps in service that no outage covers, and that nothing else
// explains.
static void find_stalls(struct outages *outages)
{
    struct outage_reports stalls = {0};
    for (size_t i = 0; i < outages->gaps.count; i++) {
        struct outage_report rest = outages->gaps.items[i];
        for (const struct outage *outage = outages->merged;
             outage && outage < outages->merged + outages->count && outage->start_ns < rest.end_ns;
             outage++) {
            if (!(outage->endpoints >> rest.endpoint & 1) || outage->end_ns <= rest.start_ns)
                continue;
            add_if_stall(&stalls, outages,
                         (struct outage_report){0, rest.endpoint, rest.start_ns, outage->start_ns,
                                                .over = true});
            rest.start_ns = outage->end_ns;
        }
        add_if_stall(&stalls, outages, rest);
    }
    free(outages->stalls);
    outages->stalls = merge_reports(&stalls, 0, &outages->stall_count);
    free(stalls.items);
}

// Returns the first outage of a sorted list that overlaps that second, or NULL. It uses a binary
// search.
static const struct outage *touching(const struct outage *list, size_t count, size_t second)
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (list[middle].end_ns < (int64_t)second * NS_PER_S)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count && list[low].start_ns < (int64_t)(second + 1) * NS_PER_S ? &list[low] : NULL;
}

static const struct outage *cut_touching(const struct outages *outages, size_t second)
{
    for (size_t i = 0; i < outages->cut_count; i++)
        if (touching(&outages->cuts[i], 1, second))
            return &outages->cuts[i];
    return NULL;
}

static void explain_casualties(struct outages *outages)
{
    outages->explained = (struct outage_casualties){0};
    for (size_t i = 0; i < outages->casualty_count; i++) {
        const struct second_casualties *casualties = &outages->casualties[i];
        const struct outage *outage = touching(outages->merged, outages->count, casualties->second);
        const struct outage *cut = cut_touching(outages, casualties->second);
        if (!outage && !cut)
            continue;
        outages->explained.failed += casualties->counts.failed;
        outages->explained.conflicts += casualties->counts.conflicts;
        outages->explained.unknown += casualties->counts.unknown;
        if ((outage && !outages->merged[outages->count - 1].over) || (cut && !cut->over))
            outages->explained.unfinished += casualties->counts.unfinished;
    }
}

static size_t second_of(const struct outages *outages, int64_t at_ns)
{
    return MIN((size_t)(MAX(at_ns, 0) / NS_PER_S), outages->second_count);
}

static double mean_rate(const struct outages *outages, size_t from_s, size_t to_s)
{
    double completed = 0;
    for (size_t second = from_s; second < to_s; second++)
        completed += outages->completed_by_second[second];
    return completed / (double)(to_s - from_s);
}

// The mean throughput over a range of seconds, without those that a stall touches. It returns
// `otherwise` if no second is left.
static double healthy_rate(const struct outages *outages, size_t from_s, size_t to_s,
                           double otherwise)
{
    double completed = 0, seconds = 0;
    for (size_t second = from_s; second < to_s; second++) {
        if (touching(outages->stalls, outages->stall_count, second))
            continue;
        completed += outages->completed_by_second[second];
        seconds++;
    }
    return seconds > 0 ? completed / seconds : otherwise;
}

double outages_mean_tps_before(const struct outages *outages, int64_t at_ns)
{
    size_t until_s = second_of(outages, at_ns);
    return until_s > 0 ? mean_rate(outages, until_s - MIN(until_s, JUST_BEFORE_S), until_s) : 0;
}

double outages_tps_before(const struct outages *outages, int64_t at_ns)
{
    double completed = 0;
    size_t seconds = 0;
    for (size_t second = second_of(outages, at_ns); second-- > 0 && seconds < JUST_BEFORE_S;) {
        if (touching(outages->merged, outages->count, second) ||
            touching(outages->stalls, outages->stall_count, second))
            continue;
        completed += outages->completed_by_second[second];
        seconds++;
    }
    return seconds > 0 ? completed / (double)seconds : 0;
}

static bool has_stages(const struct outages *outages)
{
    return outages->workload && outages->workload->rate && outages->workload->rate->is_staged;
}

static double usual_rate(const struct outages *outages, double baseline, size_t from_s, size_t to_s)
{
    return has_stages(outages) ? rate_offered_tps(outages->workload, (int64_t)from_s * NS_PER_S,
                                                  (int64_t)to_s * NS_PER_S)
                               : baseline;
}

// Looks for the first second after the outage, and before second `before_s`, whose throughput is
// back at 90% of the usual rate. The mean of the seconds from there on must reach that level too,
// over enough transactions for chance to play a small part. The usual rate is `baseline`, or the
// offered rate in a run with stages.
static void find_recovery(const struct outages *outages, struct outage *outage, double baseline,
                          size_t before_s)
{
    for (size_t second = second_of(outages, outage->end_ns); second < before_s; second++) {
        double usual = usual_rate(outages, baseline, second, second + 1);
        if (usual <= 0 || outages->completed_by_second[second] < RECOVERED_SHARE * usual)
            continue;
        size_t window_s = (size_t)fmin(ceil(RECOVERY_SAMPLE / usual), MAX_RECOVERY_WINDOW_S);
        size_t to_s = MIN(second + window_s, before_s);
        if (mean_rate(outages, second, to_s) >=
            RECOVERED_SHARE * usual_rate(outages, baseline, second, to_s)) {
            outage->recovered = true;
            outage->recovered_ns = MAX((int64_t)second * NS_PER_S, outage->end_ns);
            return;
        }
    }
}

void outages_merge(struct outages *outages, int64_t run_end_ns, int64_t load_end_ns)
{
    cuts_find(outages, run_end_ns);
    free(outages->merged);
    outages->merged = merge_reports(&outages->reports, run_end_ns, &outages->count);
    find_stalls(outages);
    explain_casualties(outages);

    // Each outage's recovery is measured against the throughput of the healthy seconds before it.
    // If there were none since the previous outage, that outage's baseline is used again.
    double baseline = 0;
    size_t healthy_from_s = 0;
    for (size_t i = 0; i < outages->count; i++) {
        struct outage *outage = &outages->merged[i];
        size_t start_s = second_of(outages, outage->start_ns);
        if (healthy_from_s < start_s)
            baseline = healthy_rate(outages, start_s - MIN(start_s - healthy_from_s, BASELINE_S),
                                    start_s, baseline);
        int64_t next_ns = i + 1 < outages->count ? outage[1].start_ns : load_end_ns;
        if (outage->over)
            find_recovery(outages, outage, baseline, second_of(outages, MIN(next_ns, load_end_ns)));
        healthy_from_s =
            outage->recovered ? second_of(outages, outage->recovered_ns) + 1 : SIZE_MAX;
    }
}

void outages_fini(struct outages *outages)
{
    free(outages->merged);
    free(outages->stalls);
    free(outages->cuts);
    free(outages->path_stalls.items);
    free(outages->served_by_second);
    free(outages->reports.items);
    free(outages->gaps.items);
    free(outages->casualties);
    free(outages->completed_by_second);
}

static bool any_lies_between(const struct outage *list, size_t count, int64_t from_ns,
                             int64_t to_ns)
{
    for (size_t i = 0; i < count; i++)
        if (list[i].start_ns < to_ns && list[i].end_ns > from_ns)
            return true;
    return false;
}

bool outages_lost_connections(const struct outages *outages)
{
    return outages->reports.count > 0;
}

bool outages_interrupt(const struct outages *outages, int64_t from_ns, int64_t to_ns)
{
    return any_lies_between(outages->merged, outages->count, from_ns, to_ns) ||
           any_lies_between(outages->cuts, outages->cut_count, from_ns, to_ns) ||
           any_lies_between(outages->stalls, outages->stall_count, from_ns, to_ns);
}

double outages_total_s(const struct outage *list, size_t count)
{
    double total_s = 0;
    for (size_t i = 0; i < count; i++)
        total_s += clock_seconds(list[i].end_ns - list[i].start_ns);
    return total_s;
}
