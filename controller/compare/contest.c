#include "controller/compare/contest.h"

#include <math.h>
#include <stdlib.h>

enum {
    // With this many samples beyond a percentile there is no interval yet, but a very large change
    // is worth reporting.
    FEWEST_SAMPLES_FOR_LARGE_CHANGE = 3
};

bool contest_shows(const struct contest *contest, size_t figure)
{
    const struct listed_figure *listed = &contest->figures[figure];
    bool is_shared = true, has_value = false;
    for (const struct side *side = contest->sides; side < contest->sides + contest->count; side++) {
        is_shared &= listed->stage == 0 || same_stages(contest->sides->first, side->first);
        has_value |= side->estimates[figure].value > 0;
    }
    return listed->rank == FIGURE_MAIN ? is_shared : has_value;
}

bool contest_is_key_figure(const struct contest *contest, size_t figure)
{
    for (size_t i = 0; i < KEY_FIGURES; i++)
        if (contest->sides->list.key_figures[i] == figure)
            return true;
    return false;
}

// The highest percentile during the first event for which every side has enough samples to give an
// interval; 0 if there is none. A short event is a tiny part of the run, so even its median says
// more about it than the whole run's p90 does.
static size_t find_event_percentile(const struct contest *contest)
{
    size_t median = contest->sides->list.of_event;
    for (size_t figure = median + COMPARED_PERCENTILES; median > 0 && figure-- > median;) {
        bool has_interval = true;
        for (size_t side = 0; side < contest->count; side++)
            has_interval &= contest->sides[side].estimates[figure].freedom >= 1;
        if (has_interval)
            return figure;
    }
    return 0;
}

static void choose_deciding(struct contest *contest)
{
    const struct figure_list *list = &contest->sides->list;
    bool is_fixed = true, has_kept_up = false;
    size_t of_event = find_event_percentile(contest);
    for (const struct side *side = contest->sides; side < contest->sides + contest->count; side++) {
        is_fixed &= summary_latency_includes_queue(side_leading_group(side));
        has_kept_up |= side->troubles.behind_runs == 0;
    }
    contest->deciding = THROUGHPUT_FIGURE;
    if (list->chosen) {
        contest->deciding = (size_t)(list->chosen - list->items);
        contest->why_deciding = "The deciding figure was chosen with --decide.";
    } else if (of_event > 0 && is_fixed && has_kept_up) {
        contest->deciding = of_event;
        contest->why_deciding =
            of_event + 1 == list->of_event + COMPARED_PERCENTILES
                ? "The deciding figure is the latency during the first event."
                : "The deciding figure is the latency during the first event, in which too few "
                  "transactions were due for a higher percentile.";
    } else if (is_fixed && has_kept_up) {
        contest->deciding = list->key_figures[KEY_FIGURE_P90];
        contest->why_deciding =
            "The deciding figure is latency, because the offered load fixes the throughput.";
    } else {
        contest->why_deciding =
            is_fixed ? "The deciding figure is throughput, because none kept up with its rate."
                     : "The deciding figure is throughput.";
    }
}

struct contest contest_make(const struct side *sides, size_t count, bool is_paired)
{
    struct contest contest = {count, sides, is_paired, sides->list.items,
                              .figure_count = sides->list.count};
    choose_deciding(&contest);
    for (size_t figure = 0; figure < contest.figure_count; figure++)
        *(contest.figures[figure].rank == FIGURE_MAIN ? &contest.main_count
                                                      : &contest.detail_count) +=
            contest_shows(&contest, figure);
    return contest;
}

struct figure_value contest_value(const struct contest *contest, size_t side, size_t figure)
{
    const struct side *own = &contest->sides[side];
    // Work with ratios to the first run, so that the geometric mean of equal values is exact.
    double first = own->runs->figures[figure].value;
    double least = 0, most = 0, runs = (double)own->run_count;
    for (size_t run = 0; contest->is_paired && run < own->run_count; run++) {
        struct figure_value value = estimate_value(own->runs[run].figures[figure]);
        least += log(value.least / first);
        most += log(value.most / first);
    }
    // There is no geometric mean if a run lacks the figure or has a zero, as with no failures.
    if (!contest->is_paired || !isfinite(least))
        return estimate_value(own->estimates[figure]);
    return (struct figure_value){first * exp(least / runs), first * exp(most / runs)};
}

// The number of comparisons for the Bonferroni correction. Four families are each tested at 5%: the
// throughput, the deciding figure, the other main figures, and the details. Each family has its
// figures once for every side after the first.
static size_t comparison_count(const struct contest *contest, size_t figure)
{
    const struct listed_figure *listed = &contest->figures[figure];
    bool is_main = listed->rank == FIGURE_MAIN || listed->figure.row == &latency_row;
    return (contest->count - 1) * (figure == contest->deciding || figure == THROUGHPUT_FIGURE ? 1
                                   : is_main ? contest->main_count - 1
                                             : contest->detail_count);
}

