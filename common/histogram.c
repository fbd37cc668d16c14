#include "common/histogram.h"

#include "common/message.h"

#include <math.h>
#include <string.h>

enum {
    // Three digits need 2^11 slots in the first bucket; each later one adds half as many.
    FIRST_BUCKET_BITS = 11,
    HALF_BUCKET_SLOTS = 1024,
    BLOCKS = HISTOGRAM_SLOTS / HISTOGRAM_BLOCK_SLOTS,
    MAX_VARINT_BYTES = 9,
};

// Far beyond any run, and low enough that sums over a fleet cannot wrap.
#define MAX_MESSAGE_COUNT (UINT64_C(1) << 50)

void spread_record(struct spread *spread, uint64_t value)
{
    spread_add(spread, &(struct spread){.count = 1, .sum = value, .min = value, .max = value});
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
    to->sum += from->sum;
}

double spread_mean(const struct spread *spread)
{
    return spread->count ? (double)spread->sum / (double)spread->count : 0;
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
    memset(histogram->block_used, 0, sizeof histogram->block_used);
    histogram->spread = (struct spread){0};
}

uint64_t histogram_percentile(const struct histogram *histogram, double percent)
{
    // In integers: 99.9 / 100 x 1000 is above 999 in floating point.
    const uint64_t whole = UINT64_C(100000000000);
    uint64_t parts = (uint64_t)llround(fmin(fmax(percent, 0), 100) * 1e9);
    unsigned __int128 scaled = (unsigned __int128)histogram->spread.count * parts;
    uint64_t rank = (uint64_t)((scaled + whole - 1) / whole);

    uint64_t max_us = histogram->spread.max;
    uint64_t seen = 0;
    for (struct histogram_slot slot = {0}; histogram_next(histogram, &slot);) {
        seen += slot.count;
        if (seen < rank)
            continue;
        bool open_ended = slot.highest_us >= HISTOGRAM_HIGHEST_US;
        return open_ended || slot.highest_us > max_us ? max_us : slot.highest_us;
    }
    return max_us;
}

// ZigZag, then seven bits a byte; a ninth byte holds eight.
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

Pb__Histogram *histogram_to_message(const struct histogram *histogram, struct arena *arena)
{
    if (histogram->spread.count == 0)
        return NULL;
    size_t used_slots = 0;
    for (struct histogram_slot slot = {0}; histogram_next(histogram, &slot);)
        used_slots++;

    Pb__Histogram *message = message_new(arena, &pb__histogram__descriptor);
    message->count = histogram->spread.count;
    message->sum = histogram->spread.sum;
    message->min = histogram->spread.min;
    message->max = histogram->spread.max;
    // Each slot takes its count and, before it, a run of zeros in at most three bytes.
    uint8_t *out = message->counts.data = arena_new(arena, used_slots, MAX_VARINT_BYTES + 3);
    uint32_t written_slots = 0;
    for (struct histogram_slot slot = {0}; histogram_next(histogram, &slot);) {
        int64_t zeros = slot.end_index - 1 - written_slots;
        if (zeros > 0)
            out = put_number(out, -zeros);
        out = put_number(out, (int64_t)slot.count);
        written_slots = slot.end_index;
    }
    message->counts.len = (size_t)(out - message->counts.data);
    return message;
}

struct slot_reader {
    ProtobufCBinaryData payload;
    size_t offset;
    uint32_t end_index; // one past the slot that was read last
    uint64_t count;
    bool malformed;
};

static bool read_bits(struct slot_reader *reader, uint64_t *bits)
{
    *bits = 0;
    for (unsigned position = 0; reader->offset < reader->payload.len; position++) {
        uint8_t byte = reader->payload.data[reader->offset++];
        bool ninth = position == MAX_VARINT_BYTES - 1;
        *bits |= (uint64_t)(ninth ? byte : byte & 0x7f) << (7 * position);
        if (ninth || byte < 0x80)
            return true;
    }
    return false;
}

// Moves to the next slot in use.
static bool read_slot(struct slot_reader *reader)
{
    while (reader->offset < reader->payload.len) {
        uint64_t bits;
        bool whole = read_bits(reader, &bits);
        uint64_t slots = bits & 1 ? bits / 2 + 1 : 1;
        if (!whole || slots > HISTOGRAM_SLOTS - reader->end_index) {
            reader->malformed = true;
            return false;
        }
        reader->end_index += (uint32_t)slots;
        reader->count = bits & 1 ? 0 : bits / 2;
        if (reader->count > 0)
            return true;
    }
    return false;
}

bool histogram_message_is_valid(const Pb__Histogram *message)
{
    if (!message)
        return true;
    struct slot_reader reader = {.payload = message->counts};
    uint64_t total = 0;
    uint32_t last_index = 0;
    while (read_slot(&reader)) {
        last_index = reader.end_index - 1;
        if (total == 0 && last_index != slot_index(message->min))
            return false;
        total += reader.count;
        if (total > MAX_MESSAGE_COUNT)
            return false;
    }
    return !reader.malformed && total == message->count && message->min <= message->max &&
           (total == 0 || last_index == slot_index(message->max));
}

void histogram_add_message(struct histogram *to, const Pb__Histogram *message)
{
    if (!message)
        return;
    for (struct slot_reader reader = {.payload = message->counts}; read_slot(&reader);)
        add_to_slot(to, reader.end_index - 1, reader.count);
    spread_add(&to->spread,
               &(struct spread){message->count, message->sum, message->min, message->max});
}
