#include "controller/study/order.h"
#include "tests/unit/testing.h"

enum {
    MOST = 26
};

TEST(each_variant_runs_once_in_a_round_and_takes_each_place_in_turn)
{
    for (size_t count = 2; count <= MOST; count++) {
        for (size_t first = 0; first < 3 * count; first += count) {
            int places[MOST][MOST] = {0};
            for (size_t round = first; round < first + count; round++) {
                int turns[MOST] = {0};
                for (size_t place = 0; place < count; place++) {
                    size_t variant = study_variant_at(count, round, place);
                    assert_in_range(variant, 0, count - 1);
                    assert_int_equal(turns[variant]++, 0);
                    assert_int_equal(places[variant][place]++, 0);
                }
            }
        }
    }
}

TEST(each_variant_follows_each_other_equally_often)
{
    for (size_t count = 2; count <= MOST; count++) {
        int follows[MOST][MOST] = {0};
        for (size_t round = 0; round < 2 * count; round++) {
            for (size_t place = 1; place < count; place++)
                follows[study_variant_at(count, round, place)]
                       [study_variant_at(count, round, place - 1)]++;
        }
        for (size_t i = 0; i < count * count; i++)
            assert_int_equal(follows[i / count][i % count], i / count == i % count ? 0 : 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_variant_runs_once_in_a_round_and_takes_each_place_in_turn),
        cmocka_unit_test(each_variant_follows_each_other_equally_often),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
