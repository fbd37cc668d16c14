#include "controller/live/settings.h"

#include "common/base/bounds.h"
#include "common/base/clock.h"

#include <stddef.h>

static const struct option_spec specs[] = {
    {
        .name = "plain",
        OPTION_FIELD(struct view_settings, plain),
        .is_incidental = true,
        .help = "print a progress line every 5 seconds instead of the live view (the default "
                "without a terminal)",
    },
    {
        .name = "progress",
        OPTION_FIELD(struct view_settings, line_period_ns),
        .min = 1,
        .max = MAX_PHASE_S,
        .is_incidental = true,
        .help = "like --plain, with a line at this interval, such as 10s",
    },
    {0},
};

const struct option_group view_options = {.title = "Progress", .specs = specs};

int64_t view_line_period_ns(const struct view_settings *settings)
{
    return settings->line_period_ns ? settings->line_period_ns : 5 * NS_PER_S;
}
