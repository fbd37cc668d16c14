#include "controller/compare/comparison.h"

#include "common/base/clock.h"
#include "controller/compare/wording.h"
#include "controller/workloads/workloads.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char *coverage(const struct comparison *comparison)
{
    int repeated =
        (comparison->sides[SIDE_A].run_count > 1) + (comparison->sides[SIDE_B].run_count > 1);
    if (repeated == 2)
        return "The intervals come from repeated runs, so they cover run-to-run noise.";
    if (repeated == 1)
        return "One side is a single run, so its run-to-run noise is not covered. The intervals "
               "assume that it varies as much as the other side's runs do.";
    return "Each side is a single run, so run-to-run noise is not covered: the intervals allow "
           "only for noise within a run. To cover it, use `run --repeat 3` or more.";
}

static bool are_variants_of_one_study(const char *path_a, const char *path_b, struct arena *arena)
{
    struct stat a, b;
    return stat(arena_format(arena, "%s/../study.json", path_a), &a) == 0 &&
           stat(arena_format(arena, "%s/../study.json", path_b), &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

bool comparison_make(struct comparison *comparison, const char *path_a, const char *path_b,
                     const char *decide, struct error *error)
{
    if (!sides_load(comparison->sides, (const char *[]){path_a, path_b}, SIDES, decide, error))
        return false;
    comparison->sides[SIDE_A].label = "A";
    comparison->sides[SIDE_B].label = "B";
    sides_warnings(comparison->sides, SIDES, &comparison->lettered_warnings, &comparison->arena);
    comparison_choose_labels(comparison);
    const struct summary *first = comparison->sides[SIDE_A].first;
    comparison->workload = workload_rules_of(first);
    comparison->contest = contest_make(comparison->sides, SIDES, false);
    comparison->coverage = coverage(comparison);
    comparison->difference_count =
        differences_list(first->header, comparison->sides[SIDE_B].first->header,
                         &comparison->differences, &comparison->arena);
    comparison->warning_count =
        sides_warnings(comparison->sides, SIDES, &comparison->warnings, &comparison->arena);
    comparison->conclusion = conclusion_draw(&comparison->contest, &comparison->arena);
    if (comparison->conclusion.best && comparison->sides[SIDE_A].run_count == 1 &&
        comparison->sides[SIDE_B].run_count == 1) {
        comparison->conclusion.tone = TONE_CAUTION;
        comparison->conclusion.reasons = arena_format(
            &comparison->arena, "%s These are single runs, so repeats may not confirm it.",
            comparison->conclusion.reasons);
    }
    if (are_variants_of_one_study(path_a, path_b, &comparison->arena))
        comparison->conclusion.reasons = arena_format(
            &comparison->arena,
            "%s These are variants of one study. If the study's own result differs, trust that: it "
            "compares runs within each round, and takes all variants into account.",
            comparison->conclusion.reasons);
    return true;
}

bool comparison_apply_limit(struct comparison *comparison, double limit_percent,
                            struct error *error)
{
    const struct contest *contest = &comparison->contest;
    const struct side *a = &comparison->sides[SIDE_A], *b = &comparison->sides[SIDE_B];
    struct arena *arena = &comparison->arena;
    if (!contest_difference(contest, SIDE_A, SIDE_B, THROUGHPUT_FIGURE).has_interval)
        return error_set(error,
                         "--fail-if-worse needs at least two measured seconds on each side, and "
                         "some completed %ss in %s; run for longer",
                         comparison->workload->leading_title, a->label);
    struct gated_figure *figures = arena_new(arena, contest->main_count, sizeof *figures);
    struct gate *gate = comparison->gate = arena_new(arena, 1, sizeof *gate);
    *gate = (struct gate){limit_percent, b->label,    a->label,
                          b->troubles,   a->troubles, .figures = figures};
    for (size_t figure = 0; figure < contest->figure_count; figure++)
        if (contest->figures[figure].rank == FIGURE_MAIN && contest_shows(contest, figure))
            figures[gate->count++] = (struct gated_figure){
                &contest->figures[figure], contest_value(contest, SIDE_A, figure),
                contest_value(contest, SIDE_B, figure),
                contest_judge(contest, SIDE_A, SIDE_B, figure)};
    if (a->unsoundness || b->unsoundness)
        gate->flaw = arena_format(
            arena, "An unsound run cannot show that %s is no worse; repeat it.", b->label);
    gate_apply(gate, arena);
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
    const struct contest *contest = &comparison->contest;
    const struct listed_figure *listed = &contest->figures[figure];
    struct figure_cells cells = {.change = {"-"},
                                 .interval = {"-"},
                                 .judged = contest_judge(contest, SIDE_A, SIDE_B, figure)};
    for (size_t side = 0; side < SIDES; side++)
        cells.values[side] =
            value_cell(listed->figure.row->unit, contest_value(contest, side, figure));
    bool is_comparable = !isnan(cells.judged.difference.change);
    if (is_comparable)
        cells.change = comparison_change_text(cells.judged.difference.change);
    if (is_comparable ||
        (listed->rank == FIGURE_MAIN && contest_value(contest, SIDE_A, figure).least != 0))
        snprintf(cells.interval.text, sizeof cells.interval.text, "%.30s%s",
                 interval_text(cells.judged.difference).text,
                 cells.judged.by_noise_of_a ? " *" : "");
    return cells;
}

const char *comparison_describe_side(struct comparison *comparison, int side)
{
    const struct side *described = &comparison->sides[side];
    const char *label = described->first->header->label;
    if (strcmp(label, described->label) == 0)
        label = ""; // the caller already prints this label
    return arena_format(&comparison->arena, "%s (%s%s%zu run%s, %s measured)", described->name,
                        label, label[0] != '\0' ? "; " : "", described->run_count,
                        text_plural(described->run_count),
                        text_duration(llround(described->whole->seconds * 1e3) * NS_PER_MS).text);
}
