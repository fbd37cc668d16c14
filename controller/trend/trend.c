#include "controller/trend/trend.h"

#include "common/base/clock.h"
#include "controller/compare/conclusion.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_PAUSE_BETWEEN_REPEATS_S 1800.0

// Where the key of a type is not in the catalog, it serves as its title.
static const char *type_title(const Pb__Header *header, const char *key)
{
    for (size_t type = 0; header && type < header->workload->catalog->n_types; type++)
        if (strcmp(header->workload->catalog->types[type]->key, key) == 0)
            return header->workload->catalog->types[type]->title;
    return key;
}

// The figures are those of the newest result.
static void gather_figures(struct trend *trend)
{
    const struct history *history = &trend->history;
    const struct past_result *newest = &history->results[history->count - 1];
    struct arena *arena = &trend->arena;
    trend->figure_count = 1 + json_object_size(newest->latencies);
    trend->figures = arena_new(arena, trend->figure_count, sizeof *trend->figures);
    struct trend_figure *figure = trend->figures;
    *figure = (struct trend_figure){.key = newest->workload->rate_key,
                                    .title = newest->workload->rate_title};
    for (void *at = json_object_iter(newest->latencies); at;
         at = json_object_iter_next(newest->latencies, at)) {
        const char *key = json_object_iter_key(at), *dot = strrchr(key, '.');
        const char *type =
            type_title(newest->header, arena_format(arena, "%.*s", (int)(dot - key), key));
        size_t index = (size_t)(++figure - trend->figures);
        *figure = (struct trend_figure){
            key, text_make_printable(figure_title(type, index, arena), false), .type_title = type};
    }
    for (size_t index = 0; index < trend->figure_count; index++) {
        figure = &trend->figures[index];
        figure->values = arena_new(arena, history->count, sizeof(double));
        for (size_t i = 0; i < history->count; i++) {
            const json_t *us = json_object_get(history->results[i].latencies, figure->key);
            figure->values[i] = index == FIGURE_RATE ? history->results[i].rate
                                : json_is_number(us) ? json_number_value(us)
                                                     : NAN;
        }
    }
}

// A job may name its folders run-N too, but then another command made each, or on another night.
static bool follows_its_repeat(const struct history *history, size_t index)
{
    if (index == 0)
        return false;
    const struct past_result *result = &history->results[index], *before = result - 1;
    return result->series && before->series && strcmp(result->series, before->series) == 0 &&
           strcmp(result->command, before->command) == 0 &&
           clock_seconds(result->started_unix_ns - before->started_unix_ns) <=
               before->length_s + LONGEST_PAUSE_BETWEEN_REPEATS_S;
}

// The values that count, and the results behind each.
struct counted_values {
    size_t count;
    double *values;
    size_t *firsts;
    size_t *lasts;
};

// The repeats of one night share that night's luck, so together they give one value: their mean.
static struct counted_values count_values(const struct history *history, const double *values,
                                          struct arena *arena)
{
    struct counted_values counted = {0, arena_new(arena, history->count, sizeof(double)),
                                     arena_new(arena, history->count, sizeof(size_t)),
                                     arena_new(arena, history->count, sizeof(size_t))};
    double repeats = 0;
    for (size_t i = 0; i < history->count; i++) {
        if (!follows_its_repeat(history, i))
            repeats = 0;
        if (history->results[i].unsoundness || isnan(values[i]))
            continue;
        if (++repeats == 1)
            counted.firsts[counted.count++] = i;
        counted.lasts[counted.count - 1] = i;
        counted.values[counted.count - 1] +=
            (values[i] - counted.values[counted.count - 1]) / repeats;
    }
    return counted;
}

static void study_figure(struct trend *trend, size_t index)
{
    struct trend_figure *figure = &trend->figures[index];
    struct arena scratch = {0};
    bool is_rate = index == FIGURE_RATE;
    struct counted_values counted = count_values(&trend->history, figure->values, &scratch);
    size_t last = counted.count > 0 ? counted.lasts[counted.count - 1] : 0;
    struct figure_history history = {counted.values, counted.count,
                                     is_rate ? trend->history.results[last].rate_resolution : 1};
    struct lasting_step *steps = arena_new(&scratch, counted.count + 1, sizeof *steps);
    size_t step_count = steps_find(history, trend->figure_count, steps);
    trend->changes =
        memory_resize(trend->changes, trend->change_count + step_count + 1, sizeof *trend->changes);
    for (const struct lasting_step *step = steps; step < steps + step_count; step++)
        trend->changes[trend->change_count++] = (struct trend_change){
            .figure = index,
            .result = counted.firsts[step->first],
            .previous = counted.lasts[step->first - 1],
            .before = step->before,
            .after = step->after,
            .judgement = (step->after > step->before) == is_rate ? BETTER : WORSE};
    figure->newest_value = figure->newest.level = NAN;
    if (counted.count > 0 && last >= trend->newest_from && !trend->newest_flaw) {
        figure->newest_value = counted.values[counted.count - 1];
        // As in a comparison, the others share the risk that the headline has alone.
        figure->newest = steps_judge_newest(history, is_rate, is_rate ? 1 : trend->figure_count - 1,
                                            trend->figure_count);
    }
    arena_clear(&scratch);
}

