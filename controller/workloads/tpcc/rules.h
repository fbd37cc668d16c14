// The figures, the verdict's rules and the report's wording that are specific to TPC-C.
#pragma once

#include "common/tpcc/tpcc.h"
#include "controller/verdict/require.h"

enum {
    TPCC_MIN_INTERVAL_S = 120 * 60 // the shortest measured interval that clause 5.5.2.1 allows
};

extern const struct workload_rules tpcc_workload_rules;
extern const struct workload_report tpcc_workload_report;

// Returns the figures that --require may name in a TPC-C run. `is_standard` says whether the run
// will have the standard's waits and mix, without which it has no efficiency.
struct require_scope tpcc_require_scope(bool is_standard);

// Returns the New-Orders per minute in that span of time, or 0 if the span has no length.
double tpcc_nopm(const struct span *span);

// One transaction type's response times, as needed to check the standard's limits on them.
struct response_times {
    struct figure_value mean, p90;
    uint64_t answered;
    uint64_t undone;
    uint64_t slow; // transactions, finished or not, whose time is known to have reached the limit
    uint64_t slow_answered;
};

// Returns the type's response times in the measured interval, and counts those of `limit_s` or more
// as slow. A Delivery's response time ends when it is queued, or with `until_done` when it has
// committed.
struct response_times tpcc_response_times(const struct summary *summary, size_t type,
                                          bool until_done, uint32_t limit_s);

// The most New-Orders per minute that a run's waits and mix allow; NAN without waits.
double tpcc_ceiling_nopm(const Pb__Workload *workload);
// Returns the run's NOPM in percent of tpcc_ceiling_nopm. With the standard's waits and mix, that
// is the run's efficiency.
double tpcc_percent_of_ceiling(const struct summary *summary);

// Adds the findings for the standard's rules on settings, pacing, response times and throughput.
void tpcc_judge_conduct(struct verdict *verdict, const struct summary *summary);
// Adds the findings for the standard's rules on the mix of transactions and on their random inputs.
void tpcc_judge_inputs(struct verdict *verdict, const struct summary *summary);

// Adds the finding "tables": whether the tables had their keys, indexes and planner statistics.
void tpcc_judge_tables(struct verdict *verdict, const struct summary *summary);
// A clause on the keys, indexes and statistics that the tables lack; NULL if they lack none.
const char *tpcc_tables_lack(const Pb__TableCondition *tables, struct arena *arena);
// A sentence that tells the user how to add what the tables lack.
const char *tpcc_tables_remedy(const Pb__DatasetInfo *dataset);
extern const char tpcc_disclaimer[];
