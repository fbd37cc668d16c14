#include "controller/workloads/workloads.h"

#include "common/measure/catalog.h"
#include "common/script/script.h"
#include "common/tpcc/tpcc.h"
#include "controller/workloads/groups.h"
#include "controller/workloads/script/rules.h"
#include "controller/workloads/tpcc/rules.h"

#include <string.h>

const struct workload_rules *workload_rules_of(const struct summary *summary)
{
    static const struct {
        const char *name;
        const struct workload_rules *rules;
    } registry[] = {{TPCC_WORKLOAD, &tpcc_workload_rules},
                    {SCRIPT_WORKLOAD, &script_workload_rules},
                    {GROUPS_WORKLOAD, &groups_workload_rules}};
    for (size_t i = 0; i < summary->catalog->n_groups && i < summary->group_count; i++)
        if (workload_rules_of(summary->groups[i])->disclaimer)
            return &groups_with_disclaimer_rules;
    size_t row = 0;
    // The loop need not handle an unknown workload, because the journal's reader has refused those.
    while (row + 1 < ARRAY_LENGTH(registry) &&
           strcmp(summary->catalog->workload, registry[row].name) != 0)
        row++;
    return registry[row].rules;
}

struct verdict workload_verdict(const struct summary *summary)
{
    return verdict_judge(summary, workload_rules_of(summary));
}
