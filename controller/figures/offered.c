#include "controller/figures/offered.h"

#include "common/base/message.h"
#include "common/measure/catalog.h"
#include "common/measure/rate.h"
#include "controller/figures/open_work.h"
#include "controller/figures/parts.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

struct offered *offered_new(const struct summary *summary)
{
    if (!summary->workload->rate)
        return NULL;
    struct offered *offered = memory_map(sizeof *offered);
    offered->measured.start_ns = summary->from_ns;
    pb__outcomes__init(&offered->measured.outcomes);
    offered->stages = memory_new(summary->workload->rate->n_stages, sizeof *offered->stages);
    offered->points = memory_new(summary->workload->rate->n_stages * CURVE_POINTS_PER_RAMP,
                                 sizeof *offered->points);
    return offered;
}

void offered_free(struct offered *offered)
{
    if (!offered)
        return;
    for (size_t i = 0; i < offered->stage_count; i++)
        span_free(offered->stages[i].figures);
    free(offered->stages);
    free(offered->points);
    memory_unmap(offered, sizeof *offered);
}

// Adds one second's counts of due and overdue transactions to `span`, and notes whether an event
// loop was saturated. The second must lie in the measured interval.
static void add_offer(struct rate_span *span, const struct summary *summary,
                      const Pb__Interval *interval)
{
    if (!interval->rate)
        return;
    span->due += summary->header->window ? interval->rate->due : interval->rate->measured_due;
    span->overdue += interval->rate->overdue;
    span->saturated_seconds += interval->rate->saturated_loops > 0;
}

static double busy_us(const Pb__TimeSplit *time)
{
    return time ? time_split_total_us(time) - (double)time->connection_wait_us -
                      (double)time->loop_lag_us
                : 0;
}

uint32_t offered_stage_number(const struct summary *summary, int64_t at_ns)
{
    const Pb__Rate *rate = summary->workload->rate;
    int64_t end_ns = summary->workload->warmup_ns;
    if (!rate || !rate->is_staged || (summary->stopped && summary->stopped->at_ns <= at_ns))
        return 0;
    uint32_t count = 0;
    while (count < rate->n_stages && end_ns <= at_ns)
        end_ns += rate->stages[count++]->length_ns;
    return end_ns <= at_ns ? 0 : count;
}

// Returns the summary of the stage that runs at `at_ns`, creating it on first use. It returns NULL
// if no stage runs then.
static struct stage_summary *stage_at(struct summary *summary, int64_t at_ns)
{
    const Pb__Rate *rate = summary->workload->rate;
    struct offered *offered = summary->offered;
    uint32_t count = offered_stage_number(summary, at_ns);
    if (count == 0)
        return NULL;
    if (offered->stage_count == 0 || offered->stages[offered->stage_count - 1].number != count) {
        struct stage_summary *stage = &offered->stages[offered->stage_count++];
        stage->number = count;
        stage->plan = rate->stages[count - 1];
        stage->until_ns = summary->workload->warmup_ns;
        for (uint32_t i = 0; i < count; i++)
            stage->until_ns += rate->stages[i]->length_ns;
        stage->span = (struct rate_span){.start_ns = at_ns, .outcomes = PB__OUTCOMES__INIT};
        stage->figures = span_new(summary->workload, false, at_ns, stage->until_ns);
        stage->figures->is_window = summary->measured->is_window;
    }
    return &offered->stages[offered->stage_count - 1];
}

static void add_to_curve(struct summary *summary, const struct stage_summary *stage,
                         const Pb__Interval *interval)
{
    struct offered *offered = summary->offered;
    int64_t at_ns = interval->second * NS_PER_S;
    if (at_ns >= offered->point_until_ns) {
        int64_t length_s = stage->plan->length_ns / NS_PER_S;
        int64_t start_s = stage->until_ns / NS_PER_S - length_s;
        int64_t part = (interval->second - start_s) * CURVE_POINTS_PER_RAMP / length_s;
        offered->point_until_ns =
            (start_s + howmany((part + 1) * length_s, CURVE_POINTS_PER_RAMP)) * NS_PER_S;
        offered->points[offered->point_count++] = (struct curve_point){
            stage->number, .span = {.start_ns = at_ns, .outcomes = PB__OUTCOMES__INIT}};
        histogram_reset(&offered->point_us);
    }
    struct curve_point *point = &offered->points[offered->point_count - 1];
    add_offer(&point->span, summary, interval);
    for (size_t i = 0; i < interval->n_tallies; i++) {
        const Pb__Tally *tally = interval->tallies[i];
        if (!span_counts(summary->measured, interval->second, tally))
            continue;
        message_add_counters(&point->span.outcomes, tally->outcomes);
        point->span.work += (double)outcomes_completed(tally->outcomes);
        point->span.busy_us += busy_us(tally->time);
        histogram_add_message(&offered->point_us, tally->latency_us);
    }
    point->span.end_ns = stage->span.end_ns;
    point->span.waiting = offered->unserved;
    point->p50_us = histogram_percentile(&offered->point_us, 50);
    point->p99_us = histogram_percentile(&offered->point_us, 99);
}

