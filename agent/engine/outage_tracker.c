#include "agent/engine/outage_tracker.h"

// An outage is over only once no connection has been lost for this long. Connections notice the
// same failure at slightly different times, and a write may commit in between.
#define BACK_FOR_GOOD_NS (250 * NS_PER_MS)

static void report(struct outage_tracker *tracker, uint32_t index, bool over)
{
    Pb__Outage outage = PB__OUTAGE__INIT;
    outage.endpoint = index;
    outage.start_ns = tracker->endpoints[index].start_ns;
    outage.end_ns = over ? tracker->endpoints[index].end_ns : 0;
    outage.over = over;
    tracker->report(tracker->context, &outage);
}

static void close_if_back(struct outage_tracker *tracker, uint32_t index, int64_t now_ns)
{
    struct tracked_endpoint *endpoint = &tracker->endpoints[index];
    if (endpoint->state == ENDPOINT_JUST_BACK && now_ns >= endpoint->end_ns + BACK_FOR_GOOD_NS) {
        endpoint->state = ENDPOINT_SERVING;
        report(tracker, index, true);
    }
}

static void take_slot(struct outage_tracker *tracker, uint32_t index, struct service_slot slot)
{
    struct tracked_endpoint *endpoint = &tracker->endpoints[index];
    close_if_back(tracker, index, slot.start_ns);
    if (endpoint->state <= ENDPOINT_UNANSWERED) {
        if (endpoint->state == ENDPOINT_SERVING)
            endpoint->start_ns = slot.start_ns;
        endpoint->state = slot.waited && !slot.served ? ENDPOINT_UNANSWERED : ENDPOINT_SERVING;
        if (slot.lost)
            report(tracker, index, false);
    }
    // An agent that is paused records nothing, which looks the same as having reconnected. If it is
    // still reconnecting afterwards, the outage had not ended.
    if (endpoint->state == ENDPOINT_UNTRIED && slot.dialing)
        endpoint->state = ENDPOINT_DOWN;
    if (slot.lost) {
        endpoint->state = ENDPOINT_DOWN;
    } else if (endpoint->state == ENDPOINT_DOWN &&
               (slot.served || !(slot.waited || slot.dialing))) {
        endpoint->state = ENDPOINT_UNTRIED;
        endpoint->end_ns = slot.start_ns;
    }
    if (endpoint->state == ENDPOINT_UNTRIED && slot.served)
        endpoint->state = ENDPOINT_JUST_BACK;
}

void outage_tracker_add(struct outage_tracker *tracker, const Pb__Interval *interval)
{
    for (uint32_t index = 0; index < MAX_ENDPOINTS; index++) {
        const Pb__Service *service = service_of(interval, index);
        for (uint32_t slot = 0; slot < SERVICE_SLOTS; slot++)
            take_slot(tracker, index, service_slot(service, interval->second, slot));
    }
}

void outage_tracker_finish(struct outage_tracker *tracker)
{
    for (uint32_t index = 0; index < MAX_ENDPOINTS; index++)
        close_if_back(tracker, index, INT64_MAX);
}
