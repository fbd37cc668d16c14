#include "controller/verdict/workload_rules.h"

const struct figure_row *workload_own_throughput(const struct workload_rules *workload)
{
    return workload->throughput == &tps_row ? NULL : workload->throughput;
}

struct short_text workload_throughput_text(const struct workload_rules *workload,
                                           const struct span *span)
{
    const struct figure_row *row = workload->throughput;
    return value_text(row->unit, span->seconds > 0 ? row_value(row, span) : value_exact(0));
}

struct short_text workload_rate_text(const struct workload_rules *workload, double leading_tps)
{
    const struct figure_row *row = workload->throughput;
    // Multiplying a rate back into a count can land just below a whole number. The tiny factor
    // keeps that from being rounded down to one less.
    return figure_unit_text(row->unit, row->period_s * leading_tps * (1 + 1e-12));
}
