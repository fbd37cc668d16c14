// --sweep connections=8,16,32: fixed steps that vary one setting.
#pragma once

#include "common/base/error.h"
#include "controller/search/decide.h"

enum swept_setting {
    SWEEP_WAREHOUSES,
    SWEEP_CONNECTIONS,
    SWEEP_WAIT_SCALE,
};

enum {
    MAX_SWEEP_STEPS = 100
};

// Zeroed, it stands for a search, which varies the warehouses too.
struct sweep {
    enum swept_setting setting;
    size_t count;
    double values[MAX_SWEEP_STEPS]; // in the order given
};

// False means wrong usage.
bool sweep_parse(struct sweep *sweep, const char *text, struct error *error);
// The name of the option that it varies.
const char *sweep_name(const struct sweep *sweep);
double sweep_value_of(const struct sweep *sweep, const struct step *step);

// `fixed` holds the settings that all steps share. The best step is the passing one with the most
// warehouses when they are swept, and otherwise that with the highest throughput.
struct decision sweep_decide(const struct sweep *sweep, struct step fixed, const struct step *steps,
                             size_t count);
