// The result of `orderstorm compare`: how each figure changed from side A to side B, which settings
// differed, and any warnings.
#pragma once

#include "controller/compare/conclusion.h"
#include "controller/compare/differences.h"
#include "controller/compare/gate.h"
#include "controller/verdict/workload_rules.h"

// The strings in a comparison have no control characters, but must be escaped for HTML or Markdown.
struct comparison {
    struct side sides[SIDES];
    const struct workload_rules *workload;
    struct contest contest;
    struct conclusion conclusion;
    size_t difference_count;
    struct setting_difference *differences;
    size_t warning_count;
    const char **warnings;          // each is one or more whole sentences
    const char **lettered_warnings; // the same, with the sides called "A" and "B", for JSON
    const char *coverage; // a sentence on which noise the confidence intervals account for
    struct gate *gate;    // the outcome of --fail-if-worse; NULL without that option
    struct arena arena;
};

// Reads the results at the two paths into a zeroed comparison. `decide` is the value of --decide,
// which names the figure that picks the winner, or NULL. Call comparison_fini afterwards, also
// after failure.
bool comparison_make(struct comparison *comparison, const char *path_a, const char *path_b,
                     const char *decide, struct error *error);
// Gives each side a short, distinct name, from its run's --label or else from its folder.
// comparison_make calls it.
void comparison_choose_labels(struct comparison *comparison);
// Applies --fail-if-worse, and sets `gate`. False if the runs are too short to judge.
bool comparison_apply_limit(struct comparison *comparison, double limit_percent,
                            struct error *error);
void comparison_fini(struct comparison *comparison);

// The texts for one figure's row in the table that compares the two sides.
struct figure_cells {
    struct short_text values[SIDES];
    struct short_text change;
    struct short_text interval;
    struct judged_change judged;
};

struct figure_cells comparison_cells(const struct comparison *comparison, size_t figure);
// Describes one side, as in "before (3 runs, 15m measured)". The text lives in the comparison's
// arena.
const char *comparison_describe_side(struct comparison *comparison, int side);

// Writes the comparison as JSON. Here and below, the caller checks `out` for write errors.
void comparison_write_json(struct comparison *comparison, FILE *out);
// Writes the comparison as text, Markdown or HTML. Returns false, with nothing written, if a run's
// journal can no longer be read.
bool comparison_write_document(struct comparison *comparison, enum document_format format,
                               FILE *out, struct error *error);
