// The figures and phrases that a run's screen and its progress line share.
#pragma once

#include "controller/live/run_progress.h"

enum {
    RECENT_SECONDS = 10
};

// How long the agent has not reported. Returns 0 unless that is three seconds or more.
int64_t run_silence_ns(const struct run_progress *progress, size_t agent);

// The figures are not updated until every agent has reported a second. This names the agents that
// are overdue, or returns false if none is.
bool run_describe_wait(const struct run_progress *progress, struct text *line, const char *prefix);

// Returns the part of the run whose figures the screen shows: the warm-up at first, then the
// measured interval.
const struct span *run_shown_span(const struct summary *summary);
// Formats a latency for a table cell, as in "55.1 ms", ">7.00 s" for a lower bound, or "-" if there
// is none.
struct short_text run_latency_cell(const struct span *span, size_t type, double statistic);

// How many seconds the recent throughput is averaged over. While nothing completes, it covers only
// those seconds, so that the throughput drops to zero at once.
uint32_t run_recent_seconds(const struct summary *summary);
// The mean offered rate over the latest `seconds`.
double run_recent_offered_tps(const struct summary *summary, uint32_t seconds);

// Returns the prefix and the current stage of --rate, as in "stage 2 of 5". The text is empty while
// no stage is running.
struct short_text run_stage_text(const struct run_progress *progress, const char *prefix);

uint64_t run_errors_among(const Pb__Outcomes *outcomes);

struct short_text run_time_note(struct phase_progress phase);
