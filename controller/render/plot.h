// Fits a chart to a picture of a given size. For this folder only.
#pragma once

#include "common/base/memory.h"
#include "controller/render/chart.h"

enum plot_size {
    PLOT_FULL,
    PLOT_HALF,
    PLOT_PHONE,
};

// Sums up the values that were combined into one point. All three are NAN if there were none.
struct reading {
    double value;
    double least;
    double greatest;
};

struct plot_point {
    double x;
    size_t first; // `first` to `last` are the indexes of the values that this point combines
    size_t last;
    struct reading readings[MAX_SERIES];
};

// A chart made ready to draw: its values reduced to the points that fit, and its axes fitted.
struct plot {
    const struct chart *chart;
    int width_px;
    int height_px;
    struct scale x;
    struct scale y;
    size_t series_count;
    size_t values_per_point;
    bool has_bands;
    bool has_values;
    size_t point_count;
    struct plot_point *points;
};

// Fits the chart to a picture of that size. The plot's `x` and `y` are set only if the chart has
// values. Its points live as long as the arena.
struct plot plot_make(const struct chart *chart, enum plot_size size, struct arena *arena);
