#include "controller/launch/settings.h"

#include "common/base/bounds.h"
#include "common/base/text.h"
#include "common/wire/protocol.h"

#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_LAUNCHER "ssh {host}"
#define FIELD(field) .offset = offsetof(struct fleet_settings, field)

static const struct option_spec specs[] = {
    {.name = "agents",
     .kind = OPTION_COUNT,
     FIELD(local_agents),
     .rivalry = "agents",
     .value_name = "N",
     .min = 1,
     .max = MAX_AGENTS,
     .scope = SCOPE_FLEET,
     .help = "start this many agents on this machine (default: 1)"},
    {.name = "hosts",
     .kind = OPTION_TEXT,
     FIELD(hosts),
     .rivalry = "agents",
     .value_name = "LIST",
     .scope = SCOPE_FLEET,
     .help = "start an agent on each of these hosts, over SSH by default, such as a,b,user@c:2222"},
    {.name = "hosts-file",
     .kind = OPTION_TEXT,
     FIELD(hosts_file),
     .rivalry = "agents",
     .value_name = "FILE",
     .scope = SCOPE_FLEET,
     .help = "like --hosts, from a file with one host on each line; a weight after the host sets "
             "its share of the load"},
    {.name = "launcher",
     .kind = OPTION_TEXT,
     FIELD(launcher),
     .value_name = "CMD",
     .scope = SCOPE_FLEET,
     .help = "the command that runs a program on a host, with {host} for the host's name "
             "(default: " DEFAULT_LAUNCHER ")"},
    {.name = "agent-path",
     .kind = OPTION_TEXT,
     FIELD(agent_path),
     .value_name = "PATH",
     .scope = SCOPE_FLEET,
     .help = "run the agent installed at this path on each host (default: send each host a copy of "
             "the agent)"},
    {.name = "listen",
     .kind = OPTION_TEXT,
     FIELD(listen),
     .value_name = "URL",
     .scope = SCOPE_FLEET,
     .help = "the address where the controller listens for agents: tcp://HOST:PORT or ipc://PATH"},
    {.name = "advertise",
     .kind = OPTION_TEXT,
     FIELD(advertise),
     .value_name = "URL",
     .scope = SCOPE_FLEET,
     .help = "the address that launched agents connect to, if it differs from --listen"},
    {.name = "expect",
     .kind = OPTION_COUNT,
     FIELD(expect),
     .rivalry = "agents",
     .value_name = "N",
     .min = 1,
     .max = MAX_AGENTS,
     .scope = SCOPE_FLEET,
     .help = "wait at --listen for this many agents that you start yourself"},
    {.name = "min-agents",
     .kind = OPTION_COUNT,
     FIELD(min_agents),
     .value_name = "N",
     .min = 1,
     .max = MAX_AGENTS,
     .scope = SCOPE_FLEET,
     .is_incidental = true,
     .help = "go on without the hosts that fail to start, if at least N agents are left (default: "
             "all must start)"},
    {.name = "credentials",
     .kind = OPTION_TEXT,
     FIELD(credentials),
     .value_name = "DIR",
     .scope = SCOPE_FLEET,
     .help = "the folder that holds controller.pem from 'orderstorm keygen'"},
    {.name = "insecure",
     .kind = OPTION_FLAG,
     FIELD(insecure),
     .scope = SCOPE_FLEET,
     .help = "accept agents without encryption or authentication; whoever connects gets the "
             "database's password"},
    {.name = "threads",
     .kind = OPTION_COUNT,
     FIELD(threads),
     .value_name = "N",
     .min = 1,
     .max = MAX_LOOPS,
     .scope = SCOPE_FLEET,
     .help = "the number of threads that generate load on each agent (default: up to one for each "
             "core)"},
    {.name = "agent-timeout",
     .kind = OPTION_TIME,
     FIELD(agent_timeout_ns),
     .value_name = "T",
     .fallback = "10s",
     .min = MIN_AGENT_TIMEOUT_S,
     .max = MAX_AGENT_TIMEOUT_S,
     .scope = SCOPE_FLEET,
     .is_incidental = true,
     .help = "consider an agent lost after it has been silent this long"},
    {.name = "join-timeout",
     .kind = OPTION_TIME,
     FIELD(join_timeout_ns),
     .value_name = "T",
     .fallback = "5m",
     .min = 1,
     .max = MAX_PHASE_S,
     .scope = SCOPE_FLEET,
     .is_incidental = true,
     .help = "how long to wait for the next agent to join"},
    {0},
};

