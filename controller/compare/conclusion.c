#include "controller/compare/conclusion.h"

#include "controller/journal/result_values.h"

#include <math.h>
#include <stdlib.h>

size_t deciding_figure(const struct side *sides, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!summary_latency_includes_queue(sides[i].first))
            return THROUGHPUT_FIGURE;
    return sides->list.headline[HEADLINE_P90];
}

// `side` against `base`, whichever came first.
static struct judged_change judge(const struct contest *contest, size_t base, size_t side,
                                  size_t figure)
{
    if (base < side)
        return contest->judge(contest->context, base, side, figure);
    return judged_change_reversed(contest->judge(contest->context, side, base, figure));
}

// The side whose figure looks best, clearly or not.
static size_t find_leader(const struct contest *contest, size_t figure)
{
    size_t leader = 0;
    for (size_t side = 1; side < contest->count; side++) {
        double change = judge(contest, leader, side, figure).difference.change;
        if (contest->sides->list.items[figure].figure.row->higher_is_better ? change > 0
                                                                            : change < 0)
            leader = side;
    }
    return leader;
}

// Adds "+5.0% against a, +7.1% against b" for the sides against which `side` has that judgement.
static size_t list_changes(struct text *list, const struct contest *contest, size_t side,
                           size_t figure, enum judgement judgement)
{
    size_t count = 0;
    for (size_t base = 0; base < contest->count; base++) {
        if (base == side)
            continue;
        struct judged_change judged = judge(contest, base, side, figure);
        if (judged.judgement != judgement)
            continue;
        text_add(list, "%s%s against %s (%s)", count++ > 0 ? ", " : "",
                 comparison_change_text(judged.difference.change).text, contest->sides[base].label,
                 interval_text(judged.difference).text);
    }
    return count;
}

// Adds a sentence for each figure in which `side` is clearly worse, and returns how many.
static size_t add_losses(struct text *reasons, const struct contest *contest, size_t side,
                         size_t except_figure)
{
    struct text losses = {0};
    size_t count = 0;
    for (size_t i = 0; i < HEADLINE_FIGURES; i++) {
        size_t figure = contest->sides->list.headline[i];
        struct text list = {0};
        if (figure != except_figure && list_changes(&list, contest, side, figure, WORSE) > 0)
            text_add(&losses, "%s%s, %s", count++ > 0 ? "; in " : "",
                     contest->sides->list.items[figure].title, list.bytes);
        free(list.bytes);
    }
    if (count > 0)
        text_add(reasons, "But %s is clearly worse in %s. ", contest->sides[side].label,
                 losses.bytes);
    free(losses.bytes);
    return count;
}

static void conclude_from_sound_runs(struct conclusion *conclusion, struct text *reasons,
                                     const struct contest *contest, struct arena *arena)
{
    size_t figure = conclusion->figure, others = contest->count - 1;
    const char *title = contest->sides->list.items[figure].title;
    size_t leader = find_leader(contest, figure);
    const char *label = contest->sides[leader].label;
    struct text wins = {0}, ties = {0};
    size_t won = list_changes(&wins, contest, leader, figure, BETTER);
    size_t tied = list_changes(&ties, contest, leader, figure, NO_CLEAR_DIFFERENCE);
    if (won == others) {
        conclusion->best = &contest->sides[leader];
        conclusion->sentence = arena_format(arena, "%s is %s: its %s is %s.", label,
                                            others == 1 ? "better" : "best", title, wins.bytes);
        bool loses = add_losses(reasons, contest, leader, figure) > 0;
        conclusion->tone = loses ? TONE_CAUTION : TONE_GOOD;
    } else if (tied == 0) {
        bool has_bound = false;
        for (size_t side = 0; side < contest->count; side++)
            has_bound |= isinf(contest->sides[side].estimates[figure].room_above);
        conclusion->sentence = arena_format(
            arena,
            has_bound ? "No conclusion: work was left undone, so %s is only a lower bound."
                      : "No conclusion: there is too little data to judge %s.",
            title);
    } else {
        conclusion->is_open = true;
        conclusion->sentence =
            others == 1 ? arena_format(arena, "No clear difference in %s between %s and %s.", title,
                                       contest->sides[0].label, contest->sides[1].label)
                        : arena_format(arena, "No variant is clearly best in %s.", title);
        if (won > 0)
            text_add(reasons, "%s is clearly better than some: %s. ", label, wins.bytes);
        text_add(reasons, "Chance could explain the lead of %s: %s. ", label, ties.bytes);
        for (size_t side = 0; side < contest->count; side++)
            if (others == 1 || side == leader)
                add_losses(reasons, contest, side, figure);
    }
    free(wins.bytes);
    free(ties.bytes);
}

