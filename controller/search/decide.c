#include "controller/search/decide.h"

#include <math.h>

// A pool must grow by at least this factor before we conclude that more connections do not help.
#define LEAST_CONCLUSIVE_GROWTH 1.5

static bool is_widened(const struct search_history *history, size_t index)
{
    return index > 0 && index < history->count && history->steps[index].purpose == STEP_WIDEN;
}

bool search_widening_helped(const struct search_history *history, size_t index)
{
    const struct search_step *wide = &history->steps[index];
    return is_widened(history, index) &&
           (wide->outcome == STEP_PASSED || history->bounds->varied->gained(wide - 1, wide));
}

// Waiting for connections does not prove that the pool is too small, since an overloaded database
// causes it too. The pool is ruled out once enlarging a pool of this size or smaller has not
// helped.
static bool pool_may_be_limit(const struct search_history *history, const struct search_step *step)
{
    if (step->outcome != STEP_FAILED_WAITING)
        return false;
    for (size_t i = 0; i < history->count; i++)
        if (is_widened(history, i) && !search_widening_helped(history, i) &&
            history->steps[i].outcome != STEP_FAILED_CLIENTS &&
            history->steps[i].connections >=
                LEAST_CONCLUSIVE_GROWTH * history->steps[i - 1].connections &&
            history->steps[i - 1].connections <= step->connections)
            return false;
    return true;
}

static uint32_t capped_connections(const struct search_bounds *bounds, double load, double wanted)
{
    if (bounds->varied->clients_per_load > 0)
        wanted = fmin(wanted, load * bounds->varied->clients_per_load);
    return (uint32_t)fmin(ceil(wanted), bounds->most_connections);
}

static enum ending ending_of(const struct search_history *history,
                             const struct search_step *limiting)
{
    if (limiting == NULL)
        return ENDING_ALL_PASSED;
    if (limiting->outcome == STEP_DISTURBED)
        return ENDING_INCONCLUSIVE;
    if (limiting->outcome == STEP_FAILED_CLIENTS)
        return ENDING_CLIENTS;
    if (limiting->network)
        return ENDING_NETWORK;
    return pool_may_be_limit(history, limiting) ? ENDING_POOL : ENDING_DATABASE;
}

struct decision search_bracket(const struct search_history *history)
{
    const struct search_step *limiting = NULL, *best = NULL;
    for (size_t i = 0; i < history->count; i++) {
        const struct search_step *step = &history->steps[i];
        if (step->outcome != STEP_PASSED && step->outcome != STEP_NOT_JUDGED &&
            !is_widened(history, i + 1) && (limiting == NULL || step->load <= limiting->load))
            limiting = step;
    }
    for (size_t i = 0; i < history->count; i++) {
        const struct search_step *step = &history->steps[i];
        if (step->outcome == STEP_PASSED && (limiting == NULL || step->load < limiting->load) &&
            (best == NULL || step->load >= best->load))
            best = step;
    }
    return (struct decision){
        .ending = ending_of(history, limiting), .best = best, .limiting = limiting};
}

bool search_is_precise(const struct search_bounds *bounds, const struct decision *bracket)
{
    return bracket->best != NULL && bracket->limiting != NULL &&
           bracket->limiting->load - bracket->best->load <=
               fmax(bounds->precision_load, bounds->precision_share * bracket->best->load);
}

static bool plan_widening(const struct search_history *history, struct search_step *next)
{
    if (history->count == 0)
        return false;
    const struct search_step *last = &history->steps[history->count - 1];
    uint32_t connections = capped_connections(history->bounds, last->load, 2.0 * last->connections);
    if (!pool_may_be_limit(history, last) || connections <= last->connections)
        return false;
    *next = (struct search_step){.purpose = STEP_WIDEN,
                                 .is_long = last->is_long,
                                 .load = last->load,
                                 .connections = connections};
    return true;
}

// After a long confirmation has failed, short steps are known to overestimate this database, so all
// later steps are long.
static bool distrusts_short_steps(const struct search_history *history)
{
    for (size_t i = 0; i < history->count; i++)
        if (history->steps[i].is_long && history->steps[i].outcome != STEP_PASSED &&
            !is_widened(history, i + 1))
            return true;
    return false;
}

struct decision search_decide(const struct search_bounds *bounds, const struct search_step *steps,
                              size_t count)
{
    if (count == 0 && bounds->first_load == 0)
        return (struct decision){.next = {.purpose = STEP_PROBE}};
    bool disturbed = count > 0 && steps[count - 1].outcome == STEP_DISTURBED;
    const struct search_history history = {bounds, steps, count - disturbed};
    struct decision bracket = search_bracket(&history);
    if (disturbed)
        return (struct decision){
            .ending = ENDING_INCONCLUSIVE, .best = bracket.best, .limiting = &steps[count - 1]};
    struct decision decision = {.best = bracket.best, .limiting = bracket.limiting};
    if (plan_widening(&history, &decision.next))
        return decision;

    double load = bounds->varied->next_load(&history, &bracket);
    if (load > 0)
        decision.next = (struct search_step){
            .purpose = decision.limiting ? STEP_BISECT : STEP_GROW,
            .is_long = distrusts_short_steps(&history),
            .load = load,
            .connections =
                capped_connections(bounds, load, bounds->varied->connections_for(&history, load))};
    else if (bounds->confirms && decision.best != NULL && !decision.best->is_long)
        decision.next = (struct search_step){.purpose = STEP_CONFIRM,
                                             .is_long = true,
                                             .load = decision.best->load,
                                             .connections = decision.best->connections};
    else
        decision.ending = bracket.ending;
    return decision;
}
