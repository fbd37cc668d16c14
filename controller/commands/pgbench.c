// pgbench's command line, translated into that of `run`.
#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/parse.h"
#include "common/base/random.h"
#include "common/script/script.h"
#include "controller/commands/command.h"
#include "controller/report/output.h"
#include "controller/run/settings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define DEFAULT_TRANSACTIONS "10"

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
    // These only check the options that `run` gets as they were given.
    struct run_settings run;
    struct output_settings output;
    const char *out;
    bool dry_run;
};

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
     .help = "the same as -b select-only"},
    {.name = "skip-some-updates",
     .letter = 'N',
     FIELD(skip_some_updates),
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
     .help = "or until each client has done so many (default: " DEFAULT_TRANSACTIONS ")"},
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
     .help = "the same as the argument DB: a name or a connection string (default: PGDATABASE)"},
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

static const struct option_binding bindings[] = {
    {&(const struct option_group){"Scripts", script_specs}, 0},
    {&(const struct option_group){"Load", load_specs}, 0},
    {&(const struct option_group){"Database", database_specs}, 0},
    {&session_options, offsetof(struct pgbench_settings, run)},
    {&replica_options, offsetof(struct pgbench_settings, run.database)},
    {&fleet_options, offsetof(struct pgbench_settings, run.fleet)},
    {&watch_options, offsetof(struct pgbench_settings, run.fleet)},
    {&fault_options, offsetof(struct pgbench_settings, run)},
    {&(const struct option_group){"Recording", output_specs}, 0},
    {&label_options, offsetof(struct pgbench_settings, run)},
    {&metrics_options, offsetof(struct pgbench_settings, run)},
    {&output_options, offsetof(struct pgbench_settings, output)},
    {0},
};

#define MAKE_TABLES "make the tables with pgbench itself, as in `pgbench -i -s 100 DB`"
#define READ_LOGS "the result folder has every second, in intervals.csv and latency.hlog"
#define READ_ERRORS "the report always counts errors by SQLSTATE, with a sample of each"

static const struct option_refusal refusals[] = {
    {"initialize", 'i', MAKE_TABLES},
    {"init-steps", 'I', MAKE_TABLES},
    {"fillfactor", 'F', MAKE_TABLES},
    {"quiet", 'q', MAKE_TABLES},
    {"foreign-keys", 0, MAKE_TABLES},
    {"index-tablespace", 0, MAKE_TABLES},
    {"partition-method", 0, MAKE_TABLES},
    {"partitions", 0, MAKE_TABLES},
    {"tablespace", 0, MAKE_TABLES},
    {"unlogged-tables", 0, MAKE_TABLES},
    {"connections", 0, "each client has one connection, so use --client"},
    {"log", 'l', READ_LOGS},
    {"log-prefix", 0, READ_LOGS "; name it with --out"},
    {"aggregate-interval", 0, READ_LOGS},
    {"sampling-rate", 0, READ_LOGS},
    {"progress-timestamp", 0, READ_LOGS},
    {"failures-detailed", 0, READ_ERRORS},
    {"verbose-errors", 0, READ_ERRORS},
    {"continue-on-error", 0, "leave it out, since a client always goes on after an error"},
    {"exit-on-abort", 0, "no client aborts; errors are counted, and weigh in the exit status"},
    {"vacuum-all", 'v', "run `vacuumdb --analyze DB` first"},
    {"show-script", 0, "use pgbench itself, or see scripts/ in a result folder"},
    {"debug", 0, "use debug() in the script, or the server's log_statement"},
    {"version", 'V', "use `orderstorm --version`"},
    {0},
};

// The words of `run`. They live in the arena.
struct translation {
    char **words;
    int count;
    struct arena arena;
};

static void add_option(struct translation *run, const char *name, const char *value)
{
    run->words = memory_resize(run->words, (size_t)run->count + 1, sizeof *run->words);
    run->words[run->count++] = arena_format(&run->arena, "--%s=%s", name, value);
}

static void add_amount(struct translation *run, const char *name, uint64_t value, const char *unit)
{
    add_option(run, name, arena_format(&run->arena, "%" PRIu64 "%s", value, unit));
}