// The ratio of b to a within each round, for the paired t-test.
static struct estimate paired_ratio(const struct side *a, const struct side *b, size_t figure)
{
    double *ratios = memory_new(a->run_count, sizeof *ratios);
    double resolution_variance = 0, room_above = 0, room_below = 0;
    for (size_t run = 0; run < a->run_count; run++) {
        struct estimate of_a = a->runs[run].figures[figure], of_b = b->runs[run].figures[figure];
        ratios[run] = of_b.value / of_a.value;
        resolution_variance = fmax(resolution_variance, of_a.variance + of_b.variance);
        room_above = fmax(room_above, of_b.room_above);
        room_below = fmax(room_below, of_a.room_above);
    }
    struct estimate ratio = estimate_of_ratio(ratios, a->run_count);
    free(ratios);
    if (isnan(ratio.value)) // some round lacks the figure
        ratio.value = b->estimates[figure].value / a->estimates[figure].value;
    ratio.room_above = room_above;
    ratio.room_below = room_below;
    // Even rounds that agree exactly are only as precise as the figure's resolution.
    ratio.variance += resolution_variance;
    if (a->estimates[figure].freedom < 1 || b->estimates[figure].freedom < 1)
        ratio.freedom = 0; // there are too few samples for an interval
    return ratio;
}

static struct figure_evidence evidence_of(const struct side *side, size_t figure)
{
    return (struct figure_evidence){
        side->estimates[figure], side->run_count,
        span_seconds(side_span(side, figure), side->list.items[figure].figure.type)};
}

static bool is_comparable(const struct contest *contest, size_t base, size_t side, size_t figure)
{
    return contest_shows(contest, figure) && contest->sides[base].estimates[figure].value > 0 &&
           !isnan(contest->sides[side].estimates[figure].value);
}

static bool has_samples_for_large_change(const struct side *side, size_t figure)
{
    struct figure own = side->list.items[figure].figure;
    double share = own.statistic <= 50 ? 1 : (100 - own.statistic) / 100;
    return own.row == &latency_row && side->estimates[figure].room_above == 0 &&
           share * (double)figure_sample_count(own, side_span(side, figure)) >=
               FEWEST_SAMPLES_FOR_LARGE_CHANGE;
}

struct judged_change contest_judge(const struct contest *contest, size_t base, size_t side,
                                   size_t figure)
{
    if (base > side)
        return judged_change_reversed(contest_judge(contest, side, base, figure));
    if (!is_comparable(contest, base, side, figure))
        return (struct judged_change){NOT_JUDGED, .difference.change = NAN};
    const struct side *a = &contest->sides[base], *b = &contest->sides[side];
    bool higher_is_better = contest->figures[figure].figure.row->higher_is_better;
    size_t count = comparison_count(contest, figure);
    struct judged_change judged =
        contest->is_paired
            ? judge_ratio(paired_ratio(a, b, figure), higher_is_better, count)
            : judge_change(evidence_of(a, figure), evidence_of(b, figure), higher_is_better, count);
    if (judged.judgement == NOT_JUDGED && has_samples_for_large_change(a, figure) &&
        has_samples_for_large_change(b, figure) &&
        fabs(log1p(judged.difference.change)) >= log(LARGE_LOSS_FACTOR))
        judged.judgement = TOO_NOISY;
    return judged;
}

struct difference contest_difference(const struct contest *contest, size_t base, size_t side,
                                     size_t figure)
{
    if (!is_comparable(contest, base, side, figure))
        return (struct difference){.change = NAN};
    return evidence_difference(evidence_of(&contest->sides[base], figure),
                               evidence_of(&contest->sides[side], figure), CONFIDENCE);
}

// Uses the noisiest pair of sides, because a winner has to beat every other side.
size_t contest_rounds_to_detect(const struct contest *contest, double change, double *deviation)
{
    struct estimate noisiest = {0};
    for (size_t later = 1; later < contest->count; later++) {
        for (size_t earlier = 0; earlier < later; earlier++) {
            struct estimate ratio =
                paired_ratio(&contest->sides[earlier], &contest->sides[later], contest->deciding);
            if (ratio.freedom >= 1 && ratio.variance >= noisiest.variance)
                noisiest = ratio;
        }
    }
    *deviation = expm1(sqrt(noisiest.variance * (noisiest.freedom + 1)));
    return pairs_to_detect(noisiest, change,
                           bonferroni_confidence(comparison_count(contest, contest->deciding)));
}
