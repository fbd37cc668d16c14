// The stages of a run with a rate, and the curve of each ramp.
#include "controller/figures/schedule_text.h"
#include "controller/report/sections.h"

#include <math.h>

// Adds a cell with one latency percentile of the stage. Returns whether the value is only a lower
// bound.
static bool add_percentile(struct table *table, const struct stage_summary *stage, double percent)
{
    struct figure_value value = latency_value(stage->figures, ALL_TYPES, percent);
    table_cell(table, "%s", value_cell(IN_MICROSECONDS, value).text);
    return value_is_bound(value);
}

// Adds the table row of one stage of --rate. `has_limit` says whether the run had a
// --latency-limit. Returns whether any of the row's percentiles is only a lower bound.
static bool add_stage_row(struct table *table, const struct workload_rules *workload,
                          const struct stage_summary *stage, bool has_limit)
{
    const struct rate_span *span = &stage->span;
    if (stage->plan->from_tps == stage->plan->to_tps)
        table_count(table, stage->number);
    else
        table_cell(table, "%u (%s)", stage->number, schedule_stage_text(stage->plan).text);
    table_cell(table, "%s", unit_text(UNIT_ELAPSED_S, clock_seconds(span->start_ns)).text);
    table_cell(table, "%s", text_duration(span->end_ns - span->start_ns).text);
    table_cell(table, "%s", text_tps(span->offered_tps).text);
    table_cell(table, "%s", value_cell(IN_TPS, row_value(&tps_row, stage->figures)).text);
    const struct figure_row *own = workload_own_throughput(workload);
    table_cell(table, "%s",
               (own ? value_cell(own->unit, row_value(own, stage->figures))
                    : text_count(stage->figures->leading_count))
                   .text);
    bool has_bound = add_percentile(table, stage, 50);
    has_bound |= add_percentile(table, stage, 90);
    has_bound |= add_percentile(table, stage, 99);
    if (has_limit) {
        table_count(table, span->outcomes.late);
        table_count(table, span->outcomes.skipped);
    }
    table_badge(table, span->kept_up ? TONE_GOOD : TONE_CAUTION, span->kept_up ? "yes" : "NO");
    return has_bound;
}

static void add_stage_table(struct report *report)
{
    const struct offered *offered = report->summary->offered;
    bool has_limit = report->summary->workload->latency_limit_ns > 0;
    const struct figure_row *own = workload_own_throughput(report->workload);
    struct table *table = document_table(
        report->document,
        (const char *[]){
            report->group_name ? arena_format(report->arena, "Stage of %s", report->group_name)
                               : "Stage",
            "+>start", has_limit ? "+>length" : ">length", ">offered tps", ">achieved tps",
            arena_format(report->arena, "+>%s", own ? own->title : "completed"), ">p50",
            has_limit ? "+>p90" : ">p90", ">p99", has_limit ? ">late" : "kept up",
            has_limit ? ">skipped" : NULL, "kept up", NULL});
    bool has_bound = false;
    for (size_t i = 0; i < offered->stage_count; i++)
        has_bound |= add_stage_row(table, report->workload, &offered->stages[i], has_limit);
    if (report->is_brief)
        table_hide_empty_columns(table);
    if (has_bound)
        document_note(report->document, "A figure marked > is a lower bound: transactions that "
                                        "never finished count with the time that they had waited.");
}

// The points of latency against rate for one ramp, which is a stage whose rate changes steadily.
struct ramp {
    const struct curve_point *points;
    size_t count;
};

static void describe_knee(struct document *document, struct ramp ramp)
{
    const struct curve_point *knee = NULL, *best = NULL;
    for (const struct curve_point *point = ramp.points; point && point < ramp.points + ramp.count;
         point++) {
        knee = point->is_knee ? point : knee;
        if (point->span.kept_up && point->span.tps > (best ? best->span.tps : 0))
            best = point;
    }
    uint32_t stage = ramp.points->stage_number;
    if (knee)
        document_paragraph(document,
                           "The knee of stage %u is at %s tps, with p50 %s and p99 %s: beyond it, "
                           "latency rose faster than throughput.",
                           stage, text_tps(knee->span.tps).text, text_latency(knee->p50_us).text,
                           text_latency(knee->p99_us).text);
    else if (best)
        document_paragraph(document,
                           "Stage %u shows no knee up to %s tps. Ramp to a higher rate to find it.",
                           stage, text_tps(best->span.tps).text);
    else
        document_paragraph(document,
                           "Stage %u shows no knee, because the database never kept up in it. Ramp "
                           "from a lower rate.",
                           stage);
}

static void add_curve(struct report *report, struct ramp ramp)
{
    struct arena *arena = report->arena;
    double *tps = values_new(arena, ramp.count);
    double *p50_us = values_new(arena, ramp.count);
    double *p99_us = values_new(arena, ramp.count);
    bool *behind = arena_new(arena, ramp.count, sizeof *behind);
    const char **labels = arena_new(arena, ramp.count, sizeof *labels);
    struct chart chart = {
        .title = arena_format(arena, "Latency against throughput in stage %u",
                              ramp.points->stage_number),
        .caption = "Each point is a part of the ramp, with the transactions completed in it.",
        .kind = CHART_POINTS,
        .x = {.title = "achieved transactions a second"},
        .y = latency_axis,
        .count = ramp.count,
        .xs = tps,
        .labels = labels,
        .flagged = behind,
        .flag_name = "not kept up",
        .series = {{"p50", p50_us}, {"p99", p99_us}},
    };
    for (size_t i = 0; i < ramp.count; i++) {
        const struct curve_point *point = &ramp.points[i];
        tps[i] = point->span.tps;
        p50_us[i] = tps[i] > 0 ? (double)point->p50_us : NAN;
        p99_us[i] = tps[i] > 0 ? (double)point->p99_us : NAN;
        behind[i] = !point->span.kept_up;
        labels[i] = arena_format(arena, "%s achieved, %s offered", text_tps(tps[i]).text,
                                 text_tps(point->span.offered_tps).text);
        if (point->is_knee)
            chart_add_labelled_guide(&chart, arena_format(arena, "knee %s", text_tps(tps[i]).text),
                                     tps[i], arena);
    }
    document_chart(report->document, &chart);
}

static void add_stages(struct report *report)
{
    const struct offered *offered = report->summary->offered;
    if (!offered || offered->stage_count == 0)
        return;
    if (report->group_name)
        document_section(report->document,
                         arena_format(report->arena, "stages-%s", report->group_name),
                         arena_format(report->arena, "Stages of %s", report->group_name));
    else
        document_section(report->document, "stages", "Stages");
    add_stage_table(report);
    for (size_t first = 0; first < offered->point_count;) {
        struct ramp ramp = {&offered->points[first], 0};
        while (first + ramp.count < offered->point_count &&
               ramp.points[ramp.count].stage_number == ramp.points->stage_number)
            ramp.count++;
        describe_knee(report->document, ramp);
        add_curve(report, ramp);
        first += ramp.count;
    }
}

void sections_stages(struct report *report)
{
    sections_for_each_group(report, add_stages);
}
