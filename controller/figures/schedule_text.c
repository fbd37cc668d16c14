#include "controller/figures/schedule_text.h"

#include "common/measure/rate.h"

#include <stdio.h>

struct short_text schedule_stage_text(const Pb__RateStage *stage)
{
    if (stage->from_tps == stage->to_tps)
        return text_tps(stage->from_tps);
    struct short_text text;
    snprintf(text.text, sizeof text.text, "%.18s..%.18s", text_tps(stage->from_tps).text,
             text_tps(stage->to_tps).text);
    return text;
}

const char *schedule_describe(const Pb__Rate *rate, struct arena *arena)
{
    const char *arrivals = rate->is_even ? "even" : "Poisson";
    if (rate->n_stages == 1)
        return arena_format(arena, "%s tps with %s arrivals",
                            schedule_stage_text(rate->stages[0]).text, arrivals);
    return arena_format(arena, "%zu stages of up to %s tps with %s arrivals", rate->n_stages,
                        text_tps(rate_peak_tps(rate)).text, arrivals);
}
