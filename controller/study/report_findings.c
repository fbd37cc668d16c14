#include "controller/study/report_findings.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

bool study_is_headline(const struct study_findings *findings, size_t figure)
{
    for (size_t i = 0; i < HEADLINE_FIGURES; i++)
        if (findings->sides->list.headline[i] == figure)
            return true;
    return false;
}

bool study_is_detail(const struct study_findings *findings, size_t figure)
{
    if (study_is_headline(findings, figure) || findings->figures[figure].stage > 0)
        return false;
    for (size_t variant = 0; variant < findings->count; variant++)
        if (findings->sides[variant].estimates[figure].value > 0)
            return true;
    return false;
}

struct figure_value study_value(const struct study_findings *findings, size_t variant,
                                size_t figure)
{
    double least = 0, most = 0, rounds = (double)findings->round_count;
    for (size_t run = 0; run < findings->round_count; run++) {
        struct figure_value value =
            estimate_value(findings->sides[variant].runs[run].figures[figure]);
        least += log(value.least);
        most += log(value.most);
    }
    // A geometric mean would be 0 for a share of failures that is 0 in one run.
    return least == -INFINITY ? estimate_value(findings->sides[variant].estimates[figure])
                              : (struct figure_value){exp(least / rounds), exp(most / rounds)};
}

static struct estimate paired_ratio(const struct study_findings *findings, size_t base,
                                    size_t variant, size_t figure)
{
    const struct side *a = &findings->sides[base], *b = &findings->sides[variant];
    double *ratios = memory_new(findings->round_count, sizeof *ratios);
    double resolution_variance = 0, room_above = 0, room_below = 0;
    for (size_t run = 0; run < findings->round_count; run++) {
        struct estimate of_a = a->runs[run].figures[figure], of_b = b->runs[run].figures[figure];
        ratios[run] = of_b.value / of_a.value;
        resolution_variance = fmax(resolution_variance, of_a.variance + of_b.variance);
        room_above = fmax(room_above, of_b.room_above);
        room_below = fmax(room_below, of_a.room_above);
    }
    struct estimate ratio = estimate_of_ratio(ratios, findings->round_count);
    free(ratios);
    ratio.room_above = room_above;
    ratio.room_below = room_below;
    ratio.variance += resolution_variance; // rounds that agree exactly still leave that open
    if (a->estimates[figure].freedom < 1 || b->estimates[figure].freedom < 1)
        ratio.freedom = 0; // too few samples
    return ratio;
}

// Bonferroni correction: the variants split 5% for the deciding figure, another 5% with the other
// figures of the headline, and a third with the details.
static size_t sharers(const struct study_findings *findings, size_t figure)
{
    size_t figures =
        figure == deciding_figure(findings->sides, findings->count) ? 1 : HEADLINE_FIGURES - 1;
    return (findings->count - 1) *
           (study_is_headline(findings, figure) ? figures : findings->detail_count);
}

struct judged_change study_judge(const struct study_findings *findings, size_t base, size_t variant,
                                 size_t figure)
{
    return judge_ratio(paired_ratio(findings, base, variant, figure),
                       findings->figures[figure].figure.row->higher_is_better,
                       sharers(findings, figure));
}

static struct judged_change judge_variants(const void *findings, size_t earlier, size_t later,
                                           size_t figure)
{
    return study_judge(findings, earlier, later, figure);
}

size_t study_differences(const struct study_findings *findings, size_t variant,
                         struct setting_difference **list, struct arena *arena)
{
    size_t kept = 0, count = differences_list(findings->sides[0].first->header,
                                              findings->sides[variant].first->header, list, arena);
    for (size_t i = 0; i < count; i++)
        if (!difference_is_drift(&(*list)[i]))
            (*list)[kept++] = (*list)[i];
    return kept;
}

// Goes by the noisiest pair of variants, because the best must beat every other.
static void advise_on_repeats(struct study_findings *findings)
{
    struct conclusion *conclusion = &findings->conclusion;
    struct estimate noisiest = {0};
    for (size_t later = 1; later < findings->count; later++) {
        for (size_t earlier = 0; earlier < later; earlier++) {
            struct estimate ratio = paired_ratio(findings, earlier, later, conclusion->figure);
            if (ratio.freedom >= 1 && ratio.variance >= noisiest.variance)
                noisiest = ratio;
        }
    }
    size_t needed = findings->repeats_needed = pairs_to_show(
        noisiest, SETTLED_CHANGE, shared_confidence(sharers(findings, conclusion->figure)));
    const char *advice = "These rounds would probably have shown";
    if (needed == 0)
        advice = "The runs vary too much: only about a thousand repeats or more would settle";
    else if (needed > findings->round_count)
        advice = arena_format(&findings->arena, "About %zu repeats in all would settle", needed);
    conclusion->reasons = arena_format(&findings->arena, "%s %s a %g%% difference.",
                                       conclusion->reasons, advice, 100 * SETTLED_CHANGE);
}

