// The sample of commits against the lags of all of them, in invented time.
#include "agent/engine/commit_sample.h"
#include "agent/engine/wal_position.h"
#include "common/base/clock.h"
#include "tests/unit/testing.h"

#include <math.h>

enum {
    CAPACITY = 500
};

static struct sampled_commit room[CAPACITY], looked_for[CAPACITY];
static struct commit_sampler sampler;
static struct unseen_commits unseen;
static struct replica_lags lags;
static uint64_t sampled;

static int begin(void **state)
{
    (void)state;
    sampler = (struct commit_sampler){.random = {1}, .samples_per_s = 50};
    unseen = (struct unseen_commits){.random = {2}, .capacity = CAPACITY, .commits = room};
    sampled = 0;
    return 0;
}

static int end(void **state)
{
    (void)state;
    replica_lags_reset(&lags);
    return 0;
}

static void commit_at(int64_t now_ns)
{
    struct sampled_commit commit = {.committed_ns = now_ns, .is_marked = true};
    commit.commits = commit_sampler_draw(&sampler, now_ns);
    if (commit.commits == 0)
        return;
    commit.number = sampled++;
    unseen_commits_add(&unseen, &commit);
    assert_true(unseen.count <= CAPACITY);
}

static void show_all(int64_t now_ns)
{
    size_t count = unseen.count;
    for (size_t i = 0; i < count; i++) {
        looked_for[i] = room[i];
        looked_for[i].sight = COMMIT_SEEN;
    }
    unseen_commits_mark_seen(&unseen, looked_for, count, now_ns, &lags);
}

static double commits_slower_than(double lag_s)
{
    double commits = 0;
    for (size_t i = 0; i < lags.count; i++)
        if ((double)lags.samples[i].lag_us > lag_s * 1e6)
            commits += (double)lags.samples[i].commits;
    return commits;
}

static void assert_near(double value, double wanted, double share)
{
    if (fabs(value - wanted) > share * wanted)
        fail_msg("%g is not within %g of %g", value, share, wanted);
}

TEST(few_commits_are_all_followed)
{
    for (int64_t ms = 0; ms < 10000; ms += 25) {
        commit_at(ms * NS_PER_MS);
        show_all((ms + 7) * NS_PER_MS);
    }
    assert_int_equal(lags.count, 400);
    assert_int_equal(commits_slower_than(0.0069), 400);
    assert_int_equal(commits_slower_than(0.0071), 0);
}

// 100 s at 10,000 a second; in ten of them 1,000 a second, of which the replica shows none.
TEST(a_stall_in_a_quiet_time_counts_by_its_commits)
{
    for (int64_t us = 0; us < 100000000; us += 100) {
        bool is_stalled = us >= 40000000 && us < 50000000;
        if (!is_stalled || us % 1000 == 0)
            commit_at(us * NS_PER_US);
        if (!is_stalled)
            show_all((us + 50) * NS_PER_US);
    }
    assert_near(commits_slower_than(0), 910000, 0.05);
    assert_near(commits_slower_than(0.001), 10000, 0.2);
    assert_near(commits_slower_than(5), 5000, 0.2);
    assert_near((double)sampled, 5000, 0.15);
}

TEST(a_dead_replica_keeps_the_ages_of_an_hour_in_bounded_memory)
{
    for (int64_t ms = 0; ms < 3600000; ms += 20)
        commit_at(ms * NS_PER_MS);
    unseen_commits_give_up(&unseen, 3600 * NS_PER_S, &lags);
    assert_int_equal(commits_slower_than(0), 180000);
    assert_near(commits_slower_than(1800), 90000, 0.02);
    assert_near(commits_slower_than(3240), 18000, 0.1);
    for (size_t i = 0; i < lags.count; i++)
        assert_true(lags.samples[i].unseen);
}

