// orderstorm-agent: reads its options and hands over to the link.
#include "agent/link/link.h"
#include "agent/link/tunnel.h"
#include "agent/runtime/cores.h"
#include "agent/runtime/offload.h"
#include "common/base/bounds.h"
#include "common/base/interrupt.h"
#include "common/base/log.h"
#include "common/base/process.h"
#include "common/cli/options.h"
#include "common/wire/descriptors.h"
#include "common/wire/protocol.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

struct agent_settings {
    const char *controller;
    const char *name;
    uint64_t threads;
    const char *credentials;
    bool insecure;
    bool once;
    int64_t join_timeout_ns;
    bool launched;
    int tunnel_fd;
};

#define FIELD(field) .offset = offsetof(struct agent_settings, field)

static const struct option_spec specs[] = {
    {.name = "controller",
     .kind = OPTION_TEXT,
     FIELD(controller),
     .value_name = "URL",
     .help = "the address where the controller listens: tcp://HOST:PORT or ipc://PATH"},
    {.name = "name",
     .kind = OPTION_TEXT,
     FIELD(name),
     .value_name = "NAME",
     .help = "the name of this agent in reports (default: the host name)"},
    {.name = "threads",
     .kind = OPTION_COUNT,
     FIELD(threads),
     .value_name = "N",
     .min = 1,
     .max = MAX_LOOPS,
     .help = "the number of threads that generate load (default: up to one for each usable core)"},
    {.name = "credentials",
     .kind = OPTION_TEXT,
     FIELD(credentials),
     .value_name = "DIR",
     .help = "the folder that holds agent.pem from 'orderstorm keygen'; - reads that file from "
             "standard input"},
    {.name = "insecure",
     .kind = OPTION_FLAG,
     FIELD(insecure),
     .help = "connect without encryption or authentication, and so obey whoever answers at the "
             "address"},
    {.name = "once",
     .kind = OPTION_FLAG,
     FIELD(once),
     .help = "exit after serving one command of a controller, instead of waiting for the next"},
    {.name = "join-timeout",
     .kind = OPTION_TIME,
     FIELD(join_timeout_ns),
     .value_name = "T",
     .max = MAX_PHASE_S,
     .help = "exit with an error after this long without a controller (default: keep waiting)"},
    {.name = "launched",
     .kind = OPTION_FLAG,
     FIELD(launched),
     .help = "for the controller's own use when it starts an agent: serve only that controller, "
             "and exit when it ends"},
    {0},
};

static const struct usage usage = {
    .name = "orderstorm-agent",
    .summary = "Drive a database on behalf of an orderstorm controller",
    .description =
        "The agent dials the controller, does what it says, and then waits for the next job. It "
        "may start before or after the controller. With --agents or --hosts, orderstorm starts "
        "its agents itself and you do not need this command.",
    .examples =
        "orderstorm-agent --controller tcp://controller:7400 --credentials /etc/orderstorm\n"
        "orderstorm-agent --controller ipc:///tmp/fleet.sock --once\n",
    .bindings =
        (const struct option_binding[]){{&(const struct option_group){"Options", specs}, 0}, {0}},
};

static bool check_settings(const struct agent_settings *settings, struct wire_address *address,
                           struct error *error)
{
    if (!settings->controller)
        return error_set(error, "say where the controller listens, as in --controller "
                                "tcp://HOST:7400; --help has more");
    if (settings->name && (!*settings->name || strlen(settings->name) > MAX_NAME_BYTES))
        return error_set(error, "--name takes 1 to %d bytes", MAX_NAME_BYTES);
    if (!wire_address_parse(settings->controller, address, error))
        return error_wrap(error, "--controller");
    if (address->is_tcp && address->port == 0)
        return error_set(error, "--controller: port 0 cannot be dialled; use the port that the "
                                "controller prints");
    return wire_address_check_security(address, settings->credentials, settings->insecure, error);
}

static enum exit_status serve(const struct agent_settings *settings, struct error *error)
{
    struct link_plan plan = {
        .controller.any_user = settings->insecure,
        .hello = PB__HELLO__INIT,
        .join_timeout_ns = settings->join_timeout_ns,
        .once = settings->once || settings->launched,
        .launched = settings->launched,
        .tunnel_fd = settings->tunnel_fd,
    };
    if (!check_settings(settings, &plan.controller.address, error))
        return STATUS_USAGE;

    struct credentials credentials;
    if (settings->credentials) {
        bool ok = strcmp(settings->credentials, "-") == 0
                      ? credentials_read(STDIN_FILENO, ROLE_AGENT, &credentials, error)
                      : credentials_load(settings->credentials, ROLE_AGENT, &credentials, error);
        if (!ok)
            return STATUS_FAILED;
        plan.controller.credentials = &credentials;
    }

    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    plan.hello.host = *host ? host : "unnamed";
    plan.hello.name = settings->name ? (char *)settings->name : plan.hello.host;
    plan.hello.version = ORDERSTORM_VERSION;
    plan.hello.cores = cores_usable();
    plan.hello.threads = (uint32_t)settings->threads;
    plan.hello.descriptor_limit = raise_descriptor_limit();
    return link_serve(&plan, error);
}

int main(int argc, char **argv)
{
    process_fill_standard_streams();
    struct agent_settings settings = {.tunnel_fd = tunnel_follow()};
    interrupt_watch();
    log_set_program(usage.name);
    if (argc == 2 && strcmp(argv[1], "--version") == 0) {
        printf("%s %s (protocol %d)\n", usage.name, ORDERSTORM_VERSION, PROTOCOL_VERSION);
        return STATUS_DONE;
    }

    struct invocation invocation;
    struct error error = {""};
    enum exit_status status = STATUS_DONE;
    if (!options_parse(&invocation, &usage, &settings, argc - 1, argv + 1, &error))
        status = STATUS_USAGE;
    else if (invocation.wants_help)
        options_print_help(&usage, stdout);
    else
        status = serve(&settings, &error);
    if (*error.message)
        log_error("%s", error.message);
    invocation_fini(&invocation);
    offload_close();
    return (int)status;
}
