#include "controller/figures/parts.h"
#include "controller/figures/server_series.h"
#include "controller/figures/stragglers.h"
#include "controller/report/cluster.h"
#include "controller/report/sections.h"

#include <math.h>
#include <stdlib.h>

enum {
    AGENTS_IN_VIEW = 12,
    CHARTED_ENDPOINTS = 8, // more would swell the page
};

_Static_assert((int)NAMED_WAITS < MAX_SERIES, "a chart must hold the named waits and the others");

static const struct {
    const char *title;
    struct axis axis; // without a title, the workload names it
    const char *complaint;
} measures[AGENT_MEASURES] = {
    {"Throughput", {.unit = UNIT_NUMBER}, "low throughput"},
    {"Latency of all transactions", {.title = "p99", .unit = UNIT_LATENCY_US}, "high latency"},
    {"Client load", {.title = "busiest loop", .unit = UNIT_PERCENT}, "busy"},
    {"Loop lateness", {.title = "p99", .unit = UNIT_LATENCY_US}, "late"},
};

static const struct {
    const char *title;
    struct axis axis;
} server_rates[SERVER_RATES] = {
    {"Write-ahead log", {.title = "MiB per second"}},
    {"Checkpoint writes", {.title = "buffers per second"}},
    {"Cache hits", {.title = "in shared buffers", .unit = UNIT_PERCENT}},
    {"Cache misses", {.title = "blocks per second"}},
};

static const char *rate_per_unit_title(struct report *report)
{
    return arena_format(report->arena, "%s per %s", report->workload->rate_title,
                        report->summary->catalog->unit);
}

static const char *headline_column(struct report *report)
{
    return arena_format(report->arena, ">%ss", report->workload->headline_title);
}

static void add_agent_charts(struct report *report, const struct stragglers *stragglers)
{
    size_t count = report->summary->agent_count;
    double *numbers = values_new(report->arena, count);
    const char **names = arena_new(report->arena, count, sizeof *names);
    for (size_t i = 0; i < count; i++) {
        numbers[i] = (double)i + 1;
        names[i] = report->summary->agents[i].plan->name;
    }
    document_fold(report->document, "The agents side by side");
    for (enum agent_measure measure = 0; measure < AGENT_MEASURES; measure++) {
        struct axis y = measures[measure].axis;
        y.title = y.title ? y.title : rate_per_unit_title(report);
        struct chart chart = {
            .title = measures[measure].title,
            .kind = CHART_BARS,
            .half_width = true,
            .x = {.title = "agent", .unit = UNIT_WHOLE},
            .y = y,
            .count = count,
            .xs = numbers,
            .labels = names,
            .flagged = stragglers->stands_out[measure],
            .flag_name = "straggler",
            .series = {{y.title, stragglers->values[measure]}},
        };
        document_chart(report->document, &chart);
    }
    document_end_fold(report->document);
}

// NULL unless the agent finished as a straggler.
static const char *complaints_about(struct report *report, const struct stragglers *stragglers,
                                    size_t agent)
{
    const char *complaints = NULL;
    for (enum agent_measure measure = 0; measure < AGENT_MEASURES; measure++)
        if (stragglers->stands_out[measure][agent])
            complaints = arena_format(report->arena, "%s%s%s", complaints ? complaints : "",
                                      complaints ? ", " : "", measures[measure].complaint);
    return report->summary->agents[agent].state == AGENT_FINISHED ? complaints : NULL;
}

static void add_agent_row(struct report *report, struct table *table,
                          const struct stragglers *stragglers, size_t index)
{
    const struct agent_summary *agent = &report->summary->agents[index];
    const Pb__AgentStatus *status = agent->status;
    const Pb__Share *share = agent->plan->share;
    const char *complaints = complaints_about(report, stragglers, index);
    table_cell(table, "%s", agent->plan->name);
    table_cell(table, "%s%s", agent->plan->name,
               agent->loss                     ? " (lost)"
               : agent->state == AGENT_RUNNING ? " (no last report)"
                                               : "");
    if (complaints)
        table_badge(table, TONE_CAUTION, complaints);
    else
        table_badge(table, agent->state == AGENT_FINISHED ? TONE_NONE : TONE_BAD,
                    agent_state_name(agent->state));
    table_count(table, index + 1);
    if (agent->spare)
        table_cell(table, "spare");
    else
        table_cell(table, "%u-%u", share->first_unit, share->last_unit);
    table_count(table, share->connections);
    if (agent->spare) {
        table_end_row(table);
        return;
    }
    struct agent_part part = parts_of_agent(report->summary, index);
    double rate = stragglers->values[MEASURE_RATE][index];
    table_cell(table, "%s", part.known ? text_count(part.headline_count).text : "unknown");
    table_cell(table, "%s", isnan(rate) ? "-" : unit_text(UNIT_NUMBER, rate).text);
    if (!status->n_loops || (!part.timed && !status->transactions)) {
        table_end_row(table);
        return;
    }
    table_cell(table, "%s",
               part.timed && status->transactions ? text_latency(status->latency_p99_us).text
                                                  : "-");
    table_cell(table, "%.0f%%", 100 * agent->busy_share);
    table_cell(table, "%s", text_latency(status->lag_p99_us).text);
    table_cell(table, "%.*f s", status->cpu_s < 100 ? 2 : 0, status->cpu_s);
    table_cell(table, "%s", text_bytes(status->peak_rss_bytes).text);
}

