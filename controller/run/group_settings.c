#include "controller/run/group_settings.h"

#include "common/base/clock.h"
#include "common/base/message.h"
#include "common/base/parse.h"
#include "common/base/text_file.h"
#include "common/measure/catalog.h"
#include "controller/run/registry.h"
#include "controller/workloads/groups.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    MAX_NAME_BYTES = 40
};

static const struct option_spec specs[] = {
    {.name = "start", OPTION_FIELD(struct group_settings, start_ns), .max = MAX_PHASE_S},
    {.name = "stop", OPTION_FIELD(struct group_settings, stop_ns), .min = 0.1, .max = MAX_PHASE_S},
    {.name = "dbname", OPTION_FIELD(struct group_settings, dbname), .value_name = "NAME"},
    {.name = "user", OPTION_FIELD(struct group_settings, user), .value_name = "ROLE"},
    {0},
};

static const struct option_group time_options = {"Group", specs};

static const struct option_binding bindings[] = {
    RUN_OPTION_BINDINGS(offsetof(struct group_settings, run)),
    {&session_options, offsetof(struct group_settings, run)},
    {&time_options, 0},
    {0},
};

static const struct usage group_usage = {.name = "orderstorm run", .bindings = bindings};

static bool is_among(const char *name, const char *const *names)
{
    while (*names && !words_match(name, *names))
        names++;
    return *names != NULL;
}

bool group_may_have(const char *name)
{
    static const char *const names[] = {"connections", "seed", "routing",        "db",
                                        "no-prepare",  "set",  "allow-failures", NULL};
    return is_among(name, names) || option_group_has(&time_options, name) ||
           option_group_has(&rate_options, name) ||
           (registry_owner_of(name) && strcmp(name, "transactions") != 0);
}

bool section_name_check(const struct invocation *invocation, size_t section, struct error *error)
{
    static const char *const reserved[] = {ALL_TYPES_KEY, "outage",          "replica_lag",
                                           "loop_lag",    "connection_wait", NULL};
    static const char letters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    const struct named_section *own = &invocation->sections[section];
    size_t length = strlen(own->name);
    if (length == 0 || length > MAX_NAME_BYTES || own->name[strspn(own->name, letters)])
        return error_set(error,
                         "%s: a group or an event needs a name of 1 to %d letters, digits, - and "
                         "_, as in [group checkout]",
                         own->place, MAX_NAME_BYTES);
    if (is_among(own->name, reserved))
        return error_set(error, "%s: the name \"%s\" is taken by a figure; choose another",
                         own->place, own->name);
    for (size_t i = 0; i < section; i++)
        if (words_match(own->name, invocation->sections[i].name))
            return error_set(error, "%s: the name \"%s\" is used already, at %s; choose another",
                             own->place, own->name, invocation->sections[i].place);
    return true;
}

bool group_settings_are_given(const struct invocation *invocation)
{
    for (size_t i = 0; i < invocation->section_count; i++)
        if (invocation->sections[i].kind == SECTION_GROUP)
            return true;
    return false;
}

static bool is_left_out(const struct invocation *invocation, size_t section)
{
    const char *typed = options_typed_in_section(invocation, section, "connections");
    char *value = text_file_value(typed ? typed : "");
    bool is_zero = strcmp(value, "0") == 0;
    free(value);
    return is_zero;
}

static bool has_stages(const struct run_settings *settings)
{
    return settings->rate.stage_count > 0 && settings->rate.stages[0].length_ns > 0;
}

static int64_t stop_ns_of(const struct run_settings *run, const struct group_settings *group)
{
    if (has_stages(&group->run))
        return group->start_ns + group->run.duration_ns;
    return group->stop_ns ? group->stop_ns : run->duration_ns;
}

static bool check_time_span(const struct run_settings *run, const struct group_settings *group,
                            struct error *error)
{
    int64_t stop_ns = stop_ns_of(run, group);
    if (has_stages(&group->run) && (group->stop_ns || group->start_ns % NS_PER_S))
        return error_set(error, "the stages of its rate say when it stops, and begin at a whole "
                                "second; leave out stop, and give start in whole seconds");
    if (group->start_ns >= run->duration_ns || stop_ns > run->duration_ns)
        return error_set(
            error, "it would %s at %s, but the run ends at %s; raise duration",
            group->start_ns >= run->duration_ns ? "start" : "stop",
            text_duration(group->start_ns >= run->duration_ns ? group->start_ns : stop_ns).text,
            text_duration(run->duration_ns).text);
    return stop_ns > group->start_ns ||
           error_set(error,
                     "its stop at %s is not after its start at %s; both count from the start of "
                     "the measured interval",
                     text_duration(stop_ns).text, text_duration(group->start_ns).text);
}

