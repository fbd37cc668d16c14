// Which of two or more sides is best, in a few sentences. `compare` and `study` both open with it.
#pragma once

#include "controller/compare/contest.h"

struct conclusion {
    const struct side *best; // the side that clearly beats every other; NULL if none does
    bool is_open;            // the runs are sound, and more of them could find a winner
    enum tone tone;
    const char *sentence;
    const char *reasons; // further sentences, which explain `sentence`
};

// Decides which side is best, and says why. The conclusion's strings live in the arena.
struct conclusion conclusion_draw(const struct contest *contest, struct arena *arena);
void conclusion_add_to_document(struct document *document, const struct conclusion *conclusion);
// Adds the keys "conclusion", "best" and "decided_by".
void conclusion_put(json_t *root, const struct conclusion *conclusion,
                    const struct contest *contest);
