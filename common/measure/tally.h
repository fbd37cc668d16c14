// What the transactions of one type did: a Tally of interval.proto in memory, where it is recorded
// and merged. That file defines each field. Like a histogram, a tally is large and touches little
// of its memory, so keep it in memory_map. One thread at a time.
#pragma once

#include "common/measure/histogram.h"
#include "common/measure/latency_parts.h"

#define PPM 1000000
#define US_PER_S UINT64_C(1000000)

enum {
    THINK_BINS_PER_MEAN = 10,
    THINK_BINS = 101, // the last bin also holds all longer think times
    // The length of earlier_work_ppm, whose last entry also holds the work of all seconds before
    // it.
    EARLIER_WORK_SECONDS = 3600,
};

enum statement_count {
    STATEMENT_RUNS, // executions that finished
    STATEMENT_TOTAL_NS,
    STATEMENT_FAILURES,
    STATEMENT_RETRIES,
    STATEMENT_COUNTS,
};

struct tally {
    Pb__Outcomes outcomes;
    Pb__TimeSplit time;
    struct spread keying_us;
    struct spread think_us;
    struct spread start_lag_us;
    size_t statement_counts_used;
    uint64_t think_bins[THINK_BINS];
    int64_t crossing_work_ppm;
    uint64_t warmup_work_ppm;
    uint64_t uncredited;
    size_t earlier_seconds; // how many entries of earlier_work_ppm are in use

    size_t command_count; // 0 until tally_time_commands
    struct histogram *commands_us;
    uint64_t *commands_unmatched;
    uint64_t *statement_counts;
    size_t statement_counts_room;
    uint64_t earlier_work_ppm[EARLIER_WORK_SECONDS];
    struct histogram latency_us;
    struct histogram wrapped_latency_us;
    struct histogram undone_us;
    struct histogram wrapped_undone_us;
    struct histogram queued_us;
    struct histogram open_at_end_us;
    struct histogram unfinished_us;
    struct histogram skipped_us;
    struct histogram parts_us[LATENCY_PARTS]; // empty for a part that has no percentiles
};

void tally_init(struct tally *zeroed);
// Allocates a histogram for each of `count` commands. Call tally_fini afterwards.
void tally_time_commands(struct tally *tally, size_t count);
void tally_fini(struct tally *tally);
void tally_reset(struct tally *tally);
bool tally_is_empty(const struct tally *tally);
// Returns one statement's counters for the caller to add to. They are indexed by enum
// statement_count.
uint64_t *tally_statement(struct tally *tally, size_t statement);

// Converts a tally to its message, without the commands' histograms. interval_to_message adds
// those, because their precision depends on the size of the whole interval.
Pb__Tally *tally_to_message(const struct tally *tally, uint32_t type, bool measured,
                            struct arena *arena);
bool tally_message_is_valid(const Pb__Tally *message, size_t type_count);
// `message` must have passed tally_message_is_valid, here and in tally_add_parts.
void tally_add_message(struct tally *to, const Pb__Tally *message);
// Adds only the histograms of the latency's parts and of the commands.
void tally_add_parts(struct tally *to, const Pb__Tally *message);

// Copies the counts into the arena without their trailing zeros, and sets `kept` to the copy's
// length.
uint64_t *counts_to_message(const uint64_t *counts, size_t length, size_t *kept,
                            struct arena *arena);
void counts_add(uint64_t *to, const uint64_t *from, size_t length);

// Counts the transactions that committed or were rolled back on purpose, which are those that
// TPC-C's clause 5.1.2 counts. It returns 0 for NULL.
uint64_t outcomes_completed(const Pb__Outcomes *outcomes);
// Counts the transactions that count towards --transactions: completed, failed, unanswered or
// skipped, but not those that the end of the run cut off. It returns 0 for NULL.
uint64_t outcomes_done(const Pb__Outcomes *outcomes);
// Counts every transaction that is no longer open, however it ended. It returns 0 for NULL.
uint64_t outcomes_ended(const Pb__Outcomes *outcomes);
