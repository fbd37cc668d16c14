// Writes a comparison as text, Markdown, HTML or JSON.
#include "common/base/clock.h"
#include "common/measure/catalog.h"
#include "controller/compare/comparison.h"
#include "controller/compare/wording.h"
#include "controller/figures/timeline.h"
#include "controller/workloads/workloads.h"

#include <jansson.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

// The throughput and the p99 latency over the measured intervals of a side's runs, joined one run
// after the other.
struct side_timeline {
    size_t seconds;
    size_t merged_s;
    double *rate;
    double *p99_us;
};

static bool read_side_timeline(struct side_timeline *joined, const struct side *side, size_t room_s,
                               struct arena *arena, struct error *error)
{
    *joined = (struct side_timeline){.rate = values_new(arena, room_s),
                                     .p99_us = values_new(arena, room_s)};
    for (size_t run = 0; run < side->run_count; run++) {
        struct summary *summary = summary_load(side->folders[run], error);
        struct arena scratch = {0};
        struct timeline timeline;
        if (!summary || !timeline_read(&timeline, summary, side->folders[run], &scratch, error)) {
            summary_free(summary);
            return false;
        }
        size_t scope = side->list.items[side->list.key_figures[KEY_FIGURE_P90]].figure.type;
        const struct latency_timeline *latency =
            &timeline.latency[scope == ALL_TYPES ? summary->catalog->n_types : scope];
        const double *tps =
            summary->catalog->n_groups
                ? timeline.group_tps[scope - catalog_scope_of_group(summary->catalog, 0)]
                : timeline.leading_tps;
        joined->merged_s = latency->merged_s;
        for (int64_t second = (summary->from_ns + NS_PER_S - 1) / NS_PER_S;
             second < summary->to_ns / NS_PER_S && joined->seconds < room_s; second++) {
            joined->rate[joined->seconds] =
                row_throughput(workload_rules_of(summary)->throughput, tps[second], 1);
            joined->p99_us[joined->seconds++] = latency->us[LATENCY_P99][second];
        }
        timeline_fini(&timeline);
        summary_free(summary);
        arena_clear(&scratch);
    }
    return true;
}

// Describes a side, as in "old: results/a (3 runs, 15m measured)". The label is left out if it is
// the same as the path.
static const char *labelled_side(struct comparison *comparison, int side)
{
    const struct side *own = &comparison->sides[side];
    const char *description = comparison_describe_side(comparison, side);
    return strcmp(own->label, own->name) == 0
               ? description
               : arena_format(&comparison->arena, "%s: %s", own->label, description);
}

static void add_head(struct document *document, struct comparison *comparison)
{
    const char *a = labelled_side(comparison, SIDE_A);
    const char *b = labelled_side(comparison, SIDE_B);
    const char *label_a = comparison->sides[SIDE_A].label,
               *label_b = comparison->sides[SIDE_B].label;
    document->page_title = arena_format(&document->arena, "%s against %s", label_b, label_a);
    document->page_subtitle = arena_format(&document->arena, "%s · %s", a, b);
    conclusion_add_to_document(document, &comparison->conclusion);
    gate_add_to_document(document, comparison->gate);
    warnings_add_to_document(document, comparison->warnings, comparison->warning_count);
    document->shown_in = IN_SUMMARY;
    document_heading(document, "%s", document->page_title);
    document_item(document, "%s", a);
    document_item(document, "%s", b);

    document->shown_in = IN_PAGE;
    bool is_sound =
        !comparison->sides[SIDE_A].unsoundness && !comparison->sides[SIDE_B].unsoundness;
    for (size_t i = 0; is_sound && i < KEY_FIGURES; i++) {
        size_t figure = comparison->sides->list.key_figures[i];
        struct judged_change judged = contest_judge(&comparison->contest, SIDE_A, SIDE_B, figure);
        judgement_add_tile(document, comparison->contest.figures[figure].title, &judged);
    }

    document->shown_in = IN_BOTH;
}

// Adds a table of the figures of one rank, or nothing if there are none. Returns whether any row's
// interval uses only side A's noise, which the table marks with "*".
static bool add_figure_table(struct document *document, const struct comparison *comparison,
                             enum figure_rank rank, const char *title)
{
    const char *a = comparison->sides[SIDE_A].label, *b = comparison->sides[SIDE_B].label;
    struct arena *arena = &document->arena;
    struct table *table = NULL;
    bool by_noise_of_a = false;
    const struct contest *contest = &comparison->contest;
    for (size_t figure = 0; figure < contest->figure_count; figure++) {
        if (!contest_shows(contest, figure) || contest->figures[figure].rank != rank)
            continue;
        if (!table) {
            table =
                document_table(document, (const char *[]){title, arena_format(arena, ">%s", a),
                                                          arena_format(arena, ">%s", b), ">Change",
                                                          ">95% interval", "Judgement", NULL});
        }
        struct figure_cells cells = comparison_cells(comparison, figure);
        table_cell(table, "%s", contest->figures[figure].title);
        table_cell(table, "%s", cells.values[SIDE_A].text);
        table_cell(table, "%s", cells.values[SIDE_B].text);
        table_cell(table, "%s", cells.change.text);
        table_cell(table, "%s", cells.interval.text);
        table_badge(table, judgement_tone(cells.judged.judgement),
                    judgement_name(cells.judged.judgement));
        by_noise_of_a |= cells.judged.by_noise_of_a;
    }
    return by_noise_of_a;
}

