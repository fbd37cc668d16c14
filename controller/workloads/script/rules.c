#include "controller/workloads/script/rules.h"

#include "controller/figures/schedule_text.h"
#include "controller/journal/result_values.h"
#include "controller/render/document.h"
#include "controller/verdict/rules.h"
#include "controller/workloads/script/rules_rows.h"

#include <inttypes.h>
#include <math.h>

static const char *protocol_name(const Pb__ScriptSettings *settings)
{
    static const char *const names[] = {"simple", "extended", "prepared"};
    return names[settings->protocol];
}

static const char *describe_settings(const struct summary *summary, struct arena *arena)
{
    const Pb__Workload *workload = summary->workload;
    size_t count = workload->script->n_scripts;
    return arena_format(arena, "%zu script%s, %s, %s protocol%s", count, text_plural(count),
                        workload->rate ? schedule_describe(workload->rate, arena) : "unpaced",
                        protocol_name(workload->script),
                        workload->script->reconnect ? ", a connection for each transaction" : "");
}

static const struct run_kind *kind_of_run(const struct summary *summary)
{
    static const struct run_kind simulated = {.name = "test of the clients"};
    static const struct run_kind open_loop = {.name = "open-loop run"};
    static const struct run_kind unpaced = {.name = "unpaced run"};
    if (summary->workload->simulated)
        return &simulated;
    return summary->workload->rate ? &open_loop : &unpaced;
}

static void add_input_facts(struct table *facts, const struct summary *summary)
{
    const Pb__ScriptSettings *settings = summary->workload->script;
    table_fact(facts, "Scale", "%" PRId64, settings->scale);
    for (size_t type = 0; type < settings->n_scripts; type++)
        table_fact(facts, summary->catalog->types[type]->title, "%s%s, weight %u",
                   settings->scripts[type]->is_builtin ? "built-in " : "",
                   settings->scripts[type]->origin, summary->workload->deck[type]);
    for (size_t i = 0; i < settings->n_data; i++)
        table_fact(facts, settings->data[i]->name, "%s rows, SHA-256 %.16s",
                   text_count(settings->data[i]->rows).text, settings->data[i]->sha256);
}

static const struct workload_report report = {
    .origin = "pgbench scripts",
    .outcomes_note = "A script counts as rolled back if its last transaction ended in ROLLBACK.",
    .describe_settings = describe_settings,
    .other_kind_of_run = kind_of_run,
    .add_input_facts = add_input_facts,
};

static double no_efficiency(const struct summary *summary)
{
    (void)summary;
    return NAN;
}

static void judge_reconciliation(struct verdict *verdict, const struct summary *summary)
{
    (void)summary;
    struct finding *finding =
        finding_add(verdict, FINDING_SOUND, "reconciliation", "not checked for scripts");
    finding_observe(finding, "commits were not reconciled");
    finding_conclude(finding, FINDING_INSUFFICIENT_DATA, NULL,
                     "commits were not reconciled, so one that the database lost would go unseen");
}

static void describe_reconciliation(const struct summary *summary, struct text *clause)
{
    (void)summary;
    text_add(clause, "commits were not reconciled with the database");
}

static void add_result_keys(json_t *root, const struct summary *summary)
{
    const Pb__ScriptSettings *settings = summary->workload->script;
    put_value(root, "nopm", NULL);
    put_value(root, "reconciliation", NULL);
    put_value(root, "scale", json_integer(settings->scale));
    put_text(root, "protocol", protocol_name(settings));
    json_t *data = put_array(root, "data");
    for (size_t i = 0; i < settings->n_data; i++) {
        json_t *set = append_object(data);
        put_text(set, "name", settings->data[i]->name);
        put_count(set, "rows", settings->data[i]->rows);
        put_text(set, "sha256", settings->data[i]->sha256);
    }
    json_t *transactions = json_object_get(root, "transactions");
    for (size_t type = 0; type < settings->n_scripts; type++) {
        json_t *object = json_object_get(transactions, summary->catalog->types[type]->key);
        if (!object)
            continue;
        put_text(object, "origin", settings->scripts[type]->origin);
        put_count(object, "weight", summary->workload->deck[type]);
    }
}

const struct workload_rules script_workload_rules = {
    .throughput = &tps_row,
    .leading_key = "transactions",
    .leading_title = "transaction",
    .report = &report,
    .efficiency = no_efficiency,
    .judge_reconciliation = judge_reconciliation,
    .judge_soundness = script_judge_rows,
    .describe_reconciliation = describe_reconciliation,
    .add_result_keys = add_result_keys,
};
