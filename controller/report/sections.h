// The sections of a run's document, in their order, and what they share. For this folder only.
#pragma once

#include "common/cli/options.h"
#include "controller/figures/timeline.h"
#include "controller/render/document.h"
#include "controller/verdict/verdict.h"

struct report {
    const struct summary *summary;
    struct verdict verdict;
    struct option_list rules; // those of --require
    bool is_brief;            // the default text summary: no --verbose, Markdown or page
    const struct workload_rules *workload;
    struct timeline timeline; // only a page needs it; otherwise {0}
    struct chart time_chart;  // the run's seconds with their marks, set by sections_transactions
    const char *group_name;   // set while the summary is that of one of several groups
    struct document *document;
    struct arena *arena; // the document's
};

// The answer, whatever went wrong, and what was run.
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

// What went wrong, as a list under a summary's heading.
void sections_summary_problems(struct report *report);
// Whether that list has a failure, a warning or a missed requirement.
bool sections_has_problems(const struct report *report);
// Short sentences, each after a space, on how the setup qualifies the figures. The default summary
// has them in place of the warnings and notes that would be the same in every such run.
const char *sections_setup_notes(struct report *report);
// Parts of a page's opening: one box for all missed requirements, one for the verdict, and the
// problems, which the verdict lists under its box.
void sections_page_requirements(struct report *report);
void sections_page_verdict(struct report *report);
void sections_page_problems(struct report *report);
// NULL for a run that met its workload's standard, or that was set up to meet it.
const struct run_kind *sections_kind_of_run(const struct report *report);
enum tone sections_finding_tone(enum finding_status status);

// Lists the largest causes of slowness, if the diagnosis finds any.
void sections_diagnosis(struct report *report, size_t most_causes);
// Labels the longest stalls and dips with their causes.
void sections_mark_causes(struct report *report, struct chart *chart);

// Parts of those sections, for a run with events.
// On a page the first event gets a box, unless a failover has taken it.
void sections_event_sentences(struct report *report, bool is_box_taken);
// Needs room for a mark for each event, and returns how many it made.
size_t sections_mark_events(const struct summary *summary, struct mark *marks);

// Parts of those sections, only for a run with named groups.
void sections_group_tiles(struct report *report);
void sections_group_table(struct report *report);
void sections_groups_over_time(struct report *report);
// A run with a single group reads like a plain run, so this returns the report of that group. For
// any other run it returns a copy of `report`.
struct report sections_only_group(const struct report *report);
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
// Adds cells with the count, and the mean, percentiles and maximum in milliseconds. The figure's
// own `statistic` is ignored.
void sections_add_latency_cells(struct table *table, struct figure figure, const struct span *span);
// The throughput, p50, p90, p99, maximum and failures.
void sections_add_span_cells(struct table *table, const struct span *span, size_t scope);
void sections_latency_over_time(struct report *report, size_t scope, bool half_width);
// Adds a note on how many transactions are still open, and how long they have waited, if any are.
void sections_add_ages(struct document *document, const char *what, const struct spread *ages_us);
// Names and values in two columns, folded under a title; nothing if there are none.
void sections_add_settings(struct document *document, const char *title,
                           Pb__Setting *const *settings, size_t count);
