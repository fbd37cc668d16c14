#include "common/base/text.h"
#include "controller/verdict/rules.h"

#include <math.h>

void rules_judge_steadiness(struct verdict *verdict, const struct summary *summary)
{
    struct finding *finding =
        finding_add(verdict, FINDING_SOUND, "steady",
                    "the first and last thirds within %d%% of each other, or within chance",
                    STEADINESS_TOLERANCE_PERCENT);
    struct rate_drift drift = steadiness_drift(&summary->steadiness);
    if (!drift.known) {
        finding_conclude(finding, FINDING_INSUFFICIENT_DATA, NULL,
                         "a trend shows only in %d measured seconds or more, with %ss",
                         STEADINESS_BATCHES, verdict->workload->headline_title);
        return;
    }
    finding_observe(finding, "%s %s in the first third of the interval to %s in the last",
                    text_count((uint64_t)llround(60 * drift.first_per_s)).text,
                    verdict->workload->rate_title,
                    text_count((uint64_t)llround(60 * drift.last_per_s)).text);
    if (!drift.is_trend)
        return;
    bool fell = drift.last_per_s < drift.first_per_s;
    finding_conclude(finding, FINDING_WARN,
                     fell ? "The mean depends on how long you measure: look for bloat, "
                            "checkpoints or throttling, and run for longer."
                          : "The database may still have been warming up: lengthen --warmup.",
                     "throughput %s from %s", fell ? "fell" : "rose", finding->observed);
}
