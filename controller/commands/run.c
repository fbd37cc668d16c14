#include "controller/run/run.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "controller/commands/command.h"
#include "controller/figures/summary.h"
#include "controller/report/output.h"
#include "controller/study/server.h"
#include "controller/verdict/require.h"

#include <inttypes.h>
#include <stdlib.h>

struct run_command_settings {
    struct run_settings run;
    struct output_settings output;
    const char *out;
    uint64_t repeat;
    bool dry_run;
};

static const struct option_spec specs[] = {
    {.name = "out",
     OPTION_FIELD(struct run_command_settings, out),
     .value_name = "DIR",
     .help = "the result folder, new or empty (default: a new one under ./results)"},
    {.name = "repeat",
     OPTION_FIELD(struct run_command_settings, repeat),
     .min = 1,
     .max = 1000,
     .help = "make N runs in a row, into DIR/run-1, DIR/run-2 and so on, for report and compare"},
    {.name = "dry-run",
     OPTION_FIELD(struct run_command_settings, dry_run),
     .help = "print the plan and do the preflight, but apply no load"},
    {0},
};

static const struct option_group own_options = {"Output", specs};

static const struct option_binding bindings[] = {
    RUN_OPTION_BINDINGS(offsetof(struct run_command_settings, run)),
    {&session_options, offsetof(struct run_command_settings, run)},
    {&own_options, 0},
    {&output_options, offsetof(struct run_command_settings, output)},
    {0},
};

static const char *const main_options[] = {
    "db",   "warehouses", "warmup", "duration", "connections", "wait-scale",
    "rate", "script",     "hosts",  "out",      "require",     NULL,
};

static enum exit_status run_and_print(const struct testbed *testbed,
                                      const struct invocation *invocation, struct result *result,
                                      const char *junit_suite, struct error *error)
{
    const struct run_command_settings *settings = invocation->settings;
    struct run_request request = {&settings->run, invocation, result, {0}};
    struct run_outcome outcome = run_execute(testbed, &request, error);
    if (!outcome.measured)
        return outcome.status;
    struct output_settings output = settings->output;
    output.junit_suite = junit_suite;
    enum exit_status verdict = output_print(&output, result_summary(result), result_path(result));
    return outcome.status == STATUS_DONE ? verdict : outcome.status;
}

static bool lost_an_agent(const struct testbed *testbed)
{
    for (size_t agent = 0; agent < fleet_size(testbed->fleet); agent++) {
        if (fleet_agent(testbed->fleet, agent)->lost)
            return true;
    }
    return false;
}

// An unsound run does not stop the series, but one that was cut short does.
static enum exit_status repeat_runs(struct testbed *testbed, const struct invocation *invocation,
                                    const char *folder, struct error *error)
{
    const struct run_command_settings *settings = invocation->settings;
    enum exit_status worst = STATUS_DONE;
    uint64_t rejected = 0;
    for (uint64_t number = 1; number <= settings->repeat; number++) {
        log_info("Run %" PRIu64 " of %" PRIu64, number, settings->repeat);
        if (number > 1 && !testbed_survey(testbed, &settings->run, error))
            return STATUS_FAILED;
        char *path = text_format("%s/run-%" PRIu64, folder, number);
        struct result *result = result_create(path, error);
        free(path);
        if (!result)
            return STATUS_FAILED;
        char *name = text_format("run-%" PRIu64, number);
        enum exit_status status = run_and_print(testbed, invocation, result, name, error);
        free(name);
        bool judged = status == STATUS_DONE || status == STATUS_REJECTED;
        bool whole = judged && result_summary(result)->complete && !lost_an_agent(testbed);
        result_free(result);
        worst = status == STATUS_DONE ? worst : status;
        rejected += status == STATUS_REJECTED;
        if (!whole)
            break;
    }
    if (rejected > 0)
        log_warning("%" PRIu64 " of the runs were unsound or missed a rule", rejected);
    log_info("Give %s to `orderstorm report` to sum up its runs, or to `orderstorm compare`.",
             folder);
    return worst;
}

static enum exit_status check_and_run(const struct invocation *invocation, struct error *error)
{
    struct run_command_settings *settings = invocation->settings;
    if (!run_settings_check(&settings->run, invocation, error) ||
        !require_check(&settings->output.require, run_settings_require_scope(&settings->run),
                       error))
        return STATUS_USAGE;
    if (settings->dry_run && settings->output.junit) {
        error_set(error,
                  "--dry-run prints a plan, not test cases; leave it out, or --format junit");
        return STATUS_USAGE;
    }
    settings->run.rules = settings->output.require;
    struct result *result = settings->dry_run ? NULL : result_create(settings->out, error);
    if (!result && !settings->dry_run)
        return STATUS_FAILED;

    struct testbed testbed;
    enum exit_status status;
    if (!testbed_open(&testbed, &settings->run, error) ||
        (settings->run.assignments.count > 0 &&
         !study_verify_settings(testbed.fleet, testbed.database, error)))
        status = STATUS_FAILED;
    else if (settings->dry_run)
        status = run_rehearse(&testbed, &settings->run, invocation, error);
    else if (settings->repeat > 0)
        status = repeat_runs(&testbed, invocation, result_path(result), error);
    else
        status = run_and_print(&testbed, invocation, result, NULL, error);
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
                "Drives the workload against a loaded database: a warm-up, the measured interval, "
                "then a drain. Prints the report and keeps it in a result folder. Exits with 3 if "
                "the figures cannot be trusted.\n\n"
                "At the standard's pacing a warehouse gives at most 12.86 New-Orders a minute, so "
                "it takes many warehouses to load a server. --wait-scale 0 drives a small data set "
                "as fast as it can go.\n\n"
                "With --script or --builtin, it runs pgbench scripts instead of TPC-C.",
            .examples =
                "orderstorm run --db postgres://bench@db1/tpcc --warmup 1m --duration 10m\n"
                "orderstorm run --db postgres://bench@db1/tpcc --wait-scale 0 "
                "--connections 32\n"
                "orderstorm run --db postgres://bench@db1/tpcc --hosts a,b,c -w 15000\n"
                "orderstorm run --db postgres://bench@db1/shop --script buy.sql --rate 500\n"
                "orderstorm run --simulate 5ms -w 15000 --warmup 0 --duration 30s\n",
            .bindings = bindings,
            .main_options = main_options,
        },
    .settings_bytes = sizeof(struct run_command_settings),
    .execute = execute,
};
