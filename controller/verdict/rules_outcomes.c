#include "common/base/sqlstate.h"
#include "controller/verdict/rules.h"

#include <stdio.h>
#include <sys/param.h>

#define LEFT_OUT_OF_FIGURES "Throughput and latency leave out what failed."
#define RAISE_DRAIN_LIMIT                                                                      \
    "If the work takes that long, raise --drain-limit. Otherwise lower the load, or look for " \
    "what blocks the database."

struct casualty_rule {
    const char *name;
    const char *fate;
    const char *remedy;
    const char *caused_by; // the rule whose finding explains this one, or NULL
};

static struct finding *judge_casualties(struct verdict *verdict, struct casualty_rule rule,
                                        uint64_t count, uint64_t explained)
{
    const struct summary *summary = verdict->summary;
    bool allowed = summary->header->allow_outages && outages_lost_connections(&summary->outages);
    struct finding *finding = finding_add(verdict, FINDING_SOUND, rule.name, "%s",
                                          allowed ? "only those of the allowed outages" : "none");
    finding_observe(finding, "%s %s", text_count(count).text, rule.name);
    finding->caused_by = count <= explained ? "outages" : rule.caused_by;
    uint64_t unexcused = allowed ? count - explained : count;
    if (unexcused)
        finding_conclude(finding, FINDING_FAIL, rule.remedy, "%s transaction%s %s%s",
                         text_count(unexcused).text, text_plural(unexcused), rule.fate,
                         allowed ? ", which no outage explains" : "");
    if (count)
        finding_conclude(
            finding, FINDING_WARN, "That is expected in an outage, and outages were allowed.",
            "%s transaction%s %s", text_count(count).text, text_plural(count), rule.fate);
    return finding;
}

// Counts the transactions that failed with a serialization failure or a deadlock. Such an error is
// listed only if it ended its transaction, and not if a retry followed.
static uint64_t failed_by_conflict(const struct summary *summary)
{
    uint64_t count = 0;
    for (size_t i = 0; i < summary->fleet->error_count; i++) {
        const struct error_group *group = &summary->fleet->errors[i];
        if (sqlstate_meaning(group->sqlstate).action == SQLSTATE_RETRY)
            count += group->count;
    }
    return MIN(count, summary_whole_run(summary).failed);
}

static const char *remedy_for_failures(uint64_t conflicts, uint64_t others)
{
    if (conflicts > others)
        return "Most were conflicts: raise --max-tries, or accept them with --allow-conflicts.";
    if (conflicts > 0)
        return "Remove the cause of the errors listed, and raise --max-tries for the conflicts.";
    return "Remove the cause of the errors listed, or accept a share, as in --allow-failures 1%.";
}

// Applies --allow-failures to the measured interval's share of failed transactions. `excused`
// counts the failures that another option or an event already allows, which are left out of that
// share.
static void judge_allowed_failures(struct verdict *verdict, const struct summary *summary,
                                   uint64_t excused, const char *remedy)
{
    double allowed_percent = summary->header->allowed_failure_percent;
    uint64_t whole_run = summary_whole_run(summary).failed;
    double measured = row_value(&failed_row, summary->measured).least;
    double percent = fmax(row_value(&failed_share_row, summary->measured).least, 0);
    double unexcused_percent = percent * fmin((double)(whole_run - excused) / fmax(measured, 1), 1);
    // Rounding must not fail a share that equals the limit.
    bool is_too_many = unexcused_percent > allowed_percent * (1 + 1e-12);
    struct finding *finding =
        finding_add(verdict, FINDING_SOUND, "failed", "at most %g%% of the measured transactions%s",
                    allowed_percent, excused > 0 ? ", and those allowed otherwise" : "");
    finding_observe(finding, "%s failed, %s of those measured", text_count(whole_run).text,
                    figure_unit_text(IN_PERCENT, percent).text);
    char others[96] = "";
    if (excused > 0)
        snprintf(others, sizeof others, ", %s apart from those allowed otherwise",
                 figure_unit_text(IN_PERCENT, unexcused_percent).text);
    if (whole_run > 0 && measured == 0)
        finding_conclude(finding, FINDING_WARN, "None of the measured transactions failed.",
                         "%s transaction%s failed outside the measured interval",
                         text_count(whole_run).text, text_plural(whole_run));
    else if (whole_run > 0)
        finding_conclude(finding, is_too_many ? FINDING_FAIL : FINDING_WARN,
                         is_too_many ? remedy : LEFT_OUT_OF_FIGURES,
                         "%s of the measured transactions failed (%s)%s; --allow-failures "
                         "accepts %g%%",
                         figure_unit_text(IN_PERCENT, percent).text,
                         text_count((uint64_t)measured).text, others, allowed_percent);
}

