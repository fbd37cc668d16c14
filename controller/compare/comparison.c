#include "controller/compare/comparison.h"

#include "common/base/clock.h"
#include "controller/workloads/workloads.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static struct figure_evidence evidence_of(const struct side *side, size_t figure)
{
    return (struct figure_evidence){side->estimates[figure], side->run_count,
                                    side_span(side, figure)->seconds};
}

static void choose_figures(struct comparison *comparison)
{
    const struct side *a = &comparison->sides[SIDE_A], *b = &comparison->sides[SIDE_B];
    comparison->figure_count = a->list.count;
    comparison->changes = arena_new(&comparison->arena, a->list.count, sizeof *comparison->changes);
    for (size_t figure = 0; figure < a->list.count; figure++) {
        struct figure_change *change = &comparison->changes[figure];
        change->listed = &a->list.items[figure];
        if (change->listed->rank == FIGURE_MAIN) {
            change->is_shown = change->listed->stage == 0 || same_stages(a->first, b->first);
            comparison->main_count += change->is_shown;
        } else {
            change->is_shown = a->estimates[figure].value > 0 || b->estimates[figure].value > 0;
            comparison->detail_count += change->is_shown;
        }
    }
}

// Bonferroni correction: throughput is tested at 5%, the latencies split another 5%, and the
// details a third.
static size_t sharers(const struct comparison *comparison, size_t figure)
{
    const struct listed_figure *listed = comparison->changes[figure].listed;
    if (figure == THROUGHPUT_FIGURE)
        return 1;
    return listed->rank == FIGURE_MAIN || listed->figure.row == &latency_row
               ? comparison->main_count - 1
               : comparison->detail_count;
}

