// Whether a run can be trusted (sound) and whether it met the standard (conforming), rule by rule.
// A plain value without pointers to free.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct summary;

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
    char detail[512]; // one clause without a full stop; as a deviation it stands alone
    char observed[256];
    char limit[160];
    const char *remedy; // a sentence; NULL unless the status is warn or fail
};

enum {
    MAX_FINDINGS = 32,
    FEWEST_TELLING_ORDERS = 100, // with fewer, chance moves a paced rate by more than a fifth
};

struct verdict {
    bool sound;      // no rule of that kind failed
    bool conforming; // sound, and every rule of that kind passed
    size_t finding_count;
    struct finding findings[MAX_FINDINGS];
};

void verdict_judge(struct verdict *verdict, const struct summary *summary);
// NULL if the rule does not apply to this run. Among the rules: "client_load" fails when an agent
// was the bottleneck, "connection_wait" warns when the pool was, and "response_time" holds the
// standard's limits on the 90th percentiles.
const struct finding *verdict_finding(const struct verdict *verdict, const char *rule);

// pass, insufficient-data, warn or fail.
const char *finding_status_name(enum finding_status status);

// To be shown wherever figures appear.
extern const char verdict_disclaimer[];
// The deviations of every run, which no finding lists: a clause like a finding's detail.
extern const char verdict_standing_deviations[];