static const struct option_spec watch_specs[] = {
    {.name = "watch-host",
     OPTION_FIELD(struct fleet_settings, watch_hosts),
     .value_name = "HOST",
     .scope = SCOPE_FLEET,
     .is_incidental = true,
     .help = "record the CPU use, I/O wait and disk traffic of this host, such as the database "
             "server, by starting an agent there that sends no load; repeat it for several"},
    {0},
};

const struct option_group fleet_options = {"Fleet", specs};
const struct option_group watch_options = {"Fleet", watch_specs};

struct fleet_settings fleet_settings_of_watchers(const struct fleet_settings *settings,
                                                 struct arena *arena)
{
    struct fleet_settings watchers = {
        .hosts = arena_join(arena, (char *const *)settings->watch_hosts.items,
                            settings->watch_hosts.count),
        .launcher = settings->launcher,
        .agent_path = settings->agent_path,
        .agent_timeout_ns = settings->agent_timeout_ns,
        .join_timeout_ns = settings->join_timeout_ns,
    };
    // With --expect, --listen is there for the agents that the user starts. The watchers do not
    // need it, because they can use ssh tunnels.
    if (settings->expect && !settings->launcher)
        return watchers;
    bool is_address_taken = settings->expect || settings->hosts || settings->hosts_file;
    const char *urls[] = {settings->listen, settings->advertise};
    for (size_t i = 0; is_address_taken && i < ARRAY_LENGTH(urls); i++) {
        struct wire_address address;
        if (!urls[i] || !wire_address_parse(urls[i], &address, &(struct error){0}))
            continue;
        address.port = 0;
        urls[i] = arena_format(arena, "%s%s", wire_address_url(&address).text,
                               address.is_tcp ? "" : ".watch");
    }
    watchers.listen = urls[0];
    watchers.advertise = urls[1];
    return watchers;
}

static bool check_one_origin(const struct fleet_settings *settings, struct error *error)
{
    const char *given[4];
    size_t count = 0;
    if (settings->local_agents)
        given[count++] = "--agents";
    if (settings->hosts)
        given[count++] = "--hosts";
    if (settings->hosts_file)
        given[count++] = "--hosts-file";
    if (settings->expect)
        given[count++] = "--expect";
    return count < 2 || error_set(error, "%s and %s each say where the agents come from; keep one",
                                  given[0], given[1]);
}

static bool check_nothing_is_launched(const struct fleet_settings *settings, struct error *error)
{
    const char *option = settings->launcher     ? "--launcher"
                         : settings->agent_path ? "--agent-path"
                         : settings->advertise  ? "--advertise"
                                                : NULL;
    return !option || settings->watch_hosts.count > 0 ||
           error_set(error, "%s needs --hosts or --hosts-file", option);
}

static bool plan_local(struct fleet_plan *plan, struct error *error)
{
    const struct fleet_settings *settings = &plan->settings;
    plan->origin = FLEET_LOCAL;
    plan->listen = (struct wire_address){0}; // any --listen is meant for the --watch-host agents
    if (settings->listen && settings->watch_hosts.count == 0)
        return error_set(error, "--listen needs --expect N, the number of agents that will dial "
                                "in, or else --hosts");
    if (settings->credentials || settings->insecure)
        return error_set(error, "%s needs --listen; local agents use a private socket",
                         settings->insecure ? "--insecure" : "--credentials");
    bool is_right = check_nothing_is_launched(settings, error);
    plan->settings.agent_path = NULL;
    return is_right;
}

static bool plan_awaited(struct fleet_plan *plan, struct error *error)
{
    const struct fleet_settings *settings = &plan->settings;
    plan->origin = FLEET_AWAITED;
    if (!settings->listen)
        return error_set(error, "--expect needs --listen, as in --listen tcp://0.0.0.0:7400");
    return check_nothing_is_launched(settings, error) &&
           wire_address_check_security(&plan->listen, settings->credentials, settings->insecure,
                                       error);
}

