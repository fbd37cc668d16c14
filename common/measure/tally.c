#include "common/measure/tally.h"

#include "common/base/bounds.h"
#include "common/base/message.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define IN_BOTH(field)                                            \
    {                                                             \
        offsetof(struct tally, field), offsetof(Pb__Tally, field) \
    }

// Each histogram of a tally with its field in the message, apart from the parts of the latency.
static const struct {
    size_t in_tally;
    size_t in_message;
} tally_histograms[] = {
    IN_BOTH(latency_us),        IN_BOTH(wrapped_latency_us), IN_BOTH(undone_us),
    IN_BOTH(wrapped_undone_us), IN_BOTH(queued_us),          IN_BOTH(open_at_end_us),
    IN_BOTH(unfinished_us),     IN_BOTH(skipped_us),
};

static struct histogram *histogram_in(const struct tally *tally, size_t which)
{
    return (struct histogram *)((const char *)tally + tally_histograms[which].in_tally);
}

static Pb__Histogram **histogram_field(const Pb__Tally *message, size_t which)
{
    return (Pb__Histogram **)((const char *)message + tally_histograms[which].in_message);
}

// Returns the address of the message's histogram for that part of the latency, or NULL if the part
// has no percentiles.
static Pb__Histogram **part_field(const Pb__Tally *message, enum latency_part part)
{
    size_t offset = latency_parts[part].histogram_offset;
    return offset ? (Pb__Histogram **)((const char *)message + offset) : NULL;
}

void counts_add(uint64_t *to, const uint64_t *from, size_t length)
{
    for (size_t i = 0; i < length; i++)
        to[i] += from[i];
}

uint64_t *counts_to_message(const uint64_t *counts, size_t length, size_t *kept,
                            struct arena *arena)
{
    while (length > 0 && counts[length - 1] == 0)
        length--;
    *kept = length;
    return arena_copy(arena, counts, length * sizeof *counts);
}

static Pb__Spread *spread_to_message(const struct spread *spread, struct arena *arena)
{
    if (spread->count == 0)
        return NULL;
    Pb__Spread *message = message_new(arena, &pb__spread__descriptor);
    message->count = spread->count;
    message->sum = spread->sum;
    message->min = spread->min;
    message->max = spread->max;
    return message;
}

static void spread_add_message(struct spread *to, const Pb__Spread *message)
{
    if (message)
        spread_add(to,
                   &(struct spread){message->count, message->sum, message->min, message->max, 0});
}

uint64_t outcomes_completed(const Pb__Outcomes *outcomes)
{
    return outcomes ? outcomes->committed + outcomes->rolled_back : 0;
}

uint64_t outcomes_done(const Pb__Outcomes *outcomes)
{
    return outcomes ? outcomes_completed(outcomes) + outcomes->failed + outcomes->unknown +
                          outcomes->skipped
                    : 0;
}

uint64_t outcomes_ended(const Pb__Outcomes *outcomes)
{
    return outcomes ? outcomes_done(outcomes) + outcomes->unfinished + outcomes->backlog : 0;
}

void tally_init(struct tally *zeroed)
{
    pb__outcomes__init(&zeroed->outcomes);
    pb__time_split__init(&zeroed->time);
}

void tally_time_commands(struct tally *tally, size_t count)
{
    if (count == 0)
        return;
    tally->command_count = count;
    tally->commands_us = memory_map(count * sizeof *tally->commands_us);
    tally->commands_unmatched = memory_new(count, sizeof *tally->commands_unmatched);
}

void tally_fini(struct tally *tally)
{
    free(tally->commands_unmatched);
    free(tally->statement_counts);
    if (tally->commands_us)
        memory_unmap(tally->commands_us, tally->command_count * sizeof *tally->commands_us);
}

void tally_reset(struct tally *tally)
{
    memset(tally->earlier_work_ppm, 0, tally->earlier_seconds * sizeof(uint64_t));
    memset(tally, 0, offsetof(struct tally, command_count));
    tally_init(tally);
    for (enum latency_part part = 0; part < LATENCY_PARTS; part++)
        histogram_reset(&tally->parts_us[part]);
    for (size_t i = 0; i < ARRAY_LENGTH(tally_histograms); i++)
        histogram_reset(histogram_in(tally, i));
    for (size_t i = 0; i < tally->command_count; i++) {
        histogram_reset(&tally->commands_us[i]);
        tally->commands_unmatched[i] = 0;
    }
}

bool tally_is_empty(const struct tally *tally)
{
    for (size_t i = 0; i < ARRAY_LENGTH(tally_histograms); i++) {
        if (histogram_in(tally, i)->spread.count > 0)
            return false;
    }
    return pb__outcomes__get_packed_size(&tally->outcomes) == 0 && tally->keying_us.count == 0 &&
           tally->think_us.count == 0 && tally->statement_counts_used == 0;
}