static void compare_figure(struct comparison *comparison, size_t figure)
{
    struct figure_change *change = &comparison->changes[figure];
    change->comparable = change->is_shown &&
                         comparison->sides[SIDE_A].estimates[figure].value > 0 &&
                         !isnan(comparison->sides[SIDE_B].estimates[figure].value);
    if (!change->comparable)
        return;
    struct figure_evidence a = evidence_of(&comparison->sides[SIDE_A], figure);
    struct figure_evidence b = evidence_of(&comparison->sides[SIDE_B], figure);
    change->difference = evidence_difference(a, b, CONFIDENCE);
    change->judged = judge_change(a, b, change->listed->figure.row->higher_is_better,
                                  sharers(comparison, figure));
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

static struct judged_change judge_sides(const void *comparison, size_t earlier, size_t later,
                                        size_t figure)
{
    (void)earlier;
    (void)later;
    return ((const struct comparison *)comparison)->changes[figure].judged;
}

static bool are_variants_of_one_study(const char *path_a, const char *path_b, struct arena *arena)
{
    struct stat a, b;
    return stat(arena_format(arena, "%s/../study.json", path_a), &a) == 0 &&
           stat(arena_format(arena, "%s/../study.json", path_b), &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

bool comparison_make(struct comparison *comparison, const char *path_a, const char *path_b,
                     struct error *error)
{
    if (!sides_load(comparison->sides, (const char *[]){path_a, path_b}, SIDES, error))
        return false;
    comparison->sides[SIDE_A].label = "A";
    comparison->sides[SIDE_B].label = "B";
    sides_warnings(comparison->sides, SIDES, &comparison->lettered_warnings, &comparison->arena);
    comparison_choose_labels(comparison);
    const struct summary *first = comparison->sides[SIDE_A].first;
    comparison->workload = workload_rules_of(first);
    choose_figures(comparison);
    for (size_t figure = 0; figure < comparison->figure_count; figure++)
        compare_figure(comparison, figure);
    comparison->coverage = coverage(comparison);
    comparison->difference_count =
        differences_list(first->header, comparison->sides[SIDE_B].first->header,
                         &comparison->differences, &comparison->arena);
    comparison->warning_count =
        sides_warnings(comparison->sides, SIDES, &comparison->warnings, &comparison->arena);
    comparison->conclusion = conclusion_draw(
        &(struct contest){SIDES, comparison->sides, judge_sides, comparison}, &comparison->arena);
    if (comparison->conclusion.best && comparison->sides[SIDE_A].run_count == 1 &&
        comparison->sides[SIDE_B].run_count == 1) {
        comparison->conclusion.tone = TONE_CAUTION;
        comparison->conclusion.reasons = arena_format(
            &comparison->arena, "%s These are single runs, so repeats may not confirm it.",
            comparison->conclusion.reasons);
    }
    if (are_variants_of_one_study(path_a, path_b, &comparison->arena))
        comparison->conclusion.reasons =
            arena_format(&comparison->arena,
                         "%s These are variants of one study, whose own result may differ and is "
                         "the one to go by: "
                         "it pairs the runs of each round, and allows for all its variants.",
                         comparison->conclusion.reasons);
    return true;
}

// Whether B left so much undone that a latency, which A has exactly, could be any amount worse.
static bool hides_loss(const struct comparison *comparison, size_t figure, double limit_percent)
{
    const struct figure_change *change = &comparison->changes[figure];
    return change->comparable && !change->listed->figure.row->higher_is_better &&
           !change_exceeds_limit(&change->judged, limit_percent) &&
           isinf(comparison->sides[SIDE_B].estimates[figure].room_above) &&
           !isinf(comparison->sides[SIDE_A].estimates[figure].room_above);
}

bool comparison_apply_limit(struct comparison *comparison, double limit_percent,
                            struct error *error)
{
    if (!comparison->changes[THROUGHPUT_FIGURE].difference.has_interval)
        return error_set(error,
                         "--fail-if-worse needs at least two measured seconds on each "
                         "side, and %ss in %s; run for longer",
                         comparison->workload->headline_title, comparison->sides[SIDE_A].label);
    struct text failed = {0};
    struct text doubtful = {0};
    struct text unbounded = {0};
    size_t unjudged = 0;
    for (size_t figure = 0; figure < comparison->figure_count; figure++) {
        struct figure_change *change = &comparison->changes[figure];
        const struct listed_figure *listed = change->listed;
        if (!change->is_shown || listed->rank != FIGURE_MAIN)
            continue;
        if (hides_loss(comparison, figure, limit_percent)) {
            change->fails = true;
            text_add(&unbounded, "%s%s", unbounded.length > 0 ? ", " : "", listed->title);
            continue;
        }
        double loss = (listed->figure.row->higher_is_better ? -1 : 1) * change->difference.change;
        unjudged += change->judged.judgement == NOT_JUDGED;
        if (change->judged.judgement == NOT_JUDGED || 100 * loss <= limit_percent)
            continue;
        change->fails = change_exceeds_limit(&change->judged, limit_percent);
        struct text *list = change->fails ? &failed : &doubtful;
        text_add(list, "%s%s %+.1f%%", list->length > 0 ? ", " : "", listed->title,
                 100 * change->difference.change);
    }
    struct arena *arena = &comparison->arena;
    comparison->limit_percent = limit_percent;
    bool sound = !comparison->sides[SIDE_A].unsoundness && !comparison->sides[SIDE_B].unsoundness;
    comparison->limit_exceeded = failed.length > 0 || unbounded.length > 0 || !sound;
    if (failed.length > 0)
        comparison->limit_note =
            arena_format(arena, "Beyond what chance explains, %s is worse by more than %g%%: %s.",
                         comparison->sides[SIDE_B].label, limit_percent, failed.bytes);
    else if (!sound)
        comparison->limit_note =
            arena_format(arena, "An unsound run cannot show that %s is no worse; repeat it.",
                         comparison->sides[SIDE_B].label);
    else if (unbounded.length > 0)
        comparison->limit_note = arena_format(
            arena, "%s left so much work undone that these could be any amount worse: %s.",
            comparison->sides[SIDE_B].label, unbounded.bytes);
    else if (doubtful.length > 0)
        comparison->limit_note =
            arena_format(arena,
                         "Nothing is clearly worse by more than %g%%, but noise could explain or "
                         "hide %s; longer runs would tell.",
                         limit_percent, doubtful.bytes);
    else
        comparison->limit_note =
            arena_format(arena, "Nothing is clearly worse by more than %g%%.", limit_percent);
    if (unjudged > 0)
        comparison->limit_note = arena_format(
            arena, "%s Not judged, for too few samples or a lower bound: %zu of the %zu figures.",
            comparison->limit_note, unjudged, comparison->main_count);
    free(failed.bytes);
    free(doubtful.bytes);
    free(unbounded.bytes);
    return true;
}

void comparison_fini(struct comparison *comparison)
{
    for (int side = 0; side < SIDES; side++)
        side_fini(&comparison->sides[side]);
    arena_clear(&comparison->arena);
}

struct figure_cells comparison_cells(const struct comparison *comparison, size_t figure)
{
    const struct figure_change *change = &comparison->changes[figure];
    struct figure_cells cells = {{{"-"}, {"-"}}, {"-"}, {"too few samples"}};
    if (comparison->sides[SIDE_A].estimates[figure].value == 0 ||
        (!change->comparable && change->listed->rank != FIGURE_MAIN))
        cells.interval = cells.change;
    for (int side = 0; side < SIDES; side++)
        cells.values[side] =
            estimate_cell(change->listed->figure, comparison->sides[side].estimates[figure]);
    if (change->comparable)
        cells.change = comparison_change_text(change->difference.change);
    if (change->difference.has_interval)
        snprintf(cells.interval.text, sizeof cells.interval.text, "%.30s%s",
                 interval_text(change->judged.difference).text,
                 change->judged.by_noise_of_a ? " *" : "");
    return cells;
}

const char *comparison_describe_side(struct comparison *comparison, int side)
{
    const struct side *described = &comparison->sides[side];
    const char *label = described->first->header->label;
    if (strcmp(label, described->label) == 0)
        label = ""; // it stands beside this already
    return arena_format(&comparison->arena, "%s (%s%s%zu run%s, %s measured)", described->name,
                        label, label[0] != '\0' ? "; " : "", described->run_count,
                        text_plural(described->run_count),
                        text_duration(llround(described->whole->seconds * 1e3) * NS_PER_MS).text);
}
