// Seeded series whose seconds are correlated, put through the same estimates as real runs.
#include "common/tpcc/tpcc.h"
#include "controller/compare/batches.h"
#include "controller/workloads/tpcc/rules.h"
#include "tests/unit/testing.h"

#include <math.h>

enum {
    SECONDS = 300,
    TRIALS = 1000,
};

static double normal(struct random *random)
{
    return sqrt(-2 * log(random_fraction(random))) * cos(2 * M_PI * random_fraction(random));
}

struct estimates {
    struct estimate of[2]; // NOPM and New-Order's median
};

// Throughput and latency wander by 5%, each second keeping `correlation` of the one before.
static struct estimates invent_run(struct random *random, double correlation, double speed)
{
    static struct histogram second_us;
    Pb__Workload workload = PB__WORKLOAD__INIT;
    workload.catalog = tpcc_catalog();
    workload.duration_ns = SECONDS * NS_PER_S;
    struct span *whole = span_new(&workload, false, 0, workload.duration_ns);
    whole->seconds = SECONDS;
    struct batches *batches = batches_new(whole);
    struct arena arena = {0};
    double wander = normal(random);
    for (uint32_t second = 0; second < SECONDS; second++) {
        wander = correlation * wander + sqrt(1 - correlation * correlation) * normal(random);
        double pace = speed * exp(0.05 * wander);
        histogram_reset(&second_us);
        for (int order = (int)(30 * pace + random_fraction(random)); order > 0; order--)
            histogram_record(&second_us, (uint64_t)((600 + 400 * random_fraction(random)) / pace));
        Pb__Outcomes outcomes = PB__OUTCOMES__INIT;
        outcomes.committed = second_us.spread.count;
        Pb__Tally tally = PB__TALLY__INIT;
        tally.type = TRANSACTION_NEW_ORDER;
        tally.measured = true;
        tally.outcomes = &outcomes;
        tally.latency_us = histogram_to_message(&second_us, &arena);
        Pb__Interval interval = PB__INTERVAL__INIT;
        interval.second = second;
        interval.n_tallies = 1;
        interval.tallies = (Pb__Tally *[]){&tally};
        span_add_second(whole, &interval);
        batches_add_second(batches, &interval);
    }
    struct figure nopm = {tpcc_workload_rules.throughput, .type = ALL_TYPES};
    struct figure median = {&latency_row, TRANSACTION_NEW_ORDER, .statistic = 50};
    struct estimates estimates = {
        {batches_estimate(batches, nopm), batches_estimate(batches, median)}};
    arena_clear(&arena);
    batches_free(batches);
    span_free(whole);
    return estimates;
}

static bool differs(struct estimate a, struct estimate b)
{
    struct difference difference = difference_between(a, b, CONFIDENCE);
    assert_true(difference.has_interval);
    return difference.low > 0 || difference.high < 0;
}

static void assert_called_different(double correlation, double speed, int least_percent,
                                    int most_percent)
{
    struct random random = {1};
    int called[2] = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        struct estimates a = invent_run(&random, correlation, 1);
        struct estimates b = invent_run(&random, correlation, speed);
        for (size_t figure = 0; figure < 2; figure++)
            called[figure] += differs(a.of[figure], b.of[figure]);
    }
    print_message("correlation %g, speed %g: NOPM %.1f%%, p50 %.1f%%\n", correlation, speed,
                  100.0 * called[0] / TRIALS, 100.0 * called[1] / TRIALS);
    for (size_t figure = 0; figure < 2; figure++)
        assert_in_range(called[figure], least_percent * TRIALS / 100, most_percent * TRIALS / 100);
}

TEST(equal_systems_are_called_different_about_one_time_in_twenty)
{
    assert_called_different(0, 1, 2, 8);
    assert_called_different(0.9, 1, 2, 8);
}

TEST(a_change_of_a_tenth_is_found)
{
    assert_called_different(0.9, 0.9, 95, 100);
}

TEST(three_repeats_keep_the_stated_rate)
{
    struct random random = {2};
    int called = 0;
    for (int trial = 0; trial < 1000; trial++) {
        struct estimate sides[2];
        for (int side = 0; side < 2; side++) {
            double runs[3], sum = 0;
            for (int run = 0; run < 3; run++)
                sum += runs[run] = 100 + 3 * normal(&random);
            sides[side] = estimate_of_mean(sum / 3, runs, 3);
        }
        called += differs(sides[0], sides[1]);
    }
    print_message("three repeats: %.1f%%\n", called / 10.0);
    assert_in_range(called, 20, 70);
}

TEST(students_t_matches_tables_and_closed_forms)
{
    assert_true(fabs(student_t(0.95, 4) - 2.776) < 0.001);
    assert_true(fabs(student_t(0.999, 30) - 3.646) < 0.001);
    assert_true(fabs(student_t(0.95, 1e5) - 1.960) < 0.001);
    for (int nines = 1; nines <= 7; nines++) {
        double within = 1 - pow(0.1, nines);
        assert_true(fabs(student_t(within, 1) / tan(within * M_PI_2) - 1) < 0.01);
        assert_true(fabs(student_t(within, 2) / within / sqrt(2 / (1 - within * within)) - 1) <
                    0.01);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(students_t_matches_tables_and_closed_forms),
        cmocka_unit_test(equal_systems_are_called_different_about_one_time_in_twenty),
        cmocka_unit_test(a_change_of_a_tenth_is_found),
        cmocka_unit_test(three_repeats_keep_the_stated_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
