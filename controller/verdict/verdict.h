// Whether a run can be trusted (sound) and whether it met the standard (conforming), rule by rule.
// A plain value with nothing to free, which must not outlive its summary.
#pragma once

#include "controller/verdict/workload_rules.h"

// From best to worst.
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

// Texts may quote agents and servers: they are printable, but need escaping for markup.
struct finding {
    const char *rule; // "client_load"
    enum finding_kind kind;
    enum finding_status status;
    bool is_urgent; // its warning is also logged with --format pgbench, which shows no findings
    // These three shorten the default summary, which names each problem once.
    const char *caused_by;  // the rule whose finding explains this one, or NULL
    const char *setup_note; // if it only describes the setup, a short sentence to print instead
    bool is_allowed_loss;   // it reports the commits whose loss --allow-lost-commits measures
    char detail[512];       // what was found: one clause, without a full stop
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

// Call summary_conclude first, which merges the agents' outages.
struct verdict verdict_judge(const struct summary *summary, const struct workload_rules *workload);
// NULL if the rule does not apply to this run. Among the rules: "client_load" fails when an agent
// was the bottleneck, and "connection_wait" warns when the pool was.
const struct finding *verdict_finding(const struct verdict *verdict, const char *rule);
// A clause on the first reason why the run is unsound; NULL if it is sound.
const char *verdict_unsoundness(const struct verdict *verdict);

// pass, insufficient-data, warn or fail.
const char *finding_status_name(enum finding_status status);
