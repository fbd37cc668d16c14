#include "agent/engine/incidents.h"

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/memory.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/param.h>

#define SETTLE_NS (250 * NS_PER_MS)

enum endpoint_state {
    ENDPOINT_UP,
    ENDPOINT_DOWN,
    ENDPOINT_JUST_BACK, // the end of its outage has not been reported yet
};

struct endpoint {
    _Atomic enum endpoint_state state;
    int64_t start_ns;
    int64_t last_loss_ns;
    int64_t end_ns;
};

struct incidents {
    struct outbox *outbox;
    atomic_bool has_fault;
    pthread_mutex_t lock; // guards every change to an endpoint
    struct endpoint endpoints[MAX_ENDPOINTS];
};

struct incidents *incidents_new(struct outbox *outbox)
{
    struct incidents *incidents = memory_new(1, sizeof *incidents);
    incidents->outbox = outbox;
    pthread_mutex_init(&incidents->lock, NULL);
    return incidents;
}

void incidents_free(struct incidents *incidents)
{
    pthread_mutex_destroy(&incidents->lock);
    free(incidents);
}

static void report_outage(struct incidents *incidents, uint32_t index)
{
    const struct endpoint *endpoint = &incidents->endpoints[index];
    Pb__Outage outage = PB__OUTAGE__INIT;
    outage.endpoint = index;
    outage.start_ns = endpoint->start_ns;
    outage.over = endpoint->state == ENDPOINT_UP;
    outage.end_ns = outage.over ? endpoint->end_ns : 0;
    outbox_post(incidents->outbox, REPORT(OUTAGE, outage, &outage));
}

static void settle(struct incidents *incidents, uint32_t index, int64_t now_ns)
{
    struct endpoint *endpoint = &incidents->endpoints[index];
    if (endpoint->state == ENDPOINT_JUST_BACK && now_ns >= endpoint->end_ns + SETTLE_NS) {
        endpoint->state = ENDPOINT_UP;
        report_outage(incidents, index);
    }
}

void incidents_note_loss(struct incidents *incidents, uint32_t index, int64_t now_ns)
{
    struct endpoint *endpoint = &incidents->endpoints[index];
    pthread_mutex_lock(&incidents->lock);
    settle(incidents, index, now_ns);
    endpoint->last_loss_ns = MAX(endpoint->last_loss_ns, now_ns);
    if (atomic_exchange(&endpoint->state, ENDPOINT_DOWN) == ENDPOINT_UP) {
        endpoint->start_ns = now_ns;
        report_outage(incidents, index);
    }
    pthread_mutex_unlock(&incidents->lock);
}

void incidents_note_commit(struct incidents *incidents, uint32_t index, int64_t began_ns,
                           int64_t now_ns)
{
    struct endpoint *endpoint = &incidents->endpoints[index];
    if (atomic_load_explicit(&endpoint->state, memory_order_relaxed) != ENDPOINT_DOWN)
        return;
    pthread_mutex_lock(&incidents->lock);
    if (endpoint->state == ENDPOINT_DOWN && began_ns >= endpoint->last_loss_ns) {
        endpoint->state = ENDPOINT_JUST_BACK;
        endpoint->end_ns = now_ns;
    }
    pthread_mutex_unlock(&incidents->lock);
}

void incidents_settle(struct incidents *incidents, int64_t now_ns)
{
    pthread_mutex_lock(&incidents->lock);
    for (uint32_t index = 0; index < MAX_ENDPOINTS; index++)
        settle(incidents, index, now_ns);
    pthread_mutex_unlock(&incidents->lock);
}

void incidents_note_fault(struct incidents *incidents, const char *message)
{
    if (atomic_exchange(&incidents->has_fault, true))
        return;
    Pb__RunFault fault = PB__RUN_FAULT__INIT;
    fault.error = (char *)message;
    outbox_post(incidents->outbox, REPORT(RUN_FAULT, run_fault, &fault));
}