static void add_figures(struct document *document, const struct comparison *comparison)
{
    const char *a = comparison->sides[SIDE_A].label, *b = comparison->sides[SIDE_B].label;
    document_section(document, "figures", "Figures");
    if (comparison->sides[SIDE_A].has_other_types)
        document_paragraph(document, "The two ran different scripts, so the latencies are those of "
                                     "all their scripts together, and of each that both ran.");
    bool by_noise_of_a = add_figure_table(document, comparison, FIGURE_MAIN, "Figure");
    by_noise_of_a |= add_figure_table(document, comparison, FIGURE_DETAIL, "Detail");
    document->shown_in = IN_PAGE;
    document_fold(document, "More details");
    add_figure_table(document, comparison, FIGURE_FINE_DETAIL, "Detail");
    document_end_fold(document);
    document->shown_in = IN_BOTH;
    document_paragraph(document,
                       "%s The intervals of the latencies are widened, because among so many "
                       "figures one would otherwise differ by chance.",
                       comparison->coverage);
    if (by_noise_of_a)
        document_paragraph(document,
                           "* %s was so unsteady that its own noise would hide the change, so this "
                           "interval uses only the noise of %s.",
                           b, a);
}

// Lists the settings that differed. HTML gets a table. Text and Markdown get a list, because values
// can be long and a list wraps.
static void add_differences(struct document *document, const struct comparison *comparison)
{
    document_section(document, "differences", "What else differed");
    if (comparison->difference_count == 0) {
        document_paragraph(document, "No recorded setting differed between the runs.");
        return;
    }
    document->shown_in = IN_PAGE;
    struct table *table = document_table(document, (const char *[]){"Kind", "Name", "", "", NULL});
    for (int side = 0; side < SIDES; side++)
        table->columns[2 + side].title = comparison->sides[side].label;
    document->shown_in = IN_SUMMARY;
    document_paragraph(document, "What else differed:");
    for (size_t i = 0; i < comparison->difference_count; i++) {
        const struct setting_difference *item = &comparison->differences[i];
        const char *cells[] = {item->group, item->name, item->values[SIDE_A], item->values[SIDE_B]};
        for (size_t column = 0; column < ARRAY_LENGTH(cells); column++)
            table_cell(table, "%s", cells[column]);
    }
    differences_add_items(document, comparison->differences, comparison->difference_count,
                          comparison->sides[SIDE_A].label, comparison->sides[SIDE_B].label);
    document->shown_in = IN_BOTH;
}

static bool add_timelines(struct document *document, const struct comparison *comparison,
                          struct error *error)
{
    const struct side *sides = comparison->sides;
    size_t room_s = (size_t)ceil(fmax(sides[SIDE_A].whole->seconds, sides[SIDE_B].whole->seconds));
    struct side_timeline timelines[SIDES];
    for (int side = 0; side < SIDES; side++)
        if (!read_side_timeline(&timelines[side], &sides[side], room_s, &document->arena, error))
            return false;
    size_t seconds = MAX(timelines[SIDE_A].seconds, timelines[SIDE_B].seconds);
    struct chart chart = {
        .title = sides->first->catalog->n_groups ? sides->list.items[THROUGHPUT_FIGURE].title
                                                 : "Throughput",
        .caption = "Only the measured seconds are shown. Repeated runs follow one another.",
        .x = time_axis(seconds),
        .y = {.title = comparison->workload->throughput->meaning},
        .count = seconds,
        .least_per_point = MAX(timelines[SIDE_A].merged_s, timelines[SIDE_B].merged_s),
    };
    document_section(document, "over-time", "Over time");
    for (int side = 0; side < SIDES; side++)
        chart.series[side] = (struct series){comparison->sides[side].label, timelines[side].rate};
    document_chart(document, &chart);

    chart.title = sides->list.items[sides->list.key_figures[KEY_FIGURES - 1]].title;
    chart.y = latency_axis;
    chart.reduction = REDUCE_WORST;
    for (int side = 0; side < SIDES; side++)
        chart.series[side].values = timelines[side].p99_us;
    document_chart(document, &chart);
    return true;
}

static void add_percentiles(struct document *document, const struct comparison *comparison)
{
    const struct side *first = comparison->sides;
    document_section(document, "percentiles", "Percentiles of the completed transactions");
    const Pb__Catalog *catalog = first->first->catalog;
    for (size_t type = 0; type < catalog->n_types + first->has_other_types; type++) {
        size_t types[SIDES] = {type,
                               catalog_same_scope(first[SIDE_B].first->catalog, catalog, type)};
        if (type < catalog->n_types && types[SIDE_B] == ALL_TYPES)
            continue;
        struct chart chart =
            chart_of_percentiles(catalog_type_title(catalog, type), &document->arena);
        for (int side = 0; side < SIDES; side++)
            chart.series[side] = (struct series){
                comparison->sides[side].label,
                chart_percentile_curve(
                    &span_type(comparison->sides[side].whole, types[side])->measured.latency_us,
                    &document->arena)};
        document_chart(document, &chart);
    }
}

