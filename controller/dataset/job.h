// What load, check and drop share: a fleet that is started for one piece of work on one database.
#pragma once

#include "common/exit_status.h"
#include "controller/dataset/database.h"
#include "controller/fleet/fleet.h"

#include <stddef.h>

struct job_settings {
    struct database_settings database;
    struct fleet_settings fleet;
};

// The option bindings for a struct job_settings at `offset` in a command's settings.
#define JOB_OPTION_BINDINGS(offset)                                          \
    {&database_options, (offset) + offsetof(struct job_settings, database)}, \
    {                                                                        \
        &fleet_options, (offset) + offsetof(struct job_settings, fleet)      \
    }

struct job {
    struct fleet *fleet;
    const Pb__Database *database;
    struct arena arena;
};

// STATUS_DONE once the fleet is up. Call job_close afterwards, also after failure.
enum exit_status job_open(struct job *job, const struct job_settings *settings,
                          struct error *error);
void job_close(struct job *job);
