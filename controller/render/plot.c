#include "controller/render/plot.h"

#include <math.h>

enum {
    LEFT_MARGIN_PX = 76,
    RIGHT_MARGIN_PX = 24,
    TOP_MARGIN_PX = 18,
    BOTTOM_MARGIN_PX = 42,
    X_TICK_SPACING_PX = 80,
    Y_TICKS = 5,
};

static const struct {
    int width_px;
    int height_px;
    size_t most_points;
} sizes[] = {
    [PLOT_FULL] = {1000, 250, 1000}, // the points of an eight-hour run are then under 30 s apart
    [PLOT_HALF] = {490, 220, 300},
    [PLOT_PHONE] = {362, 220, 200},
};

static double chart_x(const struct chart *chart, size_t index)
{
    return chart->xs != NULL ? chart->xs[index] : (double)index + 0.5;
}

static struct reading reduce(const double *values, size_t first, size_t last,
                             enum reduction reduction)
{
    struct reading reading = {NAN, NAN, NAN};
    double sum = 0;
    double count = 0;
    for (size_t i = first; i <= last; i++) {
        if (!isfinite(values[i]))
            continue;
        reading.least = fmin(reading.least, values[i]);
        reading.greatest = fmax(reading.greatest, values[i]);
        sum += values[i];
        count++;
    }
    if (count > 0)
        reading.value = reduction == REDUCE_WORST ? reading.greatest : sum / count;
    return reading;
}

// Takes all layers from the one second with the highest total. If each layer showed its own
// maximum, the stack would show a total that never occurred.
static void keep_highest_stack(const struct plot *plot, struct plot_point *point)
{
    double highest = -1;
    for (size_t i = point->first; i <= point->last; i++) {
        double stack = 0;
        for (size_t s = 0; s < plot->series_count; s++)
            stack += plot->chart->series[s].values[i];
        if (isnan(stack) || stack <= highest)
            continue;
        highest = stack;
        for (size_t s = 0; s < plot->series_count; s++)
            point->readings[s].value = plot->chart->series[s].values[i];
    }
}

static size_t values_per_point(const struct chart *chart, size_t room)
{
    if (chart->kind == CHART_BARS || chart->kind == CHART_POINTS)
        return 1;
    size_t needed = chart->count > room ? (chart->count + room - 1) / room : 1;
    return needed > chart->least_per_point ? needed : chart->least_per_point;
}

static void make_points(struct plot *plot, struct arena *arena)
{
    const struct chart *chart = plot->chart;
    size_t stride = plot->values_per_point;
    plot->point_count = (chart->count + stride - 1) / stride;
    plot->points = arena_new(arena, plot->point_count + 1, sizeof *plot->points);
    for (size_t p = 0; p < plot->point_count; p++) {
        struct plot_point *point = &plot->points[p];
        point->first = p * stride;
        point->last = p + 1 < plot->point_count ? point->first + stride - 1 : chart->count - 1;
        point->x = (chart_x(chart, point->first) + chart_x(chart, point->last)) / 2;
        for (size_t s = 0; s < plot->series_count; s++) {
            point->readings[s] =
                reduce(chart->series[s].values, point->first, point->last, chart->reduction);
            plot->has_values |= !isnan(point->readings[s].value);
        }
        if (chart->kind == CHART_STACKED && chart->reduction == REDUCE_WORST)
            keep_highest_stack(plot, point);
    }
}

static void fit_x(struct plot *plot)
{
    const struct chart *chart = plot->chart;
    double low = chart_x(chart, 0);
    double high = chart_x(chart, chart->count - 1);
    for (size_t i = 0; chart->kind == CHART_POINTS && i < chart->count; i++) {
        low = fmin(low, chart_x(chart, i));
        high = fmax(high, chart_x(chart, i));
    }
    if (chart->xs == NULL || chart->kind == CHART_BARS) {
        double half_step = chart->count > 1 ? (chart_x(chart, 1) - low) / 2 : 0.5;
        low -= half_step;
        high += half_step;
    } else if (!chart->x.logarithmic) {
        low = 0;
    }
    int ticks = (plot->width_px - LEFT_MARGIN_PX - RIGHT_MARGIN_PX) / X_TICK_SPACING_PX + 1;
    plot->x = scale_fit(chart->x, low, high, ticks, chart->kind == CHART_POINTS);
    plot->x.low_px = LEFT_MARGIN_PX;
    plot->x.high_px = plot->width_px - RIGHT_MARGIN_PX;
}

static void fit_y(struct plot *plot)
{
    const struct chart *chart = plot->chart;
    double low = chart->y.logarithmic ? INFINITY : 0;
    double high = 0;
    if (chart->level_name != NULL) {
        low = fmin(low, chart->level);
        high = chart->level * 1.02;
    }
    for (size_t p = 0; p < plot->point_count; p++) {
        double stack = 0;
        for (size_t s = 0; s < plot->series_count; s++) {
            const struct reading *reading = &plot->points[p].readings[s];
            if (isnan(reading->value) || reading->value <= 0)
                continue;
            stack += reading->value;
            low = fmin(low, reading->value);
            high = fmax(high, chart->kind == CHART_STACKED ? stack : reading->greatest);
        }
    }
    plot->y = scale_fit(chart->y, low, high, Y_TICKS, true);
    plot->y.low_px = plot->height_px - BOTTOM_MARGIN_PX;
    plot->y.high_px = TOP_MARGIN_PX;
}

struct plot plot_make(const struct chart *chart, enum plot_size size, struct arena *arena)
{
    struct plot plot = {
        .chart = chart,
        .width_px = sizes[size].width_px,
        .height_px = sizes[size].height_px,
        .values_per_point = values_per_point(chart, sizes[size].most_points),
    };
    while (plot.series_count < MAX_SERIES && chart->series[plot.series_count].name != NULL)
        plot.series_count++;
    plot.has_bands =
        chart->kind == CHART_LINES && chart->reduction == REDUCE_MEAN && plot.values_per_point > 1;
    make_points(&plot, arena);
    if (plot.has_values) {
        fit_x(&plot);
        fit_y(&plot);
    }
    return plot;
}
