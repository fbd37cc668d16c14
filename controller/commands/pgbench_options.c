#include "controller/commands/pgbench_options.h"

#include "common/base/bounds.h"
#include "common/script/script.h"

#include <string.h>

#define FIELD(field) OPTION_FIELD(struct pgbench_settings, field)

static const struct option_spec script_specs[] = {
    {.name = "file",
     .letter = 'f',
     FIELD(run.script.files),
     .value_name = "FILE[@W]",
     .is_beside_file = true,
     .help = "add this script, with the weight W; - is standard input"},
    {.name = "builtin",
     .letter = 'b',
     FIELD(run.script.builtins),
     .value_name = "NAME[@W]",
     .help = "add a built-in script; \"list\" names them (default: tpcb-like)"},
    {.name = "select-only",
     .letter = 'S',
     FIELD(select_only),
     .adds_up = true,
     .help = "the same as -b select-only"},
    {.name = "skip-some-updates",
     .letter = 'N',
     FIELD(skip_some_updates),
     .adds_up = true,
     .help = "the same as -b simple-update"},
    {.name = "define",
     .letter = 'D',
     FIELD(run.script.defines),
     .value_name = "NAME=VALUE",
     .adds_up = true,
     .help = "give every client this variable"},
    {.name = "scale",
     .letter = 's',
     FIELD(run.script.scale),
     .min = 1,
     .max = INT32_MAX,
     .help = "the value of :scale (default: 1; with a built-in, always the rows of "
             "pgbench_branches)"},
    {.name = "protocol",
     .letter = 'M',
     FIELD(run.script.protocol),
     .value_name = "MODE",
     .fallback = "simple",
     .choices = script_protocol_names,
     .help = "how to send the commands"},
    {.name = "show-script",
     FIELD(shown_script),
     .value_name = "NAME",
     .help = "print a built-in script, and stop"},
    {0},
};

static const struct option_spec load_specs[] = {
    {.name = "client",
     .letter = 'c',
     FIELD(clients),
     .fallback = "1",
     .min = 1,
     .max = MAX_CONNECTIONS,
     .help = "clients over the whole fleet, each with a connection"},
    {.name = "jobs",
     .letter = 'j',
     FIELD(jobs),
     .fallback = "1",
     .min = 1,
     .max = MAX_LOOPS,
     .help = "threads on each agent, unless --threads is given"},
    {.name = "time",
     .letter = 'T',
     FIELD(time_s),
     .value_name = "SECONDS",
     .min = 1,
     .max = MAX_PHASE_S,
     .help = "measure this long"},
    {.name = "transactions",
     .letter = 't',
     FIELD(run.script.transactions),
     .min = 1,
     .max = INT32_MAX,
     .help = "or until each client has done so many (default: " PGBENCH_DEFAULT_TRANSACTIONS ")"},
    {.name = "warmup",
     FIELD(run.warmup_ns),
     .max = MAX_PHASE_S,
     .help = "with -T, first run this long without measuring, as in 30s"},
    {.name = "rate",
     .letter = 'R',
     FIELD(run.rate.text),
     .value_name = "TPS",
     .help = "offer so many transactions a second over the whole fleet; or, in place of -T, "
             "stages and ramps, as 100:1m,500..2000:10m"},
    {.name = "latency-limit",
     .letter = 'L',
     FIELD(latency_limit_ms),
     .value_name = "MS",
     .min = 0.001,
     .max = 1000.0 * MAX_PHASE_S,
     .help = "count slower transactions as late; with -R, skip those that are older than this "
             "when their turn comes"},
    {.name = "connect",
     .letter = 'C',
     FIELD(run.script.reconnect),
     .help = "open a new connection for each transaction"},
    {.name = "max-tries",
     FIELD(run.script.max_tries),
     .fallback = "1",
     .max = INT32_MAX,
     .help = "maximum attempts for a transaction that meets a serialization failure or a deadlock; "
             "0 is no limit"},
    {.name = "no-vacuum",
     .letter = 'n',
     FIELD(no_vacuum),
     .help = "do not vacuum pgbench_branches and pgbench_tellers first"},
    {.name = "vacuum-all",
     .letter = 'v',
     FIELD(vacuum_all),
     .help = "first vacuum and analyse pgbench_accounts too"},
    {.name = "exit-on-abort",
     FIELD(exit_on_abort),
     .help = "stop the run at the first error that is no serialization failure or deadlock"},
    {.name = "continue-on-error",
     FIELD(continue_on_error),
     .help = "count transactions that meet an SQL error as failed, and still exit with 0"},
    {.name = "random-seed",
     FIELD(seed),
     .value_name = "SEED",
     .help = "a number, time or rand (default: PGBENCH_RANDOM_SEED, or else random)"},
    {0},
};

