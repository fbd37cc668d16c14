#include "controller/figures/steadiness.h"

#include <math.h>
#include <stddef.h>

// A drift must exceed this many standard errors. That is far more than a usual test asks, because
// neighbouring batches are autocorrelated, which makes the standard error too small.
#define TELLING_STANDARD_ERRORS 6

enum {
    THIRD = STEADINESS_BATCHES / 3,
    STEPS = STEADINESS_BATCHES - 1,
};

void steadiness_add_second(struct steadiness *steadiness, uint64_t count)
{
    uint64_t *counts = steadiness->counts;
    if (steadiness->seconds >> steadiness->doublings == STEADINESS_SLOTS) {
        for (size_t slot = 0; slot < STEADINESS_SLOTS; slot++)
            counts[slot] =
                slot < STEADINESS_SLOTS / 2 ? counts[2 * slot] + counts[2 * slot + 1] : 0;
        steadiness->doublings++;
    }
    counts[steadiness->seconds++ >> steadiness->doublings] += count;
}

static void rates_of_batches(const struct steadiness *steadiness, double *per_s)
{
    double seconds[STEADINESS_BATCHES] = {0};
    uint32_t width_s = UINT32_C(1) << steadiness->doublings;
    uint32_t slots = (steadiness->seconds + width_s - 1) / width_s;
    for (uint32_t slot = 0; slot < slots; slot++) {
        size_t batch = slot * STEADINESS_BATCHES / slots;
        per_s[batch] += (double)steadiness->counts[slot];
        seconds[batch] += fmin(width_s, steadiness->seconds - slot * width_s);
    }
    for (size_t batch = 0; batch < STEADINESS_BATCHES; batch++)
        per_s[batch] /= seconds[batch];
}

// Estimates the variance of one batch's rate from successive differences (von Neumann's estimator).
// The mean difference is a trend and the largest may be a sudden drop, so both are removed first.
static double variance_of_batch(const double *per_s)
{
    double sum = 0, squares = 0, largest = 0;
    for (size_t i = 0; i < STEPS; i++) {
        double step = per_s[i + 1] - per_s[i];
        sum += step;
        squares += step * step;
        largest = fabs(step) > fabs(largest) ? step : largest;
    }
    double deviations = squares - largest * largest - pow(sum - largest, 2) / (STEPS - 1);
    return deviations / (STEPS - 2) / 2;
}

struct rate_drift steadiness_drift(const struct steadiness *steadiness)
{
    struct rate_drift drift = {0};
    if (steadiness->seconds < STEADINESS_BATCHES)
        return drift;
    double per_s[STEADINESS_BATCHES] = {0};
    rates_of_batches(steadiness, per_s);
    for (size_t i = 0; i < THIRD; i++) {
        drift.first_per_s += per_s[i] / THIRD;
        drift.last_per_s += per_s[STEADINESS_BATCHES - 1 - i] / THIRD;
    }
    double higher_per_s = fmax(drift.first_per_s, drift.last_per_s);
    double change_per_s = fabs(drift.last_per_s - drift.first_per_s);
    // The variance is at least that of a Poisson count, even if the batches happen to agree more
    // closely.
    double counting_variance =
        (drift.first_per_s + drift.last_per_s) / 2 * STEADINESS_BATCHES / steadiness->seconds;
    double standard_error = sqrt(2 * fmax(variance_of_batch(per_s), counting_variance) / THIRD);
    drift.known = higher_per_s > 0;
    drift.is_trend = change_per_s > TELLING_STANDARD_ERRORS * standard_error &&
                     100 * change_per_s > STEADINESS_TOLERANCE_PERCENT * higher_per_s;
    return drift;
}
