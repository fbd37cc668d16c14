// Writes a study's result as text, Markdown or HTML.
#include "common/base/clock.h"
#include "common/script/passwords.h"
#include "controller/study/report_findings.h"
#include "controller/workloads/workloads.h"

#include <math.h>
#include <string.h>

static struct short_text mean_cell(const struct study_findings *findings, size_t variant,
                                   size_t figure)
{
    return value_cell(findings->contest.figures[figure].figure.row->unit,
                      contest_value(&findings->contest, variant, figure));
}

// Shortens the result of version() to its first two words, such as "PostgreSQL 15.4".
static const char *short_version(const char *version, struct arena *arena)
{
    size_t length = strcspn(version, " ");
    length += version[length] ? 1 + strcspn(version + length + 1, " ,") : 0;
    return length > 0 ? arena_format(arena, "%.*s", (int)length, version) : "of an unknown version";
}

static void add_workload(struct document *document, const struct study_findings *findings)
{
    const struct summary *first = findings->sides->first;
    const Pb__Workload *workload = first->workload;
    const Pb__Header *header = first->header;
    struct arena *arena = &document->arena;
    char **mix = arena_new(arena, workload->n_deck, sizeof *mix);
    double weights = 0;
    size_t count = 0;
    for (size_t type = 0; type < workload->n_deck; type++)
        weights += workload->deck[type];
    for (size_t type = 0; type < workload->n_deck; type++)
        if (workload->deck[type] > 0)
            mix[count++] = arena_format(arena, "%s (%.3g%%)", first->catalog->types[type]->title,
                                        100 * workload->deck[type] / weights);
    document_paragraph(
        document, "Each run of %s measured for %s, with %s connection%s: %s. It ran %s.%s%s%s",
        findings->sides->label, text_duration(llround(first->measured_s) * NS_PER_S).text,
        text_count(header->connections).text, text_plural(header->connections),
        workload_rules_of(first)->report->describe_settings(first, arena),
        count == 1 && workload->n_deck == 1 ? first->catalog->types[0]->title
                                            : arena_join(arena, mix, count),
        header->n_servers > 0 ? " The server was " : "",
        header->n_servers > 0 ? short_version(header->servers[0]->version, arena) : "",
        header->n_servers > 0 ? "." : "");
    for (size_t i = 0; i < findings->outline->prepare_sql.count; i++)
        document_paragraph(document, "Every copy was prepared with: %s",
                           sql_without_passwords(findings->outline->prepare_sql.items[i], arena));
}

static void add_variants(struct document *document, const struct study_findings *findings)
{
    document_section(document, "variants", "What was tested");
    if (findings->outline->description)
        document_paragraph(document, "%s", findings->outline->description);
    add_workload(document, findings);
    for (size_t i = 0; i < findings->count; i++) {
        const struct study_variant *variant = &findings->outline->variants[i];
        const char *changes =
            variant->changes.count > 0
                ? arena_join(&document->arena, (char *const *)variant->changes.items,
                             variant->changes.count)
                : "no changes";
        document_item(document, "%s%s: %s%s%s", findings->sides[i].label,
                      i == 0 ? " (the baseline)" : "",
                      variant->description ? variant->description : "",
                      variant->description ? "; " : "", changes);
    }
    document->shown_in = IN_PAGE;
    const Pb__Workload *workload = findings->sides->first->workload;
    for (size_t i = 0; workload->script && i < workload->script->n_scripts; i++) {
        ProtobufCBinaryData text = workload->script->scripts[i]->text;
        document_fold(document, "The script %s", workload->catalog->types[i]->title);
        document_code(document, text_hide_passwords(arena_format(&document->arena, "%.*s",
                                                                 (int)text.len, text.data)));
        document_end_fold(document);
    }
    document->shown_in = IN_BOTH;
}

static void add_head(struct document *document, const struct study_findings *findings)
{
    const struct study_outline *outline = findings->outline;
    document->page_title = outline->title;
    document->page_subtitle = arena_format(
        &document->arena, "%zu variants, %zu round%s; %s", findings->count, findings->round_count,
        text_plural(findings->round_count),
        outline->has_fresh_copies ? "each run on a fresh copy of the database"
                                  : "the runs did not use fresh copies of the database");
    conclusion_add_to_document(document, &findings->conclusion);
    if (findings->missed_rules)
        document_banner(document, TONE_BAD, "A requirement was missed.", "%s",
                        findings->missed_rules);
    warnings_add_to_document(document, findings->warnings, findings->warning_count);
    document->shown_in = IN_SUMMARY;
    document_heading(document, "%s: %s", outline->title, document->page_subtitle);
    document->shown_in = IN_BOTH;
}

static void add_change_cells(struct table *table, const struct study_findings *findings,
                             size_t variant, size_t figure)
{
    struct judged_change judged = contest_judge(&findings->contest, 0, variant, figure);
    double change = judged.difference.change;
    table_cell(table, "%s", mean_cell(findings, variant, figure).text);
    table_cell(table, "%s", isnan(change) ? "-" : comparison_change_text(change).text);
    table_cell(table, "%s",
               judged.difference.has_interval ? interval_text(judged.difference).text : "-");
    if (findings->sides[0].unsoundness || findings->sides[variant].unsoundness)
        table_badge(table, TONE_CAUTION, "unsound");
    else
        table_badge(table, judgement_tone(judged.judgement), judgement_name(judged.judgement));
}

