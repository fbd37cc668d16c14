#include "agent/link/tasks.h"

#include "agent/db/endpoint.h"
#include "agent/db/idle.h"
#include "agent/db/password.h"
#include "agent/link/host_counters.h"
#include "agent/runtime/fiber.h"
#include "agent/runtime/loop.h"
#include "agent/server/event.h"
#include "agent/server/fresh_copy.h"
#include "agent/server/path.h"
#include "agent/server/replica_check.h"
#include "agent/server/server.h"
#include "agent/server/settings_check.h"
#include "agent/workloads/script/data_store.h"
#include "agent/workloads/script/pgbench_init.h"
#include "agent/workloads/script/pgbench_tables.h"
#include "agent/workloads/tpcc/dataset/dataset.h"
#include "agent/workloads/tpcc/transactions/procedures.h"
#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/message.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>

#define LONGEST_TIMEOUT_NS (NS_PER_S * MAX_PHASE_S)
// A task's own timeout may be days, but a server that takes this long to accept a login is down.
#define CONNECT_TIMEOUT_NS (120 * NS_PER_S)
#define RESET_TIMEOUT_NS (30 * NS_PER_S)
#define TURN_POLL_NS (20 * NS_PER_MS)
#define CONFLICT_PAUSE_NS (10 * NS_PER_MS)

struct task_loop {
    struct loop *loop;
    atomic_uint under_way;
    LIST_HEAD(, running_task) running; // only that loop's thread may use this list
};

struct tasks {
    struct outbox *outbox;
    unsigned max_loops;
    unsigned started;
    atomic_uint connections_in_use[MAX_ENDPOINTS];
    struct task_loop loops[];
};

struct running_task {
    struct outbox *outbox;
    // How many connections all tasks are using to this task's endpoint.
    atomic_uint *connections_in_use;
    struct task_loop *task_loop;
    Pb__Task *task;
    struct db_task state;
    LIST_ENTRY(running_task) on_loop;
};

struct tasks *tasks_new(struct outbox *outbox, unsigned max_loops)
{
    max_loops = max_loops > 0 ? max_loops : 1;
    struct tasks *tasks = memory_new(1, sizeof *tasks + max_loops * sizeof(struct task_loop));
    tasks->outbox = outbox;
    tasks->max_loops = max_loops;
    return tasks;
}

void tasks_free(struct tasks *tasks)
{
    for (unsigned i = 0; i < tasks->started; i++)
        loop_stop(tasks->loops[i].loop);
    free(tasks);
}

static bool install_procedures(struct db_task *state, Pb__TaskResult *result)
{
    bool were_edited;
    if (!procedures_install(state->db, &were_edited, state->deadline_ns, &state->failure))
        return false;
    result->kind_case = PB__TASK_RESULT__KIND_PROCEDURES;
    result->procedures = message_new(&state->arena, &pb__procedures_installed__descriptor);
    result->procedures->were_edited = were_edited;
    return true;
}

