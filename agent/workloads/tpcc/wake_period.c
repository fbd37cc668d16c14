#include "agent/workloads/tpcc/wake_period.h"

#include "common/base/clock.h"

#include <sys/param.h>

#define LONGEST_PERIOD_NS (5 * NS_PER_MS)

enum {
    SAMPLES = 100,
    // A keying time spans at least this many periods, so that rounding it up hardly changes the
    // pacing.
    PERIODS_PER_KEYING_TIME = 100,
};

struct wake_period wake_period_of(const struct pacing *pacing, double place)
{
    int64_t shortest_keying_ns = pacing->keying_ns[TRANSACTION_STOCK_LEVEL];
    return (struct wake_period){
        .resolution_ns = pacing->resolution_ns,
        .longest_ns = MIN(LONGEST_PERIOD_NS, shortest_keying_ns / PERIODS_PER_KEYING_TIME),
        .place = place,
        .period_ns = pacing->resolution_ns,
        .fastest_ns = INT64_MAX,
    };
}

int64_t wake_after(const struct wake_period *wake, int64_t at_ns)
{
    return wake_before(wake, at_ns + wake->period_ns - 1);
}

int64_t wake_before(const struct wake_period *wake, int64_t at_ns)
{
    return at_ns - (at_ns + wake->period_ns - wake->phase_ns) % wake->period_ns;
}

void wake_period_sample(struct wake_period *wake, int64_t database_ns)
{
    wake->sample_count++;
    wake->fastest_ns = MIN(wake->fastest_ns, database_ns);
}

void wake_period_adapt(struct wake_period *wake)
{
    if (wake->sample_count < SAMPLES)
        return;
    int64_t steps = MAX(MIN(wake->fastest_ns, wake->longest_ns) / wake->resolution_ns, 1);
    wake->period_ns = steps * wake->resolution_ns;
    wake->phase_ns = (int64_t)(wake->place * (double)steps) * wake->resolution_ns;
    wake->sample_count = 0;
    wake->fastest_ns = INT64_MAX;
}
