// The sections on latencies and outcomes, and on where the time went.
#include "common/measure/catalog.h"
#include "controller/report/sections.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    BRIEF_TYPES = 7 // the most transaction types that the default summary has room to list
};

static void add_milliseconds(struct table *table, struct figure_value value)
{
    double us = value.least;
    if (isnan(us))
        table_cell(table, "-");
    else
        table_cell(table, "%s%.*f", value_is_bound(value) ? ">" : "",
                   us < 999.5   ? 3
                   : us < 9995  ? 2
                   : us < 99950 ? 1
                                : 0,
                   us / 1e3);
}

void sections_add_latency_cells(struct table *table, struct figure figure, const struct span *span)
{
    table_count(table, figure_sample_us(figure, span)->spread.count);
    for (size_t i = 0; i < NAMED_STATISTICS; i++) {
        figure.statistic = named_statistics[i].percent;
        add_milliseconds(table, figure_value(figure, span));
    }
}

static struct table *latency_table(struct document *document, const char *title)
{
    return document_table(document, (const char *[]){title, ">count", ">mean", ">p50", ">p90",
                                                     ">p95", ">p99", ">p99.9", ">max", NULL});
}

static void add_queueing_row(struct table *table, const char *title,
                             const struct histogram *queued_us)
{
    table_cell(table, "%s, queued", title);
    table_count(table, queued_us->spread.count);
    for (size_t i = 0; i < NAMED_STATISTICS; i++)
        add_milliseconds(table, censored_statistic((struct censored_times){.known_us = queued_us},
                                                   named_statistics[i].percent));
}

static void add_part_row(struct table *table, const struct summary *summary, size_t type,
                         enum latency_part part, const char *owner)
{
    struct figure figure = {&part_row, type, .index = part};
    if (figure_sample_us(figure, summary->measured)->spread.max == 0)
        return;
    table_cell(table, "%s%s", owner, latency_parts[part].title);
    sections_add_latency_cells(table, figure, summary->measured);
}

static size_t type_with_highest_p99(const struct summary *summary)
{
    size_t slowest = 0;
    double highest_us = 0;
    for (size_t type = 0; type < summary->catalog->n_types; type++) {
        double p99_us = latency_value(summary->measured, type, 99).least;
        if (p99_us > highest_us) {
            highest_us = p99_us;
            slowest = type;
        }
    }
    return slowest;
}

// Returns the type's rank, from 0, for a table that has no room for every type. The slowest type
// comes first, however rare it is, and then the others by their counts. Of two equal ones, the
// earlier ranks higher.
static size_t rank_for_a_row(const struct summary *summary, size_t type, size_t slowest)
{
    uint64_t own = summary->transactions[type].measured.latency_us.spread.count;
    size_t rank = 0;
    for (size_t other = 0; type != slowest && other < summary->catalog->n_types; other++) {
        uint64_t count = summary->transactions[other].measured.latency_us.spread.count;
        rank += other == slowest || count > own || (count == own && other < type);
    }
    return rank;
}

static void add_latencies(struct report *report)
{
    const struct summary *summary = report->summary;
    struct table *table = latency_table(report->document, "Latency (ms)");
    size_t count = summary->catalog->n_types;
    size_t shown = report->is_brief ? MIN(count, BRIEF_TYPES) : count;
    // With a table of stages, the default summary has room for only one type's row, which is the
    // slowest type's.
    const struct offered *offered = sections_only_group(report).summary->offered;
    if (report->is_brief && count > 1 && offered && offered->stage_count > 0)
        shown = 1;
    size_t slowest = type_with_highest_p99(summary);
    for (size_t type = 0; type < count + (count > 1); type++) {
        if (type < count && shown < count && rank_for_a_row(summary, type, slowest) >= shown)
            continue;
        const char *title = catalog_type_title(summary->catalog, type);
        bool is_deferred = type < count && summary->catalog->types[type]->deferred;
        table_cell(table, "%s%s%s", title, is_deferred ? ", done" : "",
                   shown < count && type == slowest ? " (slowest)" : "");
        sections_add_latency_cells(table, (struct figure){&latency_row, .type = type},
                                   summary->measured);
        if (is_deferred && !report->is_brief)
            add_queueing_row(table, title, &summary->transactions[type].measured.queued_us);
    }
    if (shown > 1 && shown < count)
        document_item(
            report->document,
            "These are the slowest and the %zu commonest of %zu types; --verbose shows all.",
            shown - 1, count);
    // If the latency includes something unusual, such as a login for each transaction, the total
    // says little about the database. The table then lists the parts too.
    bool has_rare_part = false;
    for (enum latency_part part = 0; part < LATENCY_PARTS; part++)
        has_rare_part |= latency_parts[part].needs && breakdown_has_part(summary, part);
    for (enum latency_part part = 0; has_rare_part && part < LATENCY_PARTS; part++)
        add_part_row(table, summary, ALL_TYPES, part, "of that, ");
}

