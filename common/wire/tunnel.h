// How an agent behind ssh learns of a new tunnel. The old one may still hold its port, so the new
// one takes one of the next ports, and its login names that port with a real-time signal.
#pragma once

#define TUNNEL_VARIABLE "ORDERSTORM_TUNNELLED" // set for an agent that is to follow tunnels
#define TUNNEL_PID_LINE "orderstorm:pid "      // and its process id, which such an agent prints

enum {
    SPARE_TUNNEL_PORTS = 16,
    FIRST_TUNNEL_SIGNAL = 40, // stands for the port after the first tunnel's
};