static const struct option_spec database_specs[] = {
    {.name = "host",
     .letter = 'h',
     FIELD(host),
     .value_name = "HOST",
     .help = "the server or its socket's folder, as the agents reach it (default: PGHOST)"},
    {.name = "port",
     .letter = 'p',
     FIELD(port),
     .value_name = "PORT",
     .help = "its port (default: PGPORT)"},
    {.name = "username",
     .letter = 'U',
     FIELD(user),
     .value_name = "NAME",
     .help = "the role (default: PGUSER)"},
    {.name = "dbname",
     .letter = 'd',
     FIELD(names),
     .value_name = "DB",
     .secret = true,
     .help = "the same as the argument DB: a name or a connection string (default: PGDATABASE, "
             "PGUSER, or your login name)"},
    {.name = "db",
     FIELD(run.database.endpoints),
     .value_name = "DB",
     .secret = true,
     .help = "the same, but may repeat, for several endpoints"},
    {.name = "password-command",
     FIELD(run.database.password_command),
     .value_name = "CMD",
     .secret = true,
     .help = "a shell command that prints the password, such as a token that expires"},
    {0},
};

static const struct option_spec output_specs[] = {
    {.name = "report-per-command",
     .letter = 'r',
     FIELD(run.script.report_per_command),
     .help = "show each SQL command's latencies in the summary"},
    {.name = "progress",
     .letter = 'P',
     FIELD(progress_s),
     .value_name = "SECONDS",
     .min = 1,
     .max = MAX_PHASE_S,
     .help = "print a line so often, instead of the live view"},
    {.name = "progress-timestamp",
     FIELD(progress_timestamp),
     .help = "give those lines the Unix time"},
    {.name = "failures-detailed",
     FIELD(log.details_failures),
     .help = "count failures by kind, in the summary and the log"},
    {.name = "verbose-errors",
     FIELD(verbose_errors),
     .help = "print every error, also those that are retried"},
    {.name = "log",
     .letter = 'l',
     FIELD(log.is_on),
     .help = "write a line for each transaction to pgbench_log.PID, with a file for each thread of "
             "the fleet"},
    {.name = "log-prefix",
     FIELD(log.prefix),
     .value_name = "PREFIX",
     .help = "use this in place of pgbench_log"},
    {.name = "aggregate-interval",
     FIELD(log.aggregate_s),
     .value_name = "SECONDS",
     .min = 1,
     .max = MAX_PHASE_S,
     .help = "log one line for each such interval instead"},
    {.name = "sampling-rate",
     FIELD(sampling_rate),
     .value_name = "SHARE",
     .min = 1e-12,
     .max = 1,
     .help = "log only this share of the transactions, such as 0.01"},
    {.name = "plain", FIELD(run.view.plain), .help = "the same as -P 5"},
    {.name = "out",
     FIELD(out),
     .value_name = "DIR",
     .help = "the result folder, new or empty (default: a new one under ./results)"},
    {.name = "dry-run",
     FIELD(dry_run),
     .help = "print the plan and do the preflight, but apply no load"},
    {0},
};

static const struct option_spec summary_specs[] = {
    {.name = "format",
     FIELD(output.format),
     .value_name = "FORMAT",
     .fallback = "pgbench",
     .choices = (const char *const[]){"text", "json", "markdown", "junit", "pgbench", NULL},
     .help = "how to print the summary; text is that of `orderstorm run`"},
    {.name = "version", .letter = 'V', FIELD(version), .help = "print the version, and stop"},
    {0},
};

