#include "common/base/clock.h"
#include "common/measure/catalog.h"
#include "controller/figures/server_series.h"
#include "controller/report/failover.h"
#include "controller/report/sections.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    BRIEF_TYPES = 7 // the most transaction types that the default summary has room to list
};

static const char *const line_names[LATENCY_LINES] = {"p50", "p90", "p99", "maximum"};

static struct short_text moment(int64_t at_ns)
{
    return unit_text(UNIT_ELAPSED_S, at_ns > 0 ? clock_seconds(at_ns) : 0);
}

static struct mark mark_of(enum mark_kind kind, int64_t from_ns, int64_t to_ns, const char *label)
{
    return (struct mark){kind, clock_seconds(from_ns), clock_seconds(to_ns), label};
}

static struct mark mark_span(enum mark_kind kind, const struct outage *span, struct arena *arena)
{
    return mark_of(
        kind, span->start_ns, span->end_ns,
        arena_format(arena, "%s of %.1f s from %s", kind == MARK_STALL ? "stall" : "outage",
                     clock_seconds(span->end_ns - span->start_ns), moment(span->start_ns).text));
}

static struct mark mark_host(enum mark_kind kind, const char *what, int64_t from_ns, int64_t to_ns,
                             struct arena *arena)
{
    return mark_of(kind, from_ns, to_ns,
                   arena_format(arena, "%s for %.1f s from %s", what,
                                clock_seconds(to_ns - from_ns), moment(from_ns).text));
}

// Marks the times at which a host was cut off from the database or lost its link to the controller,
// and returns the number of marks. A host that suffered both gets one mark.
static size_t mark_hosts(const struct summary *summary, struct mark *marks, struct arena *arena)
{
    const struct outages *outages = &summary->outages;
    size_t count = 0;
    for (const struct outage *cut = outages->cuts; cut && cut < outages->cuts + outages->cut_count;
         cut++)
        marks[count++] = mark_host(
            MARK_CUT, arena_format(arena, "%s cut off", summary->agents[cut->agent].plan->name),
            cut->start_ns, cut->end_ns, arena);
    for (size_t i = 0; i < summary->link_down_count; i++) {
        const Pb__LinkDown *down = &summary->links_down[i];
        if (!outages_interrupt(outages, down->start_ns, down->end_ns))
            marks[count++] = mark_host(
                MARK_LINK_DOWN,
                arena_format(arena, "link to %s down", summary->agents[down->agent].plan->name),
                down->start_ns, down->end_ns, arena);
    }
    return count;
}

static void make_time_chart(struct report *report)
{
    const struct summary *summary = report->summary;
    struct arena *arena = report->arena;
    size_t seconds = report->timeline.seconds;
    struct checkpoint_seen *checkpoints;
    size_t checkpoint_count = server_checkpoints(summary, &report->timeline, &checkpoints, arena);
    struct mark *marks =
        arena_new(arena,
                  2 + checkpoint_count + summary->outages.count + summary->outages.stall_count +
                      summary->outages.cut_count + summary->link_down_count + summary->agent_count +
                      summary->events.count,
                  sizeof *marks);
    size_t count = 0;

    bool window = summary->header->window != NULL;
    int64_t end_ns = (int64_t)seconds * NS_PER_S;
    if (summary->from_ns > 0)
        marks[count++] =
            mark_of(MARK_UNMEASURED, 0, summary->from_ns, window ? "outside" : "warm-up");
    bool has_drain = summary->counted.planned == 0 || summary->stopped;
    if (summary->to_ns < end_ns && (window || has_drain))
        marks[count++] =
            mark_of(MARK_UNMEASURED, summary->to_ns, end_ns, window ? "outside" : "drain");
    for (size_t i = 0; i < checkpoint_count; i++) {
        const struct checkpoint_seen *seen = &checkpoints[i];
        marks[count++] = mark_of(MARK_CHECKPOINT, seen->at_ns, seen->at_ns,
                                 arena_format(arena, "%s checkpoint, seen at %s",
                                              seen->requested ? "requested" : "timed",
                                              moment(seen->seen_ns).text));
    }
    for (size_t i = 0; i < summary->outages.count; i++)
        marks[count++] = mark_span(MARK_OUTAGE, &summary->outages.merged[i], arena);
    for (size_t i = 0; i < summary->outages.stall_count; i++)
        marks[count++] = mark_span(MARK_STALL, &summary->outages.stalls[i], arena);
    count += sections_mark_events(summary, marks + count);
    count += mark_hosts(summary, marks + count, arena);
    for (size_t i = 0; i < summary->agent_count; i++) {
        const Pb__AgentLost *loss = summary->agents[i].loss;
        if (loss != NULL)
            marks[count++] =
                mark_of(MARK_LOST_AGENT, loss->at_ns, loss->at_ns,
                        arena_format(arena, "%s lost at %s: %s", summary->agents[i].plan->name,
                                     moment(loss->at_ns).text, loss->cause));
    }
    report->time_chart = (struct chart){
        .x = time_axis(seconds), .count = seconds, .marks = marks, .mark_count = count};
}

