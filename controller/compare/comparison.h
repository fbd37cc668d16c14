// Side B against side A: how each figure changed, what else differed, and what to beware of.
#pragma once

#include "controller/compare/conclusion.h"
#include "controller/compare/differences.h"
#include "controller/compare/judgement.h"
#include "controller/compare/side.h"
#include "controller/render/document.h"
#include "controller/verdict/workload_rules.h"

struct figure_change {
    const struct listed_figure *listed;
    bool is_shown;   // not a stage that the sides do not share, nor a detail that neither has
    bool comparable; // both sides have the figure; otherwise `difference` is unset
    struct difference difference; // at CONFIDENCE, as if there were no other figures
    struct judged_change judged;
    bool fails; // the limit
};

// Its texts are printable, but need escaping for markup.
struct comparison {
    struct side sides[SIDES];
    const struct workload_rules *workload;
    size_t figure_count;
    struct figure_change *changes; // for each of the sides' listed figures
    size_t main_count;             // of those that are shown, the main ones and the details
    size_t detail_count;
    struct conclusion conclusion;
    size_t difference_count;
    struct setting_difference *differences;
    size_t warning_count;
    const char **warnings;          // sentences
    const char **lettered_warnings; // the same about "A" and "B", as the JSON calls the sides
    const char *coverage;           // a sentence on the noise that the intervals cover
    const char *limit_note;         // a sentence; NULL unless a limit was applied
    double limit_percent;
    bool limit_exceeded;
    struct arena arena;
};

// Fills a zeroed comparison. Call comparison_fini afterwards, also after failure.
bool comparison_make(struct comparison *comparison, const char *path_a, const char *path_b,
                     struct error *error);
// For comparison_make: the runs' labels, or else their folders' names, made short and distinct.
void comparison_choose_labels(struct comparison *comparison);
// --fail-if-worse. False if the runs are too short to tell.
bool comparison_apply_limit(struct comparison *comparison, double limit_percent,
                            struct error *error);
void comparison_fini(struct comparison *comparison);

// One figure, as the cells of a table.
struct figure_cells {
    struct short_text values[SIDES];
    struct short_text change;
    struct short_text interval;
};

struct figure_cells comparison_cells(const struct comparison *comparison, size_t figure);
// "before (3 runs, 15m measured)", in the comparison's arena.
const char *comparison_describe_side(struct comparison *comparison, int side);

// A comparison in each of its formats. The caller checks the stream for errors.
void comparison_write_json(struct comparison *comparison, FILE *out);
// False, with nothing written, if a journal can no longer be read.
bool comparison_write_document(struct comparison *comparison, enum document_format format,
                               FILE *out, struct error *error);
