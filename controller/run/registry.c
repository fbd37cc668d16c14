#include "controller/run/registry.h"

#include "common/base/clock.h"
#include "controller/run/group_settings.h"
#include "controller/workloads/script/planning/planner.h"
#include "controller/workloads/script/rules.h"
#include "controller/workloads/tpcc/planning/planner.h"
#include "controller/workloads/tpcc/rules.h"

#include <inttypes.h>
#include <string.h>

static bool check_tpcc(struct run_settings *settings, const struct invocation *invocation,
                       struct error *error)
{
    (void)invocation;
    if ((double)settings->seed > MAX_SEED)
        return error_set(error, "--seed: %" PRIu64 " is too large; give at most %.0f",
                         settings->seed, MAX_SEED);
    if (!tpcc_settings_check(&settings->tpcc, error))
        return false;
    if (settings->rate.text || settings->rate.is_varied)
        settings->tpcc.wait_scale = 0;
    if (settings->tpcc.pin_warehouses && settings->tpcc.wait_scale > 0)
        return error_set(error, "terminals that wait share the connections, so --pin-warehouses "
                                "needs --wait-scale 0 or a rate");
    settings->database.must_write = tpcc_settings_write(&settings->tpcc);
    return settings->simulated_ns == 0 || settings->units > 0 ||
           error_set(error, "--simulate has no database to count warehouses in; add -w N");
}

static bool fit_phases_to_count(struct run_settings *settings, const struct invocation *invocation,
                                struct error *error)
{
    if (settings->rate.stage_count > 0 && settings->rate.stages[0].length_ns > 0)
        return error_set(error, "--transactions and the stages of --rate each say when the run "
                                "ends; leave one out");
    if (settings->warmup_ns > 0 && option_stands_against(invocation, "warmup", "transactions"))
        return error_set(error, "with --transactions every transaction is measured; leave out "
                                "--warmup, or give --duration instead");
    settings->warmup_ns = 0;
    if (option_was_given(invocation, "duration"))
        return true;
    settings->duration_ns = MAX_PHASE_S * NS_PER_S;
    return settings->script.max_tries > 0 || !option_was_given(invocation, "max-tries") ||
           settings->rate.latency_limit_ns > 0 ||
           error_set(error, "with --max-tries 0 a number of transactions might never end; run for "
                            "a time instead, or add --latency-limit");
}

static bool check_scripts(struct run_settings *settings, const struct invocation *invocation,
                          struct error *error)
{
    struct script_settings *script = &settings->script;
    // Scripts need no schema, so name one that always exists.
    settings->database.schema = "pg_catalog";
    if (settings->allow_lost_commits)
        return error_set(error, "--allow-lost-commits measures a loss, but the commits of scripts "
                                "are not reconciled with the database; use --allow-outages");
    if (settings->database.no_prepare && script->protocol == PB__QUERY_PROTOCOL__PREPARED)
        return error_set(error, "--no-prepare contradicts --protocol prepared; leave one out");
    if ((script->transactions > 0 && !fit_phases_to_count(settings, invocation, error)) ||
        !script_settings_load(script, invocation, error))
        return false;
    if (settings->simulated_ns > 0 && data_sets_await_query(script->message))
        return error_set(error,
                         "--data-query needs a database; leave out --simulate, or use --data");
    settings->database.must_write = script->effect == SCRIPT_WRITES;
    settings->may_write_unseen = script->effect == SCRIPT_MAY_WRITE;
    return true;
}

// Whether two data sets have the same rows. Those of a query have not been read yet and have no
// digest, so their sources are compared too.
static bool are_same_rows(const Pb__DataSet *a, const Pb__DataSet *b)
{
    return strcmp(a->source, b->source) == 0 || (*a->sha256 && strcmp(a->sha256, b->sha256) == 0);
}

static bool both_pick_once(const struct script_settings *a, const struct script_settings *b,
                           struct error *error)
{
    for (size_t i = 0; i < a->message->n_data; i++)
        for (size_t j = 0; a->is_picked_once[i] && j < b->message->n_data; j++)
            if (b->is_picked_once[j] && are_same_rows(a->message->data[i], b->message->data[j]))
                return !error_set(error,
                                  "another group picks each row of %s once too, so a row would be "
                                  "used twice; give each group rows of its own",
                                  a->message->data[i]->name);
    return false;
}

