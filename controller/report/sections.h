// The sections of a run's document, in their order, and what they share. For this folder only.
#pragma once

#include "common/cli/options.h"
#include "controller/figures/timeline.h"
#include "controller/render/document.h"
#include "controller/verdict/verdict.h"

struct report {
    const struct summary *summary;
    struct verdict verdict;
    struct option_list rules; // the --require rules
    bool is_brief; // true for the default text summary; false with --verbose, Markdown or HTML
    const struct workload_rules *workload;
    struct timeline timeline; // the figures of each second; {0} unless the report is HTML
    // What all charts over time start from: the run's seconds, and marks such as outages.
    // sections_over_time sets it.
    struct chart time_chart;
    const char *group_name; // the group's name, while `summary` covers one of several groups
    struct document *document;
    struct arena *arena; // the arena of `document`
};

// Adds the report's opening: the throughput and the verdict, whatever went wrong, and what was run.
void sections_head(struct report *report);
// The figures before, during and after each event. Nothing for a run without events.
void sections_events(struct report *report);
// Adds the figures of each stage of --rate. For a stage whose rate changes, it adds latency against
// rate, and the point where latency climbs. It adds nothing for a run without stages.
void sections_stages(struct report *report);
// Throughput and latency over time, each transaction type, and where the time went.
void sections_transactions(struct report *report);
// How stale each replica was. Nothing for a run without replicas.
void sections_replicas(struct report *report);
// Adds the figures of each agent.
void sections_fleet(struct report *report);
// The endpoints, and what the servers behind them did.
void sections_server(struct report *report);
// Adds the verdict's findings, the --require rules, how to repeat the run, and the workload's
// disclaimer.
void sections_verdict(struct report *report);

// Sets `time_chart`. On an HTML page it also adds the charts of throughput and latency over time.
void sections_over_time(struct report *report);
// Adds the outages, the hosts that were cut off, the failovers, the stalls and the errors, if any.
void sections_faults(struct report *report);
// Formats a moment of the run as the charts' time axis does.
struct short_text sections_moment(int64_t at_ns);

// Adds the list of what went wrong, which follows the heading of a text or Markdown summary.
void sections_summary_problems(struct report *report);
// Whether the run has a failure, a warning or a missed --require rule to report.
bool sections_has_problems(const struct report *report);
// Returns short sentences, each after a space, on what the setup means for the figures, such as
// that a pooler was in use. The default summary prints them in place of longer warnings that every
// run with that setup would get.
const char *sections_setup_notes(struct report *report);
// Parts of a page's opening: one box for all missed requirements, one for the verdict, and the
// problems, which the verdict lists under its box.
void sections_page_requirements(struct report *report);
void sections_page_verdict(struct report *report);
void sections_page_problems(struct report *report);
// Says what kind of run this is, such as an unpaced one, if its settings keep it from meeting its
// workload's standard. Returns NULL if it met the standard or was set up to.
const struct run_kind *sections_kind_of_run(const struct report *report);
enum tone sections_finding_tone(enum finding_status status);

// Lists the largest causes of slowness, if the diagnosis finds any.
void sections_diagnosis(struct report *report, size_t most_causes);
// Labels the longest stalls and dips with their causes.
void sections_mark_causes(struct report *report, struct chart *chart);

// Adds a few sentences on each of the first events and its effect on the load. On an HTML page the
// first event gets a box, unless `is_box_taken` says that a failover already has that box.
void sections_event_sentences(struct report *report, bool is_box_taken);
// Fills `marks` with chart marks for the run's events, and returns how many it made. `marks` needs
// room for one for each event.
size_t sections_mark_events(const struct summary *summary, struct mark *marks);

// The next three functions add the parts of a report that only a run with named groups has.
void sections_group_tiles(struct report *report);
void sections_group_table(struct report *report);
void sections_groups_over_time(struct report *report);
// A run with a single group reads like a plain run, so this returns the report of that group. For
// any other run it returns a copy of `report`.
struct report sections_only_group(const struct report *report);
// Gives `add` a report of each group, as if that had run alone. A plain run is its own only group.
void sections_for_each_group(struct report *report, void (*add)(struct report *own));

// The next four functions add the parts of a report that only a run with --rate has.
void sections_rate_paragraph(struct report *report);
void sections_rate_tiles(struct report *report);
void sections_rate_over_time(struct report *report);
void sections_mark_stages(struct report *report, struct chart *chart);

// Reports how many transactions exceeded --latency-limit, and what became of those that --rate
// scheduled. It adds nothing without either option.
void sections_accounts(struct report *report);
// Each type's commands with their latencies; nothing where the catalog lists none.
void sections_commands(struct report *report);
// Returns the title for a column that counts the transactions of the run's main throughput, such as
// New-Orders.
const char *sections_leading_column(struct report *report);
// Adds cells with the count, and the mean, percentiles and maximum in milliseconds. The figure's
// own `statistic` is ignored.
void sections_add_latency_cells(struct table *table, struct figure figure, const struct span *span);
// Adds cells with the throughput, the p50, p90, p99 and maximum latency, and the failures in a span
// of time. `scope` selects one transaction type, one group, or all types.
void sections_add_span_cells(struct table *table, const struct span *span, size_t scope);
void sections_latency_over_time(struct report *report, size_t scope, bool half_width);
// Adds a note that begins with `what` and gives the number of transactions in `ages_us`, with the
// mean and the longest time that they had waited. It adds nothing if there are none.
void sections_add_ages(struct document *document, const char *what, const struct spread *ages_us);
// Names and values in two columns, folded under a title; nothing if there are none.
void sections_add_settings(struct document *document, const char *title,
                           Pb__Setting *const *settings, size_t count);
