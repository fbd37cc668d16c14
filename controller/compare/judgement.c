#include "controller/compare/judgement.h"

#include <math.h>

// A single run is taken to vary from run to run as much as the other side's repeats do.
static void lend_noise(struct figure_evidence *repeated, struct figure_evidence *single)
{
    double one_run = repeated->estimate.variance * (double)repeated->runs;
    if (single->runs > 1 || repeated->runs == 1 || one_run <= single->estimate.variance)
        return;
    repeated->estimate.variance += one_run; // both rest on the repeats' degrees of freedom
    single->estimate.variance = 0;
}

struct difference evidence_difference(struct figure_evidence a, struct figure_evidence b,
                                      double confidence)
{
    lend_noise(&a, &b);
    lend_noise(&b, &a);
    return difference_between(a.estimate, b.estimate, confidence);
}

// A stall in B widens B's own interval. Were the systems equal, B would be only as noisy as A.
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

struct judged_change judge_change(struct figure_evidence a, struct figure_evidence b,
                                  bool higher_is_better, size_t sharers)
{
    double risk = (1 - CONFIDENCE) / (double)sharers;
    struct difference difference = evidence_difference(a, b, 1 - risk);
    if (!difference.has_interval)
        return (struct judged_change){NOT_JUDGED, difference, false};
    bool looks_better = (difference.change > 0) == higher_is_better;
    if (excludes_zero(difference))
        return (struct judged_change){looks_better ? BETTER : WORSE, difference, false};

    // The noise within a single run says nothing of how B's repeats may differ from it.
    if (!looks_better && (a.runs > 1 || b.runs == 1)) {
        struct difference second = difference_by_noise_of_a(a, b, 1 - risk);
        if (excludes_zero(second))
            return (struct judged_change){WORSE, second, true};
    }
    return (struct judged_change){NO_CLEAR_DIFFERENCE, difference, false};
}

bool change_exceeds_limit(const struct judged_change *change, double limit_percent)
{
    return change->judgement == WORSE && 100 * fabs(change->difference.change) > limit_percent;
}

const char *judgement_name(enum judgement judgement)
{
    static const char *const names[] = {[NOT_JUDGED] = "not judged",
                                        [NO_CLEAR_DIFFERENCE] = "no clear difference",
                                        [BETTER] = "better",
                                        [WORSE] = "worse"};
    return names[judgement];
}
