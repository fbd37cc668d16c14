#include "controller/search/sweep.h"

#include "common/base/bounds.h"
#include "common/base/parse.h"
#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>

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

double sweep_value_of(const struct sweep *sweep, const struct step *step)
{
    const double values[] = {
        [SWEEP_WAREHOUSES] = step->warehouses,
        [SWEEP_CONNECTIONS] = step->connections,
        [SWEEP_WAIT_SCALE] = step->wait_scale,
    };
    return values[sweep->setting];
}

static double merit(const struct sweep *sweep, const struct step *step)
{
    return sweep->setting == SWEEP_WAREHOUSES ? step->warehouses : step->nopm;
}

struct decision sweep_decide(const struct sweep *sweep, struct step fixed, const struct step *steps,
                             size_t count)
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
