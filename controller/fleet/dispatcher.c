#include "controller/fleet/dispatcher.h"

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/interrupt.h"
#include "common/base/log.h"
#include "common/base/message.h"
#include "common/base/text.h"
#include "controller/fleet/task_queue.h"

#include <stdlib.h>
#include <sys/param.h>

#define DEFAULT_RETRY_FOR_NS (300 * NS_PER_S)
#define COMPLAINT_GAP_NS (10 * NS_PER_S)
#define LONGEST_WAIT_NS NS_PER_S

enum {
    CONNECTIONS_PER_CORE = 2,
    MAX_DEFAULT_CONNECTIONS = 32, // for each agent
    MAX_DISPATCHER_CONNECTIONS = 100000,
};

struct task_attempt {
    uint64_t task_id;
    bool under_way;
    size_t agent;
    uint64_t job;
    uint64_t units;
    char name[64];
};

struct dispatcher {
    struct fleet *fleet;
    const Pb__Database *database;
    int64_t retry_for_ns;
    struct task_queue *queue;
    struct task_attempt *attempts; // the current attempt of each slot
    size_t slots;
    struct load_view *view;
    int64_t quiet_until_ns;
    bool was_refused;
};

static uint32_t default_connections(const struct fleet_agent *agent)
{
    return agent->lost ? 0 : MIN(CONNECTIONS_PER_CORE * agent->cores, MAX_DEFAULT_CONNECTIONS);
}

// Decides how many connections to use: the number that the user asked for, or else a default, but
// no more than the server has free. The default takes at most half of the free ones. The rest are
// left for connections that are still closing, and for people who want to inspect the server.
static bool count_connections(struct dispatcher *dispatcher, uint64_t asked, struct error *error)
{
    Pb__ServerInfo *server =
        fleet_describe_server(dispatcher->fleet, dispatcher->database, 0, error);
    if (!server)
        return false;
    uint64_t spare = server->spare_case == PB__SERVER_INFO__SPARE_SPARE_CONNECTIONS
                         ? server->spare_connections * dispatcher->database->n_endpoints
                         : UINT64_MAX;
    message_free(server);
    uint64_t wanted = asked, limit = asked ? spare : spare / 2;
    for (size_t i = 0; asked == 0 && i < fleet_size(dispatcher->fleet); i++)
        wanted += default_connections(fleet_agent(dispatcher->fleet, i));
    dispatcher->slots = MAX(MIN(wanted, limit), 1);
    if (dispatcher->slots < asked)
        log_warning("using %zu connections, as the server can spare no more", dispatcher->slots);
    return true;
}

// Assigns the slots to agents round robin, so that the first jobs go to different agents. An agent
// that has reached its default number is skipped until all the others have reached theirs.
static size_t *deal_slots(const struct dispatcher *dispatcher)
{
    size_t *slot_agents = memory_new(dispatcher->slots, sizeof *slot_agents);
    size_t dealt = 0;
    for (size_t turn = 0; dealt < dispatcher->slots; turn = (turn + 1) % MAX_DEFAULT_CONNECTIONS)
        for (size_t i = 0; i < fleet_size(dispatcher->fleet) && dealt < dispatcher->slots; i++)
            if (turn < default_connections(fleet_agent(dispatcher->fleet, i)))
                slot_agents[dealt++] = i;
    return slot_agents;
}

struct dispatcher *dispatcher_new(struct fleet *fleet, const Pb__Database *database,
                                  const struct dispatcher_settings *settings, const char *command,
                                  struct error *error)
{
    struct dispatcher *dispatcher = memory_new(1, sizeof *dispatcher);
    dispatcher->fleet = fleet;
    dispatcher->database = database;
    dispatcher->retry_for_ns =
        settings->retry_for_ns ? settings->retry_for_ns : DEFAULT_RETRY_FOR_NS;
    // If this succeeds, an agent has just answered, so the code below can rely on at least one not
    // being lost.
    if (!count_connections(dispatcher, settings->connections, error)) {
        free(dispatcher);
        return NULL;
    }
    size_t *slot_agents = deal_slots(dispatcher);
    dispatcher->queue =
        task_queue_new(slot_agents, dispatcher->slots, fleet_size(fleet), dispatcher->retry_for_ns);
    free(slot_agents);
    dispatcher->attempts = memory_new(dispatcher->slots, sizeof *dispatcher->attempts);
    dispatcher->view = load_view_new(&settings->view, command);
    for (size_t i = 0; i < fleet_size(fleet); i++) {
        load_view_add_agent(dispatcher->view, fleet_agent(fleet, i)->name);
        if (fleet_agent(fleet, i)->lost) {
            task_queue_lose_agent(dispatcher->queue, i);
            load_view_lose_agent(dispatcher->view, i);
        }
    }
    return dispatcher;
}

