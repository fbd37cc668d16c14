// The sections of a run's document, in their order, and what they share. For this folder only.
#pragma once

#include "common/cli/options.h"
#include "controller/figures/timeline.h"
#include "controller/render/document.h"
#include "controller/verdict/verdict.h"

struct report {
    const struct summary *summary;
    struct verdict verdict;
    struct option_list rules; // the user's
    const struct workload_rules *workload;
    struct timeline timeline; // only a page needs it; otherwise {0}
    struct chart time_chart;  // the run's seconds with their marks, set by sections_transactions
    const char *group_name;   // set while the summary is that of one of several groups
    struct document *document;
    struct arena *arena; // the document's
};

// What was run, its leading figures and its verdict.
void sections_head(struct report *report);
// The figures before, during and after each event. Nothing for a run without events.
void sections_events(struct report *report);
// Each stage's figures, and each ramp's curve and knee. Nothing for a run without stages.
void sections_stages(struct report *report);
// Throughput and latency over time, each transaction type, and where the time went.
void sections_transactions(struct report *report);
// How stale each replica was. Nothing for a run without replicas.
void sections_replicas(struct report *report);
// The agents.
void sections_fleet(struct report *report);
// The endpoints, and what the servers behind them did.
void sections_server(struct report *report);
// The findings, the user's rules, how to run the same again, and the disclaimer.
void sections_verdict(struct report *report);

// Part of the head: why the run was slow. Nothing for a healthy run.
void sections_diagnosis(struct report *report);
// Labels the longest stalls and dips with their causes.
void sections_mark_causes(struct report *report, struct chart *chart);

// Parts of those sections, for a run with events.
void sections_event_sentences(struct report *report);
// Needs room for a mark for each event, and returns how many it made.
size_t sections_mark_events(const struct summary *summary, struct mark *marks);

// Parts of those sections, only for a run with named groups.
void sections_group_tiles(struct report *report);
void sections_group_table(struct report *report);
void sections_groups_over_time(struct report *report);
// Gives `add` a report of each group, as if that had run alone. A plain run is its own only group.
void sections_for_each_group(struct report *report, void (*add)(struct report *own));

// Parts of those sections, only for a run with a rate.
void sections_rate_paragraph(struct report *report);
void sections_rate_tiles(struct report *report);
void sections_rate_over_time(struct report *report);
void sections_mark_stages(struct report *report, struct chart *chart);

// The late transactions, and what became of the due ones. Nothing without a limit or a rate.
void sections_accounts(struct report *report);
// Each type's commands with their latencies; nothing where the catalog lists none.
void sections_commands(struct report *report);
// The title of a column that counts the leading types' transactions.
const char *sections_leading_column(struct report *report);
// The count, then in milliseconds the named statistics of those times. It sets the statistic.
void sections_add_latency_cells(struct table *table, struct figure figure, const struct span *span);
// The throughput, p50, p90, p99, maximum and failures.
void sections_add_span_cells(struct table *table, const struct span *span, size_t scope);
void sections_latency_over_time(struct report *report, size_t scope, bool half_width);
// A note with their number and ages; nothing if there are none.
void sections_add_ages(struct document *document, const char *what, const struct spread *ages_us);
// Names and values in two columns, folded under a title; nothing if there are none.
void sections_add_settings(struct document *document, const char *title,
                           Pb__Setting *const *settings, size_t count);
