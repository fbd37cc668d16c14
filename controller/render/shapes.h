// The SVG for a plot's data and marks, and the matching keys of its legend.
#pragma once

#include "controller/render/plot.h"

void shapes_write_marks(const struct plot *plot, FILE *out);
void shapes_write_data(const struct plot *plot, FILE *out);
void shapes_write_legend(const struct plot *plot, FILE *out);
