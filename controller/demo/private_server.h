// A throwaway PostgreSQL in a temporary folder, on a Unix socket that only its user can reach.
#pragma once

#include "common/base/error.h"

struct private_server;

// Starts the server, as an unprivileged user if we are root. It dies when the calling thread ends.
// On failure or Ctrl-C, nothing is left behind.
struct private_server *private_server_start(struct error *error);
// For --db. Lives as long as the server.
const char *private_server_address(const struct private_server *server);
// Stops it and removes its folder. NULL is fine.
void private_server_remove(struct private_server *server);
