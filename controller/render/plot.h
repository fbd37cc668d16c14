// A chart made ready to draw: its values reduced to the points that fit, and its axes fitted.
#pragma once

#include "common/base/memory.h"
#include "controller/render/chart.h"

// Of the values behind one point. All three are NAN where there were none.
struct reading {
    double value;
    double least;
    double greatest;
};

struct plot_point {
    double x;
    size_t first; // the indexes of the chart's values behind it
    size_t last;
    struct reading readings[MAX_SERIES];
};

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

struct plot plot_make(const struct chart *chart, struct arena *arena);
double chart_x(const struct chart *chart, size_t index);
