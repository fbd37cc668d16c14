#include "common/base/log.h"
#include "common/base/text.h"
#include "controller/commands/command.h"
#include "controller/demo/private_server.h"
#include "controller/report/output.h"
#include "controller/run/run.h"
#include "controller/workloads/tpcc/dataset/dataset.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The demo's --wait-scale is this times the number of warehouses. That gives about 100 transactions
// a second for any -w, which two cores handle easily.
#define WAIT_SCALE_PER_WAREHOUSE 0.005

enum {
    WORDS_WITH_FILE = 4 // with a settings file, only this many of the run's arguments are used
};

struct demo_command_settings {
    uint64_t warehouses;
    int64_t duration_ns;
    const char *out;
    const char *rehearsal;
    struct view_settings view;
    struct output_settings output;
};

static const struct option_spec specs[] = {
    {.name = "warehouses",
     .letter = 'w',
     OPTION_FIELD(struct demo_command_settings, warehouses),
     .fallback = "4",
     .min = 2,
     .max = 100,
     .help = "the number of warehouses to load, from 2 to 100; each takes about 100 MiB"},
    {.name = "duration",
     OPTION_FIELD(struct demo_command_settings, duration_ns),
     .fallback = "15s",
     .min = 1,
     .max = 3600,
     .help = "how long to measure"},
    {.name = "rehearse",
     OPTION_FIELD(struct demo_command_settings, rehearsal),
     .value_name = "FILE",
     .help = "run the groups and events of this settings file instead of the demo's own workload"},
    {.name = "out",
     OPTION_FIELD(struct demo_command_settings, out),
     .value_name = "DIR",
     .help = "the result folder, which must be new or empty (default: a new one under ./results)"},
    {0},
};

static const struct option_group own_options = {"Demo", specs};

static const struct option_binding bindings[] = {
    {&own_options, 0},
    {&view_options, offsetof(struct demo_command_settings, view)},
    {&verbose_options, offsetof(struct demo_command_settings, output)},
    {0},
};

// Clears the PG* environment variables, which could point the demo's server and clients somewhere
// else.
static void forget_postgres_variables(void)
{
    for (size_t i = 0; environ[i];) {
        char *name = text_format("%.*s", (int)strcspn(environ[i], "="), environ[i]);
        bool removable = strncmp(name, "PG", 2) == 0 && getenv(name);
        i += !removable || unsetenv(name) != 0;
        free(name);
    }
}

// Builds the run from an ordinary command line, so that the result shows how to repeat it on
// another database.
static bool describe_run(const struct demo_command_settings *demo, const char *address,
                         const char *file, struct invocation *invocation,
                         struct run_settings *settings, struct error *error)
{
    static const struct option_binding run_bindings[] = {
        RUN_OPTION_BINDINGS(0), {&session_options, 0}, {0}};
    static const struct usage usage = {
        .name = "orderstorm run", .bindings = run_bindings, .has_named_sections = true};
    struct arena arena = {0};
    char *words[] = {
        arena_format(&arena, "--db=%s", address),
        "--agents=2",
        "--label=demo",
        file ? arena_format(&arena, "--config=%s", file)
             : arena_format(&arena, "--wait-scale=%g",
                            WAIT_SCALE_PER_WAREHOUSE * (double)demo->warehouses),
        "--connections=8",
        "--warmup=3s",
        arena_format(&arena, "--duration=%s", text_duration(demo->duration_ns).text),
    };
    bool valid = options_parse(invocation, &usage, settings,
                               file ? WORDS_WITH_FILE : ARRAY_LENGTH(words), words, error) &&
                 run_settings_check(settings, invocation, error);
    settings->view = demo->view;
    arena_clear(&arena);
    return valid;
}

