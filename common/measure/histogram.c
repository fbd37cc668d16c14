#include "common/measure/histogram.h"

#include "common/base/message.h"

#include <math.h>
#include <string.h>

enum {
    // HdrHistogram's layout for three significant digits: the first bucket has 2^11 slots, and each
    // later bucket doubles the range with half as many.
    FIRST_BUCKET_BITS = 11,
    HALF_BUCKET_SLOTS = 1024,
    BLOCKS = HISTOGRAM_SLOTS / HISTOGRAM_BLOCK_SLOTS,
    MAX_VARINT_BYTES = 9,
    SLOW_US = 100000, // at latencies this long, the cost of a page fault is negligible
};

// The most samples that a valid message may hold. It is far beyond any run, and low enough that
// sums over all agents cannot overflow.
#define MAX_MESSAGE_COUNT (UINT64_C(1) << 50)

void spread_record(struct spread *spread, uint64_t value)
{
    if (spread->count++ == 0 || value < spread->min)
        spread->min = value;
    if (value > spread->max)
        spread->max = value;
    spread->sum_carries += __builtin_add_overflow(spread->sum, value, &spread->sum);
}

void spread_add(struct spread *to, const struct spread *from)
{
    if (from->count == 0)
        return;
    if (to->count == 0 || from->min < to->min)
        to->min = from->min;
    if (from->max > to->max)
        to->max = from->max;
    to->count += from->count;
    to->sum_carries += from->sum_carries + __builtin_add_overflow(to->sum, from->sum, &to->sum);
}

double spread_mean(const struct spread *spread)
{
    double sum = (double)spread->sum + 0x1p64 * (double)spread->sum_carries;
    return spread->count ? sum / (double)spread->count : 0;
}

static uint32_t slot_index(uint64_t value_us)
{
    if (value_us > HISTOGRAM_HIGHEST_US)
        value_us = HISTOGRAM_HIGHEST_US;
    int bits = 64 - __builtin_clzll(value_us | 1);
    uint32_t bucket = bits > FIRST_BUCKET_BITS ? (uint32_t)(bits - FIRST_BUCKET_BITS) : 0;
    return bucket * HALF_BUCKET_SLOTS + (uint32_t)(value_us >> bucket);
}

static void add_to_slot(struct histogram *histogram, uint32_t index, uint64_t count)
{
    histogram->counts[index] += count;
    histogram->block_used[index / HISTOGRAM_BLOCK_SLOTS] = true;
}

void histogram_record(struct histogram *histogram, uint64_t value_us)
{
    spread_record(&histogram->spread, value_us);
    add_to_slot(histogram, slot_index(value_us), 1);
}

bool histogram_next(const struct histogram *histogram, struct histogram_slot *slot)
{
    if (histogram->spread.count == 0)
        return false;
    for (uint32_t index = slot->end_index; index < HISTOGRAM_SLOTS; index++) {
        if (!histogram->block_used[index / HISTOGRAM_BLOCK_SLOTS]) {
            index |= HISTOGRAM_BLOCK_SLOTS - 1;
        } else if (histogram->counts[index] > 0) {
            uint32_t bucket = index < HALF_BUCKET_SLOTS ? 0 : index / HALF_BUCKET_SLOTS - 1;
            slot->end_index = index + 1;
            slot->lowest_us = (uint64_t)(index - bucket * HALF_BUCKET_SLOTS) << bucket;
            slot->highest_us = slot->lowest_us + (UINT64_C(1) << bucket) - 1;
            slot->count = histogram->counts[index];
            return true;
        }
    }
    return false;
}

void histogram_add(struct histogram *to, const struct histogram *from)
{
    for (struct histogram_slot slot = {0}; histogram_next(from, &slot);)
        add_to_slot(to, slot.end_index - 1, slot.count);
    spread_add(&to->spread, &from->spread);
}

void histogram_record_many(struct histogram *histogram, uint64_t value_us, uint64_t count)
{
    if (count == 0)
        return;
    uint64_t sum = count * value_us;
    uint64_t carries = (uint64_t)(((double)count * (double)value_us - (double)sum) / 0x1p64 + 0.5);
    spread_add(&histogram->spread, &(struct spread){count, sum, value_us, value_us, carries});
    add_to_slot(histogram, slot_index(value_us), count);
}

void histogram_add_tail(struct histogram *to, const struct histogram *from, uint64_t above_us,
                        uint64_t less_us)
{
    if (from->spread.max <= above_us)
        return;
    histogram_record(to, from->spread.max - less_us);
    for (struct histogram_slot slot = {0}; histogram_next(from, &slot);) {
        uint64_t least_us = slot.lowest_us > from->spread.min ? slot.lowest_us : from->spread.min;
        bool holds_max = slot.end_index - 1 == slot_index(from->spread.max);
        if (least_us > above_us)
            histogram_record_many(to, least_us - less_us, slot.count - holds_max);
    }
}