static bool is_translated_apart(const char *name)
{
    static const char *const names[] = {
        "select-only", "skip-some-updates", "client",  "jobs", "time",     "latency-limit",
        "no-vacuum",   "random-seed",       "host",    "port", "username", "dbname",
        "db",          "replica",           "progress"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        if (strcmp(name, names[i]) == 0)
            return true;
    }
    return false;
}

// In their order, which the scripts keep.
static void pass_on_options(struct translation *run, const struct invocation *invocation)
{
    const struct pgbench_settings *settings = invocation->settings;
    for (struct given_option given = {0}; options_next_given(invocation, &given);) {
        if (strcmp(given.name, "file") == 0)
            add_option(run, "script", given.value);
        else if (strcmp(given.name, "connect") == 0)
            add_option(run, "reconnect", given.value);
        else if (strcmp(given.name, "select-only") == 0 && settings->select_only)
            add_option(run, "builtin", "select-only");
        else if (strcmp(given.name, "skip-some-updates") == 0 && settings->skip_some_updates)
            add_option(run, "builtin", "simple-update");
        else if (!is_translated_apart(given.name))
            add_option(run, given.name, given.value);
    }
    if (!script_settings_name_scripts(&settings->run.script) && !settings->select_only &&
        !settings->skip_some_updates)
        add_option(run, "builtin", script_builtins[0].name);
}

static bool translate_load(struct translation *run, const struct pgbench_settings *settings,
                           struct error *error)
{
    bool is_counted = settings->run.script.transactions > 0;
    bool is_staged = settings->run.rate.text && strchr(settings->run.rate.text, ':');
    if (settings->time_s && is_counted)
        return error_set(error, "-T and -t each say when the run ends; keep one");
    if (is_staged && (settings->time_s || is_counted))
        return error_set(error, "the stages of -R say when the run ends; leave out %s",
                         is_counted ? "-t" : "-T");
    if (settings->run.warmup_ns > 0 && !settings->time_s && !is_staged)
        return error_set(error, "--warmup needs a timed run; give -T SECONDS");
    if (settings->time_s)
        add_amount(run, "duration", settings->time_s, "s");
    else if (!is_counted && !is_staged)
        add_option(run, "transactions", DEFAULT_TRANSACTIONS);
    if (settings->run.warmup_ns == 0)
        add_option(run, "warmup", "0");
    add_amount(run, "connections", settings->clients, "");
    add_option(run, "allow-conflicts", "true");
    if (settings->run.fleet.threads == 0)
        add_amount(run, "threads", MIN(settings->jobs, settings->clients), "");
    if (settings->latency_limit_ms > 0)
        add_option(
            run, "latency-limit",
            text_duration((int64_t)(settings->latency_limit_ms * 1000 + 0.5) * NS_PER_US).text);
    if (settings->progress_s)
        add_amount(run, "progress", settings->progress_s, "s");
    if (!settings->no_vacuum)
        add_option(run, "vacuum", "true");
    return true;
}

static bool translate_seed(struct translation *run, const char *given, struct error *error)
{
    const char *text = given ? given : getenv("PGBENCH_RANDOM_SEED");
    uint64_t seed;
    if (!text || !text[0])
        return true;
    if (strcmp(text, "time") == 0)
        seed = (uint64_t)(clock_unix_ns() / NS_PER_US);
    else if (strcmp(text, "rand") == 0)
        seed = random_unpredictable();
    else if (!parse_count(text, &seed, error))
        return error_set(error, "%s: \"%s\" is no seed; write time, rand or 0 to %" PRIu64,
                         given ? "--random-seed" : "PGBENCH_RANDOM_SEED", text, UINT64_MAX);
    add_amount(run, "seed", seed, "");
    return true;
}

