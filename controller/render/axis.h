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

// Chooses about `ticks` round values that cover `low` to `high`. With `widen`, the range grows
// until both ends are ticks. The caller then sets `low_px` and `high_px`.
struct scale scale_fit(struct axis axis, double low, double high, int ticks, bool widen);
// Returns the pixel position of a value on the axis. A value outside the range lands on the nearer
// end.
double scale_px(const struct scale *scale, double value);

struct short_text unit_text(enum unit unit, double value);
// Like unit_text, but in a shorter form for tick labels, such as 1.5M.
struct short_text unit_tick_text(enum unit unit, double value);

// The x axis for a run that lasted so many seconds.
struct axis time_axis(size_t seconds);
