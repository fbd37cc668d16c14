#include "common/base/clock.h"
#include "common/base/text.h"
#include "controller/report/sections.h"

#include <stdlib.h>

static void add_endpoints(struct table *table, uint64_t endpoints)
{
    struct text text = {0};
    for (unsigned endpoint = 0; endpoint < MAX_ENDPOINTS; endpoint++)
        if (endpoints >> endpoint & 1)
            text_add(&text, "%s%u", text.length ? "," : "", endpoint + 1);
    table_cell(table, "%s", text.bytes);
    free(text.bytes);
}

static void write_outages(struct document *document, const struct outages *outages)
{
    struct table table =
        table_titled(1, (const char *[]){"Outage", "start", "length", "throughput back after",
                                         "agents", "endpoints", NULL});
    for (size_t i = 0; i < outages->count; i++) {
        const struct outage *outage = &outages->merged[i];
        table_cell(&table, "%zu", i + 1);
        table_cell(&table, "%.1f s", clock_seconds(outage->start_ns));
        table_cell(&table, "%.2f s%s", clock_seconds(outage->end_ns - outage->start_ns),
                   outage->over ? "" : " or more");
        if (outage->recovered)
            table_cell(&table, "%.2f s", clock_seconds(outage->recovered_ns - outage->start_ns));
        else
            table_cell(&table, "not seen");
        table_cell(&table, "%zu", outage->agent_count);
        add_endpoints(&table, outage->endpoints);
    }
    document_table(document, &table);
}

static void write_errors(struct document *document, const struct interval *fleet)
{
    document_paragraph(
        document,
        "Errors of the whole run's transactions and reconnections, with one sample each:");
    for (size_t i = 0; i < fleet->error_count; i++) {
        const struct error_group *group = &fleet->errors[i];
        document_item(document, "%s with %s%s: %s", text_count(group->count).text,
                      group->sqlstate[0] ? "SQLSTATE " : "no SQLSTATE", group->sqlstate,
                      group->sample);
    }
}

static void write_endpoints(struct document *document, const struct summary *summary)
{
    struct table table =
        table_titled(2, (const char *[]){"Endpoint", "address", "New-Orders", "failed", "unknown",
                                         "all p50", "all p99", NULL});
    for (size_t i = 0; i < summary->fleet->endpoint_count; i++) {
        const struct endpoint_tally *tally = &summary->fleet->endpoints[i];
        table_cell(&table, "%zu", i + 1);
        table_cell(&table, "%s", summary->header->servers[i]->address);
        table_cell(&table, "%s", text_count(tally->headline_count).text);
        table_cell(&table, "%s", text_count(tally->outcomes.failed).text);
        table_cell(&table, "%s", text_count(tally->outcomes.unknown).text);
        table_cell(&table, "%s", text_latency(histogram_percentile(&tally->latency_us, 50)).text);
        table_cell(&table, "%s", text_latency(histogram_percentile(&tally->latency_us, 99)).text);
    }
    document_table(document, &table);
}

static void add_agent(struct table *table, const struct agent_summary *agent)
{
    const Pb__AgentStatus *status = agent->status;
    table_cell(table, "%s%s", agent->plan->name, agent->loss ? " (lost)" : "");
    if (agent->spare)
        table_cell(table, "spare");
    else
        table_cell(table, "%u-%u", agent->plan->share->first_unit, agent->plan->share->last_unit);
    if (!status->n_loops) {
        while (table->cell_count % table->columns)
            table_cell(table, "-");
        return;
    }
    table_cell(table, "%s", text_count(status->headline_count).text);
    table_cell(table, "%s", status->transactions ? text_latency(status->latency_p99_us).text : "-");
    table_cell(table, "%.0f%%", 100 * agent->busy_share);
    table_cell(table, "%s", text_latency(status->lag_p99_us).text);
    table_cell(table, "%.*f s", status->cpu_s < 100 ? 2 : 0, status->cpu_s);
    table_cell(table, "%s", text_bytes(status->peak_rss_bytes).text);
}

static void write_agents(struct document *document, const struct summary *summary)
{
    struct table table =
        table_titled(2, (const char *[]){"Agent", "warehouses", "New-Orders", "all p99", "busy",
                                         "late p99", "CPU", "memory", NULL});
    for (size_t i = 0; i < summary->agent_count; i++)
        add_agent(&table, &summary->agents[i]);
    document_table(document, &table);
}

void sections_fleet(struct document *document, const struct summary *summary)
{
    write_agents(document, summary);
    if (summary->fleet->endpoint_count)
        write_endpoints(document, summary);
    if (summary->outages.count)
        write_outages(document, &summary->outages);
    if (summary->fleet->error_count)
        write_errors(document, summary->fleet);
}
