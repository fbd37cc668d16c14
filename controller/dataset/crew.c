#include "controller/dataset/crew.h"

#include "common/bounds.h"
#include "common/clock.h"
#include "common/interrupt.h"
#include "common/log.h"
#include "common/message.h"
#include "common/text.h"
#include "controller/dataset/schedule.h"

#include <stdlib.h>

#define CALL_TIMEOUT_NS (600 * NS_PER_S)
#define DEFAULT_RETRY_FOR_NS (300 * NS_PER_S)
#define COMPLAINT_GAP_NS (10 * NS_PER_S)
#define LONGEST_WAIT_NS NS_PER_S

enum {
    CONNECTIONS_PER_CORE = 2,
    MAX_DEFAULT_CONNECTIONS = 32, // for each agent
    MAX_CREW_CONNECTIONS = 100000,
};

struct attempt {
    uint64_t task_id;
    bool under_way;
    size_t agent;
    uint64_t job;
    uint64_t units;
    char name[64];
};

struct crew {
    struct fleet *fleet;
    const Pb__Database *database;
    int64_t retry_for_ns;
    struct schedule *schedule;
    struct attempt *attempts; // for each slot
    size_t slots;
    struct load_view *view;
    int64_t quiet_until_ns;
};

Pb__TaskResult *crew_call(struct fleet *fleet, const Pb__Database *database, Pb__Task *task,
                          Pb__TaskResult__KindCase result_kind, struct error *error)
{
    task->database = (Pb__Database *)database;
    task->timeout_ns = CALL_TIMEOUT_NS;
    Pb__TaskResult *result = fleet_call(fleet, task, error);
    if (!result || result->kind_case == result_kind)
        return result;
    message_free(result);
    error_set(error, "an agent answered with the wrong kind of result; use one version throughout");
    return NULL;
}

enum exit_status crew_failure_status(void)
{
    return interrupt_requested() ? STATUS_INTERRUPTED : STATUS_FAILED;
}

static uint32_t default_connections(const struct fleet_agent *agent)
{
    uint32_t wanted = CONNECTIONS_PER_CORE * (agent->cores > 0 ? agent->cores : 1);
    return agent->lost ? 0 : wanted < MAX_DEFAULT_CONNECTIONS ? wanted : MAX_DEFAULT_CONNECTIONS;
}

// What was asked for, or the default; but half of what the server can spare is left for the
// connections that are still closing, and for people who want to look.
static bool count_connections(struct crew *crew, uint64_t asked, struct error *error)
{
    Pb__DescribeServer describe = PB__DESCRIBE_SERVER__INIT;
    Pb__Task task = PB__TASK__INIT;
    task.kind_case = PB__TASK__KIND_DESCRIBE_SERVER;
    task.describe_server = &describe;
    Pb__TaskResult *result =
        crew_call(crew->fleet, crew->database, &task, PB__TASK_RESULT__KIND_SERVER, error);
    if (!result)
        return false;
    uint64_t spare = result->server->spare_case == PB__SERVER_INFO__SPARE_SPARE_CONNECTIONS
                         ? result->server->spare_connections * crew->database->n_endpoints
                         : UINT64_MAX;
    message_free(result);
    uint64_t wanted = asked, limit = asked ? spare : spare / 2;
    for (size_t i = 0; asked == 0 && i < fleet_size(crew->fleet); i++)
        wanted += default_connections(fleet_agent(crew->fleet, i));
    crew->slots = wanted < limit ? wanted : limit;
    if (crew->slots == 0)
        crew->slots = 1;
    if (crew->slots < asked)
        log_warning("using %zu connections, as the server can spare no more", crew->slots);
    return true;
}