static bool perform(struct db_task *state, const Pb__Task *task, Pb__TaskResult *result)
{
    switch (task->kind_case) {
    case PB__TASK__KIND_DESCRIBE_SERVER:
        result->kind_case = PB__TASK_RESULT__KIND_SERVER;
        result->server = server_describe(state, task->database);
        return result->server != NULL;
    case PB__TASK__KIND_TRACE_PATH:
        result->kind_case = PB__TASK_RESULT__KIND_PATH;
        result->path = path_trace(state);
        return result->path != NULL;
    case PB__TASK__KIND_SAMPLE_SERVER:
        result->kind_case = PB__TASK_RESULT__KIND_SERVER_SAMPLE;
        result->server_sample = server_sample(state, task->database, task->sample_server);
        return result->server_sample != NULL;
    case PB__TASK__KIND_INSTALL_PROCEDURES:
        if (endpoint_is_replica(task->database, task->endpoint))
            return procedures_await(state->db, state->deadline_ns, &state->failure);
        return install_procedures(state, result);
    case PB__TASK__KIND_CHECK_REPLICA:
        return replica_check(state, task->database, &result->primary_subscriptions);
    case PB__TASK__KIND_TRY_LOGIN:
        return true;
    case PB__TASK__KIND_INSPECT_DATASET:
        result->kind_case = PB__TASK_RESULT__KIND_DATASET;
        result->dataset =
            dataset_inspect(state, endpoint_must_write(task->database, task->endpoint));
        return result->dataset != NULL;
    case PB__TASK__KIND_PREPARE_LOAD:
        result->kind_case = PB__TASK_RESULT__KIND_LOAD_PLAN;
        result->load_plan = dataset_prepare_load(state, task->prepare_load);
        return result->load_plan != NULL;
    case PB__TASK__KIND_LOAD_STEP:
        result->kind_case = PB__TASK_RESULT__KIND_LOAD_STEP_DONE;
        result->load_step_done = dataset_do_step(state, task->load_step);
        return result->load_step_done != NULL;
    case PB__TASK__KIND_DROP_DATASET:
        result->kind_case = PB__TASK_RESULT__KIND_DROPPED;
        result->dropped = dataset_remove(state);
        return result->dropped != NULL;
    case PB__TASK__KIND_CHECK_DATASET:
        result->kind_case = PB__TASK_RESULT__KIND_CHECKED;
        result->checked = dataset_check_range(state, task->check_dataset);
        return result->checked != NULL;
    case PB__TASK__KIND_COMPARE_ENDPOINTS:
        return dataset_compare_endpoints(state, task->database, task->compare_endpoints);
    case PB__TASK__KIND_VISIT_PGBENCH_TABLES:
        result->kind_case = PB__TASK_RESULT__KIND_PGBENCH_TABLES;
        result->pgbench_tables = pgbench_tables_visit(state, task->visit_pgbench_tables);
        return result->pgbench_tables != NULL;
    case PB__TASK__KIND_INIT_PGBENCH_TABLES:
        result->kind_case = PB__TASK_RESULT__KIND_PGBENCH_TABLES_STATE;
        result->pgbench_tables_state = pgbench_init_perform(state, task->init_pgbench_tables);
        return result->pgbench_tables_state != NULL;
    default:
        return db_task_refuse(state,
                              "an agent does not know this task; run one version on every machine");
    }
}

static bool take_idle_connection(struct running_task *running)
{
    const Pb__Task *task = running->task;
    atomic_fetch_add(running->connections_in_use, 1);
    running->state.db = db_idle_take(task->database, task->endpoint, running->state.deadline_ns);
    if (!running->state.db)
        atomic_fetch_sub(running->connections_in_use, 1);
    return running->state.db != NULL;
}

// Waits for another task to release its connection. This is for when the password has expired: no
// new connection can be opened, so the tasks share those that are already open.
static void await_connection(struct running_task *running)
{
    for (;;) {
        bool may_come = *running->connections_in_use > 0;
        int64_t wake_ns = clock_now_ns() + TURN_POLL_NS;
        if (take_idle_connection(running) || !may_come || wake_ns >= running->state.deadline_ns ||
            fiber_sleep_until(wake_ns) != WAIT_OK)
            return;
    }
}

static void get_connection(struct running_task *running)
{
    const Pb__Task *task = running->task;
    struct db_task *state = &running->state;
    // These two tasks need a new session, because they report what a new session gets. They also
    // count the server's free connection slots, which our own idle connections would reduce.
    if (task->kind_case == PB__TASK__KIND_DESCRIBE_SERVER ||
        task->kind_case == PB__TASK__KIND_TRACE_PATH)
        db_idle_close_all();
    if (take_idle_connection(running))
        return;
    int64_t connect_by_ns = MIN(clock_now_ns() + CONNECT_TIMEOUT_NS, state->deadline_ns);
    state->db = db_connect(task->database, task->endpoint, connect_by_ns, &state->failure);
    if (state->db)
        atomic_fetch_add(running->connections_in_use, 1);
    else if (db_password_was_refused(&state->failure))
        await_connection(running);
    if (state->db)
        state->failure = (struct db_error){0};
}

static void give_up_connection(struct running_task *running)
{
    const Pb__Task *task = running->task;
    struct db_task *state = &running->state;
    if (!state->db)
        return;
    if (task->closes_connection)
        db_close(state->db);
    else if (task->kind_case == PB__TASK__KIND_SAMPLE_SERVER) // sampling changes no session state
        db_idle_keep(state->db, task->database, task->endpoint);
    else
        db_idle_reset_and_keep(state->db, task->database, task->endpoint,
                               MIN(clock_now_ns() + RESET_TIMEOUT_NS, state->deadline_ns));
    state->db = NULL;
    atomic_fetch_sub(running->connections_in_use, 1);
}

