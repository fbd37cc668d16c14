#include "controller/verdict/workload_rules.h"

#include "controller/journal/result_values.h"

double headline_rate(const struct workload_rules *workload, double per_minute)
{
    return workload->is_tps ? per_minute / 60 : per_minute;
}

struct short_text headline_rate_text(const struct workload_rules *workload, double per_minute)
{
    return (workload->is_tps ? text_tps : rate_text)(headline_rate(workload, per_minute));
}
