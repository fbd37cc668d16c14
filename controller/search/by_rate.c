#include "controller/search/by_rate.h"

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "controller/run/settings.h"

#include <math.h>
#include <stdlib.h>

// A search may begin with a probe, a short run at full speed. Its first two steps then run at these
// multiples of the probe's throughput.
#define BELOW_PROBE 0.8
#define ABOVE_PROBE 1.1
// While no step has passed, the rate is divided by DESCENT_FACTOR, down to IDLE_SHARE of the
// highest throughput seen. Nothing queues at so low a rate, so a still lower one would not cut the
// latency.
#define DESCENT_FACTOR 3
#define IDLE_SHARE 0.01
#define FEWEST_TRANSACTIONS 10
// A step is stopped early if it achieves less than this share of its rate, both overall and in its
// last seconds.
#define HOPELESS_SHARE 0.95
// Too few connections are suspected if the p99 wait for a connection is more than this share of the
// p99 latency.
#define MATERIAL_WAIT_SHARE 0.2

enum {
    RATE_DIGITS = 3
};

double rate_search_floor_tps(int64_t duration_ns)
{
    return fmax(MIN_RATE_TPS, FEWEST_TRANSACTIONS / clock_seconds(duration_ns));
}

double rate_search_sustained_tps(const struct search_step *step)
{
    return fmin(step->load, step->tps);
}

double rate_search_peak_tps(const struct search_history *history)
{
    double peak_tps = 0;
    for (size_t i = 0; i < history->count; i++)
        peak_tps = fmax(peak_tps, history->steps[i].tps);
    return peak_tps;
}

// Rounds to that many significant digits. Going through text gives exactly the number that a user
// would get by typing it.
static double with_digits(double tps, int digits)
{
    char text[32];
    snprintf(text, sizeof text, "%.*g", digits, tps);
    return strtod(text, NULL);
}

static double rate_rounded(double tps)
{
    return fmax(MIN_RATE_TPS, with_digits(tps, RATE_DIGITS));
}

static double grown_rate(const struct search_history *history, const struct search_step *best)
{
    const struct search_bounds *bounds = history->bounds;
    if (best == NULL && bounds->first_load > 0)
        return bounds->first_load;
    double probed_tps = bounds->first_load > 0 ? 0 : history->steps[0].tps;
    if (best == NULL)
        return rate_rounded(fmax(bounds->least_load, BELOW_PROBE * probed_tps));
    return rate_rounded(best->load < probed_tps ? ABOVE_PROBE * probed_tps : 2 * best->load);
}

static double lowered_rate(const struct search_history *history, const struct search_step *limiting)
{
    double floor_tps =
        fmax(history->bounds->least_load, IDLE_SHARE * rate_search_peak_tps(history));
    double tps = fmin(limiting->load / DESCENT_FACTOR, BELOW_PROBE * limiting->tps);
    tps = rate_rounded(fmax(floor_tps, tps));
    return tps < limiting->load ? tps : 0;
}

// Bisects at the geometric mean, rounded to as few digits as keep it near the middle.
static double rate_between(double low_tps, double high_tps)
{
    double middle_tps = sqrt(low_tps * high_tps);
    int digits = RATE_DIGITS;
    while (fabs(with_digits(middle_tps, digits) - middle_tps) > (middle_tps - low_tps) / 4)
        digits++;
    return with_digits(middle_tps, digits);
}

static double next_rate(const struct search_history *history, const struct decision *bracket)
{
    const struct search_bounds *bounds = history->bounds;
    const struct search_step *best = bracket->best, *limiting = bracket->limiting;
    if (limiting == NULL)
        return best && best->load >= bounds->most_load
                   ? 0
                   : fmin(grown_rate(history, best), bounds->most_load);
    if (best == NULL)
        return lowered_rate(history, limiting);
    bool is_finest = limiting->load - best->load <= MIN_RATE_TPS / 100;
    return is_finest || search_is_precise(bounds, bracket)
               ? 0
               : rate_between(best->load, limiting->load);
}

// A run's default pool depends on its rate, but steps should differ only in their rate. So they all
// use the first step's pool, or a larger one that was shown to help. After a probe, the pool is
// kept small enough to be doubled later, since that is how the search rules it out as the limit.
static double pool_of_steps(const struct search_history *history, double tps)
{
    (void)tps;
    if (history->count == 0)
        return 0;
    const struct search_bounds *bounds = history->bounds;
    double connections = history->steps[0].connections;
    if (history->steps[0].purpose == STEP_PROBE)
        connections = fmin(connections,
                           fmax(floor(bounds->most_connections / 2.0), bounds->least_connections));
    for (size_t i = 0; i < history->count; i++)
        if (search_widening_helped(history, i))
            connections = fmax(connections, history->steps[i].connections);
    return connections;
}

