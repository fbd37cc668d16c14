#include "controller/compare/conclusion.h"

#include "common/measure/rate.h"
#include "controller/compare/wording.h"
#include "controller/journal/result_values.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

// The side that leads in the deciding figure does not win if another of its figures is worse by
// this factor. If its median latency is worse too, the factor is multiplied by that loss.
#define HIDDEN_LOSS_FACTOR 2.0

enum {
    MOST_SPELLED_OUT = 3, // a sentence gives values for this many changes, and only names the rest
};

struct reasoning {
    const struct contest *contest;
    size_t leader;
    const char *sentence; // the conclusion's opening sentence, which `reasons` must not repeat
    struct text reasons;
    struct arena *arena;
};

static bool higher_is_better(const struct contest *contest, size_t figure)
{
    return contest->figures[figure].figure.row->higher_is_better;
}

static double loss_factor(const struct contest *contest, size_t base, size_t side, size_t figure)
{
    struct judged_change judged = contest_judge(contest, base, side, figure);
    return change_loss_factor(&judged, higher_is_better(contest, figure));
}

// Describes the change in one figure, always from the earlier side to the later one, as the tables
// do. The sides are named only if neither is the baseline.
static const char *describe_change(const struct reasoning *reasoning, size_t one, size_t other,
                                   size_t figure)
{
    const struct contest *contest = reasoning->contest;
    size_t base = MIN(one, other), side = MAX(one, other);
    struct judged_change judged = contest_judge(contest, base, side, figure);
    const char *words = change_in_words(
        &contest->figures[figure], contest_value(contest, base, figure),
        base > 0 ? contest->sides[base].label : NULL, contest_value(contest, side, figure),
        base > 0 ? contest->sides[side].label : NULL, reasoning->arena);
    if (judged.judgement == TOO_NOISY && figure != contest->deciding)
        return arena_format(reasoning->arena, "%s, though the runs are too noisy to be sure",
                            words);
    if (judged.judgement == NOT_JUDGED || figure != contest->deciding)
        return words;
    return arena_format(reasoning->arena, "%s (%s; 95%% interval: %s)", words,
                        comparison_change_text(judged.difference.change).text,
                        interval_text(judged.difference).text);
}

// Describes the change in one figure so that it always names a side, as in "with index, checkout's
// p90 fell from 128 ms to 6.00 ms".
static const char *describe(const struct reasoning *reasoning, size_t one, size_t other,
                            size_t figure)
{
    const char *change = describe_change(reasoning, one, other, figure);
    return MIN(one, other) > 0
               ? change
               : arena_format(reasoning->arena, "with %s, %s",
                              reasoning->contest->sides[MAX(one, other)].label, change);
}

// A side that fell behind its rate cannot win on latency, because its latencies cover only the work
// that it got to.
static bool may_win(const struct contest *contest, size_t side)
{
    return contest->figures[contest->deciding].figure.row->unit != IN_MICROSECONDS ||
           contest->sides[side].troubles.behind_runs == 0;
}

// The side whose deciding figure looks best, clearly or not; `count` if none may win.
static size_t find_leader(const struct contest *contest)
{
    size_t leader = contest->count;
    for (size_t side = 0; side < contest->count; side++)
        if (may_win(contest, side) &&
            (leader == contest->count || loss_factor(contest, leader, side, contest->deciding) < 1))
            leader = side;
    return leader;
}

// Whether the other side fell behind in every run, at a rate no higher than the one that the leader
// kept up with.
static bool wins_by_keeping_up(const struct contest *contest, size_t leader, size_t other)
{
    const struct side *loser = &contest->sides[other];
    const Pb__Rate *rate = side_leading_group(&contest->sides[leader])->workload->rate;
    const Pb__Rate *lost = side_leading_group(loser)->workload->rate;
    return !may_win(contest, other) && loser->troubles.behind_runs == loser->run_count && rate &&
           lost && rate_peak_tps(rate) >= rate_peak_tps(lost);
}

