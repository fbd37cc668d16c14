// What a run has done so far, gathered from its journal records for the views and the metrics.
// No clocks and no output. One thread at a time.
#pragma once

#include "common/measure/interval.h"
#include "common/tpcc/tpcc.h"
#include "journal.pb-c.h"

enum {
    RECENT_SECONDS = 10,
    CHART_SECONDS = 1024,
};

enum run_phase {
    PHASE_STARTING,
    PHASE_WARMUP,
    PHASE_MEASURING,
    PHASE_DRAINING,
    PHASE_FINISHED,
};

struct agent_progress {
    const Pb__AgentPlan *plan;
    Pb__AgentStatus status; // without its loops and its time split
    bool lost;
    uint64_t endpoints_out; // a bit for each endpoint with an outage under way
};

struct run_progress {
    Pb__Header *header;
    int64_t at_ns;
    int64_t end_ns; // of the measured interval, which a stop brings forward
    bool finished;
    struct agent_progress *agents; // header->n_agents of them

    uint32_t seconds;                      // merged so far
    uint64_t new_orders[CHART_SECONDS];    // completed in second s, at s % CHART_SECONDS
    struct interval *whole_run;            // every tally is among its unmeasured ones
    struct tally phase[TRANSACTION_TYPES]; // the warm-up; once that is over, the measured ones
    bool phase_is_measured;
};

// The header is copied.
struct run_progress *run_progress_new(const Pb__Header *header);
void run_progress_free(struct run_progress *progress);

void run_progress_add(struct run_progress *progress, const Pb__Record *record);
void run_progress_set_status(struct run_progress *progress, const Pb__AgentStatus *status);

struct phase_progress {
    enum run_phase phase;
    int64_t length_ns; // for the drain, its limit; 0 while starting and when finished
    int64_t left_ns;
};

struct phase_progress run_progress_phase(const struct run_progress *progress);
const char *run_phase_name(enum run_phase phase);

// Each is NAN while there is nothing to base it on.
double run_progress_recent_nopm(const struct run_progress *progress);
double run_progress_measured_nopm(const struct run_progress *progress);
// Of the measured interval so far. Also NAN unless the run is paced as the standard says.
double run_progress_efficiency(const struct run_progress *progress);

// Over all transaction types, since the start of the run.
Pb__Outcomes run_progress_outcomes(const struct run_progress *progress);

struct agent_counts {
    size_t lost;
    size_t in_outage; // among those not lost
};

struct agent_counts run_progress_agent_counts(const struct run_progress *progress);
