#include "controller/commands/run.h"

#include "common/base/log.h"
#include "common/base/text.h"
#include "controller/commands/command.h"
#include "controller/figures/summary.h"
#include "controller/run/run.h"
#include "controller/series/series.h"
#include "controller/verdict/require.h"

#include <inttypes.h>
#include <stdlib.h>

static const struct option_spec specs[] = {
    {.name = "out",
     OPTION_FIELD(struct run_command_settings, out),
     .value_name = "DIR",
     .scope = SCOPE_COMMAND,
     .is_incidental = true,
     .help = "the result folder, which must be new or empty (default: a new one under ./results)"},
    {.name = "repeat",
     OPTION_FIELD(struct run_command_settings, repeat),
     .min = 1,
     .max = 1000,
     .scope = SCOPE_COMMAND,
     .is_incidental = true,
     .help = "make N runs in a row, in DIR/run-1, DIR/run-2 and so on; report and compare use them "
             "to measure run-to-run noise (default: one run)"},
    {.name = "dry-run",
     OPTION_FIELD(struct run_command_settings, dry_run),
     .scope = SCOPE_COMMAND,
     .is_incidental = true,
     .help = "check the agents and the database and print the plan, but apply no load"},
    {0},
};

static const struct option_group own_options = {"Output", specs};

static const struct option_binding bindings[] = {
    RUN_OPTION_BINDINGS(offsetof(struct run_command_settings, run)),
    {&session_options, offsetof(struct run_command_settings, run)},
    {&own_options, 0},
    OUTPUT_OPTION_BINDINGS(offsetof(struct run_command_settings, output)),
    {&verbose_options, offsetof(struct run_command_settings, output)},
    {0},
};

static const char *const main_options[] = {
    "db",   "warehouses", "warmup", "duration", "connections", "wait-scale",
    "rate", "script",     "hosts",  "out",      "require",     NULL,
};

static enum exit_status run_and_print(const struct testbed *testbed,
                                      const struct invocation *invocation, struct result *result,
                                      struct error *error)
{
    struct run_command_settings *settings = invocation->settings;
    struct run_request request = {&settings->run, invocation, result, .is_last = true};
    struct run_outcome outcome = run_execute(testbed, &request, error);
    settings->has_measured = outcome.measured;
    if (!outcome.measured)
        return outcome.status;
    enum exit_status verdict =
        output_print(&settings->output, result_summary(result), result_path(result));
    return outcome.status == STATUS_DONE ? verdict : outcome.status;
}

struct repeating {
    const struct invocation *invocation;
    const char *folder;
    uint64_t number; // the number of the latest run, from 1
    uint64_t rejected;
    struct arena arena;
};

static bool begin_repeat(void *context, struct series_turn *turn, struct error *error)
{
    (void)error;
    struct repeating *repeating = context;
    const struct run_command_settings *settings = repeating->invocation->settings;
    if (repeating->number == settings->repeat)
        return true;
    log_info("Run %" PRIu64 " of %" PRIu64, ++repeating->number, settings->repeat);
    *turn = (struct series_turn){
        arena_format(&repeating->arena, "%s/run-%" PRIu64, repeating->folder, repeating->number),
        &settings->run, repeating->invocation, .is_surveyed = repeating->number == 1};
    return true;
}

// Prints the report of one run of --repeat. An unsound run does not stop the further repeats, but a
// run that was cut short does.
static enum exit_status print_repeat(void *context, const struct result *result, const char *flaw,
                                     struct error *error)
{
    (void)error;
    struct repeating *repeating = context;
    const struct run_command_settings *settings = repeating->invocation->settings;
    struct output_settings output = settings->output;
    output.junit_suite = arena_format(&repeating->arena, "run-%" PRIu64, repeating->number);
    enum exit_status status = output_print(&output, result_summary(result), result_path(result));
    repeating->rejected += status == STATUS_REJECTED;
    return status == STATUS_FAILED ? status : flaw ? STATUS_REJECTED : STATUS_DONE;
}

