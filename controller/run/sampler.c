#include "controller/run/sampler.h"

#include "common/base/clock.h"

#include <sys/param.h>

// Each sample costs the server some queries, so take only as many as a chart can show.
#define MIN_PERIOD_NS (2 * NS_PER_S)
#define MAX_PERIOD_NS (10 * NS_PER_S)
#define SAMPLE_TIMEOUT_NS (5 * NS_PER_S)

enum {
    SAMPLES_PER_RUN = 200
};

void sampler_init(struct sampler *sampler, const struct testbed *testbed, uint32_t run_connections,
                  int64_t run_ns)
{
    int64_t period_ns = MIN(MAX(run_ns / SAMPLES_PER_RUN, MIN_PERIOD_NS), MAX_PERIOD_NS);
    *sampler = (struct sampler){.testbed = testbed,
                                .keeps_connections =
                                    testbed_has_room_for_sampling(testbed, run_connections),
                                .period_ns = period_ns};
}

void sampler_poll(struct sampler *sampler, int64_t now_ns)
{
    if (now_ns < sampler->next_ns)
        return;
    sampler->next_ns = (now_ns / sampler->period_ns + 1) * sampler->period_ns;
    struct fleet *fleet = sampler->testbed->fleet;
    size_t agent = fleet_first_agent(fleet);
    if (agent == fleet_size(fleet))
        return;

    Pb__SampleServer sample = PB__SAMPLE_SERVER__INIT;
    Pb__Task task = *TASK(SAMPLE_SERVER, sample_server, &sample);
    task.database = sampler->testbed->database;
    task.timeout_ns = SAMPLE_TIMEOUT_NS;
    task.closes_connection = !sampler->keeps_connections;
    for (; task.endpoint < sampler->testbed->server_count; task.endpoint++) {
        typeof(sampler->endpoints[0]) *endpoint = &sampler->endpoints[task.endpoint];
        if (endpoint->awaited && now_ns < endpoint->asked_ns + 2 * SAMPLE_TIMEOUT_NS)
            continue;
        endpoint->task_id = fleet_send_task(fleet, agent, &task);
        endpoint->asked_ns = now_ns;
        endpoint->awaited = true;
    }
}

bool sampler_take(struct sampler *sampler, int64_t now_ns, const Pb__TaskResult *result,
                  Pb__ServerSample *sample)
{
    for (uint32_t i = 0; i < sampler->testbed->server_count; i++) {
        if (!sampler->endpoints[i].awaited || sampler->endpoints[i].task_id != result->id)
            continue;
        sampler->endpoints[i].awaited = false;
        if (result->kind_case != PB__TASK_RESULT__KIND_SERVER_SAMPLE)
            return false;
        *sample = *result->server_sample;
        sample->at_ns = now_ns;
        sample->endpoint = i;
        return true;
    }
    return false;
}
