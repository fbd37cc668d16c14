// The launcher is the command that starts `sh` on a host. If it is ssh, it also opens a tunnel for
// the link between the agent and the controller.
#pragma once

#include "controller/launch/child.h"
#include "controller/launch/hosts.h"

#include <wordexp.h>

// Starts as {0}.
struct launcher {
    wordexp_t words; // the command's words; release them with wordfree if there are any
    bool is_ssh;
};

// Splits the command into words as a shell would, but runs nothing.
bool launcher_parse(struct launcher *launcher, const char *command, struct error *error);

// An ssh reverse tunnel: a port on the host's loopback interface that is forwarded to one on ours.
struct tunnel {
    uint16_t host_port; // 0 for no tunnel
    uint16_t our_port;
    bool uses_master; // use the user's existing ssh ControlMaster connection instead of a new one
};

// The child prints this line once its tunnel is open, if it made an ssh connection of its own. Its
// control socket is no longer needed after that.
#define LAUNCHER_FORWARDED "orderstorm:forwarded"

bool launcher_start(const struct launcher *launcher, const struct host *host, struct tunnel tunnel,
                    struct child *child, struct error *error);
