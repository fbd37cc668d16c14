// --sweep connections=8,16,32: fixed steps that vary one setting.
#pragma once

#include "common/base/error.h"
#include "controller/search/decide.h"

enum {
    MAX_SWEEP_STEPS = 100
};

struct sweep {
    size_t count;                   // the number of values; 0 without --sweep
    double values[MAX_SWEEP_STEPS]; // in the order given
};

extern const struct varied_setting varied_connections;

// Parses one value of the varied setting into `load`, and checks it against the setting's limits.
bool varied_parse(const struct varied_setting *varied, const char *text, double *load,
                  struct error *error);
// Parses the value of --sweep, NAME=LIST, into `sweep`. Returns the setting among `choices` that
// NAME names, or NULL if the text is invalid. `choices` ends with NULL.
const struct varied_setting *sweep_parse(struct sweep *sweep, const char *text,
                                         const struct varied_setting *const *choices,
                                         struct error *error);

// Returns the next step of a sweep, or its ending. A sweep of rates is judged like a search.
// Otherwise the best step is the passing one with the most warehouses, or, for other settings, with
// the highest throughput. At a fixed rate, it is the passing one with the lowest value.
struct decision sweep_decide(const struct sweep *sweep, const struct search_history *history);
