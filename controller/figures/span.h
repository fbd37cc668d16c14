// What the transactions did in a span of time: the measured interval, a window, a stage, a batch of
// seconds, or several runs together. Every figure is computed from one of these.
//
// A span has the latencies of all transactions that were open at any moment in it, whenever they
// ended, and it has the share of their work that lay inside it. So it must be given the seconds
// that follow it, too.
#pragma once

#include "common/measure/interval.h"
#include "run.pb-c.h"

struct summary;

// As a `type` argument, this stands for all transaction types together. So does any other index
// that is neither a type's nor a group's.
#define ALL_TYPES SIZE_MAX

struct span_type {
    // The span's latencies and outcomes. The outcomes and the sums of the latency's parts come only
    // from the tallies that span_counts accepts.
    struct tally measured;
    // The completed transactions that agents flagged as measured. Only their inputs are counted in
    // InputCounts.
    uint64_t inputs_counted;
    double work;         // completed transactions; one that crosses an end counts in proportion
    double carried_work; // `work` minus the transactions that ended in the span's seconds
    uint64_t uncredited; // transactions whose share of `work` is unknown
    // How many of the transactions in measured.undone_us had begun before they were given up.
    uint64_t abandoned;
    // The count, sum and maximum of the latencies that belong to the span but cannot be split into
    // parts, such as database time. That happens when only some transactions of a tally belong to
    // the span.
    struct spread unsplit_us;
    // Set only by span_add: the total time, over the spans added, in which this entry's group of
    // clients was running.
    double summed_s;
};

struct span {
    // Whoever created the span sets the fields from here to `summary`, and keeps them up to date.
    int64_t from_ns;
    int64_t until_ns;
    // The span consists of whole seconds, and takes their tallies whether or not agents flagged
    // them as measured.
    bool is_window;
    // If set, the latencies of transactions that end after this span are left to the next span.
    // This span still gets its share of their work.
    bool leaves_later_endings;
    double seconds; // the length of the part of the span that has been recorded
    // Some agent never reported how its last transactions ended, so the figures are only lower
    // bounds.
    bool is_cut;
    // The run's summary if this span is its measured interval, and otherwise NULL.
    const struct summary *summary;

    const Pb__Workload *workload;
    bool is_sum; // The span is a sum of other spans, so from_ns and until_ns mean nothing.
    // The span's completed transactions of the types that the run's throughput counts.
    uint64_t leading_count;
    // The number of transaction types, or 0 if the span keeps only the total of all types.
    size_t type_count;
    // The number of groups, or 0 if the span keeps only the total of all types.
    size_t group_count;
    // An entry for each transaction type, then one for all types together, then one for each group.
    struct span_type types[];
};

// `workload` must outlive the span. Unless `by_type` is set, the span keeps only the total of all
// transaction types.
struct span *span_new(const Pb__Workload *workload, bool by_type, int64_t from_ns,
                      int64_t until_ns);
// `span` may be NULL.
void span_free(struct span *span);

void span_add_second(struct span *span, const Pb__Interval *interval);
// Adds another run's span to `to`, including its length. Both must have the same transaction types,
// unless `to` keeps only the total of all types.
void span_add(struct span *to, const struct span *from);

const struct span_type *span_type(const struct span *span, size_t type);
// The span's length in seconds. For a group or one of its types, only the time in which that group
// was running counts.
double span_seconds(const struct span *span, size_t type);
// Adds a tally of transactions that were due in a phase of an event; see PhaseFigures in
// interval.proto.
void span_add_due(struct span *span, const Pb__Tally *tally);
// Adds the transactions of a span that lies within this one, without changing this one's length.
// Both must have the same types and groups.
void span_add_part(struct span *to, const struct span *part);
// Whether any of that second lies in the span.
bool span_covers_second(const struct span *span, uint32_t second);
// Whether the outcomes in `tally`, whose transactions ended in `second`, count among the span's
// outcomes.
bool span_counts(const struct span *span, uint32_t second, const Pb__Tally *tally);
// For a tally whose outcomes do not count in the span: adds to `latency_us` those of its
// transactions that were open during the span all the same.
void span_select_crossing(const struct span *span, uint32_t second, const Pb__Tally *tally,
                          struct histogram *latency_us);
