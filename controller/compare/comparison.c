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
    size_t of_whole = figure_count(side->whole->catalog);
    const struct stretch *stretch =
        figure < of_whole ? side->whole : &side->stages[(figure - of_whole) / FIGURES_PER_STAGE];
    return (struct figure_evidence){side->estimates[figure], side->run_count, stretch->seconds};
}

static struct figure_change name_figure(struct comparison *comparison, size_t figure)
{
    struct arena *arena = &comparison->arena;
    const Pb__Catalog *catalog = comparison->sides[SIDE_A].whole->catalog;
    if (figure == FIGURE_RATE)
        return (struct figure_change){comparison->workload->rate_key,
                                      comparison->workload->rate_title, .is_throughput = true,
                                      .per_unit = comparison->workload->is_tps ? 60 : 1};
    const char *key, *title;
    if (figure < figure_count(catalog)) {
        key = catalog->types[figure_transaction(figure)]->key;
        title = catalog->types[figure_transaction(figure)]->title;
    } else {
        size_t number = 1 + (figure - figure_count(catalog)) / FIGURES_PER_STAGE;
        figure = (figure - figure_count(catalog)) % FIGURES_PER_STAGE;
        key = arena_format(arena, "stage%zu", number);
        title = arena_format(arena, "Stage %zu", number);
    }
    bool is_tps = figure == FIGURE_RATE;
    return (struct figure_change){figure_key(key, figure, arena),
                                  figure_title(title, figure, arena), .is_throughput = is_tps,
                                  .per_unit = is_tps ? 60 : 1};
}

// The others share the risk that the headline's rate has alone.
static size_t sharers(const struct comparison *comparison, size_t figure)
{
    return figure == FIGURE_RATE ? 1 : comparison->figure_count - 1;
}

static void compare_figure(struct comparison *comparison, size_t figure)
{
    struct figure_change *change = &comparison->changes[figure];
    *change = name_figure(comparison, figure);
    change->comparable = comparison->sides[SIDE_A].estimates[figure].value > 0 &&
                         !isnan(comparison->sides[SIDE_B].estimates[figure].value);
    if (!change->comparable)
        return;
    struct figure_evidence a = evidence_of(&comparison->sides[SIDE_A], figure);
    struct figure_evidence b = evidence_of(&comparison->sides[SIDE_B], figure);
    change->difference = evidence_difference(a, b, CONFIDENCE);
    change->judged = judge_change(a, b, change->is_throughput, sharers(comparison, figure));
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

struct judged_change comparison_judge_headline(const struct comparison *comparison, size_t figure)
{
    struct figure_evidence evidence[SIDES];
    for (int i = 0; i < SIDES; i++) {
        const struct side *side = &comparison->sides[i];
        evidence[i] = (struct figure_evidence){side->headline_estimates[figure], side->run_count,
                                               side->headline->seconds};
    }
    if (!(evidence[SIDE_A].estimate.value > 0) || isnan(evidence[SIDE_B].estimate.value))
        return (struct judged_change){.judgement = NOT_JUDGED};
    return judge_change(evidence[SIDE_A], evidence[SIDE_B], figure == FIGURE_RATE,
                        sharers(comparison, figure));
}

static struct judged_change judge_sides(const void *comparison, size_t earlier, size_t later,
                                        size_t figure)
{
    (void)earlier;
    (void)later;
    return comparison_judge_headline(comparison, figure);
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
    comparison->figure_count = figure_count(comparison->sides[SIDE_A].whole->catalog);
    if (same_stages(first, comparison->sides[SIDE_B].first))
        comparison->figure_count += comparison->sides[SIDE_A].stage_count * FIGURES_PER_STAGE;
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

bool comparison_apply_limit(struct comparison *comparison, double limit_percent,
                            struct error *error)
{
    if (!comparison->changes[FIGURE_RATE].difference.has_interval)
        return error_set(error,
                         "--fail-if-worse needs at least two measured seconds on each "
                         "side, and %ss in %s; run for longer",
                         comparison->workload->headline_title, comparison->sides[SIDE_A].label);
    struct text failed = {0};
    struct text doubtful = {0};
    size_t unjudged = 0;
    for (size_t figure = 0; figure < comparison->figure_count; figure++) {
        struct figure_change *change = &comparison->changes[figure];
        double loss =
            change->is_throughput ? -change->difference.change : change->difference.change;
        unjudged += change->judged.judgement == NOT_JUDGED;
        if (change->judged.judgement == NOT_JUDGED || 100 * loss <= limit_percent)
            continue;
        change->fails = change_exceeds_limit(&change->judged, limit_percent);
        struct text *list = change->fails ? &failed : &doubtful;
        text_add(list, "%s%s %+.1f%%", list->length > 0 ? ", " : "", change->title,
                 100 * change->difference.change);
    }
    struct arena *arena = &comparison->arena;
    comparison->limit_percent = limit_percent;
    bool sound = !comparison->sides[SIDE_A].unsoundness && !comparison->sides[SIDE_B].unsoundness;
    comparison->limit_exceeded = failed.length > 0 || !sound;
    if (failed.length > 0)
        comparison->limit_note =
            arena_format(arena, "Beyond what chance explains, %s is worse by more than %g%%: %s.",
                         comparison->sides[SIDE_B].label, limit_percent, failed.bytes);
    else if (!sound)
        comparison->limit_note =
            arena_format(arena, "An unsound run cannot show that %s is no worse; repeat it.",
                         comparison->sides[SIDE_B].label);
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
        comparison->limit_note =
            arena_format(arena, "%s Not judged, for too few samples: %zu of the %zu figures.",
                         comparison->limit_note, unjudged, comparison->figure_count);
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

double comparison_value(const struct comparison *comparison, int side, size_t figure)
{
    return comparison->sides[side].estimates[figure].value / comparison->changes[figure].per_unit;
}

struct figure_cells comparison_cells(const struct comparison *comparison, size_t figure)
{
    const struct figure_change *change = &comparison->changes[figure];
    struct figure_cells cells = {{{"-"}, {"-"}}, {"-"}, {"too few samples"}};
    for (int side = 0; side < SIDES; side++)
        cells.values[side] = figure_text(comparison_value(comparison, side, figure),
                                         change->is_throughput, change->per_unit);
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