static bool plan_advertised_address(struct fleet_plan *plan, struct error *error)
{
    struct wire_address *address = &plan->advertise;
    if (!plan->settings.advertise) {
        *address = plan->listen;
        if (wire_address_is_wildcard(address))
            gethostname(address->host, sizeof address->host - 1);
        return true;
    }
    if (!wire_address_parse(plan->settings.advertise, address, error))
        return error_wrap(error, "--advertise");
    if (address->is_tcp != plan->listen.is_tcp)
        return error_set(error, "--advertise and --listen must both be tcp:// or both be ipc://");
    return !wire_address_is_wildcard(address) ||
           error_set(error, "--advertise needs a name or an address that the hosts can dial");
}

static bool plan_launched(struct fleet_plan *plan, struct error *error)
{
    const struct fleet_settings *settings = &plan->settings;
    if (settings->credentials)
        return error_set(error, "launched agents get credentials that are made for the job; drop "
                                "--credentials");
    if (!launcher_parse(&plan->launcher, settings->launcher ? settings->launcher : DEFAULT_LAUNCHER,
                        error))
        return error_wrap(error, "--launcher");
    if (settings->listen) {
        plan->origin = FLEET_LAUNCHED;
        return plan_advertised_address(plan, error);
    }
    if (!plan->launcher.is_ssh || settings->advertise)
        return error_set(error,
                         "%s needs --listen, as in --listen tcp://0.0.0.0:7400; only ssh "
                         "can tunnel the link",
                         settings->advertise ? "--advertise" : "this --launcher");
    plan->origin = FLEET_TUNNELED;
    return wire_address_parse("tcp://127.0.0.1:0", &plan->listen, error);
}

bool fleet_plan_init(struct fleet_plan *plan, const struct fleet_settings *settings,
                     struct error *error)
{
    *plan = (struct fleet_plan){.settings = *settings};
    if (!check_one_origin(settings, error))
        return false;
    if (settings->listen && !wire_address_parse(settings->listen, &plan->listen, error))
        return error_wrap(error, "--listen");
    if (settings->hosts || settings->hosts_file)
        return plan_launched(plan, error);
    return settings->expect ? plan_awaited(plan, error) : plan_local(plan, error);
}

static bool list_hosts(struct fleet_plan *plan, struct error *error)
{
    const struct fleet_settings *settings = &plan->settings;
    if (settings->hosts)
        return hosts_parse_list(&plan->hosts, settings->hosts, error);
    if (settings->hosts_file)
        return hosts_read_file(&plan->hosts, settings->hosts_file, error);
    if (plan->origin == FLEET_LOCAL)
        hosts_name_local(&plan->hosts, settings->local_agents ? settings->local_agents : 1);
    return true;
}

bool fleet_plan_list_hosts(struct fleet_plan *plan, struct error *error)
{
    if (!list_hosts(plan, error))
        return false;
    uint64_t agents = plan->settings.expect + plan->hosts.count;
    return plan->settings.min_agents <= agents ||
           error_set(error, "--min-agents is %s, but the fleet has only %s agent%s; lower it",
                     text_count(plan->settings.min_agents).text, text_count(agents).text,
                     text_plural(agents));
}

void fleet_plan_fini(struct fleet_plan *plan)
{
    if (plan->launcher.words.we_wordv)
        wordfree(&plan->launcher.words);
    arena_clear(&plan->hosts.arena);
}

static bool is_pipe(const char *path)
{
    struct stat file;
    return path && stat(path, &file) == 0 && (S_ISFIFO(file.st_mode) || S_ISCHR(file.st_mode));
}

bool fleet_settings_check(const struct fleet_settings *settings, struct error *error)
{
    // If the hosts file is a pipe, it can be read only once, so reading it is left to fleet_start.
    struct fleet_plan plan;
    bool ok = fleet_plan_init(&plan, settings, error) &&
              (is_pipe(settings->hosts_file) || fleet_plan_list_hosts(&plan, error));
    fleet_plan_fini(&plan);
    if (!ok || settings->watch_hosts.count == 0)
        return ok;
    struct arena arena = {0};
    struct fleet_settings watchers = fleet_settings_of_watchers(settings, &arena);
    ok = fleet_plan_init(&plan, &watchers, error) && fleet_plan_list_hosts(&plan, error) &&
         (plan.hosts.count <= MAX_WATCHED_HOSTS ||
          error_set(error, "%zu hosts are given; give at most %d", plan.hosts.count,
                    MAX_WATCHED_HOSTS));
    fleet_plan_fini(&plan);
    arena_clear(&arena);
    return ok || error_wrap(error, "--watch-host");
}
