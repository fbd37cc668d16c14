#include "agent/workloads/tpcc/beat.h"

#include "common/base/clock.h"

#include <sys/param.h>

#define LONGEST_BEAT_NS (5 * NS_PER_MS)

enum {
    SAMPLES = 100,
    BEATS_PER_KEYING_TIME = 100, // at least, so that the pacing hardly changes
};

struct beat beat_of(const struct pacing *pacing, double place)
{
    int64_t shortest_keying_ns = pacing->keying_ns[TRANSACTION_STOCK_LEVEL];
    return (struct beat){
        .tick_ns = pacing->tick_ns,
        .longest_ns = MIN(LONGEST_BEAT_NS, shortest_keying_ns / BEATS_PER_KEYING_TIME),
        .place = place,
        .period_ns = pacing->tick_ns,
        .fastest_ns = INT64_MAX,
    };
}

int64_t beat_after(const struct beat *beat, int64_t at_ns)
{
    return beat_before(beat, at_ns + beat->period_ns - 1);
}

int64_t beat_before(const struct beat *beat, int64_t at_ns)
{
    return at_ns - (at_ns + beat->period_ns - beat->phase_ns) % beat->period_ns;
}

void beat_sample(struct beat *beat, int64_t database_ns)
{
    beat->sample_count++;
    beat->fastest_ns = MIN(beat->fastest_ns, database_ns);
}

void beat_adapt(struct beat *beat)
{
    if (beat->sample_count < SAMPLES)
        return;
    int64_t ticks = MAX(MIN(beat->fastest_ns, beat->longest_ns) / beat->tick_ns, 1);
    beat->period_ns = ticks * beat->tick_ns;
    beat->phase_ns = (int64_t)(beat->place * (double)ticks) * beat->tick_ns;
    beat->sample_count = 0;
    beat->fastest_ns = INT64_MAX;
}
