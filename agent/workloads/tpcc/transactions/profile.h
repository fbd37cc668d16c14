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
    const char *procedure_sql; // includes the steps; see procedures.sql
    const struct step *call;
    void (*run_call)(struct exchange *exchange);
    // The form for Citus, where this one has an INSERT inside a WITH. For such a statement Citus
    // copies the rows in between to every worker, and commits on them all.
    const struct profile *sharded;
};

extern const struct profile new_order_profile;
extern const struct profile payment_profile;
extern const struct profile order_status_profile;
extern const struct profile delivery_profile;
extern const struct profile stock_level_profile;

extern const struct profile *const profiles[TRANSACTION_TYPES];
const struct profile *profile_of(size_t type, bool sharded);

// The numbers of an order's lines, from 1, in the order of locking.
void new_order_lock_order(const struct new_order_input *order,
                          int32_t numbers[TPCC_MAX_ORDER_LINES]);
// Goes by what the database found: an unused item number is the intended rollback, and any other
// line without an answer is a failure.
void new_order_decide_outcome(struct exchange *exchange);

// The types and values of $1 to $4 in a statement that starts with chosen_customer.sql.
#define CUSTOMER_TYPES DB_INT4, DB_INT4, DB_INT4, DB_TEXT
#define CUSTOMER_VALUES(choice)                                                \
    db_int4((choice)->w_id), db_int4((choice)->d_id), db_int4((choice)->c_id), \
        db_text((choice)->c_last)

// The first argument of every procedure.
#define ISOLATION_VALUE(exchange) db_int4((exchange)->workload->isolation)
