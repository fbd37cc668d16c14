#include "common/base/clock.h"
#include "common/measure/catalog.h"
#include "controller/live/canvas.h"
#include "controller/live/run_figures.h"
#include "controller/workloads/workloads.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

// An agent's busy share and delays are shown in yellow when they exceed these limits.
#define NOTABLE_BUSY_SHARE 0.8
#define NOTABLE_DELAY_US 100000

enum {
    ROWS_BESIDE_CHART = 15, // the screen rows needed for all but the chart and the types' rows
    MIN_CHART_ROWS = 2,
    MOST_TYPE_ROWS = 8,
    MAX_CHART_ROWS = 14,
    AGENT_FIGURE_COLUMNS = 61,
};

static void draw_title(const struct run_progress *progress, struct canvas *canvas)
{
    const Pb__Header *header = progress->summary->header;
    uint32_t units = header->workload->units;
    canvas_print(canvas, STYLE_STRONG, "orderstorm run  ");
    if (header->workload->simulated)
        canvas_print(canvas, STYLE_WARNING, "SIMULATED  ");
    canvas_print(canvas, STYLE_PLAIN, "%s %s%s, %s agent%s, %s connection%s  ",
                 text_count(units).text, header->workload->catalog->unit, text_plural(units),
                 text_count(header->n_agents).text, text_plural(header->n_agents),
                 text_count(header->connections).text, text_plural(header->connections));
    canvas_print(canvas, STYLE_ACCENT, "%s", header->label);
    canvas_finish_row(canvas, STYLE_PLAIN);

    struct phase_progress phase = run_progress_phase(progress);
    double share = phase.length_ns ? 1 - (double)phase.left_ns / (double)phase.length_ns : -1;
    layout_phase(canvas, run_phase_name(phase.phase), share, run_time_note(phase).text);
}

// Draws the throughput of the last few seconds and that of the measured interval so far. It does
// not end the row, so the caller can add to it.
static void draw_rates(const struct summary *summary, struct canvas *canvas, const char *title,
                       struct short_text recent, struct short_text measured)
{
    canvas_print(canvas, STYLE_STRONG, "%-11s%s", title,
                 summary->order.next_second ? recent.text : "-");
    canvas_print(canvas, STYLE_PLAIN, " last %us", run_recent_seconds(summary));
    if (summary->measured_s > 0) {
        canvas_print(canvas, STYLE_STRONG, "   %s", measured.text);
        canvas_print(canvas, STYLE_PLAIN, " measured");
    }
}

static void draw_offered(const struct run_progress *progress, struct canvas *canvas)
{
    const struct summary *summary = progress->summary;
    const struct offered *offered = summary->offered;
    draw_rates(summary, canvas, "offered/s",
               text_tps(run_recent_offered_tps(summary, run_recent_seconds(summary))),
               text_tps(offered->measured.offered_tps));
    canvas_print(canvas, STYLE_ACCENT, "%s", run_stage_text(progress, "   ").text);
    canvas_finish_row(canvas, STYLE_PLAIN);

    draw_rates(summary, canvas, "achieved/s",
               text_tps(summary_recent_tps(summary, run_recent_seconds(summary))),
               text_tps(summary_tps(summary)));
    const struct rate_span *span = offered->stage_count > 0
                                       ? &offered->stages[offered->stage_count - 1].span
                                       : &offered->measured;
    canvas_print(canvas, span->kept_up ? STYLE_PLAIN : STYLE_WARNING, "   %s waiting%s",
                 text_count(offered->unserved).text, span->kept_up ? "" : ", behind");
    canvas_finish_row(canvas, STYLE_PLAIN);
}

