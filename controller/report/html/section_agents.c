// The agents side by side, with those that stand out from the fleet flagged and listed first.
#include "common/base/clock.h"
#include "controller/report/html/sections.h"

#include <math.h>
#include <stdlib.h>

enum measure {
    MEASURE_RATE,
    MEASURE_LATENCY,
    MEASURE_BUSY,
    MEASURE_LAG,
    MEASURES,
};

enum {
    ROWS_IN_VIEW = 12
};

static const struct {
    const char *title;
    struct axis axis;
    const char *complaint;
} measures[MEASURES] = {
    {"Throughput", {.title = "NOPM per warehouse"}, "low throughput"},
    {"Latency of all transactions", {.title = "p99", .unit = UNIT_LATENCY_US}, "high latency"},
    {"Client load", {.title = "busiest loop", .unit = UNIT_PERCENT}, "busy"},
    {"Loop lateness", {.title = "p99", .unit = UNIT_LATENCY_US}, "late"},
};

struct fleet_figures {
    double *values[MEASURES]; // for each agent; NAN for a spare one
    bool *flagged[MEASURES];
};

struct row {
    size_t agent;
    int concern;
};

static double measure_agent(const struct summary *summary, const struct agent_summary *agent,
                            enum measure measure)
{
    const Pb__Share *share = agent->plan->share;
    // An agent's own counts cover the run's measured interval, never a window of it.
    double measured_s =
        summary->header->window == NULL
            ? summary->measured_s
            : fmin(clock_seconds(summary->workload->duration_ns),
                   summary->order.next_second - clock_seconds(summary->workload->warmup_ns));
    if (agent->spare || measured_s <= 0)
        return NAN;
    switch (measure) {
    case MEASURE_RATE:
        return 60 * (double)agent->status->headline_count / measured_s /
               (share->last_unit - share->first_unit + 1);
    case MEASURE_LATENCY:
        return (double)agent->status->latency_p99_us;
    case MEASURE_BUSY:
        return 100 * agent->busy_share;
    default:
        return (double)agent->status->lag_p99_us;
    }
}

static int by_value(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

// Of an even number, the better of the middle two, so that one of two agents can stand out.
static double median(const double *values, size_t count, enum measure measure, struct arena *arena)
{
    double *sorted = values_new(arena, count);
    size_t used = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i]))
            sorted[used++] = values[i];
    if (used == 0)
        return NAN;
    qsort(sorted, used, sizeof *sorted, by_value);
    return sorted[measure == MEASURE_RATE ? used / 2 : (used - 1) / 2];
}

// The margins keep chance and harmless differences from raising a flag.
static bool stands_out(const Pb__AgentStatus *status, enum measure measure, double value,
                       double typical)
{
    switch (measure) {
    case MEASURE_RATE:
        return value < typical * (0.9 - 3 / sqrt((double)status->headline_count + 16));
    case MEASURE_LATENCY:
        return status->transactions >= 500 && value > 1.5 * typical + 1000;
    case MEASURE_BUSY:
        return value >= 90 || value > 2 * typical + 20;
    default:
        return value > 3 * typical + 5000;
    }
}

static struct fleet_figures measure_fleet(const struct page *page)
{
    const struct summary *summary = page->summary;
    size_t count = summary->agent_count;
    struct fleet_figures figures;
    for (enum measure measure = 0; measure < MEASURES; measure++) {
        double *values = figures.values[measure] = values_new(page->arena, count);
        figures.flagged[measure] = arena_new(page->arena, count + 1, sizeof(bool));
        for (size_t i = 0; i < count; i++)
            values[i] = measure_agent(summary, &summary->agents[i], measure);
        double typical = median(values, count, measure, page->arena);
        for (size_t i = 0; i < count; i++)
            figures.flagged[measure][i] =
                stands_out(summary->agents[i].status, measure, values[i], typical);
    }
    return figures;
}

static void write_charts(const struct page *page, const struct fleet_figures *figures)
{
    size_t count = page->summary->agent_count;
    double *numbers = values_new(page->arena, count);
    const char **names = arena_new(page->arena, count, sizeof *names);
    for (size_t i = 0; i < count; i++) {
        numbers[i] = (double)i + 1;
        names[i] = page->summary->agents[i].plan->name;
    }
    html_group_begin(page->out, "columns");
    for (enum measure measure = 0; measure < MEASURES; measure++) {
        struct chart chart = {
            .title = measures[measure].title,
            .kind = CHART_BARS,
            .half_width = true,
            .x = {.title = "agent", .unit = UNIT_WHOLE},
            .y = measures[measure].axis,
            .count = count,
            .xs = numbers,
            .labels = names,
            .flagged = figures->flagged[measure],
            .flag_name = "straggler",
            .series = {{measures[measure].axis.title, figures->values[measure]}},
        };
        chart_write(&chart, page->out);
    }
    html_group_end(page->out);
}

