#include "controller/figures/usual_latency.h"

#include "common/measure/catalog.h"
#include "common/measure/rate.h"
#include "controller/figures/server_events.h"
#include "controller/figures/summary.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

// A stall of the shortest length delays a transaction by this much, give or take a probe.
#define SHORTEST_DELAY_US (0.9 * SHORTEST_STALL_NS / NS_PER_US)
// Beyond its median, a transaction may take this share of it, or so many times the distance from
// the lower quartile to the median. With exponential latencies, the second leaves out 1% of them.
#define USUAL_EXCESS_SHARE 0.25
#define USUAL_EXCESS_SPREADS 10
// The median of fewer transactions than this says little, so the share is doubled.
#define FEW_TRANSACTIONS 20
// A slow branch of a script is usual if it reaches this percentile of the other transactions.
#define USUAL_PERCENTILE 95
// A gap is no accident if a whole run would have fewer than so many like it by chance.
#define MOST_CHANCE 0.01

// The longest wait for the server among the transactions of one type that ended in a second.
struct slow_ending {
    uint32_t second;
    uint32_t type;
    double waited_us;
    double slept_us; // on average
    uint64_t count;  // of those that waited long enough for a stall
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
        struct histogram *times_us = memory_map(sizeof *times_us);
        histogram_add_message(times_us, tally->database_us);
        double slept_us = tally->time && times_us->spread.count > 0
                              ? (double)tally->time->sleep_us / (double)times_us->spread.count
                              : 0;
        endings->longest_sleep_us = fmax(endings->longest_sleep_us, slept_us);
        endings->items[endings->count++] =
            (struct slow_ending){interval->second, tally->type, waited_us, slept_us,
                                 histogram_count_from(times_us, (uint64_t)SHORTEST_DELAY_US)};
        memory_unmap(times_us, sizeof *times_us);
    }
}

void slow_endings_fini(struct slow_endings *endings)
{
    free(endings->items);
}

static bool shows_service(const struct summary *summary, size_t type)
{
    return catalog_shows_service(summary->catalog, summary->workload->read_only, type);
}

static const struct histogram *database_times_us(const struct summary *summary, size_t type)
{
    return &summary->whole_run->types[type].measured.parts_us[PART_DATABASE];
}