uint64_t *tally_statement(struct tally *tally, size_t statement)
{
    size_t needed = (statement + 1) * STATEMENT_COUNTS;
    if (needed > tally->statement_counts_room) {
        tally->statement_counts_room = 2 * needed;
        tally->statement_counts =
            memory_resize(tally->statement_counts, 2 * needed, sizeof(uint64_t));
    }
    while (tally->statement_counts_used < needed)
        tally->statement_counts[tally->statement_counts_used++] = 0;
    return &tally->statement_counts[statement * STATEMENT_COUNTS];
}

Pb__Tally *tally_to_message(const struct tally *tally, uint32_t type, bool measured,
                            struct arena *arena)
{
    Pb__Tally *message = message_new(arena, &pb__tally__descriptor);
    message->type = type;
    message->measured = measured;
    message->outcomes = arena_copy(arena, &tally->outcomes, sizeof tally->outcomes);
    message->time = arena_copy(arena, &tally->time, sizeof tally->time);
    for (size_t i = 0; i < ARRAY_LENGTH(tally_histograms); i++)
        *histogram_field(message, i) = histogram_to_message(histogram_in(tally, i), arena);
    for (enum latency_part part = 0; part < LATENCY_PARTS; part++)
        if (part_field(message, part))
            *part_field(message, part) = histogram_to_message(&tally->parts_us[part], arena);
    message->crossing_work_ppm = tally->crossing_work_ppm;
    message->warmup_work_ppm = tally->warmup_work_ppm;
    message->uncredited = tally->uncredited;
    message->earlier_work_ppm = counts_to_message(tally->earlier_work_ppm, tally->earlier_seconds,
                                                  &message->n_earlier_work_ppm, arena);
    message->keying_us = spread_to_message(&tally->keying_us, arena);
    message->think_us = spread_to_message(&tally->think_us, arena);
    message->start_lag_us = spread_to_message(&tally->start_lag_us, arena);
    message->statement_counts = counts_to_message(
        tally->statement_counts, tally->statement_counts_used, &message->n_statement_counts, arena);
    message->think_bins =
        counts_to_message(tally->think_bins, THINK_BINS, &message->n_think_bins, arena);
    return message;
}

bool tally_message_is_valid(const Pb__Tally *message, size_t type_count)
{
    for (size_t i = 0; i < ARRAY_LENGTH(tally_histograms); i++) {
        if (!histogram_message_is_valid(*histogram_field(message, i)))
            return false;
    }
    for (size_t i = 0; i < message->n_commands; i++) {
        if (!histogram_message_is_valid(message->commands[i]->latency_us))
            return false;
    }
    for (enum latency_part part = 0; part < LATENCY_PARTS; part++) {
        if (part_field(message, part) && !histogram_message_is_valid(*part_field(message, part)))
            return false;
    }
    return message->type < type_count && message->n_think_bins <= THINK_BINS &&
           message->n_statement_counts <= (size_t)STATEMENT_COUNTS * MAX_SCRIPT_COMMANDS &&
           message->n_earlier_work_ppm <= EARLIER_WORK_SECONDS;
}

void tally_add_message(struct tally *to, const Pb__Tally *message)
{
    message_add_counters(&to->outcomes, message->outcomes);
    message_add_counters(&to->time, message->time);
    for (size_t i = 0; i < ARRAY_LENGTH(tally_histograms); i++)
        histogram_add_message(histogram_in(to, i), *histogram_field(message, i));
    spread_add_message(&to->keying_us, message->keying_us);
    spread_add_message(&to->think_us, message->think_us);
    spread_add_message(&to->start_lag_us, message->start_lag_us);
    for (size_t i = 0; i < message->n_statement_counts; i++)
        tally_statement(to, i / STATEMENT_COUNTS)[i % STATEMENT_COUNTS] +=
            message->statement_counts[i];
    counts_add(to->think_bins, message->think_bins, message->n_think_bins);
    to->crossing_work_ppm =
        (int64_t)((uint64_t)to->crossing_work_ppm + (uint64_t)message->crossing_work_ppm);
    to->warmup_work_ppm += message->warmup_work_ppm;
    to->uncredited += message->uncredited;
    counts_add(to->earlier_work_ppm, message->earlier_work_ppm, message->n_earlier_work_ppm);
    to->earlier_seconds = MAX(to->earlier_seconds, message->n_earlier_work_ppm);
    tally_add_parts(to, message);
}

void tally_add_parts(struct tally *to, const Pb__Tally *message)
{
    for (enum latency_part part = 0; part < LATENCY_PARTS; part++)
        if (part_field(message, part))
            histogram_add_message(&to->parts_us[part], *part_field(message, part));
    for (size_t i = 0; i < message->n_commands; i++) {
        const Pb__CommandTimes *times = message->commands[i];
        if (times->command >= to->command_count)
            continue;
        histogram_add_message(&to->commands_us[times->command], times->latency_us);
        to->commands_unmatched[times->command] += times->unmatched;
    }
}
