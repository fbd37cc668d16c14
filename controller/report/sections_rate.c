// What a run with a rate adds to its document: offered against achieved, the work left undone, and
// the accounts.
#include "controller/figures/latency_bounds.h"
#include "controller/journal/result_values.h"
#include "controller/report/sections.h"

#include <sys/param.h>

enum {
    MOST_MARKED_STAGES = 10 // more labels would hide the chart
};

// Empty if it would only repeat the transactions a second.
static const char *own_headline(struct report *report, const char *before)
{
    return report->workload->is_tps
               ? ""
               : arena_format(report->arena, "%s%s %s", before,
                              rate_text(report->summary->headline_per_minute).text,
                              report->workload->rate_title);
}

void sections_rate_paragraph(struct report *report)
{
    const struct summary *summary = report->summary;
    document_paragraph(report->document, "%s transactions came due and %s were completed%s.%s",
                       text_count(summary->offered->measured.due).text,
                       text_count(summary_completed(summary)).text, own_headline(report, ", "),
                       summary->offered->stage_count > 1 ? " The rates are means over the stages."
                                                         : "");
}

static void add_bound_tile(struct report *report, double percent, double other_percent)
{
    struct latency_sample sample =
        latency_until_done(report->summary, report->summary->catalog->n_types);
    struct latency_bound bound = latency_bound_shown(sample, percent);
    const char *name = arena_format(report->arena, "p%g of all types", percent);
    if (bound.us == 0)
        document_tile(report->document, name, "none", "nothing completed");
    else
        document_tile(report->document, name,
                      arena_format(report->arena, "%s%s", bound.at_least ? "≥ " : "",
                                   text_latency((uint64_t)bound.us).text),
                      "p%g %s", other_percent,
                      latency_bound_text(latency_bound_shown(sample, other_percent)).text);
}

void sections_rate_tiles(struct report *report)
{
    const struct summary *summary = report->summary;
    document_tile(report->document, "Offered",
                  text_tps(summary->offered->measured.offered_tps).text, "transactions a second%s",
                  summary->workload->rate->is_staged ? ", on average" : "");
    document_tile(report->document, "Achieved", text_tps(summary->tps).text, "a second%s",
                  own_headline(report, "; "));
    add_bound_tile(report, 90, 50);
    add_bound_tile(report, 99, 99.9);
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

    waiting.title = "Due, and waiting or under way";
    waiting.y = (struct axis){.title = "transactions", .unit = UNIT_WHOLE};
    waiting.reduction = REDUCE_WORST;
    waiting.series[0] = (struct series){"at the end of each second", timeline->waiting};
    document_chart(report->document, &waiting);
}

void sections_undone_work(struct report *report)
{
    const struct summary *summary = report->summary;
    struct latency_sample sample = latency_until_done(summary, summary->catalog->n_types);
    uint64_t skipped = summary->all->measured.outcomes.skipped;
    uint64_t open = summary->all->open_at_end_us.spread.count;
    if (skipped + open == 0 || (skipped == 0 && summary->offered->measured.kept_up &&
                                !latency_bound_shown(sample, 99).at_least))
        return;
    document_banner(
        report->document, TONE_CAUTION, "Latency is understated:",
        "the table leaves out %.1f%% of the work, %s transactions that were skipped and %s that "
        "were "
        "still open at the end. With those at their ages, over all types, p50 is %s, p90 %s and "
        "p99 %s.",
        100 * (double)(skipped + open) / (double)(skipped + open + summary_completed(summary)),
        text_count(skipped).text, text_count(open).text,
        latency_bound_text(latency_bound_shown(sample, 50)).text,
        latency_bound_text(latency_bound_shown(sample, 90)).text,
        latency_bound_text(latency_bound_shown(sample, 99)).text);
}

static void add_late(struct document *document, const struct summary *summary)
{
    const Pb__Outcomes *measured = &summary->all->measured.outcomes;
    document_paragraph(
        document,
        "Latency limit of %s: %s of the %s completed transactions were late (%.1f%%), and %s more "
        "were skipped because they were already that old.",
        text_duration(summary->workload->latency_limit_ns).text, text_count(measured->late).text,
        text_count(summary_completed(summary)).text,
        100 * (double)measured->late / (double)MAX(summary_completed(summary), 1),
        text_count(measured->skipped).text);
}

void sections_accounts(struct report *report)
{
    const struct summary *summary = report->summary;
    const struct offered *offered = summary->offered;
    if (summary->workload->latency_limit_ns > 0)
        add_late(report->document, summary);
    if (!offered)
        return;
    Pb__Outcomes ends = summary_whole_run(summary);
    document_paragraph(
        report->document,
        "Whole run: %s due = %s completed + %s failed + %s unknown + %s unfinished + %s skipped + "
        "%s backlog%s.",
        text_count(offered->whole_run_due).text, text_count(outcomes_completed(&ends)).text,
        text_count(ends.failed).text, text_count(ends.unknown).text,
        text_count(ends.unfinished).text, text_count(ends.skipped).text,
        text_count(ends.backlog).text,
        offered->waiting ? arena_format(report->arena, " + %s whose end was not recorded",
                                        text_count(offered->waiting).text)
                         : "");
    sections_add_ages(report->document, "Backlog, not begun when the load ended and never run",
                      &offered->backlog_us.spread);
}
