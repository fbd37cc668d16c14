// The options that say where the agents come from.
#pragma once

#include "common/options.h"

struct fleet_settings {
    uint64_t local_agents;
    uint64_t threads; // 0 leaves it to each agent
    int64_t agent_timeout_ns;
};

extern const struct option_group fleet_options;

// False means wrong usage, such as options that exclude each other.
bool fleet_settings_check(const struct fleet_settings *settings, struct error *error);
