// A load's schedule, in invented time.
#include "common/base/clock.h"
#include "common/base/random.h"
#include "controller/fleet/task_queue.h"
#include "tests/unit/testing.h"

#define RETRY_FOR_NS (60 * NS_PER_S)

// Slot i starts on agent i.
static struct task_queue *begin(size_t slots, uint64_t jobs)
{
    struct task_queue *queue = task_queue_new((size_t[]){0, 1, 2, 3}, slots, slots, RETRY_FOR_NS);
    task_queue_begin(queue, jobs);
    return queue;
}

static struct assignment assign(struct task_queue *queue, int64_t now_ns)
{
    struct assignment next;
    assert_true(task_queue_assign(queue, now_ns, &next));
    return next;
}

TEST(a_failing_slot_backs_off_changes_route_and_gives_up_at_the_retry_time)
{
    static const int64_t rests_ms[] = {100, 200, 400, 800, 1600, 3200};
    struct task_queue *queue = begin(1, 2);
    int64_t now_ns = 0;
    for (size_t round = 0; now_ns < RETRY_FOR_NS; round++) {
        struct assignment next = assign(queue, now_ns);
        assert_int_equal(next.job, 0);
        assert_int_equal(next.route, round);
        assert_true(task_queue_fail(queue, 0, now_ns));
        now_ns += rests_ms[round < 5 ? round : 5] * NS_PER_MS;
        assert_int_equal(task_queue_wake_ns(queue), now_ns);
        assert_false(task_queue_assign(queue, now_ns - 1, &next));
    }
    assert_false(task_queue_fail(queue, assign(queue, now_ns).slot, now_ns));
    task_queue_free(queue);
}

TEST(a_success_or_a_postponement_restarts_the_retry_time)
{
    struct task_queue *queue = begin(2, 2);
    assign(queue, 0);
    assign(queue, 0);
    assert_true(task_queue_fail(queue, 0, 0));
    task_queue_succeed(queue, 1, NS_PER_S);
    assert_int_equal(assign(queue, RETRY_FOR_NS).slot, 1); // the one that has not failed
    assert_true(task_queue_fail(queue, 1, RETRY_FOR_NS));
    task_queue_postpone(queue, assign(queue, 2 * RETRY_FOR_NS).slot);
    assert_true(task_queue_fail(queue, assign(queue, 2 * RETRY_FOR_NS).slot, 2 * RETRY_FOR_NS));
    assert_false(task_queue_fail(queue, assign(queue, 3 * RETRY_FOR_NS).slot, 3 * RETRY_FOR_NS));
    task_queue_free(queue);
}

TEST(a_job_that_always_fails_late_is_tried_four_times)
{
    struct task_queue *queue = begin(1, 1);
    for (int64_t attempt = 1; attempt <= 4; attempt++) {
        assign(queue, 3 * attempt * RETRY_FOR_NS);
        assert_int_equal(task_queue_fail(queue, 0, (3 * attempt + 2) * RETRY_FOR_NS), attempt < 4);
    }
    task_queue_free(queue);
}

TEST(every_job_succeeds_once_through_failures_and_lost_agents)
{
    enum {
        SLOTS = 4,
        JOBS = 3000
    };
    struct random random = {1};
    struct task_queue *queue = begin(SLOTS, JOBS);
    struct assignment held[SLOTS] = {0};
    bool busy[SLOTS] = {0};
    unsigned successes[JOBS] = {0};
    size_t lost = 0; // the agents below this number
    for (int64_t step = 1; !task_queue_is_finished(queue); step++) {
        assert_true(step < INT64_C(10) * JOBS);
        for (struct assignment next; task_queue_assign(queue, step * NS_PER_S, &next);) {
            assert_false(busy[next.slot]);
            assert_in_range(next.agent, lost, SLOTS - 1);
            held[next.slot] = next;
            busy[next.slot] = true;
        }
        if (step % 500 == 0 && lost < SLOTS - 1) {
            for (size_t slot = 0; slot < SLOTS; slot++)
                busy[slot] &= held[slot].agent != lost;
            assert_true(task_queue_lose_agent(queue, lost++));
        }
        size_t slot = random_between(&random, 0, SLOTS - 1);
        if (busy[slot] && random_fraction(&random) < 0.2) {
            assert_true(task_queue_fail(queue, slot, step * NS_PER_S));
        } else if (busy[slot]) {
            task_queue_succeed(queue, slot, step * NS_PER_S);
            successes[held[slot].job]++;
        }
        busy[slot] = false;
    }
    for (size_t job = 0; job < JOBS; job++)
        assert_int_equal(successes[job], 1);
    assert_int_equal(task_queue_wake_ns(queue), INT64_MAX);
    assert_false(task_queue_lose_agent(queue, SLOTS - 1));
    task_queue_free(queue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failing_slot_backs_off_changes_route_and_gives_up_at_the_retry_time),
        cmocka_unit_test(a_success_or_a_postponement_restarts_the_retry_time),
        cmocka_unit_test(a_job_that_always_fails_late_is_tried_four_times),
        cmocka_unit_test(every_job_succeeds_once_through_failures_and_lost_agents),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
