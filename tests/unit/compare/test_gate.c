// The error rates of --fail-if-worse, over all the figures of seeded comparisons.
#include "common/base/random.h"
#include "controller/compare/judgement.h"
#include "tests/unit/testing.h"

#include <math.h>

enum {
    LATENCIES = 15,
    BATCHES = 8,
    TRIALS = 400,
};

static double normal(struct random *random)
{
    return sqrt(-2 * log(random_fraction(random))) * cos(2 * M_PI * random_fraction(random));
}

// Runs differ by 3%. The batches of a single run show only a tenth of that, unless `honest`.
static struct figure_evidence measure(struct random *random, double level, size_t runs, bool honest)
{
    double parts[BATCHES], sum = 0;
    size_t count = runs > 1 ? runs : BATCHES;
    bool hidden = runs == 1 && !honest;
    level *= hidden ? exp(0.03 * normal(random)) : 1;
    for (size_t i = 0; i < count; i++)
        sum += parts[i] = level * exp((hidden ? 0.003 : 0.03) * normal(random));
    return (struct figure_evidence){estimate_of_mean(sum / (double)count, parts, count), runs,
                                    60.0 * (double)runs};
}

// With a limit of 0% and figures that are independent, which is the worst case.
static double percent_failed(size_t runs_a, size_t runs_b, double rate_of_b)
{
    struct random random = {3};
    int failed = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        bool fails = false;
        for (int figure = 0; figure <= LATENCIES && !fails; figure++) {
            bool is_rate = figure == 0;
            struct figure_evidence a = measure(&random, 1, runs_a, runs_a == runs_b);
            struct figure_evidence b =
                measure(&random, is_rate ? rate_of_b : 1, runs_b, runs_a == runs_b);
            // To save time: no interval is so narrow that a smaller loss could fail.
            double loss = log(b.estimate.value / a.estimate.value) * (is_rate ? -1 : 1);
            if (loss < 1.96 * sqrt(fmin(a.estimate.variance, b.estimate.variance)))
                continue;
            struct judged_change change = judge_change(a, b, is_rate, is_rate ? 1 : LATENCIES);
            assert_int_equal(change.judgement != BETTER && change.judgement != WORSE,
                             change.difference.low <= 0 && change.difference.high >= 0);
            fails = change.judgement == WORSE;
        }
        failed += fails;
    }
    print_message("%zu against %zu runs, rate %g: %.1f%% fail\n", runs_b, runs_a, rate_of_b,
                  100.0 * failed / TRIALS);
    return 100.0 * failed / TRIALS;
}

TEST(equal_systems_rarely_fail)
{
    assert_true(percent_failed(1, 1, 1) < 8);
    assert_true(percent_failed(3, 3, 1) < 8);
    assert_true(percent_failed(1, 3, 1) < 8);
}

TEST(a_real_loss_fails)
{
    assert_true(percent_failed(3, 3, 0.85) > 95);
}

TEST(a_stall_is_called_worse_and_too_few_samples_are_not_judged)
{
    struct figure_evidence calm = {{100, 1e-4, .freedom = 7}, 1, 60},
                           stalled = {{80, 0.04, .freedom = 7}, 1, 60};
    struct judged_change change = judge_change(calm, stalled, true, 1);
    assert_true(change.judgement == WORSE && change.by_noise_of_a && change.difference.high < 0);
    assert_true(fabs(change.difference.change + 0.2) < 1e-9);

    stalled.estimate.freedom = 0;
    change = judge_change(calm, stalled, true, 1);
    assert_string_equal(judgement_name(change.judgement), "not judged");
}

// Latencies of which each may be so many times higher than it seems.
static const char *judged_latency(double a, double room_of_a, double b, double room_of_b)
{
    struct figure_evidence first = {{a, 1e-4, 7, .room_above = room_of_a}, 1, 60};
    struct figure_evidence second = {{b, 1e-4, 7, .room_above = room_of_b}, 1, 60};
    return judgement_name(judge_change(first, second, false, 1).judgement);
}

TEST(a_lower_bound_decides_only_what_any_higher_value_would)
{
    assert_string_equal(judged_latency(100, 0, 50, 0), "better");
    assert_string_equal(judged_latency(100, 0, 50, 0.5), "better");
    assert_string_equal(judged_latency(100, 0, 50, 1.5), "too noisy to tell");
    assert_string_equal(judged_latency(100, 0, 50, INFINITY), "not judged");
    assert_string_equal(judged_latency(100, 0, 100, INFINITY), "not judged");
    assert_string_equal(judged_latency(100, 0, 200, INFINITY), "worse");
    assert_string_equal(judged_latency(100, INFINITY, 50, 0), "better");
    assert_string_equal(judged_latency(100, INFINITY, 200, 0), "not judged");
    assert_string_equal(judged_latency(100, INFINITY, 50, INFINITY), "not judged");
    assert_string_equal(judged_latency(100, INFINITY, 200, INFINITY), "not judged");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_systems_rarely_fail),
        cmocka_unit_test(a_real_loss_fails),
        cmocka_unit_test(a_stall_is_called_worse_and_too_few_samples_are_not_judged),
        cmocka_unit_test(a_lower_bound_decides_only_what_any_higher_value_would),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