// Deals slots in turns, so that the first jobs go to different agents. An agent sits out a turn
// once it has its default number, until all have.
static size_t *deal_slots(const struct crew *crew)
{
    size_t *slot_agents = memory_new(crew->slots, sizeof *slot_agents);
    size_t dealt = 0;
    for (size_t turn = 0; dealt < crew->slots; turn = (turn + 1) % MAX_DEFAULT_CONNECTIONS)
        for (size_t i = 0; i < fleet_size(crew->fleet) && dealt < crew->slots; i++)
            if (turn < default_connections(fleet_agent(crew->fleet, i)))
                slot_agents[dealt++] = i;
    return slot_agents;
}

struct crew *crew_new(struct fleet *fleet, const Pb__Database *database,
                      const struct crew_settings *settings, const char *job, struct error *error)
{
    struct crew *crew = memory_new(1, sizeof *crew);
    crew->fleet = fleet;
    crew->database = database;
    crew->retry_for_ns = settings->retry_for_ns ? settings->retry_for_ns : DEFAULT_RETRY_FOR_NS;
    // An agent has just answered, so not all are lost.
    if (!count_connections(crew, settings->connections, error)) {
        free(crew);
        return NULL;
    }
    size_t *slot_agents = deal_slots(crew);
    crew->schedule = schedule_new(slot_agents, crew->slots, fleet_size(fleet), crew->retry_for_ns);
    free(slot_agents);
    crew->attempts = memory_new(crew->slots, sizeof *crew->attempts);
    crew->view = load_view_new(&settings->view, job);
    for (size_t i = 0; i < fleet_size(fleet); i++) {
        load_view_add_agent(crew->view, fleet_agent(fleet, i)->name);
        if (fleet_agent(fleet, i)->lost) {
            schedule_lose_agent(crew->schedule, i);
            load_view_lose_agent(crew->view, i);
        }
    }
    return crew;
}

void crew_free(struct crew *crew)
{
    if (!crew)
        return;
    load_view_free(crew->view);
    schedule_free(crew->schedule);
    free(crew->attempts);
    free(crew);
}

size_t crew_connections(const struct crew *crew)
{
    return crew->slots;
}

static void start_attempts(struct crew *crew, const struct crew_stage *stage)
{
    struct arena arena = {0};
    for (struct assignment next; schedule_assign(crew->schedule, clock_now_ns(), &next);) {
        struct crew_job job = {.task = PB__TASK__INIT};
        stage->describe(stage->context, next.job, &job, &arena);
        job.task.database = (Pb__Database *)crew->database;
        job.task.endpoint = (uint32_t)(next.route % crew->database->n_endpoints);
        job.task.timeout_ns = stage->timeout_ns;
        struct attempt *attempt = &crew->attempts[next.slot];
        *attempt = (struct attempt){.task_id = fleet_send_task(crew->fleet, next.agent, &job.task),
                                    .under_way = true,
                                    .agent = next.agent,
                                    .job = next.job,
                                    .units = job.units};
        text_copy(attempt->name, sizeof attempt->name, job.name);
        load_view_begin_work(crew->view, next.agent, attempt->name);
    }
    arena_clear(&arena);
}

// An outage fails every slot again and again; a line now and then tells as much.
static bool may_complain(struct crew *crew)
{
    if (clock_now_ns() < crew->quiet_until_ns)
        return false;
    crew->quiet_until_ns = clock_now_ns() + COMPLAINT_GAP_NS;
    return true;
}

static bool take_failure(struct crew *crew, size_t slot, const Pb__TaskResult *result,
                         struct error *error)
{
    const struct attempt *attempt = &crew->attempts[slot];
    const char *agent = fleet_agent(crew->fleet, attempt->agent)->name;
    load_view_end_work(crew->view, attempt->agent, attempt->name, 0, 0);
    if (result->busy) {
        schedule_postpone(crew->schedule, slot);
        if (may_complain(crew))
            log_info("%s: waiting for another load that is at work on it", attempt->name);
        return true;
    }
    if (!result->retryable)
        return error_set(error, "%s, on %s: %s", attempt->name, agent, result->error);
    if (!schedule_fail(crew->schedule, slot, clock_now_ns()))
        return error_set(error, "%s, on %s: still failing after --retry-for %s: %s", attempt->name,
                         agent, text_duration(crew->retry_for_ns).text, result->error);
    if (may_complain(crew))
        log_warning("%s, on %s, will be tried again: %s", attempt->name, agent, result->error);
    return true;
}

