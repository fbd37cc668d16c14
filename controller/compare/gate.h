// --fail-if-worse, for `compare` and `trend`: whether a candidate is worse than its baseline.
#pragma once

#include "controller/compare/figure_list.h"
#include "controller/compare/judgement.h"
#include "controller/compare/troubles.h"
#include "controller/render/document.h"
#include "controller/render/junit.h"

struct gated_figure {
    const struct listed_figure *listed;
    struct figure_value before; // the baseline's
    struct figure_value after;
    struct judged_change judged;
};

struct gate {
    // The caller sets these.
    double limit_percent;
    const char *candidate; // what sentences call the two
    const char *baseline;
    struct troubles troubles;
    struct troubles baseline_troubles;
    const char *flaw; // sentences on why the candidate cannot pass at all; or NULL
    size_t count;
    const struct gated_figure *figures;

    // gate_apply sets these.
    bool has_failed;
    bool has_doubts;     // it passed, but noise or missing values could hide a loss
    const char *trouble; // a sentence on a stall or the like that fails it; or NULL
    const char *note;    // sentences
};

// Its texts live in the arena.
void gate_apply(struct gate *gate, struct arena *arena);
// Each of these takes NULL for a gate that was not asked for.
bool gate_fails_figure(const struct gate *gate, const struct listed_figure *listed);
void gate_add_to_document(struct document *document, const struct gate *gate);
// Adds the JUnit case for stalls, backlog and failures, which no single figure shows.
void gate_add_case(struct junit *junit, const char *suite, const struct gate *gate);
json_t *gate_json(const struct gate *gate);
