#include "controller/run/path_watch.h"

#include "common/measure/catalog.h"
#include "controller/figures/outages.h"
#include "controller/journal/record.h"

#include <stdlib.h>
#include <sys/param.h>

struct unanswered {
    int64_t start_ns;
    int64_t end_ns; // 0 while writes are being answered
    bool was_unacknowledged;
};

struct watched_agent {
    // The latest time in which the controller heard nothing from this agent. Only the agent's own
    // seconds can show whether its link was down or the process was paused.
    int64_t silent_from_ns;
    int64_t silent_until_ns; // 0 if there was none
    bool is_silence_recorded;
    struct unanswered *endpoints;
};

struct path_watch {
    const Pb__Header *header;
    void (*record)(void *context, const Pb__Record *record);
    void *context;
    struct arena arena;
    struct watched_agent agents[];
};

struct path_watch *path_watch_new(const Pb__Header *header,
                                  void (*record)(void *context, const Pb__Record *record),
                                  void *context)
{
    struct path_watch *watch =
        memory_new(1, sizeof *watch + header->n_agents * sizeof(struct watched_agent));
    *watch = (struct path_watch){header, record, .context = context};
    for (size_t i = 0; i < header->n_agents; i++)
        watch->agents[i].endpoints =
            arena_new(&watch->arena, header->n_servers, sizeof(struct unanswered));
    return watch;
}

void path_watch_free(struct path_watch *watch)
{
    arena_clear(&watch->arena);
    free(watch);
}

static void record_silence(struct path_watch *watch, size_t index)
{
    struct watched_agent *agent = &watch->agents[index];
    if (agent->silent_until_ns <= 0 || agent->is_silence_recorded)
        return;
    agent->is_silence_recorded = true;
    Pb__LinkDown down = PB__LINK_DOWN__INIT;
    down.agent = (uint32_t)index;
    down.start_ns = MAX(agent->silent_from_ns, 0);
    down.end_ns = agent->silent_until_ns;
    watch->record(watch->context, RECORD(LINK_DOWN, link_down, &down));
}

void path_watch_add_silence(struct path_watch *watch, size_t agent, int64_t from_ns,
                            int64_t until_ns)
{
    record_silence(watch, agent);
    watch->agents[agent].silent_from_ns = from_ns;
    watch->agents[agent].silent_until_ns = until_ns;
    watch->agents[agent].is_silence_recorded = false;
}

// Whether the agent's writes went unanswered while its link to the controller was silent too. The
// two connections recover at different moments, so it is enough if they overlap for half of the
// silence.
static bool coincides_with_silence(const struct watched_agent *agent, struct unanswered wait)
{
    int64_t overlap_ns =
        MIN(wait.end_ns, agent->silent_until_ns) - MAX(wait.start_ns, agent->silent_from_ns);
    return overlap_ns >= SHORTEST_STALL_NS &&
           2 * overlap_ns >= agent->silent_until_ns - agent->silent_from_ns;
}

static void end_wait(struct path_watch *watch, size_t agent, uint32_t endpoint, bool over)
{
    struct unanswered wait = watch->agents[agent].endpoints[endpoint];
    watch->agents[agent].endpoints[endpoint] = (struct unanswered){0};
    if (wait.end_ns - wait.start_ns < SHORTEST_STALL_NS)
        return;
    Pb__Outage span = PB__OUTAGE__INIT;
    span.agent = (uint32_t)agent;
    span.endpoint = endpoint;
    span.start_ns = wait.start_ns;
    span.end_ns = wait.end_ns;
    span.over = over;
    Pb__PathStall stall = PB__PATH_STALL__INIT;
    stall.span = &span;
    stall.was_unacknowledged = wait.was_unacknowledged;
    stall.link_was_down = coincides_with_silence(&watch->agents[agent], wait);
    if (stall.was_unacknowledged || stall.link_was_down)
        watch->record(watch->context, RECORD(PATH_STALL, path_stall, &stall));
}

static void add_service(struct path_watch *watch, size_t agent, uint32_t endpoint,
                        const Pb__Interval *interval)
{
    struct unanswered *wait = &watch->agents[agent].endpoints[endpoint];
    const Pb__Service *service = service_of(interval, endpoint);
    for (uint32_t index = 0; index < SERVICE_SLOTS; index++) {
        struct service_slot slot = service_slot(service, interval->second, index);
        wait->was_unacknowledged |= slot.unacknowledged;
        if (slot.waited && !slot.served && !slot.failed) {
            wait->start_ns = wait->end_ns ? wait->start_ns : slot.start_ns;
            wait->end_ns = slot.start_ns + SERVICE_SLOT_NS;
        } else if (wait->end_ns || wait->was_unacknowledged) {
            // No write is waiting unanswered in this slot, so the stall has ended. Once the load is
            // over, that may only mean that the writes were abandoned at the drain limit. The
            // database then counts as having recovered only if a write was answered.
            end_wait(watch, agent, endpoint,
                     slot.served || slot.failed ||
                         slot.start_ns < catalog_end_ns(watch->header->workload));
        }
    }
}

void path_watch_add_second(struct path_watch *watch, size_t index, const Pb__Interval *interval)
{
    struct watched_agent *agent = &watch->agents[index];
    uint64_t lag_us = interval->loop_lag_us ? interval->loop_lag_us->max : 0;
    if (!agent->is_silence_recorded &&
        (double)lag_us * NS_PER_US >= (double)(agent->silent_until_ns - agent->silent_from_ns) / 2)
        agent->silent_from_ns = agent->silent_until_ns = 0;
    if ((interval->second + INT64_C(1)) * NS_PER_S >= agent->silent_until_ns)
        record_silence(watch, index);
    for (uint32_t endpoint = 0; endpoint < watch->header->n_servers; endpoint++)
        add_service(watch, index, endpoint, interval);
}

void path_watch_finish(struct path_watch *watch, size_t agent)
{
    record_silence(watch, agent);
    for (uint32_t endpoint = 0; endpoint < watch->header->n_servers; endpoint++)
        end_wait(watch, agent, endpoint, false);
}
