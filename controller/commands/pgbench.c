// pgbench's command line, translated into that of `run`.
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/parse.h"
#include "common/base/random.h"
#include "common/script/script.h"
#include "controller/commands/command.h"
#include "controller/commands/pgbench_options.h"

#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

// The arguments for `orderstorm run` that pgbench's command line translates to. They live in the
// arena.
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
    static const char *const names[] = {"select-only",
                                        "skip-some-updates",
                                        "client",
                                        "jobs",
                                        "time",
                                        "latency-limit",
                                        "no-vacuum",
                                        "random-seed",
                                        "host",
                                        "port",
                                        "username",
                                        "dbname",
                                        "db",
                                        "replica",
                                        "progress",
                                        "format",
                                        "verbose",
                                        "vacuum-all",
                                        "exit-on-abort",
                                        "continue-on-error",
                                        "verbose-errors",
                                        "failures-detailed",
                                        "progress-timestamp",
                                        "log",
                                        "log-prefix",
                                        "aggregate-interval",
                                        "sampling-rate"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        if (strcmp(name, names[i]) == 0)
            return true;
    }
    return false;
}

// Passes options on to `run` in the order given, because that sets the order of the scripts.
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
        else if (!is_translated_apart(given.name) &&
                 !option_group_has(&pgbench_init_options, given.name))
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
        add_option(run, "transactions", PGBENCH_DEFAULT_TRANSACTIONS);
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
    if (settings->continue_on_error && settings->run.allowed_failure_percent == 0)
        add_option(run, "allow-failures", "100%");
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

// Adds the option that names the database, built from `name` and from -h, -p and -U. As in libpq, a
// connection string in `name` overrides those flags. They cannot be put in front of a URI, so for a
// URI they are passed as PGHOST, PGPORT and PGUSER.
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

static const char *nonempty_variable(const char *name)
{
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}

// Chooses the database as pgbench does when none is named. libpq would default to the name given
// with -U, but pgbench does not. Returns an empty text if libpq's own default is right.
static const char *default_database(const struct pgbench_settings *settings)
{
    if (!settings->user || nonempty_variable("PGDATABASE") || nonempty_variable("PGSERVICE"))
        return "";
    if (nonempty_variable("PGUSER"))
        return nonempty_variable("PGUSER");
    const struct passwd *account = getpwuid(geteuid());
    return account ? account->pw_name : "";
}

static bool translate_database(struct translation *run, const struct pgbench_settings *settings,
                               struct error *error)
{
    const struct option_list *endpoints = &settings->run.database.endpoints;
    if (settings->names.count + (endpoints->count > 0) > 1)
        return error_set(error, "more than one database is named; quote a connection string as one "
                                "argument, and for several endpoints give each after --db");
    if (endpoints->count == 0)
        add_endpoint(run, settings, "db",
                     settings->names.count ? settings->names.items[0] : default_database(settings));
    for (size_t i = 0; i < endpoints->count; i++)
        add_endpoint(run, settings, "db", endpoints->items[i]);
    const struct option_list *replicas = &settings->run.database.replicas;
    for (size_t i = 0; i < replicas->count; i++)
        add_endpoint(run, settings, "replica", replicas->items[i]);
    return true;
}

// Copies the pgbench settings that `run` has no options for.
static void set_own_settings(struct run_command_settings *to, const struct pgbench_settings *from,
                             bool is_linked)
{
    struct script_settings *script = &to->run.script;
    bool is_pgbenchs = from->output.format == FORMAT_PGBENCH;
    to->output.format = from->output.format;
    to->output.verbose = from->output.verbose;
    to->output.pgbench = (struct pgbench_layout){from->log.details_failures, from->progress_s > 0};
    to->output.has_pgbench_statuses = script->empties_history = is_linked;
    to->keeps_no_result = is_linked && !from->out;
    to->run.database.may_ask_for_password = true;
    if (is_pgbenchs && (from->progress_s || from->run.view.plain))
        to->run.view.line_style =
            from->progress_timestamp ? LINE_PGBENCH_WITH_UNIX_TIME : LINE_PGBENCH;
    else if (is_linked && is_pgbenchs)
        to->run.view.is_hidden = true;
    script->times_statements = is_pgbenchs && script->report_per_command;
    script->error_policy = from->exit_on_abort       ? PB__ERROR_POLICY__STOP_AT_FIRST
                           : from->continue_on_error ? PB__ERROR_POLICY__NEVER_STOP
                                                     : PB__ERROR_POLICY__STOP_IF_HOPELESS;
    script->vacuums_accounts = from->vacuum_all;
    // pgbench itself takes --verbose as short for --verbose-errors.
    script->logs_errors = from->verbose_errors || (is_pgbenchs && from->output.verbose);
    script->log = from->log;
    script->logged_share = from->sampling_rate > 0 ? from->sampling_rate : from->log.is_on;
}

