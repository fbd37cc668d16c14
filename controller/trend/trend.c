#include "controller/trend/trend.h"

#include "common/base/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

// Values of a throughput or a share are assumed to be exact to this fraction of their size. The
// run's main throughput has a resolution of its own.
#define DETAIL_RESOLUTION 0.001
#define LONGEST_PAUSE_BETWEEN_REPEATS_S 1800.0

// Fills in the figure's value in each result of the history. Returns whether any result has the
// figure.
static bool gather_values(struct trend_figure *figure, const struct history *history,
                          bool is_throughput, struct arena *arena)
{
    bool has_any = false;
    figure->values = arena_new(arena, history->count, sizeof(double));
    figure->is_bound = arena_new(arena, history->count, sizeof(bool));
    for (size_t i = 0; i < history->count; i++) {
        const json_t *figures = history->results[i].figures;
        const json_t *number = json_object_get(figures, figure->listed.key);
        figure->values[i] = is_throughput            ? history->results[i].rate
                            : json_is_number(number) ? json_number_value(number)
                                                     : NAN;
        figure->is_bound[i] = json_lists_bound(figures, figure->listed.key);
        has_any |= !isnan(figure->values[i]);
    }
    return has_any;
}

// Chooses the figures that the trend follows, which are those that the newest result has, and
// collects their values. The transaction types' titles come from that result's journal, because
// result.json lacks them.
static void gather_figures(struct trend *trend)
{
    const struct history *history = &trend->history;
    const struct past_result *newest = &history->results[history->count - 1];
    struct arena *arena = &trend->arena;
    const Pb__Catalog *titled = newest->header ? newest->header->workload->catalog : NULL;
    for (size_t type = 0; titled && type < MIN(titled->n_types, newest->catalog->n_types); type++)
        if (strcmp(titled->types[type]->key, newest->catalog->types[type]->key) == 0)
            newest->catalog->types[type]->title =
                arena_printable(arena, titled->types[type]->title);
    struct figure_list list = past_result_list_figures(newest, arena);
    trend->figures = arena_new(arena, list.count, sizeof *trend->figures);
    for (size_t i = 0; i < list.count; i++) {
        struct trend_figure *figure = &trend->figures[trend->figure_count];
        figure->listed = list.items[i];
        bool is_main = figure->listed.rank == FIGURE_MAIN;
        trend->main_count += is_main;
        trend->figure_count +=
            gather_values(figure, history, i == THROUGHPUT_FIGURE, arena) || is_main;
    }
}

// Whether this result and the one before it are repeats from one `run --repeat`. A CI job may name
// its nightly folders run-N too, so the command and the start times must also match.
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

// The values of one figure that change point detection uses. Each is the mean of the results from
// index `firsts[i]` to `lasts[i]`, which are one run or one set of repeats.
struct counted_values {
    size_t count;
    double *values;
    size_t *firsts;
    size_t *lasts;
};

// Repeats made together are not independent of each other, so each set of them gives one value:
// their mean.
static struct counted_values count_values(const struct trend *trend,
                                          const struct trend_figure *figure, struct arena *arena)
{
    const struct history *history = &trend->history;
    const double *values = figure->values;
    struct counted_values counted = {0, arena_new(arena, history->count, sizeof(double)),
                                     arena_new(arena, history->count, sizeof(size_t)),
                                     arena_new(arena, history->count, sizeof(size_t))};
    double repeats = 0;
    for (size_t i = 0; i < history->count; i++) {
        if (!follows_its_repeat(history, i))
            repeats = 0;
        // A value that is only a lower bound cannot be part of a baseline. It counts only for the
        // newest run, where it can still prove a loss.
        if (history->results[i].unsoundness || isnan(values[i]) ||
            (figure->is_bound[i] && i < trend->newest_from))
            continue;
        if (++repeats == 1)
            counted.firsts[counted.count++] = i;
        counted.lasts[counted.count - 1] = i;
        counted.values[counted.count - 1] +=
            (values[i] - counted.values[counted.count - 1]) / repeats;
    }
    return counted;
}

