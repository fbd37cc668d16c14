// The rules of --require, such as 'new_order.p99<50ms', 'nopm>=100000' or 'conforming'.
#pragma once

#include "common/base/text.h"
#include "common/cli/options.h"
#include "controller/figures/figure_table.h"
#include "controller/verdict/verdict.h"

// What the run will measure. A rule on anything else is refused before the run starts.
struct require_scope {
    const struct workload_rules *workload;
    const Pb__Catalog *catalog;
    bool lacks_efficiency; // the run lacks the standard's waits or mix, so it has no efficiency
    bool is_simulated;     // a simulated run has no figure lost_commits
    bool has_replicas;     // only a run with replicas has the figure replica_lag
    bool lacks_part[LATENCY_PARTS];
    Pb__Event *const *events;
    size_t event_count;
};

// Checks that every rule is well formed and names a figure that the run will have. If not, it
// returns false, and the error quotes the first bad rule and says how to correct it.
bool require_check(const struct option_list *rules, struct require_scope scope,
                   struct error *error);
// Whether the rule is a lower limit on throughput, such as 'tps>=500'. The rule must have passed
// require_check.
bool require_is_throughput_floor(const char *rule, struct require_scope scope);
// Whether the rule is an upper limit on a latency percentile of the whole measured interval. If so,
// it gives that figure and the limit.
bool require_is_percentile_limit(const char *rule, const struct verdict *verdict,
                                 struct figure *figure, double *limit_us);

struct requirement {
    // If the figure is only known as a range, the whole range must meet the rule. An unknown figure
    // never meets it.
    bool met;
    struct {
        char text[96]; // the run's value: "61.2 ms", or "at least 7000 ms; 3,600 left undone"
    } observed;
};

// Returns whether the run met the rule, and the value that it had. `rule` must have passed
// require_check.
struct requirement require_evaluate(const char *rule, const struct verdict *verdict);
size_t require_count_missed(const struct option_list *rules, const struct verdict *verdict);

// Stores the --require rules among the settings in the journal's header, replacing any that were
// there.
void require_record(const struct option_list *rules, Pb__Header *header, struct arena *arena);
// Returns the --require rules that a report shows: `given`, or if that is NULL or empty, the rules
// that the journal's header recorded.
struct option_list require_to_show(const struct option_list *given, const Pb__Header *header,
                                   struct arena *arena);
