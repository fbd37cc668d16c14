// Seeded, so the tolerances cannot fail by chance; each is about four standard deviations.
#include "agent/workloads/tpcc/transactions/transaction.h"
#include "tests/unit/testing.h"

enum {
    DRAWS = 200000,
    WAREHOUSES = 5,
    HOME = 3,
    TERMINAL_DISTRICT = 7,
};

#define assert_percent(count, total, percent, tolerance) \
    assert_float_equal(100.0f * (float)(count) / (float)(total), percent, tolerance)

struct source {
    Pb__Workload workload;
    struct random random;
    struct transaction drawn;
    struct interval *interval;
};

static int set_up(void **state)
{
    struct source *source = *state = memory_new(1, sizeof *source);
    source->workload =
        (Pb__Workload){.units = WAREHOUSES, .c_last = 86, .c_id = 259, .c_item = 7911};
    source->random = random_stream(1, 1);
    source->interval = interval_new(TRANSACTION_TYPES, 0);
    return 0;
}

static int tear_down(void **state)
{
    struct source *source = *state;
    interval_free(source->interval);
    free(source);
    return 0;
}

// Returns whether it would commit.
static bool draw(struct source *source, enum transaction_type type)
{
    transaction_draw(&source->drawn, type, HOME, TERMINAL_DISTRICT, &source->workload,
                     &source->random);
    bool commits = transaction_simulate(&source->drawn);
    transaction_count_inputs(&source->drawn, source->interval);
    return commits;
}

static void assert_uniform(const uint64_t *counts, size_t low, size_t high, float tolerance)
{
    uint64_t total = 0;
    for (size_t value = low; value <= high; value++)
        total += counts[value];
    for (size_t value = low; value <= high; value++)
        assert_percent(counts[value], total, 100.0f / (float)(high - low + 1), tolerance);
}

static void assert_even_over_other_warehouses(const uint64_t *counts, uint64_t remote)
{
    for (size_t w_id = 1; w_id <= WAREHOUSES; w_id++)
        if (w_id != HOME)
            assert_percent(counts[w_id], remote, 100.0f / (WAREHOUSES - 1), 1.3f);
}

static void new_orders_follow_clause_2_4_1(void **state)
{
    struct source *source = *state;
    const struct new_order_input *order = &source->drawn.input.new_order;
    uint64_t districts[11] = {0}, quantities[11] = {0}, suppliers[WAREHOUSES + 1] = {0};
    uint64_t rollbacks = 0, lines = 0;
    for (size_t n = 0; n < DRAWS; n++) {
        bool commits = draw(source, TRANSACTION_NEW_ORDER);
        rollbacks += !commits;
        lines += order->line_count;
        assert_in_range(order->d_id, 1, 10);
        assert_in_range(order->c_id, 1, 3000);
        assert_in_range(order->line_count, 5, 15);
        districts[order->d_id]++;
        for (size_t i = 0; i < order->line_count; i++) {
            const struct ordered_item *line = &order->lines[i];
            assert_int_equal(line->i_id > 100000, !commits && i + 1 == order->line_count);
            assert_in_range(line->quantity, 1, 10);
            assert_in_range(line->supply_w_id, 1, WAREHOUSES);
            quantities[line->quantity]++;
            suppliers[line->supply_w_id]++;
        }
    }
    const Pb__InputCounts *counts = &source->interval->inputs;
    assert_int_equal(counts->order_lines, lines);
    assert_int_equal(counts->remote_order_lines, lines - suppliers[HOME]);
    assert_percent(rollbacks, DRAWS, 1, 0.09f);
    assert_percent(counts->remote_order_lines, lines, 1, 0.03f);
    assert_even_over_other_warehouses(suppliers, counts->remote_order_lines);
    assert_uniform(source->interval->orders_by_line_count, 0, LINE_COUNT_BINS - 1, 0.3f);
    assert_uniform(districts, 1, 10, 0.3f);
    assert_uniform(quantities, 1, 10, 0.1f);
}

// NURand sets each of its low bits three times in four, once the run's constant is taken off.
static void customers_and_items_are_skewed_by_the_runs_constants(void **state)
{
    struct source *source = *state;
    const struct new_order_input *order = &source->drawn.input.new_order;
    uint64_t customer_bits = 0, item_bits = 0;
    for (size_t n = 0; n < DRAWS; n++) {
        draw(source, TRANSACTION_NEW_ORDER);
        uint32_t customer = (order->c_id - 1 + 3000 - source->workload.c_id) % 3000;
        uint32_t item = (order->lines[0].i_id - 1 + 100000 - source->workload.c_item) % 100000;
        customer_bits += (uint64_t)__builtin_popcount(customer & 7);
        item_bits += (uint64_t)__builtin_popcount(item & 7);
    }
    assert_percent(customer_bits, 3 * DRAWS, 75, 0.3f);
    assert_percent(item_bits, 3 * DRAWS, 75, 0.3f);
}