static void find_newest(struct trend *trend)
{
    const struct history *history = &trend->history;
    const struct past_result *result = &history->results[history->count - 1];
    trend->newest_name =
        follows_its_repeat(history, history->count - 1) ? result->series : result->name;
    trend->newest_from = history->count - 1;
    while (follows_its_repeat(history, trend->newest_from))
        trend->newest_from--;
    for (result = &history->results[trend->newest_from]; result < history->skipped; result++)
        if (result->unsoundness)
            trend->newest_flaw =
                arena_format(&trend->arena,
                             "The newest run, %s, is unsound, so it cannot show that nothing is "
                             "worse: %s. Repeat it.",
                             result->name, result->unsoundness);
    for (result = history->skipped; result < history->skipped + history->skipped_count; result++) {
        if (result->is_redundant ||
            result->started_unix_ns < history->results[trend->newest_from].started_unix_ns)
            continue;
        trend->newest_name = result->name;
        trend->newest_flaw = arena_format(
            &trend->arena, "The newest run, %s, cannot be judged (%s). Repeat it, or remove it.",
            result->name, result->skipped_because);
    }
}

static int by_result(const void *a, const void *b)
{
    const struct trend_change *left = a, *right = b;
    if (left->result != right->result)
        return left->result < right->result ? -1 : 1;
    return (left->figure > right->figure) - (left->figure < right->figure);
}

bool trend_make(struct trend *trend, const char *path, struct error *error)
{
    if (!history_load(&trend->history, path, error))
        return false;
    gather_figures(trend);
    find_newest(trend);
    for (size_t figure = 0; figure < trend->figure_count; figure++)
        study_figure(trend, figure);
    qsort(trend->changes, trend->change_count, sizeof *trend->changes, by_result);
    return true;
}

void trend_apply_limit(struct trend *trend, double limit_percent)
{
    struct text failed = {0}, doubtful = {0}, unjudged = {0};
    for (size_t index = 0; index < trend->figure_count; index++) {
        struct trend_figure *figure = &trend->figures[index];
        if (figure->newest.judged.judgement == NOT_JUDGED)
            text_add(&unjudged, "%s%s", unjudged.length > 0 ? ", " : "", figure->title);
        double change = figure->newest.judged.difference.change;
        if (100 * (index == FIGURE_RATE ? -change : change) <= limit_percent)
            continue;
        figure->fails = change_exceeds_limit(&figure->newest.judged, limit_percent);
        struct text *list = figure->fails ? &failed : &doubtful;
        text_add(list, "%s%s %s", list->length > 0 ? ", " : "", figure->title,
                 comparison_change_text(change).text);
    }
    struct arena *arena = &trend->arena;
    const struct judged_newest *headline = &trend->figures[FIGURE_RATE].newest;
    trend->limit_percent = limit_percent;
    trend->limit_exceeded = trend->newest_flaw || failed.length > 0;
    if (trend->newest_flaw)
        trend->limit_note = trend->newest_flaw;
    else if (headline->judged.judgement == NOT_JUDGED)
        trend->limit_note = arena_format(arena,
                                         "The history is too short to judge %s: that takes %d "
                                         "sound runs before it, and it has %zu.%s",
                                         trend->newest_name, LASTING_RUNS, headline->stretch_count,
                                         trend->newest_from + 1 < trend->history.count
                                             ? " Its folders named run-N count as repeats of one "
                                               "run; name them otherwise if they are not."
                                             : "");
    else if (failed.length > 0)
        trend->limit_note = arena_format(arena,
                                         "Beyond what chance explains, %s is worse than the stable "
                                         "stretch before it by more than %g%%: %s.",
                                         trend->newest_name, limit_percent, failed.bytes);
    else
        trend->limit_note =
            arena_format(arena,
                         "In %s nothing is clearly worse than in the stable stretch before it by "
                         "more than %g%%%s%s.",
                         trend->newest_name, limit_percent,
                         doubtful.length > 0 ? ", but noise could explain or hide " : "",
                         doubtful.length > 0 ? doubtful.bytes : "");
    if (headline->judged.judgement != NOT_JUDGED && unjudged.length > 0)
        trend->limit_note = arena_format(arena, "%s Not judged, for lack of values: %s.",
                                         trend->limit_note, unjudged.bytes);
    free(unjudged.bytes);
    free(failed.bytes);
    free(doubtful.bytes);
}

void trend_fini(struct trend *trend)
{
    history_fini(&trend->history);
    free(trend->changes);
    arena_clear(&trend->arena);
}