// It goes by the faster half of the whole run's transactions, which a stall does not reach.
static double longest_usual_us(const struct summary *summary, size_t type)
{
    static const enum latency_part waits[] = {PART_CONNECT, PART_DATABASE};
    double median_us = 0, quartile_us = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(waits); i++) {
        const struct histogram *times_us =
            &summary->whole_run->types[type].measured.parts_us[waits[i]];
        median_us += (double)histogram_percentile(times_us, 50);
        quartile_us += (double)histogram_percentile(times_us, 25);
    }
    bool are_few = database_times_us(summary, type)->spread.count < FEW_TRANSACTIONS;
    return median_us +
           fmax(SHORTEST_DELAY_US, fmax((are_few ? 2 : 1) * USUAL_EXCESS_SHARE * median_us,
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

// A gap, and what is known of the transactions that it held up.
struct gap {
    const struct summary *summary;
    int64_t from_ns, to_ns;
    double length_us;
    const struct slow_ending *endings; // what a stall held up ends with it, or soon afterwards
    const struct slow_ending *after_endings;
};

// It began before the second after that moment.
static bool was_open(const struct slow_ending *ending, int64_t at_ns)
{
    return ending->second - (ending->waited_us + ending->slept_us) / 1e6 <= clock_seconds(at_ns);
}

// The time of a slow branch that the type often takes, going by the transactions outside the gap.
static double slow_branch_us(const struct gap *gap, size_t type)
{
    const struct histogram *times_us = database_times_us(gap->summary, type);
    uint64_t others = times_us->spread.count;
    for (const struct slow_ending *ending = gap->endings; ending != gap->after_endings; ending++)
        if (ending->type == type && was_open(ending, gap->to_ns - SHORTEST_STALL_NS))
            others -= MIN(ending->count, others);
    return others == 0
               ? 0
               : (1 + USUAL_EXCESS_SHARE) *
                     (double)histogram_at_rank(times_us, percentile_rank(others, USUAL_PERCENTILE));
}

static bool is_rarer_than_chance(const struct summary *summary, double chance)
{
    const Pb__Outcomes *outcomes = &span_type(summary->whole_run, ALL_TYPES)->measured.outcomes;
    return chance * (double)outcomes_completed(outcomes) < MOST_CHANCE;
}

// Whether it is too unlikely that all the transactions under way were slow ones at once. Each is as
// likely to be slow as the slow ones' share of the time, and Little's law says how many there are.
static bool is_too_long_for_so_many(const struct gap *gap)
{
    const struct summary *summary = gap->summary;
    double all_us = 0, slow_us = 0, count = 0;
    for (size_t type = 0; type < summary->catalog->n_types; type++) {
        const struct histogram *times_us = database_times_us(summary, type);
        count += (double)times_us->spread.count;
        for (struct histogram_slot slot = {0};
             shows_service(summary, type) && histogram_next(times_us, &slot);) {
            double time_us = (double)slot.highest_us;
            all_us += time_us * (double)slot.count;
            if ((1 + USUAL_EXCESS_SHARE) * time_us >= gap->length_us)
                slow_us += time_us * (double)slot.count;
        }
    }
    if (slow_us == 0) // the time went elsewhere, as into logins
        return false;
    double under_way =
        fmin(outages_mean_tps_before(&summary->outages, gap->from_ns) * all_us / count / 1e6,
             summary->header->connections);
    // As a run ends, fewer are left than the seconds before suggest.
    double held = 0;
    for (const struct slow_ending *ending = gap->endings; ending != gap->after_endings; ending++)
        held += was_open(ending, gap->from_ns) ? (double)ending->count : 0;
    under_way = held > 0 ? fmin(under_way, held) : under_way;
    return is_rarer_than_chance(summary, pow(slow_us / all_us, under_way));
}

// With a rate, quick transactions go on arriving beside a slow one.
static bool may_be_slow_branch(const struct gap *gap)
{
    const struct summary *summary = gap->summary;
    if (!summary->workload->rate)
        return true;
    double arrivals =
        rate_offered_tps(summary->workload, gap->from_ns, gap->to_ns) * gap->length_us / 1e6;
    return !is_rarer_than_chance(summary, exp(-arrivals));
}

bool usual_latency_explains(const struct summary *summary, int64_t from_ns, int64_t to_ns,
                            bool is_over)
{
    size_t types = summary->catalog->n_types;
    double usual_us[MAX_TRANSACTION_TYPES], longest_us = 0, longest_read_us = 0;
    for (size_t type = 0; type < types; type++) {
        usual_us[type] = shows_service(summary, type) ? longest_usual_us(summary, type) : 0;
        longest_us = fmax(longest_us, usual_us[type]);
        // Slow reads may hold every connection. Once the gap is over, the writes' own times tell.
        if (is_over && !shows_service(summary, type) &&
            (double)histogram_percentile(database_times_us(summary, type), 50) >= SHORTEST_DELAY_US)
            longest_read_us = fmax(longest_read_us, longest_usual_us(summary, type));
    }
    const struct slow_endings *endings = &summary->slow_endings;
    struct gap gap = {summary, from_ns, to_ns, .length_us = (double)(to_ns - from_ns) / NS_PER_US};
    if (endings->count > 0) {
        gap.endings = endings->items + first_from(endings, to_ns / NS_PER_S);
        gap.after_endings =
            endings->items +
            first_from(endings, (int64_t)(clock_seconds(to_ns) +
                                          (longest_us + endings->longest_sleep_us) / 1e6) +
                                    1);
    }
    for (size_t type = 0; type < types; type++)
        if (usual_us[type] > 0 && may_be_slow_branch(&gap)) {
            usual_us[type] = fmax(usual_us[type], slow_branch_us(&gap, type));
            longest_us = fmax(longest_us, usual_us[type]);
        }
    if (gap.length_us >= longest_us + longest_read_us || was_blocked(summary, from_ns, to_ns) ||
        is_too_long_for_so_many(&gap))
        return false;
    for (const struct slow_ending *ending = gap.endings; ending != gap.after_endings; ending++)
        if (usual_us[ending->type] > 0 && ending->waited_us > usual_us[ending->type] &&
            was_open(ending, from_ns))
            return false;
    return true;
}
