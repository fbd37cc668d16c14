// Reads a study's options and its file, and turns them into checked settings for each variant.
#pragma once

#include "controller/run/settings.h"
#include "controller/study/report.h"

struct study_settings {
    struct run_settings run;
    const char *description;
    struct option_list prepare_sql;
    const char *before;
    int64_t before_timeout_ns;
    // The remaining fields are the same for all variants.
    const char *out;
    uint64_t repeat; // the number of rounds; 0 for the default
    const char *decide;
    bool fresh_copy;
    bool dry_run;
    int format; // enum study_format
};

extern const struct option_binding study_bindings[];

struct planned_variant {
    const char *name;
    struct study_settings settings;
    struct invocation invocation;
};

struct study_plan {
    const struct study_settings *common; // what all variants start from; it need not be a valid run
    struct study_outline outline;
    struct planned_variant *variants; // `outline.variant_count` of them
    struct arena arena;
};

// Returns false if the options or the study's file are invalid. Call study_plan_fini afterwards,
// also after failure.
bool study_plan_init(struct study_plan *plan, const struct invocation *invocation,
                     struct error *error);
void study_plan_fini(struct study_plan *plan);

// Sets the variant's seed for one round, and the equivalent `orderstorm run` command that its
// result will show.
void planned_variant_use_seed(struct planned_variant *variant, uint64_t seed);
