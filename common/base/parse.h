// Values as people type them. Errors quote the text and say what would be right.
#pragma once

#include "common/base/error.h"

#include <stddef.h>
#include <stdint.h>

bool parse_count(const char *text, uint64_t *count, struct error *error);
// A finite decimal number.
bool parse_number(const char *text, double *number, struct error *error);
// 250us, 500ms, 90s, 5m, 2h, 1h30m, 1.5s; 0 needs no unit.
bool parse_time(const char *text, int64_t *ns, struct error *error);

// Letter case makes no difference, nor does the choice of `-`, `_` or a space.
bool words_match(const char *typed, const char *word);

// Finds the likely meaning of a mistyped word. Start as {.typed = word}, offer every candidate,
// then read `best`, which stays NULL if none is close.
struct suggestion {
    const char *typed;
    const char *best;
    size_t best_distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
