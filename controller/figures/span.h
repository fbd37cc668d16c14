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

// Stands for all types together, as does any other index that is no type and no group.
#define ALL_TYPES SIZE_MAX

struct span_type {
    // The span's latencies and outcomes. The outcomes and the sums of the latency's parts come only
    // from the tallies that span_counts accepts.
    struct tally measured;
    uint64_t inputs_counted; // completed transactions that the input counts cover
    double work;             // completed transactions; one that crosses an end counts in proportion
    double carried_work;     // `work` minus the transactions that ended in the span's seconds
    uint64_t uncredited;     // transactions whose share of `work` is unknown
    uint64_t abandoned;      // the undone transactions that had begun
    // Latencies that belong to the span, but whose parts are unknown, because only some
    // transactions of their tally belong to it.
    struct spread unsplit_us;
    double summed_s; // in a sum of spans: the time in which its group was at work
};

struct span {
    // The owner sets these, and keeps them up to date.
    int64_t from_ns;
    int64_t until_ns;
    // It takes whole seconds, and ignores whether agents flagged a tally as measured.
    bool is_window;
    // Latencies that end after it go only to the next span. It still gets its share of their work.
    bool leaves_later_endings;
    double seconds;                // as far as it was recorded
    bool is_cut;                   // an agent never reported what became of its last work
    const struct summary *summary; // for the figures of a whole run; otherwise NULL

    const Pb__Workload *workload;
    bool is_sum;              // it adds up other spans, so from_ns and until_ns mean nothing
    uint64_t leading_count;   // the counted transactions of the catalog's leading types
    size_t type_count;        // 0 if it keeps the types only together
    size_t group_count;       // 0 without groups, or if it keeps the types only together
    struct span_type types[]; // one for each scope; see catalog_scope_of_group
};

// The workload must outlive it.
struct span *span_new(const Pb__Workload *workload, bool by_type, int64_t from_ns,
                      int64_t until_ns);
// NULL is fine.
void span_free(struct span *span);

void span_add_second(struct span *span, const Pb__Interval *interval);
// Adds another run's span. Unless `to` keeps the types only together, both have the same ones.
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
// Whether the outcomes of a tally of that second are the span's.
bool span_counts(const struct span *span, uint32_t second, const Pb__Tally *tally);
// For a tally whose outcomes do not count in the span: adds to `latency_us` those of its
// transactions that were open during the span all the same.
void span_select_crossing(const struct span *span, uint32_t second, const Pb__Tally *tally,
                          struct histogram *latency_us);
