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
     .help = "run this script; repeat it for a mix, in which W is the script's weight (default: "
             "1); - reads standard input"},
    {.name = "builtin",
     .letter = 'b',
     FIELD(run.script.builtins),
     .value_name = "NAME[@W]",
     .help = "run this built-in script, with the weight W; \"list\" prints their names (default: "
             "tpcb-like)"},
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
     .help = "set this script variable in every client; repeat it for several"},
    {.name = "scale",
     .letter = 's',
     FIELD(run.script.scale),
     .min = 1,
     .max = INT32_MAX,
     .help = "the value of :scale (default: 1); built-in scripts always use the number of rows in "
             "pgbench_branches"},
    {.name = "protocol",
     .letter = 'M',
     FIELD(run.script.protocol),
     .value_name = "MODE",
     .fallback = "simple",
     .choices = script_protocol_names,
     .help = "the query protocol for SQL commands"},
    {.name = "show-script",
     FIELD(shown_script),
     .value_name = "NAME",
     .help = "print a built-in script and exit"},
    {0},
};

static const struct option_spec load_specs[] = {
    {.name = "client",
     .letter = 'c',
     FIELD(clients),
     .fallback = "1",
     .min = 1,
     .max = MAX_CONNECTIONS,
     .help = "the number of clients on all agents together; each has one connection"},
    {.name = "jobs",
     .letter = 'j',
     FIELD(jobs),
     .fallback = "1",
     .min = 1,
     .max = MAX_LOOPS,
     .help = "the number of threads on each agent; --threads overrides it"},
    {.name = "time",
     .letter = 'T',
     FIELD(time_s),
     .value_name = "SECONDS",
     .min = 1,
     .max = MAX_PHASE_S,
     .help = "how many seconds to measure"},
    {.name = "transactions",
     .letter = 't',
     FIELD(run.script.transactions),
     .min = 1,
     .max = INT32_MAX,
     .help = "without -T, end when each client has run N transactions "
             "(default: " PGBENCH_DEFAULT_TRANSACTIONS ")"},
    {.name = "warmup",
     FIELD(run.warmup_ns),
     .max = MAX_PHASE_S,
     .help = "with -T, first run this long without measuring, such as 30s (default: no warm-up)"},
    {.name = "rate",
     .letter = 'R',
     FIELD(run.rate.text),
     .value_name = "TPS",
     .help = "start this many transactions a second on all agents together (default: as fast as "
             "possible); stages and ramps such as 100:1m,500..2000:10m take the place of -T"},
    {.name = "latency-limit",
     .letter = 'L',
     FIELD(latency_limit_ms),
     .value_name = "MS",
     .min = 0.001,
     .max = 1000.0 * MAX_PHASE_S,
     .help = "count transactions that take more than this many milliseconds as late; with -R, skip "
             "those that have already waited that long to start"},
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
     .help = "do not vacuum pgbench_branches and pgbench_tellers before the run"},
    {.name = "vacuum-all",
     .letter = 'v',
     FIELD(vacuum_all),
     .help = "also vacuum and analyse pgbench_accounts before the run"},
    {.name = "exit-on-abort",
     FIELD(exit_on_abort),
     .help = "stop the run at the first error other than a serialization failure or a deadlock"},
    {.name = "continue-on-error",
     FIELD(continue_on_error),
     .help = "count transactions that meet an SQL error as failed, and still exit with 0"},
    {.name = "random-seed",
     FIELD(seed),
     .value_name = "SEED",
     .help = "the random seed: a number, \"time\" or \"rand\" (default: PGBENCH_RANDOM_SEED, or "
             "else random)"},
    {0},
};

static const struct option_spec database_specs[] = {
    {.name = "host",
     .letter = 'h',
     FIELD(host),
     .value_name = "HOST",
     .help = "the server's host or socket folder, as seen from the agents (default: PGHOST)"},
    {.name = "port",
     .letter = 'p',
     FIELD(port),
     .value_name = "PORT",
     .help = "the server's port (default: PGPORT)"},
    {.name = "username",
     .letter = 'U',
     FIELD(user),
     .value_name = "NAME",
     .help = "the role to connect as (default: PGUSER)"},
    {.name = "dbname",
     .letter = 'd',
     FIELD(names),
     .value_name = "DB",
     .secret = true,
     .help = "the database's name or a connection string, like the argument DB (default: "
             "PGDATABASE, PGUSER, or your login name)"},
    {.name = "db",
     FIELD(run.database.endpoints),
     .value_name = "DB",
     .secret = true,
     .help = "like --dbname, but can be repeated to spread the load over several servers"},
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
     .help = "print a progress line at this interval, in seconds, instead of the live view"},
    {.name = "progress-timestamp",
     FIELD(progress_timestamp),
     .help = "show the Unix time in progress lines, instead of the time since the start"},
    {.name = "failures-detailed",
     FIELD(log.details_failures),
     .help = "count each kind of failure separately in the summary and the log"},
    {.name = "verbose-errors",
     FIELD(verbose_errors),
     .help = "print every error, including those that are retried"},
    {.name = "log",
     .letter = 'l',
     FIELD(log.is_on),
     .help =
         "log every transaction to pgbench_log.PID, with one file for each thread of each agent"},
    {.name = "log-prefix",
     FIELD(log.prefix),
     .value_name = "PREFIX",
     .help = "begin the names of the log files with this instead of pgbench_log"},
    {.name = "aggregate-interval",
     FIELD(log.aggregate_s),
     .value_name = "SECONDS",
     .min = 1,
     .max = MAX_PHASE_S,
     .help = "with -l, log one summary line for each interval of this many seconds instead of "
             "every transaction"},
    {.name = "sampling-rate",
     FIELD(sampling_rate),
     .value_name = "SHARE",
     .min = 1e-12,
     .max = 1,
     .help = "with -l, log only this fraction of the transactions, such as 0.01 (default: all)"},
    {.name = "plain", FIELD(run.view.plain), .help = "the same as -P 5"},
    {.name = "out",
     FIELD(out),
     .value_name = "DIR",
     .help = "the result folder, which must be new or empty (default: a new one under ./results)"},
    {.name = "dry-run",
     FIELD(dry_run),
     .help = "check the agents and the database and print the plan, but apply no load"},
    {0},
};

static const struct option_spec summary_specs[] = {
    {.name = "format",
     FIELD(output.format),
     .value_name = "FORMAT",
     .fallback = "pgbench",
     .choices = (const char *const[]){"text", "json", "markdown", "junit", "pgbench", NULL},
     .help = "how to print the summary; text is the summary of `orderstorm run`"},
    {.name = "version", .letter = 'V', FIELD(version), .help = "print the version and exit"},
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

// Refuses a command line that mixes options for -i with options for a run. A settings file may
// contain both.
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
