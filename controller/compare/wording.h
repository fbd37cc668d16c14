// Changes and judgements in words, the same in comparisons, studies and trends.
#pragma once

#include "controller/compare/figure_list.h"
#include "controller/compare/judgement.h"
#include "controller/render/document.h"

enum tone judgement_tone(enum judgement judgement);
// Adds a tile for one figure. It shows the size of the change only if the change is clear.
void judgement_add_tile(struct document *document, const char *name,
                        const struct judged_change *judged);
// "-1.2% to +3.4%"
struct short_text interval_text(struct difference difference);
// 0.05 reads +5.0%, and 86 reads 87x.
struct short_text comparison_change_text(double change);
// "checkout's p90 fell from 128 ms to 6.00 ms", in the arena. Each side's label may be NULL, or
// else follows its value: "128 ms with old".
const char *change_in_words(const struct listed_figure *listed, struct figure_value before,
                            const char *before_label, struct figure_value after,
                            const char *after_label, struct arena *arena);

// Adds one box with the first two warnings, and lists any others below it. Each is a whole
// sentence.
void warnings_add_to_document(struct document *document, const char *const *warnings, size_t count);
