// --fail-if-worse, for `compare` and `trend`: whether a candidate is worse than its baseline.
#pragma once

#include "controller/compare/figure_list.h"
#include "controller/compare/judgement.h"
#include "controller/compare/troubles.h"
#include "controller/render/document.h"
#include "controller/render/junit.h"

struct gated_figure {
    const struct listed_figure *listed;
    struct figure_value before; // `before` is the baseline's value, and `after` the candidate's
    struct figure_value after;
    struct judged_change judged;
};

struct gate {
    // The caller sets the fields from here to `figures`.
    double limit_percent;
    const char *candidate; // this and `baseline` are the names that messages use for the two
    const char *baseline;
    struct troubles troubles;
    struct troubles baseline_troubles;
    const char *flaw; // sentences on why the candidate cannot pass at all; or NULL
    size_t count;
    const struct gated_figure *figures;

    // gate_apply sets the remaining fields.
    bool has_failed;
    bool has_doubts;     // the candidate passed, but noise or missing values could hide a loss
    const char *trouble; // a sentence on a stall, outage, backlog or failures that fail it; or NULL
    const char *note;    // sentences that explain why the candidate passed or failed
};

// Decides whether the candidate is worse than the baseline by more than the limit. The strings that
// it sets live in the arena.
void gate_apply(struct gate *gate, struct arena *arena);
// In the functions below, `gate` is NULL if --fail-if-worse was not given.
bool gate_fails_figure(const struct gate *gate, const struct listed_figure *listed);
void gate_add_to_document(struct document *document, const struct gate *gate);
// Adds the JUnit case for stalls, backlog and failures, which no single figure shows.
void gate_add_case(struct junit *junit, const char *suite, const struct gate *gate);
json_t *gate_json(const struct gate *gate);
