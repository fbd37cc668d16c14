#include "controller/run/merger.h"

#include "common/base/message.h"
#include "common/measure/interval.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

// An agent's second that arrived while an earlier second was still being merged. It is kept in its
// packed form, which is smaller, because one silent agent makes the seconds of all the others wait.
struct early_interval {
    STAILQ_ENTRY(early_interval) link;
    size_t bytes;
    uint8_t packed[];
};

struct completions {
    uint64_t leading_count;
    uint64_t transactions;
};

struct interval_source {
    uint32_t next_second;
    bool retired;
    STAILQ_HEAD(, early_interval) early;
};

struct merger {
    const Pb__Catalog *catalog;
    uint32_t open_second;
    struct interval *open; // the sum of what has arrived for open_second
    size_t awaited;        // how many agents or groups have yet to send open_second
    bool has_content;
    size_t agent_count;
    struct completions(
        // Each agent's completed transactions in open_second: at index 0 those outside the measured
        // interval, and at index 1 those inside it.
        *completed)[2];
    size_t source_count;
    struct interval_source sources[];
};

struct merger *merger_of_groups(size_t source_count, size_t agent_count, const Pb__Catalog *catalog,
                                size_t endpoint_count)
{
    struct merger *merger =
        memory_new(1, sizeof *merger + source_count * sizeof(struct interval_source));
    merger->agent_count = agent_count;
    merger->completed = memory_new(agent_count, sizeof *merger->completed);
    merger->catalog = catalog;
    merger->open = interval_new(catalog->n_types, endpoint_count);
    interval_time_commands(merger->open, catalog);
    merger->awaited = merger->source_count = source_count;
    for (size_t i = 0; i < source_count; i++)
        STAILQ_INIT(&merger->sources[i].early);
    return merger;
}

struct merger *merger_new(size_t agent_count, const Pb__Catalog *catalog, size_t endpoint_count)
{
    return merger_of_groups(agent_count, agent_count, catalog, endpoint_count);
}

static void drop_oldest(struct interval_source *source)
{
    struct early_interval *oldest = STAILQ_FIRST(&source->early);
    STAILQ_REMOVE_HEAD(&source->early, link);
    free(oldest);
}

void merger_free(struct merger *merger)
{
    for (size_t i = 0; i < merger->source_count; i++) {
        while (!STAILQ_EMPTY(&merger->sources[i].early))
            drop_oldest(&merger->sources[i]);
    }
    interval_free(merger->open);
    free(merger->completed);
    free(merger);
}

uint32_t merger_expected_second(const struct merger *merger, size_t agent)
{
    return merger->sources[agent].next_second;
}

static void add_to_open(struct merger *merger, struct interval_source *source,
                        const Pb__Interval *interval)
{
    interval_add_message(merger->open, interval);
    merger->has_content = true;
    for (int measured = 0; merger->catalog->n_groups > 0 && measured <= 1; measured++) {
        const Pb__AgentCounts *counts =
            measured ? interval->measured_by_agent : interval->unmeasured_by_agent;
        for (size_t agent = 0; counts && agent < merger->agent_count; agent++) {
            struct completions *completed = &merger->completed[agent][measured];
            completed->leading_count = completed->transactions += counts->transactions[agent];
        }
    }
    for (size_t i = 0; merger->catalog->n_groups == 0 && i < interval->n_tallies; i++) {
        const Pb__Tally *tally = interval->tallies[i];
        struct completions *completed =
            &merger->completed[source - merger->sources][tally->measured != 0];
        completed->transactions += outcomes_completed(tally->outcomes);
        if (merger->catalog->types[tally->type]->is_leading)
            completed->leading_count += outcomes_completed(tally->outcomes);
    }
}

bool merger_add(struct merger *merger, size_t agent, const Pb__Interval *interval)
{
    struct interval_source *source = &merger->sources[agent];
    if (source->retired || !interval_message_is_valid(interval, merger->open->type_count) ||
        interval->second != source->next_second)
        return false;
    merger_add_merged(merger, agent, interval);
    return true;
}

void merger_add_merged(struct merger *merger, size_t index, const Pb__Interval *interval)
{
    struct interval_source *source = &merger->sources[index];
    source->next_second++;
    if (interval->second == merger->open_second) {
        add_to_open(merger, source, interval);
        merger->awaited--;
    } else {
        struct early_interval *early =
            memory_new(1, sizeof *early + pb__interval__get_packed_size(interval));
        early->bytes = pb__interval__pack(interval, early->packed);
        STAILQ_INSERT_TAIL(&source->early, early, link);
    }
}

void merger_retire(struct merger *merger, size_t agent)
{
    struct interval_source *source = &merger->sources[agent];
    if (!source->retired && source->next_second == merger->open_second)
        merger->awaited--;
    source->retired = true;
}

static void open_next_second(struct merger *merger)
{
    interval_reset(merger->open);
    merger->open_second++;
    merger->has_content = false;
    memset(merger->completed, 0, merger->agent_count * sizeof *merger->completed);
    for (size_t i = 0; i < merger->source_count; i++) {
        struct interval_source *source = &merger->sources[i];
        if (!STAILQ_EMPTY(&source->early)) {
            const struct early_interval *early = STAILQ_FIRST(&source->early);
            Pb__Interval *interval =
                message_unpack_own(&pb__interval__descriptor, early->packed, early->bytes);
            add_to_open(merger, source, interval);
            message_free(interval);
            drop_oldest(source);
        } else if (!source->retired) {
            merger->awaited++;
        }
    }
}

static Pb__AgentCounts *counts_by_agent(const struct merger *merger, bool measured,
                                        struct arena *arena)
{
    size_t count = merger->agent_count;
    Pb__AgentCounts *counts = message_new(arena, &pb__agent_counts__descriptor);
    counts->n_leading_counts = counts->n_transactions = count;
    counts->leading_counts = arena_new(arena, count, sizeof(uint64_t));
    counts->transactions = arena_new(arena, count, sizeof(uint64_t));
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        counts->leading_counts[i] = merger->completed[i][measured].leading_count;
        counts->transactions[i] = merger->completed[i][measured].transactions;
        any |= counts->transactions[i] > 0;
    }
    return any ? counts : NULL;
}

Pb__Interval *merger_take(struct merger *merger, struct arena *arena)
{
    if (merger->awaited > 0 || !merger->has_content)
        return NULL;
    Pb__Interval *whole = interval_to_message(merger->open, merger->open_second, arena);
    whole->measured_by_agent = counts_by_agent(merger, true, arena);
    whole->unmeasured_by_agent = counts_by_agent(merger, false, arena);
    open_next_second(merger);
    return whole;
}

uint32_t merger_seconds_taken(const struct merger *merger)
{
    return merger->open_second;
}
