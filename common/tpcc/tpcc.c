#include "common/tpcc/tpcc.h"

#include "common/base/bounds.h"
#include "common/base/message.h"
#include "common/measure/catalog.h"

#include <pthread.h>
#include <string.h>

// This limit keeps the longest wait, in nanoseconds, far from overflowing.
#define MAX_WAIT_SCALE 1e6

const struct transaction_rules tpcc_rules[TRANSACTION_TYPES] = {
    // key, title, cards, minimum mix, keying, mean think, p90 limit
    [TRANSACTION_NEW_ORDER] = {"new_order", "New-Order", 10, 0, 18, 12, 5},
    [TRANSACTION_PAYMENT] = {"payment", "Payment", 10, 43, 3, 12, 5},
    [TRANSACTION_ORDER_STATUS] = {"order_status", "Order-Status", 1, 4, 2, 10, 5},
    [TRANSACTION_DELIVERY] = {"delivery", "Delivery", 1, 4, 2, 5, 5},
    [TRANSACTION_STOCK_LEVEL] = {"stock_level", "Stock-Level", 1, 4, 2, 5, 20},
};

const char *const tpcc_sql_mode_names[] = {"pipelined", "interactive", "procedures", "standard",
                                           NULL};
const char *const tpcc_isolation_names[] = {"repeatable-read", "serializable", "read-committed",
                                            NULL};

static Pb__Catalog catalog = PB__CATALOG__INIT;

static void make_catalog(void)
{
    static Pb__TransactionType types[TRANSACTION_TYPES];
    static Pb__TransactionType *list[TRANSACTION_TYPES];
    for (size_t type = 0; type < TRANSACTION_TYPES; type++) {
        Pb__TransactionType *entry = list[type] = &types[type];
        pb__transaction_type__init(entry);
        entry->key = (char *)tpcc_rules[type].key;
        entry->title = (char *)tpcc_rules[type].title;
        entry->deferred = type == TRANSACTION_DELIVERY;
        entry->writes = type != TRANSACTION_ORDER_STATUS && type != TRANSACTION_STOCK_LEVEL;
        entry->is_leading = type == TRANSACTION_NEW_ORDER;
    }
    catalog.workload = TPCC_WORKLOAD;
    catalog.unit = "warehouse";
    catalog.n_types = TRANSACTION_TYPES;
    catalog.types = list;
}

Pb__Catalog *tpcc_catalog(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_catalog);
    return &catalog;
}

bool tpcc_check_workload(const Pb__Workload *workload, struct error *error)
{
    if (!catalog_check_workload(workload, error))
        return false;
    if (!message_equals(&workload->catalog->base, &tpcc_catalog()->base))
        return error_set(error, "its catalog is not TPC-C's");
    if (!(workload->wait_scale >= 0 && workload->wait_scale <= MAX_WAIT_SCALE))
        return error_set(error, "wait_scale is %g, not from 0 to %g", workload->wait_scale,
                         MAX_WAIT_SCALE);
    int64_t cards = 0;
    for (size_t type = 0; type < workload->n_deck; type++)
        cards += workload->deck[type];
    return error_unless_between(error, "the number of types in the deck", (int64_t)workload->n_deck,
                                TRANSACTION_TYPES, TRANSACTION_TYPES) &&
           error_unless_between(error, "the number of cards in the deck", cards, 1,
                                MAX_DECK_CARDS) &&
           error_unless_between(error, "c_last", workload->c_last, 0, TPCC_A_LAST_NAME) &&
           error_unless_between(error, "c_id", workload->c_id, 0, TPCC_A_CUSTOMER) &&
           error_unless_between(error, "c_item", workload->c_item, 0, TPCC_A_ITEM) &&
           error_unless_between(error, "sql", workload->sql, PB__SQL_MODE__PIPELINED,
                                PB__SQL_MODE__STANDARD) &&
           error_unless_between(error, "isolation", workload->isolation,
                                PB__ISOLATION__REPEATABLE_READ, PB__ISOLATION__READ_COMMITTED);
}

double tpcc_mean_waits_s(const uint32_t deck[TRANSACTION_TYPES])
{
    double cards = 0;
    double waits_s = 0;
    for (size_t type = 0; type < TRANSACTION_TYPES; type++) {
        cards += deck[type];
        waits_s += deck[type] * (tpcc_rules[type].keying_s + tpcc_rules[type].mean_think_s);
    }
    return waits_s / cards;
}

bool tpcc_is_standard_deck(const uint32_t deck[TRANSACTION_TYPES])
{
    for (int type = 1; type < TRANSACTION_TYPES; type++)
        if (deck[type] * tpcc_rules[0].cards != deck[0] * tpcc_rules[type].cards)
            return false;
    return true;
}

uint32_t tpcc_nurand(struct random *random, uint32_t a, uint32_t low, uint32_t high, uint32_t c)
{
    uint32_t skew = random_between(random, 0, a);
    uint32_t uniform = random_between(random, low, high);
    return ((skew | uniform) + c) % (high - low + 1) + low;
}

uint32_t tpcc_choose_c_run(struct random *random, uint32_t c_load)
{
    c_load %= TPCC_A_LAST_NAME + 1;
    for (;;) {
        uint32_t c_run = random_between(random, 0, TPCC_A_LAST_NAME);
        uint32_t delta = c_run > c_load ? c_run - c_load : c_load - c_run;
        if (delta >= 65 && delta <= 119 && delta != 96 && delta != 112)
            return c_run;
    }
}

uint32_t tpcc_last_name(uint32_t number, char name[TPCC_LAST_NAME_BYTES])
{
    static const char *const syllables[] = {"BAR", "OUGHT", "ABLE",  "PRI",   "PRES",
                                            "ESE", "ANTI",  "CALLY", "ATION", "EING"};
    char *end = name;
    for (uint32_t place = 100; place > 0; place /= 10)
        end = stpcpy(end, syllables[number / place % 10]);
    return (uint32_t)(end - name);
}
