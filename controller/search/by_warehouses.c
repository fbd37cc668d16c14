#include "controller/search/by_warehouses.h"

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "controller/run/settings.h"
#include "controller/workloads/tpcc/rules.h"

#include <math.h>

// A step is stopped early if it achieves less than this share of the required throughput, both
// overall and in its last seconds.
#define HOPELESS_SHARE 0.8
// With the default mix and a database that takes no time, a run reaches this share of the
// theoretical maximum NOPM.
#define DECK_SHARE 0.977

static void use_warehouses(struct run_settings *settings, double warehouses)
{
    settings->units = (uint64_t)warehouses;
}

static double warehouses_of(const struct summary *summary)
{
    return summary->workload->units;
}

static double next_warehouses(const struct search_history *history, const struct decision *bracket)
{
    const struct search_bounds *bounds = history->bounds;
    double passed = bracket->best != NULL ? bracket->best->load : 0;
    if (bracket->limiting == NULL)
        return passed >= bounds->most_load
                   ? 0
                   : fmin(passed > 0 ? 2 * passed : bounds->first_load, bounds->most_load);
    double gap = bracket->limiting->load - passed;
    return gap <= 1 || search_is_precise(bounds, bracket) ? 0 : passed + floor(gap / 2);
}

// If more connections helped an earlier step, later steps keep that many for each warehouse.
static double connections_for(const struct search_history *history, double warehouses)
{
    double wanted = 0;
    for (size_t i = 0; i < history->count; i++)
        if (search_widening_helped(history, i))
            wanted =
                fmax(wanted, history->steps[i].connections * warehouses / history->steps[i].load);
    return wanted;
}

static bool gained_with_terminals(const struct search_step *narrow, const struct search_step *wide)
{
    return wide->throughput > WIDENING_THROUGHPUT_GAIN * narrow->throughput ||
           wide->leading_us.mean.least < WIDENING_LATENCY_GAIN * narrow->leading_us.mean.least;
}

const struct varied_setting varied_warehouses = {
    .name = "warehouses",
    .example = "10,20,40",
    .whole = true,
    .least = 1,
    .most = MAX_UNITS,
    .apply = use_warehouses,
    .load_of = warehouses_of,
    .next_load = next_warehouses,
    .connections_for = connections_for,
    .gained = gained_with_terminals,
    .clients_per_load = TPCC_TERMINALS,
};

static void use_wait_scale(struct run_settings *settings, double wait_scale)
{
    settings->tpcc.wait_scale = wait_scale;
}

static double wait_scale_of(const struct summary *summary)
{
    return summary->workload->wait_scale;
}

const struct varied_setting varied_wait_scale = {
    .name = "wait-scale",
    .example = "1,0.5,0.25",
    .most = 100,
    .apply = use_wait_scale,
    .load_of = wait_scale_of,
};

// With few terminals, throughput varies by chance. So a step is not failed for low efficiency if
// its count of New-Orders is within three Poisson standard deviations of what a perfect database
// would give.
static bool may_be_chance(const struct summary *summary)
{
    double minutes = summary->measured_s / 60;
    double expected = DECK_SHARE * tpcc_ceiling_nopm(summary->workload) * minutes;
    return (double)summary->measured->leading_count > expected - 3 * sqrt(expected);
}

static bool add_shortfalls(const struct criteria *criteria, const struct summary *summary,
                           struct search_step *step, struct text *reasons)
{
    step->wait_scale = summary->workload->wait_scale;
    step->ceiling = tpcc_ceiling_nopm(summary->workload);
    step->efficiency = tpcc_percent_of_ceiling(summary);
    size_t length = reasons->length;
    if (step->efficiency < criteria->min_efficiency && !may_be_chance(summary))
        criteria_add_reason(reasons, "efficiency was %.1f%%, under %g%%",
                            floor(10 * step->efficiency) / 10, criteria->min_efficiency);
    for (enum transaction_type type = 0; !criteria->rules.count && (int)type < TRANSACTION_TYPES;
         type++) {
        uint32_t limit_s = tpcc_rules[type].p90_limit_s;
        struct figure_value p90 = tpcc_response_times(summary, type, false, limit_s).p90;
        if (p90.most >= (double)(limit_s * US_PER_S))
            criteria_add_reason(
                reasons, "%s p90 was %s, %s %u s", tpcc_rules[type].title,
                value_text(IN_MICROSECONDS, p90).text,
                p90.least >= (double)(limit_s * US_PER_S) ? "over" : "and may be over", limit_s);
    }
    return reasons->length > length;
}

static const char *why_hopeless(const struct criteria *criteria, const struct summary *summary,
                                double recent_s)
{
    if (summary->workload->wait_scale == 0)
        return NULL;
    double duration_s = clock_seconds(summary->workload->duration_ns);
    double measured_s = summary->measured_s;
    double ceiling_per_s = tpcc_ceiling_nopm(summary->workload) / 60;
    double done = (double)summary->measured->leading_count;
    double needed_per_s = criteria->min_efficiency / 100 * ceiling_per_s;
    // The best case for the whole step: every waiting terminal completes at once, the rest runs at
    // full pace, and chance adds four Poisson standard deviations.
    double paced_rest = ceiling_per_s * (duration_s - measured_s);
    double at_best = done + (double)summary->workload->units * TPCC_TERMINALS + paced_rest +
                     4 * sqrt(paced_rest);
    if (at_best < needed_per_s * duration_s)
        return "the efficiency could no longer be reached";

    double hopeless = HOPELESS_SHARE * needed_per_s * measured_s;
    if (done < hopeless - 4 * sqrt(hopeless) &&
        summary_recent_leading_tps(summary, (uint32_t)recent_s) < HOPELESS_SHARE * needed_per_s)
        return "throughput stayed far below the pass mark";

    uint64_t slow = tpcc_response_times(summary, TRANSACTION_NEW_ORDER, false,
                                        tpcc_rules[TRANSACTION_NEW_ORDER].p90_limit_s)
                        .slow;
    if (criteria->rules.count == 0 && (double)slow > at_best / 10)
        return "New-Order's 90th-percentile limit could no longer be met";
    return NULL;
}

static const char standard_limits[] = "the standard's 90th-percentile limits";

static const char *describe_paced(const struct criteria *criteria, const char *rules,
                                  struct arena *arena)
{
    return arena_format(arena,
                        "is sound, reaches %g%% of the throughput that its keying and think times "
                        "allow, and meets %s",
                        criteria->min_efficiency, rules ? rules : standard_limits);
}

static const char *describe_unpaced(const struct criteria *criteria, const char *rules,
                                    struct arena *arena)
{
    (void)criteria;
    return arena_format(arena, "is sound and meets %s", rules ? rules : standard_limits);
}

const struct pace_criteria paced_terminal_criteria = {add_shortfalls, NULL, why_hopeless,
                                                      describe_paced};
const struct pace_criteria unpaced_terminal_criteria = {add_shortfalls, NULL, why_hopeless,
                                                        describe_unpaced};
