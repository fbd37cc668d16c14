// How the controller tells an agent about a replacement ssh tunnel. The old tunnel may still occupy
// its port, so the new one uses one of the following ports. The new ssh login then sends the agent
// a real-time signal, whose number says which port that is.
#pragma once

// Set in the environment of an agent that is behind a tunnel.
#define TUNNEL_VARIABLE "ORDERSTORM_TUNNELLED"
#define TUNNEL_PID_LINE "orderstorm:pid " // such an agent prints this, followed by its process ID

enum {
    SPARE_TUNNEL_PORTS = 16,
    // The signal for the port just after the first tunnel's; each later port has the next signal.
    FIRST_TUNNEL_SIGNAL = 40,
};
