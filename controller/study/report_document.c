// A study's result for people.
#include "common/base/clock.h"
#include "controller/study/report_findings.h"
#include "controller/workloads/workloads.h"

#include <math.h>

static struct short_text mean_cell(const struct study_findings *findings, size_t variant,
                                   size_t figure)
{
    struct figure_value value = study_value(findings, variant, figure);
    value.least *= 1 + 1e-12; // a geometric mean of equal values can fall just short of them
    return value_cell(findings->figures[figure].figure.row->unit, value);
}

static void add_head(struct document *document, const struct study_findings *findings)
{
    const struct study_outline *outline = findings->outline;
    const struct summary *first = findings->sides->first;
    document->page_title = outline->title;
    document->page_subtitle =
        arena_format(&document->arena, "%zu variants, %zu round%s; %s", findings->count,
                     findings->round_count, text_plural(findings->round_count),
                     outline->has_fresh_copies ? "each run on a fresh copy of the database"
                                               : "the data was not copied afresh for each run");
    conclusion_add_to_document(document, &findings->conclusion);
    for (size_t i = 0; i < findings->warning_count; i++)
        document_banner(document, TONE_CAUTION, "Warning:", "%s", findings->warnings[i]);
    document->shown_in = IN_SUMMARY;
    document_heading(document, "%s: %s", outline->title, document->page_subtitle);
    document->shown_in = IN_BOTH;
    document_section(document, "variants", "Variants");
    document_paragraph(document, "Settings: %s; %s measured in each run of %s.",
                       workload_rules_of(first)->report->describe_settings(first, &document->arena),
                       text_duration(llround(first->measured_s) * NS_PER_S).text,
                       findings->sides->label);
    for (size_t i = 0; i < findings->count; i++) {
        const struct option_list *changes = &outline->variants[i].changes;
        document_item(document, "%s: %s", findings->sides[i].label,
                      changes->count > 0 ? arena_join(&document->arena,
                                                      (char *const *)changes->items, changes->count)
                                         : "no changes");
    }
}

static void add_figure(struct document *document, const struct study_findings *findings,
                       size_t figure)
{
    struct table *table = document_table(
        document,
        (const char *[]){"Variant",
                         arena_format(&document->arena, ">%s", findings->figures[figure].title),
                         ">Change", ">95% interval", "It is", NULL});
    for (size_t variant = 0; variant < findings->count; variant++) {
        table_cell(table, "%s", findings->sides[variant].label);
        table_cell(table, "%s", mean_cell(findings, variant, figure).text);
        if (variant == 0) {
            table_cell(table, "-");
            table_cell(table, "-");
            table_badge(table, TONE_NEUTRAL, "the baseline");
            continue;
        }
        struct judged_change judged = study_judge(findings, 0, variant, figure);
        double change = judged.difference.change;
        table_cell(table, "%s", isnan(change) ? "-" : comparison_change_text(change).text);
        table_cell(table, "%s",
                   judged.difference.has_interval ? interval_text(judged.difference).text : "-");
        if (findings->sides[0].unsoundness || findings->sides[variant].unsoundness)
            table_badge(table, TONE_CAUTION, "unsound");
        else
            table_badge(table, judgement_tone(judged.judgement), judgement_name(judged.judgement));
    }
}

static void add_runs_chart(struct document *document, const struct study_findings *findings,
                           size_t figure)
{
    struct arena *arena = &document->arena;
    struct strip *strips = arena_new(arena, findings->count, sizeof *strips);
    for (size_t variant = 0; variant < findings->count; variant++) {
        const struct side *side = &findings->sides[variant];
        double *values = arena_new(arena, findings->round_count, sizeof *values);
        bool *unsound = arena_new(arena, findings->round_count, sizeof *unsound);
        for (size_t run = 0; run < findings->round_count; run++) {
            values[run] = side->runs[run].figures[figure].value;
            unsound[run] = !side->runs[run].is_sound;
        }
        strips[variant] =
            (struct strip){side->label, findings->round_count, values, .hollow = unsound};
    }
    const struct figure_row *row = findings->figures[figure].figure.row;
    const char *title = arena_format(arena, "%s; %s is better", findings->figures[figure].title,
                                     row->higher_is_better ? "higher" : "lower");
    document_strip_chart(
        document,
        &(struct strip_chart){
            .title = "Each run",
            .caption =
                "In each row the first round is at the top. A hollow point is an unsound run.",
            .axis = {title, .unit = row->unit == IN_MICROSECONDS ? UNIT_LATENCY_US : UNIT_NUMBER},
            .count = findings->count,
            .strips = strips});
}

