// The command that starts `sh` on a host. Starts as {0}.
#pragma once

#include "controller/launch/hosts.h"

#include <wordexp.h>

struct launcher {
    wordexp_t words;
    bool is_ssh;
};

// Splits the command into words as a shell would, but runs nothing.
bool launcher_parse(struct launcher *launcher, const char *command, struct error *error);
void launcher_fini(struct launcher *launcher);

// A port on the host's loopback that ssh forwards to one on ours.
struct tunnel {
    uint16_t host_port; // 0 for no tunnel
    uint16_t our_port;
};

// Ends with NULL.
const char **launcher_command(const struct launcher *launcher, const struct host *host,
                              struct tunnel tunnel, struct arena *arena);