static void add_bounds_note(struct document *document, const struct summary *summary)
{
    const struct tally *all = &summary->all->measured;
    uint64_t undone = all->undone_us.spread.count;
    if (undone > 0)
        document_banner(
            document, TONE_CAUTION, "Work was left undone:",
            "%s transaction%s (%s) got no answer, and count%s with the time that %s had waited. A "
            "figure marked > is therefore only a lower bound.",
            text_count(undone).text, text_plural(undone),
            figure_unit_text(IN_PERCENT,
                             100 * (double)undone / (double)(undone + all->latency_us.spread.count))
                .text,
            undone == 1 ? "s" : "", undone == 1 ? "it" : "they");
    if (summary->measured->is_cut && all->latency_us.spread.count > 0)
        document_note(document, "An agent's last work was never reported, so the figures are lower "
                                "bounds (>).");
}

static void add_outcome_cells(struct table *table, const Pb__Outcomes *outcomes)
{
    table_count(table, outcomes->committed);
    table_count(table, outcomes->rolled_back);
    table_count(table, outcomes->failed);
    table_count(table, outcomes->unknown);
    table_count(table, outcomes->retries);
}

static void add_outcomes(struct document *document, const struct summary *summary)
{
    struct table *table =
        document_table(document, (const char *[]){"Outcomes", ">mix", ">committed", ">rolled back",
                                                  ">failed", ">unknown", ">retries", NULL});
    for (size_t type = 0; type < summary->catalog->n_types; type++) {
        table_cell(table, "%s", summary->catalog->types[type]->title);
        table_cell(table, "%.1f%%", breakdown_mix_percent(summary, type));
        add_outcome_cells(table, &summary->transactions[type].measured.outcomes);
    }
    Pb__Outcomes whole_run = summary_whole_run(summary);
    table_cell(table, "All, whole run");
    table_cell(table, "%s", "");
    add_outcome_cells(table, &whole_run);
}

void sections_add_ages(struct document *document, const char *what, const struct spread *ages_us)
{
    if (ages_us->count)
        document_note(document, "%s: %s, which had waited %s on average and %s at most.", what,
                      text_count(ages_us->count).text,
                      unit_text(UNIT_LATENCY_US, spread_mean(ages_us)).text,
                      text_latency(ages_us->max).text);
}

static void add_histogram(struct report *report, const char *title, const char *what,
                          const struct histogram *times)
{
    struct chart chart =
        chart_of_histogram(arena_format(report->arena, "%s %s", title, what), times, report->arena);
    document_chart(report->document, &chart);
}

static void add_distributions(struct report *report)
{
    const struct summary *summary = report->summary;
    struct arena *arena = report->arena;
    for (size_t i = 0; i < summary->catalog->n_types; i++) {
        const Pb__TransactionType *type = summary->catalog->types[i];
        const struct tally *tally = &summary->transactions[i].measured;
        struct chart chart =
            chart_of_percentiles(arena_format(arena, "%s percentiles", type->title), arena);
        chart.series[0] =
            (struct series){"latency", chart_percentile_curve(&tally->latency_us, arena)};
        chart.series[1] = (struct series){
            "in the database", chart_percentile_curve(&tally->parts_us[PART_DATABASE], arena)};
        if (tally->undone_us.spread.count > 0)
            chart.caption = "Only of the completed transactions. The table above also counts the "
                            "work that was left undone.";
        else if (tally->latency_us.spread.count < 10000)
            chart.caption =
                arena_format(arena, "With %s transactions, the far end is simply the maximum.",
                             text_count(tally->latency_us.spread.count).text);
        document_chart(report->document, &chart);
        add_histogram(report, type->title, type->deferred ? "completion times" : "response times",
                      &tally->latency_us);
    }
    for (size_t i = 0; i < summary->catalog->n_types; i++) {
        const struct histogram *queued_us = &summary->transactions[i].measured.queued_us;
        if (summary->catalog->types[i]->deferred && queued_us->spread.count > 0)
            add_histogram(report, summary->catalog->types[i]->title, "response times, until queued",
                          queued_us);
    }
}

static void add_unpaced_note(struct report *report)
{
    if (!summary_latency_includes_queue(report->summary))
        document_note(report->document,
                      "%s%s%s: a transaction starts only when a connection is free, so latency "
                      "leaves out the queue and is not comparable to a paced run's.",
                      report->group_name ? "The group " : "Unpaced",
                      report->group_name ? report->group_name : "",
                      report->group_name ? " is unpaced" : "");
}

// The verdict reports failures, except those that it excuses because an event caused them.
static void add_excused_failures(struct report *report)
{
    uint64_t failed = report->summary->all->measured.outcomes.failed;
    const struct finding *finding = verdict_finding(&report->verdict, "failed");
    if (failed > 0 && finding && finding->status == FINDING_PASS)
        document_note(
            report->document,
            "Throughput and latency leave out %s transaction%s that failed during events.",
            text_count(failed).text, text_plural(failed));
}

