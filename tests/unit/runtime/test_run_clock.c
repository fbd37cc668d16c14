// An agent's time in a run against the controller's, when their clocks run at different rates.
#include "agent/runtime/run_clock.h"
#include "common/base/random.h"
#include "controller/fleet/clock_estimate.h"
#include "tests/unit/testing.h"

#include <sys/param.h>

// A monotonic clock may start anywhere; libfaketime's starts in 1970.
#define AGENT_AHEAD_NS (1800000000 * NS_PER_S)
#define DAY_NS (86400 * NS_PER_S)

struct drift {
    int64_t parts_per_million;
    int64_t run_ns;
    int64_t cut_from_ns, cut_until_ns; // no exchange gets through
};

struct errors {
    int64_t true_ns;
    int64_t reported_ns;
};

static int64_t agent_clock_ns(struct drift drift, int64_t controller_ns)
{
    return AGENT_AHEAD_NS + controller_ns + controller_ns / 1000 * drift.parts_per_million / 1000;
}

// One exchange a second. Each way takes up to 2 ms.
static struct errors worst_errors(struct drift drift)
{
    struct random random = {1};
    struct clock_estimate estimate = {0};
    struct run_clock clock = {0};
    struct clock_slew loop = {.moved_until_ns = AGENT_AHEAD_NS};
    int64_t worst_ns = 0;
    for (int64_t sent_ns = 0; sent_ns < drift.run_ns; sent_ns += NS_PER_S) {
        Pb__RoundTrip trip = PB__ROUND_TRIP__INIT;
        trip.sent_ns = agent_clock_ns(drift, sent_ns);
        trip.answered_ns = sent_ns + random_between(&random, 50, 2000) * NS_PER_US;
        int64_t now_ns = trip.answered_ns + random_between(&random, 50, 2000) * NS_PER_US;
        int64_t agent_ns = trip.received_ns = agent_clock_ns(drift, now_ns);
        int64_t shift_ns = clock_slew_toward(&loop, clock.wanted_shift_ns, agent_ns);
        if (clock.has_started)
            worst_ns = MAX(worst_ns, llabs(agent_ns + shift_ns - clock.first_offset_ns - now_ns));
        if (sent_ns >= drift.cut_from_ns && sent_ns < drift.cut_until_ns)
            continue;

        assert_true(clock_estimate_add(&estimate, &trip, now_ns));
        struct clock_mapping mapping = clock_estimate_at(&estimate, now_ns);
        if (!clock.has_started)
            run_clock_start(&clock, mapping.offset_ns, agent_ns);
        run_clock_correct(&clock, mapping.offset_ns, mapping.uncertainty_ns, agent_ns);
    }
    return (struct errors){worst_ns, clock.worst_error_ns};
}

// Left alone, these clocks would end 259 s and 22 minutes apart.
TEST(clocks_stay_together_for_thirty_days)
{
    static const int64_t rates[] = {100, -500};
    for (size_t i = 0; i < sizeof rates / sizeof *rates; i++) {
        struct errors worst = worst_errors((struct drift){rates[i], .run_ns = 30 * DAY_NS});
        assert_in_range(worst.reported_ns, worst.true_ns, 10 * NS_PER_MS);
    }
}

TEST(what_cannot_be_corrected_is_reported)
{
    struct errors cut = worst_errors((struct drift){500, DAY_NS, 100 * NS_PER_S, 1100 * NS_PER_S});
    assert_in_range(cut.true_ns, 495 * NS_PER_MS, 505 * NS_PER_MS);
    assert_in_range(cut.reported_ns, cut.true_ns, 510 * NS_PER_MS);

    struct errors racing = worst_errors((struct drift){11000, .run_ns = 101 * NS_PER_S});
    assert_in_range(racing.true_ns, 995 * NS_PER_MS, 1010 * NS_PER_MS);
    assert_in_range(racing.reported_ns, racing.true_ns, 1015 * NS_PER_MS);
}

TEST(time_never_steps_back_and_a_latency_changes_by_a_thousandth_at_most)
{
    struct random random = {2};
    struct clock_slew slew = {0};
    int64_t now_ns = 0, earlier_ns = 0;
    for (int reading = 0; reading < 100000; reading++) {
        int64_t passed_ns = random_between(&random, 0, reading % 2 ? 100 : 10000000);
        int64_t wanted_ns = random_between(&random, 0, 1) ? DAY_NS : -DAY_NS;
        now_ns += passed_ns;
        int64_t shifted_ns = now_ns + clock_slew_toward(&slew, wanted_ns, now_ns);
        assert_true(shifted_ns >= earlier_ns);
        assert_true(llabs(shifted_ns - earlier_ns - passed_ns) <= passed_ns / 1000 + 1);
        earlier_ns = shifted_ns;
    }
}

TEST(a_clock_that_is_read_very_often_still_slews)
{
    struct clock_slew slew = {0};
    for (int64_t now_ns = 0; now_ns <= NS_PER_MS; now_ns += 40)
        clock_slew_toward(&slew, NS_PER_S, now_ns);
    assert_int_equal(slew.shift_ns, NS_PER_US);
}

TEST(a_following_thread_reads_the_shifted_clock)
{
    static _Atomic int64_t wanted_ns = DAY_NS;
    int64_t began_ns = clock_unshifted_ns();
    clock_follow(&wanted_ns);
    clock_sleep_until(clock_unshifted_ns() + 20 * NS_PER_MS);

    int64_t before_ns = clock_unshifted_ns();
    int64_t shifted_ns = clock_now_ns();
    int64_t after_ns = clock_unshifted_ns();
    assert_in_range(shifted_ns, before_ns + 20 * NS_PER_US,
                    after_ns + (after_ns - began_ns) / 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clocks_stay_together_for_thirty_days),
        cmocka_unit_test(what_cannot_be_corrected_is_reported),
        cmocka_unit_test(time_never_steps_back_and_a_latency_changes_by_a_thousandth_at_most),
        cmocka_unit_test(a_clock_that_is_read_very_often_still_slews),
        cmocka_unit_test(a_following_thread_reads_the_shifted_clock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
