#include "controller/run/settings.h"

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/message.h"
#include "common/wire/http_page.h"
#include "controller/run/group_defaults.h"
#include "controller/run/group_settings.h"
#include "controller/run/registry.h"
#include "controller/run/tags.h"

#include <string.h>
#include <strings.h>

// The choices are in the order of Pb__Routing and of enum loss_policy.
static const char *const routings[] = {"ranges", "spread", NULL};
static const char *const loss_policies[] = {"stop", "continue", NULL};

static const struct option_spec phase_specs[] = {
    {.name = "warmup",
     OPTION_FIELD(struct run_settings, warmup_ns),
     .fallback = "30s",
     .max = MAX_PHASE_S,
     .help = "how long to run before measuring"},
    {.name = "duration",
     OPTION_FIELD(struct run_settings, duration_ns),
     .fallback = "5m",
     .min = 0.1,
     .max = MAX_PHASE_S,
     .help = "how long to measure; TPC-C asks for 2h"},
    {.name = "connections",
     OPTION_FIELD(struct run_settings, connections),
     .min = 1,
     .max = MAX_CONNECTIONS,
     .help = "the number of connections of all agents together; with scripts, each is one client "
             "(default: as many as --rate needs; otherwise two for each warehouse and at least 4, "
             "or with scripts 8 for each agent). TPC-C's default is capped at the server's free "
             "connections"},
    {0},
};

static const struct option_spec driving_specs[] = {
    {.name = "seed",
     OPTION_FIELD(struct run_settings, seed),
     .scope = SCOPE_ROUND,
     .help = "the random seed; runs with the same seed give each terminal or client the same "
             "inputs (default: random)"},
    {.name = "routing",
     OPTION_FIELD(struct run_settings, routing),
     .value_name = "HOW",
     .fallback = "ranges",
     .choices = routings,
     .help = "with several --db: ranges gives each server its own range of warehouses or clients, "
             "and spread gives each an even share of the connections"},
    {.name = "simulate",
     OPTION_FIELD(struct run_settings, simulated_ns),
     .rivalry = "database",
     .min = 1e-6,
     .max = 3600,
     .help = "use no database, and pretend that each transaction takes this long, such as 5ms; "
             "this shows how much load the clients can generate"},
    {0},
};

static const struct option_spec fault_specs[] = {
    {.name = "drain-limit",
     OPTION_FIELD(struct run_settings, drain_limit_ns),
     .fallback = "30s",
     .max = MAX_PHASE_S,
     .help = "how long to wait at the end for transactions that are still under way"},
    {.name = "allow-outages",
     OPTION_FIELD(struct run_settings, allow_outages),
     .help = "keep the run sound if the database has an outage, as in a failover test"},
    {.name = "allow-failures",
     .kind = OPTION_PERCENT,
     .offset = offsetof(struct run_settings, allowed_failure_percent),
     .max = 100,
     .help = "keep the run sound if at most this percentage of the measured transactions fail"},
    {.name = "allow-lost-commits",
     OPTION_FIELD(struct run_settings, allow_lost_commits),
     .help = "keep the run sound if a failover loses commits, and report how many; implies "
             "--allow-outages"},
    {.name = "on-agent-loss",
     OPTION_FIELD(struct run_settings, on_agent_loss),
     .value_name = "DO",
     .fallback = "stop",
     .choices = loss_policies,
     .help = "what the other agents do when one is lost; the run is unsound either way"},
    {0},
};

static const struct option_spec label_specs[] = {
    {.name = "label",
     OPTION_FIELD(struct run_settings, label),
     .value_name = "TEXT",
     .is_incidental = true,
     .help = "a name for the run, shown in its reports"},
    {.name = "tag",
     OPTION_FIELD(struct run_settings, tags),
     .value_name = "KEY=VALUE",
     .is_incidental = true,
     .help = "record a fact with the result, such as commit=4f2a9c1; repeat it for several"},
    {0},
};

