// The commands of the orderstorm program; each is a file in this folder.
#pragma once

#include "common/base/exit_status.h"
#include "common/cli/options.h"

struct command {
    struct usage usage;
    size_t settings_bytes;
    // Carries out the command. Afterwards main() prints the message in `error`, unless it is empty.
    enum exit_status (*execute)(const struct invocation *invocation, struct error *error);
};

extern const struct command demo_command;
extern const struct command load_command;
extern const struct command run_command;
extern const struct command pgbench_command;
extern const struct command check_command;
extern const struct command drop_command;
extern const struct command report_command;
extern const struct command compare_command;
extern const struct command trend_command;
extern const struct command search_command;
extern const struct command study_command;
extern const struct command capture_command;
extern const struct command keygen_command;
