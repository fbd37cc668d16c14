// Writes a trend as text, Markdown, HTML or JUnit test cases.
#include "common/base/clock.h"
#include "controller/compare/wording.h"
#include "controller/render/junit.h"
#include "controller/trend/trend.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    RESULTS_IN_SUMMARY = 10,
    RESULTS_IN_VIEW = 30,
    // With more results than this, the latency charts are plain lines without a symbol on each
    // point.
    MOST_SYMBOLS = 100,
    DAY_S = 24 * 3600,
};

static struct short_text level_text(const struct trend *trend, size_t figure, double value)
{
    return figure_unit_text(trend->figures[figure].listed.figure.row->unit, value);
}

static struct short_text newest_text(const struct trend_figure *figure)
{
    return value_cell(figure->listed.figure.row->unit, trend_newest_value(figure));
}

static struct short_text start_text(const struct past_result *result)
{
    return text_date(result->started_unix_ns / NS_PER_S);
}

// Formats the result's tags, as in "commit=4f2a, branch=main".
static const char *tags_text(const struct past_result *result, struct arena *arena)
{
    const char *text = "";
    for (void *at = json_object_iter(result->tags); at;
         at = json_object_iter_next(result->tags, at))
        text = arena_format(arena, "%s%s%s=%s", text, text[0] ? ", " : "", json_object_iter_key(at),
                            json_string_value(json_object_iter_value(at)));
    return text;
}

static const char *name_with_tags(const struct past_result *result, struct arena *arena)
{
    const char *tags = tags_text(result, arena);
    return tags[0] ? arena_format(arena, "%s (%s)", result->name, tags) : result->name;
}

// Lists the settings that changed after `previous`, up to and including `last`; "" if there are
// none.
static const char *changed_text(const struct past_result *previous, const struct past_result *last,
                                struct arena *arena)
{
    const char *text = "";
    for (const struct past_result *result = previous + 1; result <= last; result++)
        for (size_t i = 0; i < result->changed_count; i++)
            text = arena_format(arena, "%s%s%s from %s to %s", text, text[0] ? "; " : "",
                                result->changed[i].name, result->changed[i].values[SIDE_A],
                                result->changed[i].values[SIDE_B]);
    return text;
}

// Returns the first change that begins at a later result than `first` does.
static const struct trend_change *end_of_same_result(const struct trend *trend,
                                                     const struct trend_change *first)
{
    const struct trend_change *end = first;
    while (end < trend->changes + trend->change_count && end->result == first->result)
        end++;
    return end;
}

static const char *change_clause(struct trend *trend, const struct trend_change *change)
{
    const char *words =
        change_in_words(&trend->figures[change->figure].listed, value_exact(change->before), NULL,
                        value_exact(change->after), NULL, &trend->arena);
    return arena_format(&trend->arena, "%s (%s)", words,
                        comparison_change_text(change->after / change->before - 1).text);
}

static struct short_text age_text(double age_s)
{
    bool in_days = age_s >= 2 * DAY_S, in_hours = age_s >= 2 * 3600;
    uint64_t count = (uint64_t)(age_s / (in_days ? DAY_S : in_hours ? 3600 : 60));
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%.12s %s%s", text_count(count).text,
             in_days    ? "day"
             : in_hours ? "hour"
                        : "minute",
             text_plural(count));
    return result;
}

// Whether the next result is overdue: the newest is about as old as the longest recent gap between
// results.
static bool is_overdue(const struct trend *trend)
{
    const struct history *history = &trend->history;
    double longest_s = 3600;
    for (size_t i = history->count - 1; i > 0 && history->count - i <= RESULTS_IN_VIEW; i--)
        longest_s = fmax(longest_s, clock_seconds(history->results[i].started_unix_ns -
                                                  history->results[i - 1].started_unix_ns));
    return history->count > 1 && trend->newest_age_s > 0.95 * longest_s;
}

