// Whether a run can be trusted (sound) and whether it met the standard (conforming), rule by rule.
// A plain value with nothing to free, which must not outlive its summary.
#pragma once

#include "controller/verdict/workload_rules.h"

// The statuses are ordered from best to worst.
enum finding_status {
    FINDING_PASS,
    FINDING_INSUFFICIENT_DATA,
    FINDING_WARN,
    FINDING_FAIL,
};

enum finding_kind {
    FINDING_SOUND,
    FINDING_CONFORMING,
};

// The outcome of one rule. Its strings may quote agents and servers. They have no control
// characters, but must be escaped for HTML or Markdown.
struct finding {
    const char *rule; // the rule's name, such as "client_load"
    enum finding_kind kind;
    enum finding_status status;
    bool is_urgent; // its warning is also logged with --format pgbench, which shows no findings
    // The next three fields let the default text summary name each problem only once.
    const char *caused_by; // the rule whose finding explains this one, or NULL
    // If the finding only describes how the run was set up, this is a short sentence to print in
    // its place.
    const char *setup_note;
    bool is_allowed_loss; // the finding reports lost commits that --allow-lost-commits accepts
    char detail[512];     // what was found: one clause, without a full stop
    char observed[256];
    char limit[160];
    char remedy[128]; // a sentence; empty unless the status is warn or fail
};

enum {
    MAX_FINDINGS = 48,
    // With fewer transactions, chance alone can move a paced throughput by more than 20%.
    FEWEST_TRANSACTIONS_FOR_A_RATE = 100,
};

struct verdict {
    const struct summary *summary;
    const struct workload_rules *workload;
    bool sound;      // no finding of the kind FINDING_SOUND failed
    bool conforming; // sound, and every finding of the kind FINDING_CONFORMING passed
    size_t finding_count;
    struct finding findings[MAX_FINDINGS];
};

// Judges the run by all of its rules. Call summary_conclude first, which merges the agents'
// outages.
struct verdict verdict_judge(const struct summary *summary, const struct workload_rules *workload);
// Returns the finding of the rule with that name, or NULL if the rule does not apply to this run.
// For example, "client_load" fails when an agent was the bottleneck, and "connection_wait" warns
// when there were too few connections.
const struct finding *verdict_finding(const struct verdict *verdict, const char *rule);
// A clause on the first reason why the run is unsound; NULL if it is sound.
const char *verdict_unsoundness(const struct verdict *verdict);

// Returns "pass", "insufficient-data", "warn" or "fail".
const char *finding_status_name(enum finding_status status);
