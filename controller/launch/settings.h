// The options that say where the agents come from. Zero stands for each default.
#pragma once

#include "common/cli/options.h"

struct fleet_settings {
    uint64_t local_agents;
    const char *hosts;
    const char *hosts_file;
    const char *launcher;
    const char *agent_path;
    const char *listen;
    const char *advertise;
    uint64_t expect;
    const char *credentials;
    bool insecure;
    uint64_t threads; // 0 leaves it to each agent
    int64_t agent_timeout_ns;
    int64_t join_timeout_ns;
};

extern const struct option_group fleet_options;

// False means wrong usage, such as options that exclude each other.
bool fleet_settings_check(const struct fleet_settings *settings, struct error *error);
