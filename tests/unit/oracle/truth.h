// The figures as docs/reference/figures.md defines them, worked out from the list of every
// transaction by sorting and summing. Nothing here may use the product's figures, tallies or
// histograms.
#pragma once

#include "tests/unit/oracle/model.h"

#define EVERY_TYPE UINT32_MAX

// The stated error of a percentile, and of whatever is cut at the end of a window or a stage.
#define STATED_ERROR 0.001

struct true_span {
    const struct scenario *scenario;
    const struct transaction_list *transactions;
    enum span_kind {
        SPAN_INTERVAL,
        SPAN_WINDOW,
        SPAN_STAGE,
    } kind;
    int64_t from_ns, until_ns; // equal if a stop left nothing of it
    // Work may have come due after its end, so that the journal tells only to the stated error
    // which transactions are its own.
    bool has_edge;
};

struct true_span truth_interval(const struct scenario *scenario,
                                const struct transaction_list *transactions);
// These two are parts of the same run as the interval. Stages count from 0.
struct true_span truth_window(const struct true_span *interval, uint32_t from_s, uint32_t to_s);
struct true_span truth_stage(const struct true_span *interval, uint32_t stage);

// Both ends are NAN if there is no such figure.
struct range {
    double low, high;
};

// The true bounds of a figure: `least` counts undone work at its age, and `most` counts it as
// infinitely late. Each is itself a range only where the stated error leaves open which
// transactions belong to the span.
struct true_value {
    struct range least, most;
    bool may_be_absent; // no transaction is certain to give it a sample
};

struct true_counts {
    uint64_t completed, abandoned, never_begun; // that were open in the span
    uint64_t doubtful;                          // of those; they are at its edge
    uint64_t abandoned_later;                   // they came due after the span's end
    uint64_t crossing;                          // completed, with only some of their work in it
    double shortest_us;                         // of the completed ones
};

// Counts the span's transactions of one type. Those that never began have no type, so they are
// included for every type.
struct true_counts truth_counts(const struct true_span *span, uint32_t type);

// Abandoned transactions count with the share that they turn out to have.
double truth_tps(const struct true_span *span, uint32_t type);
double truth_nopm(const struct true_span *span);
// An abandoned transaction may or may not have failed.
struct true_value truth_failed(const struct true_span *span, uint32_t type, bool as_percent);

enum timing {
    TIMING_LATENCY,
    TIMING_DATABASE,
    TIMING_CONNECT,
    TIMING_CONNECTION_WAIT,
    TIMING_FIRST_COMMAND,
    TIMING_SECOND_COMMAND,
    TIMINGS,
};

// Microseconds in rising order. An undone transaction's latency is its age in the first list, and
// infinite in the second. So is the connection wait of one that never began. The other timings are
// those of the transactions that began, as they turn out.
struct true_sample {
    size_t count, doubtful;
    struct true_time {
        double us;
        bool is_doubtful;
    } * least, *most;
};

// Collects one timing of the span's transactions. The product may assign those that never began to
// any type. So for a single type, `dealt` says how many it assigned, and all of them count with the
// age of the oldest.
struct true_sample truth_sample(const struct true_span *span, uint32_t type, enum timing timing,
                                uint64_t dealt);
void truth_sample_fini(struct true_sample *sample);
// The percentile in thousandths, so 1000 is the maximum; or the mean for 0.
struct true_value truth_statistic(const struct true_sample *sample, uint32_t per_mille);