static bool is_loss(const struct contest *contest, size_t base, size_t side, size_t figure)
{
    if (contest->figures[figure].rank != FIGURE_MAIN && !contest_is_key_figure(contest, figure))
        return false;
    struct judged_change judged = contest_judge(contest, base, side, figure);
    return judged.judgement == WORSE ||
           change_is_suspect(&judged, higher_is_better(contest, figure));
}

// The figures in which one side is worse than another, the largest loss first. Each latency appears
// with only one percentile: the p90, unless another one lost far more.
struct losses {
    size_t count;
    struct loss {
        size_t figure;
        double factor;
    } * items;
};

static int by_factor(const void *left, const void *right)
{
    double a = ((const struct loss *)left)->factor, b = ((const struct loss *)right)->factor;
    return (a < b) - (a > b);
}

static bool are_of_one_latency(const struct listed_figure *a, const struct listed_figure *b)
{
    return a->figure.row == &latency_row && b->figure.row == &latency_row &&
           a->figure.type == b->figure.type && a->stage == b->stage &&
           a->figure.event == b->figure.event;
}

static double prominence(const struct contest *contest, struct loss loss)
{
    return (contest->figures[loss.figure].figure.statistic == 90 ? 1.5 : 1) * log(loss.factor);
}

static struct losses find_losses(const struct reasoning *reasoning, size_t base, size_t side)
{
    const struct contest *contest = reasoning->contest;
    struct losses losses = {
        0, arena_new(reasoning->arena, contest->figure_count, sizeof(struct loss))};
    for (size_t figure = 0; figure < contest->figure_count; figure++) {
        if (!is_loss(contest, base, side, figure))
            continue;
        struct loss loss = {figure, loss_factor(contest, base, side, figure)};
        struct loss *last = losses.count > 0 ? &losses.items[losses.count - 1] : NULL;
        if (!last ||
            !are_of_one_latency(&contest->figures[last->figure], &contest->figures[figure]))
            losses.items[losses.count++] = loss;
        else if (prominence(contest, loss) > prominence(contest, *last))
            *last = loss;
    }
    size_t kept = 0;
    for (size_t i = 0; i < losses.count; i++)
        if (losses.items[i].figure != contest->deciding)
            losses.items[kept++] = losses.items[i];
    losses.count = kept;
    qsort(losses.items, losses.count, sizeof *losses.items, by_factor);
    return losses;
}

// Adds a sentence that begins with `opening` and lists the figures in which `side` is worse than
// `base`. It adds nothing if there are none.
static void add_losses(struct reasoning *reasoning, size_t base, size_t side, const char *opening)
{
    struct losses losses = find_losses(reasoning, base, side);
    size_t count = 0;
    for (const struct loss *loss = losses.items; loss && loss < losses.items + losses.count;
         loss++) {
        const char *clause = describe_change(reasoning, base, side, loss->figure);
        if (strstr(reasoning->sentence, clause))
            continue;
        if (count < MOST_SPELLED_OUT)
            text_add(&reasoning->reasons, "%s%s", count == 0 ? opening : "; ", clause);
        else
            text_add(&reasoning->reasons, "%s%s",
                     count == MOST_SPELLED_OUT ? "; the same goes for " : ", ",
                     reasoning->contest->figures[loss->figure].subject);
        count++;
    }
    text_add(&reasoning->reasons, "%s", count > 0 ? ". " : "");
}

static void add_trouble(struct reasoning *reasoning, size_t base, size_t side)
{
    const struct side *sides = reasoning->contest->sides;
    const char *trouble =
        troubles_beyond(sides[side].troubles, sides[base].troubles, reasoning->arena);
    if (trouble && (side != reasoning->leader || !strstr(reasoning->sentence, trouble)))
        text_add(&reasoning->reasons, "Unlike %s, %s %s. ", sides[base].label, sides[side].label,
                 trouble);
}

// Adds sentences on how `side` differs from `base`: the stalls or failures that only one of them
// had, and the figures that got worse or better.
static void add_changes(struct reasoning *reasoning, size_t base, size_t side)
{
    const char *label = reasoning->contest->sides[side].label;
    add_trouble(reasoning, base, side);
    add_trouble(reasoning, side, base);
    add_losses(reasoning, base, side, arena_format(reasoning->arena, "Worse with %s: ", label));
    add_losses(reasoning, side, base, arena_format(reasoning->arena, "Better with %s: ", label));
}