void histogram_add_between(struct histogram *to, const struct histogram *from, uint64_t from_us,
                           uint64_t until_us, bool takes_edge)
{
    if (from->spread.min >= from_us &&
        (until_us == UINT64_MAX || slot_index(from->spread.max) < slot_index(until_us))) {
        histogram_add(to, from); // adding the whole histogram keeps its sum exact
        return;
    }
    for (struct histogram_slot slot = {0}; histogram_next(from, &slot);) {
        bool holds_max = slot.end_index - 1 == slot_index(from->spread.max);
        uint64_t top_us = holds_max ? from->spread.max : slot.highest_us;
        if ((takes_edge ? top_us : slot.lowest_us) >= from_us && slot.highest_us < until_us)
            histogram_record_many(to, top_us, slot.count);
    }
}

void histogram_reset(struct histogram *histogram)
{
    // Writing to an empty histogram would make its pages cost memory.
    if (histogram->spread.count == 0)
        return;
    for (size_t block = 0; block < BLOCKS; block++) {
        if (histogram->block_used[block])
            memset(&histogram->counts[block * HISTOGRAM_BLOCK_SLOTS], 0,
                   HISTOGRAM_BLOCK_SLOTS * sizeof histogram->counts[0]);
    }
    // While a backlog grows, latencies keep rising into new slots. Give the pages back to the
    // kernel, or those of all earlier slots would stay resident.
    if (histogram->spread.min >= SLOW_US)
        memory_release_zeros(histogram->counts, sizeof histogram->counts);
    memset(histogram->block_used, 0, sizeof histogram->block_used);
    histogram->spread = (struct spread){0};
}

// Speeds up the search for a rank by summing whole blocks of slots, which needs no branches. It
// returns the first slot of the block that holds the rank, and adds the samples before it to
// `seen`.
static uint32_t skip_blocks(const struct histogram *histogram, uint64_t rank, uint64_t *seen)
{
    uint32_t first = slot_index(histogram->spread.min) / HISTOGRAM_BLOCK_SLOTS;
    for (uint32_t block = first; block < BLOCKS && *seen < rank; block++) {
        if (!histogram->block_used[block])
            continue;
        const uint64_t *counts = &histogram->counts[block * HISTOGRAM_BLOCK_SLOTS];
        uint64_t sum = 0;
        for (size_t i = 0; i < HISTOGRAM_BLOCK_SLOTS; i++)
            sum += counts[i];
        if (*seen + sum >= rank)
            return block * HISTOGRAM_BLOCK_SLOTS;
        *seen += sum;
    }
    return 0;
}

uint64_t percentile_rank(uint64_t count, double percent)
{
    // Use integers, because in floating point 99.9 / 100 x 1000 is slightly above 999 and would be
    // rounded up to 1000.
    const uint64_t whole = UINT64_C(100000000000);
    uint64_t parts = (uint64_t)llround(fmin(fmax(percent, 0), 100) * 1e9);
    unsigned __int128 scaled = (unsigned __int128)count * parts;
    return (uint64_t)((scaled + whole - 1) / whole);
}

uint64_t histogram_percentile(const struct histogram *histogram, double percent)
{
    return histogram_at_rank(histogram, percentile_rank(histogram->spread.count, percent));
}

uint64_t histogram_at_rank(const struct histogram *histogram, uint64_t rank)
{
    uint64_t max_us = histogram->spread.max;
    uint64_t seen = 0;
    struct histogram_slot slot = {.end_index = skip_blocks(histogram, rank, &seen)};
    while (histogram_next(histogram, &slot)) {
        seen += slot.count;
        if (seen < rank)
            continue;
        bool open_ended = slot.highest_us >= HISTOGRAM_HIGHEST_US;
        return open_ended || slot.highest_us > max_us ? max_us : slot.highest_us;
    }
    return max_us;
}

uint64_t histogram_count_from(const struct histogram *histogram, uint64_t value_us)
{
    uint64_t count = 0;
    for (struct histogram_slot slot = {0}; histogram_next(histogram, &slot);)
        if (slot.highest_us >= value_us && histogram->spread.max >= value_us)
            count += slot.count;
    return count;
}

// Writes a number in HdrHistogram's ZigZag LEB128 encoding: seven bits in each byte, except that a
// ninth byte holds eight.
static uint8_t *put_number(uint8_t *out, int64_t number)
{
    uint64_t bits = number >= 0 ? 2 * (uint64_t)number : 2 * (uint64_t)-number - 1;
    for (int written = 1; bits >= 0x80 && written < MAX_VARINT_BYTES; written++) {
        *out++ = (uint8_t)(bits | 0x80);
        bits >>= 7;
    }
    *out++ = (uint8_t)bits;
    return out;
}