static void add_to_stage(struct summary *summary, const Pb__Interval *interval)
{
    struct stage_summary *stage = stage_at(summary, interval->second * NS_PER_S);
    if (!stage)
        return;
    add_offer(&stage->span, summary, interval);
    stage->span.end_ns = MIN((interval->second + INT64_C(1)) * NS_PER_S, summary->until_ns);
    stage->span.waiting = summary->offered->unserved;
    steadiness_add_second(&stage->steadiness, summary_leading_of(summary, interval).measured);
    if (stage->plan->from_tps != stage->plan->to_tps)
        add_to_curve(summary, stage, interval);
}

void offered_add_second(struct summary *summary, const Pb__Interval *interval)
{
    struct offered *offered = summary->offered;
    if (interval->second == summary->from_ns / NS_PER_S)
        offered->measured.inherited = offered->unserved;
    offered->unserved = offered_waiting_after(offered->unserved, interval);
    for (size_t i = 0; i < interval->n_tallies; i++)
        offered->unserved += interval->tallies[i]->outcomes->backlog;
    if (summary_covers_second(summary, interval->second)) {
        add_offer(&offered->measured, summary, interval);
        add_to_stage(summary, interval);
    }
    if (offered->whole_run_due < summary->counted.planned)
        offered->offering_seconds = interval->second + 1;
    offered->whole_run_due += interval->rate ? interval->rate->due : 0;
    histogram_add_message(&offered->backlog_us, interval->backlog_us);
    for (size_t i = 0; i < offered->stage_count; i++) {
        struct stage_summary *stage = &offered->stages[i];
        stage->figures->until_ns = MIN(stage->until_ns, summary->until_ns);
        span_add_second(stage->figures, interval);
        open_work_add(stage->figures, summary, interval);
    }
}

// The transactions that the schedule planned between two moments, divided by `span_s`, which may be
// a longer time.
static double planned_tps(const struct summary *summary, int64_t from_ns, int64_t to_ns,
                          double span_s)
{
    if (to_ns <= from_ns)
        return 0;
    return rate_offered_tps(summary->workload, from_ns, to_ns) *
           (clock_seconds(to_ns - from_ns) / span_s);
}

// The part of the planned rate that lost agents never offered. An agent's share of the rate is its
// share of the warehouses or clients.
static double unoffered_tps(const struct summary *summary, int64_t from_ns, int64_t to_ns,
                            double span_s)
{
    double tps = 0;
    for (size_t i = 0; i < summary->agent_count; i++) {
        const struct agent_summary *agent = &summary->agents[i];
        if (agent->loss)
            tps += planned_tps(summary, MAX(from_ns, parts_lost_from_s(agent) * NS_PER_S), to_ns,
                               span_s) *
                   share_units(agent->plan->share) / summary->workload->units;
    }
    return tps;
}

static void derive_span(struct rate_span *span, const struct summary *summary)
{
    double seconds = clock_seconds(span->end_ns - span->start_ns);
    uint64_t completed = outcomes_completed(&span->outcomes);
    int64_t offered_until_ns = MIN(span->end_ns, summary->load_end_ns);
    span->offered_tps = rate_offered_tps(summary->workload, span->start_ns, offered_until_ns);
    if (offered_until_ns > span->start_ns && offered_until_ns < span->end_ns)
        span->offered_tps *= clock_seconds(offered_until_ns - span->start_ns) / seconds;
    span->unoffered_tps = unoffered_tps(summary, span->start_ns, offered_until_ns, seconds);
    span->offered_tps = fmax(span->offered_tps - span->unoffered_tps, 0);
    span->tps = row_throughput(&tps_row, span->work, seconds);

    // Even a database that keeps up has transactions in flight at the end of a span. Little's law
    // gives their mean number, and three Poisson standard deviations allow for chance. The rate is
    // the larger of due and answered: after the rate rises, answers alone underestimate it. The
    // time of failed transactions is averaged over the whole run, as a short span may see none of
    // them end.
    uint64_t answered = completed + span->outcomes.failed;
    Pb__Outcomes whole_run = summary_whole_run(summary);
    double each_us = span->busy_us / fmax((double)completed, 1) +
                     (double)whole_run.failed_busy_us /
                         fmax((double)(outcomes_completed(&whole_run) + whole_run.failed), 1);
    double under_way = seconds > 0
                           ? fmin(each_us / 1e6 * (double)MAX(span->due, answered) / seconds,
                                  summary->header->connections)
                           : 0;
    double tolerated =
        TOLERATED_SHORTFALL_PERCENT * (double)span->due / 100 + under_way + 3 * sqrt(under_way) + 1;
    double undone = (double)(span->due + span->overdue) - span->work -
                    (double)(span->outcomes.failed + span->outcomes.unknown);
    span->kept_up = fmax(undone, (double)span->waiting) <= tolerated;
    span->began_behind = (double)span->inherited > tolerated;
}