// Lower latency counts as a gain only if the step kept up. With a backlog, latency mostly reflects
// how long the step ran.
static bool gained_at_rate(const struct search_step *narrow, const struct search_step *wide)
{
    return wide->tps > WIDENING_THROUGHPUT_GAIN * narrow->tps ||
           (wide->kept_up &&
            wide->all_us.p99.most < WIDENING_LATENCY_GAIN * narrow->all_us.p99.least);
}

static double rate_of(const struct summary *summary)
{
    return summary->workload->rate ? summary->workload->rate->stages[0]->from_tps : 0;
}

const struct varied_setting varied_rate = {
    .name = "rate",
    .example = "100,200,400",
    .least = MIN_RATE_TPS,
    .most = MAX_RATE_TPS,
    .apply = run_settings_use_rate,
    .load_of = rate_of,
    .next_load = next_rate,
    .connections_for = pool_of_steps,
    .gained = gained_at_rate,
};

// Returns the first stage that fell behind its rate, or else the measured interval if that did, or
// else NULL.
static const struct rate_span *span_behind(const struct offered *offered)
{
    for (size_t i = 0; i < offered->stage_count; i++)
        if (!offered->stages[i].span.kept_up)
            return &offered->stages[i].span;
    return offered->measured.kept_up ? NULL : &offered->measured;
}

// The transactions that the database dealt with. Those that failed count too, since they were not
// left waiting.
static double served(const struct rate_span *span)
{
    return span->work + (double)(span->outcomes.failed + span->outcomes.unknown);
}

static bool add_shortfalls(const struct criteria *criteria, const struct summary *summary,
                           struct search_step *step, struct text *reasons)
{
    (void)criteria;
    const struct rate_span *behind = span_behind(summary->offered);
    uint64_t skipped = summary->offered->measured.outcomes.skipped;
    step->kept_up = behind == NULL;
    if (behind)
        criteria_add_reason(reasons, "only %s of the %s transactions due were %s",
                            text_count((uint64_t)llround(served(behind))).text,
                            text_count(behind->due).text,
                            served(behind) > behind->work ? "run" : "completed");
    if (skipped > 0)
        criteria_add_reason(reasons, "%s skipped for --latency-limit", text_count(skipped).text);
    return skipped > 0 || behind ||
           (step->completed == 0 && summary->offered->measured.outcomes.failed == 0);
}

// Work is skipped or left undone only while every connection is busy, so either one implicates the
// pool. So does a long p99 wait: a pool that is rarely full can set the p99 while barely affecting
// the mean.
static bool waited_for_connections(const struct summary *summary)
{
    double wait_us = (double)histogram_percentile(&summary->fleet->connection_wait_us, 99);
    double latency_us = latency_value(summary->measured, ALL_TYPES, 99).least;
    return span_behind(summary->offered) || summary->offered->measured.outcomes.skipped > 0 ||
           (wait_us > MATERIAL_WAIT_SHARE * latency_us && !offered_queue_is_inherited(summary));
}

static const char *why_hopeless(const struct criteria *criteria, const struct summary *summary,
                                double recent_s)
{
    (void)criteria;
    const struct rate_span *span = &summary->offered->measured;
    if (span->outcomes.skipped > 0)
        return "transactions were skipped";
    bool is_far_behind = !span->kept_up && served(span) < HOPELESS_SHARE * (double)span->due;
    bool is_losing_ground =
        summary_recent_tps(summary, (uint32_t)recent_s) < HOPELESS_SHARE * span->offered_tps;
    // Very long transactions also lower the throughput of a short step, so require a real queue
    // before giving up.
    bool has_queue = summary->offered->waiting > summary->header->connections;
    return is_far_behind && is_losing_ground && has_queue ? "the backlog kept growing" : NULL;
}

static const char *describe(const struct criteria *criteria, const char *rules, struct arena *arena)
{
    (void)criteria;
    if (!rules)
        return "is sound, keeps up with its rate and skips nothing";
    return arena_format(arena, "is sound, keeps up with its rate, skips nothing and meets %s",
                        rules);
}

const struct pace_criteria rate_criteria = {add_shortfalls, waited_for_connections, why_hopeless,
                                            describe};
