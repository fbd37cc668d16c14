// Turns a server's log into a workload: sessions.c finds the transactions, shapes.c sorts them into
// scripts with rows of values, and workload_files.c writes those. Nothing here reaches a database.
#pragma once

#include "common/base/random.h"
#include "controller/capture/log_reader.h"
#include "controller/capture/statement_cache.h"

#include <stdio.h>
#include <sys/queue.h>

struct capture_count {
    uint64_t transactions;
    uint64_t statements;
};

// The sessions with one database, role and settings.
struct capture_group {
    const char *database, *role;
    const char *settings;    // lines of NAME=VALUE, sorted
    uint64_t by_protocol[3]; // its statements, by Pb__QueryProtocol
    uint64_t failed;         // transactions
    uint64_t transactions;   // all, kept or not
    int64_t second;          // the latest in which a session was active
    uint32_t sessions_in_second;
    uint32_t most_sessions; // that were active in one second
    // Set by capture_choose_scripts.
    const char *name; // NULL if none of its transactions is kept
    uint64_t kept;
    size_t script_bytes, script_commands;
    double rate_tps;
    bool has_even_arrivals;
    uint32_t connections;
};

// One statement of a script. A loop's statements are written once for each round.
struct shape_step {
    const struct statement *statement;
    uint32_t loop_start;  // the step with which its loop begins
    uint32_t loop_length; // 0 outside a loop
    uint32_t most_rounds;
};

// The transactions of one group that have the same statements, however often their loops went
// round.
struct shape {
    struct capture_group *group;
    uint32_t step_count;
    struct shape_step *steps;
    struct shape *alike; // has the same steps, but other loops
    struct capture_count count;
    bool inserts;
    // A row is its length, and then for each statement that was run its step and its values.
    struct text rows;
    uint64_t row_count;
    unsigned halvings; // Each has dropped half of the rows.
    const char *name;  // set if it becomes a script
};

// The caller sets the first two fields, and leaves the rest zero.
struct capture {
    const char *only_database; // or NULL
    bool only_reads;

    struct statement_cache cache;
    void *sessions, *groups, *shape_tree; // trees of tsearch
    TAILQ_HEAD(, session) by_activity;
    size_t session_count;
    size_t session_bytes;
    size_t shape_count;
    struct shape **shapes;
    size_t shape_bytes;
    size_t row_bytes;
    struct random random;
    struct arena arena;

    char time_text[20]; // of the latest entry, to the second
    int64_t unix_s;
    double first_s, last_s; // of the statements
    uint64_t statements;    // in the log, once each
    uint64_t session_commands;
    uint64_t untimed_statements;
    double shortest_ms;              // of the others
    uint64_t logged_ids, passed_ids; // of the sessions' virtual transactions
    struct capture_count omitted[OMISSIONS];

    // Set by capture_choose_scripts, which puts the scripts first among the shapes.
    size_t script_count;
    size_t group_count;
    struct capture_count kept;
    int64_t duration_s;
    double rate_factor; // below 1 if the rows would not last one second at the observed rates
    const struct shape *limiting_script; // whose rows limit the duration, or NULL
};

// Takes the log's entries in their order. It is a log_reader's `take`.
void capture_take_entry(void *capture, const struct log_entry *entry);
// Call it after the last.
void capture_end_sessions(struct capture *capture);
void capture_fini(struct capture *capture);

// One statement of a transaction, with the place of its values.
struct executed {
    const struct statement *statement;
    size_t values_start;
};

void capture_add_transaction(struct capture *capture, struct capture_group *group,
                             const struct executed *executed, size_t count, const char *values,
                             size_t values_end);
void capture_omit(struct capture *capture, enum omission omission, struct capture_count count);
// Finds the next row's statements, and returns their end.
const char *shape_next_row(const char **at);
double capture_seconds(const struct capture *capture);

void capture_choose_scripts(struct capture *capture);
// The last step of capture_choose_scripts.
void capture_choose_pacing(struct capture *capture);
// Whether its script uses no row twice, because it inserts.
bool shape_is_picked_once(const struct shape *shape);
uint64_t shape_weight(const struct shape *shape);
bool capture_write_workload(const struct capture *capture, const char *folder, struct error *error);
// `folder` is NULL if nothing was kept.
void capture_write_summary(const struct capture *capture, const struct log_reader *reader,
                           const char *folder, FILE *out);
