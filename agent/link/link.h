// The agent's main loop: it connects to a controller, serves that controller's job, and then waits
// for the next one. It runs on the main thread.
#pragma once

#include "common/base/exit_status.h"
#include "common/wire/address.h"
#include "link.pb-c.h"

struct link_plan {
    struct wire_endpoint controller;
    Pb__Hello hello;
    int64_t join_timeout_ns; // how long to try to reach a controller; 0 means for ever
    bool once;
    // True if the controller started this agent. Such an agent logs only errors, and exits when it
    // is refused. If its standard input has closed, it also exits as soon as the controller stops
    // answering.
    bool launched;
    // The descriptor that tunnel_follow returned. An agent behind an ssh tunnel keeps running after
    // its standard input closes, because the controller may replace the ssh process.
    int tunnel_fd;
};

enum exit_status link_serve(struct link_plan *plan, struct error *error);
