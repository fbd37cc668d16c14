#include "controller/live/run_screen.h"

#include "common/base/clock.h"
#include "controller/live/layout.h"
#include "controller/live/run_progress.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

// An agent's figures turn yellow beyond these.
#define NOTABLE_BUSY_SHARE 0.8
#define NOTABLE_DELAY_US 100000

enum {
    ROWS_BESIDE_CHART = 19,
    MIN_CHART_ROWS = 2,
    MAX_CHART_ROWS = 14,
    AGENT_FIGURE_COLUMNS = 61,
};

static struct short_text nopm_text(double nopm)
{
    return isnan(nopm) ? (struct short_text){"-"} : text_count((uint64_t)llround(nopm));
}

static struct short_text percentile_text(const struct histogram *histogram, double percent)
{
    return histogram->spread.count ? text_latency(histogram_percentile(histogram, percent))
                                   : (struct short_text){"-"};
}

static uint64_t errors_among(const Pb__Outcomes *outcomes)
{
    return outcomes->failed + outcomes->unknown;
}

static struct short_text time_note(struct phase_progress phase)
{
    struct short_text note = {""};
    if (phase.length_ns)
        snprintf(note.text, sizeof note.text, "%s%.20s left",
                 phase.phase == PHASE_DRAINING ? "up to " : "",
                 layout_whole_seconds(phase.left_ns).text);
    return note;
}

static void draw_title(const struct run_progress *progress, struct canvas *canvas)
{
    const Pb__Header *header = progress->header;
    uint32_t warehouses = header->workload->units;
    canvas_print(canvas, STYLE_STRONG, "orderstorm run  ");
    if (header->workload->simulated)
        canvas_print(canvas, STYLE_WARNING, "SIMULATED  ");
    canvas_print(canvas, STYLE_PLAIN, "%s warehouse%s, %s agent%s, %s connection%s  ",
                 text_count(warehouses).text, text_plural(warehouses),
                 text_count(header->n_agents).text, text_plural(header->n_agents),
                 text_count(header->connections).text, text_plural(header->connections));
    canvas_print(canvas, STYLE_ACCENT, "%s", header->label);
    canvas_finish_row(canvas, STYLE_PLAIN);

    struct phase_progress phase = run_progress_phase(progress);
    double share = phase.length_ns ? 1 - (double)phase.left_ns / (double)phase.length_ns : -1;
    layout_phase(canvas, run_phase_name(phase.phase), share, time_note(phase).text);
}

static void draw_throughput(const struct run_progress *progress, struct canvas *canvas)
{
    canvas_print(canvas, STYLE_STRONG, "%-11s%s", "NOPM",
                 nopm_text(run_progress_recent_nopm(progress)).text);
    canvas_print(canvas, STYLE_PLAIN, " last %ds", RECENT_SECONDS);
    double measured = run_progress_measured_nopm(progress);
    if (!isnan(measured)) {
        canvas_print(canvas, STYLE_STRONG, "   %s", nopm_text(measured).text);
        canvas_print(canvas, STYLE_PLAIN, " measured");
    }
    double efficiency = run_progress_efficiency(progress);
    if (!isnan(efficiency)) {
        canvas_print(canvas, STYLE_STRONG, "   %.1f%%", efficiency);
        canvas_print(canvas, STYLE_PLAIN, " efficiency");
    }
    canvas_finish_row(canvas, STYLE_PLAIN);
}

static void draw_trouble(const struct run_progress *progress, struct canvas *canvas)
{
    Pb__Outcomes outcomes = run_progress_outcomes(progress);
    struct agent_counts agents = run_progress_agent_counts(progress);
    uint64_t errors = errors_among(&outcomes);
    canvas_print(canvas, STYLE_STRONG, "%-11s", "whole run");
    canvas_print(canvas, errors ? STYLE_ALARM : STYLE_PLAIN, "%s error%s", text_count(errors).text,
                 text_plural(errors));
    canvas_print(canvas, STYLE_PLAIN, "   %s %s", text_count(outcomes.retries).text,
                 outcomes.retries == 1 ? "retry" : "retries");
    if (agents.lost)
        canvas_print(canvas, STYLE_ALARM, "   %zu agent%s lost", agents.lost,
                     text_plural(agents.lost));
    if (agents.in_outage)
        canvas_print(canvas, STYLE_ALARM, "   outage on %zu agent%s", agents.in_outage,
                     text_plural(agents.in_outage));
    canvas_finish_row(canvas, STYLE_PLAIN);
}

