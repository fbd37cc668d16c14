// The figures of a run with a rate: what was offered against what was achieved, over the measured
// interval, in each stage and along each ramp.
#pragma once

#include "controller/figures/span.h"
#include "controller/figures/steadiness.h"

enum {
    TOLERATED_SHORTFALL_PERCENT = 1
};

// The offered and the achieved load in one period: the whole measured interval (or the window that
// replaces it), one stage, or one part of a ramp.
struct rate_span {
    int64_t start_ns;
    int64_t end_ns; // the period's end, or the end of its recorded part
    double offered_tps;
    double unoffered_tps; // the part of the rate that lost agents no longer offered
    double tps;
    uint64_t due;
    Pb__Outcomes outcomes;
    double work; // transactions completed; one that crosses an end counts in proportion
    // The total time for which the completed transactions held a connection.
    double busy_us;
    // The number of seconds in which some agent's event loop had no time to spare.
    uint32_t saturated_seconds;
    // The number of transactions that were due but not served at the period's end, including those
    // due before its start. It is 0 for the whole measured interval.
    uint64_t waiting;
    // In a run of --transactions, the number that were still unfinished when their schedule ran
    // out.
    uint64_t overdue;
    // The number of transactions that the warm-up left waiting at the period's start. It is set
    // only for the whole measured interval.
    uint64_t inherited;
    // Whether the database kept up with the rate: the work left undone was within the tolerated
    // share of what was due, plus what is normally in flight. Failed transactions count as served.
    bool kept_up;
    // `inherited` alone already exceeded the tolerance that `kept_up` allows.
    bool began_behind;
};

struct stage_summary {
    // The stage's number in the schedule, from 1. It may differ from its position in the array,
    // because a window leaves out the stages that it does not touch.
    uint32_t number;
    const Pb__RateStage *plan;
    int64_t until_ns; // its planned end
    struct rate_span span;
    // Tracks whether the throughput of the catalog's leading types drifted during the stage.
    struct steadiness steadiness;
    struct span *figures; // The stage's figures, for all transaction types together.
};

enum {
    CURVE_POINTS_PER_RAMP = 20,
    KNEE_LATENCY_FACTOR = 2,
};

// One point of the curve of latency against throughput. It covers a part of a ramp, which is a
// stage whose rate changes steadily. Its latencies are those of the completed transactions.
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
    // The number of transactions that were due and had not ended after the latest second.
    uint64_t waiting;
    // The ages of the transactions that never began, at the moment when the load ended.
    struct histogram backlog_us;
    // The number of stages begun so far. It is 0 for a rate without stages.
    size_t stage_count;
    struct stage_summary *stages;
    size_t point_count;
    struct curve_point *points; // in order of time

    struct histogram point_us; // The latencies of the latest point of the curve.
    int64_t point_until_ns;
    // Like `waiting`, but it goes on counting the transactions that were given up unstarted when
    // the load ended.
    uint64_t unserved;
};

// Only summary.c calls these four functions. offered_new returns NULL for a run without a rate, and
// offered_free accepts NULL.
struct offered *offered_new(const struct summary *summary);
void offered_free(struct offered *offered);
void offered_add_second(struct summary *summary, const Pb__Interval *interval);
void offered_derive(struct summary *summary);

// The count of completed transactions to compare with the count that was due. If the database fell
// behind, only the work done within the span counts, because transactions that finished after its
// end came too late.
uint64_t offered_completed(const struct rate_span *span);

// Whether the queue in the measured interval was only left over from the warm-up. If so, the
// database kept up with the interval's own load, and more connections are not the remedy.
bool offered_queue_is_inherited(const struct summary *summary);

// The rate that the schedule offered in that second, without the share of lost agents. If the load
// ended within the second, it is the rate before that end.
double offered_tps_in_second(const struct summary *summary, uint32_t second);
// The number of the stage at that moment, counted from 1. It is 0 outside the stages, after a stop,
// and in a run without stages.
uint32_t offered_stage_number(const struct summary *summary, int64_t at_ns);
// The number of transactions that are due and not ended after that second, given their number
// before it.
uint64_t offered_waiting_after(uint64_t waiting, const Pb__Interval *interval);
