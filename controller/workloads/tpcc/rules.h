// TPC-C's own figures, rules and words.
#pragma once

#include "common/tpcc/tpcc.h"
#include "controller/verdict/require.h"

enum {
    TPCC_MIN_INTERVAL_S = 120 * 60 // clause 5.5.2.1
};

extern const struct workload_rules tpcc_workload_rules;
extern const struct workload_report tpcc_workload_report;

// `is_standard`: the run will have the standard's waits and mix.
struct require_scope tpcc_require_scope(bool is_standard);

// The figure `nopm`; 0 for a span without time.
double tpcc_nopm(const struct span *span);

// What the standard's limits on a type's response time are judged by.
struct response_times {
    struct figure_value mean, p90;
    uint64_t answered;
    uint64_t undone;
    uint64_t slow; // those that are known to reach the limit
    uint64_t slow_answered;
};

// A Delivery's response time ends when it is queued, or with `until_done` when it has committed.
struct response_times tpcc_response_times(const struct summary *summary, size_t type,
                                          bool until_done, uint32_t limit_s);

// The most New-Orders per minute that a run's waits and mix allow; NAN without waits.
double tpcc_ceiling_nopm(const Pb__Workload *workload);
// The run's NOPM in percent of that. With the standard's waits and mix, it is the efficiency.
double tpcc_percent_of_ceiling(const struct summary *summary);

// The standard's rules on settings, pacing, response times and throughput.
void tpcc_judge_conduct(struct verdict *verdict, const struct summary *summary);
// The standard's rules on the mix and the inputs.
void tpcc_judge_inputs(struct verdict *verdict, const struct summary *summary);

// The finding `tables`.
void tpcc_judge_tables(struct verdict *verdict, const struct summary *summary);
// A clause on the keys, indexes and statistics that the tables lack; NULL if they lack none.
const char *tpcc_tables_lack(const Pb__TableCondition *tables, struct arena *arena);
// A sentence that tells the user how to add what the tables lack.
const char *tpcc_tables_remedy(const Pb__DatasetInfo *dataset);
extern const char tpcc_disclaimer[];
