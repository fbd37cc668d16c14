#include "controller/search/sweep.h"

#include "common/base/bounds.h"
#include "common/base/parse.h"
#include "controller/run/settings.h"
#include "controller/search/by_rate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void use_connections(struct run_settings *settings, double connections)
{
    settings->connections = (uint64_t)connections;
}

static double connections_of(const struct summary *summary)
{
    return summary->header->connections;
}

const struct varied_setting varied_connections = {
    .name = "connections",
    .example = "8,16,32",
    .whole = true,
    .least = 1,
    .most = MAX_CONNECTIONS,
    .apply = use_connections,
    .load_of = connections_of,
};

bool varied_parse(const struct varied_setting *varied, const char *text, double *load,
                  struct error *error)
{
    uint64_t count = 0;
    if (!(varied->whole ? parse_count(text, &count, error) : parse_number(text, load, error)))
        return false;
    *load = varied->whole ? (double)count : *load;
    return (*load >= varied->least && *load <= varied->most) ||
           error_set(error, "%s must be from %g to %.0f, not %s", varied->name, varied->least,
                     varied->most, text);
}

static bool add_values(struct sweep *sweep, const struct varied_setting *varied, char *rest,
                       struct error *error)
{
    if (rest == NULL)
        return error_set(error, "the values are missing; write %s=%s", varied->name,
                         varied->example);
    for (const char *text; (text = strsep(&rest, ","));) {
        double value = 0;
        if (!varied_parse(varied, text, &value, error))
            return false;
        for (size_t i = 0; i < sweep->count; i++)
            if (sweep->values[i] == value)
                return error_set(error, "%s comes twice; to repeat a run, use `run --repeat`",
                                 text);
        if (sweep->count == MAX_SWEEP_STEPS)
            return error_set(error, "there are more than %d values", MAX_SWEEP_STEPS);
        sweep->values[sweep->count++] = value;
    }
    return true;
}

static const struct varied_setting *
find_setting(const char *name, const struct varied_setting *const *choices, struct error *error)
{
    for (size_t i = 0; choices[i]; i++)
        if (strcmp(name, choices[i]->name) == 0)
            return choices[i];
    struct text examples = {0};
    for (size_t i = 0; choices[i]; i++) {
        const char *separator = choices[i + 1] ? ", " : " or ";
        text_add(&examples, "%s%s=%s", i ? separator : "", choices[i]->name, choices[i]->example);
    }
    error_set(error, "cannot sweep \"%s\"; write %s", name, examples.bytes);
    free(examples.bytes);
    return NULL;
}

const struct varied_setting *sweep_parse(struct sweep *sweep, const char *text,
                                         const struct varied_setting *const *choices,
                                         struct error *error)
{
    char *words = text_format("%s", text), *rest = words;
    const struct varied_setting *varied = find_setting(strsep(&rest, "="), choices, error);
    bool parsed = varied && add_values(sweep, varied, rest, error);
    free(words);
    if (parsed)
        return varied;
    error_wrap(error, "--sweep");
    return NULL;
}

static double merit(const struct varied_setting *varied, const struct search_step *step)
{
    if (varied->next_load)
        return step->load;
    return isnan(step->offered_tps) ? step->throughput : -step->load;
}

static struct decision best_of_sweep(const struct search_history *history)
{
    const struct varied_setting *varied = history->bounds->varied;
    if (varied == &varied_rate)
        return search_bracket(history);
    struct decision decision = {.ending = ENDING_SWEPT};
    for (size_t i = 0; i < history->count; i++) {
        const struct search_step *step = &history->steps[i];
        if (step->outcome == STEP_PASSED &&
            (decision.best == NULL || merit(varied, step) > merit(varied, decision.best)))
            decision.best = step;
    }
    return decision;
}

static bool has_run(const struct search_history *history, double load)
{
    for (size_t i = 0; i < history->count; i++)
        if (history->steps[i].load == load)
            return true;
    return false;
}

struct decision sweep_decide(const struct sweep *sweep, const struct search_history *history)
{
    struct decision decision = best_of_sweep(history);
    for (size_t i = 0; i < sweep->count && decision.ending != ENDING_NONE; i++) {
        if (has_run(history, sweep->values[i]))
            continue;
        decision.ending = ENDING_NONE;
        decision.next = (struct search_step){.purpose = STEP_SWEEP, .load = sweep->values[i]};
    }
    return decision;
}
