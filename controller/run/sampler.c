#include "controller/run/sampler.h"

#include "common/base/clock.h"
#include "common/base/message.h"
#include "common/measure/catalog.h"
#include "controller/figures/server_growth.h"
#include "controller/journal/record.h"
#include "controller/run/statement_growth.h"

#include <sys/param.h>

#define SAMPLE_TIMEOUT_NS (5 * NS_PER_S)
// If the sampler logs in anew for each sample, it asks for a sample only this long before it is
// due.
#define BRIEF_NOTICE_NS (150 * NS_PER_MS)

enum {
    SAMPLES_PER_RUN = 600,
    MAX_PERIOD_S = 5,
    SAMPLES_PER_TABLE_READING = 5,
};

static uint32_t endpoint_count(const struct sampler *sampler)
{
    return (uint32_t)(sampler->testbed->server_count + sampler->testbed->replica_count);
}

bool sampler_keeps_connections(const struct testbed *testbed, const Pb__Header *header)
{
    // Behind a pooler, the sampler's idle connection could occupy a slot that one of the run's
    // connections is waiting for.
    return testbed->database && !testbed->database->behind_pooler &&
           testbed_has_room_for_sampling(testbed, header->connections);
}

void sampler_init(struct sampler *sampler, const struct testbed *testbed, const Pb__Header *header,
                  int64_t start_ns)
{
    const Pb__Workload *workload = header->workload;
    int64_t run_s = workload->transactions_per_unit > 0 ? 0 : workload->duration_ns / NS_PER_S;
    bool keeps = sampler_keeps_connections(testbed, header);
    int64_t period_s = MIN(MAX(run_s / SAMPLES_PER_RUN, keeps ? 1 : 2), MAX_PERIOD_S);
    *sampler = (struct sampler){.testbed = testbed,
                                .keeps_connections = keeps,
                                .start_ns = start_ns,
                                .warmup_ns = workload->warmup_ns,
                                .period_ns = period_s * NS_PER_S};
    for (uint32_t i = 0; i < endpoint_count(sampler); i++) {
        const Pb__ServerIdentity *identity = testbed->servers[i]->identity;
        sampler->endpoints[i].due_ns = -1;
        sampler->endpoints[i].refused_questions = testbed->servers[i]->refused_questions;
        sampler->endpoints[i].counts_sessions = catalog_keeps_connections(workload);
        sampler->endpoints[i].identity = identity ? message_clone(&identity->base) : NULL;
    }
}

void sampler_fini(struct sampler *sampler)
{
    for (uint32_t i = 0; i < endpoint_count(sampler); i++) {
        message_free(sampler->endpoints[i].identity);
        message_free(sampler->endpoints[i].opening);
    }
}

static int64_t next_due_ns(const struct sampler *sampler, int64_t last_ns, int64_t now_ns)
{
    if (last_ns < 0)
        return 0;
    int64_t due_ns = (now_ns / sampler->period_ns + 1) * sampler->period_ns;
    if (!sampler->keeps_connections)
        due_ns = MAX(due_ns - sampler->period_ns,
                     (last_ns / sampler->period_ns + 1) * sampler->period_ns);
    return last_ns < sampler->warmup_ns ? MIN(due_ns, sampler->warmup_ns) : due_ns;
}

void sampler_poll(struct sampler *sampler, int64_t now_ns, int64_t end_ns)
{
    struct fleet *fleet = sampler->testbed->fleet;
    size_t agent = fleet_first_agent(fleet);
    for (uint32_t i = 0; i < endpoint_count(sampler) && agent < fleet_size(fleet); i++) {
        struct sampled_endpoint *endpoint = &sampler->endpoints[i];
        int64_t ready_ns = endpoint->due_ns + (endpoint->awaited ? 2 * SAMPLE_TIMEOUT_NS : 0);
        int64_t due_ns = MIN(next_due_ns(sampler, endpoint->due_ns, now_ns), end_ns);
        // The first sample is requested before the run starts, so that its login does not fall
        // within the run.
        bool is_first = endpoint->due_ns < 0;
        if ((now_ns < ready_ns && !is_first) || due_ns <= endpoint->due_ns ||
            (!sampler->keeps_connections && now_ns < due_ns - BRIEF_NOTICE_NS))
            continue;
        endpoint->zero_ns = sampler->start_ns + fleet_clock(fleet, agent).offset_ns;
        Pb__SampleServer sample = PB__SAMPLE_SERVER__INIT;
        sample.until_agent_clock_ns = endpoint->zero_ns + due_ns;
        sample.reads_tables = due_ns == sampler->warmup_ns || due_ns == end_ns ||
                              due_ns % (SAMPLES_PER_TABLE_READING * sampler->period_ns) == 0;
        sample.reads_statements = due_ns == sampler->warmup_ns || due_ns == end_ns;
        sample.outlines_statements = due_ns == end_ns;
        sample.skips_snapshots = is_first;
        sample.counts_sessions = endpoint->counts_sessions;
        sample.refused_questions = endpoint->refused_questions;
        sample.known = endpoint->identity;
        Pb__Task task = *TASK(SAMPLE_SERVER, sample_server, &sample);
        task.database = sampler->testbed->database;
        task.endpoint = i;
        task.timeout_ns = MAX(due_ns - now_ns, 0) + SAMPLE_TIMEOUT_NS;
        task.closes_connection = !sampler->keeps_connections;
        endpoint->agent = agent;
        endpoint->task_id = fleet_send_task(fleet, agent, &task);
        endpoint->due_ns = due_ns;
        endpoint->awaited = true;
    }
}

