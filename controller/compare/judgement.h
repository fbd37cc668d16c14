// The one judgement of a figure, which the tables show and --fail-if-worse acts on.
#pragma once

#include "controller/compare/statistics.h"

enum judgement {
    NOT_JUDGED, // too few samples, or a lower bound that leaves it open
    NO_CLEAR_DIFFERENCE,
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
// Among many figures, one often differs by chance, so `sharers` of them share one risk.
struct judged_change judge_change(struct figure_evidence a, struct figure_evidence b,
                                  bool higher_is_better, size_t sharers);
// The same for runs that were made in pairs; see estimate_of_ratio.
struct judged_change judge_ratio(struct estimate ratio, bool higher_is_better, size_t sharers);
double shared_confidence(size_t sharers);
// A against B.
struct judged_change judged_change_reversed(struct judged_change judged);
// Whether it is worse, and by more than the limit.
bool change_exceeds_limit(const struct judged_change *change, double limit_percent);

const char *judgement_name(enum judgement judgement);
