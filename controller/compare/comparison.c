#include "controller/compare/comparison.h"

#include "common/base/clock.h"
#include "controller/compare/differences.h"
#include "controller/workloads/workloads.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static struct difference difference_of(const struct comparison *comparison, size_t figure,
                                       double confidence)
{
    struct estimate estimates[SIDES];
    for (int side = 0; side < SIDES; side++)
        estimates[side] = comparison->sides[side].estimates[figure];
    // A single run is taken to vary from run to run as much as the other side's repeats do.
    for (int side = 0; side < SIDES; side++) {
        size_t repeats = comparison->sides[!side].run_count;
        if (comparison->sides[side].run_count > 1 || repeats == 1 || estimates[side].freedom < 1)
            continue;
        struct estimate *repeated = &estimates[!side];
        double one_run = repeated->variance * (double)repeats;
        if (one_run > estimates[side].variance) {
            repeated->variance += one_run; // both rest on the repeats' degrees of freedom
            estimates[side].variance = 0;
        }
    }
    return difference_between(estimates[SIDE_A], estimates[SIDE_B], confidence);
}

static enum judgement judge(size_t figure, struct difference difference)
{
    if (!difference.has_interval || (difference.low <= 0 && difference.high >= 0))
        return NO_CLEAR_DIFFERENCE;
    return (difference.change > 0) == (figure == FIGURE_RATE) ? BETTER : WORSE;
}

static void compare_figure(struct comparison *comparison, size_t figure)
{
    struct figure_change *change = &comparison->changes[figure];
    *change = (struct figure_change){.key = comparison->workload->rate_key,
                                     .title = comparison->workload->rate_title};
    if (figure != FIGURE_RATE) {
        const Pb__TransactionType *type =
            comparison->sides[SIDE_A].whole->catalog->types[figure_transaction(figure)];
        double percent = figure_percent(figure);
        change->key = arena_format(&comparison->arena, "%s.p%g", type->key, percent);
        change->title = arena_format(&comparison->arena, "%s p%g", type->title, percent);
    }
    change->comparable = comparison->sides[SIDE_A].estimates[figure].value > 0 &&
                         !isnan(comparison->sides[SIDE_B].estimates[figure].value);
    if (!change->comparable)
        return;
    change->difference = difference_of(comparison, figure, CONFIDENCE);
    change->judgement = judge(figure, change->difference);
}

static const char *coverage(const struct comparison *comparison)
{
    int repeated =
        (comparison->sides[SIDE_A].run_count > 1) + (comparison->sides[SIDE_B].run_count > 1);
    if (repeated == 2)
        return "The intervals come from the repeats, so they cover run-to-run noise.";
    if (repeated == 1)
        return "One side is a single run: its run-to-run noise is not covered, but taken to "
               "equal that of the other side's repeats.";
    return "Each side is a single run, so run-to-run noise is not covered: the intervals allow "
           "only for noise within a run. To cover it, use `run --repeat 3` or more.";
}

bool comparison_make(struct comparison *comparison, const char *path_a, const char *path_b,
                     struct error *error)
{
    if (!side_load(&comparison->sides[SIDE_A], path_a, error) ||
        !side_load(&comparison->sides[SIDE_B], path_b, error))
        return false;
    const struct summary *first = comparison->sides[SIDE_A].runs[0].summary;
    assert(comparison->sides[SIDE_B].whole->catalog->n_types == first->catalog->n_types);
    comparison->workload = workload_rules_of(first);
    comparison->figure_count = figure_count(first->catalog);
    for (size_t figure = 0; figure < comparison->figure_count; figure++)
        compare_figure(comparison, figure);
    comparison->coverage = coverage(comparison);
    differences_compare(comparison);
    differences_warn(comparison);
    return true;
}

// A stall in B widens B's own interval. Were the systems equal, B would be only as noisy as A.
static struct difference difference_by_noise_of_a(const struct comparison *comparison,
                                                  size_t figure, double confidence)
{
    const struct side *sides = comparison->sides;
    struct estimate a = sides[SIDE_A].estimates[figure];
    a.variance *= 1 + fmax(1, sides[SIDE_A].whole->seconds / sides[SIDE_B].whole->seconds);
    struct estimate b = sides[SIDE_B].estimates[figure];
    b.variance = 0;
    return difference_between(a, b, confidence);
}