static void add_conclusion(struct document *document, struct trend *trend)
{
    const struct history *history = &trend->history;
    const struct trend_change *latest = trend->changes;
    size_t places = 0;
    for (const struct trend_change *change = latest; change < trend->changes + trend->change_count;
         change = end_of_same_result(trend, change), places++)
        latest = change;
    if (places > 0)
        document_banner(
            document, judgement_tone(latest->judgement),
            arena_format(&trend->arena, "%zu lasting change%s.", places, text_plural(places)),
            "%s began with %s: %s.", places > 1 ? "The latest" : "It",
            name_with_tags(&history->results[latest->result], &trend->arena),
            change_clause(trend, latest));
    else
        document_banner(document, TONE_NEUTRAL, "No lasting change.",
                        "A change counts as lasting once it has at least %d sound runs before it "
                        "and as many after it.",
                        LASTING_RUNS);
    gate_add_to_document(document, trend->gate);
    if (!trend->gate && trend->newest_flaw)
        document_banner(document, TONE_CAUTION, "Not judged.", "%s", trend->newest_flaw);

    const char *warnings[2];
    size_t count = 0;
    if (is_overdue(trend))
        warnings[count++] = arena_format(
            &trend->arena, "A result may be missing. The newest is %s old, so another is due.",
            age_text(trend->newest_age_s).text);
    if (history->results->simulated)
        warnings[count++] = "These runs are simulated: no database took part.";
    warnings_add_to_document(document, warnings, count);
}

// Adds a chart of `count` figures over the history, starting with the figure at index `first`.
// `base` has the settings that all the trend's charts share.
static void add_chart(struct document *document, struct trend *trend, struct chart base,
                      size_t first, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct trend_figure *figure = &trend->figures[first + i];
        const char *name = first == THROUGHPUT_FIGURE ? figure->listed.title
                                                      : strrchr(figure->listed.key, '.') + 1;
        base.series[i] = (struct series){name, figure->values};
    }
    struct mark *marks =
        arena_new(&document->arena,
                  2 * base.count + trend->change_count + trend->detail_change_count, sizeof *marks);
    base.marks = marks;
    for (size_t i = 0; i < trend->change_count + trend->detail_change_count; i++) {
        const struct trend_change *change = &trend->changes[i];
        double x = base.xs[change->result];
        if (change->figure >= first && change->figure < first + count &&
            (base.mark_count == 0 || marks[base.mark_count - 1].from != x))
            marks[base.mark_count++] =
                (struct mark){MARK_GUIDE, x, x, trend->history.results[change->result].name};
    }
    for (size_t i = 0; i < base.count; i++) {
        const struct past_result *result = &trend->history.results[i];
        double x = base.xs[i];
        if (result->changed_count > 0)
            marks[base.mark_count++] = (struct mark){MARK_CHANGED_SETTINGS, x, x, base.labels[i]};
        if (result->unsoundness && !base.flagged)
            marks[base.mark_count++] = (struct mark){MARK_UNSOUND, x, x, base.labels[i]};
    }
    document_chart(document, &base);
}

// Charts the latencies among the figures from `first` up to `end`. Neighbouring figures that are
// percentiles of the same latency share one chart.
static void add_latency_charts(struct document *document, struct trend *trend, struct chart chart,
                               size_t first, size_t end)
{
    for (size_t count; first < end; first += count) {
        const struct listed_figure *listed = &trend->figures[first].listed;
        struct figure times = listed->figure;
        for (count = 1; first + count < end; count++) {
            struct figure next = trend->figures[first + count].listed.figure;
            if (next.row != times.row || next.type != times.type || next.index != times.index)
                break;
        }
        if (times.row->unit != IN_MICROSECONDS)
            continue;
        chart.title = arena_format(&document->arena, "%.*s%s",
                                   (int)(strrchr(listed->title, ' ') - listed->title),
                                   listed->title, times.row == &latency_row ? " latency" : "");
        add_chart(document, trend, chart, first, count);
    }
}

