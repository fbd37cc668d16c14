// The command that starts `sh` on a host, with a tunnel for the link if it is ssh.
#pragma once

#include "controller/launch/child.h"
#include "controller/launch/hosts.h"

#include <wordexp.h>

// Starts as {0}.
struct launcher {
    wordexp_t words; // for wordfree, once it has any
    bool is_ssh;
};

// Splits the command into words as a shell would, but runs nothing.
bool launcher_parse(struct launcher *launcher, const char *command, struct error *error);

// A port on the host's loopback that ssh forwards to one on ours.
struct tunnel {
    uint16_t host_port; // 0 for no tunnel
    uint16_t our_port;
    bool uses_master; // the user's open connection, instead of one of our own
};

// A line of the child's output, once a tunnel on a connection of our own is open. Its control
// socket has then done its job.
#define LAUNCHER_FORWARDED "orderstorm:forwarded"

bool launcher_start(const struct launcher *launcher, const struct host *host, struct tunnel tunnel,
                    struct child *child, struct error *error);
