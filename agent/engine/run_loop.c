#include "agent/engine/run_loop.h"

#include "agent/engine/due_times.h"
#include "agent/engine/lag_prober.h"
#include "agent/engine/pool.h"
#include "common/measure/catalog.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>

#define SATURATED_BUSY_SHARE 0.9
// A start that is later than this is not moved: the verdict reports it as a pause of the agent.
#define LONGEST_START_MOVE_NS (250 * NS_PER_MS)

struct run_loop {
    uint32_t index;
    loop_listener *listener;
    void *listener_context;
    struct loop *thread;
    sem_t has_ended;
    // The owning thread writes these before it posts the call that reads them.
    int64_t ordered_start_ns;
    const _Atomic int64_t *clock_shift_ns;
    _Atomic int64_t ordered_stop_ns;

    // The rest belongs to the loop's thread.
    struct fiber_group main_fiber;
    struct due_times *due_times; // NULL unless the run has events
    struct loop_context context;
    struct pool *pools[MAX_ENDPOINTS];
    uint32_t pool_count;
    bool may_start;
    bool is_closing;
    int64_t start_lag_ns;
    int64_t sampled_clock_ns;
    int64_t sampled_busy_ns;
    bool is_saturated;
};

static void count_open(void *context, int64_t now_ns)
{
    struct run_loop *self = context;
    for (uint32_t index = 0; index < self->pool_count; index++)
        job_queue_count_open(pool_queue(self->pools[index]), now_ns);
}

static void note_due_time(void *context, uint32_t type, enum due_fate fate, uint64_t count,
                          int64_t now_ns, int64_t age_ns)
{
    struct run_loop *self = context;
    uint32_t second = self->context.recorder.second;
    due_times_add(self->due_times, second, type, fate, count, now_ns - second * NS_PER_S, age_ns);
}

static void sample_load(struct run_loop *self)
{
    self->sampled_clock_ns = clock_now_ns();
    self->sampled_busy_ns = loop_busy_ns();
}

static void hand_over_second(void *context, const struct interval *interval, uint32_t number,
                             bool measured)
{
    struct run_loop *self = context;
    int64_t earlier_clock_ns = self->sampled_clock_ns;
    int64_t earlier_busy_ns = self->sampled_busy_ns;
    sample_load(self);

    struct loop_second *second = memory_new(1, sizeof *second);
    *second = (struct loop_second){
        .loop = self->index,
        .is_measured = measured,
        .is_last = self->is_closing,
        .start_lag_ns = self->start_lag_ns,
        .wall_ns = self->sampled_clock_ns - earlier_clock_ns,
        .busy_ns = self->sampled_busy_ns - earlier_busy_ns,
    };
    // A sample of less than half a second would be too noisy, so the previous value is kept. That
    // happens when seconds end in a burst after a pause, and in the last second.
    if (second->wall_ns >= NS_PER_S / 2 || number == 0)
        self->is_saturated =
            (double)second->busy_ns >= SATURATED_BUSY_SHARE * (double)second->wall_ns;
    struct recorder *recorder = &self->context.recorder;
    second->retransmitted = recorder->retransmitted;
    recorder->retransmitted = 0;
    recorder->interval->rate.saturated_loops = recorder->has_rate && self->is_saturated;
    for (uint32_t index = 0; index < self->pool_count; index++)
        job_queue_end_second(pool_queue(self->pools[index]));
    lag_prober_end_second(self->context.lag_prober);
    if (self->due_times)
        due_times_send(self->due_times);
    second->interval = interval_to_message(interval, number, &second->arena);
    self->listener(self->listener_context, &(struct loop_news){.second = second});
}

static bool open_pools(struct run_loop *self)
{
    struct loop_context *loop = &self->context;
    const struct layout *layout = &loop->run->layout;
    for (uint32_t index = 0; index < layout->pool_count; index++) {
        if (layout->pools[index].loop == self->index)
            self->pools[self->pool_count++] = pool_new(loop, &layout->pools[index]);
    }
    while (loop->unopened > 0 && !loop->cannot_open) {
        if (wait_queue_wait(&loop->progress, NO_DEADLINE) != WAIT_OK)
            return false;
    }
    if (!loop->cannot_open)
        loop->lag_prober = lag_prober_new(loop);
    self->listener(self->listener_context,
                   &(struct loop_news){true, loop->open_error, loop->shares_database_host, NULL});
    return !loop->cannot_open;
}

static bool wait_for_start(struct run_loop *self)
{
    while (!self->may_start) {
        if (wait_queue_wait(&self->context.progress, NO_DEADLINE) != WAIT_OK)
            return false;
    }
    return fiber_sleep_until(self->context.start_clock_ns) == WAIT_OK;
}

static bool every_queue(const struct run_loop *self, bool (*is_so)(const struct job_queue *))
{
    for (uint32_t index = 0; index < self->pool_count; index++) {
        if (!is_so(pool_queue(self->pools[index])))
            return false;
    }
    return true;
}

// A --transactions run may last less than a millisecond, and its throughput is its count divided by
// the time since the start. If the agent began late, that time would be mostly idle. So an agent
// that runs all the clients moves the start to the moment at which its first loop began. A run with
// events keeps the agreed start, because the controller times the events from it.
static void move_start_if_counted(struct loop_context *loop, int64_t now_clock_ns)
{
    const struct agent_run *run = loop->run;
    if (run->settings->transactions_per_unit == 0 || run->settings->reports_due_times ||
        share_units(run->share) != run->settings->units)
        return;
    int64_t first_ns = 0;
    if (atomic_compare_exchange_strong(run->first_start_clock_ns, &first_ns, now_clock_ns))
        first_ns = now_clock_ns;
    if (first_ns - loop->start_clock_ns < LONGEST_START_MOVE_NS)
        loop->start_clock_ns = MIN(first_ns, now_clock_ns);
}