static void name_stragglers(struct report *report, const struct stragglers *stragglers)
{
    struct text names = {0};
    size_t count = 0;
    for (size_t rank = 0; rank < report->summary->agent_count; rank++) {
        size_t agent = stragglers->worst_first[rank];
        const char *complaints = complaints_about(report, stragglers, agent);
        if (complaints && count++ < AGENTS_IN_VIEW)
            text_add(&names, "%s%s (%s)", names.length ? "; " : "",
                     report->summary->agents[agent].plan->name, complaints);
    }
    if (count > AGENTS_IN_VIEW)
        text_add(&names, "; and %zu more", count - AGENTS_IN_VIEW);
    if (count > 0)
        document_note(report->document, "Straggler%s: %s.", text_plural(count), names.bytes);
    free(names.bytes);
}

static void add_agents(struct report *report)
{
    const struct summary *summary = report->summary;
    struct document *document = report->document;
    struct stragglers stragglers = stragglers_find(summary, report->arena);
    document_section(document, "agents", "Agents");
    document->shown_in = IN_PAGE;
    if (summary->header->window != NULL)
        document_note(document, "%s cover the run's own measured interval, not the window.",
                      parts_ignore_window(summary) ? "These figures" : "Latency and load");
    document->shown_in = IN_BOTH;
    struct table *table = document_table(
        document, (const char *[]){"+Agent", "-Agent", "+state", "+>#",
                                   arena_format(report->arena, "%ss", summary->catalog->unit),
                                   "+>connections", headline_column(report),
                                   arena_format(report->arena, "+>%s", rate_per_unit_title(report)),
                                   ">all p99", ">busy", ">late p99", ">CPU", ">memory", NULL});
    table->rows_in_view = AGENTS_IN_VIEW;
    for (size_t rank = 0; rank < summary->agent_count; rank++)
        add_agent_row(report, table, &stragglers, stragglers.worst_first[rank]);
    document->shown_in = IN_SUMMARY;
    name_stragglers(report, &stragglers);
    document->shown_in = IN_PAGE;
    document_note(
        document,
        "\"busy\" is the load of an agent's busiest event loop, and \"late\" its loop lateness.");
    document->shown_in = IN_BOTH;
    if (summary->agent_count > 1)
        add_agent_charts(report, &stragglers);
}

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
        report->document, (const char *[]){"Endpoint", "address", headline_column(report),
                                           ">failed", ">unknown", ">all p50", ">all p99", NULL});
    for (size_t i = 0; i < summary->fleet->endpoint_count; i++) {
        const struct endpoint_tally *tally = &summary->fleet->endpoints[i];
        table_count(table, i + 1);
        table_cell(table, "%s", summary->header->servers[i]->address);
        table_count(table, tally->headline_count);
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

static void add_server_charts(struct report *report, size_t endpoint)
{
    struct server_series server = server_series_of(&report->timeline, endpoint, report->arena);
    if (server.count < 2) {
        document_note(report->document, "The server's statistics were not sampled.");
        return;
    }
    struct chart chart = report->time_chart;
    chart.count = server.count;
    chart.xs = server.at_s;
    chart.empty_note = "Not available: the role may not read it, or the server does not keep it.";
    document_fold(report->document, "Write-ahead log, checkpoints, cache and wait events");
    for (enum server_rate rate = 0; rate < SERVER_RATES; rate++) {
        struct chart half = chart;
        half.title = server_rates[rate].title;
        half.half_width = true;
        half.y = server_rates[rate].axis;
        half.series[0] = (struct series){half.y.title, server.rates[rate]};
        document_chart(report->document, &half);
    }
    chart.title = "What the sessions were doing";
    chart.caption = "Sampled wait events; CPU stands for sessions that waited for nothing.";
    if (server.saw_activity)
        chart.empty_note = "Every sample found all sessions idle.";
    chart.kind = CHART_STACKED;
    chart.y.title = "active sessions";
    chart.least_per_point = server.count / 250;
    for (size_t i = 0; i < server.wait_count; i++)
        chart.series[i] = (struct series){server.wait_names[i], server.wait_sessions[i]};
    document_chart(report->document, &chart);
    document_end_fold(report->document);
}

static void add_server(struct report *report, size_t endpoint)
{
    const Pb__ServerInfo *server = report->summary->header->servers[endpoint];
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
    if (endpoint < CHARTED_ENDPOINTS)
        add_server_charts(report, endpoint);
    else
        document_note(report->document, "Only the first %d endpoints have charts.",
                      CHARTED_ENDPOINTS);
    sections_add_settings(report->document, "Settings that differ from their defaults",
                          server->settings, server->n_settings);
}

void sections_fleet(struct report *report)
{
    struct document *document = report->document;
    size_t servers = report->summary->header->n_servers;
    add_agents(report);
    if (servers > 0)
        document_section(document, "server", "The server");
    cluster_add_to_report(document, report->summary);
    if (report->summary->fleet->endpoint_count)
        add_endpoints(report);
    document->shown_in = IN_PAGE;
    for (size_t endpoint = 0; endpoint < servers; endpoint++) {
        if (servers > 1)
            document_heading(document, "Endpoint %zu", endpoint + 1);
        add_server(report, endpoint);
    }
    document->shown_in = IN_BOTH;
}
