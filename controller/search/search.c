#include "controller/search/search.h"

#include <stdlib.h>

const char *const step_purpose_names[] = {
    [STEP_GROW] = "grow",       [STEP_BISECT] = "bisect", [STEP_WIDEN] = "widen",
    [STEP_CONFIRM] = "confirm", [STEP_SWEEP] = "sweep",
};

const char *ending_name(enum ending ending)
{
    static const char *const names[] = {
        [ENDING_NONE] = "unfinished",       [ENDING_DATABASE] = "database",
        [ENDING_ALL_PASSED] = "all-passed", [ENDING_CLIENTS] = "clients",
        [ENDING_POOL] = "connections",      [ENDING_SWEPT] = "swept",
    };
    return names[ending];
}

void search_fini(struct search *search)
{
    free(search->steps);
    arena_clear(&search->arena);
}

struct step *search_add_step(struct search *search)
{
    search->steps = memory_resize(search->steps, search->step_count + 1, sizeof(struct step));
    search->steps[search->step_count] = (struct step){0};
    return &search->steps[search->step_count++];
}

struct decision search_decision(const struct search *search)
{
    struct step fixed = {.warehouses = search->bounds.most_warehouses,
                         .connections = (uint32_t)search->run->connections,
                         .wait_scale = search->run->tpcc.wait_scale};
    if (search->sweep.count > 0)
        return sweep_decide(&search->sweep, fixed, search->steps, search->step_count);
    struct decision decision = search_decide(&search->bounds, search->steps, search->step_count);
    decision.next.wait_scale = fixed.wait_scale;
    if (fixed.connections > 0)
        decision.next.connections = fixed.connections;
    return decision;
}

uint32_t search_max_warehouses(const struct search *search)
{
    const struct step *best = search_decision(search).best;
    return best ? best->warehouses : 0;
}

int64_t search_step_duration_ns(const struct search *search, const struct step *step)
{
    return step->is_long ? search->confirmation_ns : search->run->duration_ns;
}

// Plays the rest against a database that bears three quarters of what may still pass.
int64_t search_expected_ns(const struct search *search, size_t *steps_left)
{
    struct decision decision = search_decision(search);
    double passed = decision.best ? decision.best->warehouses : 0;
    double ceiling =
        decision.limiting ? decision.limiting->warehouses : search->bounds.most_warehouses;
    struct search imagined = *search;
    imagined.steps = NULL;
    imagined.step_count = 0;
    for (size_t i = 0; i < search->step_count; i++)
        *search_add_step(&imagined) = search->steps[i];

    int64_t total_ns = 0;
    for (; decision.ending == ENDING_NONE; decision = search_decision(&imagined)) {
        total_ns += (imagined.step_count > 0 ? search->settle_ns : 0) + search->run->warmup_ns +
                    search_step_duration_ns(search, &decision.next);
        bool borne = decision.next.warehouses <= passed + 0.75 * (ceiling - passed);
        decision.next.outcome = borne ? STEP_PASSED : STEP_FAILED;
        *search_add_step(&imagined) = decision.next;
    }
    *steps_left = imagined.step_count - search->step_count;
    free(imagined.steps);
    return total_ns;
}
