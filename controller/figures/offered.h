// The figures of a run with a rate: what was offered against what was achieved, over the measured
// interval, in each stage and along each ramp.
#pragma once

#include "controller/figures/span.h"
#include "controller/figures/steadiness.h"

enum {
    TOLERATED_SHORTFALL_PERCENT = 1
};

// A period of the measured interval, or of the window.
struct rate_span {
    int64_t start_ns;
    int64_t end_ns; // as far as it was recorded
    double offered_tps;
    double unoffered_tps; // the part of the rate that lost agents no longer offered
    double tps;
    uint64_t due;
    Pb__Outcomes outcomes;
    double work;    // transactions completed; one that crosses an end counts in proportion
    double busy_us; // for which the completed ones held a connection, in all
    uint32_t saturated_seconds; // in which an agent's loop had no time to spare
    // The queue at its end, including work that was due earlier. It is 0 for the whole measured
    // interval.
    uint64_t waiting;
    uint64_t overdue; // in a counted run: still undone when their schedule ran out
    // The queue at its start, left by the warm-up. It is set only for the whole measured interval.
    uint64_t inherited;
    // Whether the database kept up with the rate: the work left undone was within the tolerated
    // share of what was due, plus what is normally in flight. Failed transactions count as served.
    bool kept_up;
    bool began_behind; // the queue at its start already exceeded that tolerance
};

struct stage_summary {
    uint32_t number; // from 1; a window leaves out the stages that it does not touch
    const Pb__RateStage *plan;
    int64_t until_ns; // its planned end
    struct rate_span span;
    struct steadiness steadiness; // of the leading types
    struct span *figures;         // over all types
};

enum {
    CURVE_POINTS_PER_RAMP = 20,
    KNEE_LATENCY_FACTOR = 2,
};

// A part of a ramp. Its latencies are those of the completed transactions.
struct curve_point {
    uint32_t stage_number;
    struct rate_span span;
    uint64_t p50_us, p99_us;
    // The knee of the ramp: among the points that kept up, the one with the highest throughput
    // divided by median latency (Kleinrock's power). A ramp has a knee only if it went on until the
    // database fell behind or the median doubled.
    bool is_knee;
};

struct offered {
    struct rate_span measured;
    uint64_t whole_run_due;
    // In a run of --transactions, the number of seconds until the last transaction was due.
    uint32_t offering_seconds;
    uint64_t waiting;            // due and not ended, after the latest second
    struct histogram backlog_us; // by its age when the load ended
    size_t stage_count;          // those begun so far; none for a plain rate
    struct stage_summary *stages;
    size_t point_count;
    struct curve_point *points; // in order of time

    struct histogram point_us; // of the latest point
    int64_t point_until_ns;
    uint64_t unserved; // as `waiting`, but with the backlog
};

// For summary.c: NULL for a run without a rate, which offered_free takes too.
struct offered *offered_new(const struct summary *summary);
void offered_free(struct offered *offered);
void offered_add_second(struct summary *summary, const Pb__Interval *interval);
void offered_derive(struct summary *summary);

// The count of completed transactions to set against those that were due. If the database fell
// behind, it is the work done within the span, because what the drain finished came too late.
uint64_t offered_completed(const struct rate_span *span);

// Whether the queue in the measured interval was only left over from the warm-up. If so, the
// database kept up with the interval's own load, and more connections are not the remedy.
bool offered_queue_is_inherited(const struct summary *summary);

// What the schedule offered in that second, or in its part before the load ended.
double offered_tps_in_second(const struct summary *summary, uint32_t second);
// The number of the stage at that moment, counted from 1. It is 0 outside the stages, after a stop,
// and in a run without stages.
uint32_t offered_stage_number(const struct summary *summary, int64_t at_ns);
// The number of transactions that are due and not ended after that second, given their number
// before it.
uint64_t offered_waiting_after(uint64_t waiting, const Pb__Interval *interval);
