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
    const char *meaning; // a sentence that explains the name
};

// A workload's own words and blocks in a run's report. The `add_` functions may be NULL.
struct workload_report {
    const char *origin;             // where the workload comes from: "Derived from TPC-C"
    const char *efficiency_meaning; // follows the efficiency's percentage: "of 12.86 per warehouse"
    const char *outcomes_note;      // a sentence under the table of outcomes
    // Describes the run's settings, as in "standard pacing, pipelined SQL, repeatable-read".
    const char *(*describe_settings)(const struct summary *summary, struct arena *arena);
    // Says what kind of run this is if its settings keep it from meeting the standard. Returns NULL
    // if the run was set up to meet the standard.
    const struct run_kind *(*other_kind_of_run)(const struct summary *summary);
    // These two add the workload's own charts and notes after the common charts of latency.
    void (*add_transaction_charts)(struct document *document, const struct summary *summary);
    void (*add_transaction_notes)(struct document *document, const struct summary *summary);
    // Facts about the data in the database, and about how inputs were drawn.
    void (*add_data_facts)(struct table *facts, const struct summary *summary);
    void (*add_input_facts)(struct table *facts, const struct summary *summary);
};

struct workload_rules {
    // The throughput figure that the workload's reports open with: tps_row, or one of
    // `own_figures`.
    const struct figure_row *throughput;
    // Figures that only this workload has; ends with NULL, or is NULL.
    const struct figure_row *const *own_figures;
    // The next two fields name the transactions that `throughput` counts, as a JSON key and for
    // people.
    const char *leading_key;   // "new_orders"
    const char *leading_title; // "New-Order"

    const struct workload_report *report;
    const char *disclaimer; // to be shown wherever figures appear; or NULL
    // The ways in which every run deviates from the standard, as one clause. NULL if the workload
    // has no standard; then latency_limit_s and judge_conformance are NULL too.
    const char *standing_deviations;

    // Returns the run's throughput in percent of the most that the workload's standard allows.
    // Returns NAN for a run that was not paced as that standard says.
    double (*efficiency)(const struct summary *summary);
    // Returns the standard's limit on the 90th percentile of this transaction type's latency.
    uint32_t (*latency_limit_s)(size_t type);

    // Only the rules for a run of several groups set this. It adds every finding except "events".
    void (*judge_groups)(struct verdict *verdict, const struct summary *summary);
    // Adds the finding "reconciliation": whether the database holds the commits that it
    // acknowledged. It is not called for a simulated run.
    void (*judge_reconciliation)(struct verdict *verdict, const struct summary *summary);
    // Adds the workload's own findings on whether the run is sound. It may be NULL.
    void (*judge_soundness)(struct verdict *verdict, const struct summary *summary);
    // Says what a reconciliation that passed has confirmed: a clause without a full stop.
    void (*describe_reconciliation)(const struct summary *summary, struct text *clause);
    // Counts the acknowledged commits that the database no longer has, for lost_commits_of. It is
    // NULL if the workload does not check its commits against the database.
    void (*count_lost_commits)(const struct summary *summary, struct lost_commits *lost);
    // Adds the findings that decide whether the run conforms.
    void (*judge_conformance)(struct verdict *verdict, const struct summary *summary);
    // Adds the workload's own keys to result.json, after all the common ones.
    void (*add_result_keys)(json_t *root, const struct summary *summary);
};

// The workload's own throughput figure, such as NOPM. NULL if the workload just uses tps.
const struct figure_row *workload_own_throughput(const struct workload_rules *workload);
// Formats the workload's main throughput over a span of time, as in "2,880" or "at least 12.5". A
// span of no length gives "0".
struct short_text workload_throughput_text(const struct workload_rules *workload,
                                           const struct span *span);
// Formats a throughput in the workload's own unit, such as NOPM. `leading_tps` is the number of
// transactions a second of the types that this unit counts.
struct short_text workload_rate_text(const struct workload_rules *workload, double leading_tps);
