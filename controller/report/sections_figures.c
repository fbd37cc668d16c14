#include "common/base/clock.h"
#include "common/base/text.h"
#include "controller/report/sections.h"
#include "controller/workloads/workloads.h"

#include <math.h>
#include <stdlib.h>

static void write_title(struct document *document, const struct summary *summary)
{
    struct text title = {0};
    if (summary->measured_s > 0) {
        // Truncated, as clause 5.4.4 has it.
        text_add(&title, "%s NOPM",
                 text_count((uint64_t)fmin(summary->headline_per_minute, 1e18)).text);
        if (!isnan(workload_rules_of(summary)->efficiency(summary)))
            text_add(&title, ", %.1f%% efficiency",
                     workload_rules_of(summary)->efficiency(summary));
    } else {
        text_add(&title, "Nothing measured");
    }
    struct verdict judged = workload_verdict(summary);
    const struct verdict *verdict = &judged;
    document_heading(document, "%s%s: %s", title.bytes,
                     summary->workload->simulated ? " (simulated)" : "",
                     verdict->conforming ? "sound and conforming"
                     : verdict->sound    ? "sound, not conforming"
                     : summary->complete ? "UNSOUND"
                                         : "UNSOUND, incomplete");
    free(title.bytes);
}

static void add_counted(struct text *text, uint64_t count, const char *noun)
{
    text_add(text, "%s %s%s, ", text_count(count).text, noun, text_plural(count));
}

static void write_setup(struct document *document, const struct summary *summary)
{
    const Pb__Header *header = summary->header;
    const Pb__Workload *workload = summary->workload;
    struct text text = {0};
    add_counted(&text, workload->units, "warehouse");
    add_counted(&text, summary->agent_count, "agent");
    add_counted(&text, header->connections, "connection");
    if (workload->wait_scale == 1)
        text_add(&text, "standard pacing");
    else if (workload->wait_scale == 0)
        text_add(&text, "unpaced");
    else
        text_add(&text, "waits scaled by %g", workload->wait_scale);

    if (workload->simulated)
        text_add(&text, ". Simulated: a timer of %s stood in for the database.",
                 text_duration(workload->simulated_latency_ns).text);
    else
        text_add(&text, ", %s SQL, %s.", summary_sql_name(summary),
                 summary_isolation_name(summary));

    if (header->window)
        text_add(&text,
                 " This report covers the window from %g s to %g s of the run, selected by "
                 "completion time. Soundness and the agents' figures are those of the run itself.",
                 clock_seconds(summary->from_ns), clock_seconds(summary->to_ns));
    else if (summary->measured_s == 0)
        text_add(&text, " The run ended before its measured interval.");
    else
        text_add(&text, " Measured for %s after %s of warm-up.",
                 text_duration(summary->to_ns - summary->from_ns).text,
                 text_duration(workload->warmup_ns).text);
    if (header->label[0])
        text_add(&text, " Label: %s", header->label);
    document_paragraph(document, "%s", text.bytes);
    free(text.bytes);
}

void sections_headline(struct document *document, const struct summary *summary)
{
    write_title(document, summary);
    write_setup(document, summary);
}

static void add_milliseconds(struct table *table, const struct histogram *times, double us)
{
    if (times->spread.count == 0)
        table_cell(table, "-");
    else
        table_cell(table, "%.*f", us < 999.5 ? 3 : us < 9995 ? 2 : us < 99950 ? 1 : 0, us / 1e3);
}

static void add_latency_row(struct table *table, const char *title, const struct histogram *times)
{
    table_cell(table, "%s", title);
    table_cell(table, "%s", text_count(times->spread.count).text);
    add_milliseconds(table, times, spread_mean(&times->spread));
    for (size_t i = 0; i < NAMED_PERCENTILES; i++)
        add_milliseconds(table, times,
                         (double)histogram_percentile(times, named_percentiles[i].percent));
    add_milliseconds(table, times, (double)times->spread.max);
}

