// Changes and judgements in words, the same in comparisons, studies and trends.
#pragma once

#include "controller/compare/figure_list.h"
#include "controller/compare/judgement.h"
#include "controller/render/document.h"

enum tone judgement_tone(enum judgement judgement);
// Adds a tile for one figure. It shows the size of the change only if the change is clear.
void judgement_add_tile(struct document *document, const char *name,
                        const struct judged_change *judged);
// Formats the change's confidence interval, as in "-1.2% to +3.4%".
struct short_text interval_text(struct difference difference);
// Formats a relative change: 0.05 becomes "+5.0%", and 86 becomes "87x".
struct short_text comparison_change_text(double change);
// Describes a figure's change, as in "checkout's p90 fell from 128 ms to 6.00 ms". A label that is
// not NULL follows its value, as in "128 ms with old". The text lives in the arena.
const char *change_in_words(const struct listed_figure *listed, struct figure_value before,
                            const char *before_label, struct figure_value after,
                            const char *after_label, struct arena *arena);

// Adds one box with the first two warnings, and lists any others below it. Each is a whole
// sentence.
void warnings_add_to_document(struct document *document, const char *const *warnings, size_t count);