// NOPM in each of the latest seconds, from zero; seconds outside the measured interval are faint.
static void draw_chart(const struct run_progress *progress, struct canvas *canvas)
{
    const int axis_columns = 11;
    int spare_rows = canvas->rows - ROWS_BESIDE_CHART;
    int height = spare_rows <= 5 ? spare_rows : 5 + (spare_rows - 5) / 3;
    height = height < MAX_CHART_ROWS ? height : MAX_CHART_ROWS;
    if (height < MIN_CHART_ROWS || canvas->columns <= axis_columns)
        return;

    uint32_t width = (uint32_t)fmin(canvas->columns - axis_columns, CHART_SECONDS);
    uint32_t first = progress->seconds > width ? progress->seconds - width : 0;
    uint64_t peak = 0;
    for (uint32_t second = first; second < progress->seconds; second++) {
        uint64_t new_orders = progress->new_orders[second % CHART_SECONDS];
        peak = new_orders > peak ? new_orders : peak;
    }
    struct canvas pen = *canvas;
    pen.column = axis_columns;
    for (uint32_t second = first; peak && second < progress->seconds; second++) {
        int64_t start_ns = second * NS_PER_S;
        bool measured =
            start_ns >= progress->header->workload->warmup_ns && start_ns < progress->end_ns;
        canvas_chart_column(&pen, measured ? STYLE_ACCENT : STYLE_FAINT, height,
                            (double)progress->new_orders[second % CHART_SECONDS] / (double)peak);
    }
    if (peak)
        canvas_print(canvas, STYLE_FAINT, "%*s", axis_columns - 1, text_count(60 * peak).text);
    canvas->row += height - 1;
    canvas->column = 0;
    canvas_print(canvas, STYLE_FAINT, "%*s", axis_columns - 1, "0");
    canvas->row++;
    canvas->column = 0;
}

static void draw_transactions(const struct run_progress *progress, struct canvas *canvas)
{
    canvas_print(canvas, STYLE_HEADING, "%-12s%13s%9s%9s%9s%9s%8s%11s",
                 progress->phase_is_measured ? "Measured" : "Warm-up", "completed", "p50", "p90",
                 "p99", "max", "errors", "retries");
    canvas_finish_row(canvas, STYLE_HEADING);
    for (size_t type = 0; type < TRANSACTION_TYPES; type++) {
        const struct tally *tally = &progress->phase[type];
        const struct histogram *latency = &tally->latency_us;
        uint32_t limit_s =
            type == TRANSACTION_DELIVERY ? TPCC_DELIVERY_LIMIT_S : tpcc_rules[type].p90_limit_s;
        bool too_slow = histogram_percentile(latency, 90) > limit_s * UINT64_C(1000000);
        uint64_t errors = errors_among(&tally->outcomes);
        canvas_print(canvas, STYLE_PLAIN, "%-12s %12s %8s", tpcc_rules[type].title,
                     text_count(outcomes_completed(&tally->outcomes)).text,
                     percentile_text(latency, 50).text);
        canvas_print(canvas, too_slow ? STYLE_ALARM : STYLE_PLAIN, " %8s",
                     percentile_text(latency, 90).text);
        canvas_print(canvas, STYLE_PLAIN, " %8s %8s", percentile_text(latency, 99).text,
                     percentile_text(latency, 100).text);
        canvas_print(canvas, errors ? STYLE_ALARM : STYLE_PLAIN, " %7s", text_count(errors).text);
        canvas_print(canvas, STYLE_PLAIN, " %10s", text_count(tally->outcomes.retries).text);
        canvas_finish_row(canvas, STYLE_PLAIN);
    }
}

static bool is_spare(const struct agent_progress *agent)
{
    return !agent->plan->share || !agent->plan->share->first_unit;
}

// Lost, then cut off from the database, then by the delay that the agent adds to its latencies.
static double agent_trouble(const void *agents, size_t index)
{
    const struct agent_progress *agent = (const struct agent_progress *)agents + index;
    if (agent->lost)
        return INFINITY;
    if (agent->endpoints_out)
        return (double)UINT64_MAX * 4;
    if (is_spare(agent))
        return -1;
    return (double)agent->status.recent_lag_p99_us +
           (double)agent->status.recent_connection_wait_p99_us;
}

static void draw_delay(struct canvas *canvas, int width, uint64_t delay_us)
{
    canvas_print(canvas, delay_us > NOTABLE_DELAY_US ? STYLE_WARNING : STYLE_PLAIN, " %*s",
                 width - 1, text_latency(delay_us).text);
}

