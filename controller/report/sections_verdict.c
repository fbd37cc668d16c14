// The verdict in a run's document: whether the run is sound, how it deviates from its standard,
// the table of each rule, and how to reproduce the run.
#include "controller/report/sections.h"
#include "controller/verdict/lost_commits.h"
#include "controller/verdict/require.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum tone sections_finding_tone(enum finding_status status)
{
    static const enum tone tones[] = {
        [FINDING_PASS] = TONE_GOOD,
        [FINDING_INSUFFICIENT_DATA] = TONE_NEUTRAL,
        [FINDING_WARN] = TONE_CAUTION,
        [FINDING_FAIL] = TONE_BAD,
    };
    return tones[status];
}

static bool has_standard(const struct report *report)
{
    return report->workload->standing_deviations != NULL;
}

const struct run_kind *sections_kind_of_run(const struct report *report)
{
    return report->verdict.conforming
               ? NULL
               : report->workload->report->other_kind_of_run(report->summary);
}

static const char *describe_clients_pace(const struct verdict *verdict)
{
    return verdict_finding(verdict, "client_load")->status == FINDING_INSUFFICIENT_DATA
               ? "no client was seen to fall behind"
               : "the clients kept up";
}

static void add_full_soundness(struct report *report)
{
    const char *clients = describe_clients_pace(&report->verdict);
    if (report->summary->workload->simulated) {
        document_banner(report->document, TONE_GOOD,
                        "Sound:", "the figures can be trusted. The run was complete and %s.",
                        clients);
        return;
    }
    struct text confirmed = {0};
    report->workload->describe_reconciliation(report->summary, &confirmed);
    document_banner(report->document, TONE_GOOD, "Sound:",
                    has_standard(report)
                        ? "the figures can be trusted. The run was complete, %s, and %s."
                        : "the figures can be trusted. The run was complete and %s, but %s.",
                    clients, confirmed.bytes);
    free(confirmed.bytes);
}

static void add_brief_soundness(struct report *report)
{
    struct report run = sections_only_group(report);
    struct lost_commits lost = lost_commits_of(run.summary, run.workload);
    bool is_confirmed = lost.is_known && lost.count == 0 && !lost.count_is_lower_bound;
    const char *notes = sections_setup_notes(report);
    if (sections_has_problems(report))
        document_banner(report->document, TONE_GOOD,
                        "Sound:", "the figures can be trusted, but note the points above.%s",
                        notes);
    else
        document_banner(report->document, TONE_GOOD, "Sound:",
                        is_confirmed ? "the run was complete, %s, and no commit was lost.%s"
                                     : "the run was complete and %s.%s",
                        describe_clients_pace(&report->verdict), notes);
}

// Says whether the run conforms to its standard, and lists how it deviates. On an HTML page this is
// a plain line and not a box, so that the page opens with few boxes.
static void add_conformance(struct report *report)
{
    const struct verdict *verdict = &report->verdict;
    struct text text = {0};
    size_t undecided = 0;
    for (size_t i = 0; i < verdict->finding_count; i++) {
        const struct finding *finding = &verdict->findings[i];
        if (finding->kind != FINDING_CONFORMING)
            continue;
        undecided += finding->status == FINDING_INSUFFICIENT_DATA;
        if (finding->status >= FINDING_WARN)
            text_add(&text, "%s; ", finding->detail);
    }
    text_add(&text, "%s.", report->workload->standing_deviations);
    if (undecided)
        text_add(&text, " There was too little data to judge %zu more rule%s.", undecided,
                 text_plural(undecided));
    __typeof__(document_banner) *add = report->document->shown_in == IN_PAGE || report->is_brief
                                           ? document_remark
                                           : document_banner;
    if (verdict->conforming)
        add(report->document, TONE_GOOD, "Conforming in all that a driver can check.",
            "Remaining deviations from the standard: %s", text.bytes);
    else
        add(report->document, TONE_NEUTRAL, "Deviations from the standard:", "%s", text.bytes);
    free(text.bytes);
}

void sections_page_verdict(struct report *report)
{
    if (report->verdict.sound)
        add_full_soundness(report);
    else
        document_banner(report->document, TONE_BAD, "Not sound:",
                        "do not rely on these figures as a measurement of the database.");
    sections_page_problems(report);
    const struct run_kind *kind = sections_kind_of_run(report);
    if (kind == NULL)
        add_conformance(report);
    else if (!report->summary->workload->simulated && has_standard(report))
        document_remark(report->document, TONE_NEUTRAL,
                        "Kind of run:", "%s. %s It did not aim at the standard.", kind->name,
                        kind->meaning);
}

// The findings of one kind whose status lies from `best` to `worst`; no table if there are none.
static void add_finding_table(struct report *report, enum finding_kind kind,
                              enum finding_status best, enum finding_status worst)
{
    struct table *table = NULL;
    for (size_t i = 0; i < report->verdict.finding_count; i++) {
        const struct finding *finding = &report->verdict.findings[i];
        if (finding->kind != kind || finding->status < best || finding->status > worst)
            continue;
        if (table == NULL)
            table = document_table(report->document,
                                   (const char *[]){"Rule", "status", "observed", "limit", NULL});
        table_cell(table, "%s", finding->rule);
        table_badge(table, sections_finding_tone(finding->status),
                    finding_status_name(finding->status));
        table_cell(table, "%s", finding->observed);
        table_cell(table, "%s", finding->limit);
    }
}

