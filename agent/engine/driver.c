// One fiber, the leader, takes the run through its stages. It runs on a loop that carries no load.
// The loops that run transactions, and the link thread, post their messages to it.
#include "agent/engine/driver.h"

#include "agent/engine/outage_tracker.h"
#include "agent/engine/run_loop.h"
#include "agent/runtime/fiber.h"
#include "common/base/clock.h"
#include "common/base/message.h"
#include "common/base/process.h"
#include "common/measure/catalog.h"

#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define NEVER INT64_MAX
#define LOGIN_REPORT_PERIOD_NS NS_PER_S
#define CANCEL_TIMEOUT_NS (10 * NS_PER_S)
// A shorter limit for when the driver is being freed, because that blocks the link thread.
#define HURRIED_CANCEL_TIMEOUT_NS NS_PER_S

struct driver {
    Pb__PrepareRun *command;
    struct agent_run run;
    struct abandoned_statements abandoned;
    _Atomic uint32_t opened_connections;
    _Atomic int64_t first_start_clock_ns;
    struct loop *loop;     // the leader's loop; NULL if the command was refused
    struct loop **threads; // the thread of each of the run's loops
    sem_t has_ended;
    struct run_clock *clock;

    // Only the leader's loop may use the remaining fields.
    struct fiber_group leader;
    struct wait_queue has_news;
    struct run_loop **run_loops;
    struct loop_merger *merger;
    struct outage_tracker outages;
    uint32_t loops_opened;
    struct error open_error; // empty unless a connection failed to open
    bool shares_database_host;
    int64_t start_clock_ns;
    int64_t stop_ns;
    double cpu_at_start_s;
    // Statements that could not be cancelled, in a run that sent no RunFinished to report them.
    uint32_t unreported_statements;
};

// A message to the leader from another thread. A time that the message does not set is NEVER.
struct news {
    struct driver *driver;
    struct loop_news from_loop;
    int64_t start_clock_ns;
    int64_t stop_ns;
};

static void post_ready(struct outbox *outbox, const struct error *error, bool shares_database_host,
                       int64_t logins_ns)
{
    Pb__RunReady ready = PB__RUN_READY__INIT;
    if (error)
        ready.error = (char *)error->message;
    ready.shares_database_host = shares_database_host;
    ready.logins_ns = logins_ns;
    outbox_post(outbox, REPORT(RUN_READY, run_ready, &ready));
}

static void post_outage(void *outbox, const Pb__Outage *outage)
{
    outbox_post(outbox, REPORT(OUTAGE, outage, (Pb__Outage *)outage));
}

static void take_news(void *context)
{
    struct news *news = context;
    struct driver *driver = news->driver;
    if (news->from_loop.second)
        loop_merger_add(driver->merger, news->from_loop.second);
    driver->loops_opened += news->from_loop.opened;
    driver->shares_database_host |= news->from_loop.shares_database_host;
    if (!driver->open_error.message[0])
        driver->open_error = news->from_loop.open_error;
    if (driver->start_clock_ns == NEVER && driver->stop_ns == NEVER)
        driver->start_clock_ns = news->start_clock_ns;
    driver->stop_ns = MIN(driver->stop_ns, news->stop_ns);
    wait_queue_wake_all(&driver->has_news);
    free(news);
}

static void post_news(struct news news)
{
    if (news.driver->loop)
        loop_post(news.driver->loop, take_news,
                  memcpy(memory_new(1, sizeof news), &news, sizeof news));
}

static void hear_loop(void *driver, const struct loop_news *news)
{
    post_news((struct news){driver, *news, NEVER, NEVER});
}

// Waits for the next message, and returns false if the driver is being freed. No deadline is needed
// here: the link has a timeout for the controller, and the loops have their own deadlines.
static bool wait_for_news(struct driver *driver)
{
    return wait_queue_wait(&driver->has_news, NO_DEADLINE) == WAIT_OK;
}

static void post_logins(struct driver *driver)
{
    Pb__Logins logins = PB__LOGINS__INIT;
    logins.done = driver->opened_connections;
    outbox_post(driver->run.outbox, REPORT(LOGINS, logins, &logins));
}

static bool open_loops(struct driver *driver, struct error *error)
{
    uint32_t count = driver->run.layout.loops;
    for (uint32_t index = 0; index < count; index++)
        driver->run_loops[index] =
            run_loop_new(&driver->run, index, driver->threads[index], hear_loop, driver);
    int64_t report_ns = clock_now_ns() + LOGIN_REPORT_PERIOD_NS;
    while (driver->loops_opened < count && !driver->open_error.message[0]) {
        if (driver->stop_ns != NEVER ||
            wait_queue_wait(&driver->has_news, report_ns) == WAIT_CANCELLED)
            return error_set(error, "the run was stopped before its connections were open");
        if (clock_now_ns() >= report_ns) {
            post_logins(driver);
            report_ns = clock_now_ns() + LOGIN_REPORT_PERIOD_NS;
        }
    }
    if (!driver->open_error.message[0])
        return true;
    *error = driver->open_error;
    return error_wrap(error, "cannot open this agent's %u connections",
                      driver->command->share->connections);
}

