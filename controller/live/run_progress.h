// What the screen and the metrics show: a run's figures, with the time and the agents' statuses,
// which change more often than the journal does. No clocks and no output.
#pragma once

#include "common/base/text.h"
#include "controller/figures/summary.h"
#include "controller/live/canvas.h"

struct run_progress {
    const struct summary *summary; // with its Header, except while logins are shown
    int64_t at_ns;                 // negative before the start
    Pb__AgentStatus *statuses;     // for each agent, without its loops and its time split
    uint32_t *reported_seconds;    // for each agent
    uint32_t logins;               // so far, before the run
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
    int64_t length_ns; // for the drain, its limit; 0 while starting and when finished
    int64_t left_ns;
    bool is_estimate; // with --transactions; the length is 0 until the first one is done
};

struct phase_progress run_progress_phase(const struct run_progress *progress);
const char *run_phase_name(enum run_phase phase);

// A run's progress for a person: a display_source whose state is a struct run_progress.
void run_screen_draw(const void *state, struct canvas *canvas);
// The line for a time in which no second was recorded, so it has no figures. It is empty
// during the logins, which the preflight logs.
void run_screen_describe(const void *state, struct text *line);
// The line for a period of whole seconds that ends with the latest one.
void run_describe_period(const struct run_progress *progress, const struct span *period,
                         struct text *line);

// The same in pgbench's words.
void run_describe_as_pgbench(const struct summary *summary, const struct span *period,
                             bool has_unix_time, struct text *line);

// A run's progress in Prometheus's text format. docs/reference/monitoring.md lists the metrics.
#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

void metrics_write(const struct run_progress *progress, struct text *out);