// As in libpq, a connection string overrides -h, -p and -U. A URI has no place for defaults, so it
// gets them as variables.
static void add_endpoint(struct translation *run, const struct pgbench_settings *settings,
                         const char *option, const char *name)
{
    const struct {
        const char *keyword, *variable, *value;
    } defaults[] = {{"host", "PGHOST", settings->host},
                    {"port", "PGPORT", settings->port},
                    {"user", "PGUSER", settings->user}};
    bool is_uri = strstr(name, "://") && strcspn(name, ":") < strcspn(name, "=");
    struct text endpoint = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(defaults); i++) {
        if (defaults[i].value && is_uri)
            setenv(defaults[i].variable, defaults[i].value, true);
        else if (defaults[i].value)
            text_add_conninfo(&endpoint, defaults[i].keyword, defaults[i].value);
    }
    if (is_uri || strchr(name, '='))
        text_add(&endpoint, "%s", name);
    else if (name[0])
        text_add_conninfo(&endpoint, "dbname", name);
    if (endpoint.bytes)
        add_option(run, option, endpoint.bytes);
    free(endpoint.bytes);
}

static bool translate_database(struct translation *run, const struct pgbench_settings *settings,
                               struct error *error)
{
    const struct option_list *endpoints = &settings->run.database.endpoints;
    if (settings->names.count + (endpoints->count > 0) > 1)
        return error_set(error, "more than one database is named; quote a connection string as one "
                                "argument, and for several endpoints give each after --db");
    if (endpoints->count == 0)
        add_endpoint(run, settings, "db", settings->names.count ? settings->names.items[0] : "");
    for (size_t i = 0; i < endpoints->count; i++)
        add_endpoint(run, settings, "db", endpoints->items[i]);
    const struct option_list *replicas = &settings->run.database.replicas;
    for (size_t i = 0; i < replicas->count; i++)
        add_endpoint(run, settings, "replica", replicas->items[i]);
    return true;
}

static enum exit_status execute_run(const struct translation *run, const char *command_line,
                                    struct error *error)
{
    void *settings = memory_new(1, run_command.settings_bytes);
    struct invocation invocation;
    enum exit_status status = STATUS_USAGE;
    if (options_parse(&invocation, &run_command.usage, settings, run->count, run->words, error)) {
        free(invocation.command);
        invocation.command = text_format("%s", command_line);
        status = run_command.execute(&invocation, error);
    }
    invocation_fini(&invocation);
    free(settings);
    return status;
}

static enum exit_status execute(const struct invocation *invocation, struct error *error)
{
    const struct pgbench_settings *settings = invocation->settings;
    const struct option_list *builtins = &settings->run.script.builtins;
    if (builtins->count == 1 && strcmp(builtins->items[0], "list") == 0) {
        for (const struct script_builtin *builtin = script_builtins; builtin->name; builtin++)
            printf("%-15s%s\n", builtin->name, builtin->description);
        return STATUS_DONE;
    }
    struct translation run = {0};
    enum exit_status status = STATUS_USAGE;
    pass_on_options(&run, invocation);
    if (translate_load(&run, settings, error) && translate_seed(&run, settings->seed, error) &&
        translate_database(&run, settings, error))
        status = execute_run(&run, invocation->command, error);
    free(run.words);
    arena_clear(&run.arena);
    return status;
}

const struct command pgbench_command = {
    .usage =
        {
            .name = "orderstorm pgbench",
            .operands = "[DB]",
            .operand_option = "dbname",
            .summary = "run pgbench scripts, with pgbench's own flags",
            .description =
                "Runs pgbench scripts from one machine or a fleet, and reports percentiles for "
                "each script. The flags have pgbench's meanings and defaults. DB is a database's "
                "name or a connection string. Exits with 3 if the figures cannot be trusted.\n\n"
                "The built-in scripts need the tables of pgbench -i. Unlike pgbench, this never "
                "empties pgbench_history, and a client goes on after an error or a failover.",
            .examples = "orderstorm pgbench -c 64 -T 600 -M prepared -f browse.sql@9 -f buy.sql@1 "
                        "mydb\n"
                        "orderstorm pgbench -c 4000 -j 8 -T 600 -S --hosts a,b,c -h db1 mydb\n",
            .bindings = bindings,
            .refusals = refusals,
            .is_foreign = true,
        },
    .settings_bytes = sizeof(struct pgbench_settings),
    .execute = execute,
};
