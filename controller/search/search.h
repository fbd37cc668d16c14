// A search or a sweep: what it is to do, and the steps that it has taken.
#pragma once

#include "common/base/text.h"
#include "controller/run/settings.h"
#include "controller/search/criteria.h"
#include "controller/search/sweep.h"

struct search {
    const struct invocation *invocation;
    const struct run_settings *run; // what every step starts from
    struct criteria criteria;
    struct search_bounds bounds;
    struct sweep sweep; // without values in a search
    int64_t confirmation_ns;
    int64_t settle_ns;
    const char *folder;
    const char *database; // the servers' addresses; empty when simulated

    struct step *steps;
    size_t step_count;
    struct arena arena;
};

void search_fini(struct search *search);

// The caller fills the step that this adds. Pointers to earlier steps are void afterwards.
struct step *search_add_step(struct search *search);
struct decision search_decision(const struct search *search);
// The largest load that passed; 0 if none did.
uint32_t search_max_warehouses(const struct search *search);

int64_t search_step_duration_ns(const struct search *search, const struct step *step);
// The time that is still needed if the limit turns out to be high; drains aside.
int64_t search_expected_ns(const struct search *search, size_t *steps_left);

// As search.json spells them.
extern const char *const step_purpose_names[STEP_SWEEP + 1];
const char *ending_name(enum ending ending);