static void draw_throughput(const struct run_progress *progress, struct canvas *canvas)
{
    struct text wait = {0};
    if (run_describe_wait(progress, &wait, "")) {
        canvas_print(canvas, STYLE_WARNING, "%s; the figures below are not being updated",
                     wait.bytes);
        canvas_finish_row(canvas, STYLE_PLAIN);
        canvas_finish_row(canvas, STYLE_PLAIN);
        free(wait.bytes);
        return;
    }
    const struct summary *summary = progress->summary;
    if (summary->offered) {
        draw_offered(progress, canvas);
        return;
    }
    draw_rates(summary, canvas, "tps",
               text_tps(summary_recent_tps(summary, run_recent_seconds(summary))),
               text_tps(summary_tps(summary)));
    canvas_finish_row(canvas, STYLE_PLAIN);
    const struct workload_rules *workload = workload_rules_of(summary);
    if (workload_own_throughput(workload))
        draw_rates(summary, canvas, workload->throughput->title,
                   workload_rate_text(
                       workload, summary_recent_leading_tps(summary, run_recent_seconds(summary))),
                   workload_throughput_text(workload, summary->measured));
    double efficiency = summary->measured_s > 0 ? workload->efficiency(summary) : NAN;
    if (!isnan(efficiency)) {
        canvas_print(canvas, STYLE_STRONG, "   %.1f%%", efficiency);
        canvas_print(canvas, STYLE_PLAIN, " efficiency");
    }
    canvas_finish_row(canvas, STYLE_PLAIN);
}

static void draw_trouble(const struct summary *summary, struct canvas *canvas)
{
    Pb__Outcomes outcomes = summary_whole_run(summary);
    struct agent_counts agents = summary_agent_counts(summary);
    uint64_t errors = run_errors_among(&outcomes);
    canvas_print(canvas, STYLE_STRONG, "%-11s", "whole run");
    canvas_print(canvas, errors ? STYLE_ALARM : STYLE_PLAIN, "%s error%s", text_count(errors).text,
                 text_plural(errors));
    canvas_print(canvas, STYLE_PLAIN, "   %s %s", text_count(outcomes.retries).text,
                 outcomes.retries == 1 ? "retry" : "retries");
    struct text events = {0};
    events_name_running(summary, INT64_MAX - 1, INT64_MAX, &events);
    if (events.length > 0)
        canvas_print(canvas, STYLE_STRONG, "   event: %s", events.bytes);
    free(events.bytes);
    if (summary->standstill_s > 0)
        canvas_print(canvas, STYLE_WARNING, "   nothing completed for %us", summary->standstill_s);
    if (outcomes.late)
        canvas_print(canvas, STYLE_WARNING, "   %s late", text_count(outcomes.late).text);
    if (outcomes.skipped)
        canvas_print(canvas, STYLE_WARNING, "   %s skipped", text_count(outcomes.skipped).text);
    if (agents.lost)
        canvas_print(canvas, STYLE_ALARM, "   %zu agent%s lost", agents.lost,
                     text_plural(agents.lost));
    if (agents.in_outage)
        canvas_print(canvas, STYLE_ALARM, "   outage on %zu agent%s", agents.in_outage,
                     text_plural(agents.in_outage));
    canvas_finish_row(canvas, STYLE_PLAIN);
}

// Returns the number of rows in the table of transactions. It has a row for each of the first
// groups. Without several groups, it has one for each of the first types, and one for their total.
static size_t transaction_rows(const struct summary *summary)
{
    if (summary->group_count > 1)
        return MIN(summary->group_count, MOST_TYPE_ROWS);
    return MIN(summary->catalog->n_types, MOST_TYPE_ROWS) + (summary->catalog->n_types > 1);
}

static double charted_count(const struct summary *summary, uint32_t second)
{
    return (double)(summary->offered ? summary->latest_completed[second % REMEMBERED_SECONDS]
                                     : summary_leading_in_second(summary, second));
}

static double charted_offer(const struct summary *summary, uint32_t second)
{
    return summary->offered ? offered_tps_in_second(summary, second) : 0;
}

// Draws one second's bar in the chart. If the second fell short of --rate by more than chance
// explains, the bar is yellow, with a dash at the offered rate if there is room for one. A second
// in which an event ran has a "v" on top.
static void draw_second(const struct summary *summary, uint32_t second, double peak, int height,
                        struct canvas *pen)
{
    double count = charted_count(summary, second), offer = charted_offer(summary, second);
    bool is_short = offer - count > offer * TOLERATED_SHORTFALL_PERCENT / 100 + 3 * sqrt(offer);
    enum style usual = summary_covers_second(summary, second) ? STYLE_ACCENT : STYLE_FAINT;
    struct canvas mark = *pen, top = *pen;
    canvas_chart_column(pen, is_short ? STYLE_WARNING : usual, height, count / peak);
    int level = (int)ceil(offer / peak * height);
    mark.row += height - level;
    if (is_short && level > (int)ceil(count / peak * height))
        canvas_print(&mark, STYLE_WARNING, "-");
    if (events_overlapping(summary, second * NS_PER_S, (second + INT64_C(1)) * NS_PER_S))
        canvas_print(&top, STYLE_STRONG, "v");
}

