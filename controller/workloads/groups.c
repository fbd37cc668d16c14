#include "controller/workloads/groups.h"

#include "controller/journal/result_values.h"
#include "controller/verdict/rules.h"
#include "controller/workloads/tpcc/rules.h"
#include "controller/workloads/workloads.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *describe_settings(const struct summary *summary, struct arena *arena)
{
    return arena_format(arena, "in %zu group%s", summary->group_count,
                        text_plural(summary->group_count));
}

static const struct run_kind *kind_of_run(const struct summary *summary)
{
    static const struct run_kind simulated = {.name = "test of the clients"};
    static const struct run_kind of_groups = {.name = "run"};
    return summary->workload->simulated ? &simulated : &of_groups;
}

static const struct workload_report report = {
    .origin = "Groups of clients",
    .outcomes_note = "A transaction counts as rolled back if its workload meant it to be.",
    .describe_settings = describe_settings,
    .other_kind_of_run = kind_of_run,
};

static double no_efficiency(const struct summary *summary)
{
    (void)summary;
    return NAN;
}

static void name_group(char *text, size_t bytes, const char *group)
{
    char *named = text_format("in the group %s, %s", group, text);
    text_copy(text, bytes, named);
    free(named);
}

// On each rule, the run takes the worst of its groups' findings. The finding names its group,
// unless every group has the same one.
static void judge_rule(struct verdict *verdict, const struct verdict *groups, const char *rule)
{
    const struct summary *summary = verdict->summary;
    const struct finding *worst = NULL;
    size_t whose = 0, alike = 0;
    for (size_t i = 0; i < summary->group_count; i++) {
        const struct finding *own = verdict_finding(&groups[i], rule);
        if (own && (!worst || own->status > worst->status)) {
            worst = own;
            whose = i;
        }
    }
    for (size_t i = 0; worst && i < summary->group_count; i++) {
        const struct finding *own = verdict_finding(&groups[i], rule);
        alike += own && strcmp(own->detail, worst->detail) == 0;
    }
    if (!worst)
        return;
    struct finding *finding = finding_add(verdict, FINDING_SOUND, rule, "%s", "");
    *finding = *worst;
    if (alike == summary->group_count)
        return;
    name_group(finding->detail, sizeof finding->detail, summary->catalog->groups[whose]->key);
    name_group(finding->observed, sizeof finding->observed, summary->catalog->groups[whose]->key);
}

static void judge_groups(struct verdict *verdict, const struct summary *summary)
{
    struct verdict *groups = memory_new(summary->group_count, sizeof *groups);
    for (size_t i = 0; i < summary->group_count; i++)
        groups[i] = workload_verdict(summary->groups[i]);
    for (const struct verdict *group = groups; group < groups + summary->group_count; group++)
        for (size_t i = 0; i < group->finding_count; i++)
            if (group->findings[i].kind == FINDING_SOUND &&
                !verdict_finding(verdict, group->findings[i].rule))
                judge_rule(verdict, groups, group->findings[i].rule);
    free(groups);
}

static void describe_reconciliation(const struct summary *summary, struct text *clause)
{
    if (summary->group_count == 1) {
        workload_rules_of(summary->groups[0])->describe_reconciliation(summary->groups[0], clause);
        return;
    }
    size_t confirmed = 0;
    for (size_t i = 0; i < summary->group_count; i++) {
        struct verdict own = workload_verdict(summary->groups[i]);
        const struct finding *finding = verdict_finding(&own, "reconciliation");
        const char *name = summary->catalog->groups[i]->key;
        if (summary->groups[i]->header->other_writer[0] && finding)
            text_add(clause, "%sin the group %s, %s", confirmed++ ? "; " : "", name,
                     finding->detail);
        else if (finding && finding->status == FINDING_PASS)
            text_add(clause, "%sonly the commits of the group %s were reconciled with the database",
                     confirmed++ ? "; " : "", name);
    }
    if (confirmed == 0)
        text_add(clause, "commits were not reconciled with the database");
}

static void add_result_keys(json_t *root, const struct summary *summary)
{
    json_t *data = put_array(root, "data");
    for (size_t i = 0; i < summary->group_count; i++) {
        json_t *own = json_object();
        if (summary->groups[i]->workload->script)
            workload_rules_of(summary->groups[i])->add_result_keys(own, summary->groups[i]);
        for (size_t at = 0; at < json_array_size(json_object_get(own, "data")); at++) {
            json_t *set = json_array_get(json_object_get(own, "data"), at);
            put_text(set, "group", summary->catalog->groups[i]->key);
            json_array_append(data, set);
        }
        json_decref(own);
    }
    put_value(root, "nopm", NULL);
    put_value(root, "reconciliation", NULL);
}

#define GROUPS_RULES                                                                       \
    .throughput = &tps_row, .leading_key = "transactions", .leading_title = "transaction", \
    .report = &report, .efficiency = no_efficiency, .judge_groups = judge_groups,          \
    .describe_reconciliation = describe_reconciliation, .add_result_keys = add_result_keys

const struct workload_rules groups_workload_rules = {GROUPS_RULES};
const struct workload_rules groups_with_disclaimer_rules = {GROUPS_RULES,
                                                            .disclaimer = tpcc_disclaimer};
