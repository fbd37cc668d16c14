// The events of a run: the [event NAME] sections of a settings file, and the --event options.
#pragma once

#include "common/cli/options.h"
#include "event.pb-c.h"

struct run_settings;

struct planned_event {
    int64_t at_ns;      // from the start of the measured interval
    int64_t timeout_ns; // 0 for none
    // The SQL as given, or as read from `file`. It is NULL for a shell command.
    const char *sql;
    const char *file;
    const char *shell;
    const char *db; // NULL if the event uses the run's database
    const char *place;
    char **statements;
    size_t statement_count;
};

struct event_settings {
    struct option_list sql, files, shell; // as given on the command line

    // event_settings_check sets these three fields, and the arrays live in the run's arena. The
    // times in `messages` are filled in later, for each run.
    size_t count;
    struct planned_event *planned;
    Pb__Event **messages;
};

extern const struct option_group event_options;

// Call when the run's duration and catalog are known. False means wrong usage.
bool event_settings_check(struct run_settings *run, const struct invocation *invocation,
                          struct error *error);
// Checks that the runs of a series will start alike. It fails, with `remedy` in the error, if an
// event's SQL changes the database. That is allowed only if each run has its own copy of the
// database (`has_copies`) and the event names no other db.
bool event_settings_check_repeatable(const struct event_settings *events, bool has_copies,
                                     const char *remedy, struct error *error);