static void write_state_cell(const struct page *page, const struct fleet_figures *figures,
                             size_t index)
{
    const struct agent_summary *agent = &page->summary->agents[index];
    struct text complaints = {0};
    for (enum measure measure = 0; measure < MEASURES; measure++)
        if (figures->flagged[measure][index])
            text_add(&complaints, "%s%s", complaints.length > 0 ? ", " : "",
                     measures[measure].complaint);
    if (agent->state != AGENT_FINISHED)
        html_badge_cell(page->out, TONE_BAD, agent_state_name(agent->state));
    else if (complaints.length > 0)
        html_badge_cell(page->out, TONE_CAUTION, complaints.bytes);
    else
        html_cell(page->out, agent->spare ? "spare" : agent_state_name(agent->state));
    free(complaints.bytes);
}

static void write_row(const struct page *page, const struct fleet_figures *figures, size_t index)
{
    const struct agent_summary *agent = &page->summary->agents[index];
    const Pb__Share *share = agent->plan->share;
    FILE *out = page->out;
    html_row_begin(out);
    html_number_cell(out, "%zu", index + 1);
    html_cell(out, agent->plan->name);
    write_state_cell(page, figures, index);
    if (agent->spare)
        return;
    html_number_cell(out, "%s–%s", text_count(share->first_unit).text,
                     text_count(share->last_unit).text);
    html_number_cell(out, "%u", share->connections);
    for (enum measure measure = 0; measure < MEASURES; measure++) {
        double value = figures->values[measure][index];
        html_number_cell(out, "%s",
                         isnan(value) ? "–" : unit_text(measures[measure].axis.unit, value).text);
    }
    html_number_cell(out, "%.1f s", agent->status->cpu_s);
    html_number_cell(out, "%s", text_bytes(agent->status->peak_rss_bytes).text);
}

static void write_table(const struct page *page, const struct fleet_figures *figures,
                        const struct row *rows, size_t count)
{
    html_table_begin(page->out,
                     (const char *const[]){">#", "Agent", "State", ">Warehouses", ">Connections",
                                           ">NOPM per warehouse", ">All p99", ">Busiest loop",
                                           ">Lateness p99", ">CPU", ">Memory", NULL});
    for (size_t i = 0; i < count; i++)
        write_row(page, figures, rows[i].agent);
    html_table_end(page->out);
}

static int worst_first(const void *left, const void *right)
{
    const struct row *a = left;
    const struct row *b = right;
    if (a->concern != b->concern)
        return a->concern > b->concern ? -1 : 1;
    return (a->agent > b->agent) - (a->agent < b->agent);
}

static struct row *rank_agents(const struct page *page, const struct fleet_figures *figures)
{
    size_t count = page->summary->agent_count;
    struct row *rows = arena_new(page->arena, count + 1, sizeof *rows);
    for (size_t i = 0; i < count; i++) {
        rows[i].agent = i;
        rows[i].concern = page->summary->agents[i].state != AGENT_FINISHED ? MEASURES + 1 : 0;
        for (enum measure measure = 0; measure < MEASURES; measure++)
            rows[i].concern += figures->flagged[measure][i];
    }
    qsort(rows, count, sizeof *rows, worst_first);
    return rows;
}

void section_agents(const struct page *page)
{
    size_t count = page->summary->agent_count;
    struct fleet_figures figures = measure_fleet(page);
    struct row *rows = rank_agents(page, &figures);
    html_section_begin(page->out, "agents", "Agents");
    if (page->summary->header->window != NULL)
        html_element(page->out, "p", "caption",
                     "These figures cover the run's own measured interval, not the window.");
    if (count > 1)
        write_charts(page, &figures);
    write_table(page, &figures, rows, count < ROWS_IN_VIEW ? count : ROWS_IN_VIEW);
    if (count > ROWS_IN_VIEW) {
        html_details_begin(page->out, "%s more", text_count(count - ROWS_IN_VIEW).text);
        write_table(page, &figures, rows + ROWS_IN_VIEW, count - ROWS_IN_VIEW);
        html_details_end(page->out);
    }
    html_section_end(page->out);
}
