// A chart as an inline SVG figure, with axes, a legend and values on hover. The caller fills a
// struct chart and keeps what it points to until chart_write returns. All its texts are escaped.
#pragma once

#include "controller/render/axis.h"

#include <stdio.h>

enum {
    MAX_SERIES = 8
};

enum chart_kind {
    CHART_LINES,
    CHART_POINTS,  // lines with a symbol on each point; missing values are bridged
    CHART_STACKED, // areas, the first at the bottom
    CHART_BARS,    // one series, with evenly spaced x
};

// What one point shows where there are more values than the picture has room for.
enum reduction {
    REDUCE_MEAN,  // as a line, also a band from the least to the greatest
    REDUCE_WORST, // the greatest
};

struct series {
    const char *name;
    const double *values; // one for each x; NAN where there is none
};

enum mark_kind {
    MARK_UNMEASURED,
    MARK_OUTAGE,
    MARK_CHECKPOINT,
    MARK_LOST_AGENT,
    MARK_GUIDE, // a line with its label beside it
};

// Something that happened at an x, or from one x to another.
struct mark {
    enum mark_kind kind;
    double from;
    double to;
    const char *label;
};

struct chart {
    const char *title;
    const char *caption;    // may be NULL
    const char *empty_note; // stands in for a chart without values; may be NULL
    enum chart_kind kind;
    bool half_width;
    struct axis x;
    struct axis y;

    size_t count;
    const double *xs;          // rising; NULL means the middles of seconds 0, 1, 2 and so on
    const char *const *labels; // name the points on hover; NULL uses their x
    const bool *flagged;       // the points that stand out; may be NULL
    const char *flag_name;
    struct series series[MAX_SERIES]; // up to the first without a name

    enum reduction reduction;
    size_t least_per_point; // values, where single ones would be only noise

    const struct mark *marks;
    size_t mark_count;
    const char *level_name; // of a horizontal line; NULL for none
    double level;
};

void chart_write(const struct chart *chart, FILE *out);