static void free_loops(struct driver *driver)
{
    for (uint32_t index = 0; index < driver->run.layout.loops; index++) {
        run_loop_free(driver->run_loops[index]);
        driver->run_loops[index] = NULL;
    }
}

static bool prepare(struct driver *driver)
{
    struct error error;
    struct agent_run *run = &driver->run;
    bool audits = run->workload->audit_before && run->database && !run->settings->read_only;
    if (audits)
        run->accounts = run->workload->audit_before(run, &error);
    int64_t began_ns = clock_now_ns();
    bool ok = (!audits || run->accounts) && open_loops(driver, &error);
    if (!ok)
        free_loops(driver);
    post_ready(driver->run.outbox, ok ? NULL : &error, driver->shares_database_host,
               clock_now_ns() - began_ns);
    return ok;
}

static struct usage_sample sample_usage(const struct driver *driver)
{
    return (struct usage_sample){
        .at_ns = clock_now_ns() - driver->start_clock_ns,
        .cpu_s = driver->start_clock_ns != NEVER ? process_cpu_s() - driver->cpu_at_start_s : 0,
        .peak_rss_bytes = process_peak_rss_bytes(),
    };
}

static void post_seconds(struct driver *driver)
{
    while (loop_merger_has_next(driver->merger)) {
        struct arena arena = {0};
        Pb__RunSecond *second = loop_merger_next(driver->merger, sample_usage(driver), &arena);
        outage_tracker_add(&driver->outages, second->interval);
        second->status->clock_error_ns = driver->clock->worst_error_ns;
        outbox_post(driver->run.outbox, REPORT(RUN_SECOND, run_second, second));
        arena_clear(&arena);
    }
}

static void run_loops(struct driver *driver)
{
    uint32_t count = driver->run.layout.loops;
    for (uint32_t index = 0; index < count; index++)
        run_loop_start(driver->run_loops[index], driver->start_clock_ns,
                       &driver->clock->wanted_shift_ns);
    clock_follow(&driver->clock->wanted_shift_ns);
    // The agent is idle from now until the start, so this reading serves as the start's CPU time.
    driver->cpu_at_start_s = process_cpu_s();

    int64_t passed_on_stop_ns = NEVER;
    do {
        if (driver->stop_ns != passed_on_stop_ns) {
            passed_on_stop_ns = driver->stop_ns;
            for (uint32_t index = 0; index < count; index++)
                run_loop_stop(driver->run_loops[index], passed_on_stop_ns);
        }
        post_seconds(driver);
    } while (!loop_merger_is_over(driver->merger) && wait_for_news(driver));
}

// Cancels the statements that were still running at the end of the drain, and returns how many
// could not be confirmed as ended. Otherwise they could commit after the audit, or during the next
// run.
static uint32_t cancel_abandoned(struct driver *driver)
{
    // Wait longer than the user's drain limit only if there is an audit that depends on the
    // outcome.
    int64_t timeout_ns = driver->run.accounts
                             ? CANCEL_TIMEOUT_NS
                             : MIN(driver->run.settings->drain_limit_ns, CANCEL_TIMEOUT_NS);
    if (fiber_is_cancelled() || timeout_ns < HURRIED_CANCEL_TIMEOUT_NS)
        timeout_ns = HURRIED_CANCEL_TIMEOUT_NS;
    return db_cancel_abandoned(&driver->abandoned, clock_now_ns() + timeout_ns);
}

static void post_finished(struct driver *driver, bool has_run)
{
    struct arena arena = {0};
    Pb__RunFinished finished = PB__RUN_FINISHED__INIT;
    finished.status = loop_merger_status(driver->merger, sample_usage(driver), &arena);
    outage_tracker_finish(&driver->outages);
    finished.status->clock_error_ns = driver->clock->worst_error_ns;
    uint32_t uncancelled = cancel_abandoned(driver);
    if (has_run && driver->run.accounts) {
        finished.reconciliation = driver->run.workload->audit_after(&driver->run, &arena);
        finished.reconciliation->uncancelled = uncancelled;
    }

    if (!fiber_is_cancelled())
        outbox_post(driver->run.outbox, REPORT(RUN_FINISHED, run_finished, &finished));
    arena_clear(&arena);
}

static void lead_run(void *context)
{
    struct driver *driver = context;
    bool is_ready = prepare(driver);
    while (is_ready && driver->start_clock_ns == NEVER && driver->stop_ns == NEVER)
        is_ready = wait_for_news(driver);

    bool runs = is_ready && driver->start_clock_ns != NEVER;
    if (runs)
        run_loops(driver);
    free_loops(driver);
    if (!fiber_is_cancelled() && (runs || driver->stop_ns != NEVER))
        post_finished(driver, runs);
    else
        driver->unreported_statements = cancel_abandoned(driver);
}

