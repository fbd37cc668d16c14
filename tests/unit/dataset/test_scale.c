#include "agent/workloads/tpcc/dataset/population.h"
#include "common/base/bounds.h"
#include "common/tpcc/tpcc.h"
#include "controller/workloads/tpcc/dataset/dataset.h"
#include "tests/unit/testing.h"

// Counts the rows, and adds up a column of whole numbers.
static uint64_t walk(enum table table, uint32_t w_id, size_t column, int64_t *sum)
{
    struct population *population = population_new(1, table, w_id, 0);
    uint64_t rows = 0;
    *sum = 0;
    for (const struct db_value *fields; population_next(population, &fields) > 0; rows++)
        *sum += fields[column].number;
    population_free(population);
    return rows;
}

TEST(the_last_of_100_million_warehouses_is_whole_and_its_own)
{
    enum {
        O_OL_CNT = 5,
        S_QUANTITY = 3
    };
    int64_t claimed_lines, w_ids, quantity, first_quantity;
    assert_int_equal(walk(TABLE_ORDER, MAX_UNITS, O_OL_CNT, &claimed_lines), 30000);
    assert_int_equal(walk(TABLE_ORDER_LINE, MAX_UNITS, 0, &w_ids), claimed_lines);
    assert_int_equal(w_ids, claimed_lines * MAX_UNITS);
    assert_int_equal(walk(TABLE_STOCK, MAX_UNITS, S_QUANTITY, &quantity), TPCC_ITEMS);
    walk(TABLE_STOCK, 1, S_QUANTITY, &first_quantity);
    assert_int_not_equal(quantity, first_quantity);
}

TEST(totals_do_not_wrap)
{
    assert_int_equal(dataset_rows(MAX_UNITS), UINT64_C(499011) * MAX_UNITS + TPCC_ITEMS);
    assert_in_range(dataset_bytes(MAX_UNITS, 100) / MAX_UNITS, 90 << 20, 110 << 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_last_of_100_million_warehouses_is_whole_and_its_own),
        cmocka_unit_test(totals_do_not_wrap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