// Draws the throughput of each of the latest seconds, on an axis that starts at zero. It counts the
// types that the run's main figure counts, such as New-Order, or all types in a run with --rate.
// Seconds outside the measured interval are faint.
static void draw_chart(const struct summary *summary, struct canvas *canvas)
{
    const int axis_columns = 11;
    int spare_rows = canvas->rows - ROWS_BESIDE_CHART - (int)transaction_rows(summary);
    int height = spare_rows <= 5 ? spare_rows : 5 + (spare_rows - 5) / 3;
    height = MIN(height, MAX_CHART_ROWS);
    if (height < MIN_CHART_ROWS || canvas->columns <= axis_columns)
        return;

    uint32_t width = (uint32_t)MIN(canvas->columns - axis_columns, REMEMBERED_SECONDS);
    uint32_t end = summary->order.next_second;
    uint32_t first = end - MIN(width, end);
    double peak = 0;
    for (uint32_t second = first; second < end; second++)
        peak = fmax(peak, fmax(charted_count(summary, second), charted_offer(summary, second)));
    struct canvas pen = *canvas;
    pen.column = axis_columns;
    for (uint32_t second = first; peak > 0 && second < end; second++)
        draw_second(summary, second, peak, height, &pen);
    if (peak > 0)
        canvas_print(canvas, STYLE_FAINT, "%*s", axis_columns - 1,
                     (summary->offered ? text_tps(peak)
                                       : workload_rate_text(workload_rules_of(summary), peak))
                         .text);
    canvas->row += height - 1;
    canvas->column = 0;
    canvas_print(canvas, STYLE_FAINT, "%*s", axis_columns - 1, "0");
    canvas->row++;
    canvas->column = 0;
}

static void draw_transactions(const struct summary *summary, struct canvas *canvas)
{
    canvas_print(canvas, STYLE_HEADING, "%-12s%13s%9s%9s%9s%9s%8s%11s",
                 summary->measured_s > 0 || summary->from_ns == 0 ? "Measured" : "Warm-up",
                 "completed", "p50", "p90", "p99", "max", "errors", "retries");
    canvas_finish_row(canvas, STYLE_HEADING);
    const struct workload_rules *workload = workload_rules_of(summary);
    for (size_t row = 0; row < transaction_rows(summary); row++) {
        size_t type = summary->group_count > 1 ? summary_scope_of_group(summary, row)
                      : row < MOST_TYPE_ROWS   ? row
                                               : summary->catalog->n_types;
        bool has_limit = type < summary->catalog->n_types && workload->latency_limit_s;
        char title[14];
        text_copy(title, sizeof title, catalog_type_title(summary->catalog, type));
        const struct span *span = run_shown_span(summary);
        const struct tally *tally = &span_type(span, type)->measured;
        bool too_slow = has_limit && latency_value(span, type, 90).least >=
                                         (double)(workload->latency_limit_s(type) * US_PER_S);
        uint64_t errors = run_errors_among(&tally->outcomes);
        canvas_print(canvas, STYLE_PLAIN, "%s%*s %8s", title,
                     25 - (int)text_width(title, strlen(title)),
                     text_count(outcomes_completed(&tally->outcomes)).text,
                     run_latency_cell(span, type, 50).text);
        canvas_print(canvas, too_slow ? STYLE_ALARM : STYLE_PLAIN, " %8s",
                     run_latency_cell(span, type, 90).text);
        canvas_print(canvas, STYLE_PLAIN, " %8s %8s", run_latency_cell(span, type, 99).text,
                     run_latency_cell(span, type, 100).text);
        canvas_print(canvas, errors ? STYLE_ALARM : STYLE_PLAIN, " %7s", text_count(errors).text);
        canvas_print(canvas, STYLE_PLAIN, " %10s", text_count(tally->outcomes.retries).text);
        canvas_finish_row(canvas, STYLE_PLAIN);
    }
}

