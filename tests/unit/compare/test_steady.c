// The finding `steady`, and its error rates on seeded series.
#include "controller/workloads/workloads.h"
#include "tests/unit/report/invented_run.h"
#include "tests/unit/testing.h"

#include <math.h>

enum {
    TRIALS = 1000
};

struct course {
    uint32_t seconds;
    double per_s;
    double wander;      // as a share of the level
    double correlation; // of the wander, from one second to the next
    double end_level;   // as a share of the start's
    double step_at;     // the share of the run after which it changes at once; 0 for a slope
};

static double normal(struct random *random)
{
    return sqrt(-2 * log(random_fraction(random))) * cos(2 * M_PI * random_fraction(random));
}

static double percent_warned(struct course course)
{
    struct random random = {1};
    int warned = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        struct steadiness steadiness = {0};
        double wander = normal(&random);
        for (uint32_t second = 0; second < course.seconds; second++) {
            double part = (double)second / course.seconds;
            double changed = course.step_at > 0 ? part >= course.step_at : part;
            wander = course.correlation * wander +
                     sqrt(1 - pow(course.correlation, 2)) * normal(&random);
            double mean =
                course.per_s * (1 + (course.end_level - 1) * changed) * exp(course.wander * wander);
            steadiness_add_second(&steadiness,
                                  (uint64_t)fmax(0, round(mean + sqrt(mean) * normal(&random))));
        }
        warned += steadiness_drift(&steadiness).is_trend;
    }
    print_message("%u s at %g, wander %g by %g, ending at %g, step at %g: %.1f%%\n", course.seconds,
                  course.per_s, course.wander, course.correlation, course.end_level, course.step_at,
                  100.0 * warned / TRIALS);
    return 100.0 * warned / TRIALS;
}

TEST(a_steady_series_rarely_warns)
{
    assert_true(percent_warned((struct course){12, 2, 0, 0, 1, 0}) < 1);
    assert_true(percent_warned((struct course){60, 200, 0.2, 0, 1, 0}) < 1);
    assert_true(percent_warned((struct course){300, 200, 0.2, 0.5, 1, 0}) < 1);
    assert_true(percent_warned((struct course){300, 200, 0.1, 0.9, 1, 0}) < 3);
    assert_true(percent_warned((struct course){60, 200, 0.05, 0.9, 1, 0}) < 3);
    assert_true(percent_warned((struct course){1800, 200, 0.1, 0.98, 1, 0}) < 3);
}

TEST(a_slope_or_a_step_warns_if_it_is_large_enough_to_matter)
{
    assert_true(percent_warned((struct course){60, 213, 0.1, 0.5, 0.36, 0}) > 95);
    assert_true(percent_warned((struct course){300, 213, 0.1, 0.9, 0.36, 0.5}) > 95);
    assert_true(percent_warned((struct course){300, 200, 0.05, 0.5, 1.3, 0}) > 95);
    assert_true(percent_warned((struct course){300, 1e6, 0, 0, 0.92, 0.5}) < 0.1);
}

static void assert_steady(uint32_t measured_s, uint64_t late_per_s, const char *status,
                          const char *detail)
{
    enum {
        WARMUP_S = 5
    };
    struct arena arena = {0};
    struct summary *summary =
        invent_summary(invent_header(&arena, 1, WARMUP_S * NS_PER_S, measured_s * NS_PER_S));
    struct interval *interval = interval_new(TRANSACTION_TYPES, 0);
    for (uint32_t second = 0; second < WARMUP_S + measured_s + 3; second++) {
        if (second >= WARMUP_S && second < WARMUP_S + measured_s)
            invent_commits(&interval->measured[TRANSACTION_NEW_ORDER],
                           second < WARMUP_S + measured_s / 2 ? 200 : late_per_s, 1000);
        add_invented(summary, invent_second(&arena, interval, second));
    }
    struct verdict verdict = workload_verdict(summary);
    assert_string_equal(finding_status_name(verdict_finding(&verdict, "steady")->status), status);
    assert_non_null(strstr(verdict_finding(&verdict, "steady")->detail, detail));
    interval_free(interval);
    summary_free(summary);
    arena_clear(&arena);
}

TEST(the_finding_goes_by_the_measured_seconds_alone)
{
    assert_steady(11, 75, "insufficient-data", "12 measured seconds");
    assert_steady(1001, 200, "pass", "12,000 NOPM in the first third of the interval to 12,000");
    assert_steady(1001, 75, "warn",
                  "fell from 12,000 NOPM in the first third of the interval to 4,500");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_steady_series_rarely_warns),
        cmocka_unit_test(a_slope_or_a_step_warns_if_it_is_large_enough_to_matter),
        cmocka_unit_test(the_finding_goes_by_the_measured_seconds_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