void dispatcher_free(struct dispatcher *dispatcher)
{
    if (!dispatcher)
        return;
    load_view_free(dispatcher->view);
    task_queue_free(dispatcher->queue);
    free(dispatcher->attempts);
    free(dispatcher);
}

size_t dispatcher_connections(const struct dispatcher *dispatcher)
{
    return dispatcher->slots;
}

bool dispatcher_was_refused(const struct dispatcher *dispatcher)
{
    return dispatcher->was_refused;
}

static void start_attempts(struct dispatcher *dispatcher, const struct dispatch_stage *stage)
{
    struct arena arena = {0};
    for (struct assignment next; task_queue_assign(dispatcher->queue, clock_now_ns(), &next);) {
        struct dispatched_task job = {.task = PB__TASK__INIT};
        stage->describe(stage->context, next.job, &job, &arena);
        job.task.database = (Pb__Database *)dispatcher->database;
        job.task.endpoint = (uint32_t)(next.route % dispatcher->database->n_endpoints);
        job.task.timeout_ns = stage->timeout_ns;
        struct task_attempt *attempt = &dispatcher->attempts[next.slot];
        *attempt = (struct task_attempt){
            .task_id = fleet_send_task(dispatcher->fleet, next.agent, &job.task),
            .under_way = true,
            .agent = next.agent,
            .job = next.job,
            .units = job.units};
        text_copy(attempt->name, sizeof attempt->name, job.name);
        load_view_begin_work(dispatcher->view, next.agent, attempt->name);
    }
    arena_clear(&arena);
}

// Limits the rate of warnings. During an outage every slot fails again and again, and an occasional
// line says just as much.
static bool may_complain(struct dispatcher *dispatcher)
{
    if (clock_now_ns() < dispatcher->quiet_until_ns)
        return false;
    dispatcher->quiet_until_ns = clock_now_ns() + COMPLAINT_GAP_NS;
    return true;
}

static bool take_failure(struct dispatcher *dispatcher, size_t slot, const Pb__TaskResult *result,
                         struct error *error)
{
    const struct task_attempt *attempt = &dispatcher->attempts[slot];
    const char *agent = fleet_agent(dispatcher->fleet, attempt->agent)->name;
    load_view_end_work(dispatcher->view, attempt->agent, attempt->name, 0, 0);
    if (result->busy) {
        task_queue_postpone(dispatcher->queue, slot);
        if (may_complain(dispatcher))
            log_info("%s: waiting for another load that is at work on it", attempt->name);
        return true;
    }
    dispatcher->was_refused = !result->retryable;
    if (dispatcher->was_refused)
        return error_set(error, "%s, on %s: %s", attempt->name, agent, result->error);
    if (!task_queue_fail(dispatcher->queue, slot, clock_now_ns()))
        return error_set(error, "%s, on %s: still failing after --retry-for %s: %s", attempt->name,
                         agent, text_duration(dispatcher->retry_for_ns).text, result->error);
    if (may_complain(dispatcher))
        log_warning("%s, on %s, will be tried again: %s", attempt->name, agent, result->error);
    return true;
}

static bool is_under_way(const struct task_attempt *attempt, size_t agent, uint64_t task_id)
{
    return attempt->under_way && attempt->task_id == task_id && attempt->agent == agent;
}

