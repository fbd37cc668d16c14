// The command that prepares a variant's run. Its text, which may hold a secret, reaches no message
// and no command line of ours; its output goes to standard error.
#pragma once

#include "common/base/error.h"

// On Ctrl-C or after the timeout, it ends the command's process group.
bool study_run_before(const char *command, int64_t timeout_ns, struct error *error);
