#include "controller/render/chart.h"

#include <math.h>

const struct axis latency_axis = {"latency", UNIT_LATENCY_US, .logarithmic = true};

static const double percents[] = {
    10,   20,   30,    40,   50,    60,    70,    75,    80,    85,    88,     90,
    92,   94,   95,    96,   97,    98,    98.5,  99,    99.2,  99.4,  99.5,   99.6,
    99.7, 99.8, 99.85, 99.9, 99.92, 99.94, 99.95, 99.96, 99.97, 99.98, 99.985, 99.99,
};

enum {
    POINTS = ARRAY_LENGTH(percents),
    HISTOGRAM_SPAN = 4, // a histogram's chart reaches to this many times the 90th percentile
};

struct chart chart_of_percentiles(const char *title, struct arena *arena)
{
    double *nines = arena_new(arena, POINTS, sizeof *nines);
    const char **labels = arena_new(arena, POINTS, sizeof *labels);
    for (size_t i = 0; i < POINTS; i++) {
        nines[i] = -log10(1 - percents[i] / 100);
        labels[i] = arena_format(arena, "p%g", percents[i]);
    }
    return (struct chart){
        .title = title,
        .half_width = true,
        .x = {.title = "percentile", .unit = UNIT_NINES},
        .y = latency_axis,
        .count = POINTS,
        .xs = nines,
        .labels = labels,
    };
}

const double *chart_percentile_curve(const struct histogram *histogram, struct arena *arena)
{
    double *us = arena_new(arena, POINTS, sizeof *us);
    for (size_t i = 0; i < POINTS; i++)
        us[i] = histogram->spread.count > 0 ? (double)histogram_percentile(histogram, percents[i])
                                            : NAN;
    return us;
}

struct chart chart_of_bins(const char *title, const char *x_title, double width_us, size_t bins,
                           const double *counts, struct arena *arena)
{
    double *middles = arena_new(arena, bins + 1, sizeof *middles);
    const char **labels = arena_new(arena, bins + 1, sizeof *labels);
    for (size_t bin = 0; bin < bins; bin++) {
        double from_us = (double)bin * width_us;
        middles[bin] = from_us + width_us / 2;
        labels[bin] = arena_format(arena, "%s to %s", unit_text(UNIT_LATENCY_US, from_us).text,
                                   unit_text(UNIT_LATENCY_US, from_us + width_us).text);
    }
    return (struct chart){
        .title = title,
        .kind = CHART_BARS,
        .half_width = true,
        .x = {.title = x_title, .unit = UNIT_LATENCY_US},
        .y = {.title = "transactions", .unit = UNIT_WHOLE},
        .count = bins,
        .xs = middles,
        .labels = labels,
        .series = {{"transactions", counts}},
    };
}

void chart_add_labelled_guide(struct chart *chart, const char *label, double x, struct arena *arena)
{
    struct mark *marks = arena_new(arena, chart->mark_count + 1, sizeof *marks);
    for (size_t i = 0; i < chart->mark_count; i++)
        marks[i] = chart->marks[i];
    marks[chart->mark_count++] = (struct mark){MARK_GUIDE, x, x, label};
    chart->marks = marks;
}

void chart_add_guide(struct chart *chart, const char *name, double x, struct arena *arena)
{
    chart_add_labelled_guide(
        chart, arena_format(arena, "%s %s", name, unit_text(chart->x.unit, x).text), x, arena);
}

struct chart chart_of_histogram(const char *title, const struct histogram *histogram,
                                struct arena *arena)
{
    double p90_us = (double)histogram_percentile(histogram, 90);
    double width_us = fmax(1, HISTOGRAM_SPAN * p90_us / CHART_BINS);
    double *counts = arena_new(arena, CHART_BINS, sizeof *counts);
    uint64_t beyond = 0;
    for (struct histogram_slot slot = {0}; histogram_next(histogram, &slot);) {
        size_t bin = (size_t)((double)slot.lowest_us / width_us);
        if (bin < CHART_BINS)
            counts[bin] += (double)slot.count;
        else
            beyond += slot.count;
    }
    struct chart chart = chart_of_bins(title, "response time", width_us,
                                       histogram->spread.count > 0 ? CHART_BINS : 0, counts, arena);
    chart_add_guide(&chart, "p90", p90_us, arena);
    chart_add_guide(&chart, "mean", spread_mean(&histogram->spread), arena);
    chart.caption = arena_format(arena, "Maximum %s; %s beyond the right edge.",
                                 text_latency(histogram->spread.max).text,
                                 beyond > 0 ? text_count(beyond).text : "none");
    return chart;
}
