// The one judgement of a figure, which the tables show and --fail-if-worse acts on.
#pragma once

#include "controller/compare/statistics.h"

// A loss by this factor counts even where the runs are too noisy to prove it.
#define LARGE_LOSS_FACTOR 5.0

enum judgement {
    NOT_JUDGED, // too few samples, or a lower bound that leaves it open
    NO_CLEAR_DIFFERENCE,
    TOO_NOISY, // the noise allows no difference, but also twice or half the value
    BETTER,
    WORSE,
};

// What one side knows of a figure.
struct figure_evidence {
    struct estimate estimate;
    size_t runs;
    double seconds;
};

struct judged_change {
    enum judgement judgement;
    struct difference difference; // its interval excludes zero just when B is better or worse
    bool by_noise_of_a;           // B's own noise would have hidden that it is worse
};

// `a` must have a positive value, here and below.
struct difference evidence_difference(struct figure_evidence a, struct figure_evidence b,
                                      double confidence);
// Among many figures, one often differs by chance, so `comparison_count` of them share one risk.
struct judged_change judge_change(struct figure_evidence a, struct figure_evidence b,
                                  bool higher_is_better, size_t comparison_count);
// The same for runs that were made in pairs; see estimate_of_ratio.
struct judged_change judge_ratio(struct estimate ratio, bool higher_is_better,
                                 size_t comparison_count);
double shared_confidence(size_t comparison_count);
// A against B.
struct judged_change judged_change_reversed(struct judged_change judged);
// How many times worse B looks than A; below 1 if it looks better.
double change_loss_factor(const struct judged_change *change, bool higher_is_better);
// Whether B looks worse by LARGE_LOSS_FACTOR, in runs that are too noisy to prove it.
bool change_is_suspect(const struct judged_change *change, bool higher_is_better);

const char *judgement_name(enum judgement judgement);