// Applies a group's `dbname` or `user` by appending it to each connection string. That works
// because libpq uses the last value of a keyword, in a URI's parameters too.
static void override_in_db(struct group_settings *group, const char *keyword, const char *value)
{
    struct option_list *endpoints = &group->run.database.endpoints;
    struct arena *arena = &group->run.arena;
    const char **items = arena_new(arena, endpoints->count + 1, sizeof *items);
    for (size_t i = 0; value && i < MAX(endpoints->count, 1); i++) {
        const char *given = i < endpoints->count ? endpoints->items[i] : "";
        bool is_uri =
            strstr(given, "postgres://") == given || strstr(given, "postgresql://") == given;
        struct text string = {0};
        if (*given && !is_uri && !strchr(given, '='))
            text_add_conninfo(&string, "dbname", given);
        else
            text_add(&string, "%s", given);
        if (is_uri)
            text_add(&string, "%c%s=", strchr(given, '?') ? '&' : '?', keyword);
        else
            text_add_conninfo(&string, keyword, value);
        for (const char *at = value; is_uri && *at; at++)
            text_add(&string, "%%%02x", (unsigned char)*at);
        items[i] = arena_text(arena, string.bytes);
        free(string.bytes);
    }
    if (value)
        *endpoints = (struct option_list){.items = items, .count = MAX(endpoints->count, 1)};
}

static bool add_group(struct run_settings *run, const struct invocation *invocation, size_t section,
                      struct error *error)
{
    const struct named_section *named = &invocation->sections[section];
    if (run->group_count == MAX_GROUPS)
        return error_set(error,
                         "%s: a run has at most %d groups; join some, with several scripts in one",
                         named->place, MAX_GROUPS);
    struct group_settings *group = &run->groups[run->group_count++];
    if (!options_of_section(&group->invocation, &group_usage, group, invocation, section, true,
                            group_may_have, error))
        return false;
    group->name = named->name;
    group->place = named->place;
    group->has_own_database = options_typed_in_section(invocation, section, "db") != NULL;
    group->has_own_seed = options_typed_in_section(invocation, section, "seed") != NULL;
    group->run.is_group = true;
    group->run.rate.is_varied = run->varied_group && strcmp(run->varied_group, group->name) == 0;
    group->run.rate.shares_arrivals = !options_typed_in_section(invocation, section, "arrivals");
    override_in_db(group, "dbname", group->dbname);
    override_in_db(group, "user", group->user);
    if (run->simulated_ns > 0)
        group->run.database.endpoints.count = 0;
    group->run.allow_lost_commits &= !run_settings_use_scripts(&group->run);
    return (run_settings_check(&group->run, &group->invocation, error) &&
            check_time_span(run, group, error)) ||
           error_wrap(error, "%s: group %s", named->place, named->name);
}

static bool is_ambiguous(const struct run_settings *run, size_t group, const char *key)
{
    for (size_t other = 0; other < run->group_count; other++) {
        const Pb__Catalog *catalog = run_settings_require_scope(&run->groups[other].run).catalog;
        if (words_match(key, run->groups[other].name) && (other != group || catalog->n_types > 1))
            return true;
        for (size_t type = 0; other != group && type < catalog->n_types; type++)
            if (words_match(key, catalog->types[type]->key))
                return true;
    }
    return false;
}

// Builds the catalog of the whole run from those of its groups. A type whose key is ambiguous is
// renamed to GROUP-KEY.
static bool join_catalogs(struct run_settings *run, struct error *error)
{
    struct arena *arena = &run->arena;
    Pb__Catalog *joined = run->joined_catalog = message_new(arena, &pb__catalog__descriptor);
    joined->workload = GROUPS_WORKLOAD;
    joined->unit = "client";
    joined->types = arena_new(arena, MAX_TRANSACTION_TYPES, sizeof(Pb__TransactionType *));
    joined->groups = arena_new(arena, run->group_count, sizeof(Pb__TypeGroup *));
    for (size_t i = 0; i < run->group_count; i++) {
        const struct group_settings *group = &run->groups[i];
        const Pb__Catalog *own = run_settings_require_scope(&group->run).catalog;
        if (joined->n_types + own->n_types > MAX_TRANSACTION_TYPES)
            return error_set(error,
                             "%s: the groups have more than %d scripts and transaction types "
                             "together; leave some out",
                             group->place, MAX_TRANSACTION_TYPES);
        Pb__TypeGroup *entry = joined->groups[joined->n_groups++] =
            message_new(arena, &pb__type_group__descriptor);
        entry->key = (char *)group->name;
        entry->first_type = (uint32_t)joined->n_types;
        entry->type_count = (uint32_t)own->n_types;
        for (size_t type = 0; type < own->n_types; type++) {
            Pb__TransactionType *copy = arena_copy(arena, own->types[type], sizeof *copy);
            copy->is_leading = true;
            if (is_ambiguous(run, i, copy->key))
                copy->key = copy->title = arena_format(arena, "%s-%s", group->name, copy->key);
            for (size_t earlier = 0; earlier < joined->n_types; earlier++)
                if (words_match(copy->key, joined->types[earlier]->key))
                    return error_set(
                        error, "%s: two scripts would be called %s; rename one of their files",
                        group->place, copy->key);
            joined->types[joined->n_types++] = copy;
        }
    }
    return true;
}

