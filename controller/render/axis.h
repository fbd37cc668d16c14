// One axis of a chart: its range, its ticks, and how its values read.
#pragma once

#include "common/base/text.h"

enum unit {
    UNIT_NUMBER,
    UNIT_WHOLE, // ticks fall on integers
    UNIT_PERCENT,
    UNIT_LATENCY_US,
    UNIT_ELAPSED_S, // reads 1:30 or 2:15:00
    UNIT_NINES,     // 2 is the 99th percentile, 3 the 99.9th
};

struct axis {
    const char *title;
    enum unit unit;
    bool logarithmic;
    bool reversed; // the greatest value comes first
};

enum {
    MAX_TICKS = 24
};

// An axis fitted to its data and to a range of pixels.
struct scale {
    struct axis axis;
    double low;
    double high;
    double low_px;
    double high_px;
    size_t tick_count;
    double ticks[MAX_TICKS];
};

// Covers `low` to `high` with about `ticks` round values. With `widen`, the range ends on ticks.
// The caller then sets the pixels.
struct scale scale_fit(struct axis axis, double low, double high, int ticks, bool widen);
// Values outside the range land on its edge.
double scale_px(const struct scale *scale, double value);

struct short_text unit_text(enum unit unit, double value);
// Shorter, for ticks: 1.5M.
struct short_text unit_tick_text(enum unit unit, double value);

// For the elapsed time of a run of that length.
struct axis time_axis(size_t seconds);
