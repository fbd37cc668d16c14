// What went wrong in a run, the worst first. The default summary names each problem once, together
// with its consequences and one remedy. The other forms list every finding separately.
#include "controller/diagnosis/diagnosis.h"
#include "controller/report/failover.h"
#include "controller/report/sections.h"
#include "controller/verdict/remedies.h"
#include "controller/verdict/require.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    BRIEF_ERRORS = 3
};

static bool is_problem(const struct report *report, const struct finding *finding)
{
    return finding->kind == FINDING_SOUND && finding->status >= FINDING_WARN &&
           !(report->is_brief && finding->setup_note);
}

bool sections_has_problems(const struct report *report)
{
    for (size_t i = 0; i < report->verdict.finding_count; i++)
        if (is_problem(report, &report->verdict.findings[i]))
            return true;
    return report->summary->header->n_warnings > 0 ||
           require_count_missed(&report->rules, &report->verdict) > 0;
}

const char *sections_setup_notes(struct report *report)
{
    const char *notes = "";
    for (size_t i = 0; i < report->verdict.finding_count; i++) {
        const struct finding *finding = &report->verdict.findings[i];
        if (finding->status >= FINDING_WARN && finding->setup_note)
            notes = arena_format(report->arena, "%s %s", notes, finding->setup_note);
    }
    for (size_t i = 0; i < report->summary->group_count; i++)
        if (!summary_latency_includes_queue(report->summary->groups[i]))
            return arena_format(report->arena, "%s Unpaced latency leaves out the queue.", notes);
    return notes;
}

// The finding under which the default summary reports this one: the one that caused it, or else the
// first that has the same status and remedy. A warning never absorbs a failure.
static const struct finding *root_of(const struct report *report, const struct finding *finding)
{
    const struct finding *cause =
        finding->caused_by ? verdict_finding(&report->verdict, finding->caused_by) : NULL;
    if (cause && is_problem(report, cause) && cause->status >= finding->status)
        return root_of(report, cause);
    for (const struct finding *other = report->verdict.findings; other < finding; other++)
        if (is_problem(report, other) && !other->caused_by && other->status == finding->status &&
            strcmp(other->remedy, finding->remedy) == 0)
            return other;
    return finding;
}

static bool is_outage(const struct finding *finding)
{
    return strcmp(finding->rule, "outages") == 0;
}

// Whether this finding only reports lost commits that --allow-lost-commits accepts. The summary's
// line "Lost commits" then replaces it, except in a run with groups.
static bool is_in_lost_commits(const struct report *report, const struct finding *finding)
{
    return finding->is_allowed_loss && finding->status == FINDING_WARN &&
           report->summary->catalog->n_groups == 0;
}

static void add_with_consequences(struct report *report, const struct finding *root)
{
    const struct verdict *verdict = &report->verdict;
    struct text text = {0};
    text_add(&text, "%s", root->detail);
    for (size_t i = 0; i < verdict->finding_count; i++) {
        const struct finding *other = &verdict->findings[i];
        if (is_problem(report, other) && root_of(report, other) == root &&
            !is_in_lost_commits(report, other) && strcmp(other->detail, root->detail) != 0)
            text_add(&text, "; %s", other->detail);
    }
    text_add(&text, ".");
    if (is_outage(root))
        failover_describe_recovery(report->summary, &text);
    // An outage that the user allowed is what the run measures, and needs no remedy.
    bool is_measured = is_outage(root) && root->status == FINDING_WARN;
    if (!is_measured && !remedy_is_in_diagnosis(root->remedy))
        text_add(&text, " %s", root->remedy);
    const char *lead = root->status == FINDING_FAIL ? "FAIL:" : "Warning:";
    if (is_measured)
        lead = report->summary->move_count > 0 ? "Failover:" : "Outage:";
    document_remark(report->document, sections_finding_tone(root->status), lead, "%s", text.bytes);
    free(text.bytes);
}

