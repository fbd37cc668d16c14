#include "controller/compare/gate.h"

#include "controller/compare/wording.h"
#include "controller/journal/result_values.h"

#include <math.h>
#include <stdlib.h>

enum {
    // A sentence spells out this many figures, and only names or counts the rest.
    MOST_SPELLED_OUT = 3
};

enum gate_outcome {
    GATE_WORSE,
    GATE_SUSPECT,
    GATE_UNBOUNDED,
    GATE_DOUBTFUL, // this outcome and those after it pass --fail-if-worse
    GATE_TOO_NOISY,
    GATE_NOT_JUDGED,
    GATE_PASSED,
};

static bool is_loss_beyond_limit(const struct gate *gate, double change, bool higher_is_better)
{
    return (higher_is_better ? -100 : 100) * change > gate->limit_percent;
}

static enum gate_outcome judge_figure(const struct gate *gate, const struct gated_figure *figure)
{
    bool higher_is_better = figure->listed->figure.row->higher_is_better;
    const struct judged_change *judged = &figure->judged;
    bool is_beyond = is_loss_beyond_limit(gate, judged->difference.change, higher_is_better);
    if (is_beyond && judged->judgement == WORSE)
        return GATE_WORSE;
    if (is_beyond && change_is_suspect(judged, higher_is_better))
        return GATE_SUSPECT;
    // The candidate left work undone, so its latency is only a lower bound and could be any amount
    // worse. That fails, unless the baseline's is a lower bound too and the candidate's is within
    // the limit of it.
    if (!higher_is_better && isinf(figure->after.most) && figure->before.least > 0 &&
        (is_beyond || !isinf(figure->before.most)))
        return GATE_UNBOUNDED;
    bool looks_large = change_loss_factor(judged, higher_is_better) >= LARGE_LOSS_FACTOR;
    if (judged->judgement == NOT_JUDGED && !(is_beyond && looks_large))
        return GATE_NOT_JUDGED;
    if (is_beyond)
        return GATE_DOUBTFUL;
    double worst_change = higher_is_better ? judged->difference.low : judged->difference.high;
    return judged->judgement == TOO_NOISY && judged->difference.has_interval &&
                   is_loss_beyond_limit(gate, worst_change, higher_is_better)
               ? GATE_TOO_NOISY
               : GATE_PASSED;
}

// Adds a sentence that lists the figures with that outcome, and returns how many there are.
static size_t add_sentence(struct text *note, const struct gate *gate, enum gate_outcome outcome,
                           const char *opening, struct arena *arena)
{
    size_t count = 0;
    bool only_names = outcome == GATE_TOO_NOISY || outcome == GATE_NOT_JUDGED;
    for (const struct gated_figure *each = gate->figures; each < gate->figures + gate->count;
         each++) {
        if (judge_figure(gate, each) != outcome)
            continue;
        if (only_names) {
            if (count++ < MOST_SPELLED_OUT)
                text_add(note, "%s%s", count > 1 ? ", " : opening, each->listed->title);
            continue;
        }
        if (count >= MOST_SPELLED_OUT) {
            text_add(note, "%s%s", count++ > MOST_SPELLED_OUT ? ", " : ". The same goes for ",
                     each->listed->title);
            continue;
        }
        text_add(note, "%s%s", count++ > 0 ? "; " : opening,
                 change_in_words(each->listed, each->before, NULL, each->after, NULL, arena));
        if (outcome == GATE_WORSE || outcome == GATE_DOUBTFUL)
            text_add(note, " (%s)", comparison_change_text(each->judged.difference.change).text);
    }
    if (only_names && count > MOST_SPELLED_OUT)
        text_add(note, " and %zu more", count - MOST_SPELLED_OUT);
    text_add(note, "%s", count > 0 ? ". " : "");
    return count;
}

void gate_apply(struct gate *gate, struct arena *arena)
{
    struct text note = {0};
    size_t failed = add_sentence(
        &note, gate, GATE_WORSE,
        arena_format(arena, "%s is clearly worse than %s, by more than %g%%: ", gate->candidate,
                     gate->baseline, gate->limit_percent),
        arena);
    failed += add_sentence(
        &note, gate, GATE_SUSPECT,
        "These losses are too large to pass, although the runs are too noisy to be sure of them: ",
        arena);
    failed += add_sentence(
        &note, gate, GATE_UNBOUNDED,
        arena_format(arena, "%s left so much work undone that it could be any amount worse: ",
                     gate->candidate),
        arena);
    const char *trouble = troubles_beyond(gate->troubles, gate->baseline_troubles, arena);
    if (trouble)
        gate->trouble =
            arena_format(arena, "Unlike %s, %s %s.", gate->baseline, gate->candidate, trouble);
    const char *others[] = {gate->trouble, gate->flaw};
    for (size_t i = 0; i < ARRAY_LENGTH(others); i++)
        if (others[i])
            text_add(&note, "%s ", others[i]);
    gate->has_failed = failed > 0 || trouble || gate->flaw;
    if (!gate->has_failed) {
        text_add(&note, "No figure of %s is clearly worse than in %s by more than %g%%. ",
                 gate->candidate, gate->baseline, gate->limit_percent);
        gate->has_doubts =
            add_sentence(
                &note, gate, GATE_DOUBTFUL,
                "These losses may be only noise, and more or longer runs would tell: ", arena) > 0;
        gate->has_doubts |=
            add_sentence(&note, gate, GATE_TOO_NOISY,
                         "These figures are so noisy that they could hide a larger loss: ", arena) >
            0;
    }
    if (!gate->flaw)
        add_sentence(
            &note, gate, GATE_NOT_JUDGED,
            "Not judged, because there are too few samples or only a lower bound: ", arena);
    gate->note = arena_text(arena, text_trim(note.bytes));
    free(note.bytes);
}

bool gate_fails_figure(const struct gate *gate, const struct listed_figure *listed)
{
    for (size_t i = 0; gate && i < gate->count; i++)
        if (gate->figures[i].listed == listed)
            return judge_figure(gate, &gate->figures[i]) < GATE_DOUBTFUL;
    return false;
}

void gate_add_to_document(struct document *document, const struct gate *gate)
{
    if (!gate)
        return;
    bool has_judged = false;
    for (size_t i = 0; i < gate->count; i++)
        has_judged |= gate->figures[i].judged.judgement != NOT_JUDGED;
    if (gate->has_failed)
        document_banner(document, TONE_BAD, "Failed.", "%s", gate->note);
    else
        document_banner(document, has_judged && !gate->has_doubts ? TONE_GOOD : TONE_CAUTION,
                        !has_judged        ? "Not judged."
                        : gate->has_doubts ? "Passed, with doubts."
                                           : "Passed.",
                        "%s", gate->note);
}

void gate_add_case(struct junit *junit, const char *suite, const struct gate *gate)
{
    if (gate)
        junit_add(junit, suite, "stalls, backlog and failures",
                  gate->trouble ? JUNIT_FAILED : JUNIT_PASSED, gate->trouble);
}

json_t *gate_json(const struct gate *gate)
{
    if (!gate)
        return json_null();
    json_t *object = json_object();
    put_number(object, "limit_percent", gate->limit_percent);
    put_flag(object, "passed", !gate->has_failed);
    put_flag(object, "exceeded", gate->has_failed);
    put_text(object, "note", gate->note);
    json_t *failed = put_array(object, "failed");
    for (size_t i = 0; i < gate->count; i++)
        if (gate_fails_figure(gate, gate->figures[i].listed))
            json_array_append_new(failed, json_string(gate->figures[i].listed->key));
    return object;
}
