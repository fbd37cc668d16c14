// The options that say how progress is shown.
#pragma once

#include "common/cli/options.h"

enum line_style {
    LINE_OURS,
    LINE_PGBENCH,
    LINE_PGBENCH_WITH_UNIX_TIME,
};

struct view_settings {
    enum line_style line_style; // set by `orderstorm pgbench`, not by an option
    bool plain;
    // The time between progress lines; 0 for the default, and any other implies `plain`.
    int64_t line_period_ns;
    bool is_hidden; // show nothing, because the command prints its own progress
};

extern const struct option_group view_options;

int64_t view_line_period_ns(const struct view_settings *settings);