static void analyse_figure(struct trend *trend, size_t index)
{
    struct trend_figure *figure = &trend->figures[index];
    struct arena scratch = {0};
    bool is_rate = index == THROUGHPUT_FIGURE, is_main = index < trend->main_count;
    const struct figure_row *row = figure->listed.figure.row;
    // Bonferroni correction: the main figures split one 5% risk, and the details another.
    size_t comparison_count = is_main ? trend->main_count : trend->figure_count - trend->main_count;
    struct counted_values counted = count_values(trend, figure, &scratch);
    size_t last = counted.count > 0 ? counted.lasts[counted.count - 1] : 0;
    double resolution = row->unit == IN_MICROSECONDS ? 1 : DETAIL_RESOLUTION * figure->values[last];
    struct figure_history history = {counted.values, counted.count,
                                     is_rate ? trend->history.results[last].rate_resolution
                                             : resolution};
    struct lasting_step *steps = arena_new(&scratch, counted.count + 1, sizeof *steps);
    size_t step_count = steps_find(history, comparison_count, steps);
    trend->changes =
        memory_resize(trend->changes, trend->change_count + step_count + 1, sizeof *trend->changes);
    for (const struct lasting_step *step = steps; step < steps + step_count; step++)
        trend->changes[trend->change_count++] = (struct trend_change){
            .figure = index,
            .is_detail = !is_main,
            .result = counted.firsts[step->first],
            .previous = counted.lasts[step->first - 1],
            .before = step->before,
            .after = step->after,
            .judgement = (step->after > step->before) == row->higher_is_better ? BETTER : WORSE};
    figure->newest_value = figure->newest.level = NAN;
    if (counted.count > 0 && last >= trend->newest_from && !trend->newest_flaw) {
        figure->newest_value = counted.values[counted.count - 1];
        size_t accepted = 0;
        while (accepted < counted.count && counted.lasts[accepted] < trend->history.accepted)
            accepted++;
        // As in `compare`, throughput is tested at 5% by itself, and the other figures split
        // another 5%.
        figure->newest =
            steps_judge_newest(history, accepted, row->higher_is_better,
                               is_rate ? 1 : comparison_count - is_main, comparison_count);
        figure->baseline_from = counted.firsts[figure->newest.first];
        for (size_t i = trend->newest_from; i < trend->history.count; i++)
            figure->newest_is_bound |= figure->is_bound[i];
        enum judgement if_higher = row->higher_is_better ? BETTER : WORSE;
        if (figure->newest_is_bound && figure->newest.judged.judgement != if_higher)
            figure->newest.judged.judgement = NOT_JUDGED;
    }
    arena_clear(&scratch);
}

static void find_newest(struct trend *trend)
{
    const struct history *history = &trend->history;
    const struct past_result *result = &history->results[history->count - 1];
    trend->newest_name =
        follows_its_repeat(history, history->count - 1) ? result->series : result->name;
    trend->newest_age_s =
        fmax(0, clock_seconds(clock_unix_ns() - result->started_unix_ns) - result->length_s);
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
            &trend->arena, "The newest run, %s, cannot be judged (%s). %s", result->name,
            result->skipped_because,
            result->is_of_other_benchmark ? arena_format(&trend->arena,
                                                         "Move it to a folder of its own, or make "
                                                         "it the new baseline with --baseline %s.",
                                                         result->name)
                                          : "Repeat it, or move it away.");
    }
}

static int by_result(const void *a, const void *b)
{
    const struct trend_change *left = a, *right = b;
    if (left->is_detail != right->is_detail)
        return left->is_detail ? 1 : -1;
    if (left->result != right->result)
        return left->result < right->result ? -1 : 1;
    return (left->figure > right->figure) - (left->figure < right->figure);
}

bool trend_make(struct trend *trend, const char *path, const char *baseline, struct error *error)
{
    if (!history_load(&trend->history, path, baseline, error))
        return false;
    gather_figures(trend);
    find_newest(trend);
    for (size_t figure = 0; figure < trend->figure_count; figure++)
        analyse_figure(trend, figure);
    qsort(trend->changes, trend->change_count, sizeof *trend->changes, by_result);
    while (trend->change_count > 0 && trend->changes[trend->change_count - 1].is_detail) {
        trend->change_count--;
        trend->detail_change_count++;
    }
    return true;
}