static void add_charts(struct document *document, struct trend *trend)
{
    const struct history *history = &trend->history;
    struct arena *arena = &document->arena;
    double *xs = arena_new(arena, history->count, sizeof *xs);
    const char **labels = arena_new(arena, history->count, sizeof *labels);
    bool *flagged = arena_new(arena, history->count, sizeof *flagged);
    int64_t first_ns = history->results->started_unix_ns;
    bool in_days = clock_seconds(history->skipped[-1].started_unix_ns - first_ns) >= 2 * DAY_S;
    for (size_t i = 0; i < history->count; i++) {
        const struct past_result *result = &history->results[i];
        xs[i] = clock_seconds(result->started_unix_ns - first_ns) / (in_days ? DAY_S : 1);
        flagged[i] = result->unsoundness != NULL;
        labels[i] = arena_format(arena, "%s%s%s", name_with_tags(result, arena),
                                 flagged[i] ? ", unsound" : "",
                                 result->changed_count > 0 ? ", settings changed" : "");
    }
    const struct workload_rules *workload = history->results->workload;
    struct chart chart = {
        .title = "Throughput",
        .caption = "A named line marks the first result after a lasting change. Point at a run "
                   "for its name and tags.",
        .kind = CHART_POINTS,
        .x = {arena_format(arena, "%s since %s", in_days ? "days" : "time",
                           start_text(history->results).text),
              .unit = in_days ? UNIT_WHOLE : UNIT_ELAPSED_S},
        .y = {.title = workload->throughput->title},
        .count = history->count,
        .xs = xs,
        .labels = labels,
        .flagged = flagged,
        .flag_name = "unsound"};
    document_section(document, "charts", "Over time");
    add_chart(document, trend, chart, THROUGHPUT_FIGURE, 1);
    chart.caption = NULL;
    chart.y = latency_axis;
    chart.half_width = trend->main_count > KEY_FIGURES;
    if (history->count > MOST_SYMBOLS) {
        chart.kind = CHART_LINES;
        chart.flagged = NULL;
        chart.caption = "A cross marks an unsound run.";
    }
    add_latency_charts(document, trend, chart, 1, trend->main_count);
    chart.half_width = true;
    document_fold(document, "The parts of the latency, and the commands");
    add_latency_charts(document, trend, chart, trend->main_count, trend->figure_count);
    document_end_fold(document);
}

// Begins a part of the document, as a section in HTML and as a heading in text or Markdown.
static void begin_part(struct document *document, const char *id, const char *title)
{
    document_section(document, id, title);
    document->shown_in = IN_SUMMARY;
    document_heading(document, "%s", title);
    document->shown_in = IN_BOTH;
}

static void add_changes(struct document *document, struct trend *trend)
{
    if (trend->change_count + trend->detail_change_count == 0)
        return;
    begin_part(document, "changes", "Lasting changes");
    const struct past_result *results = trend->history.results;
    struct arena *arena = &trend->arena;
    for (const struct trend_change *change = trend->changes;
         change < trend->changes + trend->change_count;) {
        const char *changed =
            changed_text(&results[change->previous], &results[change->result], arena);
        document_paragraph(document, "These began with %s. The run before it was %s.%s%s%s",
                           name_with_tags(&results[change->result], arena),
                           name_with_tags(&results[change->previous], arena),
                           changed[0] ? " Settings changed between them: " : "", changed,
                           changed[0] ? "." : "");
        for (const struct trend_change *end = end_of_same_result(trend, change); change < end;
             change++)
            document_item(document, "%s: %s", judgement_name(change->judgement),
                          change_clause(trend, change));
    }
    bool has_detail = false;
    for (size_t i = 0; i < trend->detail_change_count; i++) {
        const struct trend_change *change = &trend->changes[trend->change_count + i];
        if (trend->figures[change->figure].listed.rank != FIGURE_DETAIL)
            continue;
        if (!has_detail)
            document_paragraph(document, "Changes in the detailed figures:");
        has_detail = true;
        document_item(document, "since %s, %s: %s", results[change->result].name,
                      judgement_name(change->judgement), change_clause(trend, change));
    }
    document_note(document,
                  "If nothing really changed, the chance of a false alarm in this list is at most "
                  "about %g%%, or a little more if the results have rare spikes.",
                  100 * (1 - CONFIDENCE));
}

