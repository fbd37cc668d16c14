#include "common/base/text.h"
#include "controller/figures/network.h"
#include "controller/verdict/remedies.h"
#include "controller/verdict/rules.h"

#include <stdio.h>
#include <stdlib.h>

// An agent is blamed for a shortfall only if it was saturated in at least this share of the
// seconds.
#define SATURATED_SHARE 0.1

static void judge_span(struct finding *finding, const struct summary *summary,
                       const struct rate_span *span, const char *where)
{
    if (span->kept_up)
        return;
    struct text figures = {0};
    uint64_t completed = offered_completed(span);
    uint64_t errors = span->outcomes.failed + span->outcomes.unknown;
    // If most of the waiting work was due before this span, "N of M completed" would look healthy.
    if (span->waiting / 2 + completed + errors > span->due)
        text_add(&figures, "%s%s transactions were still waiting at the end", where,
                 text_count(span->waiting).text);
    else if (span->overdue + completed + errors > span->due)
        text_add(&figures, "%s of the %s transactions were still unfinished when the last was due",
                 text_count(span->overdue).text, text_count(span->due).text);
    else
        text_add(&figures, "%s%s of the %s scheduled transactions were %s", where,
                 text_count(completed + errors).text, text_count(span->due).text,
                 errors > 0 ? "run" : "completed");
    if (span->outcomes.skipped > 0)
        text_add(&figures, ", and %s were skipped", text_count(span->outcomes.skipped).text);
    if (span->saturated_seconds > 0 &&
        span->saturated_seconds >= SATURATED_SHARE * clock_seconds(span->end_ns - span->start_ns))
        finding_conclude(finding, FINDING_FAIL,
                         "Add agents or threads, or give the agents cores that nothing else uses.",
                         "an agent could not generate the rate: %s", figures.bytes);
    finding_conclude(
        finding, FINDING_WARN,
        remedy_for_queue(
            summary,
            span->outcomes.skipped > 0
                ? "Lower the rate, or try more --connections."
                : "Latency then grows with the length of the run. Lower the rate, or try more "
                  "--connections."),
        "%s did not keep up: %s", network_decides(summary) ? "the fleet" : "the database",
        figures.bytes);
    free(figures.bytes);
}

void rules_judge_rate(struct verdict *verdict, const struct summary *summary)
{
    const struct offered *offered = summary->offered;
    struct finding *finding = finding_add(
        verdict, FINDING_SOUND, "kept_up", "%d%% of the due transactions run%s",
        100 - TOLERATED_SHORTFALL_PERCENT, offered->stage_count > 0 ? ", in each stage" : "");
    finding_observe(finding, "%s completed of %s due",
                    text_count(offered_completed(&offered->measured)).text,
                    text_count(offered->measured.due).text);
    if (offered->measured.overdue > 0)
        finding_observe(finding, "%s unfinished when the last was due",
                        text_count(offered->measured.overdue).text);
    if (offered->measured.due == 0)
        finding_conclude(finding, FINDING_INSUFFICIENT_DATA, NULL,
                         "no transaction was due in the measured interval");
    for (size_t i = 0; i < offered->stage_count; i++) {
        char where[32];
        snprintf(where, sizeof where, "in stage %u, ", offered->stages[i].number);
        judge_span(finding, summary, &offered->stages[i].span, where);
    }
    if (offered->stage_count == 0 || finding->status < FINDING_WARN)
        judge_span(finding, summary, &offered->measured, "");
    if (offered->measured.unoffered_tps > 0)
        finding_conclude(
            finding, FINDING_WARN, "Run again once every agent stays up.",
            "an agent was lost, so the run offered only %s of the planned %s transactions a "
            "second, and that agent's work after its last report is not counted",
            text_tps(offered->measured.offered_tps).text,
            text_tps(offered->measured.offered_tps + offered->measured.unoffered_tps).text);
    if (offered->measured.began_behind)
        finding_conclude(finding, FINDING_WARN,
                         summary->header->window
                             ? "Choose a later --from to leave that out."
                             : "Lengthen --warmup until the database has caught up.",
                         "the interval began with a backlog of %s transactions, which raises both "
                         "its latency and its throughput",
                         text_count(offered->measured.inherited).text);
}