void sections_latency_over_time(struct report *report, size_t type, bool half_width)
{
    const struct latency_timeline *latency = &report->timeline.latency[type];
    struct chart chart = report->time_chart;
    const Pb__Catalog *catalog = report->summary->catalog;
    chart.title = type == catalog->n_types ? "Latency of all types together"
                                           : arena_format(report->arena, "%s latency",
                                                          catalog_type_title(catalog, type));
    if (report->summary->offered && !half_width) {
        sections_mark_stages(report, &chart);
        chart.caption = "Each completed transaction is plotted at the time at which it completed.";
    }
    chart.half_width = half_width;
    chart.y = latency_axis;
    chart.reduction = REDUCE_WORST;
    chart.least_per_point = latency->merged_s;
    for (int line = 0; line < LATENCY_LINES; line++)
        chart.series[line] = (struct series){line_names[line], latency->us[line]};
    document_chart(report->document, &chart);
}

static void add_throughput_over_time(struct report *report)
{
    const struct summary *summary = report->summary;
    const struct timeline *timeline = &report->timeline;
    size_t leading = catalog_leading_type(summary->catalog);
    struct chart chart = report->time_chart;
    sections_mark_causes(report, &chart);
    chart.title = "Throughput";
    chart.y.title = report->workload->throughput->meaning;
    const struct figure_row *throughput = report->workload->throughput;
    chart.series[0] = (struct series){throughput->title,
                                      timeline_throughput(timeline, throughput, report->arena)};
    chart.least_per_point = timeline->latency[leading].merged_s;
    chart.level_name = "mean of the measured interval";
    chart.level = fmax(row_value(throughput, summary->measured).least, 0);
    if (summary->header->window == NULL && summary->counted.planned > 0)
        chart.caption = "The load thins out at the end, as clients finish their transactions.";
    else if (summary->header->window == NULL)
        chart.caption = "Not measured: the warm-up, and the drain at the end, in which open "
                        "transactions finish and no new ones start.";
    document_chart(report->document, &chart);
}

static void add_other_latencies(struct report *report, size_t leading)
{
    size_t count = report->summary->catalog->n_types;
    document_fold(report->document, "Latency of %s",
                  leading == count ? "each type" : "the other transactions");
    for (size_t type = 0; type < count; type++)
        if (type != leading)
            sections_latency_over_time(report, type, true);
    document_end_fold(report->document);
}

static void add_over_time(struct report *report)
{
    const struct summary *summary = report->summary;
    const struct timeline *timeline = &report->timeline;
    size_t leading =
        summary->offered ? summary->catalog->n_types : catalog_leading_type(summary->catalog);
    document_section(report->document, "over-time", "Over time");
    if (summary->catalog->n_groups > 0)
        sections_groups_over_time(report);
    else if (summary->offered)
        sections_rate_over_time(report);
    else
        add_throughput_over_time(report);
    if (summary->catalog->n_groups > 0)
        leading = summary->catalog->n_types;
    else
        sections_latency_over_time(report, leading, false);
    if (summary->catalog->n_types > 1)
        add_other_latencies(report, leading);

    Pb__Outcomes whole_run = summary_whole_run(summary);
    if (!whole_run.retries && !whole_run.failed && !whole_run.unknown)
        return;
    struct chart chart = report->time_chart;
    chart.title = "Retries and errors";
    chart.y.title = "per second";
    chart.series[0] = (struct series){"retries after a conflict", timeline->retries};
    chart.series[1] = (struct series){"failed or unknown", timeline->errors};
    document_chart(report->document, &chart);
}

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