// Adds the tables of the findings of one kind, under a heading that answers `question`. The rules
// that passed are collapsed, so that only those that need attention are in view.
static void add_findings(struct report *report, enum finding_kind kind, const char *question,
                         bool holds)
{
    document_heading(report->document, "%s %s", question, holds ? "Yes." : "No.");
    add_finding_table(report, kind, FINDING_INSUFFICIENT_DATA, FINDING_FAIL);
    document_fold(report->document, "The rules that passed");
    add_finding_table(report, kind, FINDING_PASS, FINDING_PASS);
    document_end_fold(report->document);
}

static void add_standard_findings(struct report *report)
{
    if (sections_kind_of_run(report) == NULL) {
        add_findings(report, FINDING_CONFORMING, "Did the run meet the standard?",
                     report->verdict.conforming);
        return;
    }
    document_heading(report->document, "Did the run meet the standard? It did not aim to.");
    add_conformance(report);
    document_fold(report->document, "The standard's rules");
    add_finding_table(report, FINDING_CONFORMING, FINDING_PASS, FINDING_FAIL);
    document_end_fold(report->document);
}

static void add_requirements(struct report *report, const struct option_list *rules)
{
    struct table *table =
        document_table(report->document, (const char *[]){"Required", "result", "observed", NULL});
    for (size_t i = 0; i < rules->count; i++) {
        struct requirement requirement = require_evaluate(rules->items[i], &report->verdict);
        table_cell(table, "%s", rules->items[i]);
        table_badge(table, requirement.met ? TONE_GOOD : TONE_BAD,
                    requirement.met ? "met" : "FAILED");
        table_cell(table, "%s", requirement.observed.text);
    }
}

void sections_add_settings(struct document *document, const char *title,
                           Pb__Setting *const *settings, size_t count)
{
    if (count == 0)
        return;
    document_fold(document, "%s", title);
    size_t half = (count + 1) / 2;
    for (size_t first = 0; first < count; first += half) {
        struct table *facts = document_facts(document);
        facts->half_width = true;
        for (size_t i = first; i < first + half && i < count; i++)
            table_fact(facts, settings[i]->name, "%s", settings[i]->value);
    }
    document_end_fold(document);
}

static void add_versions(struct table *facts, const Pb__Header *header)
{
    struct text versions = {0};
    text_add(&versions, "orderstorm %s; agents", header->version);
    for (size_t i = 0; i < header->n_agents; i++) {
        size_t first = 0;
        while (strcmp(header->agents[first]->version, header->agents[i]->version) != 0)
            first++;
        if (first == i)
            text_add(&versions, "%s %s", i > 0 ? "," : "", header->agents[i]->version);
    }
    table_fact(facts, "Versions", "%s", versions.bytes);
    free(versions.bytes);
}

// Adds the command, the seed and the settings with which to repeat the run. They come from the
// journal's header, which holds no secrets.
static void add_reproduction(struct report *report)
{
    const Pb__Header *header = report->summary->header;
    document_section(report->document, "reproduce", "How to reproduce it");
    document_code(report->document, header->command);
    struct table *facts = document_facts(report->document);
    table_fact(facts, "Seed", "%" PRIu64, header->workload->seed);
    if (report->workload->report->add_input_facts)
        report->workload->report->add_input_facts(facts, report->summary);
    add_versions(facts, header);
    sections_add_settings(report->document, "Settings", header->settings, header->n_settings);
}

// A summary has said at its top that a run is unsound, and does not repeat it here.
static void add_summary_verdict(struct report *report)
{
    if (!report->is_brief) {
        if (report->verdict.sound)
            add_full_soundness(report);
        if (has_standard(report))
            add_conformance(report);
        return;
    }
    if (report->verdict.sound)
        add_brief_soundness(report);
    if (!sections_has_problems(report))
        sections_diagnosis(report, 1);
    // The summary's heading already says so if the run conforms. Its deviations are listed only if
    // it was set up to conform and did not.
    if (report->verdict.sound && !report->verdict.conforming && !sections_kind_of_run(report))
        add_conformance(report);
}

void sections_verdict(struct report *report)
{
    struct document *document = report->document;
    document_section(document, "verdict", "The verdict, rule by rule");
    document->shown_in = IN_SUMMARY;
    add_summary_verdict(report);
    document->shown_in = IN_BOTH;
    if (report->rules.count && !report->is_brief)
        add_requirements(report, &report->rules);
    document->shown_in = IN_PAGE;
    add_findings(report, FINDING_SOUND, "Can the figures be trusted?", report->verdict.sound);
    if (has_standard(report))
        add_standard_findings(report);
    add_reproduction(report);
    document->shown_in = IN_BOTH;
    document_footer(document, report->workload->disclaimer);
}