// Returns when the drain is over or the transactions are done; false if cancelled before that.
static bool run_pools(struct run_loop *self)
{
    struct loop_context *loop = &self->context;
    struct recorder *recorder = &loop->recorder;
    sample_load(self);
    self->start_lag_ns = self->sampled_clock_ns - loop->start_clock_ns;
    move_start_if_counted(loop, self->sampled_clock_ns);

    for (int64_t load_start_ns = catalog_load_start_ns(loop->run->settings);;) {
        int64_t now_ns = loop_context_now(loop);
        if (now_ns >= load_start_ns || load_start_ns == 0) {
            load_start_ns = INT64_MAX;
            for (uint32_t index = 0; index < self->pool_count; index++)
                pool_start(self->pools[index]);
        }
        recorder_probe(recorder, now_ns);
        int64_t limit_ns = recorder->end_ns + loop->run->settings->drain_limit_ns;
        if (now_ns >= limit_ns ||
            (every_queue(self, recorder->ended ? job_queue_is_drained : job_queue_is_finished) &&
             lag_prober_is_done(loop->lag_prober, now_ns)))
            return true;
        recorder->waiting_endpoints = recorder->dialing_endpoints = recorder->cut_off_endpoints = 0;
        for (uint32_t index = 0; index < self->pool_count; index++)
            pool_tend(self->pools[index]);
        int64_t wake_ns = MIN(MIN(recorder->next_probe_ns, limit_ns), load_start_ns);
        if (wait_queue_wait(&loop->progress, loop->start_clock_ns + wake_ns) == WAIT_CANCELLED)
            return false;
    }
}

static void close_pools(struct run_loop *self)
{
    for (uint32_t index = 0; index < self->pool_count; index++)
        pool_stop(self->pools[index]);
    fiber_group_cancel(&self->context.fibers);
    fiber_group_join(&self->context.fibers, NO_DEADLINE);
}

static void close_accounts(struct run_loop *self)
{
    int64_t now_ns = loop_context_now(&self->context);
    for (uint32_t index = 0; index < self->pool_count; index++)
        job_queue_abandon(pool_queue(self->pools[index]), now_ns);
    lag_prober_give_up(self->context.lag_prober, now_ns);
    self->is_closing = true;
    recorder_end_second(&self->context.recorder, now_ns);
}

static void run_from_start_to_end(void *context)
{
    struct run_loop *self = context;
    bool has_run = open_pools(self) && wait_for_start(self) && run_pools(self);
    close_pools(self);
    if (has_run)
        close_accounts(self);
}

static void begin(void *context)
{
    struct run_loop *self = context;
    fiber_group_start(&self->main_fiber, run_from_start_to_end, self);
}

static void end(void *context)
{
    struct run_loop *self = context;
    fiber_group_cancel(&self->main_fiber);
    fiber_group_join(&self->main_fiber, NO_DEADLINE);
    sem_post(&self->has_ended);
}

struct run_loop *run_loop_new(const struct agent_run *run, uint32_t index, struct loop *thread,
                              loop_listener *listener, void *listener_context)
{
    struct run_loop *self = memory_new(1, sizeof *self);
    self->index = index;
    self->listener = listener;
    self->listener_context = listener_context;
    self->thread = thread;
    sem_init(&self->has_ended, 0, 0);
    self->due_times = run->settings->reports_due_times ? due_times_new(run->outbox) : NULL;
    self->context.run = run;
    recorder_init(&self->context.recorder, run->settings,
                  run->layout.endpoints + run->layout.replicas,
                  (struct recorder_hooks){count_open, hand_over_second, self,
                                          self->due_times ? note_due_time : NULL});
    loop_post(thread, begin, self);
    return self;
}

void run_loop_free(struct run_loop *self)
{
    if (!self)
        return;
    loop_spawn(self->thread, end, self);
    while (sem_wait(&self->has_ended) != 0)
        continue;
    sem_destroy(&self->has_ended);
    free(self->due_times);
    for (uint32_t index = 0; index < self->pool_count; index++)
        pool_free(self->pools[index]);
    lag_prober_free(self->context.lag_prober);
    for (size_t index = 0; index < ARRAY_LENGTH(self->context.dialers); index++)
        dialer_fini(&self->context.dialers[index]);
    recorder_fini(&self->context.recorder);
    free(self);
}

static void take_start(void *context)
{
    struct run_loop *self = context;
    self->context.start_clock_ns = self->ordered_start_ns;
    clock_follow(self->clock_shift_ns);
    self->may_start = true;
    wait_queue_wake_all(&self->context.progress);
}

void run_loop_start(struct run_loop *self, int64_t start_clock_ns,
                    const _Atomic int64_t *clock_shift_ns)
{
    self->clock_shift_ns = clock_shift_ns;
    self->ordered_start_ns = start_clock_ns;
    loop_post(self->thread, take_start, self);
}

static void take_stop(void *context)
{
    struct run_loop *self = context;
    recorder_stop(&self->context.recorder, self->ordered_stop_ns,
                  clock_now_ns() - self->context.start_clock_ns);
}

void run_loop_stop(struct run_loop *self, int64_t at_ns)
{
    self->ordered_stop_ns = at_ns;
    loop_post(self->thread, take_stop, self);
}
