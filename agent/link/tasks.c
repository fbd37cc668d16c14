#include "agent/link/tasks.h"

#include "agent/runtime/loop.h"
#include "agent/server/server.h"
#include "agent/workloads/tpcc/dataset/dataset.h"
#include "agent/workloads/tpcc/transactions/procedures.h"
#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/message.h"

#include <stdatomic.h>
#include <stdlib.h>

#define LONGEST_TIMEOUT_NS (NS_PER_S * MAX_PHASE_S)
// A task may be given days, but a server that takes this long to answer the door is away.
#define CONNECT_TIMEOUT_NS (120 * NS_PER_S)

struct worker {
    struct loop *loop;
    atomic_uint under_way;
};

struct tasks {
    struct outbox *outbox;
    unsigned max_loops;
    unsigned started;
    struct worker workers[];
};

struct errand {
    struct outbox *outbox;
    struct worker *worker;
    Pb__Task *task;
    int64_t deadline_ns;
};

struct tasks *tasks_new(struct outbox *outbox, unsigned max_loops)
{
    max_loops = max_loops > 0 ? max_loops : 1;
    struct tasks *tasks = memory_new(1, sizeof *tasks + max_loops * sizeof(struct worker));
    tasks->outbox = outbox;
    tasks->max_loops = max_loops;
    return tasks;
}

void tasks_free(struct tasks *tasks)
{
    for (unsigned i = 0; i < tasks->started; i++)
        loop_stop(tasks->workers[i].loop);
    free(tasks);
}

static void post_result(struct outbox *outbox, Pb__TaskResult *result)
{
    Pb__Report report = PB__REPORT__INIT;
    report.kind_case = PB__REPORT__KIND_TASK_RESULT;
    report.task_result = result;
    outbox_post(outbox, &report);
}

static bool perform(struct session *session, const Pb__Task *task, Pb__TaskResult *result)
{
    struct db *db = session->db;
    switch (task->kind_case) {
    case PB__TASK__KIND_DESCRIBE_SERVER:
        result->kind_case = PB__TASK_RESULT__KIND_SERVER;
        result->server =
            server_describe(db, session->deadline_ns, &session->arena, &session->failure);
        return result->server != NULL;
    case PB__TASK__KIND_SAMPLE_SERVER:
        result->kind_case = PB__TASK_RESULT__KIND_SERVER_SAMPLE;
        result->server_sample =
            server_sample(db, session->deadline_ns, &session->arena, &session->failure);
        return result->server_sample != NULL;
    case PB__TASK__KIND_INSTALL_PROCEDURES:
        return procedures_install(db, session->deadline_ns, &session->failure);
    case PB__TASK__KIND_INSPECT_DATASET:
        result->kind_case = PB__TASK_RESULT__KIND_DATASET;
        result->dataset = dataset_inspect(session);
        return result->dataset != NULL;
    case PB__TASK__KIND_PREPARE_LOAD:
        result->kind_case = PB__TASK_RESULT__KIND_LOAD_PLAN;
        result->load_plan = dataset_prepare_load(session, task->prepare_load);
        return result->load_plan != NULL;
    case PB__TASK__KIND_LOAD_STEP:
        result->kind_case = PB__TASK_RESULT__KIND_LOAD_STEP_DONE;
        result->load_step_done = dataset_do_step(session, task->load_step);
        return result->load_step_done != NULL;
    case PB__TASK__KIND_DROP_DATASET:
        result->kind_case = PB__TASK_RESULT__KIND_DROPPED;
        result->dropped = dataset_remove(session);
        return result->dropped != NULL;
    case PB__TASK__KIND_CHECK_DATASET:
        result->kind_case = PB__TASK_RESULT__KIND_CHECKED;
        result->checked = dataset_check_range(session, task->check_dataset);
        return result->checked != NULL;
    default:
        return session_refuse(session,
                              "an agent does not know this task; run one version on every machine");
    }
}

// Each task has a connection of its own, so none depends on one that has sat idle.
static void run_errand(void *context)
{
    struct errand *errand = context;
    const Pb__Task *task = errand->task;
    struct session *session = memory_new(1, sizeof *session);
    session->deadline_ns = errand->deadline_ns;
    int64_t connect_by_ns = clock_now_ns() + CONNECT_TIMEOUT_NS;
    if (connect_by_ns > errand->deadline_ns)
        connect_by_ns = errand->deadline_ns;
    session->db = db_connect(task->database, task->endpoint, connect_by_ns, &session->failure);

    Pb__TaskResult result = PB__TASK_RESULT__INIT;
    if (!session->db || !perform(session, task, &result)) {
        result.kind_case = PB__TASK_RESULT__KIND__NOT_SET;
        result.error = session->failure.error.message;
        result.retryable =
            session->failure.kind != DB_PERMANENT && session->failure.kind != DB_OTHER;
        result.busy = session->busy;
    }
    db_close(session->db);
    atomic_fetch_sub(&errand->worker->under_way, 1);
    result.id = task->id;
    post_result(errand->outbox, &result);

    arena_clear(&session->arena);
    free(session);
    message_free(errand->task);
    free(errand);
}

// The least busy loop; a new one while all have work and there may be more.
static struct worker *choose_worker(struct tasks *tasks, struct error *error)
{
    struct worker *best = NULL;
    for (unsigned i = 0; i < tasks->started; i++) {
        if (!best || tasks->workers[i].under_way < best->under_way)
            best = &tasks->workers[i];
    }
    if (best && (best->under_way == 0 || tasks->started == tasks->max_loops))
        return best;
    struct worker *fresh = &tasks->workers[tasks->started];
    fresh->loop = loop_start("task", error);
    if (!fresh->loop)
        return best;
    tasks->started++;
    return fresh;
}

static bool check_task(const Pb__Task *task, struct error *error)
{
    return (task->database && task->endpoint < task->database->n_endpoints &&
            task->timeout_ns > 0 && task->timeout_ns <= LONGEST_TIMEOUT_NS) ||
           error_set(error, "an agent got a task that makes no sense; run one version everywhere");
}

void tasks_start(struct tasks *tasks, const Pb__Task *task)
{
    struct error error;
    struct worker *worker = check_task(task, &error) ? choose_worker(tasks, &error) : NULL;
    if (!worker) {
        Pb__TaskResult refusal = PB__TASK_RESULT__INIT;
        refusal.id = task->id;
        refusal.error = error.message;
        post_result(tasks->outbox, &refusal);
        return;
    }
    struct errand *errand = memory_new(1, sizeof *errand);
    *errand = (struct errand){tasks->outbox, worker, message_clone(&task->base),
                              clock_now_ns() + task->timeout_ns};
    atomic_fetch_add(&worker->under_way, 1);
    loop_spawn(worker->loop, run_errand, errand);
}
