#include "agent/link/work.h"

#include "agent/db/idle.h"
#include "agent/db/password.h"
#include "agent/engine/driver.h"
#include "agent/link/tasks.h"
#include "agent/workloads/script/workload.h"
#include "agent/workloads/tpcc/workload.h"
#include "common/base/clock.h"
#include "common/base/message.h"
#include "common/base/text.h"
#include "common/script/script.h"
#include "common/wire/protocol.h"

#include <string.h>

void work_init(struct work *work, unsigned max_loops)
{
    *work = (struct work){.outbox = outbox_new()};
    work->tasks = tasks_new(work->outbox, max_loops);
}

// Idle connections go too: the next run counts on their places.
static bool end_run(struct work *work)
{
    bool is_settled = !work->driver || driver_free(work->driver);
    db_idle_close_all();
    work->driver = NULL;
    work->is_running = false;
    return is_settled;
}

void work_fini(struct work *work)
{
    end_run(work);
    tasks_free(work->tasks);
    db_idle_close_all();
    db_password_set(NULL, false);
    outbox_free(work->outbox);
}

static const struct workload *choose_workload(const Pb__Workload *settings)
{
    const char *name = settings && settings->catalog ? settings->catalog->workload : "";
    // TPC-C's own check refuses any other name.
    return strcmp(name, SCRIPT_WORKLOAD) == 0 ? &script_workload : &tpcc_workload;
}

// A commit that lands after the opening audit would pass for a fault of the database.
static void prepare_run(struct work *work, const Pb__PrepareRun *prepare)
{
    bool is_settled = end_run(work);
    outbox_forget_run(work->outbox);
    if (is_settled) {
        work->driver = driver_new(prepare, choose_workload(prepare->workload), work->outbox);
        return;
    }
    Pb__RunReady ready = PB__RUN_READY__INIT;
    ready.error = "a transaction of the start that was called off could not be cancelled, and may "
                  "yet commit; run again";
    outbox_post(work->outbox, REPORT(RUN_READY, run_ready, &ready));
}

static void confirm_start(struct work *work, const Pb__StartRun *start)
{
    Pb__StartConfirmed confirmed = PB__START_CONFIRMED__INIT;
    confirmed.is_late = clock_now_ns() > start->agent_clock_ns;
    outbox_post(work->outbox, REPORT(START_CONFIRMED, start_confirmed, &confirmed));
}

// A run may end by itself while its StartRun or StopRun is on the way.
static bool dispatch(struct work *work, const Pb__Command *command)
{
    switch (command->kind_case) {
    case PB__COMMAND__KIND_TASK:
        tasks_start(work->tasks, command->task);
        return true;
    case PB__COMMAND__KIND_HURRY_TASK:
        tasks_hurry(work->tasks, command->hurry_task->task_id);
        return true;
    case PB__COMMAND__KIND_PREPARE_RUN:
        prepare_run(work, command->prepare_run);
        return true;
    case PB__COMMAND__KIND_PROPOSE_START:
        confirm_start(work, command->propose_start);
        return true;
    case PB__COMMAND__KIND_START_RUN:
        confirm_start(work, command->start_run);
        if (work->driver && !work->is_running)
            driver_start(work->driver, command->start_run);
        work->is_running = work->driver != NULL;
        return true;
    case PB__COMMAND__KIND_STOP_RUN:
        if (work->driver)
            driver_stop(work->driver, command->stop_run);
        return true;
    case PB__COMMAND__KIND_SET_PASSWORD:
        db_password_set(command->set_password->password, command->set_password->is_stale);
        return true;
    default:
        return false;
    }
}

bool work_obey(struct work *work, const ProtobufCBinaryData *packed_command, struct error *error)
{
    Pb__Command *command = pb__command__unpack(NULL, packed_command->len, packed_command->data);
    bool understood = command && dispatch(work, command);
    message_free(command);
    return understood || error_set(error, "it got a command that it does not understand");
}

void work_correct_clock(struct work *work, const Pb__Reply *reply)
{
    if (work->driver)
        driver_correct_clock(work->driver, reply->clock_offset_ns, reply->clock_uncertainty_ns);
}

bool work_collect(struct work *work, struct backlog *backlog, struct error *error)
{
    Pb__RenewPassword renew = PB__RENEW_PASSWORD__INIT;
    if (db_password_take_request())
        outbox_post(work->outbox, REPORT(RENEW_PASSWORD, renew_password, &renew));
    struct outbox_news news = outbox_collect(work->outbox, backlog);
    // So the run's connections are closed by the time that the controller hears of its end.
    if (news.run_finished)
        end_run(work);
    return !news.report_too_large ||
           error_set(error, "one of its reports exceeds %s", text_bytes(MAX_ITEM_BYTES).text);
}
