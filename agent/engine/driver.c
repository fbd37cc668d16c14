// One fiber, on a loop that carries no terminals, leads the lanes through the run. The link thread
// and the lanes leave their news in a mailbox and wake it.
#include "agent/engine/driver.h"

#include "agent/engine/lane.h"
#include "agent/runtime/fiber.h"
#include "agent/runtime/loop.h"
#include "agent/workloads/tpcc/audit.h"
#include "common/base/clock.h"
#include "common/base/message.h"
#include "common/base/process.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/param.h>

#define NO_STOP INT64_MAX

struct news {
    uint32_t lanes_opened;
    bool cannot_open;
    bool shares_database_host;
    bool has_start;
    int64_t start_clock_ns;
    int64_t stop_ns;
};

struct driver {
    Pb__PrepareRun *command;
    struct part part;
    struct loop *loop; // NULL if the command was refused
    sem_t has_ended;

    pthread_mutex_t lock; // guards the mailbox
    struct {
        struct news news;
        struct error open_error; // written once, before news.cannot_open
        struct loop_second *first_second;
        struct loop_second *last_second;
    } mailbox;

    // The rest belongs to the leading fiber's loop.
    struct fiber_group leader;
    struct wait_queue has_news;
    struct news news;
    struct lane **lanes;
    struct ticks *ticks;
    double cpu_at_start_s;
};

static void post_ready(struct outbox *outbox, const struct error *error, bool shares_database_host)
{
    Pb__RunReady ready = PB__RUN_READY__INIT;
    if (error)
        ready.error = (char *)error->message;
    ready.shares_database_host = shares_database_host;
    Pb__Report report = PB__REPORT__INIT;
    report.kind_case = PB__REPORT__KIND_RUN_READY;
    report.run_ready = &ready;
    outbox_post(outbox, &report);
}

static void read_mailbox(void *context)
{
    struct driver *driver = context;
    pthread_mutex_lock(&driver->lock);
    driver->news = driver->mailbox.news;
    struct loop_second *second = driver->mailbox.first_second;
    driver->mailbox.first_second = NULL;
    pthread_mutex_unlock(&driver->lock);

    for (struct loop_second *next; second; second = next) {
        next = second->next;
        ticks_add(driver->ticks, second);
    }
    wait_queue_wake_all(&driver->has_news);
}

static void unlock_and_wake(struct driver *driver)
{
    pthread_mutex_unlock(&driver->lock);
    if (driver->loop)
        loop_post(driver->loop, read_mailbox, driver);
}

static void note_opened(void *context, const struct error *error, bool shares_database_host)
{
    struct driver *driver = context;
    struct news *news = &driver->mailbox.news;
    pthread_mutex_lock(&driver->lock);
    news->lanes_opened++;
    news->shares_database_host |= shares_database_host;
    if (error && !news->cannot_open) {
        driver->mailbox.open_error = *error;
        news->cannot_open = true;
    }
    unlock_and_wake(driver);
}

static void note_second(void *context, struct loop_second *second)
{
    struct driver *driver = context;
    pthread_mutex_lock(&driver->lock);
    if (driver->mailbox.first_second)
        driver->mailbox.last_second->next = second;
    else
        driver->mailbox.first_second = second;
    driver->mailbox.last_second = second;
    unlock_and_wake(driver);
}

// False when the driver is being freed. The controller bounds the waits for its commands, and the
// lanes bound their own.
static bool wait_for_news(struct driver *driver)
{
    return wait_queue_wait(&driver->has_news, NO_DEADLINE) == WAIT_OK;
}

static bool open_lanes(struct driver *driver, struct error *error)
{
    uint32_t count = driver->part.layout.loops;
    for (uint32_t index = 0; index < count; index++) {
        driver->lanes[index] = lane_new(
            &driver->part, index, (struct lane_hooks){note_opened, note_second, driver}, error);
        if (!driver->lanes[index])
            return false;
    }
    while (driver->news.lanes_opened < count && !driver->news.cannot_open) {
        if (driver->news.stop_ns != NO_STOP || !wait_for_news(driver))
            return error_set(error, "the run was stopped before its connections were open");
    }
    if (!driver->news.cannot_open)
        return true;
    *error = driver->mailbox.open_error;
    return error_wrap(error, "cannot open this agent's %u connections",
                      driver->command->share->connections);
}

static void free_lanes(struct driver *driver)
{
    for (uint32_t index = 0; index < driver->part.layout.loops; index++) {
        lane_free(driver->lanes[index]);
        driver->lanes[index] = NULL;
    }
}

static bool prepare(struct driver *driver)
{
    struct error error;
    bool ok =
        (!driver->part.ledger || audit_open(&driver->part, &error)) && open_lanes(driver, &error);
    if (!ok)
        free_lanes(driver);
    post_ready(driver->part.outbox, ok ? NULL : &error, driver->news.shares_database_host);
    return ok;
}

static struct usage_sample sample_usage(const struct driver *driver)
{
    return (struct usage_sample){
        .at_ns = clock_now_ns() - driver->news.start_clock_ns,
        .cpu_s = driver->news.has_start ? process_cpu_s() - driver->cpu_at_start_s : 0,
        .peak_rss_bytes = process_peak_rss_bytes(),
    };
}

