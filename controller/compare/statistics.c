#include "controller/compare/statistics.h"

#include <math.h>

// The estimated correlation is capped here, because one run is too short to tell higher ones apart.
#define MAX_CORRELATION 0.98

// Estimates the squared relative standard error of `value` from how far the `parts` lie from it.
// Each part is the same figure over one run or one batch of seconds.
static struct estimate from_parts(double value, const double *parts, size_t count, bool logarithmic)
{
    double sum_of_squares = 0;
    double used = 0;
    for (size_t i = 0; i < count; i++) {
        if (isnan(parts[i]) || (logarithmic && (parts[i] <= 0 || value <= 0)))
            continue;
        if (value > 0)
            sum_of_squares += pow(logarithmic ? log(parts[i] / value) : parts[i] / value - 1, 2);
        used++;
    }
    if (used < 2)
        return (struct estimate){.value = value};
    return (struct estimate){value, sum_of_squares / (used * (used - 1)), .freedom = used - 1};
}

struct estimate estimate_of_mean(double value, const double *parts, size_t count)
{
    return from_parts(value, parts, count, false);
}

// The method of sectioning: each part's percentile is compared with the percentile of all the data,
// not with the mean of the parts. A tail that only one part saw therefore widens the interval.
struct estimate estimate_of_percentile(double value, const double *parts, size_t count)
{
    return from_parts(value, parts, count, true);
}

static double lag_one_correlation(const double *seconds, size_t count)
{
    double sum = 0;
    double used = 0;
    for (size_t i = 0; i < count; i++) {
        sum += isnan(seconds[i]) ? 0 : seconds[i];
        used += !isnan(seconds[i]);
    }
    double squares = 0;
    double products = 0;
    double previous = 0;
    for (size_t i = 0; i < count; i++) {
        double deviation = isnan(seconds[i]) ? 0 : seconds[i] - sum / used;
        squares += deviation * deviation;
        products += deviation * previous;
        previous = deviation;
    }
    if (squares <= 0)
        return 0;
    double observed = products / squares;
    // Correct for the bias of the sample autocorrelation, which is too low in a short series.
    return observed + (1 + 4 * observed) / used;
}

// The variance of the mean of `length` consecutive values of an AR(1) series with unit variance.
static double variance_of_mean(double correlation, double length)
{
    double rest = 1 - correlation;
    return ((1 + correlation) / rest -
            2 * correlation * (1 - pow(correlation, length)) / (length * rest * rest)) /
           length;
}

// The true variance of the overall mean, divided by what batch means would estimate for it.
static double autoregressive_factor(const double *series, size_t count, size_t batches)
{
    double correlation = fmin(lag_one_correlation(series, count), MAX_CORRELATION);
    if (correlation <= 0 || batches < 2)
        return 1;
    double whole = variance_of_mean(correlation, (double)count);
    double batch = variance_of_mean(correlation, (double)count / (double)batches);
    return fmax(1, whole * (double)(batches - 1) / (batch - whole));
}

// Fast noise can hide a slow drift from the correlation of single seconds. So the model is also
// fitted to the means of longer blocks, and the larger factor is used.
double autocorrelation_factor(const double *seconds, size_t count, size_t batches)
{
    enum {
        BLOCKS = 32
    };
    double factor = autoregressive_factor(seconds, count, batches);
    if (count <= BLOCKS)
        return factor;
    double means[BLOCKS] = {0}, used[BLOCKS] = {0};
    for (size_t i = 0; i < count; i++) {
        means[i * BLOCKS / count] += isnan(seconds[i]) ? 0 : seconds[i];
        used[i * BLOCKS / count] += !isnan(seconds[i]);
    }
    for (size_t i = 0; i < BLOCKS; i++)
        means[i] = used[i] > 0 ? means[i] / used[i] : NAN;
    return fmax(factor, autoregressive_factor(means, BLOCKS, batches));
}

// Substituting t = sqrt(freedom) * tan(angle) makes Student's density proportional to this, on the
// finite range from 0 to pi/2.
static double density_at(double angle, double freedom)
{
    return pow(cos(angle), freedom - 1);
}

// Integrates density_at from 0 to `angle` by Simpson's rule.
static double area_up_to(double angle, double freedom)
{
    enum {
        SLICES = 400
    };
    double sum = 0, width = angle / SLICES;
    for (int i = 0; i <= SLICES; i++) {
        double simpson_weight = i == 0 || i == SLICES ? 1 : i % 2 == 1 ? 4 : 2;
        sum += simpson_weight * density_at(width * i, freedom);
    }
    return sum * width / 3;
}

// Finds the critical value by Newton's method. The density falls as the angle grows, so no step
// overshoots.
static double find_student_t(double confidence, double freedom)
{
    double whole = sqrt(M_PI) / 2 * exp(lgamma(freedom / 2) - lgamma((freedom + 1) / 2));
    double missing = confidence * whole, angle = 0;
    while (missing > 1e-12 * whole && angle < M_PI_2) {
        angle = fmin(angle + missing / density_at(angle, freedom), M_PI_2);
        missing = confidence * whole - area_up_to(angle, freedom);
    }
    return sqrt(freedom) * tan(angle);
}

// The last answer is cached, because a study asks for the same value thousands of times in a row.
double student_t(double confidence, double freedom)
{
    static _Thread_local double last_confidence, last_freedom, last_t;
    if (confidence != last_confidence || fabs(freedom - last_freedom) > 1e-12)
        last_t = find_student_t(last_confidence = confidence, last_freedom = freedom);
    return last_t;
}

struct difference difference_between(struct estimate a, struct estimate b, double confidence)
{
    double ratio = b.value / a.value;
    struct difference difference = {.change = ratio - 1};
    if (a.freedom < 1 || b.freedom < 1)
        return difference;
    double variance = a.variance + b.variance;
    double margin = 0;
    if (variance > 0) {
        // The Welch-Satterthwaite degrees of freedom.
        double freedom =
            pow(variance, 2) / (pow(a.variance, 2) / a.freedom + pow(b.variance, 2) / b.freedom);
        margin = student_t(confidence, freedom) * sqrt(variance);
    }
    difference.has_interval = true;
    difference.low = ratio * exp(-margin) / ((1 + a.room_above) * (1 + b.room_below)) - 1;
    difference.high =
        (isinf(b.room_above) ? INFINITY : ratio * exp(margin) * (1 + b.room_above)) - 1;
    return difference;
}

struct estimate estimate_of_ratio(const double *ratios, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += log(ratios[i]);
    if (!isfinite(sum))
        return (struct estimate){.value = NAN};
    return from_parts(exp(sum / (double)count), ratios, count, true);
}

struct difference difference_of_ratio(struct estimate ratio, double confidence)
{
    return difference_between((struct estimate){1, .freedom = ratio.freedom}, ratio, confidence);
}

size_t pairs_to_detect(struct estimate ratio, double change, double confidence)
{
    double of_one_pair = ratio.variance * (ratio.freedom + 1);
    for (size_t pairs = 2; ratio.freedom >= 1 && pairs <= MOST_PAIRS; pairs += 1 + pairs / 20) {
        double freedom = (double)pairs - 1;
        // The second term gives 80% power: the two-sided 60% value is the one-sided 80% value.
        double errors = student_t(confidence, freedom) + student_t(0.6, freedom);
        if (errors * sqrt(of_one_pair / (double)pairs) <= log1p(change))
            return pairs;
    }
    return 0;
}
