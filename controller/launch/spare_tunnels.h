// Further ssh logins to a host whose agent has fallen silent. The first tunnel may be dead, or its
// TCP may have backed off for longer than the agent has left.
#pragma once

#include "controller/launch/child.h"
#include "controller/launch/launcher.h"

enum {
    MAX_SPARE_TUNNELS = 4
};

struct spare_tunnels {
    const struct launcher *launcher;
    const struct host *host;
    struct tunnel first;
    long agent_pid; // on the host; 0 until the agent has told it
    bool agent_is_gone;
    unsigned opened;
    int64_t last_opened_ns;
    struct child logins[MAX_SPARE_TUNNELS];
};

// Starts one more login, in place of the oldest.
void spare_tunnels_open(struct spare_tunnels *spares);
// Reads what the logins have said, and reaps those that have ended.
void spare_tunnels_serve(struct spare_tunnels *spares);
void spare_tunnels_close(struct spare_tunnels *spares);
