#include "controller/search/conclusion.h"
#include "controller/verdict/verdict.h"

#include <math.h>

const char *const step_titles[] = {"Step", "Purpose",    "Result", "Warehouses", "Conns", "Waits",
                                   "NOPM", "Efficiency", "p50",    "p99",        NULL};

// Truncated, as in a run's report.
static struct short_text whole(double value)
{
    return text_count((uint64_t)value);
}

static const char *latency_cell(struct arena *arena, double us)
{
    return isnan(us) ? "-" : arena_text(arena, text_latency((uint64_t)us).text);
}

struct step_cells step_cells(struct search *search, const struct step *step)
{
    struct arena *arena = &search->arena;
    const char *failure = step->dropped ? "dropped" : "fail";
    return (struct step_cells){{
        step->folder,
        step_purpose_names[step->purpose],
        step->outcome == STEP_PASSED ? "pass" : failure,
        arena_text(arena, text_count(step->warehouses).text),
        arena_text(arena, text_count(step->connections).text),
        arena_format(arena, "%g", step->wait_scale),
        arena_text(arena, whole(step->nopm).text),
        isnan(step->efficiency) ? "-"
                                : arena_format(arena, "%.1f%%", floor(10 * step->efficiency) / 10),
        latency_cell(arena, step->new_order_us.p50),
        latency_cell(arena, step->new_order_us.p99),
    }};
}

static bool clients_ran_out(const struct search *search)
{
    for (size_t i = 0; i < search->step_count; i++) {
        if (search->steps[i].outcome == STEP_FAILED_CLIENTS)
            return true;
    }
    return false;
}

static const char *headline_of(struct search *search, const struct decision *decision)
{
    const struct step *best = decision->best;
    if (!best)
        return decision->ending == ENDING_NONE ? "No step has passed yet" : "No step passed";
    if (search->sweep.count > 0 && search->sweep.setting != SWEEP_WAREHOUSES)
        return arena_format(&search->arena, "Best passing step: %s NOPM with --%s %g",
                            whole(best->nopm).text, sweep_name(&search->sweep),
                            sweep_value_of(&search->sweep, best));
    bool is_limit = decision->ending == ENDING_DATABASE;
    return arena_format(&search->arena, "%s %s warehouse%s, at %s NOPM",
                        is_limit ? "Sustains" : "Sustains at least",
                        text_count(best->warehouses).text, text_plural(best->warehouses),
                        whole(best->nopm).text);
}

static const char *advice_of(const struct search *search, enum ending ending)
{
    switch (ending) {
    case ENDING_DATABASE:
        return search_max_warehouses(search) > 0 ? "The database's limit was found."
                                                 : "Not even the smallest load passed.";
    case ENDING_ALL_PASSED:
        return search->run->simulated_ns > 0 || search->run->units > 0
                   ? "Every warehouse up to -w passed, so the limit lies higher: load more, and "
                     "raise -w."
                   : "All loaded warehouses passed, so the limit lies higher: load more.";
    case ENDING_CLIENTS:
        return "The clients ran out first, so the database's limit is not known: add agents.";
    case ENDING_POOL:
        return search->run->connections > 0
                   ? "The connection pool may be the limit: waiting for a connection made up most "
                     "of the latency. Raise --connections, or leave it to the search."
                   : "The connection pool may be the limit: waiting for a connection made up most "
                     "of the latency, and the server has no more to spare. Raise max_connections.";
    case ENDING_SWEPT:
        return clients_ran_out(search) ? "The sweep is complete, but the clients ran out in some "
                                         "steps, so the peak may lie higher: add agents."
                                       : "The sweep is complete.";
    default:
        return "The search is unfinished. The same command with the same --out carries on.";
    }
}

struct conclusion conclusion_of(struct search *search)
{
    struct arena *arena = &search->arena;
    struct decision decision = search_decision(search);
    const char *detail = advice_of(search, decision.ending);
    const struct step *limiting = decision.limiting;
    if (limiting)
        detail = arena_format(arena, "%s At %s warehouse%s, %s.", detail,
                              text_count(limiting->warehouses).text,
                              text_plural(limiting->warehouses), limiting->reason);
    const struct step *best = decision.best;
    if (best && best->wait_scale > 0 &&
        best->nopm * best->measured_s / 60 < FEWEST_TELLING_HEADLINES)
        detail = arena_format(arena,
                              "%s The answer rests on too few New-Orders to judge its efficiency: "
                              "lengthen --duration.",
                              detail);
    bool paced = search->run->tpcc.wait_scale > 0 || search->sweep.setting == SWEEP_WAIT_SCALE;
    return (struct conclusion){
        .headline = arena_format(arena, "%s%s", headline_of(search, &decision),
                                 search->run->simulated_ns > 0 ? " (simulated)" : ""),
        .detail = detail,
        .pass_mark = arena_format(arena, "A step passes when it %s.",
                                  criteria_describe(&search->criteria, paced, arena)),
    };
}
