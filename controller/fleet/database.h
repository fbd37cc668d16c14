// The options that name the database, and the message that hands them to agents.
#pragma once

#include "common/base/exit_status.h"
#include "common/cli/options.h"
#include "controller/fleet/fleet.h"
#include "database.pb-c.h"

#include <stddef.h>

struct database_settings {
    struct option_list endpoints;
    struct option_list replicas; // only for commands that take replica_options
    const char *password_command;
    const char *schema;
    bool no_prepare;
    bool must_write; // no option: the command sets it, and the next
    bool may_ask_for_password;
    // No options either: for a run with --set, and for a study's copy of the database.
    Pb__Setting **session_settings;
    size_t session_setting_count;
    const char *database_name;
};

extern const struct option_group database_options, replica_options;

// Adds this process's PG* variables. NULL means wrong usage.
Pb__Database *database_message(const struct database_settings *settings, struct arena *arena,
                               struct error *error);

// If the error is that of a login without a password, asks for one on the terminal. True if there
// now is one, which every later database_message holds.
bool database_ask_for_password(const struct database_settings *settings, const struct error *error);

// What load, check and drop share: a fleet that is started for one piece of work on one database.
struct database_fleet_settings {
    struct database_settings database;
    struct fleet_settings fleet;
};

// The option bindings for a struct database_fleet_settings at `offset` in a command's settings.
#define DATABASE_FLEET_OPTION_BINDINGS(offset)                                          \
    {&database_options, (offset) + offsetof(struct database_fleet_settings, database)}, \
    {                                                                                   \
        &fleet_options, (offset) + offsetof(struct database_fleet_settings, fleet)      \
    }

struct database_fleet {
    struct fleet *fleet;
    const Pb__Database *database;
    struct arena arena;
};

// STATUS_DONE once the fleet is up and its hosts reach one database. Call database_fleet_close
// afterwards, also after failure.
enum exit_status database_fleet_open(struct database_fleet *work,
                                     const struct database_fleet_settings *settings,
                                     struct error *error);
void database_fleet_close(struct database_fleet *work);
