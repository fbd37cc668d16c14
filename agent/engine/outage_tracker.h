// Detects outages from what an agent's loops recorded about each endpoint. An outage is a period
// without committed writes during which a connection was lost. It starts when a write first went
// unanswered, which may be long before the loss was noticed, and it is over only once a write
// commits again. Only one thread may use it.
#pragma once

#include "common/measure/interval.h"
#include "run.pb-c.h"

// To initialise it, set `report` and `context` and leave the rest zero.
struct outage_tracker {
    // Called twice for each outage, with the same start time: when it is detected, and when it is
    // over.
    void (*report)(void *context, const Pb__Outage *outage);
    void *context;

    struct tracked_endpoint {
        enum {
            ENDPOINT_SERVING,
            // Writes have gone unanswered since start_ns, but no connection has been lost.
            ENDPOINT_UNANSWERED,
            ENDPOINT_DOWN,
            ENDPOINT_UNTRIED, // it was reconnected at end_ns, but no write has been tried since
            // A write has committed again, but the outage's end is not yet reported.
            ENDPOINT_JUST_BACK,
        } state;
        int64_t start_ns;
        int64_t end_ns;
    } endpoints[MAX_ENDPOINTS];
};

// Call this with each of the agent's merged seconds, in order.
void outage_tracker_add(struct outage_tracker *tracker, const Pb__Interval *interval);
// Call this after the last second, to report an outage whose end is still unreported.
void outage_tracker_finish(struct outage_tracker *tracker);
