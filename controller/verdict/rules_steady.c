#include "common/base/text.h"
#include "controller/verdict/remedies.h"
#include "controller/verdict/rules.h"

#include <math.h>
#include <stdio.h>

// Warns if throughput rose or fell between the first and the last third of the period called
// `name`. Returns false if the period is too short to tell.
static bool judge_period(struct finding *finding, const struct verdict *verdict,
                         const struct steadiness *steadiness, const char *name)
{
    const struct workload_rules *workload = verdict->workload;
    struct rate_drift drift = steadiness_drift(steadiness);
    if (!drift.known)
        return false;
    char change[sizeof finding->observed];
    snprintf(change, sizeof change, "%s %s in the first third of %s to %s in the last",
             workload_rate_text(workload, round(60 * drift.first_per_s) / 60).text,
             workload->throughput->title, name,
             workload_rate_text(workload, round(60 * drift.last_per_s) / 60).text);
    if (!finding->observed[0] || (drift.is_trend && finding->status == FINDING_PASS))
        text_copy(finding->observed, sizeof finding->observed, change);
    bool fell = drift.last_per_s < drift.first_per_s;
    if (drift.is_trend)
        finding_conclude(
            finding, FINDING_WARN,
            fell ? remedy_for_slowness(verdict->summary,
                                       "The mean depends on how long you measure: look for bloat, "
                                       "checkpoints or throttling, and run for longer.")
                 : "The database may still have been warming up: lengthen --warmup.",
            "throughput %s from %s", fell ? "fell" : "rose", change);
    return true;
}

// Judges the steadiness of each stage that has a constant rate. A stage whose rate changes is not
// meant to be steady. Returns whether any stage was long enough to judge.
static bool judge_stages(struct finding *finding, const struct verdict *verdict)
{
    const struct offered *offered = verdict->summary->offered;
    bool any_known = false;
    for (size_t i = 0; i < offered->stage_count; i++) {
        const struct stage_summary *stage = &offered->stages[i];
        char name[32];
        snprintf(name, sizeof name, "stage %u", stage->number);
        if (stage->plan->from_tps == stage->plan->to_tps)
            any_known |= judge_period(finding, verdict, &stage->steadiness, name);
    }
    return any_known;
}

void rules_judge_steadiness(struct verdict *verdict, const struct summary *summary)
{
    struct finding *finding =
        finding_add(verdict, FINDING_SOUND, "steady",
                    "the first and last thirds within %d%% of each other, or within chance",
                    STEADINESS_TOLERANCE_PERCENT);
    bool is_staged = summary->offered && summary->workload->rate->is_staged;
    if (is_staged ? !judge_stages(finding, verdict)
                  : !judge_period(finding, verdict, &summary->steadiness, "the interval"))
        finding_conclude(finding, FINDING_INSUFFICIENT_DATA, NULL,
                         "a trend shows only in %d measured seconds or more%s, with %ss",
                         STEADINESS_BATCHES,
                         is_staged                  ? " at one rate"
                         : summary->counted.planned ? " before the first client finishes"
                                                    : "",
                         verdict->workload->leading_title);
}
