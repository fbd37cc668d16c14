// Latency against percentile, out to p99.99.
#pragma once

#include "common/measure/histogram.h"
#include "controller/render/chart.h"

// Without series yet. What these return lives as long as the arena.
struct chart percentile_chart(const char *title, struct arena *arena);
// A series for that chart.
const double *percentile_curve(const struct histogram *histogram, struct arena *arena);