static enum exit_status repeat_runs(struct testbed *testbed, const struct invocation *invocation,
                                    const char *folder, struct error *error)
{
    struct repeating repeating = {invocation, .folder = folder};
    enum exit_status status = series_make_runs(
        &(struct series_hooks){&repeating, begin_repeat, .take_run = print_repeat}, testbed, error);
    arena_clear(&repeating.arena);
    if (repeating.rejected > 0)
        log_warning("%" PRIu64 " of the runs were unsound or missed a rule", repeating.rejected);
    log_info("Give %s to `orderstorm report` to sum up its runs, or to `orderstorm compare`.",
             folder);
    return status == STATUS_DONE && repeating.rejected > 0 ? STATUS_REJECTED : status;
}

static enum exit_status check_and_run(const struct invocation *invocation, struct error *error)
{
    struct run_command_settings *settings = invocation->settings;
    if (!run_settings_check(&settings->run, invocation, error) ||
        !require_check(&settings->output.require, run_settings_require_scope(&settings->run),
                       error) ||
        (settings->repeat > 1 &&
         !event_settings_check_repeatable(
             &settings->run.events, false,
             "leave out --repeat, or use `orderstorm study` with --fresh-copy or `before`", error)))
        return STATUS_USAGE;
    if (settings->dry_run && settings->output.junit) {
        error_set(error,
                  "--dry-run prints a plan, not test cases; leave it out, or --format junit");
        return STATUS_USAGE;
    }
    settings->run.rules = settings->output.require;
    struct result *result = settings->dry_run           ? NULL
                            : settings->keeps_no_result ? result_create_unstored()
                                                        : result_create(settings->out, error);
    if (!result && !settings->dry_run)
        return STATUS_FAILED;

    struct testbed testbed;
    enum exit_status status;
    if (!testbed_open(&testbed, &settings->run, error))
        status = STATUS_FAILED;
    else if (settings->dry_run)
        status = run_rehearse(&testbed, &settings->run, invocation, error);
    else if (settings->repeat > 0)
        status = repeat_runs(&testbed, invocation, result_path(result), error);
    else
        status = run_and_print(&testbed, invocation, result, error);
    testbed_close(&testbed);
    result_free(result);
    return status;
}

static enum exit_status execute(const struct invocation *invocation, struct error *error)
{
    struct run_command_settings *settings = invocation->settings;
    struct junit junit = {0};
    settings->output.junit = settings->output.format == FORMAT_JUNIT ? &junit : NULL;
    enum exit_status status = check_and_run(invocation, error);
    run_settings_fini(&settings->run);
    if (settings->output.junit)
        status = output_print_cases(&junit, status, error);
    settings->output.junit = NULL;
    return status;
}

const struct command run_command = {
    .usage =
        {
            .name = "orderstorm run",
            .summary = "drive the workload and report throughput and latency",
            .description =
                "Runs the workload against a loaded database: it warms up, measures, and then "
                "waits for the transactions still under way. Prints a summary and writes the full "
                "report to a result folder. Exits with 3 if the figures cannot be trusted.\n\n"
                "With TPC-C's keying and think times, a warehouse gives at most 12.86 New-Orders a "
                "minute, so it takes many warehouses to load a server. --wait-scale 0 drives a "
                "small data set as fast as it can go.\n\n"
                "With --script or --builtin, it runs pgbench scripts instead of TPC-C.",
            .examples =
                "orderstorm run --db postgres://bench@db1/tpcc --warmup 1m --duration 10m\n"
                "orderstorm run --db postgres://bench@db1/tpcc --wait-scale 0 "
                "--connections 32\n"
                "orderstorm run --db postgres://bench@db1/tpcc --hosts a,b,c -w 15000\n"
                "orderstorm run --db postgres://bench@db1/shop --script buy.sql --rate 500\n"
                "orderstorm run --simulate 5ms -w 15000 --warmup 0 --duration 30s\n",
            .bindings = bindings,
            .has_named_sections = true,
            .main_options = main_options,
            .refusals = study_option_refusals,
        },
    .settings_bytes = sizeof(struct run_command_settings),
    .execute = execute,
};
