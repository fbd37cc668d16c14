// The latencies that rules judge. A transaction still open at the end of the measured interval
// takes at least its age. It counts at that age if it is older than the figure of the completed
// ones, so it can raise a figure and never lower it. So does one that was open at the start,
// and one that was skipped.
#pragma once

#include "common/base/text.h"
#include "controller/figures/summary.h"

struct latency_sample {
    const struct histogram *completed_us;
    const struct histogram *open_us[3]; // those known only by their age; the unused ones are NULL
    uint64_t skipped;
    uint64_t left_behind; // open at the end, if a rate was not kept up with
};

// Until the answer, or for a deferred type until the commit. One past the last type is all of them.
struct latency_sample latency_until_done(const struct summary *summary, size_t type);
// What the user waited for. A deferred transaction that is open has already been queued.
struct latency_sample latency_until_response(const struct summary *summary, size_t type);

struct latency_sample latency_of_stage(const struct stage_summary *stage);

struct latency_bound {
    double us;     // 0 for an empty sample
    bool at_least; // open transactions raised it
};

struct latency_bound latency_bound_mean(struct latency_sample sample);
// 100 gives the maximum.
struct latency_bound latency_bound_percentile(struct latency_sample sample, double percent);
// Whether the skipped ones alone fill the tail beyond the percentile. They are skipped at about the
// latency limit, so their ages seldom raise it, though they were never served.
bool latency_tail_was_skipped(struct latency_sample sample, double percent);
// The percentile, marked "at least" also if they and those left behind fill it.
struct latency_bound latency_bound_shown(struct latency_sample sample, double percent);
// "55.1 ms" or "at least 7.00 s".
struct short_text latency_bound_text(struct latency_bound bound);
// "55.1 ms", ">7.00 s", or "-" for an empty sample.
struct short_text latency_bound_cell(struct latency_bound bound);

// The 90th percentile against a limit that it must stay under.
struct p90_evidence {
    struct latency_bound p90;
    uint64_t count; // the transactions behind it
    uint64_t slow;  // those that reach the limit
};

struct p90_evidence latency_bound_p90(struct latency_sample sample, uint32_t limit_s);