static void add_deciding_table(struct document *document, const struct study_findings *findings)
{
    size_t figure = findings->contest.deciding;
    struct table *table = document_table(
        document, (const char *[]){"Variant",
                                   arena_format(&document->arena, ">%s",
                                                findings->contest.figures[figure].title),
                                   ">Change", ">95% interval", "Judgement", NULL});
    table_cell(table, "%s", findings->sides->label);
    table_cell(table, "%s", mean_cell(findings, 0, figure).text);
    table_cell(table, "-");
    table_cell(table, "-");
    table_badge(table, TONE_NEUTRAL, "the baseline");
    for (size_t variant = 1; variant < findings->count; variant++) {
        table_cell(table, "%s", findings->sides[variant].label);
        add_change_cells(table, findings, variant, figure);
    }
}

// Adds a table for each variant after the first, which compares it with the first. The tables hold
// the details if `of_details` is true, and otherwise the main figures.
static void add_figure_tables(struct document *document, const struct study_findings *findings,
                              bool of_details)
{
    const struct contest *contest = &findings->contest;
    for (size_t variant = 1; variant < findings->count; variant++) {
        struct table *table = document_table(
            document, (const char *[]){
                          "Figure", arena_format(&document->arena, ">%s", findings->sides->label),
                          arena_format(&document->arena, ">%s", findings->sides[variant].label),
                          ">Change", "+>95% interval", "Judgement", NULL});
        for (size_t figure = 0; figure < contest->figure_count; figure++) {
            enum figure_rank rank = contest_is_key_figure(contest, figure)
                                        ? FIGURE_MAIN
                                        : contest->figures[figure].rank;
            if (!contest_shows(contest, figure) || figure == contest->deciding ||
                rank != (of_details ? FIGURE_DETAIL : FIGURE_MAIN))
                continue;
            table_cell(table, "%s", contest->figures[figure].title);
            table_cell(table, "%s", mean_cell(findings, 0, figure).text);
            add_change_cells(table, findings, variant, figure);
        }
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
    const struct figure_row *row = findings->contest.figures[figure].figure.row;
    const char *title =
        arena_format(arena, "%s; %s is better", findings->contest.figures[figure].title,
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
        struct difference difference =
            contest_judge(&findings->contest, 0, variant, figure).difference;
        percents[variant] = 100 * difference.change;
        // With few rounds the interval can be so wide that the other bars would shrink to dots, so
        // cut it short.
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
            .axis = {findings->contest.figures[figure].title, .unit = UNIT_PERCENT},
            .marks_zero = true,
            .count = findings->count,
            .strips = strips});
}

static void add_figures(struct document *document, const struct study_findings *findings)
{
    size_t deciding = findings->contest.deciding;
    document_section(document, "deciding", findings->contest.figures[deciding].title);
    add_runs_chart(document, findings, deciding);
    add_changes_chart(document, findings, deciding);
    add_deciding_table(document, findings);
    document_note(document,
                  "Each variant is compared with the baseline, %s, within each round, which "
                  "cancels slow drift. The intervals are widened to allow for the number of "
                  "variants. The compare command does neither, so it may judge two variants "
                  "differently.",
                  findings->sides->label);
    document_section(document, "others", "Other figures");
    add_figure_tables(document, findings, false);
    document->shown_in = IN_PAGE;
    document_fold(document, "The parts of the latency, and the commands");
    add_figure_tables(document, findings, true);
    document_end_fold(document);
    document->shown_in = IN_BOTH;
}

static void add_differences(struct document *document, const struct study_findings *findings)
{
    document_section(document, "differences", "Settings that differed");
    document_paragraph(document,
                       "Recorded settings that differed from those of %s:", findings->sides->label);
    for (size_t variant = 1; variant < findings->count; variant++) {
        const char *label = findings->sides[variant].label;
        struct setting_difference *list;
        size_t count = study_differences(findings, variant, &list, &document->arena);
        if (count == 0)
            document_item(document, "%s: no setting differed", label);
        differences_add_items(document, list, count, findings->sides->label, label);
    }
}

static void add_runs(struct document *document, const struct study_findings *findings)
{
    const char *titles[KEY_FIGURES + 3] = {"Run", [1 + KEY_FIGURES] = "Verdict"};
    const size_t *key_figures = findings->sides->list.key_figures;
    titles[1] =
        arena_format(&document->arena, ">%s", findings->contest.figures[THROUGHPUT_FIGURE].title);
    for (size_t i = 1; i < KEY_FIGURES; i++)
        titles[1 + i] = arena_format(&document->arena, ">p%g",
                                     findings->contest.figures[key_figures[i]].figure.statistic);
    document_section(document, "runs", "Runs");
    struct table *table = document_table(document, titles);
    table->rows_in_view = 12;
    for (size_t run = 0; run < findings->round_count; run++) {
        for (size_t variant = 0; variant < findings->count; variant++) {
            const struct side *side = &findings->sides[variant];
            table_cell(table, "%s/run-%zu", side->label, findings->rounds[run]);
            for (size_t i = 0; i < KEY_FIGURES; i++)
                table_cell(table, "%s",
                           estimate_cell(findings->contest.figures[key_figures[i]].figure,
                                         side->runs[run].figures[key_figures[i]])
                               .text);
            if (!side->runs[run].is_sound)
                table_badge(table, TONE_BAD, "unsound");
            else if (side->runs[run].missed_count > 0)
                table_badge(table, TONE_BAD, "missed a rule");
            else
                table_badge(table, TONE_GOOD, "sound");
        }
    }
}

void study_write_document(const struct study_findings *findings, enum document_format format,
                          FILE *out)
{
    struct document document = {0};
    add_head(&document, findings);
    add_variants(&document, findings);
    add_figures(&document, findings);
    servers_add_to_comparison(&document, findings->sides, findings->count);
    add_differences(&document, findings);
    add_runs(&document, findings);
    document_footer(&document, workload_rules_of(findings->sides->first)->disclaimer);
    document_write(&document, format, out);
    document_fini(&document);
}
