#include "controller/verdict/significance.h"

#include <math.h>

#define CHANCE 1e-4

// `surprise` is minus the logarithm of Chernoff's bound on the chance of straying so far from the
// nearest allowed value; `error` is the standard error of a correct driver's figure.
static enum finding_status decide(double value, double count, struct allowed allowed, double error,
                                  double surprise)
{
    if (value >= allowed.low && value <= allowed.high)
        return count >= MIN_SAMPLE ? FINDING_PASS : FINDING_INSUFFICIENT_DATA;
    bool large = 3 * error <= fmin(allowed.aim - allowed.low, allowed.high - allowed.aim);
    return large || surprise > -log(CHANCE) ? FINDING_FAIL : FINDING_INSUFFICIENT_DATA;
}

static double nearest(double value, struct allowed allowed)
{
    return fmin(fmax(value, allowed.low), allowed.high);
}

static double relative_entropy(double observed, double expected)
{
    return observed > 0 ? observed * log(observed / expected) : 0;
}

enum finding_status significance_of_share(uint64_t hits, uint64_t trials, struct allowed percent)
{
    if (!trials)
        return FINDING_INSUFFICIENT_DATA;
    double n = (double)trials;
    double share = 100 * (double)hits / n;
    double edge = nearest(share, percent);
    double surprise =
        n * (relative_entropy(share, edge) + relative_entropy(100 - share, 100 - edge)) / 100;
    return decide(share, n, percent, sqrt(percent.aim * (100 - percent.aim) / n), surprise);
}

enum finding_status significance_of_mean(double mean, uint64_t count, double deviation,
                                         struct allowed allowed)
{
    if (count < MIN_SAMPLE)
        // With so few values, their mean is not yet normally distributed.
        return FINDING_INSUFFICIENT_DATA;
    double error = deviation / sqrt((double)count);
    double z = (mean - nearest(mean, allowed)) / error;
    return decide(mean, (double)count, allowed, error, z * z / 2);
}

enum finding_status significance_of_count(uint64_t count, struct allowed allowed)
{
    double n = (double)count;
    double edge = nearest(n, allowed);
    return decide(n, n, allowed, sqrt(allowed.aim), relative_entropy(n, edge) - n + edge);
}

enum finding_status significance_of_uniformity(const uint64_t *bins, size_t bin_count)
{
    double expected = 0;
    for (size_t bin = 0; bin < bin_count; bin++)
        expected += (double)bins[bin] / (double)bin_count;
    if (expected < 10)
        return FINDING_INSUFFICIENT_DATA;
    double half_chi_square = 0;
    for (size_t bin = 0; bin < bin_count; bin++)
        half_chi_square += pow((double)bins[bin] - expected, 2) / expected / 2;

    // With an even number of degrees of freedom, the tail is a finite sum.
    double tail = 0;
    double term = exp(-half_chi_square);
    for (size_t k = 1; k <= (bin_count - 1) / 2; k++) {
        tail += term;
        term *= half_chi_square / (double)k;
    }
    return tail < CHANCE ? FINDING_FAIL : FINDING_PASS;
}
