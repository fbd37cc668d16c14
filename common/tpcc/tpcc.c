#include "common/tpcc/tpcc.h"

#include <string.h>

const struct transaction_rules tpcc_rules[TRANSACTION_TYPES] = {
    // key, title, cards, minimum mix, keying, mean think, p90 limit
    [TRANSACTION_NEW_ORDER] = {"new_order", "New-Order", 10, 0, 18, 12, 5},
    [TRANSACTION_PAYMENT] = {"payment", "Payment", 10, 43, 3, 12, 5},
    [TRANSACTION_ORDER_STATUS] = {"order_status", "Order-Status", 1, 4, 2, 10, 5},
    [TRANSACTION_DELIVERY] = {"delivery", "Delivery", 1, 4, 2, 5, 5},
    [TRANSACTION_STOCK_LEVEL] = {"stock_level", "Stock-Level", 1, 4, 2, 5, 20},
};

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
