#include "agent/engine/loop_merger.h"

#include "common/base/clock.h"
#include "common/base/message.h"
#include "common/measure/interval.h"

#include <stdlib.h>
#include <sys/param.h>

struct loop_account {
    // The list of seconds that the loop has delivered and that are not merged yet.
    struct loop_second *first;
    struct loop_second *last;
    bool has_ended;
    // These are totals over the measured interval so far.
    int64_t wall_ns;
    int64_t busy_ns;
    struct histogram lag_us;
};

struct loop_merger {
    const Pb__Catalog *catalog;
    uint32_t second;
    struct interval *merged;
    struct usage_sample earlier_usage;
    double recent_cpu_cores;
    int64_t start_lag_ns;
    // These are totals over the measured interval so far.
    uint64_t leading_count;
    uint64_t retransmitted;
    Pb__TimeSplit time;
    struct histogram latency_us;
    struct histogram lag_us;

    uint32_t loop_count;
    struct loop_account loops[];
};

static size_t loop_merger_bytes(uint32_t loops)
{
    return sizeof(struct loop_merger) + loops * sizeof(struct loop_account);
}

struct loop_merger *loop_merger_new(const Pb__Catalog *catalog, uint32_t loops, uint32_t endpoints)
{
    struct loop_merger *merger = memory_map(loop_merger_bytes(loops));
    merger->catalog = catalog;
    merger->merged = interval_new(catalog->n_types, endpoints);
    interval_time_commands(merger->merged, catalog);
    merger->loop_count = loops;
    pb__time_split__init(&merger->time);
    return merger;
}

static void drop_first_second(struct loop_account *loop)
{
    struct loop_second *second = loop->first;
    loop->first = second->next;
    arena_clear(&second->arena);
    free(second);
}

void loop_merger_free(struct loop_merger *merger)
{
    if (!merger)
        return;
    for (uint32_t index = 0; index < merger->loop_count; index++) {
        while (merger->loops[index].first)
            drop_first_second(&merger->loops[index]);
    }
    interval_free(merger->merged);
    memory_unmap(merger, loop_merger_bytes(merger->loop_count));
}

void loop_merger_add(struct loop_merger *merger, struct loop_second *second)
{
    struct loop_account *loop = &merger->loops[second->loop];
    second->next = NULL;
    *(loop->first ? &loop->last->next : &loop->first) = second;
    loop->last = second;
}

bool loop_merger_is_over(const struct loop_merger *merger)
{
    for (uint32_t index = 0; index < merger->loop_count; index++) {
        if (!merger->loops[index].has_ended)
            return false;
    }
    return true;
}

bool loop_merger_has_next(const struct loop_merger *merger)
{
    for (uint32_t index = 0; index < merger->loop_count; index++) {
        if (!merger->loops[index].first && !merger->loops[index].has_ended)
            return false;
    }
    return !loop_merger_is_over(merger);
}

static double busy_share(int64_t busy_ns, int64_t wall_ns)
{
    return wall_ns > 0 ? MIN((double)busy_ns / (double)wall_ns, 1.0) : 0;
}

static void merge_first_second(struct loop_merger *merger, struct loop_account *loop)
{
    const struct loop_second *second = loop->first;
    interval_add_message(merger->merged, second->interval);
    merger->start_lag_ns = MAX(merger->start_lag_ns, second->start_lag_ns);
    loop->has_ended = second->is_last;
    if (second->is_measured) {
        merger->retransmitted += second->retransmitted;
        loop->wall_ns += second->wall_ns;
        loop->busy_ns += second->busy_ns;
        histogram_add_message(&loop->lag_us, second->interval->loop_lag_us);
        histogram_add_message(&merger->lag_us, second->interval->loop_lag_us);
    }
    drop_first_second(loop);
}

static void add_to_totals(struct loop_merger *merger)
{
    const struct tally *measured = merger->merged->measured;
    for (size_t type = 0; type < merger->catalog->n_types; type++) {
        if (merger->catalog->types[type]->is_leading)
            merger->leading_count += outcomes_completed(&measured[type].outcomes);
        histogram_add(&merger->latency_us, &measured[type].latency_us);
        message_add_counters(&merger->time, &measured[type].time);
    }
}

// Updates the recent CPU use. A sample that covers less than half a second would be too noisy, so
// the previous value is kept. That happens when seconds arrive in a burst, and in the last second.
static void sample_cpu(struct loop_merger *merger, struct usage_sample usage)
{
    int64_t elapsed_ns = usage.at_ns - merger->earlier_usage.at_ns;
    if (elapsed_ns < NS_PER_S / 2)
        return;
    merger->recent_cpu_cores =
        (usage.cpu_s - merger->earlier_usage.cpu_s) / clock_seconds(elapsed_ns);
    merger->earlier_usage = usage;
}

Pb__RunSecond *loop_merger_next(struct loop_merger *merger, struct usage_sample usage,
                                struct arena *arena)
{
    double busiest = 0;
    interval_reset(merger->merged);
    for (uint32_t index = 0; index < merger->loop_count; index++) {
        struct loop_account *loop = &merger->loops[index];
        if (!loop->first)
            continue;
        busiest = MAX(busiest, busy_share(loop->first->busy_ns, loop->first->wall_ns));
        merge_first_second(merger, loop);
    }
    add_to_totals(merger);
    sample_cpu(merger, usage);

    Pb__RunSecond *merged = message_new(arena, &pb__run_second__descriptor);
    merged->interval = interval_to_message(merger->merged, merger->second++, arena);
    merged->status = loop_merger_status(merger, usage, arena);
    merged->status->recent_cpu_cores = merger->recent_cpu_cores;
    merged->status->recent_busy_share = busiest;
    merged->status->recent_lag_p99_us = histogram_percentile(&merger->merged->loop_lag_us, 99);
    merged->status->recent_connection_wait_p99_us =
        histogram_percentile(&merger->merged->connection_wait_us, 99);
    return merged;
}

static Pb__LoopLoad *load_of(const struct loop_account *loop, struct arena *arena)
{
    Pb__LoopLoad *load = message_new(arena, &pb__loop_load__descriptor);
    load->busy_share = busy_share(loop->busy_ns, loop->wall_ns);
    load->lag_p99_us = histogram_percentile(&loop->lag_us, 99);
    load->lag_max_us = loop->lag_us.spread.max;
    return load;
}

Pb__AgentStatus *loop_merger_status(const struct loop_merger *merger, struct usage_sample usage,
                                    struct arena *arena)
{
    Pb__AgentStatus *status = message_new(arena, &pb__agent_status__descriptor);
    status->cpu_s = usage.cpu_s;
    status->peak_rss_bytes = usage.peak_rss_bytes;
    status->start_lag_ns = merger->start_lag_ns;
    status->n_loops = merger->loop_count;
    status->loops = arena_new(arena, merger->loop_count, sizeof(Pb__LoopLoad *));
    for (uint32_t index = 0; index < merger->loop_count; index++)
        status->loops[index] = load_of(&merger->loops[index], arena);
    status->lag_p99_us = histogram_percentile(&merger->lag_us, 99);
    status->lag_max_us = merger->lag_us.spread.max;
    status->leading_count = merger->leading_count;
    status->retransmitted = merger->retransmitted;
    status->transactions = merger->latency_us.spread.count;
    status->latency_p99_us = histogram_percentile(&merger->latency_us, 99);
    status->time = arena_new(arena, 1, sizeof *status->time);
    *status->time = merger->time;
    return status;
}
