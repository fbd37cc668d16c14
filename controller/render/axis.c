#include "controller/render/axis.h"

#include "common/base/memory.h"

#include <math.h>
#include <stdio.h>

static double round_step(double least)
{
    double decade = pow(10, floor(log10(least)));
    double multiple = least / decade;
    return decade * (multiple <= 1 ? 1 : multiple <= 2 ? 2 : multiple <= 5 ? 5 : 10);
}

static double clock_step_s(double least_s)
{
    static const double steps_s[] = {1,   2,   5,    10,   15,   30,    60,    120,  300,
                                     600, 900, 1800, 3600, 7200, 14400, 21600, 43200};
    for (size_t i = 0; i < ARRAY_LENGTH(steps_s); i++)
        if (steps_s[i] >= least_s)
            return steps_s[i];
    return 86400 * round_step(fmax(1, least_s / 86400));
}

static double tick_step(enum unit unit, double least)
{
    switch (unit) {
    case UNIT_ELAPSED_S:
        return clock_step_s(least);
    case UNIT_WHOLE:
    case UNIT_LATENCY_US:
    case UNIT_NINES:
        return round_step(fmax(1, least));
    default:
        return round_step(least);
    }
}

static void add_tick(struct scale *scale, double value)
{
    if (scale->tick_count < MAX_TICKS && value >= scale->low - fabs(scale->low) * 1e-9 &&
        value <= scale->high + fabs(scale->high) * 1e-9)
        scale->ticks[scale->tick_count++] = value;
}

static void fit_linear(struct scale *scale, int ticks, bool widen)
{
    if (scale->high <= scale->low)
        scale->high = scale->low + 1;
    double step = tick_step(scale->axis.unit, (scale->high - scale->low) / ticks);
    if (widen) {
        scale->low = floor(scale->low / step) * step;
        scale->high = ceil(scale->high / step - 1e-9) * step;
    }
    for (int i = 0; i < MAX_TICKS; i++)
        add_tick(scale, (floor(scale->low / step) + i) * step);
}

// Returns the n-th tick of a logarithmic axis. The ticks are 1, 2, 5, 10, 20 and so on if
// `per_decade` is 3, and the powers of ten if it is 1.
static double logarithmic_tick(int n, int per_decade)
{
    static const double multiples[] = {1, 2, 5};
    int decade = (int)floor((double)n / per_decade);
    return pow(10, decade) * multiples[n - decade * per_decade];
}

static void fit_logarithmic(struct scale *scale, int ticks, bool widen)
{
    if (scale->low <= 0)
        scale->low = 1;
    if (scale->high <= scale->low)
        scale->high = scale->low * 2;
    int per_decade = 3 * log10(scale->high / scale->low) <= ticks + 1 ? 3 : 1;
    int first = per_decade * (int)floor(log10(scale->low));
    while (logarithmic_tick(first + 1, per_decade) <= scale->low)
        first++;
    int last = first;
    while (logarithmic_tick(last, per_decade) < scale->high)
        last++;
    if (widen) {
        scale->low = logarithmic_tick(first, per_decade);
        scale->high = logarithmic_tick(last, per_decade);
    }
    for (int n = first; n <= last; n++)
        add_tick(scale, logarithmic_tick(n, per_decade));
}

struct scale scale_fit(struct axis axis, double low, double high, int ticks, bool widen)
{
    struct scale scale = {
        .axis = axis, .low = isfinite(low) ? low : 0, .high = isfinite(high) ? high : 0};
    if (axis.logarithmic)
        fit_logarithmic(&scale, ticks, widen);
    else
        fit_linear(&scale, ticks, widen);
    return scale;
}

double scale_px(const struct scale *scale, double value)
{
    double inside = fmin(fmax(value, scale->low), scale->high);
    double share = scale->axis.logarithmic
                       ? log(inside / scale->low) / log(scale->high / scale->low)
                       : (inside - scale->low) / (scale->high - scale->low);
    if (scale->axis.reversed)
        share = 1 - share;
    return scale->low_px + share * (scale->high_px - scale->low_px);
}

static struct short_text with_suffix(double value, const char *suffix)
{
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%.*g%s", fabs(value) < 100 ? 3 : 6, value, suffix);
    return result;
}

static struct short_text elapsed_text(double seconds)
{
    struct short_text result;
    unsigned whole = (unsigned)lround(seconds);
    if (whole >= 3600)
        snprintf(result.text, sizeof result.text, "%u:%02u:%02u", whole / 3600, whole / 60 % 60,
                 whole % 60);
    else
        snprintf(result.text, sizeof result.text, "%u:%02u", whole / 60, whole % 60);
    return result;
}

static struct short_text nines_text(double nines)
{
    struct short_text result;
    snprintf(result.text, sizeof result.text, "p%.*g", 2 + (int)nines, 100 - 100 * pow(10, -nines));
    return result;
}

struct short_text unit_text(enum unit unit, double value)
{
    switch (unit) {
    case UNIT_PERCENT:
        return with_suffix(round(value * 100) / 100, "%");
    case UNIT_LATENCY_US:
        return text_latency((uint64_t)llround(value));
    case UNIT_ELAPSED_S:
        return elapsed_text(value);
    case UNIT_NINES:
        return nines_text(value);
    default:
        return value >= 100 ? text_count((uint64_t)llround(value))
                            : with_suffix(round(value * 1000) / 1000, "");
    }
}

struct short_text unit_tick_text(enum unit unit, double value)
{
    if (unit == UNIT_LATENCY_US && value > 0)
        return value >= 1e6   ? with_suffix(value / 1e6, " s")
               : value >= 1e3 ? with_suffix(value / 1e3, " ms")
                              : with_suffix(value, " us");
    if (unit == UNIT_LATENCY_US)
        return with_suffix(0, "");
    if ((unit == UNIT_NUMBER || unit == UNIT_WHOLE) && value >= 1e6)
        return with_suffix(value / 1e6, "M");
    return unit_text(unit, value);
}

struct axis time_axis(size_t seconds)
{
    return (struct axis){.title = seconds >= 3600 ? "elapsed (h:min:s)" : "elapsed (min:s)",
                         .unit = UNIT_ELAPSED_S};
}
