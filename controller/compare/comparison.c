#include "controller/compare/comparison.h"

#include "common/base/clock.h"
#include "controller/workloads/workloads.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WARNINGS_FOR_EACH_SIDE = 5
};

static const char *about_side(const char *before, char letter, const char *after,
                              const char *clause, struct arena *arena)
{
    return clause ? arena_format(arena, "%s%c %s: %s.", before, letter, after, clause) : NULL;
}

static const char *unlike_latencies(const struct side *sides, struct arena *arena)
{
    bool queues_in_a = summary_latency_includes_queue(sides[SIDE_A].first);
    if (queues_in_a == summary_latency_includes_queue(sides[SIDE_B].first))
        return NULL;
    return arena_format(arena,
                        "The latencies do not measure the same thing: %c is unpaced, so they leave "
                        "out the queue for a connection, which those of %c include.",
                        queues_in_a ? 'B' : 'A', queues_in_a ? 'A' : 'B');
}

static void gather_warnings(struct comparison *comparison)
{
    struct arena *arena = &comparison->arena;
    comparison->warnings = arena_new(arena, SIDES * WARNINGS_FOR_EACH_SIDE + 2, sizeof(char *));
    const char *unlike = unlike_latencies(comparison->sides, arena);
    if (unlike != NULL)
        comparison->warnings[comparison->warning_count++] = unlike;
    const struct side *sides = comparison->sides;
    if (sides[SIDE_A].stage_count + sides[SIDE_B].stage_count > 0 &&
        !same_stages(sides[SIDE_A].first, sides[SIDE_B].first))
        comparison->warnings[comparison->warning_count++] =
            "The sides do not have the same stages, so they are compared only as wholes.";
    for (int index = 0; index < SIDES; index++) {
        const struct side *side = &comparison->sides[index];
        char letter = "AB"[index];
        const char *warnings[WARNINGS_FOR_EACH_SIDE] = {
            about_side("", letter, "is unsound", side->unsoundness, arena),
            side->simulated ? arena_format(arena, "%c is simulated: no database took part.", letter)
                            : NULL,
            about_side("The runs of ", letter, "are not repeats", side->unlike_repeats, arena),
            about_side("The last run of ", letter, "is left out", side->left_out, arena),
            about_side("The latencies of ", letter, "leave out what was skipped or never begun",
                       side->behind_rate, arena)};
        for (size_t i = 0; i < WARNINGS_FOR_EACH_SIDE; i++)
            if (warnings[i] != NULL)
                comparison->warnings[comparison->warning_count++] =
                    text_make_printable(arena_text(arena, warnings[i]), false);
    }
}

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
    const char *name = is_tps ? "tps" : arena_format(arena, "p%g", figure_percent(figure));
    return (struct figure_change){arena_format(arena, "%s.%s", key, name),
                                  arena_format(arena, "%s %s", title, name),
                                  .is_throughput = is_tps, .per_unit = is_tps ? 60 : 1};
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
    // The others share the risk that the headline has alone.
    change->judged = judge_change(a, b, change->is_throughput,
                                  figure == FIGURE_RATE ? 1 : comparison->figure_count - 1);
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

static bool load_sides(struct side *sides, const char *const *paths, struct error *error)
{
    if (!side_load(&sides[SIDE_A], paths[SIDE_A], error) ||
        !side_load(&sides[SIDE_B], paths[SIDE_B], error))
        return false;
    const struct workload_rules *a = workload_rules_of(sides[SIDE_A].first);
    const struct workload_rules *b = workload_rules_of(sides[SIDE_B].first);
    if (a != b)
        return error_set(
            error, "the workloads differ: %s has \"%s\" and %s has \"%s\"; give two of a kind",
            paths[SIDE_A], a->report->origin, paths[SIDE_B], b->report->origin);
    if (same_types(sides[SIDE_A].first, sides[SIDE_B].first))
        return true;
    for (int side = 0; side < SIDES; side++) {
        side_fini(&sides[side]);
        sides[side] = (struct side){.merges_types = true};
        if (!side_load(&sides[side], paths[side], error))
            return false;
    }
    return true;
}

bool comparison_make(struct comparison *comparison, const char *path_a, const char *path_b,
                     struct error *error)
{
    if (!load_sides(comparison->sides, (const char *[]){path_a, path_b}, error))
        return false;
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
    gather_warnings(comparison);
    return true;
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

static struct short_text change_text(double change)
{
    struct short_text result = {">+9999%"};
    if (change < 100)
        snprintf(result.text, sizeof result.text, "%+.*f%%", change < 1 ? 1 : 0, 100 * change);
    return result;
}

double comparison_value(const struct comparison *comparison, int side, size_t figure)
{
    return comparison->sides[side].estimates[figure].value / comparison->changes[figure].per_unit;
}

struct figure_cells comparison_cells(const struct comparison *comparison, size_t figure)
{
    const struct figure_change *change = &comparison->changes[figure];
    struct figure_cells cells = {{{"-"}, {"-"}}, {"-"}, {"too few samples"}};
    for (int side = 0; side < SIDES; side++) {
        double value = comparison_value(comparison, side, figure);
        if (isnan(value))
            continue;
        if (change->per_unit > 1)
            cells.values[side] = text_tps(value);
        else
            cells.values[side] =
                (change->is_throughput ? text_count : text_latency)((uint64_t)value);
    }
    if (change->comparable)
        cells.change = change_text(change->difference.change);
    if (change->difference.has_interval)
        snprintf(cells.interval.text, sizeof cells.interval.text, "%.12s to %.12s%s",
                 change_text(change->judged.difference.low).text,
                 change_text(change->judged.difference.high).text,
                 change->judged.by_noise_of_a ? " (A)" : "");
    return cells;
}

const char *comparison_describe_side(struct comparison *comparison, int side)
{
    const struct side *described = &comparison->sides[side];
    const char *label = described->first->header->label;
    return arena_format(&comparison->arena, "%s (%s%s%zu run%s, %s measured)", described->name,
                        label, label[0] != '\0' ? "; " : "", described->run_count,
                        text_plural(described->run_count),
                        text_duration(llround(described->whole->seconds * 1e3) * NS_PER_MS).text);
}
