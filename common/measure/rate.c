#include "common/measure/rate.h"

#include "common/base/bounds.h"
#include "common/base/clock.h"

#include <math.h>
#include <sys/param.h>

static bool is_rate(double tps)
{
    return tps == 0 || (tps >= MIN_RATE_TPS && tps <= MAX_RATE_TPS);
}

bool rate_check(const Pb__Workload *workload, struct error *error)
{
    const Pb__Rate *rate = workload->rate;
    if (!rate)
        return true;
    if (!error_unless_between(error, "the number of stages", (int64_t)rate->n_stages, 1,
                              rate->is_staged ? MAX_RATE_STAGES : 1))
        return false;
    int64_t step_ns = rate->is_staged ? NS_PER_S : 1;
    int64_t left_ns = workload->duration_ns;
    for (size_t i = 0; i < rate->n_stages; i++) {
        const Pb__RateStage *stage = rate->stages[i];
        if (!is_rate(stage->from_tps) || !is_rate(stage->to_tps) || stage->length_ns <= 0 ||
            stage->length_ns > left_ns || stage->length_ns % step_ns != 0)
            return error_set(error, "stage %zu is out of bounds", i + 1);
        left_ns -= stage->length_ns;
    }
    return (left_ns == 0 && workload->warmup_ns % step_ns == 0 && rate_peak_tps(rate) > 0) ||
           error_set(error, "the stages do not fit the phases, or offer nothing");
}

double rate_warmup_tps(const Pb__Workload *workload)
{
    return workload->idles_in_warmup ? 0 : workload->rate->stages[0]->from_tps;
}

double rate_offered_by(const Pb__Workload *workload, int64_t at_ns)
{
    const Pb__Rate *rate = workload->rate;
    double count = rate_warmup_tps(workload) * clock_seconds(MIN(at_ns, workload->warmup_ns));
    int64_t left_ns = at_ns - workload->warmup_ns;
    for (size_t i = 0; i < rate->n_stages && left_ns > 0; i++) {
        const Pb__RateStage *stage = rate->stages[i];
        int64_t inside_ns = MIN(left_ns, stage->length_ns);
        double part = (double)inside_ns / (double)stage->length_ns;
        double mean_tps = stage->from_tps + (stage->to_tps - stage->from_tps) * part / 2;
        count += mean_tps * clock_seconds(inside_ns);
        left_ns -= inside_ns;
    }
    return count;
}

double rate_offered_tps(const Pb__Workload *workload, int64_t from_ns, int64_t to_ns)
{
    if (to_ns <= from_ns)
        return 0;
    return (rate_offered_by(workload, to_ns) - rate_offered_by(workload, from_ns)) /
           clock_seconds(to_ns - from_ns);
}

double rate_peak_tps(const Pb__Rate *rate)
{
    double peak_tps = 0;
    for (size_t i = 0; i < rate->n_stages; i++)
        peak_tps = fmax(peak_tps, fmax(rate->stages[i]->from_tps, rate->stages[i]->to_tps));
    return peak_tps;
}
