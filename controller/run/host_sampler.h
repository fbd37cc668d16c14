// Asks the agents on the watched hosts for their counters, once a second. Times count from the
// start of the run.
#pragma once

#include "common/base/bounds.h"
#include "controller/fleet/fleet.h"
#include "journal.pb-c.h"

struct host_sampler {
    struct fleet *watchers; // the agents started for --watch-host, or NULL
    int64_t start_ns;       // the start of the run, on the controller's clock
    void (*record)(void *context, const Pb__Record *entry);
    void *context;
    size_t count;
    struct sampled_host {
        struct fleet *fleet;
        size_t agent;
        uint64_t task_id; // 0 unless a sample is awaited
        int64_t due_ns;   // when the latest sample requested was due
        int64_t zero_ns;  // the start of the run, on the agent's clock
    } hosts[MAX_WATCHED_HOSTS];
};

// Chooses the hosts to sample and names them in the header: those of --watch-host, and any on which
// an agent runs beside the database. The caller must then set `start_ns`, `record` and `context`.
void host_sampler_init(struct host_sampler *sampler, struct fleet *fleet, Pb__Header *header,
                       struct arena *arena);
// Records the samples that the --watch-host agents have sent, and asks every sampled host for its
// next one. The final sample is due at `end_ns`.
void host_sampler_poll(struct host_sampler *sampler, int64_t now_ns, int64_t end_ns);
// Call this when the run has ended earlier than planned. It has the outstanding samples taken now,
// unless they would cover too little time to mean anything. It returns the `end_ns` to use from
// then on.
int64_t host_sampler_hurry(struct host_sampler *sampler, int64_t now_ns);
// Whether a sample that is due by `end_ns` has yet to come.
bool host_sampler_awaits(const struct host_sampler *sampler, int64_t end_ns);
// Takes a task's result from one of the agents that generate load. A failed sample only leaves a
// gap in the series.
void host_sampler_take(struct host_sampler *sampler, const struct fleet *fleet, int64_t now_ns,
                       const Pb__TaskResult *result);
