#include "controller/figures/usual_latency.h"

#include "controller/figures/server_events.h"
#include "controller/figures/summary.h"

#include <math.h>
#include <stdlib.h>

// A stall of the shortest length delays a transaction by this much, give or take a probe.
#define SHORTEST_DELAY_US (0.9 * SHORTEST_STALL_NS / NS_PER_US)
// Beyond its median, a transaction may take this share of it, or so many times the distance from
// the lower quartile to the median. With exponential latencies, the second leaves out 1% of them.
#define USUAL_EXCESS_SHARE 0.25
#define USUAL_EXCESS_SPREADS 10

// The longest wait for the server among the transactions of one type that ended in a second.
struct slow_ending {
    uint32_t second;
    uint32_t type;
    double waited_us;
};

void slow_endings_add_second(struct slow_endings *endings, const Pb__Interval *interval)
{
    for (size_t i = 0; i < interval->n_tallies; i++) {
        const Pb__Tally *tally = interval->tallies[i];
        double waited_us = (tally->database_us ? (double)tally->database_us->max : 0) +
                           (tally->connect_us ? (double)tally->connect_us->max : 0);
        if (waited_us < SHORTEST_DELAY_US)
            continue;
        if ((endings->count & (endings->count + 1)) == 0)
            endings->items =
                memory_resize(endings->items, 2 * endings->count + 1, sizeof *endings->items);
        endings->items[endings->count++] =
            (struct slow_ending){interval->second, tally->type, waited_us};
    }
}

void slow_endings_fini(struct slow_endings *endings)
{
    free(endings->items);
}

// It goes by the faster half of the whole run's transactions, which a stall does not reach. It is 0
// for a type whose commits are no sign of service.
static double longest_usual_us(const struct summary *summary, size_t type)
{
    static const enum latency_part waits[] = {PART_CONNECT, PART_DATABASE};
    if (!summary->workload->read_only && !summary->catalog->types[type]->writes)
        return 0;
    double median_us = 0, quartile_us = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(waits); i++) {
        const struct histogram *times_us =
            &summary->whole_run->types[type].measured.parts_us[waits[i]];
        median_us += (double)histogram_percentile(times_us, 50);
        quartile_us += (double)histogram_percentile(times_us, 25);
    }
    return median_us +
           fmax(SHORTEST_DELAY_US, fmax(USUAL_EXCESS_SHARE * median_us,
                                        USUAL_EXCESS_SPREADS * (median_us - quartile_us)));
}

static bool was_blocked(const struct summary *summary, int64_t from_ns, int64_t to_ns)
{
    const struct episode_list *locks = &summary->server_events->episodes[EPISODE_BLOCKER];
    int64_t blocked_ns = 0;
    for (size_t i = 0; i < locks->count; i++)
        blocked_ns += episode_overlap_ns(&locks->items[i], from_ns, to_ns);
    return 2 * blocked_ns >= to_ns - from_ns;
}

// The index of the first ending in that second or later.
static size_t first_from(const struct slow_endings *endings, int64_t second)
{
    size_t low = 0;
    for (size_t high = endings->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (endings->items[middle].second < second)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool usual_latency_explains(const struct summary *summary, int64_t from_ns, int64_t to_ns)
{
    double longest_us = 0;
    for (size_t type = 0; type < summary->catalog->n_types; type++)
        longest_us = fmax(longest_us, longest_usual_us(summary, type));
    if ((double)(to_ns - from_ns) / NS_PER_US >= longest_us || was_blocked(summary, from_ns, to_ns))
        return false;
    // What a stall held up ends with it, or within its usual time afterwards.
    const struct slow_endings *endings = &summary->slow_endings;
    double last_s = clock_seconds(to_ns) + longest_us / 1e6;
    for (size_t i = first_from(endings, to_ns / NS_PER_S);
         i < endings->count && endings->items[i].second <= last_s; i++) {
        const struct slow_ending *ending = &endings->items[i];
        double usual_us = longest_usual_us(summary, ending->type);
        // It began before the second after this moment.
        double began_s = ending->second - ending->waited_us / 1e6;
        if (usual_us > 0 && ending->waited_us > usual_us && began_s <= clock_seconds(from_ns))
            return false;
    }
    return true;
}