static void add_changes_chart(struct document *document, const struct study_findings *findings,
                              size_t figure)
{
    struct arena *arena = &document->arena;
    struct strip *strips = arena_new(arena, findings->count, sizeof *strips);
    double *percents = arena_new(arena, findings->count, sizeof *percents);
    bool is_cut = false;
    strips[0].name = arena_format(arena, "%s (the baseline)", findings->sides->label);
    for (size_t variant = 1; variant < findings->count; variant++) {
        struct difference difference = study_judge(findings, 0, variant, figure).difference;
        percents[variant] = 100 * difference.change;
        // Few rounds can put the upper end so far out that the rest would shrink to a dot.
        double high = fmin(difference.high, fmax(9, 2 * difference.change));
        is_cut |= difference.has_interval && high < difference.high;
        strips[variant] = (struct strip){findings->sides[variant].label,
                                         1,
                                         &percents[variant],
                                         .has_interval = difference.has_interval,
                                         .low = 100 * difference.low,
                                         .high = 100 * high};
    }
    document_strip_chart(
        document,
        &(struct strip_chart){
            .title = arena_format(arena, "Change against %s", findings->sides->label),
            .caption = arena_format(arena,
                                    "A bar is a 95%% interval. If it crosses the dotted line, the "
                                    "change is not clear.%s",
                                    is_cut ? " Bars that end far to the right are cut short." : ""),
            .axis = {findings->figures[figure].title, .unit = UNIT_PERCENT},
            .marks_zero = true,
            .count = findings->count,
            .strips = strips});
}

static void add_figures(struct document *document, const struct study_findings *findings)
{
    size_t deciding = findings->conclusion.figure;
    document_section(document, "deciding", findings->figures[deciding].title);
    add_runs_chart(document, findings, deciding);
    add_changes_chart(document, findings, deciding);
    add_figure(document, findings, deciding);
    document_note(document,
                  "Each variant is measured against %s within each round, so drift between rounds "
                  "drops out, and the intervals are widened to hold for all variants at once. "
                  "The compare command on two variants' folders does neither, and may judge "
                  "otherwise.",
                  findings->sides->label);
    document_section(document, "others", "Other figures");
    const struct figure_list *list = &findings->sides->list;
    for (size_t i = 0; i < HEADLINE_FIGURES; i++)
        if (list->headline[i] != deciding)
            add_figure(document, findings, list->headline[i]);
    document->shown_in = IN_PAGE;
    document_fold(document, "Each type, and the parts of the latency");
    for (size_t figure = 0; figure < list->count; figure++)
        if (study_is_detail(findings, figure) && list->items[figure].rank != FIGURE_FINE_DETAIL)
            add_figure(document, findings, figure);
    document_end_fold(document);
    document->shown_in = IN_BOTH;
}

static void add_differences(struct document *document, const struct study_findings *findings)
{
    document_section(document, "differences", "Settings that differed");
    document_paragraph(document, "As the runs recorded them, against %s:", findings->sides->label);
    for (size_t variant = 1; variant < findings->count; variant++) {
        const char *label = findings->sides[variant].label;
        struct setting_difference *list;
        size_t count = study_differences(findings, variant, &list, &document->arena);
        if (count == 0)
            document_item(document, "%s: no setting differed", label);
        for (size_t i = 0; i < count; i++)
            document_item(document, "%s: %s, %s: %s instead of %s", label, list[i].group,
                          list[i].name, list[i].values[SIDE_B], list[i].values[SIDE_A]);
    }
}

static void add_runs(struct document *document, const struct study_findings *findings)
{
    const char *titles[HEADLINE_FIGURES + 3] = {"Run", [1 + HEADLINE_FIGURES] = "Verdict"};
    const size_t *headline = findings->sides->list.headline;
    titles[1] = arena_format(&document->arena, ">%s", findings->figures[THROUGHPUT_FIGURE].title);
    for (size_t i = 1; i < HEADLINE_FIGURES; i++)
        titles[1 + i] =
            arena_format(&document->arena, ">p%g", findings->figures[headline[i]].figure.statistic);
    document_section(document, "runs", "Runs");
    struct table *table = document_table(document, titles);
    table->rows_in_view = 12;
    for (size_t run = 0; run < findings->round_count; run++) {
        for (size_t variant = 0; variant < findings->count; variant++) {
            const struct side *side = &findings->sides[variant];
            table_cell(table, "%s/run-%zu", side->label, findings->rounds[run]);
            for (size_t i = 0; i < HEADLINE_FIGURES; i++)
                table_cell(table, "%s",
                           estimate_cell(findings->figures[headline[i]].figure,
                                         side->runs[run].figures[headline[i]])
                               .text);
            bool is_sound = side->runs[run].is_sound;
            table_badge(table, is_sound ? TONE_GOOD : TONE_BAD, is_sound ? "sound" : "unsound");
        }
    }
}

void study_write_document(const struct study_findings *findings, enum document_format format,
                          FILE *out)
{
    struct document document = {0};
    add_head(&document, findings);
    add_figures(&document, findings);
    servers_add_to_comparison(&document, findings->sides, findings->count);
    add_differences(&document, findings);
    add_runs(&document, findings);
    document_footer(&document, workload_rules_of(findings->sides->first)->disclaimer);
    document_write(&document, format, out);
    document_fini(&document);
}
