// The tables of a run's outages, stalls and hosts that were cut off, and the list of its errors.
#include "common/base/clock.h"
#include "controller/report/failover.h"
#include "controller/report/sections.h"

#include <stdlib.h>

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
    table_cell(table, "%s", sections_moment(span->start_ns).text);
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

void sections_faults(struct report *report)
{
    const struct summary *summary = report->summary;
    struct document *document = report->document;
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
}
