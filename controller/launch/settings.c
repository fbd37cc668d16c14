#include "controller/launch/settings.h"

#include "common/base/bounds.h"
#include "common/wire/protocol.h"
#include "controller/launch/plan.h"

#include <sys/stat.h>

#define FIELD(field) .offset = offsetof(struct fleet_settings, field)

static const struct option_spec specs[] = {
    {.name = "agents",
     .kind = OPTION_COUNT,
     FIELD(local_agents),
     .rivalry = "agents",
     .value_name = "N",
     .min = 1,
     .max = MAX_AGENTS,
     .help = "start this many agents on this machine (default: 1)"},
    {.name = "hosts",
     .kind = OPTION_TEXT,
     FIELD(hosts),
     .rivalry = "agents",
     .value_name = "LIST",
     .help = "start an agent on each of these, as in a,b,user@c:2222"},
    {.name = "hosts-file",
     .kind = OPTION_TEXT,
     FIELD(hosts_file),
     .rivalry = "agents",
     .value_name = "FILE",
     .help = "the same, with a host and an optional weight on each line"},
    {.name = "launcher",
     .kind = OPTION_TEXT,
     FIELD(launcher),
     .value_name = "CMD",
     .help = "how to run a command on a host (default: " DEFAULT_LAUNCHER ")"},
    {.name = "agent-path",
     .kind = OPTION_TEXT,
     FIELD(agent_path),
     .value_name = "PATH",
     .help = "run the agent that is installed there, instead of sending ours"},
    {.name = "listen",
     .kind = OPTION_TEXT,
     FIELD(listen),
     .value_name = "URL",
     .help = "where agents dial in: tcp://HOST:PORT or ipc://PATH"},
    {.name = "advertise",
     .kind = OPTION_TEXT,
     FIELD(advertise),
     .value_name = "URL",
     .help = "the address that launched agents dial, if it differs from --listen"},
    {.name = "expect",
     .kind = OPTION_COUNT,
     FIELD(expect),
     .rivalry = "agents",
     .value_name = "N",
     .min = 1,
     .max = MAX_AGENTS,
     .help = "wait at --listen for this many agents that you start yourself"},
    {.name = "credentials",
     .kind = OPTION_TEXT,
     FIELD(credentials),
     .value_name = "DIR",
     .help = "the folder that holds controller.pem from 'orderstorm keygen'"},
    {.name = "insecure",
     .kind = OPTION_FLAG,
     FIELD(insecure),
     .help = "give the database's password to whoever dials in, without encryption"},
    {.name = "threads",
     .kind = OPTION_COUNT,
     FIELD(threads),
     .value_name = "N",
     .min = 1,
     .max = MAX_LOOPS,
     .help = "event loops for each agent (default: up to one for each core)"},
    {.name = "agent-timeout",
     .kind = OPTION_TIME,
     FIELD(agent_timeout_ns),
     .value_name = "T",
     .fallback = DEFAULT_AGENT_TIMEOUT,
     .min = MIN_AGENT_TIMEOUT_S,
     .max = MAX_AGENT_TIMEOUT_S,
     .help = "the silence after which an agent is lost"},
    {.name = "join-timeout",
     .kind = OPTION_TIME,
     FIELD(join_timeout_ns),
     .value_name = "T",
     .fallback = DEFAULT_JOIN_TIMEOUT,
     .min = 1,
     .max = MAX_PHASE_S,
     .help = "how long to wait for the next agent to join"},
    {0},
};

const struct option_group fleet_options = {"Fleet", specs};

static bool is_pipe(const char *path)
{
    struct stat file;
    return path && stat(path, &file) == 0 && (S_ISFIFO(file.st_mode) || S_ISCHR(file.st_mode));
}

bool fleet_settings_check(const struct fleet_settings *settings, struct error *error)
{
    // A pipe can be read only once, so that is left to fleet_start.
    struct fleet_plan plan;
    bool ok = fleet_plan_init(&plan, settings, error) &&
              (is_pipe(settings->hosts_file) || fleet_plan_list_hosts(&plan, error));
    fleet_plan_fini(&plan);
    return ok;
}