struct conclusion conclusion_draw(const struct contest *contest, struct arena *arena)
{
    struct conclusion conclusion = {.figure = deciding_figure(contest->sides, contest->count),
                                    .tone = TONE_NEUTRAL};
    struct text unsound = {0}, reasons = {0};
    for (size_t i = 0; i < contest->count; i++)
        if (contest->sides[i].unsoundness)
            text_add(&unsound, "%s%s", unsound.length > 0 ? " and of " : "",
                     contest->sides[i].label);
    if (unsound.length > 0) {
        conclusion.tone = TONE_BAD;
        conclusion.sentence =
            arena_format(arena, "No conclusion: a run of %s is unsound.", unsound.bytes);
        text_add(&reasons, "Remove the cause, and run it again.");
    } else {
        conclude_from_sound_runs(&conclusion, &reasons, contest, arena);
        text_add(&reasons, conclusion.figure == THROUGHPUT_FIGURE
                               ? "Throughput decides."
                               : "Latency decides, because the offered load fixes the throughput.");
    }
    conclusion.reasons = arena_text(arena, reasons.bytes);
    free(unsound.bytes);
    free(reasons.bytes);
    return conclusion;
}

void conclusion_add_to_document(struct document *document, const struct conclusion *conclusion)
{
    document_banner(document, conclusion->tone, conclusion->sentence, "%s", conclusion->reasons);
}

void conclusion_put(json_t *root, const struct conclusion *conclusion, const struct side *first)
{
    struct arena arena = {0};
    put_text(root, "conclusion",
             arena_format(&arena, "%s %s", conclusion->sentence, conclusion->reasons));
    put_text(root, "best", conclusion->best ? conclusion->best->label : NULL);
    put_text(root, "decided_by", first->list.items[conclusion->figure].key);
    arena_clear(&arena);
}

enum tone judgement_tone(enum judgement judgement)
{
    if (judgement == BETTER)
        return TONE_GOOD;
    return judgement == WORSE ? TONE_BAD : TONE_NEUTRAL;
}

void judgement_add_tile(struct document *document, const char *name,
                        const struct judged_change *judged)
{
    if (judged->judgement == NOT_JUDGED)
        document_tile(document, name, "Not judged", "%s",
                      judged->difference.has_interval ? "only a lower bound is known"
                                                      : "too little data");
    else if (judged->judgement == NO_CLEAR_DIFFERENCE)
        document_tile(document, name, "Not clear", "%s", interval_text(judged->difference).text);
    else
        document_tile(document, name, comparison_change_text(judged->difference.change).text,
                      "%s: %s", judgement_name(judged->judgement),
                      interval_text(judged->difference).text);
}

struct short_text interval_text(struct difference difference)
{
    struct short_text result = {"too wide to tell"};
    bool spans_zero = difference.low < 0 && difference.high > 0;
    if (spans_zero && (difference.low < -0.999 || difference.high >= 100))
        return result;
    if (isinf(difference.high) || (difference.low == -1 && difference.high > -1)) {
        snprintf(
            result.text, sizeof result.text, "%.12s or beyond",
            comparison_change_text(isinf(difference.high) ? difference.low : difference.high).text);
        return result;
    }
    snprintf(result.text, sizeof result.text, "%.12s to %.12s",
             comparison_change_text(difference.low).text,
             comparison_change_text(difference.high).text);
    return result;
}

struct short_text comparison_change_text(double change)
{
    struct short_text result = {">+9999%"};
    if (change < 100)
        snprintf(result.text, sizeof result.text, "%+.*f%%", change < 1 ? 1 : 0, 100 * change);
    return result;
}
