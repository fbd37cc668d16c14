// Throughput and latency over time, and where the time went.
#include "common/base/clock.h"
#include "controller/report/html/sections.h"

static const char *const line_names[LATENCY_LINES] = {"p50", "p90", "p99", "maximum"};

static const struct {
    const char *name;
    const char *meaning;
} parts[TIME_PARTS] = {
    [PART_DATABASE] = {"database", "the last attempt, network included"},
    [PART_RETRIES] = {"retries", "attempts that ended in a conflict"},
    [PART_CONNECTION_WAIT] = {"connection wait", "queued for one of the pool's connections"},
    [PART_LOOP_LAG] = {"loop lateness", "the agent started it late: the client's own share"},
};

static void write_throughput(const struct page *page)
{
    struct chart chart = page_time_chart(page, "Throughput");
    chart.y.title = "New-Orders per minute";
    chart.series[0] = (struct series){"NOPM", page->timeline.nopm};
    chart.least_per_point = page->timeline.latency[TRANSACTION_NEW_ORDER].merged_s;
    chart.level_name = "mean of the measured interval";
    chart.level = page->summary->headline_per_minute;
    chart_write(&chart, page->out);
}

static void write_latency(const struct page *page, enum transaction_type type)
{
    const struct latency_timeline *latency = &page->timeline.latency[type];
    struct chart chart =
        page_time_chart(page, arena_format(page->arena, "%s latency", tpcc_rules[type].title));
    chart.half_width = type != TRANSACTION_NEW_ORDER;
    chart.y = (struct axis){"latency", UNIT_LATENCY_US, .logarithmic = true};
    chart.reduction = REDUCE_WORST;
    chart.least_per_point = latency->merged_s;
    for (int line = 0; line < LATENCY_LINES; line++)
        chart.series[line] = (struct series){line_names[line], latency->us[line]};
    chart_write(&chart, page->out);
}

static void write_retries_and_errors(const struct page *page)
{
    uint64_t total = 0;
    for (int type = 0; type < TRANSACTION_TYPES; type++) {
        const Pb__Outcomes *outcomes = &page->summary->transactions[type].whole_run;
        total += outcomes->retries + outcomes->failed + outcomes->unknown;
    }
    if (total == 0)
        return;
    struct chart chart = page_time_chart(page, "Retries and errors");
    chart.y.title = "per second";
    chart.series[0] = (struct series){"retries after a conflict", page->timeline.retries};
    chart.series[1] = (struct series){"failed or unknown", page->timeline.errors};
    chart_write(&chart, page->out);
}

static void write_outages(const struct page *page)
{
    const struct outages *outages = &page->summary->outages;
    if (outages->count == 0)
        return;
    html_table_begin(page->out, (const char *const[]){"Outage at", ">Length", ">Agents affected",
                                                      ">Throughput back at", NULL});
    for (size_t i = 0; i < outages->count; i++) {
        const struct outage *outage = &outages->merged[i];
        html_row_begin(page->out);
        html_cell(page->out, unit_text(UNIT_ELAPSED_S, clock_seconds(outage->start_ns)).text);
        html_number_cell(page->out, "%s%.1f s", outage->over ? "" : "at least ",
                         clock_seconds(outage->end_ns - outage->start_ns));
        html_number_cell(page->out, "%zu", outage->agent_count);
        html_number_cell(page->out, "%s",
                         outage->recovered
                             ? unit_text(UNIT_ELAPSED_S, clock_seconds(outage->recovered_ns)).text
                             : "not seen");
    }
    html_table_end(page->out);
}

static void write_errors(const struct page *page)
{
    const struct interval *fleet = page->summary->fleet;
    if (fleet->error_count == 0)
        return;
    html_table_begin(page->out, (const char *const[]){"SQLSTATE", ">Errors", "Example", NULL});
    for (size_t i = 0; i < fleet->error_count; i++) {
        const struct error_group *group = &fleet->errors[i];
        html_row_begin(page->out);
        html_cell(page->out, group->sqlstate[0] != '\0' ? group->sqlstate : "none");
        html_number_cell(page->out, "%s", text_count(group->count).text);
        html_cell(page->out, group->sample);
    }
    html_table_end(page->out);
}

void section_over_time(const struct page *page)
{
    html_section_begin(page->out, "over-time", "Over time");
    write_throughput(page);
    write_latency(page, TRANSACTION_NEW_ORDER);
    html_group_begin(page->out, "columns");
    for (enum transaction_type type = TRANSACTION_PAYMENT; (int)type < TRANSACTION_TYPES; type++)
        write_latency(page, type);
    html_group_end(page->out);
    write_retries_and_errors(page);
    write_outages(page);
    write_errors(page);
    html_section_end(page->out);
}

static void write_time_table(const struct page *page)
{
    const struct summary *summary = page->summary;
    uint64_t completed = 0;
    double total_us = 0;
    for (int type = 0; type < TRANSACTION_TYPES; type++)
        completed += outcomes_completed(&summary->transactions[type].measured.outcomes);
    for (enum time_part part = 0; part < TIME_PARTS; part++)
        total_us += (double)time_part_us(&summary->time, part);
    if (completed == 0 || total_us == 0)
        return;
    html_table_begin(page->out, (const char *const[]){"Part of the measured latency", ">Share",
                                                      ">Mean", "What it is", NULL});
    for (enum time_part part = 0; part < TIME_PARTS; part++) {
        uint64_t us = time_part_us(&summary->time, part);
        html_row_begin(page->out);
        html_cell(page->out, parts[part].name);
        html_number_cell(page->out, "%.1f%%", 100 * (double)us / total_us);
        html_number_cell(page->out, "%s", text_latency(us / completed).text);
        html_cell(page->out, parts[part].meaning);
    }
    html_table_end(page->out);
}

void section_time_split(const struct page *page)
{
    html_section_begin(page->out, "time-split", "Where the time went");
    write_time_table(page);
    struct chart chart = page_time_chart(page, "Mean latency of all transactions, by part");
    chart.kind = CHART_STACKED;
    chart.reduction = REDUCE_WORST;
    chart.y = (struct axis){.title = "mean latency", .unit = UNIT_LATENCY_US};
    for (int part = 0; part < TIME_PARTS; part++)
        chart.series[part] = (struct series){parts[part].name, page->timeline.mean_us[part]};
    chart_write(&chart, page->out);
    html_section_end(page->out);
}
