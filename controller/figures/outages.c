#include "controller/figures/outages.h"

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    BASELINE_S = 60,
    MAX_RECOVERY_WINDOW_S = 30,
    RECOVERY_SAMPLE = 1000, // transactions; chance then moves a rate by about 3%
};

#define RECOVERED_SHARE 0.9

struct outage_report {
    uint32_t agent;
    uint32_t endpoint;
    int64_t start_ns;
    int64_t end_ns; // INT64_MAX while open
    bool over;
};

// Makes room for one more element, doubling whenever the count reaches a power of two.
static void *grow(void *array, size_t count, size_t size)
{
    return count & (count - 1) ? array : memory_resize(array, MAX(2 * count, 1), size);
}

static struct outage_report *find_or_add(struct outages *outages, const Pb__Outage *report)
{
    for (size_t i = outages->report_count; i-- > 0;) {
        struct outage_report *known = &outages->reports[i];
        if (known->agent != report->agent || known->endpoint != report->endpoint)
            continue;
        if (known->start_ns == report->start_ns)
            return known;
        if (!report->over)
            break;
    }
    outages->reports = grow(outages->reports, outages->report_count, sizeof *outages->reports);
    struct outage_report *added = &outages->reports[outages->report_count++];
    *added =
        (struct outage_report){report->agent, report->endpoint, report->start_ns, INT64_MAX, false};
    return added;
}

void outages_add_report(struct outages *outages, const Pb__Outage *report)
{
    struct outage_report *entry = find_or_add(outages, report);
    if (report->over) {
        entry->end_ns = report->end_ns;
        entry->over = true;
    }
}

void outages_lose_agent(struct outages *outages, uint32_t agent, int64_t at_ns)
{
    for (size_t i = 0; i < outages->report_count; i++) {
        struct outage_report *report = &outages->reports[i];
        if (report->agent == agent && !report->over)
            report->end_ns = MAX(at_ns, report->start_ns);
    }
}

void outages_add_second(struct outages *outages, uint64_t completed)
{
    outages->completed_by_second =
        grow(outages->completed_by_second, outages->second_count, sizeof(uint32_t));
    outages->completed_by_second[outages->second_count++] = (uint32_t)MIN(completed, UINT32_MAX);
}

static int by_start(const void *left, const void *right)
{
    int64_t a = ((const struct outage_report *)left)->start_ns;
    int64_t b = ((const struct outage_report *)right)->start_ns;
    return (a > b) - (a < b);
}

static void merge_reports(struct outages *outages, int64_t run_end_ns)
{
    qsort(outages->reports, outages->report_count, sizeof *outages->reports, by_start);
    free(outages->merged);
    outages->count = 0;
    outages->merged = memory_new(outages->report_count, sizeof *outages->merged);
    const struct outage *counted_in[MAX_AGENTS] = {0};
    struct outage *outage = NULL;
    for (size_t i = 0; i < outages->report_count; i++) {
        const struct outage_report *report = &outages->reports[i];
        int64_t end_ns =
            report->end_ns == INT64_MAX ? MAX(run_end_ns, report->start_ns) : report->end_ns;
        if (!outage || report->start_ns > outage->end_ns) {
            outage = &outages->merged[outages->count++];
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

// Looks for the first second that is back at the old rate, both alone and over a window that is
// long enough for chance to play a small part.
static void find_recovery(const struct outages *outages, struct outage *outage, double baseline,
                          size_t before_s)
{
    size_t window_s = (size_t)fmin(ceil(RECOVERY_SAMPLE / baseline), MAX_RECOVERY_WINDOW_S);
    double wanted = RECOVERED_SHARE * baseline;
    for (size_t second = second_of(outages, outage->end_ns); second < before_s; second++) {
        if (outages->completed_by_second[second] >= wanted &&
            mean_rate(outages, second, MIN(second + window_s, before_s)) >= wanted) {
            outage->recovered = true;
            outage->recovered_ns = MAX((int64_t)second * NS_PER_S, outage->end_ns);
            return;
        }
    }
}

void outages_merge(struct outages *outages, int64_t run_end_ns, int64_t load_end_ns)
{
    if (!outages->report_count)
        return;
    merge_reports(outages, run_end_ns);

    // The baseline comes from healthy seconds; without any since the last outage, the last holds.
    double baseline = 0;
    size_t healthy_from_s = 0;
    for (size_t i = 0; i < outages->count; i++) {
        struct outage *outage = &outages->merged[i];
        size_t start_s = second_of(outages, outage->start_ns);
        if (healthy_from_s < start_s)
            baseline =
                mean_rate(outages, start_s - MIN(start_s - healthy_from_s, BASELINE_S), start_s);
        int64_t next_ns = i + 1 < outages->count ? outage[1].start_ns : load_end_ns;
        if (outage->over && baseline > 0)
            find_recovery(outages, outage, baseline, second_of(outages, MIN(next_ns, load_end_ns)));
        healthy_from_s =
            outage->recovered ? second_of(outages, outage->recovered_ns) + 1 : SIZE_MAX;
    }
}

void outages_fini(struct outages *outages)
{
    free(outages->merged);
    free(outages->reports);
    free(outages->completed_by_second);
}