static void add_finding(struct report *report, const struct finding *finding)
{
    struct document *document = report->document;
    enum tone tone = sections_finding_tone(finding->status);
    if (report->is_brief) {
        if (!is_in_lost_commits(report, finding) && root_of(report, finding) == finding)
            add_with_consequences(report, finding);
    } else if (finding->status == FINDING_WARN) {
        document_remark(document, tone, "Warning:", "%s. %s", finding->detail, finding->remedy);
    } else if (document->shown_in == IN_PAGE) {
        // The HTML page leaves out the rule's limit here, because its table of rules shows it.
        document_remark(document, tone, "Cause:", "%s. %s", finding->detail, finding->remedy);
    } else {
        document_remark(document, tone, "FAIL:", "%s. %s (The limit of the rule \"%s\": %s.)",
                        finding->detail, finding->remedy, finding->rule, finding->limit);
    }
}

static void add_findings(struct report *report, enum finding_status status)
{
    for (size_t i = 0; i < report->verdict.finding_count; i++) {
        const struct finding *finding = &report->verdict.findings[i];
        if (is_problem(report, finding) && finding->status == status)
            add_finding(report, finding);
    }
}

static void add_run_warnings(struct report *report)
{
    const Pb__Header *header = report->summary->header;
    for (size_t i = 0; i < header->n_warnings; i++)
        document_remark(report->document, TONE_CAUTION, "Warning:", "%s.", header->warnings[i]);
}

// Describes a missed --require rule with the run's value, as in "tps>500, with 412". Returns NULL
// if the rule was met.
static const char *describe_miss(struct report *report, const char *rule)
{
    struct requirement requirement = require_evaluate(rule, &report->verdict);
    return requirement.met
               ? NULL
               : arena_format(report->arena, "%s, with %s", rule, requirement.observed.text);
}

// Lists the first few kinds of error in the default summary. They are left out if an outage
// explains them, since the outage is reported already.
static void add_brief_errors(struct report *report)
{
    const struct interval *fleet = report->summary->fleet;
    const struct finding *failed = verdict_finding(&report->verdict, "failed");
    if (report->summary->outages.count > 0 &&
        (!failed || !is_problem(report, failed) || is_outage(root_of(report, failed))))
        return;
    for (size_t i = 0; i < MIN(fleet->error_count, BRIEF_ERRORS); i++) {
        const struct error_group *group = &fleet->errors[i];
        document_item(report->document, "%s error%s%s%s: %s", text_count(group->count).text,
                      text_plural(group->count), group->sqlstate[0] ? " with SQLSTATE " : "",
                      group->sqlstate, group->sample);
    }
    if (fleet->error_count > BRIEF_ERRORS)
        document_item(report->document, "--verbose lists all %zu kinds of error.",
                      fleet->error_count);
}

void sections_summary_problems(struct report *report)
{
    if (!report->verdict.sound)
        document_item(report->document, "Do not rely on these figures.");
    add_findings(report, FINDING_FAIL);
    for (size_t i = 0; i < report->rules.count; i++) {
        const char *miss = describe_miss(report, report->rules.items[i]);
        if (miss)
            document_remark(report->document, TONE_BAD, "Requirement failed:", "%s.", miss);
    }
    add_findings(report, FINDING_WARN);
    add_run_warnings(report);
    if (report->is_brief) {
        failover_add_briefly(report->document, report->summary);
        add_brief_errors(report);
    }
    // The default summary of a healthy run has the main cause after its verdict instead.
    if (!report->is_brief || sections_has_problems(report))
        sections_diagnosis(report, MOST_CAUSES);
}

void sections_page_requirements(struct report *report)
{
    struct text misses = {0};
    for (size_t i = 0; i < report->rules.count; i++) {
        const char *miss = describe_miss(report, report->rules.items[i]);
        if (miss)
            text_add(&misses, "%s%s", misses.length ? "; " : "", miss);
    }
    if (misses.length)
        document_banner(report->document, TONE_BAD, "Requirement failed:", "%s.", misses.bytes);
    free(misses.bytes);
}

void sections_page_problems(struct report *report)
{
    add_findings(report, FINDING_FAIL);
    add_findings(report, FINDING_WARN);
    add_run_warnings(report);
    sections_diagnosis(report, MOST_CAUSES);
}
