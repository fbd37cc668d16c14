// Turns a server's log into a workload, without connecting to a database. sessions.c finds the
// transactions, shapes.c sorts them into scripts with rows of values, pacing.c chooses the rates
// and the duration, and workload_files.c writes the files.
#pragma once

#include "common/base/random.h"
#include "controller/capture/log_clock.h"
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
    const char *settings;    // lines of NAME=VALUE, sorted
    uint64_t by_protocol[3]; // the number of its statements, by Pb__QueryProtocol
    uint64_t transactions;   // all of its transactions, whether or not they are kept for a script
    uint64_t failed;         // how many of `transactions` failed
    int64_t second;          // the latest second in which one of its sessions was active
    uint32_t sessions_in_second; // how many of its sessions were active in `second`
    uint32_t most_sessions;      // the most sessions that were active in any one second
    // capture_choose_scripts sets the remaining fields.
    const char *name; // NULL if none of its transactions is kept for a script
    uint64_t kept;    // how many of its transactions are kept for scripts
    size_t script_bytes, script_commands;
    double rate_tps;
    bool has_even_arrivals;
    uint32_t connections;
};

// One statement of a script. It may have several forms: wordings that differ only in how often an
// item of a list repeats (see outline.h). A row of the data says which form to run. A step inside a
// loop is written to the script once for each round of the loop.
struct shape_step {
    const struct statement **forms;
    uint32_t form_count;
    // The most slots, which are places for values, that any one form has.
    uint32_t most_slots;
    uint32_t all_slots;   // the slots of all forms together
    uint32_t loop_start;  // the index of the first step of this step's loop
    uint32_t loop_length; // the number of steps in the loop; 0 outside a loop
    // The most rounds that any transaction made in the loop, or 1 outside a loop.
    uint32_t most_rounds;
};

// A shape is a sequence of statements, whatever their values and however often its loops went
// round. It collects one group's transactions of that sequence, and may become a script.
struct shape {
    struct capture_group *group;
    uint32_t step_count;
    struct shape_step *steps;
    // The next shape with the same steps. It takes the transactions whose loops disagree with this
    // shape's, or that would make its script too large.
    struct shape *alike;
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
    const char *only_database; // the only database whose log entries count, or NULL for all
    bool only_reads;

    struct statement_cache cache;
    void *sessions, *groups, *shape_tree; // the roots of binary trees for tsearch(3)
    TAILQ_HEAD(, session) by_activity;    // The session that has been idle longest comes first.
    size_t session_count;
    size_t session_bytes;
    size_t shape_count;
    struct shape **shapes;
    size_t shape_bytes;
    size_t row_bytes;
    struct random random;
    struct arena arena;

    struct log_clock clock;
    double first_s, last_s; // the times of the first and the last statement
    // The statements seen so far. One that was logged twice counts once.
    uint64_t statements;
    uint64_t session_commands;
    uint64_t untimed_statements; // the statements that were logged without a duration
    double shortest_ms;          // the shortest duration among the statements that have one
    // A session's virtual transaction ids rise by one for each transaction. If many more ids passed
    // than were logged, the log is a sample.
    uint64_t logged_ids, passed_ids;
    struct capture_count omitted[OMISSIONS];

    // capture_choose_scripts sets the rest, and moves the scripts to the front of `shapes`.
    size_t script_count;
    size_t group_count;
    struct capture_count kept;
    int64_t duration_s;
    // The factor by which the observed rates are lowered. It is below 1 if the rows of a script
    // that inserts would not last one second at those rates.
    double rate_factor;
    // The script whose rows would run out first and so limit the duration, or NULL.
    const struct shape *limiting_script;
};

// Takes the log's entries in their order. It serves as a log_reader's `take`.
void capture_take_entry(void *capture, const struct log_entry *entry);
// Call it after the last entry. Transactions that are still open count as cut short.
void capture_end_sessions(struct capture *capture);
void capture_fini(struct capture *capture);

// One statement of a transaction.
struct executed {
    const struct statement *statement;
    size_t values_start; // the offset of its values among those of the transaction
    // For a statement that names a savepoint, that savepoint's nesting depth from 1. Otherwise it
    // is 0.
    uint32_t savepoint_depth;
};

// Adds a transaction of `count` statements to the shape that has the same steps. `values` holds the
// statements' values, and those of the last statement end at the offset `values_end`.
void capture_add_transaction(struct capture *capture, struct capture_group *group,
                             const struct executed *executed, size_t count, const char *values,
                             size_t values_end);
void capture_omit(struct capture *capture, enum omission omission, struct capture_count count);
// `at` must point to the start of one of a shape's rows. This moves it past the row's length to its
// first entry, and returns the row's end.
const char *shape_next_row(const char **at);
// The seconds from the log's first statement to its last, but at least 1.
double capture_seconds(const struct capture *capture);

// Decides which shapes become scripts, the busiest first, and then calls capture_choose_pacing.
void capture_choose_scripts(struct capture *capture);
void capture_choose_pacing(struct capture *capture);
// Whether the shape's script uses each row of its data at most once. It does if it inserts, since
// repeating a row could violate a unique key.
bool shape_is_picked_once(const struct shape *shape);
uint64_t shape_weight(const struct shape *shape);
bool capture_write_workload(const struct capture *capture, const char *folder, struct error *error);
// Prints what the capture kept and what it left out. `folder` is where the workload was written, or
// NULL if nothing was kept.
void capture_write_summary(const struct capture *capture, const struct log_reader *reader,
                           const char *folder, FILE *out);
