// All that the verdict and the outputs know of a workload beyond its catalog. Each workload fills
// one of these, and controller/workloads/workloads.h finds that of a run.
#pragma once

#include "common/base/text.h"
#include "controller/figures/summary.h"

#include <jansson.h>

struct document;
struct lost_commits;
struct table;
struct verdict;

// Names a run whose settings mean that it cannot meet the standard, such as an unpaced one.
struct run_kind {
    const char *name;    // "unpaced run"
    const char *meaning; // a sentence
};

// A workload's own words and blocks in a run's report. The `add_` functions may be NULL.
struct workload_report {
    const char *origin;             // "Derived from TPC-C"
    const char *efficiency_meaning; // "of 12.86 per warehouse"
    const char *outcomes_note;      // a sentence under the table of outcomes
    // "standard pacing, pipelined SQL, repeatable-read"
    const char *(*describe_settings)(const struct summary *summary, struct arena *arena);
    // NULL if the run was set up to meet the standard.
    const struct run_kind *(*other_kind_of_run)(const struct summary *summary);
    // What follows the charts of the transactions' times.
    void (*add_transaction_charts)(struct document *document, const struct summary *summary);
    void (*add_transaction_notes)(struct document *document, const struct summary *summary);
    // Facts about the data in the database, and about how inputs were drawn.
    void (*add_data_facts)(struct table *facts, const struct summary *summary);
    void (*add_input_facts)(struct table *facts, const struct summary *summary);
};

struct workload_rules {
    // The throughput that leads its reports: tps_row, or one of its own figures.
    const struct figure_row *throughput;
    const struct figure_row *const *own_figures; // ends with NULL; may be NULL
    // The transactions that this throughput counts.
    const char *leading_key;   // "new_orders"
    const char *leading_title; // "New-Order"

    const struct workload_report *report;
    const char *disclaimer; // to be shown wherever figures appear; or NULL
    // The ways in which every run deviates from the standard, as one clause. NULL if the workload
    // has no standard; then latency_limit_s and judge_conformance are NULL too.
    const char *standing_deviations;

    // The leading types' rate, in percent of what the workload's standard allows. NAN for a run
    // that was not paced by that standard.
    double (*efficiency)(const struct summary *summary);
    // The 90th percentile of a type's latency must stay under this.
    uint32_t (*latency_limit_s)(size_t type);

    // Only for a run of groups. It adds every finding except "events".
    void (*judge_groups)(struct verdict *verdict, const struct summary *summary);
    // Adds the finding "reconciliation". Not called for a simulated run.
    void (*judge_reconciliation)(struct verdict *verdict, const struct summary *summary);
    // Adds its own findings on whether the run is sound. May be NULL.
    void (*judge_soundness)(struct verdict *verdict, const struct summary *summary);
    // Says what a reconciliation that passed has confirmed: a clause without a full stop.
    void (*describe_reconciliation)(const struct summary *summary, struct text *clause);
    // For lost_commits_of. NULL if the workload's commits are not reconciled.
    void (*count_lost_commits)(const struct summary *summary, struct lost_commits *lost);
    // Adds the findings that decide whether the run conforms.
    void (*judge_conformance)(struct verdict *verdict, const struct summary *summary);
    // Adds its own keys to the otherwise complete result.json.
    void (*add_result_keys)(json_t *root, const struct summary *summary);
};

// The workload's own throughput figure, such as NOPM. NULL if the workload just uses tps.
const struct figure_row *workload_own_throughput(const struct workload_rules *workload);
// The leading throughput of a span: "2,880" or "at least 12.5", and "0" if it has no time.
struct short_text workload_throughput_text(const struct workload_rules *workload,
                                           const struct span *span);
// Converts the leading types' transactions a second to the workload's unit, such as NOPM.
struct short_text workload_rate_text(const struct workload_rules *workload, double leading_tps);