static void start_leading(void *context)
{
    struct driver *driver = context;
    fiber_group_start(&driver->leader, lead_run, driver);
}

static bool accept_command(struct driver *driver, struct error *error)
{
    struct agent_run *run = &driver->run;
    if (!run->workload->check(driver->command->workload, error))
        return error_wrap(error, INVALID_PLAN);
    if (!layout_init(&run->layout, driver->command, error))
        return false;
    run->settings = driver->command->workload;
    run->share = driver->command->share;
    run->database = run->settings->simulated ? NULL : driver->command->database;
    if (run->workload->has_clients && run->share->connections != share_units(run->share))
        return error_set(error, INVALID_PLAN ": each client needs one connection");
    if (run->settings->transactions_per_unit > 0 && !run->workload->has_clients)
        return error_set(error, INVALID_PLAN ": only clients can do a number of transactions");
    if (!run->workload->shared_new)
        return true;
    run->shared = run->workload->shared_new(run, error);
    return run->shared != NULL;
}

static bool take_threads(struct driver *driver, struct run_threads *threads, struct error *error)
{
    uint32_t count = driver->run.layout.loops;
    uint32_t shared = MIN(MAX(driver->command->threads, count), MAX_LOOPS);
    driver->threads = memory_new(count, sizeof(struct loop *));
    for (uint32_t index = 0; index < count; index++) {
        driver->threads[index] = run_threads_worker(
            threads, (driver->command->first_thread % shared + index) % shared, error);
        if (!driver->threads[index])
            return false;
    }
    return true;
}

struct driver *driver_new(const Pb__PrepareRun *command, const struct workload *workload,
                          struct run_threads *threads, struct outbox *outbox)
{
    struct driver *driver = memory_new(1, sizeof *driver);
    driver->command = message_clone(&command->base);
    driver->start_clock_ns = driver->stop_ns = NEVER;
    driver->clock = &threads->clock;
    sem_init(&driver->has_ended, 0, 0);

    struct agent_run *run = &driver->run;
    run->workload = workload;
    run->outbox = outbox;
    run->abandoned = &driver->abandoned;
    run->opened_connections = &driver->opened_connections;
    run->first_start_clock_ns = &driver->first_start_clock_ns;
    driver->outages = (struct outage_tracker){.report = post_outage, .context = outbox};
    struct error error;
    if (accept_command(driver, &error) && take_threads(driver, threads, &error))
        driver->loop = run_threads_leader(threads, &error);
    if (!driver->loop) {
        post_ready(outbox, &error, false, 0);
        return driver;
    }

    driver->run_loops = memory_new(run->layout.loops, sizeof(struct run_loop *));
    driver->merger = loop_merger_new(run->settings->catalog, run->layout.loops,
                                     run->layout.endpoints + run->layout.replicas);
    loop_post(driver->loop, start_leading, driver);
    return driver;
}

void driver_start(struct driver *driver, const Pb__StartRun *command)
{
    // A start time far from now could overflow the run's arithmetic or, if it is in the past, make
    // the loops report a huge number of empty seconds.
    const int64_t reach_ns = 3600 * NS_PER_S;
    int64_t now_ns = clock_now_ns();
    if (command->agent_clock_ns < now_ns - reach_ns ||
        command->agent_clock_ns > now_ns + reach_ns) {
        outbox_post_fault(driver->run.outbox,
                          "the run's start is more than an hour from now; run it again");
        return;
    }
    post_news((struct news){driver, .start_clock_ns = command->agent_clock_ns, .stop_ns = NEVER});
}

void driver_stop(struct driver *driver, const Pb__StopRun *command)
{
    post_news(
        (struct news){driver, .start_clock_ns = NEVER, .stop_ns = MIN(command->at_ns, NEVER - 1)});
}

static void confirm_end(void *context)
{
    sem_post(&((struct driver *)context)->has_ended);
}

static void cancel_leading(void *context)
{
    struct driver *driver = context;
    fiber_group_cancel(&driver->leader);
    fiber_group_join(&driver->leader, NO_DEADLINE);
    // Post the confirmation, so that it runs after any queued messages from the loops, which still
    // point to the driver.
    loop_post(driver->loop, confirm_end, driver);
}

bool driver_free(struct driver *driver)
{
    if (driver->loop) {
        loop_spawn(driver->loop, cancel_leading, driver);
        while (sem_wait(&driver->has_ended) != 0)
            continue;
    }
    bool has_reported_all = !driver->run.accounts || driver->unreported_statements == 0;
    loop_merger_free(driver->merger);
    free(driver->run_loops);
    free(driver->threads);
    free(driver->run.accounts);
    if (driver->run.shared)
        driver->run.workload->shared_free(driver->run.shared);
    layout_fini(&driver->run.layout);
    sem_destroy(&driver->has_ended);
    message_free(driver->command);
    free(driver);
    return has_reported_all;
}
