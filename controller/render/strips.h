// A strip chart: one row for each of a few things, such as variants. A row shows its values as
// points, or its confidence interval as a bar. The axis covers only the data. Texts are escaped.
#pragma once

#include "controller/render/axis.h"

struct strip {
    const char *name;
    size_t count;
    const double *values; // NAN where there is none
    const bool *hollow;   // for each value, whether to draw its point hollow; may be NULL
    bool has_interval;
    double low;
    double high;
};

// A strip chart always takes half the width of the page.
struct strip_chart {
    const char *title;
    const char *caption;
    struct axis axis;
    bool marks_zero;
    size_t count;
    const struct strip *strips;
};
