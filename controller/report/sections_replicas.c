// What a run with replicas adds to its document: what each one served, and how stale it was.
#include "common/measure/catalog.h"
#include "controller/figures/replicas.h"
#include "controller/report/sections.h"

#include <stdlib.h>

static void add_reads_table(struct report *report)
{
    const struct summary *summary = report->summary;
    struct table *table = document_table(
        report->document,
        (const char *const[]){"Reads on replica", ">completed", ">cancelled by recovery",
                              ">sent to primary", ">p50", ">p99", NULL});
    for (size_t i = 0; i < summary->header->n_replicas; i++) {
        const struct histogram *latency_us = &summary_replica_tally(summary, i)->latency_us;
        table_count(table, i + 1);
        table_count(table, latency_us->spread.count);
        table_count(table, summary->replica_accounts[i].cancelled);
        table_count(table, summary->replica_accounts[i].diverted);
        if (latency_us->spread.count == 0) {
            table_end_row(table);
            continue;
        }
        table_cell(table, "%s", text_latency(histogram_percentile(latency_us, 50)).text);
        table_cell(table, "%s", text_latency(histogram_percentile(latency_us, 99)).text);
    }
}

static void add_lag_table(struct report *report)
{
    const struct summary *summary = report->summary;
    struct table *table = document_table(
        report->document, (const char *const[]){"Lag of replica", ">samples", ">p50", ">p90",
                                                "+>p95", ">p99", "+>p99.9", ">max", NULL});
    for (size_t i = 0; i < summary->header->n_replicas; i++) {
        table_count(table, i + 1);
        table_count(table, summary->replicas[i].samples);
        for (size_t k = 1; k < NAMED_STATISTICS; k++)
            table_cell(table, "%s",
                       value_cell(IN_MICROSECONDS,
                                  replica_lag_value(summary, i, named_statistics[k].percent))
                           .text);
    }
}

static void add_remarks(struct report *report, size_t index)
{
    const struct summary *summary = report->summary;
    const struct replica_summary *replica = &summary->replicas[index];
    uint64_t unseen = replica->unseen_us.spread.count;
    if (report->is_brief && unseen == 0 && !replica->problem && replica->samples > 0)
        return;
    struct text remarks = {0};
    text_add(&remarks, "Replica %zu is %s.", index + 1, summary->header->replicas[index]->address);
    if (unseen > 0)
        text_add(&remarks,
                 " %.3g%% of the sampled commits never appeared on it. They count with the time "
                 "waited for them, so p99 is %s.",
                 100 * (double)unseen / (double)replica->lag_us.spread.count,
                 value_text(IN_MICROSECONDS, replica_lag_value(summary, index, 99)).text);
    if (replica->problem)
        text_add(&remarks, " Its lag could not %sbe read: %s.",
                 replica->seen_us.spread.count > 0 ? "always " : "", replica->problem);
    else if (replica->samples == 0)
        text_add(&remarks, " It has no lag to show: %s.",
                 summary->workload->read_only ? "the workload commits no writes"
                                              : "no commit of the measured interval was sampled");
    document_item(report->document, "%s", remarks.bytes);
    free(remarks.bytes);
}

static void add_lag_chart(struct report *report, size_t index)
{
    const struct lag_series *series = &report->timeline.replica_lags[index];
    struct chart chart = report->time_chart;
    chart.title = arena_format(report->arena, "Lag of replica %zu", index + 1);
    chart.caption = report->summary->replicas[index].unseen_us.spread.count > 0
                        ? "At the time of each commit. Commits that never appeared count with the "
                          "time waited for them, so their true lag is longer."
                        : "At the time of each commit.";
    chart.y = latency_axis;
    chart.y.title = "lag";
    chart.reduction = REDUCE_WORST;
    chart.series[0] = (struct series){"mean", series->mean_us};
    chart.series[1] = (struct series){"maximum", series->max_us};
    document_chart(report->document, &chart);
}

void sections_replicas(struct report *report)
{
    const struct summary *summary = report->summary;
    struct document *document = report->document;
    size_t count = summary->header->n_replicas;
    if (count == 0)
        return;
    document->shown_in = IN_BOTH;
    document_section(document, "replicas", "Replicas");
    bool has_lost_reads = false;
    for (size_t i = 0; i < count; i++)
        has_lost_reads |=
            summary->replica_accounts[i].cancelled + summary->replica_accounts[i].diverted > 0;
    if (catalog_uses_replicas(summary->workload) && (has_lost_reads || !report->is_brief))
        add_reads_table(report);
    add_lag_table(report);
    for (size_t i = 0; i < count; i++)
        add_remarks(report, i);

    document->shown_in = IN_PAGE;
    document_note(
        document,
        "Lag is the time from a commit's acknowledgement until the replica shows it, for a random "
        "sample of commits; > means at least. It may read too long by one round trip plus the "
        "polling interval, which is 5%% of the lag and between 2 and 50 ms.");
    for (size_t i = 0; report->timeline.replica_lags && i < count; i++)
        if (summary->replicas[i].samples > 0)
            add_lag_chart(report, i);
    document->shown_in = IN_BOTH;
}
