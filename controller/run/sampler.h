// Has one agent watch each server throughout a run, one task for each sample. Times count from the
// start.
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
    int64_t due_ns;             // of the sample last asked for
    int64_t zero_ns;            // the start, on the clock of the agent that was asked
    Pb__ServerIdentity *identity; // the latest
    Pb__ServerSample *opening;    // with pg_stat_statements as the measured interval began
};

struct sampler {
    const struct testbed *testbed;
    // False if the server has no slot to spare, since the run's own connections need theirs back
    // after an outage.
    bool keeps_connections;
    int64_t start_ns; // on the controller's clock
    int64_t warmup_ns;
    int64_t period_ns;
    struct sampled_endpoint endpoints[MAX_ENDPOINTS];
};

// Whether a connection to each server stays open between its samples.
bool sampler_keeps_connections(const struct testbed *testbed, const Pb__Header *header);
void sampler_init(struct sampler *sampler, const struct testbed *testbed, const Pb__Header *header,
                  int64_t start_ns);
void sampler_fini(struct sampler *sampler);
// Asks for the next samples, the last of them at `end_ns`.
void sampler_poll(struct sampler *sampler, int64_t now_ns, int64_t end_ns);
// For a run that has ended early. The samples that are due later are taken now.
void sampler_hurry(struct sampler *sampler, int64_t now_ns);
// Whether a sample that is due by `end_ns` has yet to come.
bool sampler_awaits(const struct sampler *sampler, int64_t end_ns);
// Records the sample in the result, if any, and a move to another server. A failure is only a gap.
void sampler_take(struct sampler *sampler, int64_t now_ns, const Pb__TaskResult *result,
                  void (*record)(void *context, const Pb__Record *entry), void *context);
