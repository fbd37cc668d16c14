// Change point detection on the logarithms of the values, in two passes. A cut is a candidate
// change point, and a segment is the values between two cuts.
// 1. Circular binary segmentation proposes cuts generously. It works on a running median, so that a
// spike of one or two runs proposes none.
// 2. Backward elimination removes the weakest cut until every remaining one passes Student's
// t-test, with a Bonferroni correction for the number of figures and of possible positions.
#include "controller/trend/steps.h"

#include "common/base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    MEDIAN_WINDOW = 2 * LASTING_RUNS - 1,
    PROPOSED_AT_DEVIATIONS = 3,
    CLIPPED_AT_DEVIATIONS = 3,
    LOSS_AT_DEVIATIONS = 3,
    // A difference between neighbouring values of more than this many times the median difference
    // is a step or an outlier, and not noise.
    JUMP_AT_MEDIANS = 8,
};

#define LEAST_NOISE 0.001 // the resolution of a histogram

struct segmentation {
    size_t count;
    double *logs;
    double *smooth_sums; // prefix sums of the running median
    double *scratch;
    double least_noise;
    double noise; // the standard deviation of one logarithm
    size_t cut_count;
    size_t *cuts; // the indexes at which segments begin or end, rising from 0 to `count`
    struct arena arena;
};