static void payments_follow_clause_2_5_1(void **state)
{
    struct source *source = *state;
    const struct payment_input *payment = &source->drawn.input.payment;
    uint64_t districts[11] = {0}, warehouses[WAREHOUSES + 1] = {0};
    uint64_t other_district = 0, remote_by_name = 0, sum_cents = 0;
    for (size_t n = 0; n < DRAWS; n++) {
        draw(source, TRANSACTION_PAYMENT);
        const struct customer_choice *customer = &payment->customer;
        assert_in_range(payment->amount_cents, 100, 500000);
        assert_in_range(payment->d_id, 1, 10);
        assert_in_range(customer->w_id, 1, WAREHOUSES);
        assert_in_range(customer->d_id, 1, 10);
        assert_true(customer->w_id != HOME || customer->d_id == payment->d_id);
        assert_true((customer->c_id == 0) != (customer->c_last[0] == '\0'));
        districts[payment->d_id]++;
        warehouses[customer->w_id]++;
        other_district += customer->d_id != payment->d_id;
        remote_by_name += customer->w_id != HOME && customer->c_id == 0;
        sum_cents += payment->amount_cents;
    }
    const Pb__InputCounts *counts = &source->interval->inputs;
    assert_int_equal(counts->remote_payments, DRAWS - warehouses[HOME]);
    assert_percent(counts->remote_payments, DRAWS, 15, 0.35f);
    assert_percent(counts->payments_by_name, DRAWS, 60, 0.45f);
    assert_percent(remote_by_name, counts->remote_payments, 60, 1.2f);
    assert_percent(other_district, counts->remote_payments, 90, 0.7f);
    assert_percent(sum_cents, 250050.0 * DRAWS, 100, 0.6f);
    assert_even_over_other_warehouses(warehouses, counts->remote_payments);
    assert_uniform(districts, 1, 10, 0.3f);
}

static void order_status_stays_at_home_and_skews_names_by_c_run(void **state)
{
    struct source *source = *state;
    const struct customer_choice *customer = &source->drawn.input.order_status;
    uint64_t districts[11] = {0}, commonest_name = 0;
    for (size_t n = 0; n < DRAWS; n++) {
        draw(source, TRANSACTION_ORDER_STATUS);
        assert_int_equal(customer->w_id, HOME);
        assert_in_range(customer->d_id, 1, 10);
        districts[customer->d_id]++;
        commonest_name += strcmp(customer->c_last, "PRIPRESOUGHT") == 0; // 255 + 86
    }
    uint64_t by_name = source->interval->inputs.order_statuses_by_name;
    assert_percent(by_name, DRAWS, 60, 0.45f);
    assert_percent(commonest_name, by_name, 100.0f * 6561 / (256 * 1000), 0.2f); // 3^8 pairs
    assert_uniform(districts, 1, 10, 0.3f);
}

static void delivery_and_stock_level_draw_only_a_carrier_and_a_threshold(void **state)
{
    struct source *source = *state;
    uint64_t carriers[11] = {0}, thresholds[21] = {0};
    for (size_t n = 0; n < DRAWS; n++) {
        draw(source, TRANSACTION_DELIVERY);
        assert_in_range(source->drawn.input.delivery.carrier_id, 1, 10);
        carriers[source->drawn.input.delivery.carrier_id]++;
        draw(source, TRANSACTION_STOCK_LEVEL);
        assert_int_equal(source->drawn.input.stock_level.d_id, TERMINAL_DISTRICT);
        assert_in_range(source->drawn.input.stock_level.threshold, 10, 20);
        thresholds[source->drawn.input.stock_level.threshold]++;
    }
    assert_uniform(carriers, 1, 10, 0.3f);
    assert_uniform(thresholds, 10, 20, 0.3f);
}

static void skipped_districts_are_counted(void **state)
{
    struct source *source = *state;
    draw(source, TRANSACTION_DELIVERY);
    source->drawn.output.delivery.o_ids[0] = source->drawn.output.delivery.o_ids[9] = 0;
    transaction_count_inputs(&source->drawn, source->interval);
    assert_int_equal(source->interval->inputs.deliveries_with_skip, 1);
    assert_int_equal(source->interval->inputs.skipped_districts, 2);
}

static void a_single_warehouse_has_nothing_remote(void **state)
{
    struct source *source = *state;
    source->workload.units = 1;
    for (size_t n = 0; n < 10000; n++) {
        transaction_draw(&source->drawn, n % 2 ? TRANSACTION_NEW_ORDER : TRANSACTION_PAYMENT, 1, 1,
                         &source->workload, &source->random);
        transaction_count_inputs(&source->drawn, source->interval);
    }
    assert_int_equal(source->interval->inputs.remote_order_lines, 0);
    assert_int_equal(source->interval->inputs.remote_payments, 0);
}

#define SET_UP(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SET_UP(new_orders_follow_clause_2_4_1),
        SET_UP(customers_and_items_are_skewed_by_the_runs_constants),
        SET_UP(payments_follow_clause_2_5_1),
        SET_UP(order_status_stays_at_home_and_skews_names_by_c_run),
        SET_UP(delivery_and_stock_level_draw_only_a_carrier_and_a_threshold),
        SET_UP(skipped_districts_are_counted),
        SET_UP(a_single_warehouse_has_nothing_remote),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