static const struct option_spec metrics_specs[] = {
    {.name = "metrics",
     OPTION_FIELD(struct run_settings, metrics),
     .value_name = "HOST:PORT",
     .is_incidental = true,
     .help = "serve Prometheus metrics at this address during the run"},
    {0},
};

static const struct option_spec session_specs[] = {
    {.name = "set",
     OPTION_FIELD(struct run_settings, assignments),
     .value_name = "NAME=VALUE",
     .adds_up = true,
     .help = "start every session with this server setting, such as work_mem=64MB, and verify that "
             "it took effect; repeat it for several"},
    {0},
};

#define STUDY_ONLY(does) \
    "only a study " does "; use `orderstorm study`, or move the line under [study]"

const struct option_refusal study_option_refusals[] = {
    {"fresh-copy", 0, STUDY_ONLY("copies the database, and this command would use the original")},
    {"prepare-sql", 0, STUDY_ONLY("prepares a copy of the database")},
    {"before", 0, STUDY_ONLY("runs a command before each run")},
    {0},
};

const struct option_group session_options = {"Session", session_specs};
const struct option_group phase_options = {"Workload", phase_specs};
const struct option_group driving_options = {"Workload", driving_specs};
const struct option_group fault_options = {"Faults", fault_specs};
const struct option_group label_options = {"Recording", label_specs};
const struct option_group metrics_options = {"Recording", metrics_specs};

bool run_settings_use_scripts(const struct run_settings *settings)
{
    return registry_choose(settings)->sends_users_sql;
}

bool run_settings_have_option(const struct run_settings *settings, const char *name)
{
    const struct registered_workload *owner = registry_owner_of(name);
    return !owner || owner == registry_choose(settings);
}

// Refuses options that belong to a workload that was not chosen, with two exceptions. Scripts on
// the command line override TPC-C's options in a file, and a group ignores defaults that are meant
// for other groups.
static bool check_one_workload(const struct run_settings *settings,
                               const struct invocation *invocation, struct error *error)
{
    for (struct given_option given = {0}; options_next_given(invocation, &given);) {
        if (!run_settings_have_option(settings, given.name) &&
            (!settings->is_group || given.is_from_section) &&
            option_stands_against(invocation, given.name, "script") &&
            option_stands_against(invocation, given.name, "builtin"))
            return error_set(error, "--%s %s", given.name,
                             registry_owner_of(given.name)->foreign_option_advice);
    }
    return true;
}

// Checks --replica, and decides which transaction types go to the replicas. --simulate on the
// command line overrides the replicas in a settings file, as it does the file's db.
static bool check_replicas(struct run_settings *settings, const struct invocation *invocation,
                           struct error *error)
{
    struct option_list *replicas = &settings->database.replicas;
    if (settings->simulated_ns > 0 && !option_stands_against(invocation, "replica", "simulate"))
        replicas->count = 0;
    if (replicas->count == 0)
        return true;
    if (settings->simulated_ns > 0)
        return error_set(error, "--simulate uses no database; leave out --replica or --simulate");
    if (!registry_choose(settings)->route_to_replicas(settings, error))
        return false;
    for (size_t type = 0; type < MAX_TRANSACTION_TYPES; type++)
        settings->uses_replicas |= settings->for_replicas[type];
    if (!settings->uses_replicas)
        log_warning("no transactions go to --replica, so only its staleness is measured; %s",
                    registry_choose(settings)->why_none_go_to_replicas);
    return true;
}

// Parses one NAME=VALUE of --set. The value may be in single quotes, as in postgresql.conf. If a
// name is given twice, the last value wins.
static bool take_assignment(struct run_settings *settings, const char *text, struct error *error)
{
    char *value = arena_text(&settings->arena, text);
    char *name = text_trim(strsep(&value, "="));
    if (!value || !name[0] || strpbrk(name, " \t"))
        return error_set(error, "--set: \"%s\" is not NAME=VALUE; write it as in work_mem=64MB",
                         text);
    value = text_trim(value);
    size_t length = strlen(value);
    if (length >= 2 && value[0] == '\'' && strchr(value + 1, '\'') == value + length - 1) {
        value[length - 1] = '\0';
        value++;
    }
    struct database_settings *database = &settings->database;
    size_t i = 0;
    while (i < database->session_setting_count &&
           strcasecmp(database->session_settings[i]->name, name) != 0)
        i++;
    database->session_setting_count += i == database->session_setting_count;
    database->session_settings[i] = message_new(&settings->arena, &pb__setting__descriptor);
    database->session_settings[i]->name = name;
    database->session_settings[i]->value = value;
    return true;
}