bool comparison_write_document(struct comparison *comparison, enum document_format format,
                               FILE *out, struct error *error)
{
    struct document document = {0};
    add_head(&document, comparison);
    add_figures(&document, comparison);
    servers_add_to_comparison(&document, comparison->sides, SIDES);
    add_differences(&document, comparison);
    // Only the HTML page has charts over time, which need the journals to be read again.
    bool whole = format != DOCUMENT_HTML || add_timelines(&document, comparison, error);
    add_percentiles(&document, comparison);

    document_footer(&document, comparison->workload->disclaimer);
    if (whole)
        document_write(&document, format, out);
    document_fini(&document);
    return whole;
}

enum {
    COMPARISON_FORMAT = 1
};

static json_t *number_if(bool present, double value)
{
    return present && isfinite(value) ? json_real(value) : json_null();
}

static json_t *side_json(const struct side *side)
{
    return json_pack("{s:s, s:s, s:I, s:f, s:b, s:b}", "path", side->name, "label",
                     side->first->header->label, "runs", (json_int_t)side->run_count, "measured_s",
                     side->whole->seconds, "sound", !side->unsoundness, "simulated",
                     side->simulated);
}

static json_t *judged_by_json(const struct judged_change *judged)
{
    if (judged->judgement == NOT_JUDGED || !judged->difference.has_interval)
        return json_null();
    return json_pack("{s:o, s:o, s:b}", "low_percent",
                     number_if(true, 100 * judged->difference.low), "high_percent",
                     number_if(true, 100 * judged->difference.high), "noise_of_a_alone",
                     judged->by_noise_of_a);
}

static json_t *figure_json(const struct contest *contest, size_t figure)
{
    struct difference difference = contest_difference(contest, SIDE_A, SIDE_B, figure);
    struct judged_change judged = contest_judge(contest, SIDE_A, SIDE_B, figure);
    json_t *object = json_object();
    for (size_t side = 0; side < SIDES; side++)
        put_figure(object, side == SIDE_A ? "a" : "b", contest_value(contest, side, figure), false);
    json_object_set_new(object, "detail",
                        json_boolean(contest->figures[figure].rank != FIGURE_MAIN));
    json_object_update_new(
        object, json_pack("{s:o, s:o, s:o, s:s, s:o}", "change_percent",
                          number_if(true, 100 * difference.change), "low_percent",
                          number_if(difference.has_interval, 100 * difference.low), "high_percent",
                          number_if(difference.has_interval, 100 * difference.high), "judgement",
                          judgement_name(judged.judgement), "judged_by", judged_by_json(&judged)));
    return object;
}

void comparison_write_json(struct comparison *comparison, FILE *out)
{
    const struct side *sides = comparison->sides;
    json_t *figures = json_object();
    const struct contest *contest = &comparison->contest;
    for (size_t figure = 0; figure < contest->figure_count; figure++)
        if (contest_shows(contest, figure))
            json_object_set_new(figures, contest->figures[figure].key,
                                figure_json(contest, figure));
    json_t *differences = json_array();
    for (size_t i = 0; i < comparison->difference_count; i++) {
        const struct setting_difference *item = &comparison->differences[i];
        json_array_append_new(differences, json_pack("{s:s, s:s, s:s, s:s}", "group", item->group,
                                                     "name", item->name, "a", item->values[SIDE_A],
                                                     "b", item->values[SIDE_B]));
    }
    json_t *warnings = json_array();
    for (size_t i = 0; i < comparison->warning_count; i++)
        json_array_append_new(warnings, json_string(comparison->lettered_warnings[i]));

    json_t *root = json_pack("{s:i}", "format", COMPARISON_FORMAT);
    conclusion_put(root, &comparison->conclusion, contest);
    json_object_update_new(root,
                           json_pack("{s:o, s:o, s:f, s:b}", "a", side_json(&sides[SIDE_A]), "b",
                                     side_json(&sides[SIDE_B]), "confidence", CONFIDENCE,
                                     "covers_run_to_run_noise",
                                     sides[SIDE_A].run_count > 1 && sides[SIDE_B].run_count > 1));
    json_object_set_new(
        root, "names", json_pack("{s:s, s:s}", "a", sides[SIDE_A].label, "b", sides[SIDE_B].label));
    json_object_set_new(root, "figures", figures);
    json_object_set_new(root, "server", servers_comparison_json(sides));
    json_object_set_new(root, "differences", differences);
    json_object_set_new(root, "warnings", warnings);
    json_object_set_new(root, "fail_if_worse", gate_json(comparison->gate));
    json_object_set_new(root, "disclaimer", json_pack("s?", comparison->workload->disclaimer));
    json_dumpf(root, out, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
    fputc('\n', out);
    json_decref(root);
}
