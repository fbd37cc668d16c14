// After a run, each agent compares the commits that it saw acknowledged with what the database
// holds. This module adds up their answers, for the verdict, the report and result.json.
#pragma once

#include "controller/verdict/workload_rules.h"

void tpcc_judge_reconciliation(struct verdict *verdict, const struct summary *summary);
void tpcc_describe_reconciliation(const struct summary *summary, struct text *clause);
void tpcc_count_lost_commits(const struct summary *summary, struct lost_commits *lost);
void tpcc_put_reconciliation(json_t *object, const struct summary *summary);
