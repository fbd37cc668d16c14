#include "controller/run/event_runner.h"

#include "common/base/clock.h"
#include "common/base/message.h"
#include "common/base/process.h"
#include "controller/figures/events.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

// An agent is sent an event's task this long before the event is due, so that it has time to log
// in.
#define LEAD_NS (3 * NS_PER_S)
#define LOGIN_TIMEOUT_NS (30 * NS_PER_S)
// How long an agent may take to cancel an event's statement and report that.
#define CANCEL_PATIENCE_NS (15 * NS_PER_S)
#define SHELL_POLL_NS (5 * NS_PER_MS)
#define SHELL_GRACE_NS (2 * NS_PER_S)

struct running_event {
    enum {
        EVENT_WAITING,
        EVENT_UNDER_WAY,
        EVENT_OVER
    } state;
    int64_t began_ns;
    int64_t stopped_ns; // when it was told to stop; 0 until then
    Pb__EventMark__Kind why_stopped;
    pid_t pid;
    size_t agent;
    uint64_t task_id;
    int64_t zero_ns; // the start of the run on that agent's clock
};

struct event_runner {
    const struct testbed *testbed;
    const struct run_settings *settings;
    const Pb__Header *header;
    int64_t start_ns;
    void (*mark)(void *context, Pb__EventMark *mark);
    void *context;
    struct running_event events[];
};

// The database that an event's SQL runs in: its own db, or else the run's, or else the first
// group's. The session is named after the event, so that its locks can be told from the workload's.
static Pb__Database *database_of(const struct testbed *testbed, const struct run_settings *settings,
                                 size_t index, struct arena *arena)
{
    const char *own = settings->events.planned[index].db;
    const struct option_list *endpoints = &settings->database.endpoints;
    Pb__Database *database = arena_copy(arena, testbed->database, sizeof *database);
    database->n_endpoints = 1;
    database->n_replicas = database->n_session_settings = 0;
    if (own || endpoints->count > 0)
        database->endpoints =
            own ? (char **)&settings->events.planned[index].db : (char **)endpoints->items;
    database->database_name = own ? "" : database->database_name;
    database->schema = "pg_catalog";
    database->must_write =
        !own && testbed->may_write && testbed_of_group(testbed, 0)->database->must_write;
    database->session_name =
        arena_format(arena, EVENT_SESSION_PREFIX "%s", settings->events.messages[index]->name);
    return database;
}

bool event_runner_try_logins(const struct testbed *testbed, const struct run_settings *settings,
                             struct error *error)
{
    struct arena arena = {0};
    bool can = true;
    for (size_t i = 0; can && i < settings->events.count; i++) {
        if (!settings->events.planned[i].sql ||
            (!settings->events.planned[i].db && !settings->groups))
            continue;
        Pb__Task *task = TASK(TRY_LOGIN, try_login, &(Pb__TryLogin)PB__TRY_LOGIN__INIT);
        task->timeout_ns = LOGIN_TIMEOUT_NS;
        task->closes_connection = true;
        Pb__TaskResult *result =
            fleet_call(testbed->fleet, database_of(testbed, settings, i, &arena), task,
                       PB__TASK_RESULT__KIND__NOT_SET, error);
        can = result || error_wrap(error, "event %s", settings->events.messages[i]->name);
        message_free(result);
    }
    arena_clear(&arena);
    return can;
}

struct event_runner *event_runner_new(const struct testbed *testbed,
                                      const struct run_settings *settings, const Pb__Header *header,
                                      int64_t start_ns,
                                      void (*mark)(void *context, Pb__EventMark *mark),
                                      void *context)
{
    struct event_runner *runner =
        memory_new(1, sizeof *runner + header->n_events * sizeof *runner->events);
    *runner = (struct event_runner){testbed, settings, header, start_ns, mark, context};
    return runner;
}

void event_runner_free(struct event_runner *runner)
{
    free(runner);
}