static void add_brief_transactions(struct report *report)
{
    // With several groups, the table of groups shows the latencies instead.
    if (report->summary->group_count == 1)
        add_latencies(report);
    add_bounds_note(report->document, report->summary);
    add_excused_failures(report);
    sections_for_each_group(report, sections_accounts);
}

static void add_transactions(struct report *report)
{
    const struct summary *summary = report->summary;
    struct document *document = report->document;
    const struct workload_report *own = report->workload->report;
    document_section(document, "transactions", "Transactions");
    add_latencies(report);
    add_bounds_note(document, summary);
    add_outcomes(document, summary);
    document->shown_in = IN_PAGE;
    document_note(document,
                  "Latency runs from the moment a transaction was due, so it includes every wait "
                  "and retry. %s",
                  own->outcomes_note);
    document->shown_in = IN_BOTH;
    sections_for_each_group(report, add_unpaced_note);
    document->shown_in = IN_PAGE;
    sections_add_ages(document, "Still open when the interval ended",
                      &summary->all->measured.open_at_end_us.spread);
    document->shown_in = IN_BOTH;
    sections_add_ages(document, "Still unfinished when --drain-limit ran out",
                      &span_type(summary->whole_run, ALL_TYPES)->measured.unfinished_us.spread);
    sections_for_each_group(report, sections_accounts);
    sections_faults(report);
    document_fold(document, "Percentiles and histograms of each transaction");
    add_distributions(report);
    if (own->add_transaction_charts)
        own->add_transaction_charts(document, summary);
    document_end_fold(document);
    if (own->add_transaction_notes)
        own->add_transaction_notes(document, summary);
}

static void add_time_parts(struct document *document, const struct summary *summary)
{
    document->shown_in = IN_PAGE;
    struct table *table =
        document_table(document, (const char *[]){"Part of the measured latency", ">share", ">mean",
                                                  "meaning", NULL});
    struct text shares = {0};
    for (enum latency_part part = 0; part < LATENCY_PARTS; part++) {
        if (!breakdown_has_part(summary, part))
            continue;
        double percent = time_part_percent(&summary->all->measured.time, part);
        double mean_us =
            time_part_mean_us(&summary->all->measured.time, part, summary_completed(summary));
        table_cell(table, "%s", latency_parts[part].title);
        table_cell(table, "%.1f%%", percent);
        table_cell(table, "%s", isnan(mean_us) ? "-" : unit_text(UNIT_LATENCY_US, mean_us).text);
        table_cell(table, "%s", latency_parts[part].meaning);
        text_add(&shares, "%s%s %.1f%%", part > 0 ? ", " : "", latency_parts[part].title, percent);
    }
    document->shown_in = IN_SUMMARY;
    document_paragraph(document, "Where the time went: %s%s.",
                       summary->workload->simulated ? "simulated " : "", shares.bytes);
    document->shown_in = IN_BOTH;
    free(shares.bytes);
}

static void add_percentiles_of_parts(struct report *report)
{
    const struct summary *summary = report->summary;
    size_t count = summary->catalog->n_types;
    report->document->shown_in = IN_PAGE;
    document_fold(report->document, "Percentiles of the parts");
    struct table *table = latency_table(report->document, "Part (ms)");
    for (size_t type = 0; type < count + (count > 1); type++)
        for (enum latency_part part = 0; part < LATENCY_PARTS; part++)
            add_part_row(
                table, summary, type, part,
                arena_format(report->arena, "%s, ", catalog_type_title(summary->catalog, type)));
    document_end_fold(report->document);
    report->document->shown_in = IN_BOTH;
}

static void add_time_split(struct report *report)
{
    document_section(report->document, "time-split", "Where the time went");
    if (time_split_total_us(&report->summary->all->measured.time) > 0)
        add_time_parts(report->document, report->summary);
    struct chart chart = report->time_chart;
    chart.title = "Mean latency of all transactions, by part";
    chart.kind = CHART_STACKED;
    chart.reduction = REDUCE_WORST;
    chart.y = (struct axis){.title = "mean latency", .unit = UNIT_LATENCY_US};
    struct series *series = chart.series;
    for (enum latency_part part = 0; part < LATENCY_PARTS; part++)
        if (breakdown_has_part(report->summary, part))
            *series++ = (struct series){latency_parts[part].title, report->timeline.mean_us[part]};
    document_chart(report->document, &chart);
    if (report->summary->all->measured.parts_us[PART_DATABASE].spread.count > 0)
        add_percentiles_of_parts(report);
}

void sections_transactions(struct report *report)
{
    if (report->is_brief) {
        add_brief_transactions(report);
        sections_commands(report);
        return;
    }
    sections_over_time(report);
    add_transactions(report);
    sections_commands(report);
    add_time_split(report);
}
