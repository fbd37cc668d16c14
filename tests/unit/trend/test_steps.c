// Lasting changes and the newest run's judgement, on seeded histories. The rates that it prints
// are those in docs/reference/statistics.md.
#include "common/base/random.h"
#include "controller/trend/steps.h"
#include "tests/unit/testing.h"

#include <math.h>

enum {
    FIGURES = 16, // of TPC-C
    LONGEST = 1000,
};

enum noise {
    NORMAL,    // 2%
    SKEWED,    // an exponential tail of 10% on the logarithm
    SPIKY,     // 2%, and one run in twenty takes up to five times as long
    QUANTISED, // whole microseconds, most of them the same
    IDENTICAL,
    NOISES,
};

static int effort = 1; // the first argument: so many times as many steady histories
static uint64_t seed;  // the second
static double values[LONGEST];
static struct lasting_step steps[LONGEST];

static double draw(struct random *random, enum noise noise)
{
    double exponential = -log(random_fraction(random));
    double normal = sqrt(2 * exponential) * cos(2 * M_PI * random_fraction(random));
    switch (noise) {
    case SKEWED:
        return 5000 * exp(0.1 * exponential);
    case SPIKY:
        return 5000 * exp(0.02 * normal) *
               (random_fraction(random) < 0.05 ? 1 + 4 * random_fraction(random) : 1);
    case QUANTISED:
        return round(20.3 * exp(0.02 * normal));
    case IDENTICAL:
        return 5000;
    default:
        return 5000 * exp(0.02 * normal);
    }
}

// The values from `from` up to `to` are multiplied by `factor`.
static struct figure_history invent(struct random *random, enum noise noise, size_t count,
                                    size_t from, size_t to, double factor)
{
    for (size_t i = 0; i < count; i++)
        values[i] = draw(random, noise) * (i >= from && i < to ? factor : 1);
    return (struct figure_history){values, count, 1};
}

static double false_alarm_percent(enum noise noise, size_t count, int histories)
{
    struct random random = random_stream(seed + count, noise);
    int alarms = 0;
    for (int i = 0; i < histories; i++) {
        size_t found = 0;
        for (int figure = 0; figure < FIGURES; figure++)
            found += steps_find(invent(&random, noise, count, 0, 0, 1), FIGURES, steps);
        alarms += found > 0;
    }
    return 100.0 * alarms / histories;
}

TEST(a_steady_history_seldom_shows_a_change_in_any_figure)
{
    int too_high = 0;
    for (enum noise noise = NORMAL; noise < NOISES; noise++) {
        double of_short = false_alarm_percent(noise, 30, 200 * effort);
        double of_long = false_alarm_percent(noise, LONGEST, 20 * effort);
        print_message("noise %d: %.1f%% of 30 results, %.1f%% of 1,000\n", noise, of_short,
                      of_long);
        // 5%, and two standard errors of so many histories.
        too_high += of_short > 5 + 3.1 / sqrt(effort) || of_long > 5 + 9.8 / sqrt(effort);
    }
    assert_int_equal(too_high, 0);
}

static double placed_percent(size_t count, size_t from, size_t to)
{
    enum {
        HISTORIES = 100
    };
    struct random random = random_stream(seed + from, to);
    int placed = 0;
    for (int i = 0; i < HISTORIES; i++) {
        size_t found = steps_find(invent(&random, NORMAL, count, from, to, 0.9), FIGURES, steps);
        placed += found == (to < count ? 2 : 1) && steps[0].first == from &&
                  (to == count || steps[1].first == to) &&
                  fabs(steps[0].after / steps[0].before - 0.9) < 0.04;
    }
    print_message("10%% from %zu to %zu of %zu: %.1f%% placed\n", from, to, count,
                  100.0 * placed / HISTORIES);
    return 100.0 * placed / HISTORIES;
}

TEST(a_step_of_a_tenth_is_found_at_its_first_run)
{
    assert_true(placed_percent(30, 15, 30) >= 95);
    assert_true(placed_percent(30, 27, 30) >= 85);
    assert_true(placed_percent(30, 10, 18) >= 90);
    assert_true(placed_percent(LONGEST, 700, LONGEST) >= 95);
    assert_true(placed_percent(LONGEST, 500, 510) >= 90);
}

TEST(one_or_two_odd_runs_are_no_lasting_change)
{
    struct random random = {1};
    for (size_t length = 1; length < LASTING_RUNS; length++)
        for (size_t at = 0; at + length <= 30; at++)
            for (enum noise noise = NORMAL; noise < NOISES; noise += IDENTICAL)
                assert_int_equal(
                    steps_find(invent(&random, noise, 30, at, at + length, 0.5), FIGURES, steps),
                    0);
}

static double failing_percent(size_t steady, size_t worse, double limit_percent)
{
    enum {
        HISTORIES = 400
    };
    struct random random = random_stream(seed + steady, worse);
    int failed = 0;
    for (int i = 0; i < HISTORIES; i++) {
        struct judged_newest newest =
            steps_judge_newest(invent(&random, NORMAL, steady + worse, steady, steady + worse, 0.9),
                               0, true, 1, FIGURES);
        failed += newest.judged.judgement == WORSE &&
                  -100 * newest.judged.difference.change > limit_percent;
    }
    print_message("%zu steady and %zu worse runs, limit %g%%: %.1f%% fail\n", steady, worse,
                  limit_percent, 100.0 * failed / HISTORIES);
    return 100.0 * failed / HISTORIES;
}

TEST(a_regression_fails_every_night)
{
    assert_true(failing_percent(30, 0, 0) <= 5);
    assert_true(failing_percent(30, 0, 5) <= 2);
    for (size_t night = 1; night <= 64; night *= 2)
        assert_true(failing_percent(30, night, 5) >= 93);
    assert_true(failing_percent(LASTING_RUNS - 1, 1, 0) == 0);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        effort = (int)strtol(argv[1], NULL, 10);
    if (argc > 2)
        seed = strtoull(argv[2], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_steady_history_seldom_shows_a_change_in_any_figure),
        cmocka_unit_test(a_step_of_a_tenth_is_found_at_its_first_run),
        cmocka_unit_test(one_or_two_odd_runs_are_no_lasting_change),
        cmocka_unit_test(a_regression_fails_every_night),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