static void mark(struct event_runner *runner, size_t index, Pb__EventMark__Kind kind, int64_t at_ns,
                 const char *error)
{
    Pb__EventMark entry = PB__EVENT_MARK__INIT;
    entry.event = (uint32_t)index;
    entry.kind = kind;
    entry.at_ns = MIN(MAX(at_ns, 0), clock_now_ns() - runner->start_ns + NS_PER_S);
    entry.error = (char *)error;
    runner->events[index].state =
        kind == PB__EVENT_MARK__KIND__STARTED ? EVENT_UNDER_WAY : EVENT_OVER;
    runner->mark(runner->context, &entry);
}

static void send_task(struct event_runner *runner, size_t index, int64_t now_ns)
{
    struct fleet *fleet = runner->testbed->fleet;
    const struct planned_event *planned = &runner->settings->events.planned[index];
    struct running_event *event = &runner->events[index];
    event->agent = fleet_first_agent(fleet);
    if (event->agent == fleet_size(fleet)) {
        mark(runner, index, PB__EVENT_MARK__KIND__FAILED, now_ns, "every agent was lost");
        return;
    }
    struct arena arena = {0};
    event->zero_ns = runner->start_ns + fleet_clock(fleet, event->agent).offset_ns;
    Pb__RunEvent run = PB__RUN_EVENT__INIT;
    run.n_statements = planned->statement_count;
    run.statements = planned->statements;
    run.at_agent_clock_ns = event->zero_ns + runner->header->events[index]->at_ns;
    run.limit_ns = planned->timeout_ns ? planned->timeout_ns : MAX_PHASE_S * NS_PER_S;
    Pb__Task *task = TASK(RUN_EVENT, run_event, &run);
    task->database = database_of(runner->testbed, runner->settings, index, &arena);
    task->timeout_ns = MAX_PHASE_S * NS_PER_S;
    event->task_id = fleet_send_task(fleet, event->agent, task);
    event->state = EVENT_UNDER_WAY;
    arena_clear(&arena);
}

static void start_shell(struct event_runner *runner, size_t index)
{
    struct running_event *event = &runner->events[index];
    struct error error;
    event->began_ns = clock_now_ns() - runner->start_ns;
    if (child_start_shell(runner->settings->events.planned[index].shell, STDERR_FILENO,
                          STDERR_FILENO, &event->pid, &error))
        mark(runner, index, PB__EVENT_MARK__KIND__STARTED, event->began_ns, "");
    else
        mark(runner, index, PB__EVENT_MARK__KIND__FAILED, event->began_ns, error.message);
}

