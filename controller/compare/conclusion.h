// Which of two or more sides is best, in a sentence. `compare` and `study` both open with it.
#pragma once

#include "controller/compare/judgement.h"
#include "controller/compare/side.h"

// The listed figures of each side against each earlier one.
struct contest {
    size_t count;
    const struct side *sides;
    struct judged_change (*judge)(const void *context, size_t earlier, size_t later, size_t figure);
    const void *context;
};

struct conclusion {
    size_t figure;           // the listed figure that decides
    const struct side *best; // clearly better than every other; NULL if none is
    bool is_open;            // all is sound, and more runs could name a best
    enum tone tone;
    const char *sentence;
    const char *reasons; // further sentences
};

// Throughput, unless a rate or pacing fixes it on every side; then the 90th percentile.
size_t deciding_figure(const struct side *sides, size_t count);

// Its texts live in the arena.
struct conclusion conclusion_draw(const struct contest *contest, struct arena *arena);
void conclusion_add_to_document(struct document *document, const struct conclusion *conclusion);
// Adds the keys "conclusion", "best" and "decided_by".
void conclusion_put(json_t *root, const struct conclusion *conclusion, const struct side *first);

enum tone judgement_tone(enum judgement judgement);
// Only a clear change is set in large type.
void judgement_add_tile(struct document *document, const char *name,
                        const struct judged_change *judged);
// "-1.2% to +3.4%"
struct short_text interval_text(struct difference difference);
// 0.05 reads +5.0%.
struct short_text comparison_change_text(double change);
