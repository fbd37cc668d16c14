// In a run with groups, a flag such as --rate is only a default, which a group's own line
// overrides. This makes sure that no flag is overridden unnoticed. A study's variant sets defaults
// in the same way.
#pragma once

#include "controller/run/settings.h"

// Call it once the groups and the events are known. It fails if a flag has no effect on any group,
// and logs a line for each flag that only some groups follow.
bool group_defaults_check(const struct run_settings *run, const struct invocation *invocation,
                          struct error *error);