void sampler_hurry(struct sampler *sampler, int64_t now_ns)
{
    for (uint32_t i = 0; i < endpoint_count(sampler); i++) {
        struct sampled_endpoint *endpoint = &sampler->endpoints[i];
        if (!endpoint->awaited || endpoint->due_ns <= now_ns)
            continue;
        endpoint->due_ns = now_ns;
        fleet_hurry_task(sampler->testbed->fleet, endpoint->agent, endpoint->task_id);
    }
}

bool sampler_awaits(const struct sampler *sampler, int64_t end_ns)
{
    for (uint32_t i = 0; i < endpoint_count(sampler); i++) {
        if (sampler->endpoints[i].awaited && sampler->endpoints[i].due_ns <= end_ns)
            return true;
    }
    return false;
}

// pg_stat_statements is cumulative. This keeps its reading from the start of the measured interval,
// and replaces the reading at the end with the difference between the two.
static void track_statement_growth(const struct sampler *sampler, struct sampled_endpoint *endpoint,
                                   Pb__ServerSample *sample, struct arena *arena)
{
    // Drop the first reading if another server now answers. Even if the first server returns, its
    // statistics lack the work that the other one did.
    if (endpoint->opening && sample->identity &&
        !server_is_same(endpoint->opening->identity, sample->identity)) {
        message_free(endpoint->opening);
        endpoint->opening = NULL;
    }
    const Pb__ServerSample *opening = endpoint->opening;
    if (!sample->statements)
        return;
    if (!opening && endpoint->due_ns == sampler->warmup_ns)
        endpoint->opening = message_clone(&sample->base);
    sample->statements = opening && sample->identity
                             ? statement_growth(opening->statements, sample->statements, arena)
                             : NULL;
    // The difference covers the time from when the first reading was really taken to when the last
    // one was due. A delay of the last reading adds nothing, since the load had ended.
    if (sample->statements)
        sample->statements->length_ns = MAX(endpoint->due_ns - opening->at_ns, 0);
}

void sampler_take(struct sampler *sampler, int64_t now_ns, const Pb__TaskResult *result,
                  void (*record)(void *context, const Pb__Record *entry), void *context)
{
    for (uint32_t i = 0; i < endpoint_count(sampler); i++) {
        struct sampled_endpoint *endpoint = &sampler->endpoints[i];
        if (!endpoint->awaited || endpoint->task_id != result->id)
            continue;
        endpoint->awaited = false;
        if (result->kind_case != PB__TASK_RESULT__KIND_SERVER_SAMPLE)
            return;
        Pb__ServerSample sample = *result->server_sample;
        int64_t read_ns = MIN(sample.at_ns, endpoint->zero_ns + now_ns);
        sample.at_ns = MAX(read_ns, endpoint->zero_ns + endpoint->due_ns) - endpoint->zero_ns;
        sample.endpoint = i;
        Pb__ServerMoved moved = PB__SERVER_MOVED__INIT;
        moved.endpoint = i;
        moved.at_ns = sample.at_ns;
        moved.server = sample.moved_to;
        sample.moved_to = NULL;
        endpoint->refused_questions =
            moved.server ? moved.server->refused_questions : sample.refused_questions;
        sample.refused_questions = 0;
        if (moved.server)
            record(context, RECORD(SERVER_MOVED, server_moved, &moved));
        if (sample.identity) {
            endpoint->counts_sessions &= sample.sessions == 0;
            message_free(endpoint->identity);
            endpoint->identity = message_clone(&sample.identity->base);
        }
        struct arena arena = {0};
        track_statement_growth(sampler, endpoint, &sample, &arena);
        record(context, RECORD(SERVER_SAMPLE, server_sample, &sample));
        arena_clear(&arena);
    }
}
