// The agent's side of common/wire/tunnel.h.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Call before any thread starts. False unless the controller reaches this agent through ssh.
bool tunnel_follow(void);
// The port of a tunnel that was announced since the last call, or 0.
uint16_t tunnel_take_port(uint16_t first_port);
