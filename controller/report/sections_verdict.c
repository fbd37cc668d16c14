// The two ends of a run's document. A page opens with the verdict; a summary closes with it, where
// a terminal leaves it in view.
#include "common/base/clock.h"
#include "common/measure/catalog.h"
#include "controller/figures/parts.h"
#include "controller/report/failover.h"
#include "controller/report/sections.h"
#include "controller/verdict/require.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const enum tone finding_tones[] = {
    [FINDING_PASS] = TONE_GOOD,
    [FINDING_INSUFFICIENT_DATA] = TONE_NEUTRAL,
    [FINDING_WARN] = TONE_CAUTION,
    [FINDING_FAIL] = TONE_BAD,
};

static bool has_standard(const struct report *report)
{
    return report->workload->standing_deviations != NULL;
}

static bool warns_at_top(const struct finding *finding)
{
    return finding->is_shown_at_top && finding->status == FINDING_WARN;
}

static void add_soundness(struct report *report)
{
    const struct verdict *verdict = &report->verdict;
    struct document *document = report->document;
    const char *clients =
        verdict_finding(verdict, "client_load")->status == FINDING_INSUFFICIENT_DATA
            ? "no client was seen to fall behind"
            : "the clients kept up";
    if (verdict->sound && report->summary->workload->simulated) {
        document_banner(document, TONE_GOOD,
                        "Sound:", "the figures can be trusted. The run was complete and %s.",
                        clients);
    } else if (verdict->sound) {
        struct text confirmed = {0};
        report->workload->describe_reconciliation(report->summary, &confirmed);
        document_banner(document, TONE_GOOD, "Sound:",
                        has_standard(report)
                            ? "the figures can be trusted. The run was complete, %s, and %s."
                            : "the figures can be trusted. The run was complete and %s, but %s.",
                        clients, confirmed.bytes);
        free(confirmed.bytes);
    } else if (document->shown_in == IN_SUMMARY) {
        document_paragraph(document, "UNSOUND: do not rely on these figures.");
    } else {
        document_banner(document, TONE_BAD, "Not sound:",
                        "do not rely on these figures as a measurement of the database.");
    }
    for (enum finding_status status = FINDING_FAIL; status >= FINDING_WARN; status--) {
        for (size_t i = 0; i < verdict->finding_count; i++) {
            const struct finding *finding = &verdict->findings[i];
            if (finding->kind != FINDING_SOUND || finding->status != status ||
                warns_at_top(finding))
                continue;
            // A page has the limits in its table of findings.
            if (status == FINDING_FAIL && document->shown_in == IN_SUMMARY)
                document_item(document, "FAIL: %s (limit: %s). %s", finding->detail, finding->limit,
                              finding->remedy);
            else
                document_banner_item(document, finding_tones[status],
                                     status == FINDING_FAIL ? "Cause:" : "Warning:", "%s. %s",
                                     finding->detail, finding->remedy);
        }
    }
}

// NULL for a run that met the standard, or that was set up to.
static const struct run_kind *other_kind_of_run(const struct report *report)
{
    return report->verdict.conforming
               ? NULL
               : report->workload->report->other_kind_of_run(report->summary);
}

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
    if (verdict->conforming)
        document_banner(report->document, TONE_GOOD, "Conforming in all that a driver can check.",
                        "Remaining deviations from the standard: %s", text.bytes);
    else
        document_banner(report->document, TONE_NEUTRAL, "Deviations from the standard:", "%s",
                        text.bytes);
    free(text.bytes);
}

static const char *counted(struct report *report, uint64_t count, const char *noun)
{
    return arena_format(report->arena, "%s %s%s", text_count(count).text, noun, text_plural(count));
}

static const char *describe_clients(struct report *report)
{
    const struct summary *summary = report->summary;
    return arena_format(report->arena, "%s, %s, %s", counted(report, summary->agent_count, "agent"),
                        counted(report, summary->header->connections, "connection"),
                        report->workload->report->describe_settings(summary, report->arena));
}

static const char *describe_interval(struct report *report)
{
    const struct summary *summary = report->summary;
    if (summary->header->window)
        return arena_format(
            report->arena,
            "This report covers the window from %g s to %g s of the run. It counts the "
            "transactions that ended in it, and has the latencies of all that were open in it. "
            "Soundness and the agents' %s are those of the run itself.",
            clock_seconds(summary->from_ns), clock_seconds(summary->to_ns),
            parts_ignore_window(summary) ? "figures" : "latency and load");
    if (summary->measured_s == 0)
        return "The run ended before its measured interval.";
    if (summary->counted.planned > 0)
        return arena_format(
            report->arena, "Measured for %.3f s, in a run of %s for each %s.", summary->measured_s,
            counted(report, summary->workload->transactions_per_unit, "transaction"),
            summary->catalog->unit);
    return arena_format(report->arena, "Measured for %s after %s of warm-up.",
                        text_duration(summary->to_ns - summary->from_ns).text,
                        text_duration(summary->workload->warmup_ns).text);
}

