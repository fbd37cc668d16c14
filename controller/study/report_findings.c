#include "controller/study/report_findings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    MOST_ADVISED_ROUNDS = 24
};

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

static const char *advise_on_repeats(struct study_findings *findings)
{
    double deviation;
    size_t needed = findings->repeats_needed =
        contest_rounds_to_detect(&findings->contest, SMALLEST_CHANGE_TO_DETECT, &deviation);
    if (needed > 0 && needed <= findings->round_count)
        return arena_format(&findings->arena,
                            "There were enough rounds: a real difference of %g%% would probably "
                            "have been detected.",
                            100 * SMALLEST_CHANGE_TO_DETECT);
    if (needed > 0 && needed <= MOST_ADVISED_ROUNDS)
        return arena_format(
            &findings->arena,
            "To detect a difference as small as %g%%, give the same command with --repeat %zu.",
            100 * SMALLEST_CHANGE_TO_DETECT, roundup(needed, findings->count));
    return arena_format(&findings->arena,
                        "The difference between the variants varies by about %.0f%% from round to "
                        "round, so detecting a difference of %g%% would take too many rounds. "
                        "Lengthen --duration, and keep other work off the machines%s.",
                        100 * deviation, 100 * SMALLEST_CHANGE_TO_DETECT,
                        findings->outline->has_fresh_copies ||
                                findings->sides->first->workload->read_only
                            ? ""
                            : "; --fresh-copy also gives each run the same data");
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
                        "changes stays for later runs of both. To change tables or indexes, use "
                        "prepare-sql with --fresh-copy instead. To change the server, give every "
                        "variant a command that sets the server up for that variant.",
                        with, without);
}

// Warns if a "before" or "prepare-sql" left no recorded difference between the variants. Either it
// did nothing, or it affected both.
static const char *warning_of_no_effect(struct study_findings *findings, size_t variant)
{
    const struct study_variant *variants = findings->outline->variants;
    struct setting_difference *list;
    if (!(variants->has_own_steps || variants[variant].has_own_steps) ||
        study_differences(findings, variant, &list, &findings->arena) > 0)
        return NULL;
    return arena_format(
        &findings->arena,
        "The runs of %s and %s recorded the same settings, tables and indexes. If a "
        "\"before\" or \"prepare-sql\" was meant to change one of those, it had no "
        "effect, or it reached both variants.",
        findings->sides->label, findings->sides[variant].label);
}

// Adds each variant's run of this round to the comparison. Returns false, with the reason, if some
// variant did not finish that run.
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
        findings->sides[i].label = arena_printable(arena, name);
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
    if (!sides_load(findings->sides, paths, findings->count, outline->decide, error))
        return false;

    const char **of_sides;
    size_t count = sides_warnings(findings->sides, findings->count, &of_sides, arena);
    findings->warning_count = count + left_count;
    findings->warnings = arena_new(
        arena, findings->warning_count + outline->remade.count + findings->count, sizeof(char *));
    for (size_t i = 0; i < findings->warning_count; i++)
        findings->warnings[i] = i < count ? of_sides[i] : left_out[i - count];
    for (size_t i = 0; i < outline->remade.count; i++)
        findings->warnings[findings->warning_count++] = outline->remade.items[i];
    for (size_t i = 1; i < findings->count; i++)
        if ((findings->warnings[findings->warning_count] = warning_of_no_effect(findings, i)))
            findings->warning_count++;
    const char *of_before = study_warning_of_before(outline, arena);
    if (of_before)
        findings->warnings[findings->warning_count++] = of_before;
    return true;
}

// How many of the side's first `run_count` runs missed the rule.
static size_t count_misses(const struct side *side, size_t run_count, const char *rule)
{
    size_t count = 0;
    for (const struct side_run *run = side->runs; run < side->runs + run_count; run++) {
        bool has_missed = false;
        for (size_t i = 0; i < run->missed_count; i++)
            has_missed |= strcmp(run->missed[i].rule, rule) == 0;
        count += has_missed;
    }
    return count;
}

// Adds a sentence for each rule that the variant missed, with the value in the first such run.
static void describe_misses(const struct study_findings *findings, const struct side *side,
                            struct text *sentences)
{
    for (size_t run = 0; run < side->run_count; run++) {
        for (size_t i = 0; i < side->runs[run].missed_count; i++) {
            const struct missed_rule *missed = &side->runs[run].missed[i];
            if (count_misses(side, run, missed->rule) == 0)
                text_add(sentences, "%sVariant %s missed %s in %zu of %zu run%s (run-%zu: %s).",
                         sentences->length > 0 ? " " : "", side->label, missed->rule,
                         count_misses(side, side->run_count, missed->rule), side->run_count,
                         text_plural(side->run_count), findings->rounds[run], missed->observed);
        }
    }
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
    findings->contest = contest_make(findings->sides, findings->count, true);
    struct conclusion *conclusion = &findings->conclusion;
    *conclusion = conclusion_draw(&findings->contest, arena);
    if (conclusion->is_open || findings->round_count == 1)
        conclusion->reasons = arena_format(
            arena, "%s %s", conclusion->reasons,
            findings->round_count > 1 ? advise_on_repeats(findings)
                                      : "One round gives no interval; use --repeat 4 or more.");
    struct text misses = {0};
    for (size_t i = 0; i < findings->count; i++)
        describe_misses(findings, &findings->sides[i], &misses);
    findings->missed_rules = misses.length > 0 ? arena_text(arena, misses.bytes) : NULL;
    free(misses.bytes);
    return true;
}

void study_findings_fini(struct study_findings *findings)
{
    for (size_t i = 0; i < findings->count; i++)
        side_fini(&findings->sides[i]);
    arena_clear(&findings->arena);
}
