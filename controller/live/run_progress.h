// What the screen and the metrics show: a run's figures, with the time and the agents' statuses,
// which change more often than the journal does. Nothing here reads a clock or prints.
#pragma once

#include "common/base/text.h"
#include "controller/figures/summary.h"
#include "controller/live/canvas.h"

struct run_progress {
    const struct summary *summary; // its `header` is NULL only while the connections are logging in
    int64_t at_ns;                 // the time since the run's start; negative before it
    Pb__AgentStatus *statuses;     // for each agent, without its loops and its time split
    uint32_t *reported_seconds;    // for each agent, how many of the run's seconds it has reported
    uint32_t logins;               // how many connections have logged in so far, before the run
    uint32_t planned_logins;
};

enum run_phase {
    PHASE_STARTING,
    PHASE_WARMUP,
    PHASE_MEASURING,
    PHASE_DRAINING,
    PHASE_FINISHED,
};

struct phase_progress {
    enum run_phase phase;
    // While draining, this is the longest that the drain may take. It is 0 while starting and when
    // finished.
    int64_t length_ns;
    int64_t left_ns;
    // With --transactions the length is only an estimate, which is 0 until the first transaction is
    // done.
    bool is_estimate;
};

struct phase_progress run_progress_phase(const struct run_progress *progress);
const char *run_phase_name(enum run_phase phase);

// A run's progress for a person: a display_source whose state is a struct run_progress.
void run_screen_draw(const void *state, struct canvas *canvas);
// Writes the progress line for a time in which no second of the run was recorded, so the line has
// no figures. It stays empty while the connections log in, because that is logged separately.
void run_screen_describe(const void *state, struct text *line);
// Writes the progress line with the figures of `period`, which is a number of whole seconds that
// ends with the latest one.
void run_describe_period(const struct run_progress *progress, const struct span *period,
                         struct text *line);

// Like run_describe_period, but in the format of pgbench's --progress.
void run_describe_as_pgbench(const struct summary *summary, const struct span *period,
                             bool has_unix_time, struct text *line);

// A run's progress in Prometheus's text format. docs/reference/monitoring.md lists the metrics.
#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

void metrics_write(const struct run_progress *progress, struct text *out);
