#include "controller/render/chart.h"
#include "controller/render/markup.h"
#include "controller/search/conclusion.h"
#include "controller/search/pages.h"

#include <math.h>

enum curve {
    CURVE_LOAD,
    CURVE_NOPM,
    CURVE_CEILING,
    CURVE_P50,
    CURVE_P90,
    CURVE_P99,
    CURVES,
};

struct points {
    size_t count;
    double *values[CURVES];
    const char **labels;
    bool *failed;
};

static double load_of(const struct search *search, size_t step)
{
    return sweep_value_of(&search->sweep, &search->steps[step]);
}

// The last step at the least load above `floor`, since a repeat outdates the step before it.
static const struct step *next_by_load(const struct search *search, double floor)
{
    size_t found = SIZE_MAX;
    for (size_t i = 0; i < search->step_count; i++) {
        if (load_of(search, i) > floor &&
            (found == SIZE_MAX || load_of(search, i) <= load_of(search, found)))
            found = i;
    }
    return found == SIZE_MAX ? NULL : &search->steps[found];
}

static struct points gather_points(struct search *search)
{
    struct arena *arena = &search->arena;
    struct points points = {.labels = arena_new(arena, search->step_count, sizeof(char *)),
                            .failed = arena_new(arena, search->step_count, sizeof(bool))};
    for (size_t curve = 0; curve < CURVES; curve++)
        points.values[curve] = arena_new(arena, search->step_count, sizeof(double));
    double load = -1;
    for (const struct step *step; (step = next_by_load(search, load)); points.count++) {
        load = sweep_value_of(&search->sweep, step);
        double ceiling = step->efficiency > 0 ? 100 * step->nopm / step->efficiency : NAN;
        const double values[CURVES] = {load,
                                       step->nopm,
                                       ceiling,
                                       step->new_order_us.p50,
                                       step->new_order_us.p90,
                                       step->new_order_us.p99};
        for (size_t curve = 0; curve < CURVES; curve++)
            points.values[curve][points.count] = values[curve];
        points.labels[points.count] =
            arena_format(arena, "%s: --%s %g", step->folder, sweep_name(&search->sweep), load);
        points.failed[points.count] = step->outcome != STEP_PASSED;
    }
    return points;
}

static void write_charts(struct search *search, FILE *out)
{
    struct points points = gather_points(search);
    bool whole_loads = search->sweep.setting != SWEEP_WAIT_SCALE;
    struct chart chart = {
        .title = "Throughput against load",
        .empty_note = "No step has run yet.",
        .kind = CHART_POINTS,
        .x = {sweep_name(&search->sweep), whole_loads ? UNIT_WHOLE : UNIT_NUMBER, false},
        .y = {.title = "New-Orders per minute"},
        .count = points.count,
        .xs = points.values[CURVE_LOAD],
        .labels = points.labels,
        .flagged = points.failed,
        .flag_name = "failed step",
        .series = {{"NOPM", points.values[CURVE_NOPM]}},
    };
    if (search->run->tpcc.wait_scale > 0)
        chart.series[1] = (struct series){"ceiling for the pacing", points.values[CURVE_CEILING]};
    html_section_begin(out, "curves", "Against load");
    chart_write(&chart, out);

    chart.title = "New-Order latency against load";
    chart.y = (struct axis){"latency", UNIT_LATENCY_US, .logarithmic = true};
    chart.series[0] = (struct series){"p50", points.values[CURVE_P50]};
    chart.series[1] = (struct series){"p90", points.values[CURVE_P90]};
    chart.series[2] = (struct series){"p99", points.values[CURVE_P99]};
    chart_write(&chart, out);
    html_section_end(out);
}

static void write_steps(struct search *search, const char *pass_mark, FILE *out)
{
    enum {
        RESULT_COLUMN = STEP_TEXT_COLUMNS - 1
    };
    const char *headings[STEP_COLUMNS + 2] = {[STEP_COLUMNS] = "Why it failed"};
    for (size_t column = 0; column < STEP_COLUMNS; column++)
        headings[column] = arena_format(&search->arena, "%s%s",
                                        column < STEP_TEXT_COLUMNS ? "" : ">", step_titles[column]);
    html_section_begin(out, "steps", "Steps");
    html_element(out, "p", NULL, "Each is a result folder. Latencies are New-Order's. %s",
                 pass_mark);
    html_table_begin(out, headings);
    for (const struct step *step = search->steps; step < search->steps + search->step_count;
         step++) {
        struct step_cells cells = step_cells(search, step);
        html_row_begin(out);
        for (size_t column = 0; column < RESULT_COLUMN; column++)
            html_cell(out, cells.texts[column]);
        html_badge_cell(out, step->outcome == STEP_PASSED ? TONE_GOOD : TONE_BAD,
                        cells.texts[RESULT_COLUMN]);
        for (size_t column = STEP_TEXT_COLUMNS; column < STEP_COLUMNS; column++)
            html_number_cell(out, "%s", cells.texts[column]);
        html_cell(out, step->reason);
    }
    html_table_end(out);
    html_section_end(out);
}

void search_write_html(struct search *search, FILE *out)
{
    struct conclusion conclusion = conclusion_of(search);
    enum ending ending = search_decision(search).ending;
    bool conclusive = ending == ENDING_DATABASE && search_max_warehouses(search) > 0;
    html_page_begin(out, conclusion.headline, search->invocation->command);
    html_banner(out,
                conclusive               ? TONE_GOOD
                : ending == ENDING_SWEPT ? TONE_NEUTRAL
                                         : TONE_CAUTION,
                "Result:", conclusion.detail);
    write_charts(search, out);
    if (search->step_count > 0)
        write_steps(search, conclusion.pass_mark, out);
    html_page_end(out);
}
