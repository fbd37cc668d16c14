#include "controller/figures/pgbench_figures.h"

static double in_ms(struct figure figure, const struct span *span)
{
    return fmax(figure_value(figure, span).least / 1000, 0);
}

static double completed_mean_ms(struct figure figure, const struct span *span)
{
    return spread_mean(&figure_sample_us(figure, span)->spread) / 1000;
}

struct pgbench_figures pgbench_figures_of(const struct span *span, size_t type)
{
    const Pb__Outcomes *outcomes = &span_type(span, type)->measured.outcomes;
    return (struct pgbench_figures){
        outcomes,
        outcomes_completed(outcomes),
        outcomes->failed + outcomes->unknown,
        outcomes_done(outcomes),
        completed_mean_ms((struct figure){&latency_row, .type = type}, span),
        in_ms((struct figure){&latency_deviation_row, .type = type}, span),
        in_ms((struct figure){&start_lag_row, type, .statistic = STATISTIC_MEAN}, span),
        in_ms((struct figure){&start_lag_row, type, .statistic = 100}, span),
        completed_mean_ms((struct figure){&part_row, type, .index = PART_CONNECT}, span),
    };
}