static bool sample_host(struct db_task *state, int64_t at_ns, Pb__TaskResult *result)
{
    if (db_task_sleep_until(state, MIN(at_ns, state->deadline_ns)) == WAIT_CANCELLED)
        return db_task_refuse(state, "the agent is stopping");
    result->kind_case = PB__TASK_RESULT__KIND_HOST_SAMPLE;
    result->host_sample = message_new(&state->arena, &pb__host_sample__descriptor);
    return host_counters_read(result->host_sample, &state->failure.error);
}

static bool connect_and_perform(struct running_task *running, Pb__TaskResult *result)
{
    const Pb__Task *task = running->task;
    struct db_task *state = &running->state;
    switch (task->kind_case) { // the named tasks mostly need no connection, or open their own
    case PB__TASK__KIND_SAMPLE_HOST:
        return sample_host(state, task->sample_host->at_agent_clock_ns, result);
    case PB__TASK__KIND_RUN_EVENT:
        result->kind_case = PB__TASK_RESULT__KIND_EVENT_RAN;
        result->event_ran = event_run(state, task->database, task->run_event);
        return true;
    case PB__TASK__KIND_CLOSE_CONNECTIONS:
        db_idle_close_all();
        return true;
    case PB__TASK__KIND_CHECK_SETTINGS:
        return settings_check(state, task->database, task->endpoint);
    case PB__TASK__KIND_MANAGE_COPY:
        return fresh_copy_manage(state, task->database, task->manage_copy);
    case PB__TASK__KIND_FETCH_ROWS:
        get_connection(running);
        return state->db && data_fetch(state, task->fetch_rows->sql, running->outbox);
    default:
        get_connection(running);
        return state->db && perform(state, task, result);
    }
}

// Returns whether the agent should retry this task itself after a conflict. The controller does not
// retry these tasks, and they are cheap to repeat.
static bool is_asked_once(const Pb__Task *task)
{
    switch (task->kind_case) {
    case PB__TASK__KIND_DESCRIBE_SERVER:
    case PB__TASK__KIND_TRACE_PATH:
    case PB__TASK__KIND_INSTALL_PROCEDURES:
    case PB__TASK__KIND_CHECK_REPLICA:
    case PB__TASK__KIND_INSPECT_DATASET:
    case PB__TASK__KIND_COMPARE_ENDPOINTS:
    case PB__TASK__KIND_VISIT_PGBENCH_TABLES:
    case PB__TASK__KIND_CHECK_SETTINGS:
        return true;
    case PB__TASK__KIND_MANAGE_COPY:
        return task->manage_copy->action == PB__MANAGE_COPY__ACTION__CHECK;
    case PB__TASK__KIND_SAMPLE_SERVER:
        return task->sample_server->reads_statements;
    default:
        return false;
    }
}

// Performs the task, and retries it after a conflict, because a standby's recovery may cancel any
// statement or login. A task is also retried if it succeeded by skipping a query that was
// cancelled. Otherwise the missing answer would look like a lack of permission.
static bool perform_despite_conflicts(struct running_task *running, Pb__TaskResult *result)
{
    struct db_task *state = &running->state;
    for (unsigned conflicts = 0;; conflicts++) {
        bool is_done = connect_and_perform(running, result);
        if (!is_asked_once(running->task))
            return is_done;
        if (!db_met_conflict(&state->failure)) {
            if (!db_met_conflict(&state->conflict))
                return is_done;
            state->failure = state->conflict;
        }
        int64_t again_ns = clock_now_ns() + CONFLICT_PAUSE_NS;
        if (conflicts == DB_MOST_CONFLICTS || again_ns >= state->deadline_ns ||
            fiber_sleep_until(again_ns) != WAIT_OK)
            return false;
        give_up_connection(running);
        state->failure = state->conflict = (struct db_error){0};
    }
}

