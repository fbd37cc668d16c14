// Outages and stalls, from a picture of an endpoint's service. Each character is 100 ms:
//   s  writes commit      w  writes wait      L  a connection is lost
//   d  dialing            .  nothing to do    U  as w, and a commit is given up as unknown
#include "agent/engine/outage_tracker.h"
#include "agent/engine/recorder.h"
#include "controller/figures/outages.h"
#include "tests/unit/testing.h"

#include <string.h>

#define TENTH_NS (NS_PER_S / 10)

static struct outages outages;

static void take_report(void *context, const Pb__Outage *outage)
{
    outages_add_report(context, outage);
}

static void draw_tenth(struct interval *interval, char what, int tenth)
{
    uint64_t slots = UINT64_C(0x1f) << 5 * tenth;
    struct service_bits *bits = &interval->service[0];
    bits->served |= what == 's' ? slots : 0;
    bits->waited |= strchr("swU", what) ? slots : 0;
    bits->lost |= what == 'L' ? slots : 0;
    bits->dialing |= what == 'd' ? slots : 0;
    interval->measured[0].outcomes.committed += what == 's' ? 200 : 0;
    interval->measured[0].outcomes.unknown += what == 'U';
}

// Each word is a second.
static void play(const char *picture)
{
    outages_fini(&outages);
    outages = (struct outages){0};
    struct outage_tracker tracker = {.report = take_report, .context = &outages};
    struct interval *interval = interval_new(1, 1);
    struct arena arena = {0};
    uint32_t seconds = (uint32_t)(strlen(picture) + 1) / 11;
    for (uint32_t second = 0; second < seconds; second++) {
        interval_reset(interval);
        for (int tenth = 0; tenth < 10; tenth++)
            draw_tenth(interval, picture[11 * second + (uint32_t)tenth], tenth);
        Pb__Interval *message = interval_to_message(interval, second, &arena);
        outage_tracker_add(&tracker, message);
        outages_add_second(&outages, message);
    }
    outage_tracker_finish(&tracker);
    outages_merge(&outages, seconds * NS_PER_S, seconds * NS_PER_S);
    arena_clear(&arena);
    interval_free(interval);
}

static void assert_span(const struct outage *span, int64_t from, int64_t to, bool over)
{
    assert_int_equal(span->start_ns, from * TENTH_NS);
    assert_int_equal(span->end_ns, to * TENTH_NS);
    assert_int_equal(span->over, over);
}

TEST(an_outage_starts_when_writes_first_went_unanswered)
{
    play("ssssssssss sssswwwwww wwwwwwwwww wwLddddddd ddssssssss ssssssssss");
    assert_int_equal(outages.count, 1);
    assert_int_equal(outages.stall_count, 0);
    assert_span(&outages.merged[0], 14, 42, true);
    assert_int_equal(outages.merged[0].recovered_ns, 5 * NS_PER_S);
}

TEST(an_outage_is_not_over_until_a_write_commits)
{
    play("s...s....L d......L.. ..Lddddddd");
    assert_int_equal(outages.count, 1);
    assert_span(&outages.merged[0], 9, 30, false);
}

TEST(time_with_nothing_to_write_does_not_lengthen_an_outage)
{
    play("s...Ld.... .......... ......ws..");
    assert_int_equal(outages.count, 1);
    assert_span(&outages.merged[0], 4, 6, true);
}

TEST(a_pause_of_the_agent_does_not_end_an_outage)
{
    play("sssLdddddd .......... dddddddddd dddddddsss ssssssssss");
    assert_int_equal(outages.count, 1);
    assert_span(&outages.merged[0], 3, 37, true);
}

TEST(a_commit_between_two_losses_does_not_split_an_outage)
{
    play("sssLsLdddd dsssssLsss");
    assert_int_equal(outages.count, 2);
    assert_span(&outages.merged[0], 3, 11, true);
    assert_span(&outages.merged[1], 16, 17, true);
}

TEST(a_stall_is_a_second_or_more_of_waiting)
{
    play("swwwwwwwww s......... ...wwwwwww wwwswwwwww wwwwwwwwww");
    assert_int_equal(outages.count, 0);
    assert_int_equal(outages.stall_count, 2);
    assert_span(&outages.stalls[0], 23, 33, true);
    assert_span(&outages.stalls[1], 34, 50, false);
}

TEST(an_outage_excuses_only_the_casualties_that_fall_in_it)
{
    play("sssULsssss sssswwwwww wwwwwwwwww wwwwwUU...");
    assert_int_equal(outages.explained.unknown, 1);
    assert_int_equal(outages.stall_count, 1);
    assert_span(&outages.stalls[0], 14, 37, false);
}

TEST(a_loss_during_a_lock_excuses_nothing_that_hangs_on_afterwards)
{
    play("ssswwwwwww wwwLdwwwww wwwwwwwwww wwwwwUU...");
    assert_span(&outages.merged[0], 3, 40, false);
    assert_int_equal(outages.explained.unknown, 0);
}

TEST(the_rate_to_recover_leaves_out_stalls)
{
    play("ssssssssss ssssssssss wwwwwwwwww wwwwwwwwww ssssssssss ssssssssss Ldddddddds "
         "s.s.s.ssss ssssssssss");
    assert_int_equal(outages.merged[0].recovered_ns, 8 * NS_PER_S);
}

static void add_second(void *context, const struct interval *interval, uint32_t second,
                       bool measured)
{
    (void)measured;
    ((uint64_t *)context)[second] = interval->service[0].waited;
}

TEST(a_loop_that_was_paused_saw_no_stall)
{
    Pb__Workload workload = PB__WORKLOAD__INIT;
    workload.catalog = &(Pb__Catalog)PB__CATALOG__INIT;
    workload.duration_ns = 60 * NS_PER_S;
    uint64_t waited[4] = {0};
    struct recorder recorder;
    recorder_init(&recorder, &workload, 1,
                  (struct recorder_hooks){NULL, add_second, .context = waited});
    recorder.waiting_endpoints = 1;
    for (int64_t now_ns = 0; now_ns <= NS_PER_S; now_ns += 4 * PROBE_PERIOD_NS) {
        recorder_advance(&recorder, now_ns);
        recorder_probe(&recorder, now_ns);
    }
    recorder_advance(&recorder, 1040 * NS_PER_MS);
    assert_int_equal(waited[0], (UINT64_C(1) << SERVICE_SLOTS) - 1);
    assert_int_equal(recorder.paused_ns, 0);

    recorder_advance(&recorder, 3040 * NS_PER_MS);
    assert_int_equal(waited[1], 0);
    assert_int_equal(recorder.paused_ns, 2 * NS_PER_S - PROBE_PERIOD_NS);
    recorder_fini(&recorder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_outage_starts_when_writes_first_went_unanswered),
        cmocka_unit_test(an_outage_is_not_over_until_a_write_commits),
        cmocka_unit_test(time_with_nothing_to_write_does_not_lengthen_an_outage),
        cmocka_unit_test(a_pause_of_the_agent_does_not_end_an_outage),
        cmocka_unit_test(a_commit_between_two_losses_does_not_split_an_outage),
        cmocka_unit_test(a_stall_is_a_second_or_more_of_waiting),
        cmocka_unit_test(an_outage_excuses_only_the_casualties_that_fall_in_it),
        cmocka_unit_test(a_loss_during_a_lock_excuses_nothing_that_hangs_on_afterwards),
        cmocka_unit_test(the_rate_to_recover_leaves_out_stalls),
        cmocka_unit_test(a_loop_that_was_paused_saw_no_stall),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
