// The options that name the database, and the message that hands them to agents.
#pragma once

#include "common/base/exit_status.h"
#include "common/cli/options.h"
#include "controller/fleet/fleet.h"
#include "database.pb-c.h"

#include <stddef.h>

struct database_settings {
    struct option_list endpoints;
    struct option_list replicas; // set only by commands that take replica_options
    const char *password_command;
    const char *schema;
    bool no_prepare;
    bool must_write; // this and the next field are set by the command, not by an option
    bool may_ask_for_password;
    // These are not options of this group either. A run with --set fills in the session settings,
    // and a study sets the name of its copy of the database.
    Pb__Setting **session_settings;
    size_t session_setting_count;
    const char *database_name;
};

extern const struct option_group database_options, replica_options;

// Builds the message for the agents, including this process's PG* environment variables. Returns
// NULL if the options are invalid.
Pb__Database *database_message(const struct database_settings *settings, struct arena *arena,
                               struct error *error);

// If `error` says that a login needed a password and had none, prompts for one on the terminal.
// Returns true if it got one. Every later database_message then includes it.
bool database_ask_for_password(const struct database_settings *settings, const struct error *error);

// The settings that load, check and drop share. Each of those commands starts a fleet for one piece
// of work on one database.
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

// Starts the fleet, and returns STATUS_DONE once it is up and all its hosts reach the same
// database. Call database_fleet_close afterwards, even after a failure.
enum exit_status database_fleet_open(struct database_fleet *work,
                                     const struct database_fleet_settings *settings,
                                     struct error *error);
void database_fleet_close(struct database_fleet *work);