// Merges the later slots of the same group into `slot`, which then stands at the highest used one.
// This makes a coarser histogram.
static void join_group(const struct histogram *histogram, struct histogram_slot *slot,
                       uint32_t group_slots)
{
    for (uint32_t index = slot->end_index; index % group_slots && index < HISTOGRAM_SLOTS;
         index++) {
        slot->count += histogram->counts[index];
        slot->end_index = histogram->counts[index] ? index + 1 : slot->end_index;
    }
}

Pb__Histogram *histogram_to_message(const struct histogram *histogram, struct arena *arena)
{
    return histogram_to_coarse_message(histogram, 1, arena);
}

Pb__Histogram *histogram_to_coarse_message(const struct histogram *histogram, uint32_t group_slots,
                                           struct arena *arena)
{
    if (histogram->spread.count == 0)
        return NULL;
    size_t used_slots = 0;
    for (struct histogram_slot slot = {0}; histogram_next(histogram, &slot);)
        used_slots++;

    Pb__Histogram *message = message_new(arena, &pb__histogram__descriptor);
    message->count = histogram->spread.count;
    message->sum = histogram->spread.sum;
    message->sum_carries = histogram->spread.sum_carries;
    message->min = histogram->spread.min;
    message->max = histogram->spread.max;
    // Reserve room for the worst case: each used slot needs its count, and up to three bytes for
    // the run of empty slots before it.
    uint8_t *out = message->counts.data = arena_new(arena, used_slots, MAX_VARINT_BYTES + 3);
    uint32_t written_slots = 0;
    for (struct histogram_slot slot = {0}; histogram_next(histogram, &slot);) {
        // The first slot is never merged, because it must remain the minimum's slot.
        if (group_slots > 1 && written_slots > 0)
            join_group(histogram, &slot, group_slots);
        int64_t zeros = slot.end_index - 1 - written_slots;
        if (zeros > 0)
            out = put_number(out, -zeros);
        out = put_number(out, (int64_t)slot.count);
        written_slots = slot.end_index;
    }
    message->counts.len = (size_t)(out - message->counts.data);
    return message;
}

// A slot's count, or a run of empty slots.
struct entry {
    uint64_t slots;
    uint64_t count;
};

// Decodes one number, which is a slot's count if positive and a run of empty slots if negative. The
// two alternate unpredictably, so it avoids a branch on the sign. A truncated number gives an
// impossible count of slots, which the caller rejects.
__attribute__((always_inline)) static inline struct entry read_entry(const uint8_t **at,
                                                                     const uint8_t *end)
{
    uint64_t byte = *(*at)++, bits = byte & 0x7f;
    for (unsigned position = 1; byte >= 0x80 && position < MAX_VARINT_BYTES; position++) {
        if (*at == end)
            return (struct entry){.slots = UINT64_MAX};
        byte = *(*at)++;
        bits |= (position == MAX_VARINT_BYTES - 1 ? byte : byte & 0x7f) << (7 * position);
    }
    uint64_t run_mask = -(bits & 1);
    return (struct entry){.slots = (bits / 2 & run_mask) + 1, .count = bits / 2 & ~run_mask};
}

bool histogram_message_is_valid(const Pb__Histogram *message)
{
    if (!message)
        return true;
    uint64_t total = 0, index = 0, first_index = 0, last_index = 0;
    const uint8_t *at = message->counts.data;
    for (const uint8_t *end = at ? at + message->counts.len : NULL; at < end;) {
        struct entry entry = read_entry(&at, end);
        if (total == 0)
            first_index = index;
        // This is `if (entry.count > 0) last_index = index` without a branch.
        last_index += (index - last_index) & -(uint64_t)(entry.count > 0);
        total += entry.count;
        if (entry.slots > HISTOGRAM_SLOTS - index || total > MAX_MESSAGE_COUNT)
            return false;
        index += entry.slots;
    }
    return total == message->count && message->min <= message->max &&
           (total == 0 ||
            (first_index == slot_index(message->min) && last_index == slot_index(message->max)));
}

void histogram_add_message(struct histogram *to, const Pb__Histogram *message)
{
    if (!message || message->count == 0)
        return;
    const uint8_t *at = message->counts.data, *end = at + message->counts.len;
    for (uint32_t index = 0; at < end;) {
        struct entry entry = read_entry(&at, end);
        if (entry.count > 0)
            add_to_slot(to, index, entry.count);
        index += (uint32_t)entry.slots;
    }
    spread_add(&to->spread, &(struct spread){message->count, message->sum, message->min,
                                             message->max, message->sum_carries});
}
