// Whether an unknown Delivery could hide a lost one, by the orders that the others named.
#include "agent/workloads/tpcc/ledger.h"
#include "tests/unit/testing.h"

// The district's oldest undelivered order was 100. The list ends with 0.
static uint64_t hidden_after(const uint32_t *acknowledged_o_ids, int64_t undelivered_o_id)
{
    struct ledger *ledger = ledger_new(1, 1);
    struct district_reading reading = {.w_id = 1, .d_id = 1, .undelivered_o_id = 100};
    ledger_open_district(ledger, &reading);
    struct transaction delivery = {.type = TRANSACTION_DELIVERY, .w_id = 1};
    ledger_count(ledger, &delivery, ATTEMPT_UNKNOWN, 0);
    ledger_count(ledger, &delivery, ATTEMPT_UNKNOWN, 0);
    for (const uint32_t *o_id = acknowledged_o_ids; *o_id; o_id++) {
        delivery.output.delivery.o_ids[0] = *o_id;
        ledger_count(ledger, &delivery, ATTEMPT_COMMITTED, 0);
    }
    struct arena arena = {0};
    Pb__Reconciliation *result = ledger_begin_result(ledger, &arena);
    reading.undelivered_o_id = undelivered_o_id;
    ledger_close_district(ledger, &reading, result);
    uint64_t hidden = result->delivered_orders->hidden_at_most;
    assert_int_equal(result->delivered_orders->lost_at_least, 0);
    arena_clear(&arena);
    free(ledger);
    return hidden;
}

TEST(gaps_and_answers_out_of_order_hide_nothing)
{
    assert_int_equal(hidden_after((uint32_t[]){100, 101, 102, 0}, 103), 0);
    assert_int_equal(hidden_after((uint32_t[]){100, 102, 103, 0}, 104), 0);
    assert_int_equal(hidden_after((uint32_t[]){102, 100, 103, 101, 105, 0}, 106), 0);
}

TEST(an_order_that_was_delivered_twice_or_is_undelivered_leaves_doubt)
{
    assert_int_equal(hidden_after((uint32_t[]){100, 102, 102, 0}, 103), 2);
    assert_int_equal(hidden_after((uint32_t[]){101, 100, 103, 100, 0}, 104), 2);
    assert_int_equal(hidden_after((uint32_t[]){100, 102, 0}, 102), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gaps_and_answers_out_of_order_hide_nothing),
        cmocka_unit_test(an_order_that_was_delivered_twice_or_is_undelivered_leaves_doubt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
