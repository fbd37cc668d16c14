// pgbench's command line.
#pragma once

#include "controller/commands/pgbench_init.h"
#include "controller/commands/run.h"

#define PGBENCH_DEFAULT_TRANSACTIONS "10"

struct pgbench_settings {
    uint64_t clients;
    uint64_t jobs;
    uint64_t time_s;
    double latency_limit_ms;
    uint64_t progress_s;
    bool select_only;
    bool skip_some_updates;
    bool no_vacuum;
    const char *seed;
    const char *host;
    const char *port;
    const char *user;
    struct option_list names;
    struct pgbench_init_options init;
    bool vacuum_all;
    bool exit_on_abort;
    bool continue_on_error;
    bool verbose_errors;
    bool progress_timestamp;
    double sampling_rate;
    struct pgbench_log_settings log;
    const char *shown_script;
    bool version;
    // The remaining fields are parsed only to validate their options, which are passed on to `run`
    // as they were typed.
    struct run_settings run;
    struct output_settings output;
    const char *out;
    bool dry_run;
};

extern const struct option_binding pgbench_bindings[];
extern const struct option_refusal pgbench_refusals[];
// The long options that pgbench itself has, ending with NULL.
extern const char *const pgbench_own_names[];

// Refuses the combinations of flags that pgbench itself refuses.
bool pgbench_check_flags(const struct invocation *invocation, struct error *error);
