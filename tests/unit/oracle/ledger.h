// What the checks of many runs have found: the promises that the product broke, and how often each
// kind of case was reached. It starts as {0}.
#pragma once

#include "tests/unit/oracle/scenario.h"

enum promise {
    PROMISE_TRUTH,   // the truth lies in each value
    PROMISE_EXACT,   // a value is no vaguer than the evidence
    PROMISE_RULES,   // a rule is met only if the truth meets it, and is if it clearly does
    PROMISE_HEALTHY, // a healthy run at a rate meets a generous rule on its maximum
    PROMISE_SOUND,   // a run that completed nothing is not sound
    PROMISE_STALLS,  // planted stalls are found, and no others
    PROMISE_KEPT_UP, // failures alone do not make it warn
    PROMISES,
};

enum {
    MOST_KINDS = 64
};

struct ledger {
    const struct scenario *scenario; // that is being checked
    bool has_printed_scenario;
    uint64_t faults[PROMISES];
    uint64_t faults_of_scenario[PROMISES];
    size_t kind_count;
    struct ledger_kind {
        const char *name;
        uint64_t count;
    } kinds[MOST_KINDS];
};

void ledger_begin(struct ledger *ledger, const struct scenario *scenario);
// It prints the scenario and its first few faults.
void ledger_fault(struct ledger *ledger, enum promise promise, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// Counts a case of that kind if `is_so`, and returns `is_so`. The name must last.
bool ledger_note(struct ledger *ledger, const char *kind, bool is_so);
uint64_t ledger_count(const struct ledger *ledger, const char *kind);