static enum exit_status load(struct testbed *testbed, const struct demo_command_settings *demo,
                             const struct run_settings *settings, struct error *error)
{
    log_info("[2/4] Loading %" PRIu64 " warehouses with two agents", demo->warehouses);
    testbed->fleet = fleet_start(&settings->fleet, error);
    if (!testbed->fleet)
        return STATUS_FAILED;
    const Pb__Database *database = database_message(&settings->database, &testbed->arena, error);
    struct load_settings load_settings = {
        .warehouses = demo->warehouses, .quiet = true, .dispatcher.view = demo->view};
    enum exit_status status = dataset_load(testbed->fleet, database, &load_settings, error);
    return status != STATUS_DONE || testbed_survey(testbed, settings, error) ? status
                                                                             : STATUS_FAILED;
}

static enum exit_status run_and_check(struct testbed *testbed, const struct run_settings *plain,
                                      const struct run_request *request,
                                      const struct output_settings *output, struct error *error)
{
    log_info("[3/4] Running");
    if (request->settings != plain && !testbed_survey(testbed, request->settings, error))
        return STATUS_FAILED;
    struct run_outcome outcome = run_execute(testbed, request, error);
    if (outcome.status == STATUS_DONE && request->settings != plain &&
        !testbed_survey(testbed, plain, error))
        outcome.status = STATUS_FAILED;
    if (outcome.status == STATUS_DONE) {
        log_info("[4/4] Checking the data");
        struct check_settings check = {.quiet = true, .dispatcher.view = request->settings->view};
        outcome.status = dataset_check(testbed->fleet, testbed->database, &check, error);
    }
    if (!outcome.measured)
        return outcome.status;
    fputc('\n', stderr);
    enum exit_status verdict =
        output_print(output, result_summary(request->result), result_path(request->result));
    return outcome.status == STATUS_DONE ? verdict : outcome.status;
}

static enum exit_status use_server(const struct demo_command_settings *demo, const char *address,
                                   struct result *result, struct error *error)
{
    struct invocation invocation, own_invocation = {0};
    struct run_settings settings = {0}, own = {0};
    struct run_request request = {&settings, &invocation, .result = result};
    if (demo->rehearsal)
        request = (struct run_request){&own, &own_invocation, .result = result};
    struct testbed testbed = {0};
    enum exit_status status = STATUS_USAGE;
    if (describe_run(demo, address, NULL, &invocation, &settings, error) &&
        (!demo->rehearsal ||
         describe_run(demo, address, demo->rehearsal, &own_invocation, &own, error)))
        status = load(&testbed, demo, &settings, error);
    if (status == STATUS_DONE)
        status = run_and_check(&testbed, &settings, &request, &demo->output, error);
    testbed_close(&testbed);
    run_settings_fini(&own);
    run_settings_fini(&settings);
    invocation_fini(&own_invocation);
    invocation_fini(&invocation);
    return status;
}

static enum exit_status execute(const struct invocation *invocation, struct error *error)
{
    const struct demo_command_settings *demo = invocation->settings;
    struct result *result = result_create(demo->out, error);
    if (!result)
        return STATUS_FAILED;
    forget_postgres_variables();
    log_info("[1/4] Starting a private PostgreSQL");
    struct private_server *server = private_server_start(error);
    enum exit_status status =
        server ? use_server(demo, private_server_address(server), result, error) : STATUS_FAILED;
    private_server_remove(server);
    result_free(result);
    return status;
}

const struct command demo_command = {
    .usage =
        {
            .name = "orderstorm demo",
            .summary = "try everything on a private, temporary PostgreSQL",
            .description =
                "Starts a private PostgreSQL in a temporary folder and two agents, loads a few "
                "warehouses, runs a light load, checks the data and prints the report. Only the "
                "result folder stays behind.",
            .examples = "orderstorm demo\n"
                        "orderstorm demo --duration 1m --out my-demo\n",
            .bindings = bindings,
        },
    .settings_bytes = sizeof(struct demo_command_settings),
    .execute = execute,
};
