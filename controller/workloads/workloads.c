#include "controller/workloads/workloads.h"

#include "controller/workloads/script/rules.h"
#include "controller/workloads/tpcc/rules.h"

const struct workload_rules *workload_rules_of(const struct summary *summary)
{
    return summary->workload->script ? &script_workload_rules : &tpcc_workload_rules;
}

struct verdict workload_verdict(const struct summary *summary)
{
    return verdict_judge(summary, workload_rules_of(summary));
}
