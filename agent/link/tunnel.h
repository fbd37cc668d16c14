// The agent's side of common/wire/tunnel.h.
#pragma once

#include <stdint.h>

// Call before any thread starts. Gives a descriptor that is readable while a new tunnel waits to be
// taken, or -1 unless the controller reaches this agent through ssh.
int tunnel_follow(void);
// The port of a tunnel that was announced since the last call, or 0.
uint16_t tunnel_take_port(int tunnel_fd, uint16_t first_port);
