// The options that say how progress is shown.
#pragma once

#include "common/cli/options.h"

struct view_settings {
    bool plain;
};

extern const struct option_group view_options;