// Empty if there are no rules.
static const char *describe_requirements(struct report *report)
{
    if (report->rules.count == 0)
        return "";
    size_t missed = require_count_missed(&report->rules, &report->verdict);
    const char *all = counted(report, report->rules.count, "requirement");
    return missed ? arena_format(report->arena, "; FAILED %zu of %s", missed, all)
                  : arena_format(report->arena, "; met %s", all);
}

static void add_missed_requirements(struct report *report)
{
    for (size_t i = 0; i < report->rules.count; i++) {
        struct requirement requirement = require_evaluate(report->rules.items[i], &report->verdict);
        if (!requirement.met)
            document_banner(report->document, TONE_BAD, "Requirement failed:", "%s, with %s.",
                            report->rules.items[i], requirement.observed.text);
    }
}

static const char *describe_verdict(struct report *report)
{
    const struct run_kind *kind = other_kind_of_run(report);
    if (!report->verdict.sound)
        return report->summary->complete ? "UNSOUND" : "UNSOUND, incomplete";
    if (kind != NULL)
        return arena_format(report->arena, "a sound %s", kind->name);
    return report->verdict.conforming ? "sound and conforming" : "sound, not conforming";
}

static const char *describe_throughput(struct report *report)
{
    const struct summary *summary = report->summary;
    if (summary->catalog->n_groups > 0)
        return counted(report, summary->group_count, "group");
    if (summary->offered)
        return arena_format(report->arena, "%s tps offered, %s achieved",
                            text_tps(summary->offered->measured.offered_tps).text,
                            value_text(IN_TPS, row_value(&tps_row, summary->measured)).text);
    double efficiency = report->workload->efficiency(summary);
    return arena_format(
        report->arena, "%s %s%s",
        workload_throughput_text(report->workload, summary->measured).text,
        report->workload->throughput->title,
        isnan(efficiency) ? "" : arena_format(report->arena, ", %.1f%% efficiency", efficiency));
}

static void add_summary_heading(struct report *report)
{
    const struct summary *summary = report->summary;
    document_heading(report->document, "%s%s: %s%s",
                     summary->measured_s > 0 ? describe_throughput(report) : "Nothing measured",
                     summary->workload->simulated ? " (simulated)" : "", describe_verdict(report),
                     describe_requirements(report));
    if (summary->measured_s > 0 && summary->catalog->n_groups > 0)
        sections_group_table(report);
    else if (summary->measured_s > 0 && summary->offered)
        sections_rate_paragraph(report);
    else if (summary->measured_s > 0 && workload_own_throughput(report->workload))
        document_paragraph(report->document, "%s transactions a second (tps), over all types.",
                           value_cell(IN_TPS, row_value(&tps_row, summary->measured)).text);
}

static const char *database_name(struct report *report)
{
    const Pb__Header *header = report->summary->header;
    if (header->workload->simulated)
        return "a simulated database";
    if (header->n_servers == 0)
        return "PostgreSQL";
    if (header->servers[0]->cluster)
        return header->servers[0]->cluster->version;
    const char *version = header->servers[0]->version;
    if (strncmp(version, "PostgreSQL ", strlen("PostgreSQL ")) == 0)
        version += strlen("PostgreSQL ");
    return arena_format(report->arena, "PostgreSQL %.*s", (int)strcspn(version, " "), version);
}

static void set_page_title(struct report *report, const char *units)
{
    const Pb__Header *header = report->summary->header;
    const char *load = arena_format(report->arena, "%s on %s", units, database_name(report));
    bool labelled = header->label[0] != '\0';
    report->document->page_title = labelled ? header->label : load;
    report->document->page_subtitle =
        arena_format(report->arena, "%s%s%s · %s · %s", labelled ? load : "", labelled ? " · " : "",
                     report->workload->report->origin, describe_clients(report),
                     text_date(header->started_at_unix_ns / NS_PER_S).text);
}

// With a rate, the latencies are those of all types.
static void add_latency_tile(struct report *report, double percent, const char *other_name,
                             double other_percent)
{
    const struct summary *summary = report->summary;
    size_t type = summary->offered ? ALL_TYPES : catalog_leading_type(summary->catalog);
    const char *name = figure_title((struct figure){&latency_row, type, .statistic = percent},
                                    summary->catalog, report->arena);
    struct figure_value value = latency_value(summary->measured, type, percent);
    if (isnan(value.least))
        document_tile(report->document, name, "none", "none completed");
    else
        document_tile(
            report->document, name, value_cell(IN_MICROSECONDS, value).text, "%s %s", other_name,
            value_text(IN_MICROSECONDS, latency_value(summary->measured, type, other_percent))
                .text);
}

static void add_closed_loop_tiles(struct report *report)
{
    const struct summary *summary = report->summary;
    const struct workload_rules *workload = report->workload;
    document_tile(
        report->document, workload->throughput->title,
        value_cell(workload->throughput->unit, row_value(workload->throughput, summary->measured))
            .text,
        "%s%s", workload->throughput->meaning,
        workload_own_throughput(workload)
            ? arena_format(report->arena, "; %s tps over all types",
                           value_text(IN_TPS, row_value(&tps_row, summary->measured)).text)
            : "");
    double efficiency = workload->efficiency(summary);
    if (!isnan(efficiency))
        document_tile(report->document, "Efficiency",
                      arena_format(report->arena, "%.1f%%", efficiency), "%s",
                      workload->report->efficiency_meaning);
}

