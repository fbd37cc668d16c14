// The user's own pass marks: 'new_order.p99<50ms', 'nopm>=100000', 'efficiency>=95%', 'conforming'.
#pragma once

#include "common/base/text.h"
#include "common/cli/options.h"
#include "controller/verdict/verdict.h"

// What rules may speak of.
struct require_scope {
    const struct workload_rules *workload;
    const Pb__Catalog *catalog;
    bool lacks_efficiency; // refuses a rule on it, which could never be met
    bool is_simulated;     // the same for lost_commits
    bool has_replicas;     // which a rule on replica_lag needs
    bool lacks_part[LATENCY_PARTS];
    Pb__Event *const *events;
    size_t event_count;
};

// False means wrong usage; the error quotes the first mistyped rule and says what would be right.
bool require_check(const struct option_list *rules, struct require_scope scope,
                   struct error *error);
// Whether the rule asks for at least so much throughput. It must have passed require_check.
bool require_is_throughput_floor(const char *rule, struct require_scope scope);

struct requirement {
    bool met; // for every value that the evidence allows, so not if the figure is unknown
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
