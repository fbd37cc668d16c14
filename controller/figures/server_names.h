// The keys and titles of the server statistics that every report shows.
#pragma once

#include "common/base/text.h"
#include "controller/figures/server_totals.h"

enum {
    NAMED_SERVER_FIGURES = 11
};

extern const struct named_server_figure {
    const char *key;
    const char *title;
    enum server_counter counter;
    bool per_transaction;
    bool compared;
} named_server_figures[NAMED_SERVER_FIGURES];

double server_figure_value(const struct named_server_figure *named,
                           const struct server_figures *figures);
// Formats a counter's value, in bytes for WAL and otherwise as a number. NAN becomes "-".
struct short_text server_counter_text(enum server_counter counter, double value);
