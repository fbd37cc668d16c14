// Runs a variant's "before" command. The command may contain a secret, so its text never appears in
// a message or on a command line of ours. Its output goes to standard error.
#pragma once

#include "common/base/error.h"

// Runs the shell command and waits for it. On Ctrl-C or after the timeout, it ends the command's
// process group.
bool study_run_before(const char *command, int64_t timeout_ns, struct error *error);
