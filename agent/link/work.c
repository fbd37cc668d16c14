#include "agent/link/work.h"

#include "agent/db/idle.h"
#include "agent/db/password.h"
#include "agent/engine/driver.h"
#include "agent/link/tasks.h"
#include "agent/workloads/script/data_store.h"
#include "agent/workloads/script/workload.h"
#include "agent/workloads/tpcc/workload.h"
#include "common/base/clock.h"
#include "common/base/message.h"
#include "common/base/text.h"
#include "common/script/script.h"
#include "common/tpcc/tpcc.h"
#include "common/wire/protocol.h"

#include <string.h>

void work_init(struct work *work, unsigned max_loops)
{
    *work = (struct work){.outbox = outbox_new()};
    work->tasks = tasks_new(work->outbox, max_loops);
}

// Ends the current run, if any. Returns false if one of its statements could not be cancelled. The
// idle connections are closed too, because the next run may need their slots on the server.
static bool end_run(struct work *work)
{
    bool has_reported_all = true;
    for (size_t i = 0; i < work->driver_count; i++)
        has_reported_all &= driver_free(work->drivers[i]);
    run_threads_stop(&work->threads);
    db_idle_close_all();
    work->driver_count = work->finished_count = 0;
    work->is_running = false;
    return has_reported_all;
}

void work_fini(struct work *work)
{
    end_run(work);
    tasks_free(work->tasks);
    db_idle_close_all();
    data_store_clear();
    db_password_set(NULL, false);
    outbox_free(work->outbox);
}

static const struct workload *choose_workload(const Pb__Workload *settings)
{
    static const struct {
        const char *name;
        const struct workload *workload;
    } registry[] = {{TPCC_WORKLOAD, &tpcc_workload}, {SCRIPT_WORKLOAD, &script_workload}};
    for (size_t i = 0; settings && settings->catalog && i < ARRAY_LENGTH(registry); i++)
        if (strcmp(settings->catalog->workload, registry[i].name) == 0)
            return registry[i].workload;
    return registry[0].workload; // an unknown workload: this one's check will reject the plan
}

// Prepares one group of a run. It reports an error instead if a statement of the previous run may
// still commit. Such a commit would come after the opening audit, and look like a fault of the
// database.
static bool prepare_run(struct work *work, const Pb__PrepareRun *prepare)
{
    if (prepare->group >= MAX_GROUPS ||
        (prepare->joins_run && (work->is_running || work->driver_count == MAX_GROUPS)))
        return false;
    // Keep the idle connection, for sampling the server, only if no run is being replaced. A
    // replaced run may leave more idle connections than the server has room for.
    bool ends_nothing =
        prepare->joins_run || (prepare->keeps_idle_connection && work->driver_count == 0);
    bool has_reported_all = ends_nothing || end_run(work);
    if (!prepare->joins_run)
        outbox_forget_run(work->outbox);
    struct outbox *outbox = outbox_of_group(work->outbox, prepare->group);
    if (has_reported_all) {
        work->drivers[work->driver_count++] =
            driver_new(prepare, choose_workload(prepare->workload), &work->threads, outbox);
        return true;
    }
    Pb__RunReady ready = PB__RUN_READY__INIT;
    ready.error = "a transaction of the start that was called off could not be cancelled, and may "
                  "yet commit; run again";
    outbox_post(outbox, REPORT(RUN_READY, run_ready, &ready));
    return true;
}

static void start_run(struct work *work, const Pb__StartRun *start)
{
    if (work->is_running || work->driver_count == 0)
        return;
    work->is_running = true;
    run_clock_start(&work->threads.clock, start->clock_offset_ns, clock_now_ns());
    for (size_t i = 0; i < work->driver_count; i++)
        driver_start(work->drivers[i], start);
}

static void confirm_start(struct work *work, const Pb__StartRun *start)
{
    Pb__StartConfirmed confirmed = PB__START_CONFIRMED__INIT;
    confirmed.missed_the_moment = clock_now_ns() > start->agent_clock_ns;
    outbox_post(work->outbox, REPORT(START_CONFIRMED, start_confirmed, &confirmed));
}

static bool take_data(struct work *work, const Pb__DataPart *part)
{
    if (!data_store_add(part))
        return false;
    Pb__DataPart receipt = PB__DATA_PART__INIT;
    receipt.offset = part->offset + part->bytes.len;
    outbox_post(work->outbox, REPORT(DATA_PART, data_part, &receipt));
    return true;
}

// StartRun and StopRun are accepted even without a run, because the run may have ended by itself
// while the command was in transit.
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
        return prepare_run(work, command->prepare_run);
    case PB__COMMAND__KIND_PROPOSE_START:
        confirm_start(work, command->propose_start);
        return true;
    case PB__COMMAND__KIND_START_RUN:
        confirm_start(work, command->start_run);
        start_run(work, command->start_run);
        return true;
    case PB__COMMAND__KIND_STOP_RUN:
        for (size_t i = 0; i < work->driver_count; i++)
            driver_stop(work->drivers[i], command->stop_run);
        return true;
    case PB__COMMAND__KIND_DATA_PART:
        return take_data(work, command->data_part);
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
    run_clock_correct(&work->threads.clock, reply->clock_offset_ns, reply->clock_uncertainty_ns,
                      clock_now_ns());
}

bool work_collect(struct work *work, struct backlog *backlog, struct error *error)
{
    Pb__RenewPassword renew = PB__RENEW_PASSWORD__INIT;
    if (db_password_take_request())
        outbox_post(work->outbox, REPORT(RENEW_PASSWORD, renew_password, &renew));
    struct outbox_news news = outbox_collect(work->outbox, backlog);
    // End the run before its last report is sent, so that its connections are already closed when
    // the controller learns that it has ended.
    work->finished_count += news.finished_groups;
    if (news.finished_groups > 0 && work->finished_count >= work->driver_count)
        end_run(work);
    return !news.report_too_large ||
           error_set(error, "one of its reports exceeds %s", text_bytes(MAX_ITEM_BYTES).text);
}
