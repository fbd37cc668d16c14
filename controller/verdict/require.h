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
    bool lacks_efficiency; // the run is not paced as its standard says
    bool is_simulated;     // so lost_commits cannot be known
    bool has_replicas;     // replica_lag is measured only then
    bool lacks_part[LATENCY_PARTS];
    Pb__Event *const *events;
    size_t event_count;
};

// False means wrong usage; the error quotes the first mistyped rule and says what would be right.
bool require_check(const struct option_list *rules, struct require_scope scope,
                   struct error *error);
// Whether the rule asks for at least so much throughput. It must have passed require_check.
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
        char text[96]; // "61.2 ms", or "at least 7000 ms; 3,600 left undone"
    } observed;
};

// `rule` must have passed require_check.
struct requirement require_evaluate(const char *rule, const struct verdict *verdict);
size_t require_count_missed(const struct option_list *rules, const struct verdict *verdict);

// Puts the rules among the header's settings, in place of any that it had.
void require_record(const struct option_list *rules, Pb__Header *header, struct arena *arena);
// The given rules, or if there are none (or NULL), those that the header records.
struct option_list require_to_show(const struct option_list *given, const Pb__Header *header,
                                   struct arena *arena);
