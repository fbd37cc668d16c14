// Has an agent read each server's statistics every few seconds of a run. Times count from the
// start.
#pragma once

#include "common/base/bounds.h"
#include "controller/run/testbed.h"

struct sampler {
    const struct testbed *testbed;
    bool keeps_connections; // not if a connection of the run may need the place after an outage
    int64_t period_ns;
    int64_t next_ns;
    struct {
        uint64_t task_id;
        int64_t asked_ns;
        bool awaited;
    } endpoints[MAX_ENDPOINTS];
};

void sampler_init(struct sampler *sampler, const struct testbed *testbed, uint32_t run_connections,
                  int64_t run_ns);
// Asks for the samples that are due.
void sampler_poll(struct sampler *sampler, int64_t now_ns);
// Whether the result is a sample; then `sample` points into it. A failed one is only a gap.
bool sampler_take(struct sampler *sampler, int64_t now_ns, const Pb__TaskResult *result,
                  Pb__ServerSample *sample);
