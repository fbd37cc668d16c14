#include "controller/run/merger.h"

#include "common/base/message.h"
#include "common/measure/interval.h"

#include <stdlib.h>
#include <sys/queue.h>

// An interval that arrived before its turn.
struct early_interval {
    Pb__Interval *message;
    STAILQ_ENTRY(early_interval) link;
};

struct interval_source {
    uint32_t next_second;
    bool retired;
    STAILQ_HEAD(, early_interval) early;
};

struct merger {
    uint32_t open_second;
    struct interval *open; // what has arrived of that second
    size_t awaited;        // agents that still owe it
    bool has_content;
    size_t source_count;
    struct interval_source sources[];
};

struct merger *merger_new(size_t agent_count, size_t type_count, size_t endpoint_count)
{
    struct merger *merger =
        memory_new(1, sizeof *merger + agent_count * sizeof(struct interval_source));
    merger->open = interval_new(type_count, endpoint_count);
    merger->awaited = merger->source_count = agent_count;
    for (size_t i = 0; i < agent_count; i++)
        STAILQ_INIT(&merger->sources[i].early);
    return merger;
}

static void drop_oldest(struct interval_source *source)
{
    struct early_interval *oldest = STAILQ_FIRST(&source->early);
    STAILQ_REMOVE_HEAD(&source->early, link);
    message_free(oldest->message);
    free(oldest);
}

void merger_free(struct merger *merger)
{
    for (size_t i = 0; i < merger->source_count; i++) {
        while (!STAILQ_EMPTY(&merger->sources[i].early))
            drop_oldest(&merger->sources[i]);
    }
    interval_free(merger->open);
    free(merger);
}

uint32_t merger_expected_second(const struct merger *merger, size_t agent)
{
    return merger->sources[agent].next_second;
}

bool merger_add(struct merger *merger, size_t agent, const Pb__Interval *interval)
{
    struct interval_source *source = &merger->sources[agent];
    if (source->retired || !interval_message_is_valid(interval, merger->open->type_count) ||
        interval->second != source->next_second)
        return false;
    source->next_second++;
    if (interval->second == merger->open_second) {
        interval_add_message(merger->open, interval);
        merger->has_content = true;
        merger->awaited--;
    } else {
        struct early_interval *early = memory_new(1, sizeof *early);
        early->message = message_clone(&interval->base);
        STAILQ_INSERT_TAIL(&source->early, early, link);
    }
    return true;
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
    for (size_t i = 0; i < merger->source_count; i++) {
        struct interval_source *source = &merger->sources[i];
        if (!STAILQ_EMPTY(&source->early)) {
            interval_add_message(merger->open, STAILQ_FIRST(&source->early)->message);
            merger->has_content = true;
            drop_oldest(source);
        } else if (!source->retired) {
            merger->awaited++;
        }
    }
}

Pb__Interval *merger_take(struct merger *merger, struct arena *arena)
{
    if (merger->awaited > 0 || !merger->has_content)
        return NULL;
    Pb__Interval *whole = interval_to_message(merger->open, merger->open_second, arena);
    open_next_second(merger);
    return whole;
}

uint32_t merger_seconds_taken(const struct merger *merger)
{
    return merger->open_second;
}
