// Turns a server's log into a workload, without reaching a database. sessions.c finds the
// transactions, shapes.c sorts them into scripts with rows of values, pacing.c chooses the rates
// and the duration, and workload_files.c writes the files.
#pragma once

#include "common/base/random.h"
#include "controller/capture/log_reader.h"
#include "controller/capture/statement_cache.h"

#include <stdio.h>
#include <sys/queue.h>

enum {
    LONGEST_TRANSACTION_STATEMENTS = 2000
};

struct capture_count {
    uint64_t transactions;
    uint64_t statements;
};

// All sessions that have the same database, role and settings.
struct capture_group {
    const char *database, *role;
    const char *settings;        // lines of NAME=VALUE, sorted
    uint64_t by_protocol[3];     // the number of its statements, by Pb__QueryProtocol
    uint64_t transactions;       // whether kept or not
    uint64_t failed;             // of those transactions
    int64_t second;              // the latest second in which one of its sessions was active
    uint32_t sessions_in_second; // how many were active in that second
    uint32_t most_sessions;      // the most that were active in any one second
    // capture_choose_scripts sets the rest.
    const char *name; // NULL if none of its transactions is kept
    uint64_t kept;    // transactions
    size_t script_bytes, script_commands;
    double rate_tps;
    bool has_even_arrivals;
    uint32_t connections;
};

// One statement of a script. Its forms have the same outline (see outline.h), and a row of the data
// says which of them to run. The steps of a loop are written once for each round.
struct shape_step {
    const struct statement **forms;
    uint32_t form_count;
    uint32_t most_slots;  // of any one form
    uint32_t all_slots;   // of all forms together
    uint32_t loop_start;  // the step with which its loop begins
    uint32_t loop_length; // in steps; 0 outside a loop
    uint32_t most_rounds; // 1 outside a loop
};

// A shape is a sequence of statements, whatever their values and however often its loops went
// round. It collects one group's transactions of that sequence, and may become a script.
struct shape {
    struct capture_group *group;
    uint32_t step_count;
    struct shape_step *steps;
    struct shape *alike; // the next shape with the same steps, for what does not fit into this one
    struct capture_count count;
    bool inserts;
    // There is a row for each transaction. It begins with its length as a uint32_t. Then each
    // statement that was run has a struct row_entry, followed by its values.
    struct text rows;
    uint64_t row_count;
    unsigned halvings; // how often half of the rows were dropped at random, to save memory
    const char *name;  // NULL unless it becomes a script
};

struct row_entry {
    uint16_t step;
    uint16_t form;
};

// The caller sets the first two fields, and leaves the rest zero.
struct capture {
    const char *only_database; // or NULL
    bool only_reads;

    struct statement_cache cache;
    void *sessions, *groups, *shape_tree; // trees of tsearch
    TAILQ_HEAD(, session) by_activity;    // The session that has been idle longest comes first.
    size_t session_count;
    size_t session_bytes;
    size_t shape_count;
    struct shape **shapes;
    size_t shape_bytes;
    size_t row_bytes;
    struct random random;
    struct arena arena;

    // The latest entry's time to the second, as text and parsed, which saves parsing it again.
    char time_text[20];
    int64_t unix_s;
    char zone[16];          // the name of the latest entry's time zone
    double clock_shift_s;   // is added to the log's times, to undo changes of the zone
    double first_s, last_s; // the times of the first and the last statement
    uint64_t statements;    // A statement that was logged twice counts once.
    uint64_t session_commands;
    uint64_t untimed_statements; // logged without a duration
    double shortest_ms;          // of the statements that have a duration
    // A session's virtual transaction ids rise by one for each transaction. If many more ids passed
    // than were logged, the log is a sample.
    uint64_t logged_ids, passed_ids;
    struct capture_count omitted[OMISSIONS];

    // capture_choose_scripts sets the rest, and moves the scripts to the front of `shapes`.
    size_t script_count;
    size_t group_count;
    struct capture_count kept;
    int64_t duration_s;
    double rate_factor; // below 1 if the rows would not last one second at the observed rates
    const struct shape *limiting_script; // the one whose rows limit the duration, or NULL
};

// Takes the log's entries in their order. It serves as a log_reader's `take`.
void capture_take_entry(void *capture, const struct log_entry *entry);
// Call it after the last entry. Transactions that are still open count as cut short.
void capture_end_sessions(struct capture *capture);
void capture_fini(struct capture *capture);

// One statement of a transaction.
struct executed {
    const struct statement *statement;
    size_t values_start;      // the offset of its values among those of the transaction
    uint32_t savepoint_depth; // of the savepoint that it names, from 1; otherwise 0
};

// Adds a transaction to its shape. The values of its last statement end at the offset `values_end`.
void capture_add_transaction(struct capture *capture, struct capture_group *group,
                             const struct executed *executed, size_t count, const char *values,
                             size_t values_end);
void capture_omit(struct capture *capture, enum omission omission, struct capture_count count);
// Moves `at` from the start of a row to its first entry, and returns the row's end.
const char *shape_next_row(const char **at);
// The time that the log covers, but at least 1.
double capture_seconds(const struct capture *capture);

// Decides which shapes become scripts, the busiest first, and then calls capture_choose_pacing.
void capture_choose_scripts(struct capture *capture);
void capture_choose_pacing(struct capture *capture);
// Whether the shape's script uses no row twice, because it inserts.
bool shape_is_picked_once(const struct shape *shape);
uint64_t shape_weight(const struct shape *shape);
bool capture_write_workload(const struct capture *capture, const char *folder, struct error *error);
// `folder` is NULL if nothing was kept.
void capture_write_summary(const struct capture *capture, const struct log_reader *reader,
                           const char *folder, FILE *out);
