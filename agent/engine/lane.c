#include "agent/engine/lane.h"

#include "agent/engine/pool.h"
#include "agent/runtime/loop.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

struct lane {
    uint32_t index;
    struct lane_hooks hooks;
    struct loop *loop;
    // Written by the owner before it posts the call that reads them.
    int64_t ordered_start_ns;
    _Atomic int64_t ordered_stop_ns;

    // The rest belongs to the lane's thread.
    struct pool_commons commons;
    struct pool *pools[MAX_ENDPOINTS];
    uint32_t pool_count;
    bool may_start;
    bool is_closing;
    int64_t start_lag_ns;
    int64_t sampled_clock_ns;
    int64_t sampled_busy_ns;
};

static void count_open(void *context, int64_t now_ns)
{
    struct lane *lane = context;
    for (uint32_t index = 0; index < lane->pool_count; index++)
        schedule_count_open(pool_schedule(lane->pools[index]), now_ns);
}

static void sample_load(struct lane *lane)
{
    lane->sampled_clock_ns = clock_now_ns();
    lane->sampled_busy_ns = loop_busy_ns();
}

static void hand_over_second(void *context, const struct interval *interval, uint32_t number,
                             bool measured)
{
    struct lane *lane = context;
    int64_t earlier_clock_ns = lane->sampled_clock_ns;
    int64_t earlier_busy_ns = lane->sampled_busy_ns;
    sample_load(lane);

    struct loop_second *second = memory_new(1, sizeof *second);
    *second = (struct loop_second){
        .loop = lane->index,
        .is_measured = measured,
        .is_last = lane->is_closing,
        .start_lag_ns = lane->start_lag_ns,
        .wall_ns = lane->sampled_clock_ns - earlier_clock_ns,
        .busy_ns = lane->sampled_busy_ns - earlier_busy_ns,
    };
    second->interval = interval_to_message(interval, number, &second->arena);
    delivery_log_flush(lane->commons.delivery_log);
    lane->hooks.second_ended(lane->hooks.context, second);
}

static bool open_pools(struct lane *lane)
{
    struct pool_commons *commons = &lane->commons;
    const struct layout *layout = &commons->part->layout;
    for (uint32_t index = 0; index < layout->pool_count; index++) {
        if (layout->pools[index].loop == lane->index)
            lane->pools[lane->pool_count++] = pool_new(commons, &layout->pools[index]);
    }
    while (commons->unopened > 0 && !commons->cannot_open) {
        if (wait_queue_wait(&commons->progress, NO_DEADLINE) != WAIT_OK)
            return false;
    }
    lane->hooks.opened(lane->hooks.context, commons->cannot_open ? &commons->open_error : NULL,
                       commons->shares_database_host);
    return !commons->cannot_open;
}

static bool wait_for_start(struct lane *lane)
{
    while (!lane->may_start) {
        if (wait_queue_wait(&lane->commons.progress, NO_DEADLINE) != WAIT_OK)
            return false;
    }
    return fiber_sleep_until(lane->commons.start_clock_ns) == WAIT_OK;
}

static bool is_drained(const struct lane *lane)
{
    for (uint32_t index = 0; index < lane->pool_count; index++) {
        if (!schedule_is_drained(pool_schedule(lane->pools[index])))
            return false;
    }
    return true;
}

// Returns when the drain is over; false if cancelled before that.
static bool run_pools(struct lane *lane)
{
    struct pool_commons *commons = &lane->commons;
    struct recorder *recorder = &commons->recorder;
    sample_load(lane);
    lane->start_lag_ns = lane->sampled_clock_ns - commons->start_clock_ns;
    for (uint32_t index = 0; index < lane->pool_count; index++)
        pool_start(lane->pools[index]);

    for (;;) {
        int64_t now_ns = pool_commons_now(commons);
        recorder_probe(recorder, now_ns);
        int64_t limit_ns = recorder->end_ns + commons->part->workload->drain_limit_ns;
        if (now_ns >= limit_ns || (recorder->ended && is_drained(lane)))
            return true;
        for (uint32_t index = 0; index < lane->pool_count; index++)
            pool_tend(lane->pools[index]);
        int64_t wake_ns = MIN(recorder->next_probe_ns, limit_ns);
        if (fiber_sleep_until(commons->start_clock_ns + wake_ns) != WAIT_OK)
            return false;
    }
}

static void close_pools(struct lane *lane)
{
    for (uint32_t index = 0; index < lane->pool_count; index++)
        pool_stop(lane->pools[index]);
    fiber_group_cancel(&lane->commons.fibers);
    fiber_group_join(&lane->commons.fibers, NO_DEADLINE);
}

static void close_accounts(struct lane *lane)
{
    int64_t now_ns = pool_commons_now(&lane->commons);
    for (uint32_t index = 0; index < lane->pool_count; index++)
        schedule_abandon(pool_schedule(lane->pools[index]), now_ns);
    lane->is_closing = true;
    recorder_close(&lane->commons.recorder, now_ns);
}

static void run_lane(void *context)
{
    struct lane *lane = context;
    bool has_run = open_pools(lane) && wait_for_start(lane) && run_pools(lane);
    close_pools(lane);
    if (has_run)
        close_accounts(lane);
}

struct lane *lane_new(const struct part *part, uint32_t index, struct lane_hooks hooks,
                      struct error *error)
{
    char name[16];
    snprintf(name, sizeof name, "run-%u", index);
    struct loop *loop = loop_start(name, error);
    if (!loop)
        return NULL;

    struct lane *lane = memory_new(1, sizeof *lane);
    lane->index = index;
    lane->hooks = hooks;
    lane->loop = loop;
    lane->commons.part = part;
    lane->commons.delivery_log = delivery_log_new(part->outbox);
    recorder_init(&lane->commons.recorder, part->workload, part->layout.endpoints,
                  (struct recorder_hooks){count_open, hand_over_second, lane});
    loop_spawn(loop, run_lane, lane);
    return lane;
}

void lane_free(struct lane *lane)
{
    if (!lane)
        return;
    loop_stop(lane->loop);
    for (uint32_t index = 0; index < lane->pool_count; index++)
        pool_free(lane->pools[index]);
    recorder_fini(&lane->commons.recorder);
    delivery_log_free(lane->commons.delivery_log);
    free(lane);
}

static void take_start(void *context)
{
    struct lane *lane = context;
    lane->commons.start_clock_ns = lane->ordered_start_ns;
    lane->may_start = true;
    wait_queue_wake_all(&lane->commons.progress);
}

void lane_start(struct lane *lane, int64_t start_clock_ns)
{
    lane->ordered_start_ns = start_clock_ns;
    loop_post(lane->loop, take_start, lane);
}

static void take_stop(void *context)
{
    struct lane *lane = context;
    recorder_stop(&lane->commons.recorder, lane->ordered_stop_ns,
                  clock_now_ns() - lane->commons.start_clock_ns);
}

void lane_stop(struct lane *lane, int64_t at_ns)
{
    lane->ordered_stop_ns = at_ns;
    loop_post(lane->loop, take_stop, lane);
}
