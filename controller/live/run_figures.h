// The figures and phrases that a run's screen and its progress line share.
#pragma once

#include "controller/live/run_progress.h"

enum {
    RECENT_SECONDS = 10
};

// Since the end of the last second that the agent reported; 0 unless that is notably long.
int64_t run_silence_ns(const struct run_progress *progress, size_t agent);

// The fleet's figures stand still while a second lacks an agent. False if none does.
bool run_describe_wait(const struct run_progress *progress, struct text *line, const char *prefix);

// The warm-up's until the measured interval begins.
const struct span *run_shown_span(const struct summary *summary);
// For a table: "55.1 ms", ">7.00 s" or "-".
struct short_text run_latency_cell(const struct span *span, size_t type, double statistic);

// The seconds that a recent rate covers. During a standstill they are only its own, so that it
// shows at once.
uint32_t run_recent_seconds(const struct summary *summary);
// Over so many of the latest seconds.
double run_recent_offered_tps(const struct summary *summary, uint32_t seconds);

// Empty outside the stages.
struct short_text run_stage_text(const struct run_progress *progress, const char *prefix);

uint64_t run_errors_among(const Pb__Outcomes *outcomes);

struct short_text run_time_note(struct phase_progress phase);
