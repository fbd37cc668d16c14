// What a run with a rate adds to its document: the offered and the achieved rate, and what became
// of every scheduled transaction.
#include "controller/report/sections.h"

#include <sys/param.h>

enum {
    // With more stages than this, none is marked in a chart, since the labels would hide it.
    MOST_MARKED_STAGES = 10
};

void sections_rate_paragraph(struct report *report)
{
    const struct rate_span *measured = &report->summary->offered->measured;
    uint64_t completed = offered_completed(measured), whole = summary_completed(report->summary);
    const char *reason = "";
    if (measured->began_behind)
        reason = arena_format(report->arena, " The interval began with a backlog of %s.",
                              text_count(measured->inherited).text);
    else if (completed > measured->due)
        reason = " The completed ones include some that were scheduled just before it.";
    if (completed != whole)
        reason = arena_format(
            report->arena,
            "%s That counts a transaction that crosses an end of the interval only for its time "
            "inside. The other counts take whole transactions, and come to %s.",
            reason, text_count(whole).text);
    document_paragraph(
        report->document,
        "In the measured interval, %s transactions were scheduled and %s completed.%s",
        text_count(measured->due).text, text_count(completed).text, reason);
}

void sections_rate_tiles(struct report *report)
{
    const struct summary *summary = report->summary;
    document_tile(report->document, "Offered",
                  text_tps(summary->offered->measured.offered_tps).text, "transactions a second%s",
                  summary->workload->rate->is_staged ? ", on average" : "");
    const struct figure_row *own = workload_own_throughput(report->workload);
    document_tile(
        report->document, "Achieved",
        value_cell(IN_TPS, row_value(&tps_row, summary->measured)).text, "a second%s",
        own ? arena_format(report->arena, "; %s %s",
                           workload_throughput_text(report->workload, summary->measured).text,
                           own->title)
            : "");
}

void sections_mark_stages(struct report *report, struct chart *chart)
{
    const Pb__Workload *workload = report->summary->workload;
    size_t count = workload->rate->n_stages;
    if (count < 2 || count > MOST_MARKED_STAGES)
        return;
    int64_t at_ns = workload->warmup_ns;
    for (size_t i = 0; i < count && at_ns < report->summary->load_end_ns; i++) {
        chart_add_labelled_guide(chart, arena_format(report->arena, "stage %zu", i + 1),
                                 clock_seconds(at_ns), report->arena);
        at_ns += workload->rate->stages[i]->length_ns;
    }
}

void sections_rate_over_time(struct report *report)
{
    const struct timeline *timeline = &report->timeline;
    struct chart chart = report->time_chart;
    sections_mark_stages(report, &chart);
    struct chart waiting = chart;
    sections_mark_causes(report, &chart);
    chart.title = "Throughput";
    chart.y.title = "transactions a second";
    chart.series[0] = (struct series){"achieved", timeline->tps};
    chart.series[1] = (struct series){"offered", timeline->offered_tps};
    chart.least_per_point = timeline->latency[report->summary->catalog->n_types].merged_s;
    document_chart(report->document, &chart);

    waiting.title = "Transactions queued or in flight";
    waiting.y = (struct axis){.title = "transactions", .unit = UNIT_WHOLE};
    waiting.reduction = REDUCE_WORST;
    waiting.series[0] = (struct series){"at the end of each second", timeline->waiting};
    document_chart(report->document, &waiting);
}

static void add_latency_limit(struct document *document, const struct summary *summary,
                              const char *lead)
{
    const Pb__Outcomes *measured = &summary->all->measured.outcomes;
    document_paragraph(
        document,
        "%s limit of %s: %s of the %s completed transactions were late (%.1f%%), and %s more were "
        "skipped because they had waited that long before they could start.",
        lead, text_duration(summary->workload->latency_limit_ns).text,
        text_count(measured->late).text, text_count(summary_completed(summary)).text,
        100 * (double)measured->late / (double)MAX(summary_completed(summary), 1),
        text_count(measured->skipped).text);
}

void sections_accounts(struct report *report)
{
    const struct summary *summary = report->summary;
    const struct offered *offered = summary->offered;
    const Pb__Outcomes *measured = &summary->all->measured.outcomes;
    if (summary->workload->latency_limit_ns > 0 &&
        (!report->is_brief || measured->late + measured->skipped > 0))
        add_latency_limit(report->document, summary,
                          report->group_name
                              ? arena_format(report->arena, "Group %s, latency", report->group_name)
                              : "Latency");
    if (!offered || report->is_brief)
        return;
    Pb__Outcomes ends = summary_whole_run(summary);
    document_paragraph(
        report->document,
        "%s: %s due = %s completed + %s failed + %s unknown + %s unfinished + %s skipped + "
        "%s backlog%s.",
        report->group_name ? arena_format(report->arena, "Group %s, whole run", report->group_name)
                           : "Whole run",
        text_count(offered->whole_run_due).text, text_count(outcomes_completed(&ends)).text,
        text_count(ends.failed).text, text_count(ends.unknown).text,
        text_count(ends.unfinished).text, text_count(ends.skipped).text,
        text_count(ends.backlog).text,
        offered->waiting ? arena_format(report->arena, " + %s whose end was not recorded",
                                        text_count(offered->waiting).text)
                         : "");
    sections_add_ages(report->document, "Backlog, which was never run",
                      &offered->backlog_us.spread);
}