static bool take_result(struct crew *crew, const struct crew_stage *stage, size_t agent,
                        const Pb__TaskResult *result, struct error *error)
{
    for (size_t slot = 0; slot < crew->slots; slot++) {
        struct attempt *attempt = &crew->attempts[slot];
        if (!attempt->under_way || attempt->task_id != result->id || attempt->agent != agent)
            continue;
        if (!result->error[0] && result->kind_case != stage->result_kind) {
            fleet_dismiss(crew->fleet, agent, "it answered with the wrong kind of result");
            return true;
        }
        attempt->under_way = false;
        if (result->error[0])
            return take_failure(crew, slot, result, error);
        schedule_succeed(crew->schedule, slot, clock_now_ns());
        bool copied = result->kind_case == PB__TASK_RESULT__KIND_LOAD_STEP_DONE;
        load_view_end_work(crew->view, agent, attempt->name, attempt->units,
                           copied ? result->load_step_done->bytes : 0);
        if (stage->take)
            stage->take(stage->context, attempt->job, result);
    }
    return true;
}

static bool lose_agent(struct crew *crew, const struct fleet_event *event, struct error *error)
{
    const char *name = fleet_agent(crew->fleet, event->agent)->name;
    load_view_lose_agent(crew->view, event->agent);
    for (size_t slot = 0; slot < crew->slots; slot++)
        if (crew->attempts[slot].agent == event->agent)
            crew->attempts[slot].under_way = false;
    if (!schedule_lose_agent(crew->schedule, event->agent))
        return error_set(error, "lost the last agent, %s: %s", name, event->cause);
    log_warning("lost %s (%s); the others take over its work", name, event->cause);
    return true;
}

bool crew_work(struct crew *crew, const struct crew_stage *stage, struct error *error)
{
    load_view_begin_stage(crew->view, &stage->progress);
    schedule_begin(crew->schedule, stage->jobs);
    bool going = true;
    while (going && !schedule_is_finished(crew->schedule)) {
        if (interrupt_requested())
            return error_set(error, "interrupted");
        start_attempts(crew, stage);
        int64_t wake_ns = schedule_wake_ns(crew->schedule);
        int64_t latest_ns = clock_now_ns() + LONGEST_WAIT_NS;
        struct fleet_event event =
            fleet_next(crew->fleet, wake_ns < latest_ns ? wake_ns : latest_ns);
        if (event.kind == FLEET_AGENT_LOST)
            going = lose_agent(crew, &event, error);
        else if (event.kind == FLEET_REPORT &&
                 event.report->kind_case == PB__REPORT__KIND_TASK_RESULT)
            going = take_result(crew, stage, event.agent, event.report->task_result, error);
    }
    return going;
}

const struct option_group crew_options = {
    "Pace",
    (const struct option_spec[]){
        {.name = "connections",
         .kind = OPTION_COUNT,
         .offset = offsetof(struct crew_settings, connections),
         .value_name = "N",
         .min = 1,
         .max = MAX_CREW_CONNECTIONS,
         .help = "for the whole fleet; by default two for each core of the agents, and at most "
                 "half of what the server can spare"},
        {.name = "retry-for",
         .kind = OPTION_TIME,
         .offset = offsetof(struct crew_settings, retry_for_ns),
         .value_name = "T",
         .fallback = "5m",
         .min = 1,
         .max = MAX_PHASE_S,
         .help = "how long to keep trying while the database is away"},
        {0},
    },
};
