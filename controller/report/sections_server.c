#include "controller/figures/parts.h"
#include "controller/figures/server_names.h"
#include "controller/figures/server_series.h"
#include "controller/report/cluster.h"
#include "controller/report/sections.h"
#include "controller/report/wait_fills.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    CHARTED_ENDPOINTS = 8, // the most endpoints to chart, since more would make the page too large
    WAITS_IN_SUMMARY = 3,
    ROWS_IN_VIEW = 8,
    FEWEST_SNAPSHOTS_IN_SUMMARY = 5,
};

_Static_assert((int)NAMED_WAITS < MAX_SERIES, "a chart must hold the named waits and the others");

static const struct {
    const char *title;
    struct axis axis;
} server_lines[SERVER_LINES] = {
    {"Write-ahead log", {.title = "MiB per second"}},
    {"Checkpoint writes", {.title = "buffers per second"}},
    {"Cache hits", {.title = "in shared buffers", .unit = UNIT_PERCENT}},
    {"Cache misses", {.title = "blocks per second"}},
    {"Dead rows", {.title = "in the largest tables", .unit = UNIT_WHOLE}},
};

static void add_endpoints(struct report *report)
{
    const struct summary *summary = report->summary;
    if (!parts_know_endpoints(summary)) {
        document_note(report->document,
                      "Each endpoint's figures are unknown: this journal has them only for "
                      "transactions that lay wholly inside the run's own measured interval.");
        return;
    }
    struct table *table = document_table(
        report->document, (const char *[]){"Endpoint", "address", sections_leading_column(report),
                                           ">failed", ">unknown", ">completed p50", ">p99", NULL});
    for (size_t i = 0; i < summary->header->n_servers; i++) {
        const struct endpoint_tally *tally = &summary->fleet->endpoints[i];
        table_count(table, i + 1);
        table_cell(table, "%s", summary->header->servers[i]->address);
        table_count(table, tally->leading_count);
        table_count(table, tally->outcomes.failed);
        table_count(table, tally->outcomes.unknown);
        if (tally->latency_us.spread.count == 0) {
            table_end_row(table);
            continue;
        }
        table_cell(table, "%s", text_latency(histogram_percentile(&tally->latency_us, 50)).text);
        table_cell(table, "%s", text_latency(histogram_percentile(&tally->latency_us, 99)).text);
    }
}

static void add_brief_totals(struct report *report, const struct server_figures *figures)
{
    struct text line = {0};
    const double *growth = figures->growth, *each = figures->per_transaction;
    if (!isnan(growth[SERVER_WAL_BYTES]))
        text_add(&line, "; %s of WAL",
                 server_counter_text(SERVER_WAL_BYTES, growth[SERVER_WAL_BYTES]).text);
    if (!isnan(each[SERVER_WAL_BYTES]))
        text_add(&line, ", %s per transaction",
                 server_counter_text(SERVER_WAL_BYTES, each[SERVER_WAL_BYTES]).text);
    if (!isnan(each[SERVER_BLOCKS_READ]))
        text_add(&line, "; %s blocks read per transaction",
                 server_counter_text(SERVER_BLOCKS_READ, each[SERVER_BLOCKS_READ]).text);
    if (!isnan(growth[SERVER_CHECKPOINTS_TIMED]))
        text_add(&line, "; %.0f timed and %.0f requested checkpoints",
                 growth[SERVER_CHECKPOINTS_TIMED], growth[SERVER_CHECKPOINTS_REQUESTED]);
    for (size_t i = 0; figures->snapshots >= FEWEST_SNAPSHOTS_IN_SUMMARY &&
                       i < figures->wait_count && i < WAITS_IN_SUMMARY;
         i++)
        text_add(&line, "%s %.0f%% %s", i == 0 ? "; sessions' time" : ",",
                 100 * figures->waits[i].share, figures->waits[i].label);
    if (line.length > 0)
        document_paragraph(report->document, "Server: %s.", line.bytes + 2);
    free(line.bytes);
}

