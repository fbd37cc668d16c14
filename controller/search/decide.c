#include "controller/search/decide.h"

#include "common/base/bounds.h"
#include "common/base/parse.h"
#include "common/base/text.h"
#include "common/tpcc/tpcc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// More connections helped if they did one of these.
#define THROUGHPUT_GAIN 1.05
#define LATENCY_GAIN 0.8
// A pool that the server let grow less than this has not been put to the test.
#define TELLING_GROWTH 1.5

struct history {
    const struct search_bounds *bounds;
    const struct search_step *steps;
    size_t count;
};

static bool is_widened(const struct history *history, size_t index)
{
    return index > 0 && index < history->count && history->steps[index].purpose == STEP_WIDEN;
}

static bool widening_helped(const struct history *history, size_t index)
{
    const struct search_step *wide = &history->steps[index];
    const struct search_step *narrow = wide - 1;
    return wide->outcome == STEP_PASSED || wide->nopm > THROUGHPUT_GAIN * narrow->nopm ||
           wide->new_order_us.mean < LATENCY_GAIN * narrow->new_order_us.mean;
}

// An overloaded database also makes terminals queue for connections. The pool is cleared of blame
// once growing a pool no larger than this one has brought nothing.
static bool pool_may_be_limit(const struct history *history, const struct search_step *step)
{
    if (step->outcome != STEP_FAILED_WAITING)
        return false;
    for (size_t i = 0; i < history->count; i++)
        if (is_widened(history, i) && !widening_helped(history, i) &&
            history->steps[i].outcome != STEP_FAILED_CLIENTS &&
            history->steps[i].connections >= TELLING_GROWTH * history->steps[i - 1].connections &&
            history->steps[i - 1].connections <= step->connections)
            return false;
    return true;
}

static uint32_t capped_connections(const struct history *history, uint32_t warehouses,
                                   double wanted)
{
    double terminals = (double)warehouses * TPCC_TERMINALS;
    return (uint32_t)fmin(ceil(wanted), fmin(terminals, history->bounds->most_connections));
}

// Later steps keep the largest pool for each warehouse that has proved its worth.
static uint32_t connections_for(const struct history *history, uint32_t warehouses)
{
    double wanted = 0;
    for (size_t i = 0; i < history->count; i++)
        if (is_widened(history, i) && widening_helped(history, i))
            wanted = fmax(wanted, (double)history->steps[i].connections * warehouses /
                                      history->steps[i].warehouses);
    return capped_connections(history, warehouses, wanted);
}

static void find_bracket(const struct history *history, struct decision *decision)
{
    for (size_t i = 0; i < history->count; i++) {
        const struct search_step *step = &history->steps[i];
        if (step->outcome != STEP_PASSED && !is_widened(history, i + 1) &&
            (decision->limiting == NULL || step->warehouses <= decision->limiting->warehouses))
            decision->limiting = step;
    }
    for (size_t i = 0; i < history->count; i++) {
        const struct search_step *step = &history->steps[i];
        if (step->outcome == STEP_PASSED &&
            (decision->limiting == NULL || step->warehouses < decision->limiting->warehouses) &&
            (decision->best == NULL || step->warehouses >= decision->best->warehouses))
            decision->best = step;
    }
}

static bool plan_widening(const struct history *history, struct search_step *next)
{
    if (history->count == 0)
        return false;
    const struct search_step *last = &history->steps[history->count - 1];
    uint32_t connections = capped_connections(history, last->warehouses, 2.0 * last->connections);
    if (!pool_may_be_limit(history, last) || connections <= last->connections)
        return false;
    *next = (struct search_step){.purpose = STEP_WIDEN,
                                 .is_long = last->is_long,
                                 .warehouses = last->warehouses,
                                 .connections = connections};
    return true;
}

// After a failed confirmation, short steps are known to flatter this database.
static bool distrusts_short_steps(const struct history *history)
{
    for (size_t i = 0; i < history->count; i++)
        if (history->steps[i].is_long && history->steps[i].outcome != STEP_PASSED &&
            !is_widened(history, i + 1))
            return true;
    return false;
}

// 0 when the bracket is as narrow as it needs to be.
static uint32_t next_load(const struct search_bounds *bounds, const struct decision *decision)
{
    uint32_t passed = decision->best != NULL ? decision->best->warehouses : 0;
    if (decision->limiting == NULL) {
        if (passed >= bounds->most_warehouses)
            return 0;
        uint32_t grown = passed > 0 ? 2 * passed : bounds->first_warehouses;
        return grown < bounds->most_warehouses ? grown : bounds->most_warehouses;
    }
    uint32_t gap = decision->limiting->warehouses - passed;
    bool precise = gap <= bounds->precision_warehouses || gap <= bounds->precision_share * passed;
    return gap <= 1 || (passed > 0 && precise) ? 0 : passed + gap / 2;
}

static enum ending ending_of(const struct history *history, const struct search_step *limiting)
{
    if (limiting == NULL)
        return ENDING_ALL_PASSED;
    if (limiting->outcome == STEP_FAILED_CLIENTS)
        return ENDING_CLIENTS;
    return pool_may_be_limit(history, limiting) ? ENDING_POOL : ENDING_DATABASE;
}