static void derive_from_figures(struct rate_span *span, const struct span *figures,
                                const struct summary *summary)
{
    const struct span_type *all = span_type(figures, ALL_TYPES);
    span->outcomes = all->measured.outcomes;
    span->work = all->work;
    span->busy_us = busy_us(&all->measured.time);
    derive_span(span, summary);
}

static double power_of(const struct curve_point *point)
{
    return point->span.tps / fmax((double)point->p50_us, 1);
}

static void mark_knee(struct curve_point *points, size_t count)
{
    struct curve_point *knee = NULL;
    for (struct curve_point *point = points; point < points + count; point++) {
        point->is_knee = false;
        if (point->span.kept_up && point->span.tps > 0 &&
            (!knee || power_of(point) > power_of(knee)))
            knee = point;
    }
    const struct curve_point *top = &points[0];
    if (points[count - 1].span.offered_tps > top->span.offered_tps)
        top = &points[count - 1];
    if (knee && knee != top)
        knee->is_knee = !top->span.kept_up || top->p50_us >= KNEE_LATENCY_FACTOR * knee->p50_us;
}

void offered_derive(struct summary *summary)
{
    struct offered *offered = summary->offered;
    Pb__Outcomes whole_run = summary_whole_run(summary);
    offered->waiting =
        offered->whole_run_due - MIN(outcomes_ended(&whole_run), offered->whole_run_due);
    offered->measured.end_ns = summary->to_ns;
    derive_from_figures(&offered->measured, summary->measured, summary);
    for (size_t i = 0; i < offered->stage_count; i++) {
        struct stage_summary *stage = &offered->stages[i];
        stage->figures->seconds = clock_seconds(stage->span.end_ns - stage->span.start_ns);
        stage->figures->is_cut = summary->measured->is_cut;
        derive_from_figures(&stage->span, stage->figures, summary);
    }
    if (offered->point_count == 0)
        return;
    // Only the latest point of the curve has gained data, so only it and its ramp's knee are
    // computed again.
    struct curve_point *last = &offered->points[offered->point_count - 1], *first = last;
    derive_span(&last->span, summary);
    while (first > offered->points && first[-1].stage_number == last->stage_number)
        first--;
    mark_knee(first, (size_t)(last - first) + 1);
}

uint64_t offered_completed(const struct rate_span *span)
{
    return span->kept_up ? outcomes_completed(&span->outcomes) : (uint64_t)llround(span->work);
}

bool offered_queue_is_inherited(const struct summary *summary)
{
    const struct offered *offered = summary->offered;
    return offered && offered->measured.began_behind && offered->measured.kept_up;
}

double offered_tps_in_second(const struct summary *summary, uint32_t second)
{
    int64_t start_ns = second * NS_PER_S;
    if (summary->counted.planned > 0 && second >= summary->offered->offering_seconds)
        return 0;
    int64_t end_ns = MIN(start_ns + NS_PER_S, summary->load_end_ns);
    return fmax(rate_offered_tps(summary->workload, start_ns, end_ns) -
                    unoffered_tps(summary, start_ns, end_ns, clock_seconds(end_ns - start_ns)),
                0);
}

uint64_t offered_waiting_after(uint64_t waiting, const Pb__Interval *interval)
{
    uint64_t ended = 0;
    for (size_t i = 0; i < interval->n_tallies; i++)
        ended += outcomes_ended(interval->tallies[i]->outcomes);
    waiting += interval->rate ? interval->rate->due : 0;
    return waiting - MIN(ended, waiting);
}