// Ranks the agents: lost ones first, then silent ones, then those cut off from the database, and
// the rest by the delay that they add to their latencies.
static double agent_trouble(const void *state, size_t index)
{
    const struct run_progress *progress = state;
    const struct agent_summary *agent = &progress->summary->agents[index];
    if (agent->loss)
        return INFINITY;
    if (run_silence_ns(progress, index))
        return (double)UINT64_MAX * 8;
    if (agent->endpoints_out)
        return (double)UINT64_MAX * 4;
    if (agent->spare)
        return -1;
    return (double)progress->statuses[index].recent_lag_p99_us +
           (double)progress->statuses[index].recent_connection_wait_p99_us;
}

static void draw_delay(struct canvas *canvas, int width, uint64_t delay_us)
{
    canvas_print(canvas, delay_us > NOTABLE_DELAY_US ? STYLE_WARNING : STYLE_PLAIN, " %*s",
                 width - 1, text_latency(delay_us).text);
}

static void draw_agent(const void *state, size_t index, int name_width, struct canvas *canvas)
{
    const struct run_progress *progress = state;
    const struct agent_summary *agent = &progress->summary->agents[index];
    const Pb__AgentStatus *status = &progress->statuses[index];
    bool stricken = agent->loss || agent->endpoints_out;
    canvas_name(canvas, stricken ? STYLE_ALARM : STYLE_PLAIN, name_width, agent->plan->name);
    canvas_print(canvas, STYLE_PLAIN, " %15s",
                 share_range_text(progress->summary->workload, agent->plan->share).text);
    if (run_silence_ns(progress, index)) {
        canvas_print(canvas, STYLE_WARNING, "   no report for %" PRId64 "s",
                     run_silence_ns(progress, index) / NS_PER_S);
    } else if (stricken) {
        canvas_print(canvas, STYLE_ALARM, "   %s", agent->loss ? "lost" : "database outage");
    } else if (!agent->spare) {
        canvas_print(canvas, STYLE_PLAIN, " %4.0f%%", 100 * status->recent_cpu_cores);
        canvas_print(canvas,
                     status->recent_busy_share > NOTABLE_BUSY_SHARE ? STYLE_WARNING : STYLE_PLAIN,
                     " %9.0f%%", 100 * status->recent_busy_share);
        draw_delay(canvas, 14, status->recent_lag_p99_us);
        draw_delay(canvas, 14, status->recent_connection_wait_p99_us);
    }
}

static void draw_agents(const struct run_progress *progress, struct canvas *canvas)
{
    size_t longest_name = 80 - AGENT_FIGURE_COLUMNS;
    for (size_t agent = 0; agent < progress->summary->agent_count; agent++)
        longest_name = MAX(longest_name, strlen(progress->summary->agents[agent].plan->name));
    struct agent_table table = {
        .agents = progress,
        .count = progress->summary->agent_count,
        .trouble = agent_trouble,
        .draw_row = draw_agent,
        .name_width = layout_name_width(canvas, longest_name, AGENT_FIGURE_COLUMNS),
    };
    canvas_print(canvas, STYLE_HEADING, "%-*s%15ss%6s%11s%14s%14s", table.name_width, "Agent",
                 progress->summary->catalog->unit, "CPU", "loop busy", "loop lag p99",
                 "conn wait p99");
    canvas_finish_row(canvas, STYLE_HEADING);
    layout_agents(canvas, &table);
}

static void draw_logins(const struct run_progress *progress, struct canvas *canvas)
{
    canvas_print(canvas, STYLE_STRONG, "orderstorm run");
    canvas_finish_row(canvas, STYLE_PLAIN);
    char *note = text_format("%s of %s connections", text_count(progress->logins).text,
                             text_count(progress->planned_logins).text);
    layout_phase(canvas, "logins", (double)progress->logins / MAX(progress->planned_logins, 1),
                 note);
    free(note);
}

void run_screen_draw(const void *state, struct canvas *canvas)
{
    const struct run_progress *progress = state;
    if (!progress->summary->header) {
        draw_logins(progress, canvas);
        return;
    }
    draw_title(progress, canvas);
    draw_trouble(progress->summary, canvas);
    draw_throughput(progress, canvas);
    draw_chart(progress->summary, canvas);
    draw_transactions(progress->summary, canvas);
    draw_agents(progress, canvas);
}
