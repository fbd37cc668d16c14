// Microseconds at three significant digits, in HdrHistogram's bucket layout. Count, sum, minimum
// and maximum are exact. A histogram is valid when zeroed and is 184 KiB, of which it touches
// little: keep it in memory_map or memory_new, never on a stack. One thread at a time.
#pragma once

#include "common/base/memory.h"
#include "interval.pb-c.h"

#include <stdbool.h>
#include <stdint.h>

// The highest value that has a slot. Larger ones are counted in that slot, and a percentile that
// falls there reads as the maximum.
#define HISTOGRAM_HIGHEST_US UINT64_C(3600000000)

enum {
    HISTOGRAM_DIGITS = 3,
    HISTOGRAM_SLOTS = 23552,
    HISTOGRAM_BLOCK_SLOTS = 64,
};

struct spread {
    uint64_t count;
    uint64_t sum;
    uint64_t min; // 0 while count is 0
    uint64_t max;
    // How often `sum` has overflowed; each overflow is worth 2^64. The ages of a large backlog can
    // cause that.
    uint64_t sum_carries;
};

void spread_record(struct spread *spread, uint64_t value);
void spread_add(struct spread *to, const struct spread *from);
double spread_mean(const struct spread *spread); // returns 0 if there are no values

struct histogram {
    struct spread spread;
    bool block_used[HISTOGRAM_SLOTS / HISTOGRAM_BLOCK_SLOTS];
    uint64_t counts[HISTOGRAM_SLOTS];
};

void histogram_record(struct histogram *histogram, uint64_t value_us);
void histogram_record_many(struct histogram *histogram, uint64_t value_us, uint64_t count);
void histogram_add(struct histogram *to, const struct histogram *from);
// Adds the samples that exceed `above_us`, after subtracting `less_us` from each. `less_us` must
// not exceed `above_us`. Each sample but the maximum is rounded down to the start of its slot.
void histogram_add_tail(struct histogram *to, const struct histogram *from, uint64_t above_us,
                        uint64_t less_us);
// Adds the samples of the slots that begin at `from_us` or above and end below `until_us`; with
// `takes_edge`, also those of a slot that `from_us` lies in.
void histogram_add_between(struct histogram *to, const struct histogram *from, uint64_t from_us,
                           uint64_t until_us, bool takes_edge);
void histogram_reset(struct histogram *histogram);

// Returns the highest value of the slot that holds the sample of rank ceil(percent / 100 x count),
// but at most the maximum. It returns 0 for an empty histogram.
uint64_t histogram_percentile(const struct histogram *histogram, double percent);
// The two steps of histogram_percentile (the nearest-rank method): the rank of a percentile, and
// the value at a rank. Ranks count from 1.
uint64_t percentile_rank(uint64_t count, double percent);
uint64_t histogram_at_rank(const struct histogram *histogram, uint64_t rank);

// Counts the samples that are at least `value_us`. As in the percentiles, each sample is taken at
// the highest value of its slot.
uint64_t histogram_count_from(const struct histogram *histogram, uint64_t value_us);

// Visits the slots in use, in rising order:
//     for (struct histogram_slot slot = {0}; histogram_next(histogram, &slot);)
struct histogram_slot {
    uint32_t end_index; // one past this slot's index
    uint64_t lowest_us;
    uint64_t highest_us;
    uint64_t count;
};

bool histogram_next(const struct histogram *histogram, struct histogram_slot *slot);

// Returns NULL for an empty histogram.
Pb__Histogram *histogram_to_message(const struct histogram *histogram, struct arena *arena);
// A smaller message with less precision. Slots are merged in groups of `group_slots`, and each
// group's samples move up to its highest used slot. Count, sum, minimum and maximum stay exact.
Pb__Histogram *histogram_to_coarse_message(const struct histogram *histogram, uint32_t group_slots,
                                           struct arena *arena);
// A NULL message is valid, and stands for an empty histogram.
bool histogram_message_is_valid(const Pb__Histogram *message);
// `message` must have passed histogram_message_is_valid.
void histogram_add_message(struct histogram *to, const Pb__Histogram *message);
