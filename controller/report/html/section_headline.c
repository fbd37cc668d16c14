// The top of the page: what was run, its figures and its verdict. Also the verdict's full table.
#include "common/base/clock.h"
#include "controller/report/html/sections.h"
#include "controller/workloads/workloads.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const enum tone finding_tones[] = {
    [FINDING_PASS] = TONE_GOOD,
    [FINDING_INSUFFICIENT_DATA] = TONE_NEUTRAL,
    [FINDING_WARN] = TONE_CAUTION,
    [FINDING_FAIL] = TONE_BAD,
};

static const char *database_name(const struct page *page)
{
    const Pb__Header *header = page->summary->header;
    if (header->workload->simulated)
        return "a simulated database";
    if (header->n_servers == 0)
        return "PostgreSQL";
    const char *version = header->servers[0]->version;
    if (strncmp(version, "PostgreSQL ", strlen("PostgreSQL ")) == 0)
        version += strlen("PostgreSQL ");
    return arena_format(page->arena, "PostgreSQL %.*s", (int)strcspn(version, " "), version);
}

static const char *pacing_name(const struct page *page)
{
    double scale = page->summary->workload->wait_scale;
    if (scale == 0)
        return "no keying or think times";
    return scale == 1 ? "the standard's pacing"
                      : arena_format(page->arena, "waits scaled by %g", scale);
}

static void begin_page(const struct page *page)
{
    const Pb__Header *header = page->summary->header;
    uint32_t warehouses = header->workload->units;
    const char *load =
        arena_format(page->arena, "%s warehouse%s on %s", text_count(warehouses).text,
                     text_plural(warehouses), database_name(page));
    bool labelled = header->label[0] != '\0';
    const char *subtitle =
        arena_format(page->arena, "%s%sDerived from TPC-C · %s · %s agent%s, %s connection%s · %s",
                     labelled ? load : "", labelled ? " · " : "", pacing_name(page),
                     text_count(header->n_agents).text, text_plural(header->n_agents),
                     text_count(header->connections).text, text_plural(header->connections),
                     text_date(header->started_at_unix_ns / NS_PER_S).text);
    html_page_begin(page->out, labelled ? header->label : load, subtitle);
}

static void write_latency_tile(const struct page *page, const char *name, double percent,
                               const char *other_name, double other_percent)
{
    const struct histogram *latency =
        &page->summary->transactions[TRANSACTION_NEW_ORDER].measured.latency_us;
    if (latency->spread.count == 0)
        html_tile(page->out, name, "none", "no New-Order completed");
    else
        html_tile(page->out, name, text_latency(histogram_percentile(latency, percent)).text,
                  arena_format(page->arena, "%s %s", other_name,
                               text_latency(histogram_percentile(latency, other_percent)).text));
}

static void write_tiles(const struct page *page)
{
    const struct summary *summary = page->summary;
    uint64_t completed = 0;
    for (int type = 0; type < TRANSACTION_TYPES; type++)
        completed += outcomes_completed(&summary->transactions[type].measured.outcomes);
    html_group_begin(page->out, "tiles");
    html_tile(page->out, "NOPM", text_count((uint64_t)summary->headline_per_minute).text,
              "New-Orders per minute");
    if (!isnan(workload_rules_of(summary)->efficiency(summary)))
        html_tile(
            page->out, "Efficiency",
            arena_format(page->arena, "%.1f%%", workload_rules_of(summary)->efficiency(summary)),
            "of 12.86 per warehouse");
    write_latency_tile(page, "New-Order p90", 90, "median", 50);
    write_latency_tile(page, "New-Order p99", 99, "p99.9", 99.9);
    html_tile(page->out, "Measured", text_duration(summary->to_ns - summary->from_ns).text,
              arena_format(page->arena, "%s transactions", text_count(completed).text));
    html_group_end(page->out);
}

static void write_soundness(const struct page *page)
{
    struct verdict judged = workload_verdict(page->summary);
    const struct verdict *verdict = &judged;
    if (verdict->sound)
        html_banner(page->out, TONE_GOOD, "Sound.",
                    page->summary->workload->simulated
                        ? "The run was complete and the clients kept up."
                        : "The figures can be trusted as a measurement of the database.");
    for (enum finding_status status = FINDING_FAIL; status >= FINDING_WARN; status--) {
        for (size_t i = 0; i < verdict->finding_count; i++) {
            const struct finding *finding = &verdict->findings[i];
            if (finding->kind == FINDING_SOUND && finding->status == status)
                html_banner(page->out, finding_tones[status],
                            status == FINDING_FAIL ? "Not sound:" : "Warning:",
                            arena_format(page->arena, "%s. %s", finding->detail, finding->remedy));
        }
    }
}

static void write_conformance(const struct page *page)
{
    struct verdict judged = workload_verdict(page->summary);
    const struct verdict *verdict = &judged;
    if (verdict->conforming) {
        html_banner(page->out, TONE_GOOD, "Conforming.",
                    "The run met every rule of the standard that a driver can check.");
        return;
    }
    struct text reasons = {0};
    for (size_t i = 0; i < verdict->finding_count; i++) {
        const struct finding *finding = &verdict->findings[i];
        if (finding->kind == FINDING_CONFORMING && finding->status >= FINDING_WARN)
            text_add(&reasons, "%s%s", reasons.length > 0 ? "; " : "", finding->detail);
    }
    if (reasons.length == 0)
        text_add(&reasons, "%s",
                 verdict->sound ? "there is too little data for some of the standard's rules"
                                : "only a sound run can conform");
    text_add(&reasons, ".");
    html_banner(page->out, TONE_NEUTRAL, "Not conforming:", reasons.bytes);
    free(reasons.bytes);
}

void section_headline(const struct page *page)
{
    const struct summary *summary = page->summary;
    begin_page(page);
    write_tiles(page);
    if (summary->header->window != NULL)
        html_banner(page->out, TONE_CAUTION, "A window of the run.",
                    arena_format(page->arena,
                                 "The figures cover the transactions that completed from %s to %s.",
                                 text_duration(summary->from_ns).text,
                                 text_duration(summary->to_ns).text));
    if (summary->workload->simulated)
        html_banner(page->out, TONE_CAUTION, "Simulated.",
                    "No database took part: each transaction was a timed wait.");
    write_soundness(page);
    write_conformance(page);
}

static void write_findings(const struct page *page, enum finding_kind kind, const char *title)
{
    struct verdict judged = workload_verdict(page->summary);
    const struct verdict *verdict = &judged;
    html_element(page->out, "h3", NULL, "%s", title);
    html_table_begin(page->out, (const char *const[]){"Rule", "Status", "Observed", "Limit", NULL});
    for (size_t i = 0; i < verdict->finding_count; i++) {
        const struct finding *finding = &verdict->findings[i];
        if (finding->kind != kind)
            continue;
        html_row_begin(page->out);
        html_cell(page->out, finding->rule);
        html_badge_cell(page->out, finding_tones[finding->status],
                        finding_status_name(finding->status));
        html_cell(page->out, finding->observed);
        html_cell(page->out, finding->limit);
    }
    html_table_end(page->out);
}

void section_findings(const struct page *page)
{
    html_section_begin(page->out, "verdict", "The verdict, rule by rule");
    write_findings(page, FINDING_SOUND, "Can the figures be trusted?");
    write_findings(page, FINDING_CONFORMING, "Did the run meet the standard?");
    html_section_end(page->out);
}
