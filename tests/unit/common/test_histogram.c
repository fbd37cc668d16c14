#include "common/base/random.h"
#include "common/measure/histogram.h"
#include "tests/unit/testing.h"

#include <math.h>

enum {
    SAMPLES = 20000
};

static int rising(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static void add_over_the_wire(struct histogram *to, const struct histogram *from)
{
    struct arena arena = {0};
    const Pb__Histogram *message = histogram_to_message(from, &arena);
    assert_true(histogram_message_is_valid(message));
    histogram_add_message(to, message);
    arena_clear(&arena);
}

// The slow agent has a tenth of the samples, so averaging percentiles would be far off.
TEST(merged_percentiles_are_those_of_the_pooled_samples)
{
    static struct histogram fast, slow, merged;
    static uint64_t pooled[SAMPLES];
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct random random = {seed};
        histogram_reset(&fast);
        histogram_reset(&slow);
        histogram_reset(&merged);
        uint64_t sum = 0;
        for (size_t i = 0; i < SAMPLES; i++) {
            bool is_slow = i % 10 == 0;
            pooled[i] = (uint64_t)(-log(random_fraction(&random)) * (is_slow ? 9e5 : 2e3));
            histogram_record(is_slow ? &slow : &fast, pooled[i]);
            sum += pooled[i];
        }
        add_over_the_wire(&merged, &fast);
        add_over_the_wire(&merged, &slow);
        qsort(pooled, SAMPLES, sizeof *pooled, rising);

        static const uint64_t per_10000[] = {1, 5000, 9000, 9500, 9900, 9990, 9999, 10000};
        for (size_t i = 0; i < ARRAY_LENGTH(per_10000); i++) {
            uint64_t exact = pooled[SAMPLES * per_10000[i] / 10000 - 1];
            assert_in_range(histogram_percentile(&merged, (double)per_10000[i] / 100), exact,
                            exact + exact / 1000);
        }
        assert_int_equal(merged.spread.sum, sum);
        assert_int_equal(merged.spread.min, pooled[0]);
        assert_int_equal(merged.spread.max, pooled[SAMPLES - 1]);
    }
}

TEST(a_latency_beyond_the_range_is_counted_and_is_the_maximum)
{
    static struct histogram recorded, merged;
    histogram_record(&recorded, 5);
    histogram_record(&recorded, 7 * HISTOGRAM_HIGHEST_US);
    add_over_the_wire(&merged, &recorded);
    assert_int_equal(merged.spread.count, 2);
    assert_int_equal(histogram_percentile(&merged, 50), 5);
    assert_int_equal(histogram_percentile(&merged, 99), 7 * HISTOGRAM_HIGHEST_US);
}

TEST(the_payload_is_hdrhistograms_and_any_other_is_refused)
{
    static struct histogram histogram;
    static const uint64_t values[] = {1, 1, 5, 2048, 1000000};
    static const uint8_t payload[] = {1, 4, 5, 2, 0xf3, 0x1f, 2, 0xbf, 0x8e, 1, 2};
    for (size_t i = 0; i < ARRAY_LENGTH(values); i++)
        histogram_record(&histogram, values[i]);
    struct arena arena = {0};
    Pb__Histogram *message = histogram_to_message(&histogram, &arena);
    assert_int_equal(message->counts.len, sizeof payload);
    assert_memory_equal(message->counts.data, payload, sizeof payload);

    for (message->counts.len = 0; message->counts.len < sizeof payload; message->counts.len++)
        assert_false(histogram_message_is_valid(message));
    message->max *= 2;
    assert_false(histogram_message_is_valid(message));
    arena_clear(&arena);
}

static void the_mean_holds_where_the_sum_passes_64_bits(void **state)
{
    (void)state;
    static struct histogram ages, merged;
    histogram_record_many(&ages, 1000000000, 50000000000);
    histogram_record_many(&ages, 3000000000, 50000000000);
    add_over_the_wire(&merged, &ages);
    add_over_the_wire(&merged, &ages);
    assert_true(fabs(spread_mean(&merged.spread) - 2e9) < 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merged_percentiles_are_those_of_the_pooled_samples),
        cmocka_unit_test(a_latency_beyond_the_range_is_counted_and_is_the_maximum),
        cmocka_unit_test(the_payload_is_hdrhistograms_and_any_other_is_refused),
        cmocka_unit_test(the_mean_holds_where_the_sum_passes_64_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