static void judge_failures(struct verdict *verdict, const struct summary *summary)
{
    const Pb__Header *header = summary->header;
    uint64_t failed = summary_whole_run(summary).failed, conflicts = failed_by_conflict(summary);
    uint64_t allowed_conflicts = header->allow_conflicts ? conflicts : 0;
    struct outage_casualties of_outages = summary->outages.explained;
    // A conflict during an outage must not be excused twice.
    if (header->allow_conflicts)
        of_outages.failed -= MIN(of_outages.conflicts, of_outages.failed);
    const char *remedy = remedy_for_failures(conflicts - allowed_conflicts, failed - conflicts);
    // A failure during an event may also be an allowed conflict or part of an outage. The overlap
    // is unknown, so only the larger of the two counts is excused.
    uint64_t of_events = MIN(events_excused_failures(summary), failed);
    of_outages.failed = MIN(of_outages.failed, failed - allowed_conflicts);
    uint64_t otherwise = allowed_conflicts + (header->allow_outages ? of_outages.failed : 0);
    if (of_events > otherwise && header->allowed_failure_percent > 0) {
        judge_allowed_failures(verdict, summary, of_events, remedy);
        return;
    }
    if (of_events > otherwise) {
        finding_observe(
            judge_casualties(
                verdict,
                (struct casualty_rule){"failed", "failed outside the events", .remedy = remedy},
                failed - of_events, 0),
            "and %s during events", text_count(of_events).text);
        return;
    }
    if (header->allowed_failure_percent > 0) {
        judge_allowed_failures(verdict, summary, otherwise, remedy);
        return;
    }
    struct finding *finding =
        judge_casualties(verdict, (struct casualty_rule){"failed", "failed", .remedy = remedy},
                         failed - allowed_conflicts, of_outages.failed);
    if (allowed_conflicts == 0)
        return;
    text_copy(finding->limit, sizeof finding->limit, "only serialization failures and deadlocks");
    finding_observe(finding, "and %s more by a conflict", text_count(conflicts).text);
    finding_conclude(finding, FINDING_WARN, LEFT_OUT_OF_FIGURES " --max-tries retries them.",
                     "%s transaction%s ended in a serialization failure or a deadlock",
                     text_count(conflicts).text, text_plural(conflicts));
}

// Blames the network if a host was cut off while the database itself kept working. A cut explains
// work that never finished only if it lasted until the end of the run.
static struct casualty_rule blame_cuts(const struct outages *outages, struct casualty_rule rule,
                                       bool was_left_hanging)
{
    if (outages->count + outages->stall_count > 0)
        return rule;
    for (const struct outage *cut = outages->cuts; cut && cut < outages->cuts + outages->cut_count;
         cut++)
        if (was_left_hanging ? !cut->over : cut->lost_connections) {
            rule.remedy = "That happened because a host was cut off from the database.";
            rule.caused_by = "network";
        }
    return rule;
}

void rules_judge_outcomes(struct verdict *verdict, const struct summary *summary)
{
    static const struct casualty_rule unknown = {
        "unknown", "got no answer to the commit",
        .remedy = "Find out from the server's log why it stalled or dropped connections."};
    static const struct casualty_rule unanswered = {"unknown", "got no answer to the commit",
                                                    .remedy = RAISE_DRAIN_LIMIT};
    static const struct casualty_rule unfinished = {
        "unfinished", "had not finished at the drain limit", .remedy = RAISE_DRAIN_LIMIT};

    const struct outages *outages = &summary->outages;
    Pb__Outcomes outcomes = summary_whole_run(summary);
    uint64_t abandoned = span_type(summary->whole_run, ALL_TYPES)->abandoned;
    judge_failures(verdict, summary);
    bool all_hung = abandoned >= outcomes.unfinished + outcomes.unknown;
    judge_casualties(verdict, blame_cuts(outages, all_hung ? unanswered : unknown, all_hung),
                     outcomes.unknown, outages->explained.unknown);
    judge_casualties(verdict, blame_cuts(outages, unfinished, true), outcomes.unfinished,
                     outages->explained.unfinished);
}