static void post_ticks(struct driver *driver)
{
    while (ticks_has_next(driver->ticks)) {
        struct usage_sample usage = sample_usage(driver);
        incidents_settle(driver->part.incidents, usage.at_ns);

        struct arena arena = {0};
        Pb__Report report = PB__REPORT__INIT;
        report.kind_case = PB__REPORT__KIND_RUN_SECOND;
        report.run_second = ticks_next(driver->ticks, usage, &arena);
        outbox_post(driver->part.outbox, &report);
        arena_clear(&arena);
    }
}

static void run_lanes(struct driver *driver)
{
    uint32_t count = driver->part.layout.loops;
    for (uint32_t index = 0; index < count; index++)
        lane_start(driver->lanes[index], driver->news.start_clock_ns);
    // Until the start the agent is idle, so what it has used by now is what it has used by then.
    driver->cpu_at_start_s = process_cpu_s();

    int64_t passed_on_stop_ns = NO_STOP;
    do {
        if (driver->news.stop_ns != passed_on_stop_ns) {
            passed_on_stop_ns = driver->news.stop_ns;
            for (uint32_t index = 0; index < count; index++)
                lane_stop(driver->lanes[index], passed_on_stop_ns);
        }
        post_ticks(driver);
    } while (!ticks_are_over(driver->ticks) && wait_for_news(driver));
}

static void post_finished(struct driver *driver, bool has_run)
{
    struct arena arena = {0};
    Pb__RunFinished finished = PB__RUN_FINISHED__INIT;
    finished.status = ticks_status(driver->ticks, sample_usage(driver), &arena);
    incidents_settle(driver->part.incidents, INT64_MAX);
    if (has_run && driver->part.ledger)
        finished.reconciliation = audit_close(&driver->part, &arena);

    Pb__Report report = PB__REPORT__INIT;
    report.kind_case = PB__REPORT__KIND_RUN_FINISHED;
    report.run_finished = &finished;
    if (!fiber_is_cancelled())
        outbox_post(driver->part.outbox, &report);
    arena_clear(&arena);
}

static void lead_run(void *context)
{
    struct driver *driver = context;
    bool is_ready = prepare(driver);
    while (is_ready && !driver->news.has_start && driver->news.stop_ns == NO_STOP)
        is_ready = wait_for_news(driver);

    bool runs = is_ready && driver->news.has_start;
    if (runs)
        run_lanes(driver);
    free_lanes(driver);
    if (!fiber_is_cancelled() && (runs || driver->news.stop_ns != NO_STOP))
        post_finished(driver, runs);
    sem_post(&driver->has_ended);
}

static void start_leading(void *context)
{
    struct driver *driver = context;
    fiber_group_start(&driver->leader, lead_run, driver);
}

struct driver *driver_new(const Pb__PrepareRun *command, struct outbox *outbox)
{
    struct driver *driver = memory_new(1, sizeof *driver);
    driver->command = message_clone(&command->base);
    driver->news.stop_ns = driver->mailbox.news.stop_ns = NO_STOP;
    pthread_mutex_init(&driver->lock, NULL);
    sem_init(&driver->has_ended, 0, 0);

    struct part *part = &driver->part;
    part->outbox = outbox;
    part->incidents = incidents_new(outbox);
    struct error error;
    if (layout_init(&part->layout, driver->command, &error))
        driver->loop = loop_start("run", &error);
    if (!driver->loop) {
        post_ready(outbox, &error, false);
        return driver;
    }

    part->workload = driver->command->workload;
    if (!part->workload->simulated) {
        part->database = driver->command->database;
        part->ledger = ledger_new(driver->command->share);
    }
    driver->lanes = memory_new(part->layout.loops, sizeof(struct lane *));
    driver->ticks = ticks_new(part->layout.loops, part->layout.endpoints);
    loop_post(driver->loop, start_leading, driver);
    return driver;
}

void driver_start(struct driver *driver, const Pb__StartRun *command)
{
    // Far from now, a start would overflow the run's times, or owe ticks without end.
    const int64_t reach_ns = 3600 * NS_PER_S;
    int64_t now_ns = clock_now_ns();
    if (command->agent_clock_ns < now_ns - reach_ns ||
        command->agent_clock_ns > now_ns + reach_ns) {
        incidents_note_fault(driver->part.incidents,
                             "the run's start is more than an hour from now; run it again");
        return;
    }
    struct news *news = &driver->mailbox.news;
    pthread_mutex_lock(&driver->lock);
    if (!news->has_start && news->stop_ns == NO_STOP) {
        news->has_start = true;
        news->start_clock_ns = command->agent_clock_ns;
    }
    unlock_and_wake(driver);
}

void driver_stop(struct driver *driver, const Pb__StopRun *command)
{
    struct news *news = &driver->mailbox.news;
    pthread_mutex_lock(&driver->lock);
    news->stop_ns = MIN(news->stop_ns, MIN(command->at_ns, NO_STOP - 1));
    unlock_and_wake(driver);
}

static void cancel_leading(void *context)
{
    struct driver *driver = context;
    fiber_group_cancel(&driver->leader);
}

void driver_free(struct driver *driver)
{
    if (driver->loop) {
        // The lanes post to the loop, so it may stop only after the leading fiber has joined them.
        loop_post(driver->loop, cancel_leading, driver);
        while (sem_wait(&driver->has_ended) != 0)
            continue;
        loop_stop(driver->loop);
    }
    ticks_free(driver->ticks);
    free(driver->lanes);
    ledger_free(driver->part.ledger);
    incidents_free(driver->part.incidents);
    layout_fini(&driver->part.layout);
    sem_destroy(&driver->has_ended);
    pthread_mutex_destroy(&driver->lock);
    message_free(driver->command);
    free(driver);
}