const char *study_warning_of_before(const struct study_outline *outline, struct arena *arena)
{
    const char *with = NULL, *without = NULL;
    for (size_t i = outline->variant_count; i-- > 0;)
        *(outline->variants[i].has_before ? &with : &without) = outline->variants[i].name;
    if (!with || !without)
        return NULL;
    return arena_format(arena,
                        "Variant %s has a \"before\" command and %s has none, so what the command "
                        "changes stays for later runs of both. Give every variant one that sets "
                        "up what it needs, or before = true if it needs nothing.",
                        with, without);
}

// Adds the round to every side, or says why it cannot count.
static bool take_round(struct study_findings *findings, size_t round, struct error *error)
{
    const struct study_outline *outline = findings->outline;
    for (size_t i = 0; i < findings->count; i++) {
        const char *folder = arena_format(&findings->arena, "%s/%s/run-%zu", outline->folder,
                                          outline->variants[i].name, round);
        findings->sides[i].folders[findings->round_count] = folder;
        if (access(folder, F_OK) != 0)
            return error_set(error, "%s has not run", outline->variants[i].name);
        if (!side_run_is_whole(folder, error))
            return false;
    }
    findings->rounds[findings->round_count++] = round;
    return true;
}

static bool load_variants(struct study_findings *findings, struct error *error)
{
    const struct study_outline *outline = findings->outline;
    struct arena *arena = &findings->arena;
    const char **paths = arena_new(arena, findings->count, sizeof *paths);
    for (size_t i = 0; i < findings->count; i++) {
        const char *name = outline->variants[i].name;
        paths[i] = arena_format(arena, "%s/%s", outline->folder, name);
        findings->sides[i].label = text_make_printable(arena_text(arena, name), false);
        findings->sides[i].folders = arena_new(arena, outline->rounds, sizeof(char *));
    }
    const char **left_out = arena_new(arena, outline->rounds, sizeof *left_out);
    size_t left_count = 0;
    for (size_t round = 1; round <= outline->rounds; round++)
        if (!take_round(findings, round, error))
            left_out[left_count++] = text_make_printable(
                arena_format(arena, "Round %zu is left out: %s.", round, error->message), false);
    if (findings->round_count == 0)
        return error_wrap(error, "no round is complete, so there is nothing to compare yet");
    for (size_t i = 0; i < findings->count; i++)
        findings->sides[i].run_count = findings->round_count;
    if (!sides_load(findings->sides, paths, findings->count, error))
        return false;

    const char **of_sides;
    size_t count = sides_warnings(findings->sides, findings->count, &of_sides, arena);
    findings->warning_count = count + left_count;
    findings->warnings = arena_new(arena, findings->warning_count + 1, sizeof(char *));
    for (size_t i = 0; i < findings->warning_count; i++)
        findings->warnings[i] = i < count ? of_sides[i] : left_out[i - count];
    const char *of_before = study_warning_of_before(outline, arena);
    if (of_before)
        findings->warnings[findings->warning_count++] = of_before;
    return true;
}

bool study_findings_make(struct study_findings *findings, const struct study_outline *outline,
                         struct error *error)
{
    struct arena *arena = &findings->arena;
    findings->outline = outline;
    findings->count = outline->variant_count;
    findings->sides = arena_new(arena, findings->count, sizeof *findings->sides);
    findings->rounds = arena_new(arena, outline->rounds, sizeof *findings->rounds);
    if (!load_variants(findings, error))
        return false;
    findings->figures = findings->sides->list.items;
    for (size_t figure = 0; figure < findings->sides->list.count; figure++)
        findings->detail_count += study_is_detail(findings, figure);
    findings->conclusion = conclusion_draw(
        &(struct contest){findings->count, findings->sides, judge_variants, findings}, arena);
    if (findings->conclusion.is_open)
        advise_on_repeats(findings);
    else if (findings->round_count == 1)
        findings->conclusion.reasons =
            arena_format(arena, "%s One round gives no interval; use --repeat 3 or more.",
                         findings->conclusion.reasons);
    return true;
}

void study_findings_fini(struct study_findings *findings)
{
    for (size_t i = 0; i < findings->count; i++)
        side_fini(&findings->sides[i]);
    arena_clear(&findings->arena);
}