static int by_value(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

// Returns the median, and leaves the values sorted in `series->scratch`. `values` may point to that
// same array.
static double median_of(const struct segmentation *series, const double *values, size_t count)
{
    memmove(series->scratch, values, count * sizeof *values);
    qsort(series->scratch, count, sizeof *values, by_value);
    return (series->scratch[(count - 1) / 2] + series->scratch[count / 2]) / 2;
}

// Estimates the standard deviation from the differences between successive values (von Neumann's
// estimator). A step affects only one difference, and very large differences are left out.
static double noise_of(const struct segmentation *series, size_t from, size_t to)
{
    size_t count = to - from - 1, used = 0;
    double *gaps = series->scratch, squares = 0;
    for (size_t i = 0; i < count; i++)
        gaps[i] = fabs(series->logs[from + i + 1] - series->logs[from + i]);
    double jump = JUMP_AT_MEDIANS * fmax(median_of(series, gaps, count), series->least_noise);
    for (; used < count && gaps[used] <= jump; used++)
        squares += gaps[used] * gaps[used];
    return fmax(sqrt(squares / (2 * (double)used)), series->least_noise);
}

// Returns the degrees of freedom of noise_of's estimate from `count` values. Successive differences
// share a value, so each counts for only about two thirds.
static double freedom_of_noise(size_t count)
{
    return 2 * pow((double)count - 1, 2) / (3 * (double)count - 4);
}

// The level of a segment, as a winsorized mean: values far from the median are clipped, so an
// outlier has little effect.
static double level_of(const struct segmentation *series, size_t from, size_t to)
{
    double median = median_of(series, series->logs + from, to - from);
    double reach = CLIPPED_AT_DEVIATIONS * series->noise, sum = 0;
    for (size_t i = from; i < to; i++)
        sum += fmax(-reach, fmin(reach, series->logs[i] - median));
    return median + sum / (double)(to - from);
}

// The variance of the difference between two means, if a single value has a variance of 1.
static double variance_between(size_t count_a, size_t count_b)
{
    return 1 / (double)count_a + 1 / (double)count_b;
}

// The part of a segment that differs most from the rest.
struct odd_part {
    size_t from;
    size_t to;
    double squared_score;
};

static void consider_part(const struct segmentation *series, size_t from, size_t to, size_t start,
                          size_t length, struct odd_part *best)
{
    size_t end = start + length, rest = to - from - length;
    if ((start > from && start < from + LASTING_RUNS) || (end < to && end + LASTING_RUNS > to))
        return;
    const double *sums = series->smooth_sums;
    double inside = sums[end] - sums[start];
    double gap = inside / (double)length - (sums[to] - sums[from] - inside) / (double)rest;
    double squared_score = gap * gap / variance_between(length, rest);
    if (squared_score > best->squared_score)
        *best = (struct odd_part){start, end, squared_score};
}

// Tries every part that begins the segment, and also parts in its middle, because no single cut
// reveals a regression that was soon fixed.
static struct odd_part find_odd_part(const struct segmentation *series, size_t from, size_t to)
{
    struct odd_part best = {0};
    for (size_t length = LASTING_RUNS; from + length + LASTING_RUNS <= to; length++)
        consider_part(series, from, to, from, length, &best);
    for (size_t length = LASTING_RUNS; from + length + LASTING_RUNS <= to; length += 1 + length / 4)
        for (size_t start = from + 1; start + length < to; start++)
            consider_part(series, from, to, start, length, &best);
    return best;
}

static void insert_cut(struct segmentation *series, size_t index, size_t at)
{
    memmove(series->cuts + index + 1, series->cuts + index,
            (series->cut_count++ - index) * sizeof *series->cuts);
    series->cuts[index] = at;
}

static void propose_cuts(struct segmentation *series)
{
    for (size_t i = 0; i < series->count; i++) {
        size_t start = i < MEDIAN_WINDOW / 2 ? 0 : i - MEDIAN_WINDOW / 2;
        if (start + MEDIAN_WINDOW > series->count)
            start = series->count - MEDIAN_WINDOW;
        series->smooth_sums[i + 1] =
            series->smooth_sums[i] + median_of(series, series->logs + start, MEDIAN_WINDOW);
    }
    for (size_t i = 0; i + 1 < series->cut_count;) {
        size_t from = series->cuts[i];
        struct odd_part part = find_odd_part(series, from, series->cuts[i + 1]);
        if (sqrt(part.squared_score) <= PROPOSED_AT_DEVIATIONS * series->noise) {
            i++;
            continue;
        }
        insert_cut(series, i + 1, part.to);
        if (part.from > from)
            insert_cut(series, i + 1, part.from);
    }
}

// Moves a cut to the position that minimizes the absolute deviations of the values from the level
// on their side of it.
static void refine_cut(struct segmentation *series, size_t index)
{
    size_t from = series->cuts[index - 1], at = series->cuts[index], to = series->cuts[index + 1];
    double before = level_of(series, from, at), after = level_of(series, at, to);
    double cost = 0, least = INFINITY;
    for (at = from + LASTING_RUNS; at + LASTING_RUNS <= to; at++) {
        if (cost < least) {
            least = cost;
            series->cuts[index] = at;
        }
        cost += fabs(series->logs[at] - before) - fabs(series->logs[at] - after);
    }
}

static size_t count_reaching(const double *values, size_t count, double mark, double sign)
{
    size_t reaching = 0;
    for (size_t i = 0; i < count; i++)
        reaching += sign * values[i] >= sign * mark;
    return reaching;
}

// The share of the values at or beyond `mark`, in the direction of `sign`. Half a count is added
// (Jeffreys' prior), so that a small sample never gives a probability of zero.
static double share_reaching(const double *values, size_t count, double mark, double sign)
{
    return ((double)count_reaching(values, count, mark, sign) + 0.5) / (double)(count + 1);
}

// Latencies have long tails, so a t-test alone gives too many false alarms. This estimates the
// chance that the shorter segment is just a streak of values drawn from the longer one. It takes
// the smaller of two bounds: that all its values are so extreme, or that half of them are (a
// Chernoff bound).
static double chance_of_streak(const struct segmentation *series, size_t index, double rise)
{
    size_t from = series->cuts[index - 1], at = series->cuts[index], to = series->cuts[index + 1];
    bool later_is_shorter = to - at < at - from;
    const double *streak = series->logs + (later_is_shorter ? at : from);
    const double *usual = series->logs + (later_is_shorter ? from : at);
    size_t length = later_is_shorter ? to - at : at - from, usual_count = to - from - length;
    double sign = (rise > 0) == later_is_shorter ? 1 : -1;
    double median = median_of(series, streak, length);
    double mildest = series->scratch[sign > 0 ? 0 : length - 1];
    double half = fmin(0.5, share_reaching(usual, usual_count, median, sign));
    return fmin(pow(share_reaching(usual, usual_count, mildest, sign), (double)length),
                pow(4 * half * (1 - half), (double)length / 2));
}

// The t statistic of the step at this cut. If the step does not last, or could be a chance streak,
// the score is negative instead, so that the cut is dropped; smaller steps still score lower.
static double score_cut(const struct segmentation *series, size_t index, double risk)
{
    size_t from = series->cuts[index - 1], at = series->cuts[index], to = series->cuts[index + 1];
    double before = level_of(series, from, at), rise = level_of(series, at, to) - before;
    double middle = before + rise / 2, sign = rise > 0 ? 1 : -1;
    bool lasts = count_reaching(series->logs + from, at - from, middle, -sign) >= LASTING_RUNS &&
                 count_reaching(series->logs + at, to - at, middle, sign) >= LASTING_RUNS;
    double noise = fmax(series->noise, noise_of(series, from, to));
    double score = fabs(rise) / (noise * sqrt(variance_between(at - from, to - at)));
    // A longer history has room for streaks of more different lengths, so allow each less risk.
    double streak_risk = risk / fmax(1, log10((double)series->count));
    return lasts && chance_of_streak(series, index, rise) <= streak_risk ? score : -1 / (1 + score);
}

static void drop_unclear_cuts(struct segmentation *series, double risk)
{
    double clear = student_t(1 - risk, freedom_of_noise(series->count));
    double *scores = arena_new(&series->arena, series->cut_count, sizeof *scores);
    // The cuts from `first` to `last` have new neighbours, so they must be placed and scored again.
    size_t first = 1, last = series->cut_count - 2;
    while (series->cut_count > 2) {
        size_t inner = series->cut_count - 2, weakest = 1;
        for (size_t i = first; i <= last && i <= inner; i++)
            refine_cut(series, i);
        for (size_t i = first > 1 ? first - 1 : 1; i <= last + 1 && i <= inner; i++)
            scores[i] = score_cut(series, i, risk);
        for (size_t i = 2; i <= inner; i++)
            if (scores[i] < scores[weakest])
                weakest = i;
        if (scores[weakest] > clear)
            return;
        size_t later = --series->cut_count - weakest;
        memmove(series->cuts + weakest, series->cuts + weakest + 1, later * sizeof *series->cuts);
        memmove(scores + weakest, scores + weakest + 1, later * sizeof *scores);
        first = weakest > 1 ? weakest - 1 : 1;
        last = weakest;
    }
}

// Finds the change points of a history of at least LASTING_RUNS values. The caller clears the
// series' arena.
static void segment(struct segmentation *series, struct figure_history history,
                    size_t comparison_count)
{
    size_t count = history.count;
    *series = (struct segmentation){.count = count, .cut_count = 2};
    series->logs = arena_new(&series->arena, count, sizeof(double));
    series->scratch = arena_new(&series->arena, count, sizeof(double));
    series->smooth_sums = arena_new(&series->arena, count + 1, sizeof(double));
    series->cuts = arena_new(&series->arena, count, sizeof(size_t));
    series->cuts[1] = count;
    for (size_t i = 0; i < count; i++)
        series->logs[i] = log(history.values[i]);
    double typical = exp(median_of(series, series->logs, count));
    series->least_noise = fmax(LEAST_NOISE, history.resolution / typical / 2);
    series->noise = noise_of(series, 0, count);
    if (count <= MEDIAN_WINDOW)
        return;
    propose_cuts(series);
    double places = (double)(count - MEDIAN_WINDOW);
    if (series->cut_count > 2)
        drop_unclear_cuts(series, (1 - CONFIDENCE) / (double)comparison_count / places);
}

size_t steps_find(struct figure_history history, size_t comparison_count,
                  struct lasting_step *steps)
{
    if (history.count < LASTING_RUNS)
        return 0;
    struct segmentation series;
    segment(&series, history, comparison_count);
    const size_t *cuts = series.cuts;
    for (size_t i = 1; i + 1 < series.cut_count; i++)
        steps[i - 1] = (struct lasting_step){cuts[i], exp(level_of(&series, cuts[i - 1], cuts[i])),
                                             exp(level_of(&series, cuts[i], cuts[i + 1]))};
    arena_clear(&series.arena);
    return series.cut_count - 2;
}

// Extends the baseline to at most BASELINE_RUNS values, but stops before a clearly worse one, which
// may be the start of a regression. `sign` is 1 if higher is better, and otherwise -1.
static size_t end_of_baseline(const struct segmentation *series, size_t from, size_t to,
                              double sign)
{
    size_t end = MIN(from + LASTING_RUNS, to);
    while (end < MIN(from + BASELINE_RUNS, to) &&
           sign * (level_of(series, from, end) - series->logs[end]) <=
               LOSS_AT_DEVIATIONS * series->noise)
        end++;
    return end;
}

struct judged_newest steps_judge_newest(struct figure_history history, size_t accepted,
                                        bool higher_is_better, size_t comparison_count,
                                        size_t step_comparison_count)
{
    double newest = history.values[--history.count], sign = higher_is_better ? 1 : -1;
    if (history.count < LASTING_RUNS || accepted >= history.count)
        return (struct judged_newest){.segment_runs = history.count, .level = NAN};
    struct segmentation series;
    segment(&series, history, step_comparison_count);
    struct judged_newest best = {.level = NAN};
    double noise = series.noise;
    for (size_t i = 0; i + 1 < series.cut_count; i++) {
        size_t from = MAX(series.cuts[i], accepted), to = series.cuts[i + 1];
        if (from >= to)
            continue;
        size_t end = end_of_baseline(&series, from, to, sign);
        double level = exp(level_of(&series, from, end));
        if (sign * level <= sign * best.level)
            continue;
        best = (struct judged_newest){from, end - from, .level = level};
        noise = fmax(series.noise, noise_of(&series, series.cuts[i], to));
    }
    double freedom = freedom_of_noise(history.count), runs = (double)best.segment_runs;
    arena_clear(&series.arena);
    // A prediction interval: the newest run is assumed to vary as much as the earlier ones.
    struct estimate ratio = {newest / best.level, noise * noise * (1 + 1 / runs),
                             .freedom = freedom};
    best.judged = judge_ratio(ratio, higher_is_better, comparison_count);
    return best;
}