static void add_newest(struct document *document, struct trend *trend)
{
    if (trend->figures[THROUGHPUT_FIGURE].newest.judged.judgement == NOT_JUDGED)
        return;
    begin_part(document, "newest", "The newest run");
    const struct history *history = &trend->history;
    const char *changed = changed_text(&history->results[trend->newest_from - 1],
                                       &history->results[history->count - 1], &trend->arena);
    document_paragraph(document,
                       "%s is compared with each figure's baseline: the first few runs of that "
                       "figure's best stable period.%s%s%s",
                       trend->newest_name,
                       changed[0] ? " Settings changed since the run before it: " : "", changed,
                       changed[0] ? "." : "");
    struct table *table = document_table(
        document, (const char *[]){"Figure", ">Baseline", ">Newest", ">Change", "+>95% interval",
                                   "Judgement", "+Baseline from", "+>Baseline runs", NULL});
    for (size_t i = 0; i < trend->figure_count; i++) {
        const struct trend_figure *figure = &trend->figures[i];
        const struct judged_change *judged = &figure->newest.judged;
        if (judged->judgement == NOT_JUDGED || figure->listed.rank == FIGURE_FINE_DETAIL)
            continue;
        table_cell(table, "%s", figure->listed.title);

        table_cell(table, "%s", level_text(trend, i, figure->newest.level).text);
        table_cell(table, "%s", newest_text(figure).text);
        table_cell(table, "%s", comparison_change_text(judged->difference.change).text);
        table_cell(table, "%s", interval_text(judged->difference).text);
        table_badge(table, judgement_tone(judged->judgement), judgement_name(judged->judgement));
        table_cell(table, "%s", history->results[figure->baseline_from].name);
        table_count(table, figure->newest.segment_runs);
    }
}

static void add_results(struct document *document, struct trend *trend, size_t most)
{
    const struct history *history = &trend->history;
    begin_part(document, "results", "Results, newest first");
    struct table *table = document_table(
        document, (const char *[]){"Result", "+Started",
                                   arena_format(&trend->arena, ">%s", trend->figures->listed.title),
                                   "Tags", "Remark", NULL});
    table->rows_in_view = RESULTS_IN_VIEW;
    for (size_t i = history->count; i-- > 0 && history->count - i <= most;) {
        const struct past_result *result = &history->results[i];
        table_cell(table, "%s", result->name);
        table_cell(table, "%s", start_text(result).text);
        table_cell(table, "%s", level_text(trend, THROUGHPUT_FIGURE, result->rate).text);
        table_cell(table, "%s", tags_text(result, &trend->arena));
        if (result->unsoundness)
            table_badge(table, TONE_BAD, "unsound");
        else if (result->changed_count > 0)
            table_badge(table, TONE_CAUTION, "settings changed");
        else
            table_cell(table, "%s", "");
    }
    if (history->count > most)
        document_note(document, "--format html and json list all %s.",
                      text_count(history->count).text);
}

static void add_remarks(struct document *document, struct trend *trend)
{
    const struct history *history = &trend->history;
    size_t remarks = 0;
    for (const struct past_result *result = history->results; result < history->skipped; result++) {
        if ((result->unsoundness || result->changed_count > 0) && remarks++ == 0)
            begin_part(document, "remarks", "Unsound runs and changed settings");
        if (result->unsoundness)
            document_item(document, "%s is unsound, and does not count: %s.", result->name,
                          result->unsoundness);
        if (result->changed_count > 0)
            document_item(document, "%s changed %s.", result->name,
                          changed_text(result - 1, result, &trend->arena));
    }
    if (history->skipped_count > 0)
        begin_part(document, "skipped", "Skipped");
    for (size_t i = 0; i < history->skipped_count; i++)
        document_item(document, "%s: %s.", history->skipped[i].name,
                      history->skipped[i].skipped_because);
}

