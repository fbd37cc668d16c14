// One attempt's conversation with the server. It hides whether statements are pipelined or each
// make a round trip, so a transaction is written once for both. After the first failure every call
// does nothing, so a transaction need not check each step. It lives on the attempt's fiber.
#pragma once

#include "agent/db/db.h"
#include "agent/workloads/tpcc/transactions/fields.h"
#include "agent/workloads/tpcc/transactions/transaction.h"

// A statement that answers with exactly one row, unless a row that it needs is missing.
struct step {
    const char *name; // as procedures include it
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
    bool rolled_back; // as intended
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
// The step's row has been read when one of the next three calls returns.
void exchange_send(struct exchange *exchange, const struct step *step,
                   const struct db_value *values, size_t count);
// An INSERT that has no answer and travels with the next round trip, in every mode.
void exchange_send_insert(struct exchange *exchange, const struct step *step,
                          const struct db_value *values, size_t count);
// A round trip for a statement with any number of rows, which last until the next one. NULL after
// a failure.
const struct db_rows *exchange_ask(struct exchange *exchange, const struct db_statement *statement,
                                   const struct db_value *values, size_t count);
// False after a failure.
bool exchange_wait(struct exchange *exchange);
// In the same round trip as the steps not yet waited for, so the server itself must refuse those
// if a row is missing.
void exchange_commit(struct exchange *exchange);
void exchange_roll_back(struct exchange *exchange);

// A whole transaction as one CALL, which begins and ends it. False after a failure.
bool exchange_call(struct exchange *exchange, const struct step *call,
                   const struct db_value *values, size_t count);

// Fails the attempt because the database lacks a row that it should have (2.3.6).
void exchange_fail_for_missing_row(struct exchange *exchange);
