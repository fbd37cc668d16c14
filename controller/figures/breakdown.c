#include "controller/figures/breakdown.h"

#include <math.h>

static double part_us(const Pb__TimeSplit *time, enum latency_part part)
{
    return (double)*latency_part_sum_us(time, part);
}

double time_part_percent(const Pb__TimeSplit *time, enum latency_part part)
{
    double total_us = time_split_total_us(time);
    return total_us > 0 ? 100 * part_us(time, part) / total_us : NAN;
}

double time_part_mean_us(const Pb__TimeSplit *time, enum latency_part part, uint64_t completed)
{
    return completed > 0 ? part_us(time, part) / (double)completed : NAN;
}

double breakdown_mix_percent(const struct summary *summary, size_t type)
{
    return 100 * (double)outcomes_completed(&summary->transactions[type].measured.outcomes) /
           fmax(1, (double)summary_completed(summary));
}

bool breakdown_has_part(const struct summary *summary, enum latency_part part)
{
    return !latency_parts[part].needs ||
           part_us(&span_type(summary->whole_run, ALL_TYPES)->measured.time, part) > 0;
}
