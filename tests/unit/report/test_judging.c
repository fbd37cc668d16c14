#include "common/base/clock.h"
#include "common/base/random.h"
#include "controller/figures/outages.h"
#include "controller/verdict/significance.h"
#include "tests/unit/testing.h"

static enum finding_status judge_rollbacks(struct random *random, uint64_t orders, uint32_t one_in)
{
    uint64_t rollbacks = 0;
    for (uint64_t i = 0; i < orders; i++)
        rollbacks += random_between(random, 1, one_in) == 1;
    return significance_of_share(rollbacks, orders, (struct allowed){0.9, 1.1, 1});
}

TEST(chance_does_not_fail_a_true_driver_and_a_false_one_is_caught)
{
    struct random random = {1};
    for (uint64_t orders = 1; orders < 300000; orders += 1 + orders / 20)
        assert_int_not_equal(judge_rollbacks(&random, orders, 100), FINDING_FAIL);
    assert_int_equal(judge_rollbacks(&random, 20, 50), FINDING_INSUFFICIENT_DATA);
    assert_int_equal(judge_rollbacks(&random, 20000, 50), FINDING_FAIL);
    assert_int_equal(judge_rollbacks(&random, 1000000, 100), FINDING_PASS);
}

static void report(struct outages *outages, uint32_t agent, int64_t start_s, int64_t end_s)
{
    Pb__Outage outage = PB__OUTAGE__INIT;
    outage.agent = agent;
    outage.start_ns = start_s * NS_PER_S;
    outages_add_report(outages, &outage);
    outage.end_ns = end_s * NS_PER_S;
    outage.over = end_s > 0;
    outages_add_report(outages, &outage);
}

TEST(outages_merge_across_the_fleet_and_recovery_is_timed)
{
    struct outages outages = {0};
    report(&outages, 1, 11, 14);
    report(&outages, 0, 10, 13);
    report(&outages, 0, 25, 0);
    for (int second = 0; second < 30; second++) {
        Pb__Outcomes outcomes = PB__OUTCOMES__INIT;
        outcomes.committed = second < 10 || second >= 18 ? 2000 : second < 14 ? 0 : 900;
        Pb__Tally tally = PB__TALLY__INIT;
        tally.outcomes = &outcomes;
        Pb__Interval interval = PB__INTERVAL__INIT;
        interval.n_tallies = 1;
        interval.tallies = (Pb__Tally *[]){&tally};
        outages_add_second(&outages, &interval);
    }
    outages_merge(&outages, 30 * NS_PER_S, 30 * NS_PER_S);

    assert_int_equal(outages.count, 2);
    const struct outage *first = &outages.merged[0];
    assert_int_equal(first->start_ns, 10 * NS_PER_S);
    assert_int_equal(first->end_ns, 14 * NS_PER_S);
    assert_int_equal(first->recovered_ns, 18 * NS_PER_S);
    assert_int_equal(first->agent_count, 2);
    assert_false(first[1].over || first[1].recovered);
    outages_fini(&outages);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chance_does_not_fail_a_true_driver_and_a_false_one_is_caught),
        cmocka_unit_test(outages_merge_across_the_fleet_and_recovery_is_timed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
