#include "agent/engine/ticks.h"

#include "common/base/clock.h"
#include "common/base/message.h"
#include "common/measure/interval.h"
#include "common/tpcc/tpcc.h"

#include <stdlib.h>
#include <sys/param.h>

struct loop_account {
    struct loop_second *first; // given, and not yet merged
    struct loop_second *last;
    bool has_ended;
    // The measured interval so far.
    int64_t wall_ns;
    int64_t busy_ns;
    struct histogram lag_us;
};

struct ticks {
    uint32_t second;
    struct interval *merged;
    struct usage_sample earlier_usage;
    double recent_cpu_cores;
    int64_t start_lag_ns;
    // The measured interval so far.
    uint64_t new_orders;
    Pb__TimeSplit time;
    struct histogram latency_us;
    struct histogram lag_us;

    uint32_t loop_count;
    struct loop_account loops[];
};

static size_t ticks_bytes(uint32_t loops)
{
    return sizeof(struct ticks) + loops * sizeof(struct loop_account);
}

struct ticks *ticks_new(uint32_t loops, uint32_t endpoints)
{
    struct ticks *ticks = memory_map(ticks_bytes(loops));
    ticks->merged = interval_new(TRANSACTION_TYPES, endpoints);
    ticks->loop_count = loops;
    pb__time_split__init(&ticks->time);
    return ticks;
}

static void drop_first_second(struct loop_account *loop)
{
    struct loop_second *second = loop->first;
    loop->first = second->next;
    arena_clear(&second->arena);
    free(second);
}

void ticks_free(struct ticks *ticks)
{
    if (!ticks)
        return;
    for (uint32_t index = 0; index < ticks->loop_count; index++) {
        while (ticks->loops[index].first)
            drop_first_second(&ticks->loops[index]);
    }
    interval_free(ticks->merged);
    memory_unmap(ticks, ticks_bytes(ticks->loop_count));
}

void ticks_add(struct ticks *ticks, struct loop_second *second)
{
    struct loop_account *loop = &ticks->loops[second->loop];
    second->next = NULL;
    *(loop->first ? &loop->last->next : &loop->first) = second;
    loop->last = second;
}

bool ticks_are_over(const struct ticks *ticks)
{
    for (uint32_t index = 0; index < ticks->loop_count; index++) {
        if (!ticks->loops[index].has_ended)
            return false;
    }
    return true;
}

bool ticks_has_next(const struct ticks *ticks)
{
    for (uint32_t index = 0; index < ticks->loop_count; index++) {
        if (!ticks->loops[index].first && !ticks->loops[index].has_ended)
            return false;
    }
    return !ticks_are_over(ticks);
}

static double busy_share(int64_t busy_ns, int64_t wall_ns)
{
    return wall_ns > 0 ? MIN((double)busy_ns / (double)wall_ns, 1.0) : 0;
}

static void merge_first_second(struct ticks *ticks, struct loop_account *loop)
{
    const struct loop_second *second = loop->first;
    interval_add_message(ticks->merged, second->interval);
    ticks->start_lag_ns = MAX(ticks->start_lag_ns, second->start_lag_ns);
    loop->has_ended = second->is_last;
    if (second->is_measured) {
        loop->wall_ns += second->wall_ns;
        loop->busy_ns += second->busy_ns;
        histogram_add_message(&loop->lag_us, second->interval->loop_lag_us);
        histogram_add_message(&ticks->lag_us, second->interval->loop_lag_us);
    }
    drop_first_second(loop);
}

static void add_to_totals(struct ticks *ticks)
{
    const struct tally *measured = ticks->merged->measured;
    ticks->new_orders += outcomes_completed(&measured[TRANSACTION_NEW_ORDER].outcomes);
    for (int type = 0; type < TRANSACTION_TYPES; type++) {
        histogram_add(&ticks->latency_us, &measured[type].latency_us);
        message_add_counters(&ticks->time, &measured[type].time);
    }
}

// Seconds that come in a burst, and the short last one, repeat the figure before them.
static void sample_cpu(struct ticks *ticks, struct usage_sample usage)
{
    int64_t elapsed_ns = usage.at_ns - ticks->earlier_usage.at_ns;
    if (elapsed_ns < NS_PER_S / 2)
        return;
    ticks->recent_cpu_cores =
        (usage.cpu_s - ticks->earlier_usage.cpu_s) / clock_seconds(elapsed_ns);
    ticks->earlier_usage = usage;
}

Pb__RunSecond *ticks_next(struct ticks *ticks, struct usage_sample usage, struct arena *arena)
{
    double busiest = 0;
    interval_reset(ticks->merged);
    for (uint32_t index = 0; index < ticks->loop_count; index++) {
        struct loop_account *loop = &ticks->loops[index];
        if (!loop->first)
            continue;
        busiest = MAX(busiest, busy_share(loop->first->busy_ns, loop->first->wall_ns));
        merge_first_second(ticks, loop);
    }
    add_to_totals(ticks);
    sample_cpu(ticks, usage);

    Pb__RunSecond *tick = message_new(arena, &pb__run_second__descriptor);
    tick->interval = interval_to_message(ticks->merged, ticks->second++, arena);
    tick->status = ticks_status(ticks, usage, arena);
    tick->status->recent_cpu_cores = ticks->recent_cpu_cores;
    tick->status->recent_busy_share = busiest;
    tick->status->recent_lag_p99_us = histogram_percentile(&ticks->merged->loop_lag_us, 99);
    tick->status->recent_connection_wait_p99_us =
        histogram_percentile(&ticks->merged->connection_wait_us, 99);
    return tick;
}

static Pb__LoopLoad *load_of(const struct loop_account *loop, struct arena *arena)
{
    Pb__LoopLoad *load = message_new(arena, &pb__loop_load__descriptor);
    load->busy_share = busy_share(loop->busy_ns, loop->wall_ns);
    load->lag_p99_us = histogram_percentile(&loop->lag_us, 99);
    load->lag_max_us = loop->lag_us.spread.max;
    return load;
}

Pb__AgentStatus *ticks_status(const struct ticks *ticks, struct usage_sample usage,
                              struct arena *arena)
{
    Pb__AgentStatus *status = message_new(arena, &pb__agent_status__descriptor);
    status->cpu_s = usage.cpu_s;
    status->peak_rss_bytes = usage.peak_rss_bytes;
    status->start_lag_ns = ticks->start_lag_ns;
    status->n_loops = ticks->loop_count;
    status->loops = arena_new(arena, ticks->loop_count, sizeof(Pb__LoopLoad *));
    for (uint32_t index = 0; index < ticks->loop_count; index++)
        status->loops[index] = load_of(&ticks->loops[index], arena);
    status->lag_p99_us = histogram_percentile(&ticks->lag_us, 99);
    status->lag_max_us = ticks->lag_us.spread.max;
    status->headline_count = ticks->new_orders;
    status->transactions = ticks->latency_us.spread.count;
    status->latency_p99_us = histogram_percentile(&ticks->latency_us, 99);
    status->time = arena_new(arena, 1, sizeof *status->time);
    *status->time = ticks->time;
    return status;
}