// Among many latencies, one is often worse by chance. They share the risk that the rate has alone.
static bool is_worse_beyond_chance(const struct comparison *comparison, size_t figure)
{
    double confidence =
        1 - (1 - CONFIDENCE) / (figure == FIGURE_RATE ? 1 : (double)comparison->figure_count - 1);
    return judge(figure, difference_of(comparison, figure, confidence)) == WORSE ||
           judge(figure, difference_by_noise_of_a(comparison, figure, confidence)) == WORSE;
}

bool comparison_apply_limit(struct comparison *comparison, double limit_percent,
                            struct error *error)
{
    if (!comparison->changes[FIGURE_RATE].difference.has_interval)
        return error_set(error,
                         "--fail-if-worse needs at least two measured seconds on each "
                         "side, and %ss in A; run for longer",
                         comparison->workload->headline_title);
    struct text failed = {0};
    struct text doubtful = {0};
    for (size_t figure = 0; figure < comparison->figure_count; figure++) {
        struct figure_change *change = &comparison->changes[figure];
        double loss =
            figure == FIGURE_RATE ? -change->difference.change : change->difference.change;
        if (!change->difference.has_interval || 100 * loss <= limit_percent)
            continue;
        change->fails = is_worse_beyond_chance(comparison, figure);
        struct text *list = change->fails ? &failed : &doubtful;
        text_add(list, "%s%s %+.1f%%", list->length > 0 ? ", " : "", change->title,
                 100 * change->difference.change);
    }
    struct arena *arena = &comparison->arena;
    comparison->limit_percent = limit_percent;
    bool sound =
        side_is_sound(&comparison->sides[SIDE_A]) && side_is_sound(&comparison->sides[SIDE_B]);
    comparison->limit_exceeded = failed.length > 0 || !sound;
    if (failed.length > 0)
        comparison->limit_note =
            arena_format(arena, "Beyond what chance explains, B is worse by more than %g%%: %s.",
                         limit_percent, failed.bytes);
    else if (!sound)
        comparison->limit_note = "An unsound run cannot show that B is no worse; repeat it.";
    else if (doubtful.length > 0)
        comparison->limit_note =
            arena_format(arena,
                         "Nothing is clearly worse by more than %g%%, but noise could explain or "
                         "hide %s; longer runs would tell.",
                         limit_percent, doubtful.bytes);
    else
        comparison->limit_note =
            arena_format(arena, "Nothing is clearly worse by more than %g%%.", limit_percent);
    free(failed.bytes);
    free(doubtful.bytes);
    return true;
}

void comparison_fini(struct comparison *comparison)
{
    for (int side = 0; side < SIDES; side++)
        side_fini(&comparison->sides[side]);
    arena_clear(&comparison->arena);
}

const char *judgement_name(enum judgement judgement)
{
    static const char *const names[] = {
        [NO_CLEAR_DIFFERENCE] = "no clear difference", [BETTER] = "better", [WORSE] = "worse"};
    return names[judgement];
}

static struct short_text change_text(double change)
{
    struct short_text result = {">+9999%"};
    if (change < 100)
        snprintf(result.text, sizeof result.text, "%+.*f%%", change < 1 ? 1 : 0, 100 * change);
    return result;
}

struct figure_cells comparison_cells(const struct comparison *comparison, size_t figure)
{
    const struct figure_change *change = &comparison->changes[figure];
    struct figure_cells cells = {{{"-"}, {"-"}}, {"-"}, {"too few samples"}};
    for (int side = 0; side < SIDES; side++) {
        double value = comparison->sides[side].estimates[figure].value;
        if (!isnan(value))
            cells.values[side] =
                (figure == FIGURE_RATE ? text_count : text_latency)((uint64_t)value);
    }
    if (change->comparable)
        cells.change = change_text(change->difference.change);
    if (change->difference.has_interval)
        snprintf(cells.interval.text, sizeof cells.interval.text, "%.16s to %.16s",
                 change_text(change->difference.low).text,
                 change_text(change->difference.high).text);
    return cells;
}

const char *comparison_describe_side(struct comparison *comparison, int side)
{
    const struct side *described = &comparison->sides[side];
    const char *label = described->runs[0].summary->header->label;
    return arena_format(&comparison->arena, "%s (%s%s%zu run%s, %s measured)", described->name,
                        label, label[0] != '\0' ? "; " : "", described->run_count,
                        text_plural(described->run_count),
                        text_duration(llround(described->whole->seconds * 1e3) * NS_PER_MS).text);
}