// Returns a clause on why the leader should not be called better than the other side, or NULL.
// Higher throughput raises all latencies together, so a latency counts against the leader only if
// it rose much more than the median did.
static const char *find_objection(const struct reasoning *reasoning, size_t other)
{
    const struct contest *contest = reasoning->contest;
    const struct side *leader = &contest->sides[reasoning->leader];
    const char *trouble =
        troubles_beyond(leader->troubles, contest->sides[other].troubles, reasoning->arena);
    if (trouble)
        return arena_format(reasoning->arena, "it %s", trouble);
    double general =
        fmax(1, loss_factor(contest, other, reasoning->leader, leader->list.key_figures[1]));
    for (size_t figure = 0; figure < contest->figure_count; figure++)
        if (is_loss(contest, other, reasoning->leader, figure) &&
            loss_factor(contest, other, reasoning->leader, figure) >= HIDDEN_LOSS_FACTOR * general)
            return describe(reasoning, other, reasoning->leader, figure);
    return NULL;
}

// How the side with the best value of the deciding figure compares with the other sides.
struct standing {
    size_t wins;
    size_t ties; // sides whose change could be judged, but which the leader does not clearly beat
    bool is_too_noisy;
    size_t rival; // the closest side that the leader does not beat, or else the runner-up
    const char *objection;
};

static struct standing find_standing(const struct reasoning *reasoning)
{
    const struct contest *contest = reasoning->contest;
    struct standing standing = {.rival = reasoning->leader == 0};
    double nearest = -INFINITY;
    for (size_t other = 0; other < contest->count; other++) {
        if (other == reasoning->leader)
            continue;
        struct judged_change judged =
            contest_judge(contest, other, reasoning->leader, contest->deciding);
        bool wins =
            judged.judgement == BETTER || wins_by_keeping_up(contest, reasoning->leader, other);
        standing.wins += wins;
        standing.ties += !wins && judged.judgement != NOT_JUDGED;
        standing.is_too_noisy |= !wins && judged.judgement == TOO_NOISY;
        double nearness =
            fmin(change_loss_factor(&judged, higher_is_better(contest, contest->deciding)), 1) -
            wins;
        if (nearness > nearest) {
            nearest = nearness;
            standing.rival = other;
        }
        if (!standing.objection && !contest->sides->list.chosen)
            standing.objection = find_objection(reasoning, other);
    }
    return standing;
}

static const char *announce_winner(struct reasoning *reasoning, size_t rival)
{
    const struct contest *contest = reasoning->contest;
    const char *label = contest->sides[reasoning->leader].label;
    const char *rank = contest->count == 2 ? "better" : "best";
    if (contest_judge(contest, rival, reasoning->leader, contest->deciding).judgement != BETTER)
        return arena_format(reasoning->arena, "%s is %s: it kept up with the rate, and %s did not.",
                            label, rank, contest->sides[rival].label);
    const char *change = describe_change(reasoning, rival, reasoning->leader, contest->deciding);
    if (reasoning->leader == 0)
        return arena_format(reasoning->arena, "%s is %s, since %s is worse: %s.", label, rank,
                            contest->sides[rival].label, change);
    return arena_format(reasoning->arena, "%s is %s: %s%s.", label, rank,
                        contest->count > 2 && rival == 0 ? "against the baseline, " : "", change);
}

static const char *explain_no_judgement(const struct contest *contest, struct arena *arena)
{
    bool is_of_event =
        contest->sides->list.items[contest->deciding].figure.row->form == KEY_OF_EVENT;
    for (size_t side = 0; side < contest->count; side++) {
        struct estimate estimate = contest->sides[side].estimates[contest->deciding];
        if (estimate.value == 0 || isinf(estimate.room_above))
            return arena_format(arena, "No conclusion: with %s, %s is %s.",
                                contest->sides[side].label,
                                contest->figures[contest->deciding].subject,
                                !isinf(estimate.room_above) ? "zero, so no change can be computed"
                                : is_of_event ? "only a lower bound, since its end was not seen"
                                              : "only a lower bound, since work was left undone");
    }
    return arena_format(arena, "No conclusion: there is too little data to judge %s.",
                        contest->figures[contest->deciding].subject);
}

