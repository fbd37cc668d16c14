// Two agents agree on a start with 500 ms of notice, in invented time.
#include "common/base/clock.h"
#include "controller/run/start.h"
#include "tests/unit/testing.h"

static struct start_agreement start;

static void begin(void)
{
    start = (struct start_agreement){
        .agent_count = 2, .notice_ns = 500 * NS_PER_MS, .patience_ns = 20 * NS_PER_S};
    assert_int_equal(start_propose(&start, 0), START_PROPOSE);
}

static enum start_step both_confirm(int64_t first_ms, int64_t second_ms)
{
    assert_int_equal(start_take_confirmation(&start, first_ms * NS_PER_MS, false), START_WAIT);
    return start_take_confirmation(&start, second_ms * NS_PER_MS, false);
}

TEST(an_ordinary_start_keeps_its_first_moment)
{
    begin();
    assert_int_equal(both_confirm(5, 25), START_ORDER);
    assert_int_equal(both_confirm(30, 50), START_AGREED);
    assert_int_equal(start.moment_ns, 500 * NS_PER_MS);
}

TEST(a_stalled_proposal_moves_the_moment)
{
    begin();
    assert_int_equal(both_confirm(5, 4000), START_PROPOSE);
    assert_int_equal(both_confirm(4005, 4025), START_ORDER);
    assert_int_equal(start.moment_ns, 5 * NS_PER_S);
}

TEST(an_order_that_is_unconfirmed_or_late_is_called_off)
{
    begin();
    assert_int_equal(both_confirm(5, 25), START_ORDER);
    assert_int_equal(start.deadline_ns, 500 * NS_PER_MS);
    assert_int_equal(start_take_timeout(&start), START_CALL_OFF);
    assert_int_equal(start_take_confirmation(&start, 501 * NS_PER_MS, true), START_CALL_OFF);
}

TEST(a_lone_agent_starts_soon_and_only_once)
{
    start = (struct start_agreement){.agent_count = 1,
                                     .notice_ns = 500 * NS_PER_MS,
                                     .patience_ns = 20 * NS_PER_S,
                                     .short_notice_ns = 20 * NS_PER_MS,
                                     .may_start_late = true};
    assert_int_equal(start_propose(&start, 0), START_PROPOSE);
    assert_int_equal(start_take_confirmation(&start, NS_PER_MS, false), START_ORDER);
    assert_int_equal(start.moment_ns, 20 * NS_PER_MS);
    assert_true(start.deadline_ns > 20 * NS_PER_S);
    assert_int_equal(start_take_timeout(&start), START_GIVE_UP);
    assert_int_equal(start_take_confirmation(&start, 25 * NS_PER_MS, true), START_AGREED);
}

TEST(a_lone_local_agent_gets_its_order_without_a_proposal)
{
    start = (struct start_agreement){.agent_count = 1,
                                     .notice_ns = 500 * NS_PER_MS,
                                     .patience_ns = 20 * NS_PER_S,
                                     .short_notice_ns = 20 * NS_PER_MS,
                                     .may_start_late = true,
                                     .skips_proposal = true};
    assert_int_equal(start_propose(&start, 0), START_ORDER);
    assert_int_equal(start.moment_ns, 20 * NS_PER_MS);
    assert_int_equal(start.deadline_ns, 20 * NS_PER_S);
    assert_int_equal(start_take_confirmation(&start, 25 * NS_PER_MS, true), START_AGREED);
}

TEST(a_short_first_notice_keeps_the_call_off_and_the_later_notices)
{
    start = (struct start_agreement){
        .agent_count = 2, .notice_ns = 500 * NS_PER_MS, .short_notice_ns = 250 * NS_PER_MS};
    assert_int_equal(start_propose(&start, 0), START_PROPOSE);
    assert_int_equal(start.moment_ns, 250 * NS_PER_MS);
    assert_int_equal(both_confirm(5, 100), START_PROPOSE);
    assert_int_equal(start.moment_ns, 1100 * NS_PER_MS);
    assert_int_equal(both_confirm(105, 125), START_ORDER);
    assert_int_equal(start_take_timeout(&start), START_CALL_OFF);
}

TEST(the_wait_and_the_proposals_are_bounded)
{
    begin();
    assert_int_equal(start.deadline_ns, 20 * NS_PER_S);
    assert_int_equal(start_take_timeout(&start), START_GIVE_UP);
    for (int64_t round = 1; round <= 8; round++)
        assert_int_equal(both_confirm(round * 9000, round * 9000),
                         round < 8 ? START_PROPOSE : START_GIVE_UP);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_ordinary_start_keeps_its_first_moment),
        cmocka_unit_test(a_stalled_proposal_moves_the_moment),
        cmocka_unit_test(an_order_that_is_unconfirmed_or_late_is_called_off),
        cmocka_unit_test(a_lone_agent_starts_soon_and_only_once),
        cmocka_unit_test(a_lone_local_agent_gets_its_order_without_a_proposal),
        cmocka_unit_test(a_short_first_notice_keeps_the_call_off_and_the_later_notices),
        cmocka_unit_test(the_wait_and_the_proposals_are_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
