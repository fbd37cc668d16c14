#include "controller/compare/judgement.h"

#include <math.h>

// A single run cannot show run-to-run noise. If the other side has repeats, assume that the single
// run varies as much as one of those, unless its own noise is larger.
static void share_variance_with_single_run(struct figure_evidence *repeated,
                                           struct figure_evidence *single)
{
    double one_run = repeated->estimate.variance * (double)repeated->runs;
    if (single->runs > 1 || repeated->runs == 1 || one_run <= single->estimate.variance)
        return;
    // Move all the variance to the repeats, so that their degrees of freedom apply to it.
    repeated->estimate.variance += one_run;
    single->estimate.variance = 0;
}

struct difference evidence_difference(struct figure_evidence a, struct figure_evidence b,
                                      double confidence)
{
    share_variance_with_single_run(&a, &b);
    share_variance_with_single_run(&b, &a);
    return difference_between(a.estimate, b.estimate, confidence);
}

// A stall in B widens B's own interval, which can hide the very loss that it caused. If the two
// systems were equal, B would be only as noisy as A, so this tests the change with A's noise on
// both sides.
static struct difference difference_by_noise_of_a(struct figure_evidence a,
                                                  struct figure_evidence b, double confidence)
{
    a.estimate.variance *= 1 + fmax(1, a.seconds / b.seconds);
    b.estimate.variance = 0;
    return difference_between(a.estimate, b.estimate, confidence);
}

static bool excludes_zero(struct difference difference)
{
    return difference.low > 0 || difference.high < 0;
}

double bonferroni_confidence(size_t comparison_count)
{
    return 1 - (1 - CONFIDENCE) / (double)comparison_count;
}

// `is_open_ended` means that the value of one side is a lower bound with no upper limit.
static struct judged_change judge_difference(struct difference difference, bool higher_is_better,
                                             bool is_open_ended)
{
    enum judgement judgement =
        difference.has_interval && !is_open_ended ? NO_CLEAR_DIFFERENCE : NOT_JUDGED;
    if (judgement == NO_CLEAR_DIFFERENCE && (difference.high >= 1 || difference.low <= -0.5))
        judgement = TOO_NOISY;
    if (excludes_zero(difference))
        judgement = (difference.change > 0) == higher_is_better ? BETTER : WORSE;
    return (struct judged_change){judgement, difference, false};
}

struct judged_change judge_change(struct figure_evidence a, struct figure_evidence b,
                                  bool higher_is_better, size_t comparison_count)
{
    double confidence = bonferroni_confidence(comparison_count);
    struct judged_change judged =
        judge_difference(evidence_difference(a, b, confidence), higher_is_better,
                         isinf(a.estimate.room_above + b.estimate.room_above));
    bool looks_better = (judged.difference.change > 0) == higher_is_better;
    // If B looks worse but not clearly, test again with A's noise alone. Skip that if A is one run
    // and B has repeats, because the noise within one run says nothing about the noise between
    // runs.
    if (judged.difference.has_interval && !excludes_zero(judged.difference) && !looks_better &&
        (a.runs > 1 || b.runs == 1)) {
        struct difference second = difference_by_noise_of_a(a, b, confidence);
        if (excludes_zero(second))
            return (struct judged_change){WORSE, second, true};
    }
    return judged;
}

struct judged_change judge_ratio(struct estimate ratio, bool higher_is_better,
                                 size_t comparison_count)
{
    return judge_difference(difference_of_ratio(ratio, bonferroni_confidence(comparison_count)),
                            higher_is_better, isinf(ratio.room_above + ratio.room_below));
}

struct judged_change judged_change_reversed(struct judged_change judged)
{
    struct difference was = judged.difference;
    judged.difference = (struct difference){1 / (1 + was.change) - 1, was.has_interval,
                                            1 / (1 + was.high) - 1, 1 / (1 + was.low) - 1};
    if (judged.judgement == BETTER || judged.judgement == WORSE)
        judged.judgement = judged.judgement == BETTER ? WORSE : BETTER;
    return judged;
}

double change_loss_factor(const struct judged_change *change, bool higher_is_better)
{
    double ratio = 1 + change->difference.change;
    return higher_is_better ? 1 / ratio : ratio;
}

bool change_is_suspect(const struct judged_change *change, bool higher_is_better)
{
    return change->judgement == TOO_NOISY &&
           change_loss_factor(change, higher_is_better) >= LARGE_LOSS_FACTOR;
}

const char *judgement_name(enum judgement judgement)
{
    static const char *const names[] = {[NOT_JUDGED] = "not judged",
                                        [NO_CLEAR_DIFFERENCE] = "no clear difference",
                                        [TOO_NOISY] = "too noisy to tell",
                                        [BETTER] = "better",
                                        [WORSE] = "worse"};
    return names[judgement];
}
