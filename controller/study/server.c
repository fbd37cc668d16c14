#include "controller/study/server.h"

#include "common/base/interrupt.h"
#include "common/base/text.h"

#include <sys/param.h>

#define QUESTION_TIMEOUT_NS (120 * NS_PER_S)
#define LOGIN_TIMEOUT_NS (10 * NS_PER_S)
#define COPY_TIMEOUT_NS (NS_PER_S * 24 * 3600)
#define DROP_TIMEOUT_NS (600 * NS_PER_S)
#define RESULT_GRACE_NS (30 * NS_PER_S)
#define RETRY_NS (200 * NS_PER_MS)

enum study_answer {
    ANSWER_DONE,
    ANSWER_RETRY,
    ANSWER_FAILED,
    ANSWER_NONE, // no answer has arrived yet
};

static enum study_answer await_result(struct fleet *fleet, size_t agent, uint64_t id,
                                      int64_t deadline_ns, struct error *error)
{
    const char *name = fleet_agent(fleet, agent)->name;
    for (;;) {
        struct fleet_event event = fleet_next(fleet, deadline_ns);
        if (event.kind == FLEET_INTERRUPTED) {
            error_set(error, "interrupted");
            return ANSWER_NONE;
        }
        if (event.kind == FLEET_TIMEOUT) {
            error_set(error, "agent %s did not finish a task in time", name);
            return ANSWER_NONE;
        }
        if (event.agent != agent)
            continue;
        if (event.kind == FLEET_AGENT_LOST) {
            error_set(error, "lost agent %s: %s", name, event.cause);
            return ANSWER_FAILED;
        }
        const Pb__TaskResult *result = event.report->task_result;
        if (event.report->kind_case != PB__REPORT__KIND_TASK_RESULT || result->id != id)
            continue;
        if (!*result->error)
            return ANSWER_DONE;
        error_set(error, "%s", result->error);
        return result->retryable ? ANSWER_RETRY : ANSWER_FAILED;
    }
}

static enum study_answer ask_agent(struct fleet *fleet, size_t agent, const Pb__Database *database,
                                   Pb__Task *task, int64_t timeout_ns, struct error *error)
{
    if (agent == fleet_size(fleet)) {
        error_set(error, "every agent is lost");
        return ANSWER_FAILED;
    }
    task->database = (Pb__Database *)database;
    task->timeout_ns = timeout_ns;
    task->closes_connection = true;
    return await_result(fleet, agent, fleet_send_task(fleet, agent, task),
                        clock_now_ns() + timeout_ns + RESULT_GRACE_NS, error);
}

static bool may_go_on(struct error *error)
{
    return !interrupt_requested() || error_set(error, "interrupted");
}

bool study_await_server(struct fleet *fleet, const Pb__Database *database, int64_t timeout_ns,
                        struct error *error)
{
    Pb__Database plain = *database;
    plain.n_session_settings = 0;
    Pb__Task *task = TASK(TRY_LOGIN, try_login, &(Pb__TryLogin)PB__TRY_LOGIN__INIT);
    int64_t deadline_ns = clock_now_ns() + timeout_ns;
    while (task->endpoint < plain.n_endpoints + plain.n_replicas) {
        if (!may_go_on(error))
            return false;
        enum study_answer answer =
            ask_agent(fleet, fleet_first_agent(fleet), &plain, task, LOGIN_TIMEOUT_NS, error);
        if (answer == ANSWER_DONE)
            task->endpoint++;
        else if (answer != ANSWER_RETRY)
            return false;
        else if (clock_now_ns() >= deadline_ns)
            return error_wrap(error, "the server was not ready within %s",
                              text_duration(timeout_ns).text);
        else
            fleet_next(fleet, MIN(clock_now_ns() + RETRY_NS, deadline_ns));
    }
    return true;
}

