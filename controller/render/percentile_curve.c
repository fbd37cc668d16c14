#include "controller/render/percentile_curve.h"

#include <math.h>

static const double percents[] = {
    10,   20,   30,    40,   50,    60,    70,    75,    80,    85,    88,     90,
    92,   94,   95,    96,   97,    98,    98.5,  99,    99.2,  99.4,  99.5,   99.6,
    99.7, 99.8, 99.85, 99.9, 99.92, 99.94, 99.95, 99.96, 99.97, 99.98, 99.985, 99.99,
};

enum {
    POINTS = ARRAY_LENGTH(percents)
};

struct chart percentile_chart(const char *title, struct arena *arena)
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
        .y = {"latency", UNIT_LATENCY_US, .logarithmic = true},
        .count = POINTS,
        .xs = nines,
        .labels = labels,
    };
}

const double *percentile_curve(const struct histogram *histogram, struct arena *arena)
{
    double *us = arena_new(arena, POINTS, sizeof *us);
    for (size_t i = 0; i < POINTS; i++)
        us[i] = histogram->spread.count > 0 ? (double)histogram_percentile(histogram, percents[i])
                                            : NAN;
    return us;
}
