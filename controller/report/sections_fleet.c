#include "common/measure/catalog.h"
#include "controller/figures/parts.h"
#include "controller/figures/stragglers.h"
#include "controller/report/sections.h"

#include <math.h>
#include <stdlib.h>

enum {
    AGENTS_IN_VIEW = 12,
};

static const struct {
    const char *title;
    struct axis axis; // if the axis has no title, it gets the name of the workload's throughput
} measures[AGENT_MEASURES] = {
    {"Throughput", {.unit = UNIT_NUMBER}},
    {"Latency of the completed transactions", {.title = "p99", .unit = UNIT_LATENCY_US}},
    {"Client load", {.title = "busiest loop", .unit = UNIT_PERCENT}},
    {"Loop lag", {.title = "p99", .unit = UNIT_LATENCY_US}},
};

static const char *throughput_each_title(struct report *report)
{
    return arena_format(report->arena, "%s per %s", report->workload->throughput->title,
                        report->summary->catalog->unit);
}

const char *sections_leading_column(struct report *report)
{
    return arena_format(report->arena, ">%ss", report->workload->leading_title);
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
    for (enum agent_measure measure = report->summary->catalog->n_groups ? MEASURE_BUSY : 0;
         measure < AGENT_MEASURES; measure++) {
        struct axis y = measures[measure].axis;
        y.title = y.title ? y.title : throughput_each_title(report);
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

static void add_agent_row(struct report *report, struct table *table,
                          const struct stragglers *stragglers, size_t index)
{
    const struct agent_summary *agent = &report->summary->agents[index];
    const Pb__AgentStatus *status = agent->status;
    const Pb__Share *share = agent->plan->share;
    const char *complaints = stragglers->complaints[index];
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
    table_cell(table, "%s", share_range_text(report->summary->workload, share).text);
    table_count(table, share->connections);
    const Pb__Path *path = agent->plan->path;
    table_cell(table, "%s",
               path && path->round_trip_ns > 0
                   ? text_latency((uint64_t)(path->round_trip_ns / NS_PER_US)).text
                   : "-");
    if (agent->spare) {
        table_end_row(table);
        return;
    }
    struct agent_part part = parts_of_agent(report->summary, index);
    double rate = stragglers->values[MEASURE_RATE][index];
    table_cell(table, "%s", part.known ? text_count(part.leading_count).text : "unknown");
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
    size_t count;
    const char *names = stragglers_describe(report->summary, stragglers, &count, report->arena);
    if (names)
        document_note(report->document, "Straggler%s%s: %s.", text_plural(count),
                      report->summary->header->window ? " of the whole run" : "", names);
}

static void name_absent_hosts(struct report *report)
{
    const Pb__Header *header = report->summary->header;
    for (size_t i = 0; i < header->n_absent_hosts && i < AGENTS_IN_VIEW; i++)
        document_item(report->document, "Left out: %s %s.", header->absent_hosts[i]->name,
                      header->absent_hosts[i]->cause);
    if (header->n_absent_hosts > AGENTS_IN_VIEW)
        document_note(report->document, "result.json lists all %zu hosts that were left out.",
                      header->n_absent_hosts);
}

void sections_fleet(struct report *report)
{
    const struct summary *summary = report->summary;
    struct document *document = report->document;
    struct stragglers stragglers =
        stragglers_find(summary, report->workload->throughput, report->arena);
    if (report->is_brief) {
        name_stragglers(report, &stragglers);
        return;
    }
    document_section(document, "agents", "Agents");
    document->shown_in = IN_BOTH;
    if (summary->header->window != NULL)
        document_note(document, "%s cover the run's own measured interval, not the window.",
                      parts_ignore_window(summary) ? "These figures" : "Latency and load");
    struct table *table = document_table(
        document,
        (const char *[]){"+Agent", "-Agent", "+state", "+>#",
                         arena_format(report->arena, "%ss", summary->catalog->unit),
                         "+>connections", "+>round trip", sections_leading_column(report),
                         arena_format(report->arena, "+>%s", throughput_each_title(report)),
                         ">completed p99", ">busy", ">loop lag p99", ">CPU", ">memory", NULL});
    table->rows_in_view = AGENTS_IN_VIEW;
    for (size_t rank = 0; rank < summary->agent_count; rank++)
        add_agent_row(report, table, &stragglers, stragglers.worst_first[rank]);
    name_absent_hosts(report);
    document->shown_in = IN_SUMMARY;
    name_stragglers(report, &stragglers);
    document->shown_in = IN_PAGE;
    document_note(document, "\"busy\" is the load of an agent's busiest event loop. Loop lag is "
                            "how long a due transaction waited for that loop to start it.");
    document->shown_in = IN_BOTH;
    if (summary->agent_count > 1)
        add_agent_charts(report, &stragglers);
}
