// An exchange sends the statements of one attempt and reads their answers. It hides whether the
// statements are pipelined or each take a round trip, so that a transaction is written once for
// both modes. After the first failure every call does nothing, so a transaction need not check each
// step. The struct lives on the stack of the attempt's fiber.
#pragma once

#include "agent/db/db.h"
#include "agent/workloads/tpcc/transactions/fields.h"
#include "agent/workloads/tpcc/transactions/transaction.h"

// A statement that returns exactly one row, or none if a row that it needs is missing from the
// database.
struct step {
    const char *name; // the name by which a stored procedure includes this statement
    struct db_statement statement;
    void (*read)(struct fields *row, struct transaction *transaction);
};

enum {
    MAX_PENDING_STEPS = 1 + TPCC_MAX_ORDER_LINES,
};

struct exchange {
    struct db *db;
    const Pb__Workload *workload;
    struct transaction *transaction;
    bool read_only;
    int64_t deadline_ns;
    struct db_error *error;
    bool failed;
    bool rolled_back; // the transaction rolled back on purpose, as 1% of New-Orders do
    size_t pending_count;
    struct pending_step {
        const struct step *step;
        size_t answer;
    } pending[MAX_PENDING_STEPS];
};

enum {
    CONTROL_STATEMENTS = 4
};

// Lists the forms of BEGIN, COMMIT and ROLLBACK that exchanges send at this isolation level.
void exchange_list_control(Pb__Isolation isolation,
                           const struct db_statement *statements[CONTROL_STATEMENTS]);

bool exchange_is_interactive(const struct exchange *exchange);
void exchange_begin(struct exchange *exchange);
// Sends a step. Its row may not be read until the next exchange_wait, exchange_commit or
// exchange_roll_back returns.
void exchange_send(struct exchange *exchange, const struct step *step,
                   const struct db_value *values, size_t count);
// Queues an INSERT that returns no row. In every SQL mode, it is sent together with the next round
// trip.
void exchange_send_insert(struct exchange *exchange, const struct step *step,
                          const struct db_value *values, size_t count);
// Makes a round trip for a statement that may return any number of rows. They are valid until the
// next round trip. Returns NULL after a failure.
const struct db_rows *exchange_ask(struct exchange *exchange, const struct db_statement *statement,
                                   const struct db_value *values, size_t count);
// Waits for the steps that were sent, and reads their rows. Returns false after a failure.
bool exchange_wait(struct exchange *exchange);
// Sends COMMIT in the same round trip as any steps that have not been waited for. We cannot check
// their rows before the commit, so those steps must raise an error on the server if a row is
// missing.
void exchange_commit(struct exchange *exchange);
void exchange_roll_back(struct exchange *exchange);

// Runs a whole transaction as one CALL of a procedure, which commits or rolls back itself. Returns
// false after a failure.
bool exchange_call(struct exchange *exchange, const struct step *call,
                   const struct db_value *values, size_t count);

// Fails the attempt because the database lacks a row that it should have (2.3.6).
void exchange_fail_for_missing_row(struct exchange *exchange);
