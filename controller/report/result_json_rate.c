#include "controller/journal/result_values.h"
#include "controller/report/result_json.h"
#include "controller/workloads/workloads.h"

#include <math.h>

static json_t *append_rate_span(json_t *array, uint32_t stage, const struct rate_span *span)
{
    json_t *object = append_object(array);
    put_count(object, "stage", stage);
    put_seconds(object, "start_s", span->start_ns);
    put_seconds(object, "length_s", span->end_ns - span->start_ns);
    put_number(object, "offered_tps", span->offered_tps);
    put_number(object, "tps", span->tps);
    put_flag(object, "kept_up", span->kept_up);
    return object;
}

static void append_stage(json_t *array, const struct summary *summary,
                         const struct stage_summary *stage)
{
    json_t *object = append_rate_span(array, stage->number, &stage->span);
    put_number(object, "from_tps", stage->plan->from_tps);
    put_number(object, "to_tps", stage->plan->to_tps);
    put_throughput(object, &tps_row, ALL_TYPES, stage->figures);
    const struct figure_row *own = workload_own_throughput(workload_rules_of(summary));
    if (own)
        put_throughput(object, own, ALL_TYPES, stage->figures);
    put_count(object, "due", stage->span.due);
    put_counters(object, &stage->span.outcomes.base);
    const struct tally *tally = &span_type(stage->figures, ALL_TYPES)->measured;
    put_times(object, "latency_us", (struct figure){&latency_row, .type = ALL_TYPES},
              stage->figures);
    put_histogram(object, "undone_us", &tally->undone_us);
    put_histogram(object, "open_at_end_us", &tally->open_at_end_us);
    put_histogram(object, "skipped_us", &tally->skipped_us);
}

static void put_accounts(json_t *object, const struct summary *summary)
{
    const struct offered *offered = summary->offered;
    Pb__Outcomes outcomes = summary_whole_run(summary);
    int64_t limit_ns = summary->workload->latency_limit_ns;
    put_text(object, "arrivals", summary->workload->rate->is_even ? "even" : "poisson");
    put_number(object, "latency_limit_s", limit_ns > 0 ? clock_seconds(limit_ns) : NAN);
    put_number(object, "offered_tps", offered->measured.offered_tps);
    put_number(object, "unoffered_tps", offered->measured.unoffered_tps);
    put_count(object, "measured_due", offered->measured.due);
    put_count(object, "due", offered->whole_run_due);
    put_count(object, "completed", outcomes_completed(&outcomes));
    put_counters(object, &outcomes.base);
    put_histogram(object, "backlog_us", &offered->backlog_us);
}

void result_json_put_rate(json_t *root, const struct summary *summary)
{
    const struct offered *offered = summary->offered;
    if (offered)
        put_accounts(put_object(root, "rate"), summary);
    else
        put_value(root, "rate", NULL);
    json_t *stages = put_array(root, "stages");
    for (size_t i = 0; offered && i < offered->stage_count; i++)
        append_stage(stages, summary, &offered->stages[i]);
    json_t *curve = put_array(root, "curve");
    for (size_t i = 0; offered && i < offered->point_count; i++) {
        const struct curve_point *point = &offered->points[i];
        json_t *object = append_rate_span(curve, point->stage_number, &point->span);
        put_count(object, "p50_us", point->p50_us);
        put_count(object, "p99_us", point->p99_us);
        put_flag(object, "knee", point->is_knee);
    }
}