void trend_write_document(struct trend *trend, enum document_format format, FILE *out)
{
    const struct history *history = &trend->history;
    struct document document = {
        .page_title = arena_format(&trend->arena, "Trend of %s", history->name),
        .page_subtitle =
            arena_format(&trend->arena, "%s result%s from %s to %s; the newest is %s old%s",
                         text_count(history->count).text, text_plural(history->count),
                         start_text(history->results).text, start_text(history->skipped - 1).text,
                         age_text(trend->newest_age_s).text,
                         history->skipped_count > 0
                             ? arena_format(&trend->arena, "; %zu skipped", history->skipped_count)
                             : "")};
    add_conclusion(&document, trend);
    document.shown_in = IN_SUMMARY;
    document_heading(&document, "%s", document.page_title);
    document_paragraph(&document, "%s.", document.page_subtitle);
    document.shown_in = IN_BOTH;
    add_charts(&document, trend);
    add_changes(&document, trend);
    add_newest(&document, trend);
    add_results(&document, trend, format == DOCUMENT_HTML ? history->count : RESULTS_IN_SUMMARY);
    add_remarks(&document, trend);
    if (history->results->workload->disclaimer)
        document_footer(&document, history->results->workload->disclaimer);
    document_write(&document, format, out);
    document_fini(&document);
}

// The cases have the same names every time, so that a CI server can track them. One fails only if
// --fail-if-worse does.
void trend_write_junit(struct trend *trend, FILE *out)
{
    struct junit junit = {0};
    struct arena *arena = &trend->arena;
    const struct history *history = &trend->history;
    enum junit_outcome flawed = trend->gate ? JUNIT_FAILED : JUNIT_SKIPPED;
    junit_add(&junit, "trend", "newest run", trend->newest_flaw ? flawed : JUNIT_PASSED,
              trend->newest_flaw ? trend->newest_flaw : trend->newest_name);
    gate_add_case(&junit, "trend", trend->gate);
    for (size_t i = 0; i < trend->main_count; i++) {
        const struct trend_figure *figure = &trend->figures[i];
        const struct judged_change *judged = &figure->newest.judged;
        bool skipped = judged->judgement == NOT_JUDGED;
        struct text detail = {0};
        if (skipped && figure->newest_is_bound)
            text_add(&detail, "Work was left undone, so %s is only a lower bound.",
                     newest_text(figure).text + 1);
        else if (skipped)
            text_add(&detail,
                     "Not judged: this run must be sound, and have %d sound runs before it.",
                     LASTING_RUNS);
        else
            text_add(&detail, "%s: %s against %s in the %zu runs of its baseline, %s (%s).",
                     judgement_name(judged->judgement), newest_text(figure).text,
                     level_text(trend, i, figure->newest.level).text, figure->newest.segment_runs,
                     comparison_change_text(judged->difference.change).text,
                     interval_text(judged->difference).text);
        for (size_t j = 0; j < trend->change_count; j++)
            if (trend->changes[j].figure == i)
                text_add(&detail, " A lasting change began with %s: %s.",
                         name_with_tags(&history->results[trend->changes[j].result], arena),
                         change_clause(trend, &trend->changes[j]));
        enum junit_outcome outcome = skipped ? JUNIT_SKIPPED : JUNIT_PASSED;
        junit_add(&junit, "trend", figure->listed.key,
                  gate_fails_figure(trend->gate, &figure->listed) ? JUNIT_FAILED : outcome,
                  detail.bytes);
        free(detail.bytes);
    }
    for (size_t i = 0; i < history->skipped_count; i++)
        junit_add(&junit, "skipped results", history->skipped[i].name, JUNIT_SKIPPED,
                  history->skipped[i].skipped_because);
    junit_write(&junit, out);
    junit_fini(&junit);
}