static struct troubles troubles_between(const struct history *history, size_t from, size_t to)
{
    struct troubles troubles = {0};
    for (const struct past_result *result = history->results + from; result < history->results + to;
         result++)
        if (!result->unsoundness)
            troubles_add(&troubles, result->troubles);
    return troubles;
}

// The stalls, backlog and failures of the baseline's runs. As with a figure's baseline, it ends
// before a run that has a new problem.
static struct troubles troubles_of_baseline(struct trend *trend)
{
    const struct history *history = &trend->history;
    struct troubles baseline = {0};
    size_t nights = 0;
    for (size_t i = history->accepted; i < trend->newest_from; i++) {
        struct troubles own = troubles_between(history, i, i + 1);
        nights += own.runs > 0 && (nights == 0 || !follows_its_repeat(history, i));
        if (nights > BASELINE_RUNS ||
            (nights > LASTING_RUNS && troubles_beyond(own, baseline, &trend->arena)))
            break;
        troubles_add(&baseline, own);
    }
    return baseline;
}

static const char *explain_no_baseline(struct trend *trend)
{
    if (trend->history.accepted_path && trend->history.accepted >= trend->newest_from)
        return arena_format(&trend->arena,
                            "%s is the baseline, against which later runs will be judged.",
                            trend->newest_name);
    return arena_format(
        &trend->arena,
        "The history is too short to judge %s: it needs %d earlier sound runs, and has %zu.%s",
        trend->newest_name, LASTING_RUNS, trend->figures->newest.segment_runs,
        trend->newest_from + 1 < trend->history.count
            ? " Its folders named run-N count as repeats of one run; name them "
              "otherwise if they are not."
            : "");
}

void trend_apply_limit(struct trend *trend, double limit_percent)
{
    const struct history *history = &trend->history;
    const struct trend_figure *throughput = &trend->figures[THROUGHPUT_FIGURE];
    struct arena *arena = &trend->arena;
    struct gated_figure *figures = arena_new(arena, trend->main_count, sizeof *figures);
    for (size_t i = 0; i < trend->main_count; i++) {
        const struct trend_figure *figure = &trend->figures[i];
        figures[i] = (struct gated_figure){&figure->listed, value_exact(figure->newest.level),
                                           trend_newest_value(figure), figure->newest.judged};
    }
    struct gate *gate = trend->gate = arena_new(arena, 1, sizeof *gate);
    *gate = (struct gate){limit_percent,
                          trend->newest_name,
                          "its baseline",
                          .flaw = trend->newest_flaw,
                          .count = trend->main_count,
                          .figures = figures};
    bool has_baseline = !isnan(throughput->newest.level);
    if (has_baseline) {
        gate->troubles = troubles_between(history, trend->newest_from, history->count);
        gate->baseline_troubles = troubles_of_baseline(trend);
    }
    gate_apply(gate, arena);
    if (!has_baseline && !gate->has_failed)
        gate->note = explain_no_baseline(trend);
    else if (has_baseline && gate->has_failed)
        gate->note = arena_format(arena, "%s To accept this as the new level, add --baseline %s.",
                                  gate->note, trend->newest_name);
    if (history->other_count > 0) {
        gate->has_doubts = true;
        gate->note =
            arena_format(arena,
                         "%s Not judged: %zu result%s of other benchmarks; give each benchmark a "
                         "folder of its own.",
                         gate->note, history->other_count, text_plural(history->other_count));
    }
}

struct figure_value trend_newest_value(const struct trend_figure *figure)
{
    return (struct figure_value){figure->newest_value,
                                 figure->newest_is_bound ? INFINITY : figure->newest_value};
}

void trend_fini(struct trend *trend)
{
    history_fini(&trend->history);
    free(trend->changes);
    arena_clear(&trend->arena);
}
