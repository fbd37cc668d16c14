#include "controller/figures/usual_latency.h"

#include "common/measure/catalog.h"
#include "common/measure/rate.h"
#include "controller/figures/server_events.h"
#include "controller/figures/summary.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

// The shortest stall delays a transaction by at least this much. It is a little less than the
// stall, because waits are sampled only in slots of 20 ms.
#define SHORTEST_DELAY_US (0.9 * SHORTEST_STALL_NS / NS_PER_US)
// A transaction's time is usual if it exceeds the median by at most USUAL_EXCESS_SHARE of the
// median, or by at most USUAL_EXCESS_SPREADS times the distance from the lower quartile to the
// median. Only 1% of exponentially distributed times exceed the second limit.
#define USUAL_EXCESS_SHARE 0.25
#define USUAL_EXCESS_SPREADS 10
// The median of fewer transactions than this is unreliable, so USUAL_EXCESS_SHARE is doubled.
#define FEW_TRANSACTIONS 20
// A time clearly stands out if it is this many times as long as the one that it is compared with.
#define CLEARLY_LONGER 1.5
// Stalled transactions are told from normal ones only if there are at least so many of each.
#define FEWEST_OF_EACH 4
// A script may have a slow branch. Times up to this percentile count as such a branch.
#define USUAL_PERCENTILE 95
// A gap without commits looks unusual if the expected number of such gaps in the run is below this.
#define MOST_CHANCE 0.01
// An unusual gap is a stall only if chance makes one like it in less than this share of runs.
#define MOST_FALSE_STALLS 0.001
// A time is an outlier if it exceeds this many times the median. Only one in a million
// exponentially distributed times does.
#define OUTLIER_MEDIANS 20

// The slow transactions of one type that ended in one second.
struct slow_ending {
    uint32_t second;
    uint32_t type;
    // The longest time that a completed transaction waited for the server.
    double waited_us;
    double slept_us;       // The mean time that the completed transactions spent in \sleep.
    uint64_t count;        // How many completed transactions waited at least SHORTEST_DELAY_US.
    double mean_waited_us; // The mean wait for the server of the transactions in `count`.
    uint64_t failed;
    uint64_t failed_busy_us; // how long the failed ones held a connection, added up
};

