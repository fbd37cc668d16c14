// Describes a chart as plain data, and builds the common kinds of chart. A chart's strings may be
// untrusted, because the code that draws it escapes them.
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

// How several values are combined into one point when the picture is too narrow for all of them.
enum reduction {
    REDUCE_MEAN,  // the mean; a line chart also shades from the minimum to the maximum
    REDUCE_WORST, // the maximum
};

struct series {
    const char *name;
    const double *values; // one for each x; NAN where there is none
};

// The look of an area in a stacked chart. It lets a series look the same in every report.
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
    const char *empty_note; // the text to show if the chart has no values; may be NULL
    enum chart_kind kind;
    bool half_width;
    struct axis x;
    struct axis y;

    size_t count;
    const double *xs;          // ascending, except in CHART_POINTS; NULL means 0.5, 1.5, ...
    const char *const *labels; // name the points on hover; NULL uses their x
    const bool *flagged;       // for each point, whether to highlight it; may be NULL
    const char *flag_name;
    struct series series[MAX_SERIES]; // the first without a name ends the list
    const struct fill *fills;         // for each series of a stacked chart; may be NULL

    enum reduction reduction;
    size_t least_per_point; // combine at least so many values, to smooth a noisy series

    const struct mark *marks;
    size_t mark_count;
    const char *level_name; // the name of a horizontal line at y = `level`; NULL for no line
    double level;
};

extern const struct axis latency_axis; // logarithmic

// Latency against percentile, out to p99.99, without series yet. Here and below, what is returned
// lives as long as the arena.
struct chart chart_of_percentiles(const char *title, struct arena *arena);
// Returns the histogram's latency at each percentile of chart_of_percentiles, for use as a series
// in that chart.
const double *chart_percentile_curve(const struct histogram *histogram, struct arena *arena);
// Returns a bar chart of `counts`, with `bins` bars that each cover `width_us`, starting from zero.
struct chart chart_of_bins(const char *title, const char *x_title, double width_us, size_t bins,
                           const double *counts, struct arena *arena);
// Returns a bar chart of a histogram's times, from zero to four times its 90th percentile.
struct chart chart_of_histogram(const char *title, const struct histogram *histogram,
                                struct arena *arena);
void chart_add_labelled_guide(struct chart *chart, const char *label, double x,
                              struct arena *arena);
// Adds a vertical line, labelled with the name and the value of x.
void chart_add_guide(struct chart *chart, const char *name, double x, struct arena *arena);