static void add_tiles(struct report *report)
{
    const struct summary *summary = report->summary;
    if (summary->catalog->n_groups > 0) {
        sections_group_tiles(report);
        sections_group_table(report);
        return;
    }
    if (summary->offered)
        sections_rate_tiles(report);
    else
        add_closed_loop_tiles(report);
    add_latency_tile(report, 90, "median", 50);
    add_latency_tile(report, 99, "p99.9", 99.9);
    int64_t length_ns = summary->to_ns - summary->from_ns;
    struct short_text length = summary->counted.planned > 0
                                   ? text_latency((uint64_t)(length_ns / NS_PER_US))
                                   : text_duration(length_ns);
    document_tile(report->document, "Measured", length.text, "%s",
                  counted(report, summary_completed(summary), "transaction"));
}

static void add_tags(struct report *report)
{
    const Pb__Header *header = report->summary->header;
    char **pairs = arena_new(report->arena, header->n_tags, sizeof *pairs);
    for (size_t i = 0; i < header->n_tags; i++)
        pairs[i] =
            arena_format(report->arena, "%s=%s", header->tags[i]->name, header->tags[i]->value);
    if (header->n_tags > 0)
        document_note(report->document, "Tags: %s",
                      arena_join(report->arena, pairs, header->n_tags));
}

void sections_head(struct report *report)
{
    const struct summary *summary = report->summary;
    struct document *document = report->document;
    const char *label = summary->header->label;
    const char *units = counted(report, summary->workload->units, summary->catalog->unit);
    bool simulated = summary->workload->simulated;
    const char *timer = arena_format(report->arena, "a timer of %s stood in for the database.",
                                     text_duration(summary->workload->simulated_latency_ns).text);
    document->shown_in = IN_SUMMARY;
    add_summary_heading(report);
    document_paragraph(document, "%s, %s.%s%s %s%s%s", units, describe_clients(report),
                       simulated ? " Simulated: " : "", simulated ? timer : "",
                       describe_interval(report), label[0] ? " Label: " : "", label);
    add_tags(report);
    sections_event_sentences(report);
    sections_diagnosis(report);

    document->shown_in = IN_PAGE;
    set_page_title(report, units);
    sections_event_sentences(report);
    bool has_failover = failover_happened(summary);
    if (has_failover)
        failover_add_to_head(document, summary);
    add_tiles(report);
    add_tags(report);
    if (summary->header->window)
        document_banner(document, TONE_CAUTION, "A window of the run.", "%s",
                        describe_interval(report));
    if (simulated)
        document_banner(document, TONE_CAUTION, "Simulated:", "%s", timer);
    add_missed_requirements(report);
    if (!has_failover)
        sections_diagnosis(report);
    add_soundness(report);
    if (has_failover) // what slowed the transactions matters less than what stopped them
        sections_diagnosis(report);
    const struct run_kind *kind = other_kind_of_run(report);
    if (kind == NULL)
        add_conformance(report);
    else if (!simulated && has_standard(report))
        document_banner(document, TONE_NEUTRAL,
                        "Kind of run:", "%s. %s It did not aim at the standard.", kind->name,
                        kind->meaning);
    document->shown_in = IN_BOTH;
    for (size_t i = 0; i < summary->header->n_warnings; i++)
        document_banner(document, TONE_CAUTION, "Warning:", "%s.", summary->header->warnings[i]);
    for (size_t i = 0; i < report->verdict.finding_count; i++) {
        const struct finding *finding = &report->verdict.findings[i];
        if (warns_at_top(finding))
            document_banner(document, TONE_CAUTION, "Warning:", "%s. %s", finding->detail,
                            finding->remedy);
    }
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
        table_badge(table, finding_tones[finding->status], finding_status_name(finding->status));
        table_cell(table, "%s", finding->observed);
        table_cell(table, "%s", finding->limit);
    }
}

// Only the rules that need the reader's attention are in view.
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
    if (other_kind_of_run(report) == NULL) {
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

// The journal's header holds no secrets.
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

void sections_verdict(struct report *report)
{
    struct document *document = report->document;
    document_section(document, "verdict", "The verdict, rule by rule");
    document->shown_in = IN_SUMMARY;
    add_soundness(report);
    if (has_standard(report))
        add_conformance(report);
    document->shown_in = IN_BOTH;
    if (report->rules.count)
        add_requirements(report, &report->rules);
    document->shown_in = IN_PAGE;
    add_findings(report, FINDING_SOUND, "Can the figures be trusted?", report->verdict.sound);
    if (has_standard(report))
        add_standard_findings(report);
    add_reproduction(report);
    document->shown_in = IN_BOTH;
    document_footer(document, report->workload->disclaimer);
}