static bool join_scripts(struct group_settings *groups, size_t count, size_t index,
                         struct error *error)
{
    struct script_settings *script = &groups[index].run.script;
    script->message->id_lane = (uint32_t)index;
    script->message->id_lanes = (uint32_t)count;
    for (size_t other = 0; other < index; other++)
        if (groups[other].run.script.message &&
            both_pick_once(script, &groups[other].run.script, error))
            return false;
    return true;
}

static bool route_tpcc(struct run_settings *settings, struct error *error)
{
    if (settings->tpcc.isolation == PB__ISOLATION__SERIALIZABLE)
        return error_set(error,
                         "a replica cannot take part in the primary's serializable "
                         "transactions; use --isolation repeatable-read, or leave out --replica");
    for (size_t type = 0; type < TRANSACTION_TYPES; type++)
        settings->for_replicas[type] =
            settings->tpcc.deck[type] > 0 && !tpcc_catalog()->types[type]->writes;
    return true;
}

static bool route_scripts(struct run_settings *settings, struct error *error)
{
    const struct script_settings *script = &settings->script;
    for (size_t type = 0; type < script->catalog->n_types; type++) {
        settings->for_replicas[type] =
            script->weights[type] > 0 && script_settings_mark_read_only(script, type);
        if (settings->for_replicas[type] && script->catalog->types[type]->writes)
            return error_set(
                error,
                "%s is marked \"-- read-only\" but may write or lock rows, so it cannot "
                "go to --replica; remove that line, or the statements that do",
                script->message->scripts[type]->origin);
    }
    return true;
}

static bool chooses_scripts(const struct run_settings *settings)
{
    return script_settings_name_scripts(&settings->script);
}

static bool chooses_tpcc(const struct run_settings *settings)
{
    return !chooses_scripts(settings);
}

static bool scripts_own(const char *name)
{
    return option_group_has(&script_options, name) || option_group_has(&data_options, name);
}

static bool tpcc_owns(const char *name)
{
    return option_group_has(&tpcc_size_options, name) || option_group_has(&tpcc_options, name) ||
           option_group_has(&tpcc_log_options, name) || strcmp(name, "schema") == 0;
}

static struct require_scope scope_of_scripts(const struct run_settings *settings)
{
    return (struct require_scope){.workload = &script_workload_rules,
                                  .catalog = settings->script.catalog,
                                  .lacks_efficiency = true,
                                  .lacks_part[PART_CONNECT] = !settings->script.reconnect};
}

static struct require_scope scope_of_tpcc(const struct run_settings *settings)
{
    struct require_scope scope = tpcc_require_scope(tpcc_settings_are_standard(&settings->tpcc));
    scope.lacks_part[PART_CONNECT] = true;
    return scope;
}

static const struct registered_workload registry[] = {
    {
        .planner = &script_planner,
        .settings_offset = offsetof(struct run_settings, script),
        .is_chosen = chooses_scripts,
        .owns_option = scripts_own,
        .foreign_option_advice =
            "is for pgbench scripts; add --script FILE or --builtin NAME, or leave it out",
        .check = check_scripts,
        .join_groups = join_scripts,
        .route_to_replicas = route_scripts,
        .why_none_go_to_replicas =
            "to send a script there, begin it with the line \"-- read-only\"",
        .require_scope = scope_of_scripts,
        .sends_users_sql = true,
    },
    {
        .planner = &tpcc_planner,
        .settings_offset = offsetof(struct run_settings, tpcc),
        .is_chosen = chooses_tpcc,
        .owns_option = tpcc_owns,
        .foreign_option_advice = "is for TPC-C and does not apply to scripts; leave it out",
        .check = check_tpcc,
        .route_to_replicas = route_tpcc,
        .why_none_go_to_replicas = "--mix has neither Order-Status nor Stock-Level",
        .require_scope = scope_of_tpcc,
    },
};

const struct registered_workload *registry_choose(const struct run_settings *settings)
{
    const struct registered_workload *row = registry;
    while (row + 1 < registry + ARRAY_LENGTH(registry) && !row->is_chosen(settings))
        row++;
    return row;
}

const struct registered_workload *registry_owner_of(const char *option)
{
    for (size_t i = 0; i < ARRAY_LENGTH(registry); i++)
        if (registry[i].owns_option(option))
            return &registry[i];
    return NULL;
}
