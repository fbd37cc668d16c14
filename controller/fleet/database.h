// The options that name the database, and the message that hands them to agents.
#pragma once

#include "common/cli/options.h"
#include "database.pb-c.h"

struct database_settings {
    struct option_list endpoints;
    const char *schema;
    bool no_prepare;
};

extern const struct option_group database_options;

// Adds this process's PG* variables. NULL means wrong usage.
Pb__Database *database_message(const struct database_settings *settings, struct arena *arena,
                               struct error *error);
