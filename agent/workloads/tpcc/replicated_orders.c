#include "agent/workloads/tpcc/replicated_orders.h"

#include "agent/db/rows.h"
#include "agent/workloads/tpcc/transactions/transaction.h"
#include "replicated_orders.sql.h"

#include <stdlib.h>

enum {
    KEY_W_ID,
    KEY_D_ID,
    KEY_O_ID,
    // If a failover loses an order, a new order gets the same number. This part of the key tells
    // the two apart.
    KEY_CUSTOMER_AND_LINES,
};

static const struct db_statement find_orders = {
    REPLICATED_ORDERS_SQL_FIND,
    {DB_INT4_ARRAY, DB_INT4_ARRAY, DB_INT4_ARRAY},
};

bool replicated_orders_mark(const struct job *job, struct sampled_commit *commit)
{
    if (job->type != TRANSACTION_NEW_ORDER)
        return false;
    const struct transaction *order = job->transaction;
    const struct new_order_input *input = &order->input.new_order;
    commit->key[KEY_W_ID] = (int32_t)order->w_id;
    commit->key[KEY_D_ID] = (int32_t)input->d_id;
    commit->key[KEY_O_ID] = (int32_t)order->output.new_order.o_id;
    commit->key[KEY_CUSTOMER_AND_LINES] = (int32_t)(input->c_id * 100 + input->line_count);
    return true;
}

bool replicated_orders_look(struct db *db, struct sampled_commit *commits, size_t count,
                            int64_t deadline_ns, struct db_error *error)
{
    struct db_value columns[KEY_O_ID + 1];
    int32_t *numbers = memory_new(ARRAY_LENGTH(columns) * count + 1, sizeof *numbers);
    for (size_t column = 0; column < ARRAY_LENGTH(columns); column++) {
        for (size_t i = 0; i < count; i++)
            numbers[column * count + i] = commits[i].key[column];
        columns[column] = db_int4_array(&numbers[column * count], count);
    }
    size_t index = db_send(db, &find_orders, columns, ARRAY_LENGTH(columns));
    free(numbers);
    if (!db_round_trip(db, deadline_ns, error))
        return false;
    const struct db_rows *rows = db_answer(db, index);
    for (size_t i = 0; i < count; i++) {
        if (!db_is_null(rows, i, 0))
            commits[i].sight = db_get_int(rows, i, 0) == commits[i].key[KEY_CUSTOMER_AND_LINES]
                                   ? COMMIT_SEEN
                                   : COMMIT_REPLACED;
    }
    return db_check_reads(db, error);
}
