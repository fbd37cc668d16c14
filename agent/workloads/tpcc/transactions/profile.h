// The five transaction profiles (clauses 2.4.2 to 2.8.2), each in a file of its own.
//
// Writers lock rows in one order, so they cannot deadlock:
//     New-Order  its district, then stock by item and warehouse
//     Payment    its warehouse, its district, then one customer
//     Delivery   district by district: the oldest new order, its order and lines, its customer
// No statement changes a key or locks a referenced row FOR UPDATE, so foreign keys add no waits.
#pragma once

#include "agent/workloads/tpcc/transactions/exchange.h"

enum {
    MAX_PROFILE_STEPS = 5
};

struct profile {
    const struct step *steps[MAX_PROFILE_STEPS]; // the unused ones are NULL
    void (*run_steps)(struct exchange *exchange);
    // The body of the stored procedure, which includes the steps; see procedures.sql.
    const char *procedure_sql;
    const struct step *call;
    void (*run_call)(struct exchange *exchange);
    // A variant for Citus, if this profile has an INSERT inside a WITH; otherwise NULL. For such a
    // statement, Citus would copy the intermediate rows to every worker and commit on all of them.
    const struct profile *sharded;
};

extern const struct profile new_order_profile;
extern const struct profile payment_profile;
extern const struct profile order_status_profile;
extern const struct profile delivery_profile;
extern const struct profile stock_level_profile;

extern const struct profile *const profiles[TRANSACTION_TYPES];
const struct profile *profile_of(size_t type, bool sharded);

// Fills `numbers` with the order's line numbers, which count from 1, in the order in which their
// stock rows must be locked.
void new_order_lock_order(const struct new_order_input *order,
                          int32_t numbers[TPCC_MAX_ORDER_LINES]);
// Decides the outcome from the lines that the database returned. If the unused item number was not
// found, the transaction rolls back as intended. Any other line that was not found is a failure.
void new_order_decide_outcome(struct exchange *exchange);

// The types and values of $1 to $4 in a statement that starts with chosen_customer.sql.
#define CUSTOMER_TYPES DB_INT4, DB_INT4, DB_INT4, DB_TEXT
#define CUSTOMER_VALUES(choice)                                                \
    db_int4((choice)->w_id), db_int4((choice)->d_id), db_int4((choice)->c_id), \
        db_text((choice)->c_last)

// The first argument of every procedure.
#define ISOLATION_VALUE(exchange) db_int4((exchange)->workload->isolation)