static bool check_assignments(struct run_settings *settings, struct error *error)
{
    const struct option_list *assignments = &settings->assignments;
    if (assignments->count == 0)
        return true;
    if (settings->simulated_ns > 0)
        return error_set(error, "--simulate uses no database; leave out --set or --simulate");
    settings->database.session_settings =
        arena_new(&settings->arena, assignments->count, sizeof(Pb__Setting *));
    for (size_t i = 0; i < assignments->count; i++) {
        if (!take_assignment(settings, assignments->items[i], error))
            return false;
    }
    for (size_t i = 0; i < settings->database.session_setting_count; i++) {
        const char *name = settings->database.session_settings[i]->name;
        if (!run_settings_use_scripts(settings) && strcasestr(name, "transaction_isolation"))
            return error_set(error,
                             "--set %s would have no effect, because TPC-C's transactions choose "
                             "their own level; use --isolation instead",
                             name);
    }
    return true;
}

bool run_settings_check(struct run_settings *settings, const struct invocation *invocation,
                        struct error *error)
{
    settings->seed_given = option_was_given(invocation, "seed");
    bool has_groups = !settings->is_group && group_settings_are_given(invocation);
    settings->rate.shares_arrivals |= has_groups;
    if ((!has_groups && !check_one_workload(settings, invocation, error)) ||
        !tags_check(&settings->tags, error) ||
        !rate_settings_check(&settings->rate, invocation, settings->warmup_ns,
                             &settings->duration_ns, error))
        return false;
    settings->planner = has_groups ? NULL : registry_choose(settings)->planner;
    if (!(has_groups ? group_settings_check(settings, invocation, error)
                     : registry_choose(settings)->check(settings, invocation, error)))
        return false;
    if (!settings->is_group && !event_settings_check(settings, invocation, error))
        return false;
    if (has_groups && !group_defaults_check(settings, invocation, error))
        return false;
    if (settings->metrics && !http_page_check_address(settings->metrics, error))
        return error_wrap(error, "--metrics");
    if (settings->simulated_ns > 0 && settings->database.endpoints.count > 0)
        return error_set(error, "--simulate uses no database; leave out --db or --simulate");
    if (!check_replicas(settings, invocation, error) ||
        (!has_groups && !check_assignments(settings, error)))
        return false;

    struct arena scratch = {0};
    bool names_database = database_message(&settings->database, &scratch, error) != NULL;
    arena_clear(&scratch);
    return names_database && fleet_settings_check(&settings->fleet, error);
}

void run_settings_fini(struct run_settings *settings)
{
    group_settings_fini(settings);
    arena_clear(&settings->script.arena);
    arena_clear(&settings->arena);
}

struct require_scope run_settings_require_scope(const struct run_settings *settings)
{
    struct require_scope scope = settings->group_count > 0
                                     ? group_settings_require_scope(settings)
                                     : registry_choose(settings)->require_scope(settings);
    scope.is_simulated = settings->simulated_ns > 0;
    scope.lacks_part[PART_CONNECT] |= scope.is_simulated;
    scope.events = settings->events.messages;
    scope.event_count = settings->events.count;
    scope.has_replicas = settings->database.replicas.count > 0;
    return scope;
}

void run_settings_use_rate(struct run_settings *settings, double tps)
{
    settings->tpcc.wait_scale = 0;
    settings->rate.stage_count = tps > 0;
    settings->rate.stages[0] = (struct rate_stage){tps, tps, 0};
}

const void *run_settings_of_workload(const struct run_settings *settings)
{
    return (const char *)settings + registry_choose(settings)->settings_offset;
}
