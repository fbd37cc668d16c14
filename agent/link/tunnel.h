// Lets an agent that reaches the controller through an ssh tunnel switch to a replacement tunnel.
// common/wire/tunnel.h describes how one is announced.
#pragma once

#include <stdint.h>

// Starts listening for announcements of new tunnels. Call it before any thread starts. Returns a
// descriptor that is readable while an announcement is waiting, or -1 if this agent does not use an
// ssh tunnel.
int tunnel_follow(void);
// The port of a tunnel that was announced since the last call, or 0.
uint16_t tunnel_take_port(int tunnel_fd, uint16_t first_port);