struct decision search_decide(const struct search_bounds *bounds, const struct search_step *steps,
                              size_t count)
{
    bool disturbed = count > 0 && steps[count - 1].outcome == STEP_DISTURBED;
    const struct history history = {bounds, steps, count - disturbed};
    struct decision decision = {0};
    find_bracket(&history, &decision);
    if (disturbed)
        return (struct decision){
            .ending = ENDING_INCONCLUSIVE, .best = decision.best, .limiting = &steps[count - 1]};
    if (plan_widening(&history, &decision.next))
        return decision;

    uint32_t warehouses = next_load(bounds, &decision);
    if (warehouses > 0)
        decision.next = (struct search_step){.purpose = decision.limiting ? STEP_BISECT : STEP_GROW,
                                             .is_long = distrusts_short_steps(&history),
                                             .warehouses = warehouses,
                                             .connections = connections_for(&history, warehouses)};
    else if (bounds->confirms && decision.best != NULL && !decision.best->is_long)
        decision.next = (struct search_step){.purpose = STEP_CONFIRM,
                                             .is_long = true,
                                             .warehouses = decision.best->warehouses,
                                             .connections = decision.best->connections};
    else
        decision.ending = ending_of(&history, decision.limiting);
    return decision;
}

static const struct {
    const char *name;
    bool whole;
    double least;
    double most;
} settings[] = {
    [SWEEP_WAREHOUSES] = {"warehouses", true, 1, MAX_UNITS},
    [SWEEP_CONNECTIONS] = {"connections", true, 1, MAX_CONNECTIONS},
    [SWEEP_WAIT_SCALE] = {"wait-scale", false, 0, 100},
};

static bool add_value(struct sweep *sweep, const char *text, struct error *error)
{
    double value = 0;
    uint64_t count = 0;
    bool whole = settings[sweep->setting].whole;
    if (!(whole ? parse_count(text, &count, error) : parse_number(text, &value, error)))
        return false;
    value = whole ? (double)count : value;
    if (value < settings[sweep->setting].least || value > settings[sweep->setting].most)
        return error_set(error, "%s must be from %.0f to %.0f, not %s", sweep_name(sweep),
                         settings[sweep->setting].least, settings[sweep->setting].most, text);
    for (size_t i = 0; i < sweep->count; i++)
        if (sweep->values[i] == value)
            return error_set(error, "%s comes twice; to repeat a run, use `run --repeat`", text);
    if (sweep->count == MAX_SWEEP_STEPS)
        return error_set(error, "there are more than %d values", MAX_SWEEP_STEPS);
    sweep->values[sweep->count++] = value;
    return true;
}

static bool parse_words(struct sweep *sweep, char *rest, struct error *error)
{
    const char *name = strsep(&rest, "=");
    size_t index = 0;
    while (index < ARRAY_LENGTH(settings) && strcmp(name, settings[index].name) != 0)
        index++;
    if (index == ARRAY_LENGTH(settings))
        return error_set(error,
                         "cannot sweep \"%s\"; write connections=8,16,32, "
                         "warehouses=10,20,40 or wait-scale=1,0.5,0.25",
                         name);
    sweep->setting = (enum swept_setting)index;
    if (rest == NULL)
        return error_set(error, "the values are missing; write %s=1,2,4", name);
    while (rest != NULL)
        if (!add_value(sweep, strsep(&rest, ","), error))
            return false;
    return true;
}

bool sweep_parse(struct sweep *sweep, const char *text, struct error *error)
{
    char *words = text_format("%s", text);
    bool parsed = parse_words(sweep, words, error);
    free(words);
    return parsed || error_wrap(error, "--sweep");
}

const char *sweep_name(const struct sweep *sweep)
{
    return settings[sweep->setting].name;
}

double sweep_value_of(const struct sweep *sweep, const struct search_step *step)
{
    const double values[] = {
        [SWEEP_WAREHOUSES] = step->warehouses,
        [SWEEP_CONNECTIONS] = step->connections,
        [SWEEP_WAIT_SCALE] = step->wait_scale,
    };
    return values[sweep->setting];
}

static double merit(const struct sweep *sweep, const struct search_step *step)
{
    return sweep->setting == SWEEP_WAREHOUSES ? step->warehouses : step->nopm;
}

struct decision sweep_decide(const struct sweep *sweep, struct search_step fixed,
                             const struct search_step *steps, size_t count)
{
    struct decision decision = {.next = fixed};
    for (size_t i = 0; i < count; i++)
        if (steps[i].outcome == STEP_PASSED &&
            (decision.best == NULL || merit(sweep, &steps[i]) > merit(sweep, decision.best)))
            decision.best = &steps[i];
    decision.next.purpose = STEP_SWEEP;
    if (count >= sweep->count)
        decision.ending = ENDING_SWEPT;
    else if (sweep->setting == SWEEP_WAREHOUSES)
        decision.next.warehouses = (uint32_t)sweep->values[count];
    else if (sweep->setting == SWEEP_CONNECTIONS)
        decision.next.connections = (uint32_t)sweep->values[count];
    else
        decision.next.wait_scale = sweep->values[count];
    return decision;
}
