// The groups of a run side by side, and each of them over time.
#include "common/measure/catalog.h"
#include "controller/report/sections.h"
#include "controller/workloads/workloads.h"

enum {
    MOST_TILES = 4,
    GROUPS_IN_VIEW = 4,
};

static const char *name_of(const struct report *report, size_t group)
{
    return report->summary->catalog->groups[group]->key;
}

static struct figure_value tps_of(const struct summary *summary, size_t group)
{
    return figure_value((struct figure){&tps_row, .type = summary_scope_of_group(summary, group)},
                        summary->measured);
}

void sections_group_tiles(struct report *report)
{
    const struct summary *summary = report->summary;
    for (size_t group = 0; group < summary->group_count && group < MOST_TILES; group++) {
        struct figure_value p99 =
            latency_value(summary->measured, summary_scope_of_group(summary, group), 99);
        document_tile(report->document,
                      arena_format(report->arena, "%s p99", name_of(report, group)),
                      value_cell(IN_MICROSECONDS, p99).text, "at %s tps",
                      value_text(IN_TPS, tps_of(summary, group)).text);
    }
}

void sections_add_span_cells(struct table *table, const struct span *span, size_t scope)
{
    table_cell(
        table, "%s",
        value_cell(IN_TPS, figure_value((struct figure){&tps_row, .type = scope}, span)).text);
    static const double percents[] = {50, 90, 99, 100};
    for (size_t i = 0; i < ARRAY_LENGTH(percents); i++)
        table_cell(table, "%s",
                   value_cell(IN_MICROSECONDS, latency_value(span, scope, percents[i])).text);
    struct figure_value failed = figure_value((struct figure){&failed_row, .type = scope}, span);
    table_cell(table, "%s", value_cell(IN_WHOLE_NUMBERS, failed).text);
}

static void add_group_row(struct report *report, struct table *table, size_t group)
{
    const struct summary *summary = report->summary, *own = summary->groups[group];
    size_t scope = summary_scope_of_group(summary, group);
    table_cell(table, "%s", name_of(report, group));
    table_count(table, own->header->connections);
    table_cell(table, "%s", unit_text(UNIT_ELAPSED_S, clock_seconds(own->from_ns)).text);
    table_cell(table, "%.1f s", span_seconds(summary->measured, scope));
    table_cell(table, "%s", own->offered ? text_tps(own->offered->measured.offered_tps).text : "-");
    sections_add_span_cells(table, summary->measured, scope);
    if (!own->offered)
        table_cell(table, "-");
    else if (own->offered->measured.kept_up)
        table_badge(table, TONE_GOOD, "yes");
    else
        table_badge(table, TONE_CAUTION, "NO");
}

void sections_group_table(struct report *report)
{
    const struct summary *summary = report->summary;
    struct table *table = document_table(
        report->document,
        (const char *[]){"Group", "+>connections", "+>start", "+>length", ">offered tps", ">tps",
                         ">p50", ">p90", ">p99", ">max", ">failed", "kept up", NULL});
    for (size_t group = 0; group < summary->group_count; group++)
        add_group_row(report, table, group);
    if (report->is_brief)
        table_hide_empty_columns(table);
    for (size_t group = 0; group < summary->group_count; group++) {
        const struct workload_rules *workload = workload_rules_of(summary->groups[group]);
        if (workload_own_throughput(workload))
            document_item(report->document, "The group %s reached %s %s.", name_of(report, group),
                          workload_throughput_text(workload, summary->groups[group]->measured).text,
                          workload->throughput->title);
    }
}

static void add_throughput_over_time(struct report *report, size_t group)
{
    const struct summary *own = report->summary->groups[group];
    const struct timeline *timeline = &report->timeline;
    struct chart chart = report->time_chart;
    chart.title = arena_format(report->arena, "%s throughput", name_of(report, group));
    chart.half_width = true;
    chart.y.title = "transactions a second";
    chart.series[0] = (struct series){"achieved", timeline->group_tps[group]};
    chart.least_per_point =
        timeline->latency[summary_scope_of_group(report->summary, group)].merged_s;
    if (own->offered) {
        double *offered_tps = values_new(report->arena, timeline->seconds);
        for (uint32_t second = 0; second < timeline->seconds; second++)
            if (!isnan(timeline->group_tps[group][second]))
                offered_tps[second] = offered_tps_in_second(own, second);
        chart.series[1] = (struct series){"offered", offered_tps};
    }
    document_chart(report->document, &chart);
}

void sections_groups_over_time(struct report *report)
{
    const struct summary *summary = report->summary;
    for (size_t group = 0; group < summary->group_count; group++) {
        if (group == GROUPS_IN_VIEW)
            document_fold(report->document, "The other groups");
        add_throughput_over_time(report, group);
        sections_latency_over_time(report, summary_scope_of_group(summary, group), true);
    }
    if (summary->group_count > GROUPS_IN_VIEW)
        document_end_fold(report->document);
}

static struct report report_of_group(const struct report *report, size_t group)
{
    struct report own = *report;
    own.summary = report->summary->groups[group];
    own.workload = workload_rules_of(own.summary);
    if (report->summary->group_count > 1)
        own.group_name = name_of(report, group);
    return own;
}

struct report sections_only_group(const struct report *report)
{
    return report->summary->catalog->n_groups == 1 ? report_of_group(report, 0) : *report;
}

void sections_for_each_group(struct report *report, void (*add)(struct report *own))
{
    for (size_t group = 0; group < report->summary->group_count; group++) {
        struct report own = report_of_group(report, group);
        add(&own);
    }
}