static void add_total_tables(struct document *document, const struct server_figures *figures)
{
    struct table *table =
        document_table(document, (const char *[]){"In the measured interval", ">amount", NULL});
    table->half_width = figures->wait_count > 0;
    for (size_t i = 0; i < NAMED_SERVER_FIGURES; i++) {
        const struct named_server_figure *named = &named_server_figures[i];
        table_cell(table, "%s", named->title);
        table_cell(table, "%s",
                   server_counter_text(named->counter, server_figure_value(named, figures)).text);
    }
    if (figures->wait_count == 0)
        return;
    table = document_table(document, (const char *[]){"Wait event", ">sessions", ">share", NULL});
    table->half_width = true;
    table->rows_in_view = ROWS_IN_VIEW;
    for (size_t i = 0; i < figures->wait_count; i++) {
        table_cell(table, "%s", figures->waits[i].label);
        if (figures->misses_sessions)
            table_cell(table, "-");
        else
            table_cell(table, "%.2f", figures->waits[i].sessions);
        table_cell(table, "%.1f%%", 100 * figures->waits[i].share);
    }
}

static void add_statements(struct document *document, const struct server_figures *figures,
                           double measured_s)
{
    const Pb__Statements *statements = figures->statements;
    document_fold(document, "The statements that took longest, from pg_stat_statements");
    struct table *table =
        document_table(document, (const char *[]){"Statement", ">calls", ">time", ">rows",
                                                  ">blocks read", ">WAL", NULL});
    for (size_t i = 0; i < statements->n_statements; i++) {
        const Pb__StatementCounters *statement = statements->statements[i];
        if (statement->text[0])
            table_cell(table, "%s", statement->text);
        else
            table_cell(table, "queryid %" PRId64, statement->query_id);
        table_count(table, statement->calls);
        table_cell(
            table, "%s",
            text_latency((uint64_t)fmin(fmax(0, 1e3 * statement->execution_ms), 0x1p63)).text);
        table_count(table, statement->rows);
        table_count(table, statement->blocks_read);
        table_cell(table, "%s", text_bytes(statement->wal_bytes).text);
    }
    document_note(document, "They cover %.1f s of the measured %.1f s.",
                  figures->statements_covered_s, measured_s);
    document_end_fold(document);
}

static void add_totals(struct report *report)
{
    const struct summary *summary = report->summary;
    struct document *document = report->document;
    struct server_figures figures = server_figures_of(summary, report->arena);
    document->shown_in = IN_SUMMARY;
    add_brief_totals(report, &figures);
    document->shown_in = IN_PAGE;
    if (figures.covered_s > 0 || figures.wait_count > 0)
        add_total_tables(document, &figures);
    if (figures.statements && figures.statements->n_statements > 0)
        add_statements(document, &figures, summary->measured_s);
    document->shown_in = IN_BOTH;
    if (figures.misses_work)
        document_note(document,
                      "The server's totals are unknown: the watched servers do not account for all "
                      "of the run's transactions and connections. Behind a load balancer, give "
                      "each server a --db of its own.");
    else if (figures.covered_s > 0 &&
             figures.covered_s < SERVER_AMPLE_COVERAGE * summary->measured_s)
        document_note(document, "The server's totals cover only %.1f s of the measured %.1f s.",
                      figures.covered_s, summary->measured_s);
    bool lacks_pg_monitor = false;
    for (size_t i = 0; i < summary->header->n_servers; i++)
        lacks_pg_monitor |= summary->header->servers[i]->lacks_pg_monitor;
    if (lacks_pg_monitor)
        document_note(document,
                      "With pg_monitor, the role would also see what other roles' sessions do.");
}

