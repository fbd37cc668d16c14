// --sweep connections=8,16,32: fixed steps that vary one setting.
#pragma once

#include "common/base/error.h"
#include "controller/search/decide.h"

enum {
    MAX_SWEEP_STEPS = 100
};

struct sweep {
    size_t count;                   // 0 in a search
    double values[MAX_SWEEP_STEPS]; // in the order given
};

extern const struct varied_setting varied_connections;

// Reads one value of the setting, and holds it to its limits.
bool varied_parse(const struct varied_setting *varied, const char *text, double *load,
                  struct error *error);
// Returns the one of `choices`, which end with NULL, that the text names. NULL means wrong usage.
const struct varied_setting *sweep_parse(struct sweep *sweep, const char *text,
                                         const struct varied_setting *const *choices,
                                         struct error *error);

// Returns the next step of a sweep, or its ending. A sweep of rates is judged like a search.
// Otherwise the best step is the passing one with the most warehouses, or, for other settings, with
// the highest throughput. At a fixed rate, it is the passing one with the lowest value.
struct decision sweep_decide(const struct sweep *sweep, const struct search_history *history);