static void take_advance(const struct dispatcher *dispatcher, const struct dispatch_stage *stage,
                         size_t agent, const Pb__TaskAdvance *advance)
{
    for (size_t slot = 0; stage->advance && slot < dispatcher->slots; slot++)
        if (is_under_way(&dispatcher->attempts[slot], agent, advance->id))
            stage->advance(stage->context, advance->units);
}

static bool take_result(struct dispatcher *dispatcher, const struct dispatch_stage *stage,
                        size_t agent, const Pb__TaskResult *result, struct error *error)
{
    for (size_t slot = 0; slot < dispatcher->slots; slot++) {
        struct task_attempt *attempt = &dispatcher->attempts[slot];
        if (!is_under_way(attempt, agent, result->id))
            continue;
        if (!result->error[0] && result->kind_case != stage->result_kind) {
            fleet_dismiss(dispatcher->fleet, agent, "it answered with the wrong kind of result");
            return true;
        }
        attempt->under_way = false;
        if (result->error[0])
            return take_failure(dispatcher, slot, result, error);
        task_queue_succeed(dispatcher->queue, slot, clock_now_ns());
        bool copied = result->kind_case == PB__TASK_RESULT__KIND_LOAD_STEP_DONE;
        load_view_end_work(dispatcher->view, agent, attempt->name, attempt->units,
                           copied ? result->load_step_done->bytes : 0);
        if (stage->take)
            stage->take(stage->context, attempt->job, result);
    }
    return true;
}

static bool lose_agent(struct dispatcher *dispatcher, const struct fleet_event *event,
                       struct error *error)
{
    const char *name = fleet_agent(dispatcher->fleet, event->agent)->name;
    load_view_lose_agent(dispatcher->view, event->agent);
    for (size_t slot = 0; slot < dispatcher->slots; slot++)
        if (dispatcher->attempts[slot].agent == event->agent)
            dispatcher->attempts[slot].under_way = false;
    if (!task_queue_lose_agent(dispatcher->queue, event->agent))
        return error_set(error, "lost the last agent, %s: %s", name, event->cause);
    log_warning("lost %s (%s); the others take over its work", name, event->cause);
    return true;
}

bool dispatcher_work(struct dispatcher *dispatcher, const struct dispatch_stage *stage,
                     struct error *error)
{
    load_view_begin_stage(dispatcher->view, &stage->progress);
    task_queue_begin(dispatcher->queue, stage->jobs);
    bool going = true;
    while (going && !task_queue_is_finished(dispatcher->queue)) {
        if (interrupt_requested())
            return error_set(error, "interrupted");
        start_attempts(dispatcher, stage);
        int64_t wake_ns = task_queue_wake_ns(dispatcher->queue);
        int64_t latest_ns = clock_now_ns() + LONGEST_WAIT_NS;
        struct fleet_event event = fleet_next(dispatcher->fleet, MIN(wake_ns, latest_ns));
        if (event.kind == FLEET_AGENT_LOST)
            going = lose_agent(dispatcher, &event, error);
        else if (event.kind == FLEET_REPORT &&
                 event.report->kind_case == PB__REPORT__KIND_TASK_RESULT)
            going = take_result(dispatcher, stage, event.agent, event.report->task_result, error);
        else if (event.kind == FLEET_REPORT &&
                 event.report->kind_case == PB__REPORT__KIND_TASK_ADVANCE)
            take_advance(dispatcher, stage, event.agent, event.report->task_advance);
    }
    return going;
}

const struct option_group dispatcher_options = {
    "Pace",
    (const struct option_spec[]){
        {.name = "connections",
         OPTION_FIELD(struct dispatcher_settings, connections),
         .min = 1,
         .max = MAX_DISPATCHER_CONNECTIONS,
         .help = "the number of connections of all agents together (default: two for each core of "
                 "the agents, but at most half of the server's free connections)"},
        {.name = "retry-for",
         OPTION_FIELD(struct dispatcher_settings, retry_for_ns),
         .fallback = "5m",
         .min = 1,
         .max = MAX_PHASE_S,
         .help = "how long to keep retrying while the database is unreachable"},
        {0},
    },
};
