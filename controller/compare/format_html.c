#include "common/base/clock.h"
#include "controller/compare/formats.h"
#include "controller/render/markup.h"
#include "controller/render/percentile_curve.h"
#include "controller/report/html/timeline.h"

#include <math.h>

static const char *const side_letters[SIDES] = {"A", "B"};

// The measured seconds of a side's runs, one run after the other.
struct course {
    size_t seconds;
    size_t merged_s;
    double *nopm;
    double *p99_us;
};

static bool read_course(struct course *course, const struct side *side, size_t room_s,
                        struct arena *arena, struct error *error)
{
    *course =
        (struct course){.nopm = values_new(arena, room_s), .p99_us = values_new(arena, room_s)};
    for (size_t run = 0; run < side->run_count; run++) {
        const struct summary *summary = side->runs[run].summary;
        struct timeline timeline;
        if (!timeline_read(&timeline, summary, side->runs[run].folder, arena, error))
            return false;
        const struct latency_timeline *latency = &timeline.latency[TRANSACTION_NEW_ORDER];
        course->merged_s = latency->merged_s;
        for (int64_t second = (summary->from_ns + NS_PER_S - 1) / NS_PER_S;
             second < summary->to_ns / NS_PER_S && course->seconds < room_s; second++) {
            course->nopm[course->seconds] = timeline.nopm[second];
            course->p99_us[course->seconds++] = latency->us[LATENCY_P99][second];
        }
        timeline_fini(&timeline);
    }
    return true;
}

static void write_headline(struct comparison *comparison, FILE *out)
{
    struct arena *arena = &comparison->arena;
    html_page_begin(out,
                    arena_format(arena, "%s against %s", comparison->sides[SIDE_B].name,
                                 comparison->sides[SIDE_A].name),
                    arena_format(arena, "A: %s · B: %s",
                                 comparison_describe_side(comparison, SIDE_A),
                                 comparison_describe_side(comparison, SIDE_B)));
    html_group_begin(out, "tiles");
    for (size_t figure = 0; figure <= COMPARED_PERCENTILES; figure++)
        html_tile(out, comparison->changes[figure].title,
                  comparison_cells(comparison, figure).change.text,
                  comparison->changes[figure].difference.has_interval
                      ? judgement_name(comparison->changes[figure].judgement)
                      : "too few samples");
    html_group_end(out);
    if (comparison->limit_note != NULL)
        html_banner(out, comparison->limit_exceeded ? TONE_BAD : TONE_GOOD,
                    comparison->limit_exceeded ? "Failed." : "Passed.", comparison->limit_note);
    for (size_t i = 0; i < comparison->warning_count; i++)
        html_banner(out, TONE_CAUTION, "Warning:", comparison->warnings[i]);
    html_banner(out, TONE_NEUTRAL, "Noise:", comparison->coverage);
}

static void write_figures(const struct comparison *comparison, FILE *out)
{
    static const enum tone tones[] = {
        [NO_CLEAR_DIFFERENCE] = TONE_NEUTRAL, [BETTER] = TONE_GOOD, [WORSE] = TONE_BAD};
    html_section_begin(out, "figures", "Figures");
    html_table_begin(
        out, (const char *const[]){"Figure", ">A", ">B", ">Change", ">95% interval", "B is", NULL});
    for (size_t figure = 0; figure < FIGURES; figure++) {
        const struct figure_change *change = &comparison->changes[figure];
        struct figure_cells cells = comparison_cells(comparison, figure);
        html_row_begin(out);
        html_cell(out, change->title);
        html_number_cell(out, "%s", cells.values[SIDE_A].text);
        html_number_cell(out, "%s", cells.values[SIDE_B].text);
        html_number_cell(out, "%s", cells.change.text);
        html_number_cell(out, "%s", cells.interval.text);
        html_badge_cell(out, tones[change->judgement], judgement_name(change->judgement));
    }
    html_table_end(out);
    html_section_end(out);
}

static void write_courses(const struct course courses[SIDES], FILE *out)
{
    const struct course *a = &courses[SIDE_A];
    const struct course *b = &courses[SIDE_B];
    size_t seconds = a->seconds > b->seconds ? a->seconds : b->seconds;
    struct chart chart = {
        .title = "Throughput",
        .caption = "Measured seconds only; repeats follow one another.",
        .x = time_axis(seconds),
        .y = {.title = "New-Orders per minute"},
        .count = seconds,
        .least_per_point = a->merged_s > b->merged_s ? a->merged_s : b->merged_s,
    };
    html_section_begin(out, "over-time", "Over time");
    for (int side = 0; side < SIDES; side++)
        chart.series[side] = (struct series){side_letters[side], courses[side].nopm};
    chart_write(&chart, out);

    chart.title = "New-Order latency, p99";
    chart.y = (struct axis){"latency", UNIT_LATENCY_US, .logarithmic = true};
    chart.reduction = REDUCE_WORST;
    for (int side = 0; side < SIDES; side++)
        chart.series[side].values = courses[side].p99_us;
    chart_write(&chart, out);
    html_section_end(out);
}

static void write_percentiles(struct comparison *comparison, FILE *out)
{
    struct arena *arena = &comparison->arena;
    html_section_begin(out, "percentiles", "Percentiles");
    html_group_begin(out, "columns");
    for (int type = 0; type < TRANSACTION_TYPES; type++) {
        struct chart chart = percentile_chart(tpcc_rules[type].title, arena);
        for (int side = 0; side < SIDES; side++)
            chart.series[side] = (struct series){
                side_letters[side],
                percentile_curve(&comparison->sides[side].whole->latency_us[type], arena)};
        chart_write(&chart, out);
    }
    html_group_end(out);
    html_section_end(out);
}

static void write_differences(const struct comparison *comparison, FILE *out)
{
    html_section_begin(out, "differences", "What else differed");
    if (comparison->difference_count == 0) {
        html_element(out, "p", NULL, "Nothing that the runs record.");
    } else {
        html_table_begin(out, (const char *const[]){"Kind", "Name", "A", "B", NULL});
        for (size_t i = 0; i < comparison->difference_count; i++) {
            const struct setting_difference *item = &comparison->differences[i];
            html_row_begin(out);
            html_cell(out, item->group);
            html_cell(out, item->name);
            html_cell(out, item->values[SIDE_A]);
            html_cell(out, item->values[SIDE_B]);
        }
        html_table_end(out);
    }
    html_section_end(out);
}

bool comparison_write_html(struct comparison *comparison, FILE *out, struct error *error)
{
    const struct side *sides = comparison->sides;
    size_t room_s = (size_t)ceil(fmax(sides[SIDE_A].whole->seconds, sides[SIDE_B].whole->seconds));
    struct course courses[SIDES];
    for (int side = 0; side < SIDES; side++)
        if (!read_course(&courses[side], &sides[side], room_s, &comparison->arena, error))
            return false;
    write_headline(comparison, out);
    write_figures(comparison, out);
    write_differences(comparison, out);
    write_courses(courses, out);
    write_percentiles(comparison, out);
    html_page_end(out);
    return true;
}
