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
    double unoffered_tps; // the shares of lost agents, from their last report on
    double tps;
    uint64_t due;
    Pb__Outcomes outcomes;
    double work;                // completed inside it, as in a span
    double busy_us;             // for which the completed ones held a connection, in all
    uint32_t saturated_seconds; // in which an agent's loop had no time to spare
    uint64_t waiting;   // due and not run by its end, earlier ones too; 0 for the whole interval
    uint64_t overdue;   // in a counted run: still undone when their schedule ran out
    uint64_t inherited; // due and not ended when it began; only of the whole interval
    // No more than the tolerated share of the due ones stayed undone, waiting or overdue, beyond
    // those that are always under way. A transaction that failed was not left undone.
    bool kept_up;
    bool began_behind; // it inherited more than that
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
    // Of its ramp's points that kept up, the one with the most throughput for each unit of median
    // latency. Only if the ramp went beyond it, to where it fell behind or that latency doubled.
    bool is_knee;
};

struct offered {
    struct rate_span measured;
    uint64_t whole_run_due;
    uint32_t offering_seconds;   // up to the last in which a counted run had more to offer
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

// Whether the measured interval's queue is only what it inherited, so that more connections would
// not have been needed for its own load.
bool offered_queue_is_inherited(const struct summary *summary);

// What the schedule offered in that second, or in its part before the load ended.
double offered_tps_in_second(const struct summary *summary, uint32_t second);
// From 1. 0 outside the stages, after a stop, and in a run without stages.
uint32_t offered_stage_number(const struct summary *summary, int64_t at_ns);
// How many are due and not ended after that second, from how many were before it.
uint64_t offered_waiting_after(uint64_t waiting, const Pb__Interval *interval);
