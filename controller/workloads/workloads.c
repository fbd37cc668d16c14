#include "controller/workloads/workloads.h"

#include "controller/workloads/tpcc/rules.h"

#include <assert.h>
#include <string.h>

const struct workload_rules *workload_rules_of(const struct summary *summary)
{
    // record_check lets no other workload in.
    assert(strcmp(summary->catalog->workload, tpcc_catalog()->workload) == 0);
    return &tpcc_workload_rules;
}

struct verdict workload_verdict(const struct summary *summary)
{
    return verdict_judge(summary, workload_rules_of(summary));
}
