// The opening of a run's document. A summary has a heading with the answer, then the problems, then
// what was run. A page has the answer in large figures, and at most three boxes: an event or a
// failover, the missed requirements, and the verdict.
#include "common/base/clock.h"
#include "common/measure/catalog.h"
#include "controller/figures/parts.h"
#include "controller/report/failover.h"
#include "controller/report/sections.h"
#include "controller/verdict/require.h"

#include <math.h>
#include <string.h>

static const char *counted(struct report *report, uint64_t count, const char *noun)
{
    return arena_format(report->arena, "%s %s%s", text_count(count).text, noun, text_plural(count));
}

static const char *describe_clients(struct report *report)
{
    const struct summary *summary = report->summary;
    struct report run = sections_only_group(report);
    return arena_format(report->arena, "%s, %s, %s", counted(report, summary->agent_count, "agent"),
                        counted(report, summary->header->connections, "connection"),
                        run.workload->report->describe_settings(run.summary, report->arena));
}

static const char *describe_interval(struct report *report)
{
    const struct summary *summary = report->summary;
    if (summary->header->window)
        return arena_format(
            report->arena,
            "This report covers the window from %g s to %g s of the run. Throughput counts the "
            "work done in the window, and latency includes all transactions that were in flight "
            "in it. Soundness and the agents' %s refer to the run, not the window.",
            clock_seconds(summary->from_ns), clock_seconds(summary->to_ns),
            parts_ignore_window(summary) ? "figures" : "latency and load");
    if (summary->measured_s == 0)
        return "The run ended before its measured interval.";
    if (summary->counted.planned > 0)
        return arena_format(
            report->arena, "Measured for %.3f s, in a run of %s for each %s.", summary->measured_s,
            counted(report, summary->workload->transactions_per_unit, "transaction"),
            summary->catalog->unit);
    if (summary->workload->warmup_ns == 0)
        return arena_format(report->arena, "Measured for %s, without warm-up.",
                            text_duration(summary->to_ns - summary->from_ns).text);
    return arena_format(report->arena, "Measured for %s after %s of warm-up.",
                        text_duration(summary->to_ns - summary->from_ns).text,
                        text_duration(summary->workload->warmup_ns).text);
}

// Says how many --require rules the run met or failed, as a clause that begins with "; ". Returns
// "" if there are no rules.
static const char *describe_requirements(struct report *report)
{
    if (report->rules.count == 0)
        return "";
    size_t missed = require_count_missed(&report->rules, &report->verdict);
    const char *all = counted(report, report->rules.count, "requirement");
    return missed ? arena_format(report->arena, "; FAILED %zu of %s", missed, all)
                  : arena_format(report->arena, "; met %s", all);
}

static const char *describe_verdict(struct report *report)
{
    struct report run = sections_only_group(report);
    const struct run_kind *kind = sections_kind_of_run(&run);
    // A run with groups is never judged against a standard, so use the name that such runs have.
    if (!kind && report->summary->catalog->n_groups > 0)
        kind = sections_kind_of_run(report);
    if (!report->verdict.sound)
        return report->summary->complete ? "UNSOUND" : "UNSOUND, incomplete";
    if (kind != NULL)
        return arena_format(report->arena, "a sound %s", kind->name);
    return report->verdict.conforming ? "sound and conforming" : "sound, not conforming";
}

static const char *describe_throughput(struct report *report)
{
    const struct summary *summary = report->summary;
    struct short_text tps = value_text(IN_TPS, row_value(&tps_row, summary->measured));
    if (summary->catalog->n_groups > 0)
        return arena_format(report->arena, "%s tps in %s", tps.text,
                            counted(report, summary->group_count, "group"));
    bool has_own = workload_own_throughput(report->workload) != NULL;
    const char *leading = arena_format(
        report->arena, "%s %s", workload_throughput_text(report->workload, summary->measured).text,
        report->workload->throughput->title);
    if (summary->offered)
        return arena_format(report->arena, "%s tps offered, %s achieved%s%s",
                            text_tps(summary->offered->measured.offered_tps).text, tps.text,
                            summary->offered->stage_count > 1 ? " on average" : "",
                            has_own ? arena_format(report->arena, " (%s)", leading) : "");
    double efficiency = report->workload->efficiency(summary);
    return arena_format(
        report->arena, "%s%s%s", leading,
        has_own ? arena_format(report->arena, " (%s tps in all)", tps.text) : "",
        isnan(efficiency) ? "" : arena_format(report->arena, ", %.1f%% efficiency", efficiency));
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
                     sections_only_group(report).workload->report->origin, describe_clients(report),
                     text_date(header->started_at_unix_ns / NS_PER_S).text);
}

// The tile shows the leading types' latency, or that of all types in a run with a rate.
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

static const char *describe_units(struct report *report)
{
    const struct summary *run = sections_only_group(report).summary;
    return counted(report, run->workload->units, run->catalog->unit);
}

static const char *describe_simulation(struct report *report)
{
    return arena_format(report->arena, "a timer of %s stood in for the database.",
                        text_duration(report->summary->workload->simulated_latency_ns).text);
}

static void add_summary_head(struct report *report)
{
    const struct summary *summary = report->summary;
    struct report run = sections_only_group(report);
    bool is_simulated = summary->workload->simulated;
    document_heading(report->document, "%s%s: %s%s",
                     summary->measured_s > 0 ? describe_throughput(&run) : "Nothing measured",
                     is_simulated ? " (simulated)" : "", describe_verdict(report),
                     describe_requirements(report));
    sections_summary_problems(report);
    const char *label = summary->header->label;
    // The notes on the setup go here only for an unsound run. A sound run has them in its verdict.
    document_paragraph(report->document, "%s, %s.%s%s %s%s%s%s", describe_units(report),
                       describe_clients(report), is_simulated ? " Simulated: " : "",
                       is_simulated ? describe_simulation(report) : "", describe_interval(report),
                       report->is_brief && !report->verdict.sound ? sections_setup_notes(report)
                                                                  : "",
                       label[0] ? " Label: " : "", label);
    if (!report->is_brief)
        add_tags(report);
    if (summary->measured_s > 0 && summary->group_count > 1)
        sections_group_table(report);
    else if (summary->measured_s > 0 && run.summary->offered && !report->is_brief)
        sections_rate_paragraph(&run);
    sections_event_sentences(report, false);
}

static void add_page_head(struct report *report)
{
    const struct summary *summary = report->summary;
    struct document *document = report->document;
    struct report run = sections_only_group(report);
    set_page_title(report, describe_units(report));
    bool has_failover = failover_happened(summary);
    if (has_failover)
        failover_add_to_head(document, summary);
    sections_event_sentences(report, has_failover);
    add_tiles(&run);
    if (summary->header->window)
        document_remark(document, TONE_CAUTION, "A window of the run.", "%s",
                        describe_interval(report));
    if (summary->workload->simulated)
        document_remark(document, TONE_CAUTION, "Simulated:", "%s", describe_simulation(report));
    sections_page_requirements(report);
    sections_page_verdict(report);
    if (summary->group_count > 1)
        sections_group_table(report);
    add_tags(report);
}

void sections_head(struct report *report)
{
    report->document->shown_in = IN_SUMMARY;
    add_summary_head(report);
    report->document->shown_in = IN_PAGE;
    add_page_head(report);
    report->document->shown_in = IN_BOTH;
}
