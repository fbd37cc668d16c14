// Checks the consistency conditions of TPC-C clause 3.3.2, and some more that follow from what the
// transactions do.
#include "agent/db/rows.h"
#include "agent/workloads/tpcc/dataset/dataset.h"

#include "agent/workloads/tpcc/dataset/rights.h"
#include "check.sql.h"
#include "common/base/bounds.h"
#include "common/base/message.h"

#define FIRST_OFFENCES_OF(query) \
    "WITH offences (key, rule, detail) AS (" query ") " CHECK_SQL_FIRST_OFFENCES

// Rule n is at index n - 1.
static const struct {
    const char *name;
    const char *statement;
} rules[] = {
    {"condition 1", "w_ytd equals the sum of d_ytd"},
    {"condition 2", "d_next_o_id follows the last order and the last new order"},
    {"condition 3", "a district's new orders have no gaps"},
    {"condition 4", "a district has sum(o_ol_cnt) order lines"},
    {"condition 5", "an order has either a carrier or a new_order row"},
    {"condition 6", "an order has o_ol_cnt lines"},
    {"condition 7", "a line has a delivery date exactly when its order has a carrier"},
    {"condition 8", "w_ytd equals the warehouse's payments in history"},
    {"condition 9", "d_ytd equals the district's payments in history"},
    {"condition 10", "c_balance equals what was delivered less what was paid"},
    {"condition 11", "a district has delivered 2100 orders plus sum(c_delivery_cnt)"},
    {"condition 12", "c_balance plus c_ytd_payment equals what was delivered"},
    {"row counts", "no item, warehouse, district, customer, stock or order is missing or extra"},
    {"stock counters", "s_ytd, s_order_cnt and s_remote_cnt match the order lines"},
    {"payment counts", "c_payment_cnt equals the customer's rows in history"},
    {"delivery counts", "c_delivery_cnt equals the customer's orders delivered since the load"},
    {"stock levels", "s_quantity lies between 10 and 100"},
    {"customer orders", "every customer has an order, which Order-Status needs"},
};

static const struct {
    Pb__CheckDataset__Scope scope;
    const char *sql;
} queries[] = {
    {PB__CHECK_DATASET__SCOPE__INDEXED, FIRST_OFFENCES_OF(CHECK_SQL_WAREHOUSES)},
    {PB__CHECK_DATASET__SCOPE__INDEXED, FIRST_OFFENCES_OF(CHECK_SQL_DISTRICTS)},
    {PB__CHECK_DATASET__SCOPE__INDEXED, FIRST_OFFENCES_OF(CHECK_SQL_ORDERS)},
    {PB__CHECK_DATASET__SCOPE__SCANNED, FIRST_OFFENCES_OF(CHECK_SQL_TAKINGS)},
    {PB__CHECK_DATASET__SCOPE__SCANNED, FIRST_OFFENCES_OF(CHECK_SQL_CUSTOMERS)},
    {PB__CHECK_DATASET__SCOPE__SCANNED, FIRST_OFFENCES_OF(CHECK_SQL_STOCK)},
};

static Pb__CheckedRules *list_rules(struct arena *arena)
{
    Pb__CheckedRules *checked = message_new(arena, &pb__checked_rules__descriptor);
    checked->n_rules = ARRAY_LENGTH(rules);
    checked->rules = arena_new(arena, checked->n_rules, sizeof(Pb__CheckedRule *));
    for (size_t i = 0; i < checked->n_rules; i++) {
        Pb__CheckedRule *rule = message_new(arena, &pb__checked_rule__descriptor);
        rule->name = arena_text(arena, rules[i].name);
        rule->statement = arena_text(arena, rules[i].statement);
        rule->first_offences = arena_new(arena, MAX_SHOWN_OFFENCES, sizeof(char *));
        checked->rules[i] = rule;
    }
    return checked;
}

static void add_offences(Pb__CheckedRules *checked, const struct db_rows *rows, struct arena *arena)
{
    int64_t previous = 0;
    for (size_t row = 0; row < db_row_count(rows); row++) {
        int64_t number = db_get_int(rows, row, 0);
        if (number < 1 || number > (int64_t)checked->n_rules)
            continue;
        Pb__CheckedRule *rule = checked->rules[number - 1];
        if (number != previous)
            rule->offences += (uint64_t)db_get_int(rows, row, 1);
        if (rule->n_first_offences < MAX_SHOWN_OFFENCES)
            rule->first_offences[rule->n_first_offences++] =
                arena_text(arena, db_get_text(rows, row, 2));
        previous = number;
    }
}

static bool is_valid(const Pb__CheckDataset *check)
{
    const Pb__WarehouseRange *range = check->range;
    return range && range->first >= 1 && range->first <= range->last && range->last <= MAX_UNITS &&
           (check->scope == PB__CHECK_DATASET__SCOPE__INDEXED ||
            check->scope == PB__CHECK_DATASET__SCOPE__SCANNED);
}

Pb__CheckedRules *dataset_check_range(struct db_task *task, const Pb__CheckDataset *check)
{
    if (!is_valid(check)) {
        db_task_refuse(task, "the controller asked for a check that is out of bounds");
        return NULL;
    }
    if (!db_task_begin(task))
        return NULL;
    int32_t first = (int32_t)check->range->first, last = (int32_t)check->range->last;
    Pb__CheckedRules *checked = list_rules(&task->arena);
    for (size_t i = 0; i < ARRAY_LENGTH(queries); i++) {
        if (queries[i].scope != check->scope)
            continue;
        const struct db_rows *rows =
            db_task_query(task, queries[i].sql,
                          DB_VALUES(db_int4(first == 1 ? INT32_MIN : first),
                                    db_int4(check->open_end ? INT32_MAX : last), db_int4(first),
                                    db_int4(last), db_int4(MAX_SHOWN_OFFENCES)));
        if (!rows)
            return rights_explain(task, RIGHTS_TO_READ);
        add_offences(checked, rows, &task->arena);
    }
    return db_task_commit(task) ? checked : NULL;
}