// Describes the largest clear change in any figure between the first side and another, as a clause
// that begins with ", but". Returns "" if there is none.
static const char *largest_other_change(const struct reasoning *reasoning)
{
    const char *clause = "";
    double largest = 0;
    for (size_t i = 2; i < 2 * reasoning->contest->count; i++) {
        size_t side = i / 2;
        struct losses losses =
            i % 2 ? find_losses(reasoning, 0, side) : find_losses(reasoning, side, 0);
        if (losses.count > 0 && losses.items->factor > largest) {
            largest = losses.items->factor;
            clause = arena_format(reasoning->arena, ", but %s",
                                  describe(reasoning, 0, side, losses.items->figure));
        }
    }
    return clause;
}

static const char *announce_tie(struct reasoning *reasoning, struct standing standing)
{
    const struct contest *contest = reasoning->contest;
    const char *subject = contest->figures[contest->deciding].subject;
    const char *other = largest_other_change(reasoning);
    bool is_behind =
        contest_judge(contest, standing.rival, reasoning->leader, contest->deciding).judgement ==
        WORSE;
    text_add(&reasoning->reasons, "%s: %s. ",
             is_behind ? "A side that did not keep up cannot win on latency"
                       : "This change could be due to chance",
             describe(reasoning, standing.rival, reasoning->leader, contest->deciding));
    if (is_behind)
        return "No overall winner.";
    if (standing.is_too_noisy)
        return arena_format(reasoning->arena,
                            "The runs are too noisy to tell which is better in %s%s.", subject,
                            other);
    if (contest->count > 2)
        return arena_format(reasoning->arena, "No variant is clearly best in %s%s.", subject,
                            other);
    return arena_format(reasoning->arena, "No clear difference in %s between %s and %s%s.", subject,
                        contest->sides[0].label, contest->sides[1].label, other);
}

// Describes how each side differs from the first, and the leader from its rival. Returns whether
// the leader is worse than any other side in anything.
static bool add_all_changes(struct reasoning *reasoning, size_t rival)
{
    const struct contest *contest = reasoning->contest;
    size_t leader = reasoning->leader;
    bool has_lost = false;
    for (size_t side = 1; side < contest->count; side++) {
        enum judgement judgement = contest_judge(contest, 0, side, contest->deciding).judgement;
        bool is_told = (side == leader && rival == 0) || (side == rival && leader == 0);
        if (!is_told && (judgement == BETTER || judgement == WORSE))
            text_add(&reasoning->reasons, "With %s, %s. ", contest->sides[side].label,
                     describe_change(reasoning, 0, side, contest->deciding));
        add_changes(reasoning, 0, side);
    }
    if (leader > 0 && leader < contest->count && rival > 0)
        add_losses(reasoning, rival, leader,
                   arena_format(reasoning->arena, "Worse with %s: ", contest->sides[leader].label));
    for (size_t other = 0; leader < contest->count && other < contest->count; other++)
        has_lost |=
            other != leader && (find_losses(reasoning, other, leader).count > 0 ||
                                troubles_beyond(contest->sides[leader].troubles,
                                                contest->sides[other].troubles, reasoning->arena));
    return has_lost;
}

