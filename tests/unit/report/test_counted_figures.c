// The figures of runs in which 20 units each do 100 transactions.
#include "controller/report/output.h"
#include "tests/unit/report/invented_run.h"
#include "tests/unit/testing.h"

#include <math.h>

static struct arena arena;
static struct interval *next_second;
static struct summary *summary;
static Pb__Header *header;

static int set_up(void **state)
{
    (void)state;
    next_second = interval_new(TRANSACTION_TYPES, 0);
    header = invent_header(&arena, 2, 0, MAX_PHASE_S * NS_PER_S);
    header->workload->transactions_per_unit = 100;
    summary = NULL;
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    summary_free(summary);
    interval_free(next_second);
    arena_clear(&arena);
    return 0;
}

static void play(uint64_t commits, int64_t last_ending_ms, uint64_t finished_units)
{
    summary = summary ? summary : invent_summary(header);
    invent_commits(&next_second->measured[TRANSACTION_NEW_ORDER], commits, 1000);
    next_second->last_ending_ns = last_ending_ms * NS_PER_MS;
    next_second->finished_units = finished_units;
    add_invented(summary, invent_second(&arena, next_second, summary->order.next_second));
}

static void end_run(bool loses_agent)
{
    add_invented(summary, invent_finish(&arena, 0, NULL, NULL));
    add_invented(summary,
                 loses_agent ? invent_loss(&arena, 1) : invent_finish(&arena, 1, NULL, NULL));
    add_invented(summary, invent_end(&arena));
}

TEST(it_is_measured_to_its_last_ending_and_steady_until_it_thins)
{
    play(900, 999, 0);
    play(800, 1999, 3);
    play(250, 2999, 15);
    next_second->measured[TRANSACTION_PAYMENT].outcomes.failed = 10;
    play(40, 3250, 2);
    play(0, 0, 0); // a loop that closed late
    end_run(false);
    assert_true(summary->complete);
    assert_true(fabs(summary->measured_s - 3.25) < 1e-6 &&
                fabs(summary_tps(summary) - 1990 / 3.25) < 1e-3);
    assert_int_equal(summary->steadiness.seconds, 1);
}

TEST(one_transaction_short_is_incomplete)
{
    play(1999, 400, 19);
    end_run(false);
    assert_false(summary->complete);
}

TEST(a_lost_agent_leaves_it_incomplete_and_ending_with_the_others)
{
    play(900, 999, 0);
    play(500, 1500, 10);
    end_run(true);
    assert_false(summary->complete);
    assert_true(fabs(summary->measured_s - 1.5) < 1e-6);
}

TEST(a_stop_ends_it_at_its_whole_second)
{
    play(900, 999, 0);
    add_invented(summary, invent_stop(&arena, 2 * NS_PER_S));
    play(500, 1500, 0);
    play(0, 0, 0);
    end_run(false);
    assert_false(summary->complete);
    assert_true(summary->measured_s == 2 && summary_tps(summary) == 700);
}

TEST(a_window_keeps_its_own_length)
{
    header->window = message_new(&arena, &pb__window__descriptor);
    header->window->to_s = 1;
    play(1500, 999, 0);
    play(500, 1500, 20);
    end_run(false);
    assert_true(summary->complete && summary->measured_s == 1 && summary_tps(summary) == 1500);
    assert_int_equal(summary->load_end_ns / NS_PER_MS, 1500);
}

TEST(a_rate_was_not_kept_if_the_work_outlasted_its_schedule)
{
    Pb__RateStage stage = PB__RATE_STAGE__INIT;
    stage.from_tps = stage.to_tps = 2000;
    stage.length_ns = header->workload->duration_ns;
    Pb__Rate *rate = header->workload->rate = message_new(&arena, &pb__rate__descriptor);
    rate->n_stages = 1;
    rate->stages = (Pb__RateStage *[]){&stage};
    for (uint64_t overdue = 2; overdue <= 200; overdue *= 100) {
        summary_free(summary);
        summary = NULL;
        next_second->rate.due = next_second->rate.measured_due = 2000;
        play(2000 - overdue, 999, 0);
        next_second->rate.overdue = overdue;
        play(overdue, 1100, 20);
        end_run(false);
        assert_true(summary->complete && summary->offered->waiting == 0);
        assert_int_equal(summary->offered->measured.kept_up, overdue == 2);
        assert_true(offered_tps_in_second(summary, 0) == 2000);
        assert_true(offered_tps_in_second(summary, 1) == 0);
    }
}

TEST(commands_count_with_their_transactions_and_those_beyond_the_limit_are_named)
{
    char *texts[MAX_TIMED_COMMANDS + 3];
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
        texts[i] = arena_format(&arena, "SELECT   %zu;", i);
    Pb__Setting asked = PB__SETTING__INIT;
    asked.name = "report-per-command";
    asked.value = "true";
    header->n_settings = 1;
    header->settings = (Pb__Setting *[]){&asked};
    summary = invent_summary(header);
    Pb__TransactionType *own_type = summary->catalog->types[0], type = *own_type;
    type.n_commands = ARRAY_LENGTH(texts);
    type.commands = texts;
    summary->catalog->types[0] = &type;
    tally_time_commands(&summary->transactions[0].measured, MAX_TIMED_COMMANDS);
    interval_time_commands(next_second, summary->catalog);
    histogram_record_many(&next_second->measured[0].commands_us[1], 777, 2000);
    // The first of these two was open in the measured interval, and the second began after it.
    invent_commits(&next_second->unmeasured[0], 1, 1000);
    histogram_record(&next_second->unmeasured[0].commands_us[1], 888);
    play(2000, 500, 20);
    invent_commits(&next_second->unmeasured[0], 1, 1000);
    histogram_record(&next_second->unmeasured[0].commands_us[1], 999);
    play(0, 0, 0);
    end_run(false);

    const struct spread *times_us = &summary->transactions[0].measured.commands_us[1].spread;
    struct text text = {0};
    FILE *out = open_memstream(&text.bytes, &text.length);
    output_write(&(struct output_settings){.format = FORMAT_TEXT}, summary, NULL, out);
    fclose(out);
    summary->catalog->types[0] = own_type;
    assert_int_equal(times_us->count, 2001);
    assert_int_equal(times_us->max, 888);
    assert_non_null(strstr(text.bytes, "0.777  0.888  SELECT 1;"));
    assert_non_null(strstr(text.bytes, "after number 512, of 515"));
    free(text.bytes);
}

#define COUNTED_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        COUNTED_TEST(it_is_measured_to_its_last_ending_and_steady_until_it_thins),
        COUNTED_TEST(one_transaction_short_is_incomplete),
        COUNTED_TEST(a_lost_agent_leaves_it_incomplete_and_ending_with_the_others),
        COUNTED_TEST(a_stop_ends_it_at_its_whole_second),
        COUNTED_TEST(commands_count_with_their_transactions_and_those_beyond_the_limit_are_named),
        COUNTED_TEST(a_window_keeps_its_own_length),
        COUNTED_TEST(a_rate_was_not_kept_if_the_work_outlasted_its_schedule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
