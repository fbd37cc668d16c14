// Decides whether a figure got better, got worse, or did not clearly change from side A to side B.
// The tables show this judgement, and --fail-if-worse acts on it.
#pragma once

#include "controller/compare/statistics.h"

// A figure that looks this many times worse counts as a loss even if the runs are too noisy to
// prove it.
#define LARGE_LOSS_FACTOR 5.0

enum judgement {
    NOT_JUDGED, // too few samples, or a value that is only a lower bound
    NO_CLEAR_DIFFERENCE,
    TOO_NOISY, // the interval includes no change, but also twice or half the value
    BETTER,
    WORSE,
};

// One side's estimate of a figure, and how much data it comes from.
struct figure_evidence {
    struct estimate estimate;
    size_t runs;
    double seconds;
};

struct judged_change {
    enum judgement judgement;
    struct difference difference; // the confidence interval excludes zero if B is better or worse
    bool by_noise_of_a;           // the interval uses only A's noise, since B's hid the loss
};

// The change from `a` to `b`, with an interval at that confidence. Here and below, `a` must have a
// positive value.
struct difference evidence_difference(struct figure_evidence a, struct figure_evidence b,
                                      double confidence);
// Among many figures, one often differs by chance. So the interval is widened by a Bonferroni
// correction for `comparison_count` figures.
struct judged_change judge_change(struct figure_evidence a, struct figure_evidence b,
                                  bool higher_is_better, size_t comparison_count);
// Like judge_change, but for runs that were made in pairs. `ratio` is B / A, as estimate_of_ratio
// returns it.
struct judged_change judge_ratio(struct estimate ratio, bool higher_is_better,
                                 size_t comparison_count);
// Returns the confidence level that each of `comparison_count` intervals needs, so that all of them
// hold together with a probability of CONFIDENCE.
double bonferroni_confidence(size_t comparison_count);
// Turns a judgement of B against A into one of A against B.
struct judged_change judged_change_reversed(struct judged_change judged);
// How many times worse B looks than A; below 1 if it looks better.
double change_loss_factor(const struct judged_change *change, bool higher_is_better);
// Whether B looks worse by LARGE_LOSS_FACTOR, in runs that are too noisy to prove it.
bool change_is_suspect(const struct judged_change *change, bool higher_is_better);

const char *judgement_name(enum judgement judgement);
