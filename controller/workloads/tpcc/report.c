// What only TPC-C has in a run's report.
#include "common/base/clock.h"
#include "controller/figures/schedule_text.h"
#include "controller/render/document.h"
#include "controller/workloads/tpcc/rules.h"

#include <inttypes.h>
#include <math.h>

enum {
    THINK_SPAN = 4 // the chart of think times reaches to this many times their mean
};

_Static_assert(CHART_BINS >= 20, "clauses 5.6.1 and 5.6.3 ask for at least 20 bins");

static const char *describe_settings(const struct summary *summary, struct arena *arena)
{
    double scale = summary->workload->wait_scale;
    const Pb__Rate *rate = summary->workload->rate;
    const char *pacing = rate         ? schedule_describe(rate, arena)
                         : scale == 1 ? "standard pacing"
                         : scale == 0 ? "unpaced"
                                      : arena_format(arena, "waits scaled by %g", scale);
    if (summary->workload->pin_warehouses)
        pacing = arena_format(arena, "%s, each connection on one home warehouse", pacing);
    if (summary->workload->simulated)
        return pacing;
    return arena_format(arena, "%s, %s SQL, %s", pacing,
                        tpcc_sql_mode_names[summary->workload->sql],
                        tpcc_isolation_names[summary->workload->isolation]);
}

static const struct run_kind *other_kind_of_run(const struct summary *summary)
{
    static const struct run_kind simulated = {"test of the clients", "No database took part."};
    static const struct run_kind unpaced = {
        "unpaced run", "Terminals never waited, so it shows how fast these connections can go."};
    static const struct run_kind open_loop = {
        "open-loop run", "Transactions came due on a schedule, whatever the database did."};
    static const struct run_kind scaled = {"run with scaled waits",
                                           "Keying and think times were changed."};
    static const struct run_kind own_mix = {"run with its own mix",
                                            "The transactions' shares were not the standard's."};
    static const struct run_kind read_committed = {"read-committed run",
                                                   "Its isolation was weaker than the standard's."};
    static const struct run_kind brief = {
        "short run", "It kept the pacing and the mix, but for under two hours."};
    const Pb__Workload *workload = summary->workload;
    if (workload->simulated)
        return &simulated;
    if (workload->rate)
        return &open_loop;
    if (workload->wait_scale != 1)
        return workload->wait_scale == 0 ? &unpaced : &scaled;
    if (!tpcc_is_standard_deck(workload->deck))
        return &own_mix;
    if (workload->isolation == PB__ISOLATION__READ_COMMITTED)
        return &read_committed;
    int64_t asked_ns =
        summary->header->window ? summary->to_ns - summary->from_ns : workload->duration_ns;
    return clock_seconds(asked_ns) < TPCC_MIN_INTERVAL_S ? &brief : NULL;
}

// Adds the chart of New-Order's think times that TPC-C's clause 5.6.3 asks for.
static void add_think_times(struct document *document, const struct summary *summary)
{
    struct arena *arena = &document->arena;
    const struct tally *tally = &summary->transactions[TRANSACTION_NEW_ORDER].measured;
    double width_us = 1e6 * tpcc_rules[TRANSACTION_NEW_ORDER].mean_think_s *
                      summary->workload->wait_scale / THINK_BINS_PER_MEAN;
    if (width_us <= 0 || tally->think_us.count == 0)
        return;
    double mean_us = spread_mean(&tally->think_us);
    size_t bins =
        (size_t)fmin(THINK_BINS - 1, fmax(CHART_BINS, ceil(THINK_SPAN * mean_us / width_us)));
    double *counts = arena_new(arena, bins, sizeof *counts);
    for (size_t bin = 0; bin < bins; bin++)
        counts[bin] = (double)tally->think_bins[bin];
    struct chart chart =
        chart_of_bins("New-Order think times", "think time", width_us, bins, counts, arena);
    chart_add_guide(&chart, "mean", mean_us, arena);
    chart.caption = arena_format(arena, "Maximum %s. The standard asks for an exponential fall.",
                                 text_latency(tally->think_us.max).text);
    document_chart(document, &chart);
}

static void add_skipped_districts(struct document *document, const struct summary *summary)
{
    uint64_t skipped = summary->fleet->inputs.skipped_districts;
    if (skipped)
        document_note(document, "Deliveries skipped %s empty district%s.", text_count(skipped).text,
                      text_plural(skipped));
}

static void add_data_facts(struct table *facts, const struct summary *summary)
{
    const Pb__DatasetInfo *dataset = summary->header->dataset;
    if (dataset == NULL)
        return;
    table_fact(facts, "Data", "%s warehouse%s in schema %s, %s",
               text_count(dataset->warehouses).text, text_plural(dataset->warehouses),
               dataset->schema,
               dataset->size_bytes > 0 ? text_bytes(dataset->size_bytes).text : "size unknown");
    table_fact(facts, "Age of the data", "%s New-Orders since it was loaded %s%s",
               text_count(dataset->orders_since_load).text,
               dataset->ours ? "on " : "by another tool",
               dataset->ours ? text_date(dataset->loaded_at_unix_s).text : "");
    if (dataset->distributed)
        table_fact(facts, "Distribution", "in shards; the size is that of all of them%s",
                   dataset->foreign_keys ? "; no foreign keys that may cross warehouses" : "");
    if (dataset->ours)
        table_fact(facts, "Tables",
                   "%s foreign keys, %s partition%s, fill factor %u, seed %" PRIu64,
                   dataset->foreign_keys ? "with" : "without",
                   dataset->partitions ? text_count(dataset->partitions).text : "no",
                   text_plural(dataset->partitions), dataset->fillfactor, dataset->seed);
}

static void add_input_facts(struct table *facts, const struct summary *summary)
{
    const Pb__Workload *workload = summary->workload;
    table_fact(facts, "NURand constants", "C_LAST %u, C_ID %u, OL_I_ID %u", workload->c_last,
               workload->c_id, workload->c_item);
}

const struct workload_report tpcc_workload_report = {
    .origin = "Derived from TPC-C",
    .efficiency_meaning = "of 12.86 per warehouse",
    .outcomes_note = "A Delivery is \"done\" from its queueing to its commit. The rollbacks are "
                     "those that the standard asks for.",
    .describe_settings = describe_settings,
    .other_kind_of_run = other_kind_of_run,
    .add_transaction_charts = add_think_times,
    .add_transaction_notes = add_skipped_districts,
    .add_data_facts = add_data_facts,
    .add_input_facts = add_input_facts,
};
