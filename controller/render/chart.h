// A chart as plain data, and the common kinds ready made. Its texts may come from anywhere.
#pragma once

#include "common/measure/histogram.h"
#include "controller/render/axis.h"

enum {
    MAX_SERIES = 8,
    CHART_BINS = 40,
    FILL_PATTERNS = 12,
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

// How an area looks, where that must not depend on its place among the series.
struct fill {
    unsigned colour;  // below MAX_SERIES
    unsigned pattern; // below FILL_PATTERNS: a shade of the colour, and a hatch
};

enum mark_kind {
    MARK_UNMEASURED,
    MARK_OUTAGE,
    MARK_STALL,
    MARK_EVENT,
    MARK_CUT,
    MARK_LINK_DOWN,
    MARK_CHECKPOINT,
    MARK_LOST_AGENT,
    MARK_UNSOUND,
    MARK_CHANGED_SETTINGS,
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
    const double *xs;          // rising, unless of points; NULL means the middles of the seconds
    const char *const *labels; // name the points on hover; NULL uses their x
    const bool *flagged;       // the points that stand out; may be NULL
    const char *flag_name;
    struct series series[MAX_SERIES]; // up to the first without a name
    const struct fill *fills;         // for each series of a stacked chart; may be NULL

    enum reduction reduction;
    size_t least_per_point; // values, where single ones would be only noise

    const struct mark *marks;
    size_t mark_count;
    const char *level_name; // of a horizontal line; NULL for none
    double level;
};

extern const struct axis latency_axis; // logarithmic

// Latency against percentile, out to p99.99, without series yet. Here and below, what is returned
// lives as long as the arena.
struct chart chart_of_percentiles(const char *title, struct arena *arena);
// A series for that chart.
const double *chart_percentile_curve(const struct histogram *histogram, struct arena *arena);
// Bars for equal bins of time, from zero.
struct chart chart_of_bins(const char *title, const char *x_title, double width_us, size_t bins,
                           const double *counts, struct arena *arena);
// The same for a histogram, out to four times its 90th percentile.
struct chart chart_of_histogram(const char *title, const struct histogram *histogram,
                                struct arena *arena);
void chart_add_labelled_guide(struct chart *chart, const char *label, double x,
                              struct arena *arena);
// Its label is the name and the x.
void chart_add_guide(struct chart *chart, const char *name, double x, struct arena *arena);