static void write_latencies(struct document *document, const struct summary *summary)
{
    struct table table =
        table_titled(1, (const char *[]){"Latency (ms)", "count", "mean", "p50", "p90", "p95",
                                         "p99", "p99.9", "max", NULL});
    for (size_t type = 0; type < TRANSACTION_TYPES; type++) {
        const struct tally *tally = &summary->transactions[type].measured;
        bool deferred = type == TRANSACTION_DELIVERY;
        add_latency_row(&table, deferred ? "Delivery, done" : tpcc_rules[type].title,
                        &tally->latency_us);
        if (deferred)
            add_latency_row(&table, "Delivery, queued", &tally->queued_us);
    }
    document_table(document, &table);
}

static void add_outcomes(struct table *table, const Pb__Outcomes *outcomes)
{
    const uint64_t counts[] = {outcomes->committed, outcomes->rolled_back, outcomes->failed,
                               outcomes->unknown, outcomes->retries};
    for (size_t i = 0; i < ARRAY_LENGTH(counts); i++)
        table_cell(table, "%s", text_count(counts[i]).text);
}

static void write_outcomes(struct document *document, const struct summary *summary)
{
    struct table table =
        table_titled(1, (const char *[]){"Outcomes", "mix", "committed", "rolled back", "failed",
                                         "unknown", "retries", NULL});
    double total = fmax(1, (double)summary_completed(summary));
    for (size_t type = 0; type < TRANSACTION_TYPES; type++) {
        const Pb__Outcomes *outcomes = &summary->transactions[type].measured.outcomes;
        table_cell(&table, "%s", tpcc_rules[type].title);
        table_cell(&table, "%.1f%%", 100 * (double)outcomes_completed(outcomes) / total);
        add_outcomes(&table, outcomes);
    }
    Pb__Outcomes whole_run = summary_whole_run(summary);
    table_cell(&table, "All, whole run");
    table_cell(&table, "%s", "");
    add_outcomes(&table, &whole_run);
    document_table(document, &table);
}

static void add_ages(struct text *text, const struct summary *summary, bool unfinished)
{
    struct spread ages = {0};
    for (size_t type = 0; type < TRANSACTION_TYPES; type++) {
        const struct transaction_summary *of_type = &summary->transactions[type];
        spread_add(&ages,
                   unfinished ? &of_type->unfinished_us.spread : &of_type->open_at_end_us.spread);
    }
    if (ages.count)
        text_add(text, " %s: %s, aged %s on average and %s at most.",
                 unfinished ? "Unfinished at the drain limit"
                            : "Still open when the interval ended, and not counted above",
                 text_count(ages.count).text, text_latency(ages.sum / ages.count).text,
                 text_latency(ages.max).text);
}

static void write_notes(struct document *document, const struct summary *summary)
{
    const Pb__TimeSplit *time = &summary->time;
    double percent_us = time_split_total_us(time) / 100;
    struct text text = {0};
    if (percent_us > 0)
        text_add(&text,
                 " Where the time went: %s %.1f%%, retries %.1f%%, connection wait %.1f%%, loop "
                 "lateness %.1f%%.",
                 summary->workload->simulated ? "simulated database" : "database",
                 (double)time->database_us / percent_us, (double)time->retry_us / percent_us,
                 (double)time->connection_wait_us / percent_us,
                 (double)time->loop_lag_us / percent_us);
    add_ages(&text, summary, false);
    add_ages(&text, summary, true);
    uint64_t skipped = summary->fleet->inputs.skipped_districts;
    if (skipped)
        text_add(&text, " Deliveries skipped %s empty district%s.", text_count(skipped).text,
                 text_plural(skipped));
    if (text.bytes)
        document_paragraph(document, "%s", text.bytes + 1);
    free(text.bytes);
}

void sections_transactions(struct document *document, const struct summary *summary)
{
    write_latencies(document, summary);
    write_outcomes(document, summary);
    write_notes(document, summary);
}
