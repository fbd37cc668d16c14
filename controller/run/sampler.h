// Has one agent sample each server's statistics throughout a run, with one task for each sample.
// Times count from the start of the run.
#pragma once

#include "common/base/bounds.h"
#include "controller/run/testbed.h"
#include "journal.pb-c.h"

struct sampled_endpoint {
    size_t agent;
    uint64_t task_id;
    bool awaited;
    bool counts_sessions;       // true until a sample has brought a count of the sessions
    uint32_t refused_questions; // the statistics queries that the server refused; see SampleServer
    int64_t due_ns;             // when the latest sample requested was due
    int64_t zero_ns;            // the start of the run, on the clock of the agent that was asked
    Pb__ServerIdentity *identity; // the server that answered at this endpoint most recently
    // The sample that read pg_stat_statements at the start of the measured interval.
    Pb__ServerSample *opening;
};

struct sampler {
    const struct testbed *testbed;
    // Whether the sampler stays connected between samples. It does not if the server has no free
    // slot, since the run's own connections need theirs back after an outage.
    bool keeps_connections;
    int64_t start_ns; // the start of the run, on the controller's clock
    int64_t warmup_ns;
    int64_t period_ns;
    struct sampled_endpoint endpoints[MAX_ENDPOINTS];
};

// Whether a connection to each server stays open between its samples.
bool sampler_keeps_connections(const struct testbed *testbed, const Pb__Header *header);
void sampler_init(struct sampler *sampler, const struct testbed *testbed, const Pb__Header *header,
                  int64_t start_ns);
void sampler_fini(struct sampler *sampler);
// Asks for each endpoint's next sample. The final sample is due at `end_ns`.
void sampler_poll(struct sampler *sampler, int64_t now_ns, int64_t end_ns);
// Call this when the run has ended earlier than planned. It has the outstanding samples taken now.
void sampler_hurry(struct sampler *sampler, int64_t now_ns);
// Whether a sample that is due by `end_ns` has yet to come.
bool sampler_awaits(const struct sampler *sampler, int64_t end_ns);
// If `result` answers one of the sampler's tasks, this passes its sample to `record`, preceded by a
// ServerMoved record if another server now answers. A failed task only leaves a gap in the samples.
void sampler_take(struct sampler *sampler, int64_t now_ns, const Pb__TaskResult *result,
                  void (*record)(void *context, const Pb__Record *entry), void *context);