void slow_endings_add_second(struct slow_endings *endings, const Pb__Interval *interval)
{
    for (size_t i = 0; i < interval->n_tallies; i++) {
        const Pb__Tally *tally = interval->tallies[i];
        double waited_us = (tally->database_us ? (double)tally->database_us->max : 0) +
                           (tally->connect_us ? (double)tally->connect_us->max : 0);
        uint64_t failed = tally->outcomes ? tally->outcomes->failed : 0;
        uint64_t failed_busy_us = failed ? tally->outcomes->failed_busy_us : 0;
        if (fmax(waited_us, (double)failed_busy_us) < SHORTEST_DELAY_US)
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
        double slow_us = 0, count = 0;
        for (struct histogram_slot slot = {0}; histogram_next(times_us, &slot);) {
            if ((double)slot.highest_us < SHORTEST_DELAY_US)
                continue;
            count += (double)slot.count;
            slow_us += (double)slot.count * (double)slot.highest_us;
        }
        double login_us = tally->connect_us && tally->connect_us->count > 0
                              ? (double)tally->connect_us->sum / (double)tally->connect_us->count
                              : 0;
        endings->items[endings->count++] = (struct slow_ending){
            interval->second, tally->type,     waited_us,
            slept_us,         (uint64_t)count, count > 0 ? slow_us / count + login_us : waited_us,
            failed,           failed_busy_us};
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

// The longest wait for the server that is normal for a type. It goes by the median and the lower
// quartile, which a few stalled transactions hardly move, and leaves out the `left_out` slowest.
static double longest_usual_us(const struct summary *summary, size_t type, uint64_t left_out)
{
    const struct histogram *times_us = database_times_us(summary, type);
    const struct histogram *logins_us =
        &summary->whole_run->types[type].measured.parts_us[PART_CONNECT];
    uint64_t count = times_us->spread.count - left_out;
    double median_us = (double)(histogram_percentile(logins_us, 50) +
                                histogram_at_rank(times_us, percentile_rank(count, 50)));
    double quartile_us = (double)(histogram_percentile(logins_us, 25) +
                                  histogram_at_rank(times_us, percentile_rank(count, 25)));
    bool are_few = count < FEW_TRANSACTIONS;
    return median_us +
           fmax(SHORTEST_DELAY_US, fmax((are_few ? 2 : 1) * USUAL_EXCESS_SHARE * median_us,
                                        USUAL_EXCESS_SPREADS * (median_us - quartile_us)));
}

// Whether another session's lock was seen blocking the run for at least half of the time from
// `from_ns` to `to_ns`.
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

// A time in which writes waited and none was answered.
struct gap {
    const struct summary *summary;
    int64_t from_ns, to_ns;
    bool is_over;
    double length_us;
    // The range of slow_ending entries from the gap's last second until soon after it, which
    // includes every transaction that the gap held up. `after_endings` points just past the range.
    const struct slow_ending *endings;
    const struct slow_ending *after_endings;
};

// Whether the ending's slowest transaction may have begun by that moment. Only the second in which
// it ended is known, so it may really have begun up to a second later.
static bool was_open(const struct slow_ending *ending, int64_t at_ns)
{
    return ending->second - (ending->waited_us + ending->slept_us) / 1e6 <= clock_seconds(at_ns);
}

// How many slow transactions of that type were open in the gap.
static uint64_t count_held(const struct gap *gap, size_t type)
{
    uint64_t held = 0;
    for (const struct slow_ending *ending = gap->endings; ending != gap->after_endings; ending++)
        if (ending->type == type && was_open(ending, gap->to_ns - SHORTEST_STALL_NS))
            held += ending->count;
    return MIN(held, database_times_us(gap->summary, type)->spread.count);
}

// In a short run, one stall can hold up enough transactions to raise the median, and so make itself
// look usual. This counts such outliers: a minority that were open in the gap and took about as
// long as it did, while the other transactions were clearly quicker. Without such a cluster it
// returns 0.
static uint64_t count_suspects(const struct gap *gap, size_t type)
{
    const struct histogram *times_us = database_times_us(gap->summary, type);
    uint64_t suspects =
        histogram_count_from(times_us, (uint64_t)(gap->length_us / (1 + USUAL_EXCESS_SHARE)));
    uint64_t others = times_us->spread.count - suspects;
    if (suspects < FEWEST_OF_EACH || suspects >= others || suspects > count_held(gap, type))
        return 0;
    uint64_t usual_top_us = histogram_at_rank(times_us, percentile_rank(others, USUAL_PERCENTILE));
    return CLEARLY_LONGER * (double)usual_top_us <= gap->length_us ? suspects : 0;
}

// How long the type's slow branch takes, if it has one: a high percentile of the transactions that
// the gap did not hold up, plus a margin.
static double slow_branch_us(const struct gap *gap, size_t type)
{
    const struct histogram *times_us = database_times_us(gap->summary, type);
    uint64_t others = times_us->spread.count - count_held(gap, type);
    return others == 0
               ? 0
               : (1 + USUAL_EXCESS_SHARE) *
                     (double)histogram_at_rank(times_us, percentile_rank(others, USUAL_PERCENTILE));
}

// Whether the expected number of occurrences in the run is below `most`, for something that happens
// to each completed transaction with probability `chance`.
static bool is_rarer_than_chance(const struct summary *summary, double chance, double most)
{
    const Pb__Outcomes *outcomes = &span_type(summary->whole_run, ALL_TYPES)->measured.outcomes;
    return chance * (double)outcomes_completed(outcomes) < most;
}

// Whether it is implausible that all transactions in flight were slow by coincidence. The chance
// that one of them is slow is the slow transactions' share of all database time. Little's law gives
// the number in flight, and the chances multiply.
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
    // No statement took that long, so the time went elsewhere, such as into logins.
    if (slow_us == 0)
        return false;
    double under_way =
        fmin(outages_mean_tps_before(&summary->outages, gap->from_ns) * all_us / count / 1e6,
             summary->header->connections);
    // While a run drains, fewer are in flight than the earlier throughput suggests. So count those
    // that spanned the gap, whether they completed or failed.
    double held = 0;
    for (const struct slow_ending *ending = gap->endings; ending != gap->after_endings; ending++) {
        held += was_open(ending, gap->from_ns) ? (double)ending->count : 0;
        held += fmin((double)ending->failed, floor((double)ending->failed_busy_us *
                                                   (1 + USUAL_EXCESS_SHARE) / gap->length_us));
    }
    under_way = held > 0 ? fmin(under_way, held) : under_way;
    return is_rarer_than_chance(summary, pow(slow_us / all_us, under_way), MOST_CHANCE);
}

// With a rate, quick transactions keep arriving beside a slow one. So a slow branch explains a gap
// only if it is plausible that nothing arrived in it (the Poisson probability of no arrival).
static bool may_be_slow_branch(const struct gap *gap)
{
    const struct summary *summary = gap->summary;
    if (!summary->workload->rate)
        return true;
    double arrivals =
        rate_offered_tps(summary->workload, gap->from_ns, gap->to_ns) * gap->length_us / 1e6;
    return !is_rarer_than_chance(summary, exp(-arrivals), MOST_CHANCE);
}

// Whether a transaction that the gap held up took longer than is usual for its type. Many begin
// during a long gap, and one of them may be slow by chance. So those count only if they ended
// within their usual time after the gap, as stalled ones do.
static bool has_unusual_ending(const struct gap *gap, const double *usual_us)
{
    for (const struct slow_ending *ending = gap->endings; ending != gap->after_endings; ending++) {
        double own_us = usual_us[ending->type];
        bool ended_soon =
            ending->second <= clock_seconds(gap->to_ns) + (own_us + ending->slept_us) / 1e6;
        if (own_us > 0 && ending->waited_us > own_us &&
            (was_open(ending, gap->from_ns) ||
             (ended_soon && was_open(ending, gap->to_ns - SHORTEST_STALL_NS))))
            return true;
    }
    return false;
}

// Whether a transaction that was abandoned at the drain limit had already waited longer than is
// usual for its type. Its age also holds its time in the queue, so the run's longest such time is
// taken off. A type that sleeps or retries is passed over, because those times have no known bound.
static bool has_unusual_abandoned(const struct summary *summary, const double *usual_us)
{
    const struct interval *inside = summary->fleet, *outside = summary->outside;
    uint64_t queued_us =
        MAX(inside->connection_wait_us.spread.max, outside->connection_wait_us.spread.max) +
        MAX(inside->loop_lag_us.spread.max, outside->loop_lag_us.spread.max);
    for (size_t type = 0; type < summary->catalog->n_types; type++) {
        const struct tally *tally = &summary->whole_run->types[type].measured;
        if (usual_us[type] > 0 && tally->latency_us.spread.count > 0 && tally->time.sleep_us == 0 &&
            tally->outcomes.retries == 0 &&
            (double)tally->unfinished_us.spread.max > usual_us[type] + (double)queued_us)
            return true;
    }
    return false;
}

// A type's waits for the server, modelled as a least time plus an exponentially distributed excess.
struct wait_model {
    double count; // The number of samples from which the excess is estimated.
    double least_us;
    double excess_us; // The time beyond least_us, summed over all transactions of the type.
    // Like excess_us, but an outlier counts only up to a limit, so that one stall cannot excuse
    // another.
    double winsorized_us;
};

static struct wait_model wait_model_of(const struct summary *summary, size_t type)
{
    const struct histogram *parts_us = summary->whole_run->types[type].measured.parts_us;
    const struct histogram *waits_us[] = {&parts_us[PART_DATABASE], &parts_us[PART_CONNECT]};
    // Estimating the least time uses up one sample. With only one or two samples, the least time is
    // taken as 0 instead.
    bool has_least = waits_us[0]->spread.count > 2;
    struct wait_model model = {.count = (double)(waits_us[0]->spread.count - has_least)};
    for (size_t i = 0; i < ARRAY_LENGTH(waits_us); i++) {
        double least_us = has_least ? (double)histogram_at_rank(waits_us[i], 1) : 0;
        double most_us = OUTLIER_MEDIANS * (double)histogram_percentile(waits_us[i], 50);
        model.least_us += least_us;
        for (struct histogram_slot slot = {0}; histogram_next(waits_us[i], &slot);) {
            double excess_us = fmax((double)slot.highest_us - least_us, 0);
            model.excess_us += (double)slot.count * excess_us;
            model.winsorized_us += (double)slot.count * fmin(excess_us, most_us);
        }
    }
    return model;
}

// The probability that a type's transactions spend `exposure_us` of excess time without an answer.
// `sampled_us` is the part of that time that is in the model's own samples. This is Fisher's test
// of the longest spacing, which allows for how little a few samples tell of their distribution.
static double chance_of_silence(struct wait_model model, double exposure_us, double sampled_us)
{
    double others_us = fmax(fmin(model.excess_us - sampled_us, model.winsorized_us), 1);
    double others = model.count - (sampled_us > 0);
    // One is added to the samples, because with only two or three the plain test would excuse a gap
    // that is thirty times as long as any of them.
    return others > 0 ? pow(1 + fmax(exposure_us, 0) / others_us, -(others + 1)) : 1;
}

// The time beyond the type's least wait that its transactions spent in a gap: one sum for those
// that completed, and one for those that failed or were abandoned.
struct exposure {
    double completed_us;
    double others_us;
};

static double within_gap_us(const struct gap *gap, double time_us)
{
    return fmax(fmin(time_us, gap->length_us), 0);
}

static struct exposure exposure_of(const struct gap *gap, size_t type, double least_us)
{
    const struct slow_endings *endings = &gap->summary->slow_endings;
    const struct span_type *whole = &gap->summary->whole_run->types[type];
    struct exposure exposure = {0};
    for (size_t i = first_from(endings, gap->to_ns / NS_PER_S); i < endings->count; i++) {
        const struct slow_ending *ending = &endings->items[i];
        // An ending in a later second than the gap's is taken to be in the middle of that second.
        double after_us = (ending->second - clock_seconds(gap->to_ns)) * 1e6;
        if (after_us > (double)whole->measured.latency_us.spread.max)
            break;
        if (ending->type != type)
            continue;
        double outside_us = fmax(least_us, after_us > 0 ? after_us + 0.5e6 - ending->slept_us : 0);
        if (ending->waited_us >= SHORTEST_DELAY_US)
            exposure.completed_us += (double)MAX(ending->count, 1) *
                                     within_gap_us(gap, ending->mean_waited_us - outside_us);
        if (ending->failed > 0)
            exposure.others_us +=
                (double)ending->failed *
                within_gap_us(gap, (double)ending->failed_busy_us / (double)ending->failed -
                                       endings->longest_sleep_us - outside_us);
    }
    // The abandoned transactions are the oldest of the undone ones.
    const struct histogram *ages_us = &whole->measured.undone_us;
    for (uint64_t i = 0; !gap->is_over && i < whole->abandoned; i++)
        exposure.others_us +=
            within_gap_us(gap, (double)histogram_at_rank(ages_us, ages_us->spread.count - i) -
                                   endings->longest_sleep_us - least_us);
    return exposure;
}

// Whether the variation of the run's own latencies could have made such a gap at some time in the
// run. The more transactions waited in the gap, and the longer, the less likely that is.
static bool chance_explains(const struct gap *gap)
{
    const struct summary *summary = gap->summary;
    double of_all_held = 1, of_one = 0;
    for (size_t type = 0; type < summary->catalog->n_types; type++) {
        struct wait_model model = wait_model_of(summary, type);
        if (model.count == 0)
            continue;
        struct exposure held = exposure_of(gap, type, model.least_us);
        // Even if the records show no such transaction, one of some type must have waited
        // throughout the gap.
        double one_us = gap->length_us - summary->slow_endings.longest_sleep_us - model.least_us;
        of_one = fmax(of_one, chance_of_silence(model, one_us, held.completed_us));
        if (shows_service(summary, type))
            of_all_held *=
                chance_of_silence(model, held.completed_us + held.others_us, held.completed_us);
    }
    return !is_rarer_than_chance(summary, fmin(of_all_held, of_one), MOST_FALSE_STALLS);
}

bool usual_latency_explains(const struct summary *summary, int64_t from_ns, int64_t to_ns,
                            bool is_over)
{
    size_t types = summary->catalog->n_types;
    double usual_us[MAX_TRANSACTION_TYPES] = {0}, longest_us = 0, longest_read_us = 0;
    for (size_t type = 0; type < types; type++) {
        usual_us[type] = shows_service(summary, type) ? longest_usual_us(summary, type, 0) : 0;
        longest_us = fmax(longest_us, usual_us[type]);
        // Slow reads may occupy every connection, so that no write can begin. That excuses only a
        // gap that ended, because the times of the writes that follow would still reveal a stall.
        if (is_over && !shows_service(summary, type) &&
            (double)histogram_percentile(database_times_us(summary, type), 50) >= SHORTEST_DELAY_US)
            longest_read_us = fmax(longest_read_us, longest_usual_us(summary, type, 0));
    }
    const struct slow_endings *endings = &summary->slow_endings;
    struct gap gap = {summary, from_ns, to_ns, is_over,
                      .length_us = (double)(to_ns - from_ns) / NS_PER_US};
    if (endings->count > 0) {
        gap.endings = endings->items + first_from(endings, to_ns / NS_PER_S);
        gap.after_endings =
            endings->items +
            first_from(endings, (int64_t)(clock_seconds(to_ns) +
                                          (longest_us + endings->longest_sleep_us) / 1e6) +
                                    1);
    }
    longest_us = 0;
    for (size_t type = 0; type < types; type++) {
        if (!shows_service(summary, type))
            continue;
        usual_us[type] =
            fmin(usual_us[type], longest_usual_us(summary, type, count_suspects(&gap, type)));
        if (may_be_slow_branch(&gap))
            usual_us[type] = fmax(usual_us[type], slow_branch_us(&gap, type));
        longest_us = fmax(longest_us, usual_us[type]);
    }
    // While one client sleeps in its script, another may be waiting. So the gap before the first
    // commit can be as long as a whole transaction, with its sleeps.
    double slept_us = is_over ? endings->longest_sleep_us : 0;
    bool looks_usual = gap.length_us < longest_us + longest_read_us + slept_us &&
                       !is_too_long_for_so_many(&gap) && !has_unusual_ending(&gap, usual_us) &&
                       (is_over || !has_unusual_abandoned(summary, usual_us));
    return !was_blocked(summary, from_ns, to_ns) && (looks_usual || chance_explains(&gap));
}