const struct option_binding pgbench_bindings[] = {
    {&(const struct option_group){"Scripts", script_specs}, 0},
    {&data_options, offsetof(struct pgbench_settings, run.script.data)},
    {&(const struct option_group){"Load", load_specs}, 0},
    {&pgbench_init_options, offsetof(struct pgbench_settings, init)},
    {&(const struct option_group){"Database", database_specs}, 0},
    {&session_options, offsetof(struct pgbench_settings, run)},
    {&replica_options, offsetof(struct pgbench_settings, run.database)},
    {&fleet_options, offsetof(struct pgbench_settings, run.fleet)},
    {&watch_options, offsetof(struct pgbench_settings, run.fleet)},
    {&event_options, offsetof(struct pgbench_settings, run.events)},
    {&fault_options, offsetof(struct pgbench_settings, run)},
    {&(const struct option_group){"Recording", output_specs}, 0},
    {&label_options, offsetof(struct pgbench_settings, run)},
    {&metrics_options, offsetof(struct pgbench_settings, run)},
    {&(const struct option_group){"Summary", summary_specs}, 0},
    {&verbose_options, offsetof(struct pgbench_settings, output)},
    {&rule_options, offsetof(struct pgbench_settings, output)},
    {0},
};

const struct option_refusal pgbench_refusals[] = {
    {"connections", 0, "each client has one connection, so use --client"},
    {"debug", 0, "use debug() in the script, or the server's log_statement"},
    {0},
};

const char *const pgbench_own_names[] = {
    "aggregate-interval",
    "builtin",
    "client",
    "connect",
    "continue-on-error",
    "dbname",
    "debug",
    "define",
    "exit-on-abort",
    "failures-detailed",
    "file",
    "fillfactor",
    "foreign-keys",
    "host",
    "index-tablespace",
    "init-steps",
    "initialize",
    "jobs",
    "latency-limit",
    "log",
    "log-prefix",
    "max-tries",
    "no-vacuum",
    "partition-method",
    "partitions",
    "port",
    "progress",
    "progress-timestamp",
    "protocol",
    "quiet",
    "random-seed",
    "rate",
    "report-per-command",
    "sampling-rate",
    "scale",
    "select-only",
    "show-script",
    "skip-some-updates",
    "tablespace",
    "time",
    "transactions",
    "unlogged-tables",
    "username",
    "vacuum-all",
    "verbose-errors",
    "version",
    NULL,
};

static bool is_among(const char *name, const struct option_spec *specs)
{
    return option_group_has(&(struct option_group){"", specs}, name);
}

// A settings file may serve both modes, so only the command line is held to one.
static bool check_mode(const struct invocation *invocation, struct error *error)
{
    const struct pgbench_settings *settings = invocation->settings;
    for (struct given_option given = {0}; options_next_given(invocation, &given);) {
        if (given.place[0] != '-' || !strcmp(given.name, "scale") ||
            !strcmp(given.name, "no-vacuum"))
            continue;
        if (!settings->init.initialize && option_group_has(&pgbench_init_options, given.name))
            return error_set(error, "%s is for making the tables; add -i, or leave it out",
                             given.place);
        if (settings->init.initialize &&
            (is_among(given.name, script_specs) || is_among(given.name, load_specs) ||
             is_among(given.name, output_specs)))
            return error_set(error,
                             "%s is for a run, and -i only makes the tables; give two commands",
                             given.place);
    }
    return true;
}

bool pgbench_check_flags(const struct invocation *invocation, struct error *error)
{
    const struct pgbench_settings *settings = invocation->settings;
    if (!check_mode(invocation, error))
        return false;
    uint64_t aggregate_s = settings->log.aggregate_s;
    const char *of_log = settings->sampling_rate > 0 ? "--sampling-rate"
                         : aggregate_s > 0           ? "--aggregate-interval"
                         : settings->log.prefix      ? "--log-prefix"
                                                     : NULL;
    if (of_log && !settings->log.is_on)
        return error_set(error, "%s is for the log of transactions; add -l", of_log);
    if (settings->sampling_rate > 0 && aggregate_s > 0)
        return error_set(
            error,
            "an aggregated log is not sampled; leave out --sampling-rate or --aggregate-interval");
    if (aggregate_s > 0 && settings->time_s % aggregate_s != 0)
        return error_set(
            error, "-T must be a whole number of intervals; change it or --aggregate-interval");
    if (settings->progress_timestamp && !settings->progress_s)
        return error_set(error, "--progress-timestamp needs -P SECONDS; add that");
    return !(settings->exit_on_abort && settings->continue_on_error) ||
           error_set(error, "--exit-on-abort contradicts --continue-on-error; leave one out");
}
