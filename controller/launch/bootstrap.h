// The script that a launcher's `sh` gets on standard input, and the lines that it answers with.
#pragma once

#include "controller/launch/bundle.h"

#define BOOTSTRAP_CONNECTED "orderstorm:connected"
#define BOOTSTRAP_SEND "orderstorm:send "  // and the number of a file in the bundle
#define BOOTSTRAP_READY "orderstorm:ready" // for the credentials

// Runs the program at `installed_path` or, if that is NULL, the bundle. `arguments` ends with
// NULL. The caller frees the script.
char *bootstrap_script(const char *installed_path, const struct bundle *bundle,
                       const char *const *arguments);