static void add_wait_chart(struct report *report, const struct server_series *server,
                           struct chart chart)
{
    chart.title = "What the sessions were doing";
    chart.caption = "Sampled wait events; CPU stands for sessions that waited for nothing.";
    if (server->saw_activity)
        chart.empty_note = "Every sample found all sessions idle.";
    chart.kind = CHART_STACKED;
    chart.y.title = "active sessions";
    chart.least_per_point = chart.count / 250;
    struct fill *fills = arena_new(report->arena, MAX_SERIES, sizeof *fills);
    wait_fills_choose(server->waits, server->wait_count, fills);
    chart.fills = fills;
    for (size_t i = 0; i < server->wait_count; i++)
        chart.series[i] = (struct series){
            server->waits[i] ? server_wait_label(server->waits[i], report->arena) : "other",
            server->wait_sessions[i]};
    document_chart(report->document, &chart);
}

static void add_server_charts(struct report *report, size_t endpoint)
{
    struct server_series server =
        server_series_of(report->summary, &report->timeline, endpoint, report->arena);
    if (server.sample_count < 2) {
        document_note(report->document, "The server's statistics were not sampled.");
        return;
    }
    struct chart chart = report->time_chart;
    chart.empty_note = "Not available: the role may not read it, or the server does not keep it.";
    document_fold(report->document,
                  "Wait events, write-ahead log, checkpoints, cache and dead rows");
    add_wait_chart(report, &server, chart);
    for (enum server_line line = 0; line < SERVER_LINES; line++) {
        chart.title = server_lines[line].title;
        chart.half_width = line != LINE_WAL_MIB_PER_S;
        chart.y = server_lines[line].axis;
        chart.series[0] = (struct series){chart.y.title, server.lines[line]};
        document_chart(report->document, &chart);
    }
    document_end_fold(report->document);
}

static void add_server(struct report *report, size_t endpoint, const Pb__ServerInfo *server)
{
    struct text durability = {0};
    for (size_t i = 0; i < server->n_durability; i++)
        text_add(&durability, "%s%s = %s", i > 0 ? ", " : "", server->durability[i]->name,
                 server->durability[i]->value[0] ? server->durability[i]->value : "''");
    struct table *facts = document_facts(report->document);
    table_fact(facts, "Address", "%s%s", server->address,
               server->behind_pooler ? ", through a pooler or proxy" : "");
    table_fact(facts, "Version", "%s", server->version[0] ? server->version : "unknown");
    table_fact(facts, "Durability", "%s", durability.length ? durability.bytes : "unknown");
    free(durability.bytes);
    if (endpoint == 0)
        if (report->workload->report->add_data_facts)
            report->workload->report->add_data_facts(facts, report->summary);
    size_t servers = report->summary->header->n_servers;
    if ((endpoint < servers ? endpoint : endpoint - servers) < CHARTED_ENDPOINTS)
        add_server_charts(report, endpoint);
    else
        document_note(report->document, "Only the first %d of each kind have charts.",
                      CHARTED_ENDPOINTS);
    sections_add_settings(report->document, "Settings that differ from their defaults",
                          server->settings, server->n_settings);
}

void sections_server(struct report *report)
{
    struct document *document = report->document;
    const Pb__Header *header = report->summary->header;
    if (header->n_servers == 0)
        return;
    document_section(document, "server", "The server");
    cluster_add_to_report(document, report->summary);
    if (report->summary->header->n_servers > 1)
        add_endpoints(report);
    add_totals(report);
    document->shown_in = IN_PAGE;
    for (size_t i = 0; i < header->n_servers; i++) {
        if (header->n_servers + header->n_replicas > 1)
            document_heading(document, "Endpoint %zu", i + 1);
        add_server(report, i, header->servers[i]);
    }
    for (size_t i = 0; i < header->n_replicas; i++) {
        document_heading(document, "Replica %zu", i + 1);
        add_server(report, header->n_servers + i, header->replicas[i]);
    }
    document->shown_in = IN_BOTH;
}
