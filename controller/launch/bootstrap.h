// The script that a host's `sh` gets on standard input, and the lines that it answers with.
#pragma once

#include "controller/launch/bundle.h"

#define BOOTSTRAP_CONNECTED "orderstorm:connected"
#define BOOTSTRAP_SEND "orderstorm:send"             // asks for the archive
#define BOOTSTRAP_ARRIVED "orderstorm:arrived "      // and how many of its bytes, once a second
#define BOOTSTRAP_DISCARDING "orderstorm:discarding" // more arrived that the host has no room for
#define BOOTSTRAP_READY "orderstorm:ready"           // for the credentials

// Runs the program at `installed_path` or, if that is NULL, the bundle. `arguments` ends with
// NULL. The caller frees the script.
char *bootstrap_script(const char *installed_path, const struct bundle *bundle,
                       const char *const *arguments);