static void conclude_from_sound_runs(struct conclusion *conclusion, struct reasoning *reasoning)
{
    const struct contest *contest = reasoning->contest;
    size_t leader = reasoning->leader = find_leader(contest);
    struct standing standing =
        leader < contest->count ? find_standing(reasoning) : (struct standing){0};
    if (leader == contest->count) {
        conclusion->sentence =
            "No conclusion: none kept up with its rate, so latency cannot decide.";
    } else if (standing.wins == contest->count - 1 && standing.objection) {
        conclusion->tone = TONE_CAUTION;
        conclusion->sentence =
            arena_format(reasoning->arena, "No overall winner: %s leads in %s, but %s.",
                         contest->sides[leader].label, contest->figures[contest->deciding].subject,
                         standing.objection);
        text_add(&reasoning->reasons, "Its lead: %s. ",
                 describe(reasoning, standing.rival, leader, contest->deciding));
    } else if (standing.wins == contest->count - 1) {
        conclusion->best = &contest->sides[leader];
        conclusion->sentence = announce_winner(reasoning, standing.rival);
    } else if (standing.ties == 0) {
        conclusion->sentence = explain_no_judgement(contest, reasoning->arena);
    } else {
        conclusion->is_open = true;
        conclusion->sentence = announce_tie(reasoning, standing);
    }
    reasoning->sentence = conclusion->sentence;
    if (contest->sides->has_other_types)
        text_add(&reasoning->reasons,
                 "They ran different scripts, so their overall figures measure different work. ");
    size_t length = reasoning->reasons.length;
    bool has_lost = add_all_changes(reasoning, standing.rival);
    if (conclusion->best)
        conclusion->tone = has_lost ? TONE_CAUTION : TONE_GOOD;
    else if (reasoning->reasons.length > length || standing.is_too_noisy ||
             *largest_other_change(reasoning))
        conclusion->tone = TONE_CAUTION;
    text_add(&reasoning->reasons, "%s",
             standing.wins == contest->count - 1 && standing.objection
                 ? "Choose the figure that matters most with --decide."
                 : contest->why_deciding);
}

// Returns false, and writes the conclusion, if a run is unsound or a side's runs differ in their
// settings.
static bool check_runs(struct conclusion *conclusion, struct reasoning *reasoning)
{
    const struct contest *contest = reasoning->contest;
    const struct side *unlike = NULL;
    const char *unsound = NULL;
    for (const struct side *side = contest->sides + contest->count; side-- > contest->sides;) {
        unlike = side->has_differing_runs ? side : unlike;
        if (side->unsoundness)
            unsound = unsound ? arena_format(reasoning->arena, "%s and of %s", side->label, unsound)
                              : side->label;
    }
    if (unsound) {
        conclusion->sentence =
            arena_format(reasoning->arena, "No conclusion: a run of %s is unsound.", unsound);
        text_add(&reasoning->reasons, "Its figures cannot be trusted. Remove the cause named in "
                                      "the warning, and run it again.");
    } else if (unlike) {
        conclusion->sentence = arena_format(
            reasoning->arena,
            "No conclusion: the runs of %s differ from each other in their tables or settings.",
            unlike->label);
        text_add(&reasoning->reasons,
                 "Something changed between them, so they are not repeats of one experiment. Undo "
                 "that change, and measure again in a new folder.");
    }
    conclusion->tone = unsound || unlike ? TONE_BAD : TONE_NEUTRAL;
    return !unsound && !unlike;
}

struct conclusion conclusion_draw(const struct contest *contest, struct arena *arena)
{
    struct conclusion conclusion = {0};
    struct reasoning reasoning = {contest, .arena = arena};
    if (check_runs(&conclusion, &reasoning))
        conclude_from_sound_runs(&conclusion, &reasoning);
    conclusion.reasons = arena_text(arena, reasoning.reasons.bytes);
    free(reasoning.reasons.bytes);
    return conclusion;
}

void conclusion_add_to_document(struct document *document, const struct conclusion *conclusion)
{
    document_banner(document, conclusion->tone, conclusion->sentence, "%s", conclusion->reasons);
}

void conclusion_put(json_t *root, const struct conclusion *conclusion,
                    const struct contest *contest)
{
    struct arena arena = {0};
    put_text(root, "conclusion",
             arena_format(&arena, "%s %s", conclusion->sentence, conclusion->reasons));
    put_text(root, "best", conclusion->best ? conclusion->best->label : NULL);
    put_text(root, "decided_by", contest->figures[contest->deciding].key);
    arena_clear(&arena);
}