static enum exit_status execute_run(const struct translation *run, const struct invocation *given,
                                    bool *has_measured, struct error *error)
{
    struct run_command_settings *settings = memory_new(1, sizeof *settings);
    struct invocation invocation;
    enum exit_status status = STATUS_USAGE;
    if (options_parse(&invocation, &run_command.usage, settings, run->count, run->words, error)) {
        free(invocation.command);
        invocation.command = text_format("%s", given->command);
        set_own_settings(settings, given->settings, given->usage->is_linked);
        status = run_command.execute(&invocation, error);
    }
    *has_measured = settings->has_measured;
    invocation_fini(&invocation);
    free(settings);
    return status;
}

// Carries out `pgbench -i`, asking for a password if the server wants one. `run` holds only the
// arguments that name the database.
static enum exit_status initialize(const struct translation *run,
                                   const struct pgbench_settings *settings, struct error *error)
{
    struct database_fleet_settings where = {settings->run.database, settings->run.fleet};
    const char *endpoint = run->count && !strncmp(run->words[0], "--db=", strlen("--db="))
                               ? run->words[0] + strlen("--db=")
                               : "";
    where.database.endpoints =
        (struct option_list){&endpoint, MAX(1, where.database.endpoints.count)};
    where.database.may_ask_for_password = true;
    for (;; error->message[0] = '\0') {
        enum exit_status status = pgbench_init(&settings->init, settings->run.script.scale,
                                               settings->no_vacuum, where, error);
        if (status != STATUS_FAILED || !database_ask_for_password(&where.database, error))
            return status;
    }
}

static enum exit_status show_script(const char *name, struct error *error)
{
    const struct script_builtin *builtin = script_find_builtin(name, error);
    if (builtin)
        fprintf(stderr, "-- %s: %s\n%s\n", builtin->name, builtin->pgbench_title, builtin->text);
    return builtin ? STATUS_DONE : STATUS_USAGE;
}

static void list_builtins(bool is_linked)
{
    if (is_linked)
        fputs("Available builtin scripts:\n", stderr);
    for (const struct script_builtin *builtin = script_builtins; builtin->name; builtin++) {
        if (is_linked)
            fprintf(stderr, "  %13s: %s\n", builtin->name, builtin->pgbench_title);
        else
            printf("%-15s%s\n", builtin->name, builtin->description);
    }
}

static enum exit_status carry_out(const struct invocation *invocation, bool *has_measured,
                                  struct error *error)
{
    const struct pgbench_settings *settings = invocation->settings;
    const struct option_list *builtins = &settings->run.script.builtins;
    if (settings->version) {
        puts("pgbench (PostgreSQL) " PGBENCH_VERSION " (orderstorm " ORDERSTORM_VERSION ")");
        return STATUS_DONE;
    }
    if (settings->shown_script)
        return show_script(settings->shown_script, error);
    if (builtins->count == 1 && strcmp(builtins->items[0], "list") == 0) {
        list_builtins(invocation->usage->is_linked);
        return STATUS_DONE;
    }
    struct translation run = {0};
    enum exit_status status = STATUS_USAGE;
    bool is_usable =
        pgbench_check_flags(invocation, error) && translate_database(&run, settings, error);
    if (is_usable && settings->init.initialize) {
        status = initialize(&run, settings, error);
    } else if (is_usable) {
        pass_on_options(&run, invocation);
        if (translate_load(&run, settings, error) && translate_seed(&run, settings->seed, error))
            status = execute_run(&run, invocation, has_measured, error);
    }
    free(run.words);
    arena_clear(&run.arena);
    return status;
}

static enum exit_status execute(const struct invocation *invocation, struct error *error)
{
    bool has_measured = false;
    enum exit_status status = carry_out(invocation, &has_measured, error);
    return status == STATUS_USAGE && invocation->usage->is_linked && !has_measured ? STATUS_FAILED
                                                                                   : status;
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
                "-i makes the tables of the built-in scripts. Unlike in pgbench, a client goes on "
                "after an error or a failover. Called through a link named pgbench, it has "
                "pgbench's exit statuses and writes no result folder unless given --out.",
            .examples = "orderstorm pgbench -c 64 -T 600 -M prepared -f browse.sql@9 -f buy.sql@1 "
                        "mydb\n"
                        "orderstorm pgbench -c 4000 -j 8 -T 600 -S --hosts a,b,c -h db1 mydb\n",
            .bindings = pgbench_bindings,
            .refusals = pgbench_refusals,
            .foreign_names = pgbench_own_names,
            .config_variable = "ORDERSTORM_PGBENCH_CONFIG",
            .is_foreign = true,
        },
    .settings_bytes = sizeof(struct pgbench_settings),
    .execute = execute,
};
