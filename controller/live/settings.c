#include "controller/live/settings.h"

#include <stddef.h>

static const struct option_spec specs[] = {
    {
        .name = "plain",
        OPTION_FIELD(struct view_settings, plain),
        .help = "print a line every few seconds instead of the live view, as without a terminal",
    },
    {0},
};

const struct option_group view_options = {.title = "Progress", .specs = specs};