TEST(a_lost_commit_counts_by_its_age_and_does_not_slow_the_looks)
{
    for (int64_t s = 0; s < 3; s++)
        commit_at(s * NS_PER_S);
    memcpy(looked_for, room, 3 * sizeof *room);
    looked_for[1].sight = COMMIT_REPLACED;
    looked_for[2].sight = COMMIT_SEEN;
    commit_at(9 * NS_PER_S); // during the look
    assert_int_equal(unseen_commits_pause_ns(&unseen, 9 * NS_PER_S), 50 * NS_PER_MS);
    unseen_commits_mark_seen(&unseen, looked_for, 3, 9 * NS_PER_S, &lags);
    assert_int_equal(lags.count, 2);
    assert_true(lags.samples[0].unseen);
    assert_int_equal(lags.samples[0].lag_us, 8000000);
    assert_false(lags.samples[1].unseen);
    assert_int_equal(lags.samples[1].lag_us, 7000000);
    assert_int_equal(unseen.count, 2);
    assert_int_equal(unseen_commits_pause_ns(&unseen, 9 * NS_PER_S), 2 * NS_PER_MS);
    assert_int_equal(unseen_commits_pause_ns(&unseen, 9200 * NS_PER_MS), 10 * NS_PER_MS);
}

TEST(a_commit_without_a_position_claims_no_age)
{
    unseen_commits_add(&unseen, &(struct sampled_commit){.commits = 1});
    unseen_commits_give_up(&unseen, NS_PER_S, &lags);
    assert_true(lags.samples[0].unseen);
    assert_int_equal(lags.samples[0].lag_us, 0);
}

TEST(only_commits_whose_position_is_overdue_are_given_up)
{
    commit_at(0);
    for (int64_t s = 1; s < 4; s += 2)
        unseen_commits_add(&unseen,
                           &(struct sampled_commit){.committed_ns = s * NS_PER_S, .commits = 1});
    unseen_commits_give_up_unmarked(&unseen, 2 * NS_PER_S, &lags);
    assert_int_equal(lags.count, 1);
    assert_true(lags.samples[0].unseen);
    assert_int_equal(lags.samples[0].committed_at_us, 1000000);
    assert_int_equal(lags.samples[0].lag_us, 0);
    assert_int_equal(unseen.count, 2);
    assert_int_equal(unseen.commits[1].committed_ns, 3 * NS_PER_S);
}

TEST(an_insert_position_after_a_header_steps_back)
{
    const int64_t page = 8192, segment = 16 << 20;
    assert_int_equal(wal_end_of_last_record(segment + 40, page, segment), segment);
    assert_int_equal(wal_end_of_last_record(page + 24, page, segment), page);
    assert_int_equal(wal_end_of_last_record(page + 40, page, segment), page + 40);
}

TEST(a_position_is_read_after_the_commit_and_a_lazy_one_is_lowered_once_flushed)
{
    struct sampled_commit durable = {.committed_ns = 100}, lazy = durable;
    struct wal_reading reading = {
        .asked_ns = 99, .flushed = 10, .inserted = 30, .flush_lag_ns = 600};
    wal_mark_commit(&durable, &reading);
    assert_false(durable.is_marked);
    reading.asked_ns = 100;
    wal_mark_commit(&durable, &reading);
    assert_int_equal(durable.position, 10);
    assert_int_equal(wal_reading_due_ns(&durable), INT64_MAX);

    reading.commits_lazily = true;
    wal_mark_commit(&lazy, &reading);
    reading.asked_ns = 699;
    wal_mark_commit(&lazy, &reading);
    assert_int_equal(lazy.position, 30);
    reading.asked_ns = 700;
    reading.flushed = 20;
    wal_mark_commit(&lazy, &reading);
    assert_int_equal(lazy.position, 20);
    assert_int_equal(wal_reading_due_ns(&lazy), INT64_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(few_commits_are_all_followed, begin, end),
        cmocka_unit_test_setup_teardown(a_stall_in_a_quiet_time_counts_by_its_commits, begin, end),
        cmocka_unit_test_setup_teardown(a_dead_replica_keeps_the_ages_of_an_hour_in_bounded_memory,
                                        begin, end),
        cmocka_unit_test_setup_teardown(only_commits_whose_position_is_overdue_are_given_up, begin,
                                        end),
        cmocka_unit_test_setup_teardown(a_lost_commit_counts_by_its_age_and_does_not_slow_the_looks,
                                        begin, end),
        cmocka_unit_test_setup_teardown(a_commit_without_a_position_claims_no_age, begin, end),
        cmocka_unit_test_setup_teardown(an_insert_position_after_a_header_steps_back, begin, end),
        cmocka_unit_test_setup_teardown(
            a_position_is_read_after_the_commit_and_a_lazy_one_is_lowered_once_flushed, begin, end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