static void draw_agent(const void *agents, size_t index, int name_width, struct canvas *canvas)
{
    const struct agent_progress *agent = (const struct agent_progress *)agents + index;
    const Pb__AgentStatus *status = &agent->status;
    char range[32] = "spare";
    if (!is_spare(agent))
        snprintf(range, sizeof range, "%" PRIu32 "-%" PRIu32, agent->plan->share->first_unit,
                 agent->plan->share->last_unit);
    bool stricken = agent->lost || agent->endpoints_out;
    canvas_name(canvas, stricken ? STYLE_ALARM : STYLE_PLAIN, name_width, agent->plan->name);
    canvas_print(canvas, STYLE_PLAIN, " %17s", range);
    if (stricken) {
        canvas_print(canvas, STYLE_ALARM, "   %s", agent->lost ? "lost" : "database outage");
    } else if (!is_spare(agent)) {
        canvas_print(canvas, STYLE_PLAIN, " %6.0f%%", 100 * status->recent_cpu_cores);
        canvas_print(canvas,
                     status->recent_busy_share > NOTABLE_BUSY_SHARE ? STYLE_WARNING : STYLE_PLAIN,
                     " %9.0f%%", 100 * status->recent_busy_share);
        draw_delay(canvas, 10, status->recent_lag_p99_us);
        draw_delay(canvas, 14, status->recent_connection_wait_p99_us);
    }
}

static void draw_agents(const struct run_progress *progress, struct canvas *canvas)
{
    size_t longest_name = 80 - AGENT_FIGURE_COLUMNS;
    for (size_t agent = 0; agent < progress->header->n_agents; agent++) {
        size_t length = strlen(progress->agents[agent].plan->name);
        longest_name = length > longest_name ? length : longest_name;
    }
    struct agent_table table = {
        .agents = progress->agents,
        .count = progress->header->n_agents,
        .trouble = agent_trouble,
        .draw_row = draw_agent,
        .name_width = layout_name_width(canvas, longest_name, AGENT_FIGURE_COLUMNS),
    };
    canvas_print(canvas, STYLE_HEADING, "%-*s%18s%8s%11s%10s%14s", table.name_width, "Agent",
                 "warehouses", "CPU", "loop busy", "late p99", "conn wait p99");
    canvas_finish_row(canvas, STYLE_HEADING);
    layout_agents(canvas, &table);
}

void run_screen_draw(const void *state, struct canvas *canvas)
{
    const struct run_progress *progress = state;
    draw_title(progress, canvas);
    draw_trouble(progress, canvas);
    draw_throughput(progress, canvas);
    draw_chart(progress, canvas);
    draw_transactions(progress, canvas);
    draw_agents(progress, canvas);
}

static void describe_figures(const struct run_progress *progress, struct text *line)
{
    text_add(line, ": %s NOPM in the last %" PRIu32 "s",
             nopm_text(run_progress_recent_nopm(progress)).text,
             progress->seconds < RECENT_SECONDS ? progress->seconds : RECENT_SECONDS);
    double measured = run_progress_measured_nopm(progress);
    if (!isnan(measured))
        text_add(line, ", %s measured", nopm_text(measured).text);
    double efficiency = run_progress_efficiency(progress);
    if (!isnan(efficiency))
        text_add(line, " (efficiency %.1f%%)", efficiency);
    const struct histogram *latency = &progress->phase[TRANSACTION_NEW_ORDER].latency_us;
    if (latency->spread.count)
        text_add(line, ", New-Order p90 %s", percentile_text(latency, 90).text);

    Pb__Outcomes outcomes = run_progress_outcomes(progress);
    uint64_t errors = errors_among(&outcomes);
    text_add(line, ", %s error%s, %s %s", text_count(errors).text, text_plural(errors),
             text_count(outcomes.retries).text, outcomes.retries == 1 ? "retry" : "retries");
}

void run_screen_describe(const void *state, struct text *line)
{
    const struct run_progress *progress = state;
    struct phase_progress phase = run_progress_phase(progress);
    text_add(line, "%s%s", progress->header->workload->simulated ? "[simulated] " : "",
             run_phase_name(phase.phase));
    if (phase.length_ns)
        text_add(line, ", %s", time_note(phase).text);
    if (progress->seconds)
        describe_figures(progress, line);
    struct agent_counts agents = run_progress_agent_counts(progress);
    if (agents.lost)
        text_add(line, ", %zu agent%s lost", agents.lost, text_plural(agents.lost));
    if (agents.in_outage)
        text_add(line, ", outage on %zu agent%s", agents.in_outage, text_plural(agents.in_outage));
}