static void report_advance(struct db_task *state, uint64_t units)
{
    const struct running_task *running =
        (void *)((char *)state - offsetof(struct running_task, state));
    Pb__TaskAdvance advance = PB__TASK_ADVANCE__INIT;
    advance.id = running->task->id;
    advance.units = units;
    outbox_post(running->outbox, REPORT(TASK_ADVANCE, task_advance, &advance));
}

static void run_task(void *context)
{
    struct running_task *running = context;
    const Pb__Task *task = running->task;
    struct db_task *state = &running->state;
    Pb__TaskResult result = PB__TASK_RESULT__INIT;
    if (!perform_despite_conflicts(running, &result)) {
        result.kind_case = PB__TASK_RESULT__KIND__NOT_SET;
        state->failure.error = db_error_for_terminal(&state->failure);
        result.error = state->failure.error.message;
        result.retryable = state->failure.kind != DB_PERMANENT && state->failure.kind != DB_OTHER;
        result.busy = state->busy;
    }
    give_up_connection(running);
    atomic_fetch_sub(&running->task_loop->under_way, 1);
    result.id = task->id;
    outbox_post(running->outbox, REPORT(TASK_RESULT, task_result, &result));

    LIST_REMOVE(running, on_loop);
    arena_clear(&state->arena);
    message_free(running->task);
    free(running);
}

static void begin_task(void *context)
{
    struct running_task *running = context;
    LIST_INSERT_HEAD(&running->task_loop->running, running, on_loop);
    fiber_start(run_task, running);
}

// Returns the loop with the fewest tasks. If every loop is busy and the limit allows it, this
// starts a new one.
static struct task_loop *choose_loop(struct tasks *tasks, struct error *error)
{
    struct task_loop *best = NULL;
    for (unsigned i = 0; i < tasks->started; i++) {
        if (!best || tasks->loops[i].under_way < best->under_way)
            best = &tasks->loops[i];
    }
    if (best && (best->under_way == 0 || tasks->started == tasks->max_loops))
        return best;
    struct task_loop *fresh = &tasks->loops[tasks->started];
    fresh->loop = loop_start_sharing("task", error);
    if (!fresh->loop)
        return best;
    tasks->started++;
    return fresh;
}

static bool check_task(const Pb__Task *task, struct error *error)
{
    bool has_database = task->database && endpoint_exists(task->database, task->endpoint);
    return ((has_database || task->kind_case == PB__TASK__KIND_SAMPLE_HOST) &&
            task->endpoint < MAX_ENDPOINTS && task->timeout_ns > 0 &&
            task->timeout_ns <= LONGEST_TIMEOUT_NS) ||
           error_set(error, "an agent got a task that makes no sense; run one version everywhere");
}

void tasks_start(struct tasks *tasks, const Pb__Task *task)
{
    struct error error;
    struct task_loop *task_loop = check_task(task, &error) ? choose_loop(tasks, &error) : NULL;
    if (!task_loop) {
        Pb__TaskResult refusal = PB__TASK_RESULT__INIT;
        refusal.id = task->id;
        refusal.error = error.message;
        outbox_post(tasks->outbox, REPORT(TASK_RESULT, task_result, &refusal));
        return;
    }
    struct running_task *running = memory_new(1, sizeof *running);
    *running = (struct running_task){
        tasks->outbox, &tasks->connections_in_use[task->endpoint], task_loop,
        message_clone(&task->base),
        .state = {.deadline_ns = clock_now_ns() + task->timeout_ns, .advance = report_advance}};
    atomic_fetch_add(&task_loop->under_way, 1);
    loop_post(task_loop->loop, begin_task, running);
}

struct hurry {
    struct task_loop *task_loop;
    uint64_t task_id;
};

static void hurry_on_loop(void *context)
{
    struct hurry *hurry = context;
    for (struct running_task *running = LIST_FIRST(&hurry->task_loop->running); running;
         running = LIST_NEXT(running, on_loop))
        if (running->task->id == hurry->task_id)
            db_task_hurry(&running->state);
    free(hurry);
}

void tasks_hurry(struct tasks *tasks, uint64_t task_id)
{
    for (unsigned i = 0; i < tasks->started; i++) {
        struct hurry *hurry = memory_new(1, sizeof *hurry);
        *hurry = (struct hurry){&tasks->loops[i], task_id};
        loop_post(tasks->loops[i].loop, hurry_on_loop, hurry);
    }
}