// PostgreSQL cannot copy a database while any session is connected to it, including the idle
// connections that agents keep.
static bool close_kept_connections(struct fleet *fleet, const Pb__Database *database,
                                   struct error *error)
{
    Pb__Task *task = TASK(CLOSE_CONNECTIONS, close_connections,
                          &(Pb__CloseConnections)PB__CLOSE_CONNECTIONS__INIT);
    for (size_t agent = 0; agent < fleet_size(fleet); agent++) {
        if (!may_go_on(error))
            return false;
        if (!fleet_agent(fleet, agent)->lost &&
            ask_agent(fleet, agent, database, task, QUESTION_TIMEOUT_NS, error) != ANSWER_DONE)
            return false;
    }
    return true;
}

static Pb__ManageCopy copy_request(const struct study_copy *copy, Pb__ManageCopy__Action action)
{
    Pb__ManageCopy request = PB__MANAGE_COPY__INIT;
    request.action = action;
    request.name = (char *)copy->name;
    request.token = (char *)copy->token;
    request.n_prepare_sql = copy->prepare_sql.count;
    request.prepare_sql = (char **)copy->prepare_sql.items;
    return request;
}

bool study_check_copy(struct fleet *fleet, const struct study_copy *copy, struct error *error)
{
    if (copy->original->n_endpoints > 1)
        return error_set(error,
                         "--fresh-copy copies one database on one server, but --db is "
                         "given %zu times; give it once, or restore the data with `before`",
                         copy->original->n_endpoints);
    Pb__ManageCopy request = copy_request(copy, PB__MANAGE_COPY__ACTION__CHECK);
    return close_kept_connections(fleet, copy->original, error) &&
           ask_agent(fleet, fleet_first_agent(fleet), copy->original,
                     TASK(MANAGE_COPY, manage_copy, &request), QUESTION_TIMEOUT_NS,
                     error) == ANSWER_DONE;
}

// Stops a copy that is still being made, which could otherwise appear after we have dropped it. The
// request is repeated, because the copying session may not have connected yet.
static void stop_making(struct fleet *fleet, size_t agent, const struct study_copy *copy,
                        uint64_t id)
{
    Pb__ManageCopy request = copy_request(copy, PB__MANAGE_COPY__ACTION__STOP);
    Pb__Task *task = TASK(MANAGE_COPY, manage_copy, &request);
    task->database = (Pb__Database *)copy->original;
    task->timeout_ns = LOGIN_TIMEOUT_NS;
    int64_t deadline_ns = clock_now_ns() + RESULT_GRACE_NS;
    struct error ignored;
    do
        fleet_send_task(fleet, agent, task);
    while (await_result(fleet, agent, id, clock_now_ns() + NS_PER_S, &ignored) == ANSWER_NONE &&
           clock_now_ns() < deadline_ns);
}

bool study_make_copy(struct fleet *fleet, const struct study_copy *copy, struct error *error)
{
    if (!close_kept_connections(fleet, copy->original, error))
        return false;
    Pb__ManageCopy request = copy_request(copy, PB__MANAGE_COPY__ACTION__MAKE);
    Pb__Task *task = TASK(MANAGE_COPY, manage_copy, &request);
    size_t agent = fleet_first_agent(fleet);
    enum study_answer answer =
        ask_agent(fleet, agent, copy->original, task, COPY_TIMEOUT_NS, error);
    if (answer == ANSWER_NONE)
        stop_making(fleet, agent, copy, task->id);
    return answer == ANSWER_DONE;
}

bool study_drop_copy(struct fleet *fleet, const struct study_copy *copy, struct error *error)
{
    Pb__ManageCopy request = copy_request(copy, PB__MANAGE_COPY__ACTION__DROP);
    Pb__Task *task = TASK(MANAGE_COPY, manage_copy, &request);
    size_t agent = fleet_first_agent(fleet);
    enum study_answer answer =
        ask_agent(fleet, agent, copy->original, task, DROP_TIMEOUT_NS, error);
    if (answer == ANSWER_NONE && interrupt_requested())
        answer = await_result(fleet, agent, task->id, clock_now_ns() + DROP_TIMEOUT_NS, error);
    return answer == ANSWER_DONE ||
           error_wrap(error, "the study's copy %s may still be there", copy->name);
}
