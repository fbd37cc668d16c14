// Finds an agent's outages in the service that its loops recorded. An outage is a time without
// service in which a connection was lost. It starts when a write first went unanswered, which may
// be long before the loss was noticed, and only a committed write shows that it is over. One
// thread.
#pragma once

#include "common/measure/interval.h"
#include "run.pb-c.h"

// Starts as {report, context}.
struct outage_tracker {
    // Gets each outage when it is noticed and again, with the same start, when it is over.
    void (*report)(void *context, const Pb__Outage *outage);
    void *context;

    struct tracked_endpoint {
        enum {
            ENDPOINT_SERVING,
            ENDPOINT_UNANSWERED, // since start_ns, but no connection was lost
            ENDPOINT_DOWN,
            ENDPOINT_UNTRIED,   // connected again at end_ns, with nothing to write since
            ENDPOINT_JUST_BACK, // wrote again; the end has not been reported yet
        } state;
        int64_t start_ns;
        int64_t end_ns;
    } endpoints[MAX_ENDPOINTS];
};

// Takes the agent's seconds in order.
void outage_tracker_add(struct outage_tracker *tracker, const Pb__Interval *interval);
// After the last second.
void outage_tracker_finish(struct outage_tracker *tracker);
