// The user's own pass marks: 'new_order.p99<50ms', 'nopm>=100000', 'efficiency>=95%', 'conforming'.
#pragma once

#include "common/base/text.h"
#include "common/cli/options.h"

struct summary;

// False means wrong usage; the error quotes the first mistyped rule and says what would be right.
bool require_check(const struct option_list *rules, struct error *error);
// As require_check, and also refuses a rule that a run with this pacing can never meet.
bool require_check_for_pacing(const struct option_list *rules, bool is_standard,
                              struct error *error);
// Whether the rule asks for at least so much throughput. It must have passed require_check.
bool require_is_throughput_floor(const char *rule);

struct requirement {
    bool met;                   // false too when the run has no such figure
    struct short_text observed; // "61.2 ms"
};

// `rule` must have passed require_check.
struct requirement require_evaluate(const char *rule, const struct summary *summary);
bool require_all_met(const struct option_list *rules, const struct summary *summary);
