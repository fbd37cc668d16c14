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
const struct tally *run_shown_tally(const struct summary *summary, size_t type);

struct short_text run_percentile_text(const struct histogram *histogram, double percent);

// Once transactions were skipped, the completed ones alone would look too good.
struct short_text run_shown_percentile(const struct summary *summary, size_t type, double percent);

// Over the seconds that summary_recent_tps takes.
double run_recent_offered_tps(const struct summary *summary);

// Empty outside the stages.
struct short_text run_stage_text(const struct run_progress *progress, const char *prefix);

uint64_t run_errors_among(const Pb__Outcomes *outcomes);

struct short_text run_time_note(struct phase_progress phase);
