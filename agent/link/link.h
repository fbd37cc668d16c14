// The agent's life: find a controller, serve its job, and start over. Runs on the main thread.
#pragma once

#include "common/base/exit_status.h"
#include "common/wire/address.h"
#include "link.pb-c.h"

struct link_plan {
    struct wire_endpoint controller;
    Pb__Hello hello;
    int64_t join_timeout_ns; // 0 waits without end
    bool once;
    // Started by the controller: reports only errors, takes a refusal as final, and gives up at
    // once on a silent controller when standard input has closed.
    bool launched;
    // From tunnel_follow. Behind a tunnel it outlives its standard input, since ssh may be
    // replaced.
    int tunnel_fd;
};

enum exit_status link_serve(struct link_plan *plan, struct error *error);