bool group_settings_check(struct run_settings *run, const struct invocation *invocation,
                          struct error *error)
{
    if (run->database.replicas.count > 0)
        return error_set(error, "--replica does not go with groups; give the replica as the db of "
                                "the group that is to read from it");
    if (run->script.transactions > 0)
        return error_set(error, "groups share one clock, so they cannot run for a number of "
                                "transactions; give a duration instead");
    run->groups = memory_new(MAX_GROUPS, sizeof *run->groups);
    int64_t last_stop_ns = 0;
    for (size_t i = 0; i < invocation->section_count; i++) {
        if (invocation->sections[i].kind != SECTION_GROUP)
            continue;
        if (!section_name_check(invocation, i, error))
            return false;
        if (is_left_out(invocation, i))
            continue;
        if (!add_group(run, invocation, i, error))
            return false;
        last_stop_ns = MAX(last_stop_ns, stop_ns_of(run, &run->groups[run->group_count - 1]));
    }
    if (run->group_count == 0)
        return error_set(error, "%s: every group has connections = 0; leave at least one in",
                         invocation->file_path);
    bool has_rate = false;
    for (size_t i = 0; i < run->group_count; i++)
        has_rate |= run->groups[i].run.rate.text || run->groups[i].run.rate.is_varied;
    if (!has_rate && run->rate.arrivals != ARRIVALS_POISSON &&
        option_stands_against(invocation, "arrivals", "wait-scale"))
        return error_set(error, "%s: arrivals spaces the transactions of a rate; give a group one",
                         invocation->file_path);
    if (last_stop_ns < run->duration_ns)
        return error_set(error,
                         "%s: the last group stops at %s, but the run lasts %s; set duration = %s",
                         invocation->file_path, text_duration(last_stop_ns).text,
                         text_duration(run->duration_ns).text, text_duration(last_stop_ns).text);
    for (size_t i = 0; i < run->group_count; i++) {
        const struct registered_workload *workload = registry_choose(&run->groups[i].run);
        if (workload->join_groups &&
            !workload->join_groups(run->groups, run->group_count, i, error))
            return error_wrap(error, "%s: group %s", run->groups[i].place, run->groups[i].name);
    }
    return join_catalogs(run, error);
}

void group_settings_fini(struct run_settings *run)
{
    for (size_t i = 0; i < run->group_count; i++) {
        run_settings_fini(&run->groups[i].run);
        invocation_fini(&run->groups[i].invocation);
    }
    free(run->groups);
}

struct require_scope group_settings_require_scope(const struct run_settings *run)
{
    struct require_scope scope = {.workload = &groups_workload_rules,
                                  .catalog = run->joined_catalog,
                                  .lacks_efficiency = true,
                                  .lacks_part[PART_CONNECT] = true};
    for (size_t i = 0; i < run->group_count; i++)
        scope.lacks_part[PART_CONNECT] &=
            run_settings_require_scope(&run->groups[i].run).lacks_part[PART_CONNECT];
    return scope;
}

size_t group_settings_count(const struct run_settings *run)
{
    return MAX(run->group_count, 1);
}

struct run_settings group_settings_in_force(const struct run_settings *run, size_t index)
{
    if (run->group_count == 0)
        return *run;
    const struct group_settings *group = &run->groups[index];
    struct run_settings settings = group->run;
    settings.warmup_ns = run->warmup_ns + group->start_ns;
    settings.duration_ns = stop_ns_of(run, group) - group->start_ns;
    // Derive the group's seed from a hash of its name, and not from its position. Leaving one group
    // out then does not change the inputs of the others.
    uint32_t mark = 0;
    for (const char *letter = group->name; *letter; letter++)
        mark = mark * 31 + (unsigned char)*letter;
    if (!group->has_own_seed) {
        settings.seed_given = run->seed_given;
        settings.seed = run->seed ^ mark;
    }
    if (!group->has_own_database && !group->dbname)
        settings.database.database_name = run->database.database_name;
    return settings;
}