static void add_endpoints_cell(struct table *table, uint64_t endpoints)
{
    struct text text = {0};
    for (unsigned endpoint = 0; endpoint < MAX_ENDPOINTS; endpoint++)
        if (endpoints >> endpoint & 1)
            text_add(&text, "%s%u", text.length ? "," : "", endpoint + 1);
    table_cell(table, "%s", text.length ? text.bytes : "-");
    free(text.bytes);
}

static void add_span_cells(struct table *table, size_t index, const struct outage *span)
{
    table_count(table, index + 1);
    table_cell(table, "%.1f s", clock_seconds(span->start_ns));
    table_cell(table, "%s", moment(span->start_ns).text);
    table_cell(table, "%.2f s%s", clock_seconds(span->end_ns - span->start_ns),
               span->over ? "" : " or more");
}

static void add_stalls(struct document *document, const struct outages *outages)
{
    struct table *table = document_table(
        document, (const char *[]){"Stall", "->start", "+>start", ">length", ">endpoints", NULL});
    table->rows_in_view = 10;
    for (size_t i = 0; i < outages->stall_count; i++) {
        add_span_cells(table, i, &outages->stalls[i]);
        add_endpoints_cell(table, outages->stalls[i].endpoints);
    }
    document->shown_in = IN_PAGE;
    document_note(
        document,
        "In a stall the connections stayed open, but work waited and no write committed.");
    document->shown_in = IN_BOTH;
}

static void add_outages(struct document *document, const struct outages *outages)
{
    struct table *table = document_table(
        document, (const char *[]){"Outage", "->start", "+>start", ">length",
                                   ">throughput back after", ">agents", ">endpoints", NULL});
    for (size_t i = 0; i < outages->count; i++) {
        const struct outage *outage = &outages->merged[i];
        add_span_cells(table, i, outage);
        if (outage->recovered)
            table_cell(table, "%.2f s", clock_seconds(outage->recovered_ns - outage->start_ns));
        else
            table_cell(table, "not seen");
        table_count(table, outage->agent_count);
        add_endpoints_cell(table, outage->endpoints);
    }
}

static void add_cuts(struct document *document, const struct summary *summary)
{
    struct table *table =
        document_table(document, (const char *[]){"Host cut off", "->start", "+>start", ">length",
                                                  "host", "connections", NULL});
    table->rows_in_view = 10;
    for (size_t i = 0; i < summary->outages.cut_count; i++) {
        const struct outage *cut = &summary->outages.cuts[i];
        add_span_cells(table, i, cut);
        table_cell(table, "%s", summary->agents[cut->agent].plan->name);
        table_cell(table, "%s", cut->lost_connections ? "lost" : "kept");
    }
}

static void add_errors(struct document *document, const struct interval *fleet)
{
    document_paragraph(
        document,
        "Errors in the whole run, including failed reconnections, with one example of each:");
    for (size_t i = 0; i < fleet->error_count; i++) {
        const struct error_group *group = &fleet->errors[i];
        document_item(document, "%s with %s%s: %s", text_count(group->count).text,
                      group->sqlstate[0] ? "SQLSTATE " : "no SQLSTATE", group->sqlstate,
                      group->sample);
    }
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
    if (summary->outages.count)
        add_outages(document, &summary->outages);
    if (summary->outages.count && summary->offered && summary->workload->rate->is_staged)
        document_note(document, "With stages, throughput is back once it reaches 90%% of what is "
                                "offered at the time.");
    if (summary->outages.cut_count)
        add_cuts(document, summary);
    failover_add_to_report(document, summary);
    if (summary->outages.stall_count)
        add_stalls(document, &summary->outages);
    if (summary->fleet->error_count)
        add_errors(document, summary->fleet);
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
    make_time_chart(report);
    if (report->timeline.latency)
        add_over_time(report);
    add_transactions(report);
    sections_commands(report);
    add_time_split(report);
}
