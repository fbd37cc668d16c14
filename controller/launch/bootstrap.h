// The bootstrap script, which a host's `sh` reads from standard input, and the lines that the
// script prints to report its progress.
#pragma once

#include "controller/launch/bundle.h"

#define BOOTSTRAP_CONNECTED "orderstorm:connected"
#define BOOTSTRAP_SEND "orderstorm:send"        // the host asks for the archive
#define BOOTSTRAP_ARRIVED "orderstorm:arrived " // printed every second, with the bytes received
// The host has no room for what it is receiving.
#define BOOTSTRAP_DISCARDING "orderstorm:discarding"
#define BOOTSTRAP_READY "orderstorm:ready" // the host is ready to read the credentials

// Returns a script that runs the agent at `installed_path` or, if that is NULL, the one in the
// bundle. `arguments` ends with NULL. The caller frees the script.
char *bootstrap_script(const char *installed_path, const struct bundle *bundle,
                       const char *const *arguments);
