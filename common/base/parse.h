// Parses values that users type. An error message quotes the text and says what is expected.
#pragma once

#include "common/base/error.h"

#include <stddef.h>
#include <stdint.h>

bool parse_count(const char *text, uint64_t *count, struct error *error);
// A finite decimal number.
bool parse_number(const char *text, double *number, struct error *error);
// Parses a duration such as 250us, 500ms, 90s, 5m, 2h, 1h30m or 1.5s. Only 0 may lack a unit.
bool parse_time(const char *text, int64_t *ns, struct error *error);

// Compares two words, ignoring letter case and treating `-`, `_` and a space as the same.
bool words_match(const char *typed, const char *word);

// Finds the likely meaning of a mistyped word. Start as {.typed = word}, offer every candidate,
// then read `best`, which stays NULL if none is close.
struct suggestion {
    const char *typed;
    const char *best;
    size_t best_distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
