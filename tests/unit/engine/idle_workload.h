// Hooks for a test's workload that has one transaction type and no state but its recorder.
#pragma once

#include "agent/engine/workload.h"

static inline void *state_new(const struct agent_run *run, const struct pool_layout *pool,
                              struct recorder *recorder)
{
    (void)run;
    (void)pool;
    return recorder;
}

static inline void ignore_state(void *state)
{
    (void)state;
}

static inline void draw(void *state, struct job *job)
{
    (void)state;
    job->type = 0;
}