static void follow_shell(struct event_runner *runner, size_t index, int64_t now_ns,
                         bool is_run_over)
{
    struct running_event *event = &runner->events[index];
    int64_t timeout_ns = runner->settings->events.planned[index].timeout_ns;
    int status;
    if (child_wait(event->pid, 0, &status)) {
        char cause[64] = "";
        if (event->stopped_ns)
            kill(-event->pid, SIGKILL);
        else if (status != 0)
            snprintf(cause, sizeof cause,
                     WIFSIGNALED(status) ? "signal %d ended it" : "it ended with status %d",
                     WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
        mark(runner, index,
             event->stopped_ns ? event->why_stopped
             : status          ? PB__EVENT_MARK__KIND__FAILED
                               : PB__EVENT_MARK__KIND__DONE,
             now_ns, cause);
    } else if (event->stopped_ns) {
        if (now_ns >= event->stopped_ns + SHELL_GRACE_NS)
            kill(-event->pid, SIGKILL);
    } else if (is_run_over || (timeout_ns && now_ns >= event->began_ns + timeout_ns)) {
        event->stopped_ns = MAX(now_ns, 1);
        event->why_stopped =
            is_run_over ? PB__EVENT_MARK__KIND__CANCELLED : PB__EVENT_MARK__KIND__TIMED_OUT;
        kill(-event->pid, SIGTERM);
    }
}

static void cancel_task(struct event_runner *runner, size_t index, int64_t now_ns)
{
    struct running_event *event = &runner->events[index];
    if (!event->stopped_ns) {
        Pb__HurryTask hurry = PB__HURRY_TASK__INIT;
        hurry.task_id = event->task_id;
        fleet_send(runner->testbed->fleet, event->agent, COMMAND(HURRY_TASK, hurry_task, &hurry));
        event->stopped_ns = MAX(now_ns, 1);
    } else if (now_ns >=
               event->stopped_ns + CANCEL_PATIENCE_NS + runner->settings->fleet.agent_timeout_ns) {
        mark(runner, index, PB__EVENT_MARK__KIND__LOST, now_ns,
             "its agent did not confirm that it was cancelled");
    }
}

int64_t event_runner_poll(struct event_runner *runner, int64_t now_ns, int64_t end_ns)
{
    int64_t next_ns = now_ns < end_ns && runner->header->n_events > 0 ? end_ns : INT64_MAX;
    for (size_t i = 0; i < runner->header->n_events; i++) {
        struct running_event *event = &runner->events[i];
        const Pb__Event *plan = runner->header->events[i];
        int64_t due_ns = plan->at_ns - (plan->is_shell ? 0 : LEAD_NS);
        if (event->state == EVENT_WAITING && now_ns >= end_ns)
            mark(runner, i, PB__EVENT_MARK__KIND__CANCELLED, now_ns, "");
        else if (event->state == EVENT_WAITING && now_ns < due_ns)
            next_ns = MIN(next_ns, due_ns);
        else if (event->state == EVENT_WAITING && plan->is_shell)
            start_shell(runner, i);
        else if (event->state == EVENT_WAITING)
            send_task(runner, i, now_ns);
        else if (event->state == EVENT_UNDER_WAY && plan->is_shell)
            follow_shell(runner, i, now_ns, now_ns >= end_ns);
        else if (event->state == EVENT_UNDER_WAY && now_ns >= end_ns)
            cancel_task(runner, i, now_ns);
        if (event->state == EVENT_UNDER_WAY && plan->is_shell)
            next_ns = MIN(next_ns, now_ns + SHELL_POLL_NS);
    }
    return next_ns;
}

void event_runner_take(struct event_runner *runner, int64_t now_ns, struct fleet_event news)
{
    const Pb__Report *report = news.kind == FLEET_REPORT ? news.report : NULL;
    for (size_t i = 0; i < runner->header->n_events; i++) {
        struct running_event *event = &runner->events[i];
        if (event->state != EVENT_UNDER_WAY || !event->task_id || event->agent != news.agent)
            continue;
        if (news.kind == FLEET_AGENT_LOST) {
            mark(runner, i, PB__EVENT_MARK__KIND__LOST, now_ns, "its agent was lost");
        } else if (report && report->kind_case == PB__REPORT__KIND_TASK_ADVANCE &&
                   report->task_advance->id == event->task_id && !event->began_ns) {
            event->began_ns =
                MAX((int64_t)(report->task_advance->units - (uint64_t)event->zero_ns), 1);
            mark(runner, i, PB__EVENT_MARK__KIND__STARTED, event->began_ns, "");
        } else if (report && report->kind_case == PB__REPORT__KIND_TASK_RESULT &&
                   report->task_result->id == event->task_id) {
            const Pb__TaskResult *result = report->task_result;
            const Pb__EventRan *ran =
                result->kind_case == PB__TASK_RESULT__KIND_EVENT_RAN ? result->event_ran : NULL;
            if (ran && ran->kind > PB__EVENT_MARK__KIND__STARTED &&
                ran->kind <= PB__EVENT_MARK__KIND__LOST)
                mark(runner, i, ran->kind,
                     (int64_t)((uint64_t)ran->at_agent_clock_ns - (uint64_t)event->zero_ns),
                     ran->error);
            else
                mark(runner, i, PB__EVENT_MARK__KIND__FAILED, now_ns, result->error);
        }
    }
}

bool event_runner_is_busy(const struct event_runner *runner)
{
    for (size_t i = 0; i < runner->header->n_events; i++)
        if (runner->events[i].state != EVENT_OVER)
            return true;
    return false;
}
