// What a person sees of a run with a rate. The expected figures were worked out by hand.
#include "controller/journal/journal.h"
#include "controller/live/run_progress.h"
#include "controller/report/output.h"
#include "tests/unit/report/invented_run.h"
#include "tests/unit/testing.h"

#include <unistd.h>

static struct arena arena;
static struct interval *next_second;
static uint32_t seconds_played;
static char *folder;
static struct journal_writer *journal;
static struct summary *summary;

static void append(const Pb__Record *record)
{
    assert_true(journal_append(journal, record, &(struct error){0}));
}

static Pb__RateStage *stage_of(double from_tps, double to_tps, int64_t length_s)
{
    Pb__RateStage *stage = message_new(&arena, &pb__rate_stage__descriptor);
    stage->from_tps = from_tps;
    stage->to_tps = to_tps;
    stage->length_ns = length_s * NS_PER_S;
    return stage;
}

// After 2 s of warm-up. Without `second` the rate is a plain one.
static void begin_with_connections(Pb__RateStage *first, Pb__RateStage *second, int64_t limit_ms,
                                   uint32_t connections)
{
    Pb__Record record = PB__RECORD__INIT;
    record.kind_case = PB__RECORD__KIND_HEADER;
    record.header =
        invent_header(&arena, 1, 2 * NS_PER_S, first->length_ns + (second ? second->length_ns : 0));
    Pb__Rate rate = PB__RATE__INIT;
    rate.is_staged = second != NULL;
    rate.n_stages = second ? 2 : 1;
    rate.stages = (Pb__RateStage *[]){first, second};
    Pb__Workload *workload = record.header->workload;
    workload->rate = &rate;
    workload->wait_scale = 0;
    workload->simulated = true;
    workload->latency_limit_ns = limit_ms * NS_PER_MS;
    record.header->connections = connections;
    append(&record);
}

static void begin(Pb__RateStage *first, Pb__RateStage *second, int64_t limit_ms)
{
    begin_with_connections(first, second, limit_ms, 10);
}

static struct tally *payments(void)
{
    return &(seconds_played < 2 ? next_second->unmeasured
                                : next_second->measured)[TRANSACTION_PAYMENT];
}

static void play(int seconds, uint64_t due, uint64_t completed, uint64_t latency_us)
{
    while (seconds-- > 0) {
        next_second->rate.due = due;
        next_second->rate.measured_due = seconds_played < 2 ? 0 : due;
        invent_commits(payments(), completed, latency_us);
        append(invent_second(&arena, next_second, seconds_played++));
    }
}

static void load(const Pb__Window *window)
{
    struct error error;
    assert_true(journal_close(journal, &error));
    journal = NULL;
    summary = summary_load_window(folder, window, &error);
    assert_non_null(summary);
    assert_null(summary->damage);
}

static void finish_and_load(const Pb__Window *window)
{
    append(invent_finish(&arena, 0, NULL, NULL));
    append(invent_end(&arena));
    load(window);
}

// 100 a second for 4 s, and a ramp to 900 in 4 s, of which the database manages 650 at most.
static void play_ramp(const Pb__Window *window)
{
    begin(stage_of(100, 100, 4), stage_of(100, 900, 4), 0);
    play(6, 100, 100, 900);
    play(1, 200, 200, 1000);
    play(1, 400, 400, 1000);
    play(1, 600, 600, 1600);
    invent_backlog(next_second, TRANSACTION_PAYMENT, 150, 190000);
    play(1, 800, 650, 2000);
    finish_and_load(window);
}

enum view {
    TEXT,
    MARKDOWN,
    PAGE,
    CSV,
    METRICS,
    PROGRESS
};

static void add_to_period(void *period, const Pb__Interval *interval)
{
    span_add_second(period, interval);
}

// The progress line for a period that holds all the seconds so far.
static void describe_progress(const struct run_progress *progress, struct text *line)
{
    struct span *period = span_new(summary->workload, true, 0, seconds_played * NS_PER_S);
    period->is_window = true;
    period->seconds = seconds_played;
    assert_true(summary_visit_seconds(summary, folder, add_to_period, period, &(struct error){0}));
    run_describe_period(progress, period, line);
    span_free(period);
}

// With each run of spaces and line ends as one space. The caller frees it.
static char *render(enum view view)
{
    struct error error;
    struct text text = {0};
    struct run_progress progress = {summary, (seconds_played - 1) * NS_PER_S,
                                    &(Pb__AgentStatus)PB__AGENT_STATUS__INIT,
                                    .reported_seconds = &seconds_played};
    if (view == METRICS || view == PROGRESS) {
        view == METRICS ? metrics_write(&progress, &text) : describe_progress(&progress, &text);
    } else {
        FILE *out = open_memstream(&text.bytes, &text.length);
        struct output_settings settings = {.format = view == TEXT ? FORMAT_TEXT : FORMAT_MARKDOWN,
                                           .verbose = true};
        if (view == PAGE || view == CSV)
            assert_true((view == PAGE ? output_write_page : series_write_csv)(summary, folder, out,
                                                                              &error));
        else
            output_write(&settings, summary, NULL, out);
        fclose(out);
    }
    size_t length = 0;
    for (const char *c = text.bytes; *c; c++)
        if (!strchr(" \n", *c) || (length > 0 && text.bytes[length - 1] != ' '))
            text.bytes[length++] = (char)(*c == '\n' ? ' ' : *c);
    text.bytes[length] = '\0';
    return text.bytes;
}

static void assert_presence(enum view view, const char *words, bool expected)
{
    char *text = render(view);
    if ((strstr(text, words) != NULL) != expected)
        fail_msg("%s \"%s\" in: %.3000s", expected ? "no" : "unwanted", words, text);
    free(text);
}

#define assert_shows(view, words) assert_presence(view, words, true)
#define assert_omits(view, words) assert_presence(view, words, false)

// A row of the CSV ends with five cells of the server, and five for each of three parts of latency.
#define EMPTY_CELLS ",,,,,,,,,,,,,,,,,,,,"

TEST(the_headline_and_the_accounts_give_offered_against_achieved)
{
    play_ramp(NULL);
    assert_shows(TEXT, "300 tps offered, 281.2 achieved");
    assert_shows(TEXT, "2,400 transactions were scheduled and 2,250 completed.");
    assert_shows(TEXT, "2 stages of up to 900 tps with Poisson arrivals");
    assert_shows(TEXT, "Whole run: 2,600 due = 2,450 completed + 0 failed + 0 unknown + "
                       "0 unfinished + 0 skipped + 150 backlog.");
    assert_shows(TEXT, "never run: 150, which had waited 190 ms on average");
    // The mean counts 3.22 s of the completed ones and 28.5 s of the backlog, over 2,400.
    assert_shows(TEXT, "All types 2,250 >13.2 1.60 2.00 >190 >190 >190 >190 ");
    assert_shows(TEXT, "Work was left undone: 150 transactions (6.25%) got no answer");
    assert_shows(TEXT, "transactions came at a set rate");
    assert_omits(TEXT, "npaced");
    assert_omits(TEXT, "efficiency");
}

TEST(each_stage_has_a_row_and_the_ramp_has_a_knee)
{
    play_ramp(NULL);
    assert_shows(TEXT, "1 4s 100 100 900 us 900 us 900 us yes "
                       "2 (100..900) 4s 500 462.5 1.60 ms 2.00 ms >190 ms NO");
    assert_shows(MARKDOWN,
                 "| 2 (100..900) | 4s | 500 | 462.5 | 1.60 ms | 2.00 ms | \\>190 ms | NO");
    // Throughput for each millisecond of the median is 200, 400, 375 and 325.
    assert_shows(TEXT, "The knee of stage 2 is at 400 tps, with p50 1.00 ms");
    assert_shows(PAGE, ">knee 400<");
    assert_shows(PAGE, "650 achieved, 800 offered");
}

TEST(a_window_holds_only_its_own_part_of_a_stage)
{
    Pb__Window window = PB__WINDOW__INIT;
    window.from_s = 7;
    window.to_s = 9;
    play_ramp(&window);
    assert_shows(TEXT, "500 tps offered, 500 achieved");
    assert_shows(TEXT, "kept up 2 (100..900) 2s 500 500 1.60 ms 1.60 ms 1.60 ms yes");
    assert_shows(TEXT, "no knee up to 600 tps");
    assert_omits(TEXT, "lower bound");
}

TEST(the_series_follow_the_schedule)
{
    play_ramp(NULL);
    assert_shows(CSV, "agents_lost,tps,all_mean_us,all_p50_us,all_p90_us,all_p99_us,all_max_us,"
                      "stage,offered_tps,due,skipped,late,backlog,waiting,wal_bytes,"
                      "blocks_read,checkpoints_timed,checkpoints_requested,active_sessions,all_"
                      "database_mean_us,");
    assert_shows(CSV, ",all_connection_wait_max_us 0,");
    assert_shows(CSV, ",100,900,900,900,900,900,,100,100,0,0,0,0" EMPTY_CELLS " 2,");
    assert_shows(CSV, ",100,900,900,900,900,900,1,100,100,0,0,0,0" EMPTY_CELLS " 3,");
    assert_shows(CSV, ",650,2000,2000,2000,2000,2000,2,800,800,0,0,150,0" EMPTY_CELLS " ");
    assert_shows(METRICS, " orderstorm_offered_tps 800 ");
    assert_shows(METRICS, " orderstorm_stage 2 ");
    assert_shows(METRICS, " orderstorm_due_total 2600 ");
    assert_shows(METRICS, "{type=\"payment\",outcome=\"backlog\"} 150 ");
}

TEST(work_that_waits_shows_while_the_run_goes_on)
{
    begin(stage_of(100, 100, 1), stage_of(300, 300, 9), 0);
    play(3, 100, 100, 1000);
    play(2, 300, 200, 2000);
    load(NULL);
    assert_shows(PROGRESS, "stage 2 of 2: 180 tps offered and 140 achieved in the last 5s, "
                           "200 waiting, p99 2.00 ms");
    assert_shows(METRICS, " orderstorm_waiting 200 ");
    assert_shows(CSV, ",2,300,300,0,0,0,100" EMPTY_CELLS " 4,");
    assert_shows(TEXT, "0 backlog + 200 whose end was not recorded.");
}

TEST(skipped_work_makes_percentiles_lower_bounds_though_it_is_younger)
{
    begin(stage_of(100, 100, 1), NULL, 1);
    play(2, 100, 100, 500);
    payments()->outcomes.late = 10;
    invent_skipped(payments(), 80, 1100);
    play(1, 100, 20, 1500);
    finish_and_load(NULL);
    assert_shows(TEXT, "80 transactions (80%) got no answer");
    assert_shows(TEXT, "All types 20 >1.18 >1.10 >1.50 >1.50 >1.50 >1.50 >1.50 ");
    assert_shows(TEXT, "10 of the 20 completed transactions were late (50.0%), and 80 more");
    assert_shows(PAGE, "All types p90</span><strong>&#62;1.50 ms");
    assert_shows(PAGE, "median at least 1.10 ms");
    assert_shows(PROGRESS, "p99 >1.50 ms, 10 late, 80 skipped");
    assert_omits(TEXT, "Stage ");
}

TEST(work_left_behind_makes_percentiles_lower_bounds_though_it_is_younger)
{
    begin(stage_of(100, 100, 1), stage_of(300, 300, 1), 0);
    play(3, 100, 100, 1000);
    invent_backlog(next_second, TRANSACTION_PAYMENT, 100, 1200);
    play(1, 300, 200, 1500);
    finish_and_load(NULL);
    assert_shows(TEXT, "1.00 ms 1.00 ms 1.00 ms yes 2 1s 300 200 1.50 ms >1.50 ms >1.50 ms NO");
    // Over both stages the median is 1.2 ms if the backlog would have ended at once, or else 1.5.
    assert_shows(TEXT, "All types 300 >1.30 >1.20 >1.50 ");
}

// Each takes 2 s, so 200 are under way when the first 4 s at 100 a second end.
static bool keeps_up_with_slow_work(uint32_t connections)
{
    begin_with_connections(stage_of(0, 0, 1), stage_of(100, 100, 4), 0, connections);
    play(3, 0, 0, 0);
    play(2, 100, 0, 0);
    play(2, 100, 100, 2000000);
    load(NULL);
    return summary->offered->stages[1].span.kept_up;
}

TEST(work_under_way_after_a_rise_in_the_rate_is_no_shortfall)
{
    assert_true(keeps_up_with_slow_work(300));
}

TEST(no_more_is_under_way_than_there_are_connections)
{
    assert_false(keeps_up_with_slow_work(100));
}

TEST(a_stage_that_still_serves_an_earlier_one_has_not_kept_up)
{
    begin(stage_of(300, 300, 2), stage_of(20, 20, 2), 0);
    play(2, 300, 300, 1000);
    play(2, 300, 100, 1000);
    play(2, 20, 100, 1000);
    Pb__Window window = PB__WINDOW__INIT;
    window.from_s = 4;
    window.to_s = 6;
    finish_and_load(&window);
    assert_false(summary->offered->stages[0].span.kept_up);
    assert_shows(TEXT, "in stage 2, 240 transactions were still waiting at the end");
}

// The queue that the warm-up leaves is worked off in the first two of four measured seconds.
static void play_after_warm_up_of(uint64_t completed_tps)
{
    begin(stage_of(80, 80, 4), NULL, 0);
    play(2, 80, completed_tps, 1000);
    play(2, 80, 160 - completed_tps, 1000);
    play(2, 80, 80, 1000);
    finish_and_load(NULL);
}

TEST(an_interval_that_began_with_a_backlog_says_so)
{
    play_after_warm_up_of(30);
    assert_true(offered_queue_is_inherited(summary));
    assert_shows(TEXT, "80 tps offered, 105 achieved");
    assert_shows(TEXT, "320 transactions were scheduled and 420 completed. The interval began with "
                       "a backlog of 100.");
    assert_shows(TEXT, "Lengthen --warmup");
    assert_omits(TEXT, "did not keep up");
    assert_omits(TEXT, "--connections");
}

TEST(the_few_that_are_always_under_way_are_no_backlog)
{
    play_after_warm_up_of(79);
    assert_false(offered_queue_is_inherited(summary));
    assert_omits(TEXT, "began with a backlog");
}

// Of the 100 that are due in each second, 30 fail.
static void play_failures(uint64_t completed_tps)
{
    begin(stage_of(100, 100, 4), NULL, 0);
    play(2, 100, 100, 1000);
    for (int second = 0; second < 4; second++) {
        payments()->outcomes.failed = 30;
        play(1, 100, completed_tps, 1000);
    }
    finish_and_load(NULL);
}

TEST(work_that_failed_was_kept_up_with)
{
    play_failures(70);
    assert_true(summary->offered->measured.kept_up);
    assert_shows(TEXT, "100 tps offered, 70 achieved");
    assert_shows(TEXT, "120 transactions failed");
    assert_omits(TEXT, "did not keep up");
}

TEST(failures_do_not_hide_a_real_shortfall)
{
    play_failures(50);
    assert_false(summary->offered->measured.kept_up);
    assert_shows(TEXT, "did not keep up: 320 of the 400 scheduled transactions were run");
}

TEST(an_overloaded_run_gives_one_count_of_what_it_completed)
{
    begin(stage_of(100, 100, 4), NULL, 0);
    play(2, 100, 100, 1000);
    // The first 40 to end did half of their work in the warm-up.
    payments()->crossing_work_ppm = -20 * (int64_t)PPM;
    play(4, 100, 50, 1000);
    finish_and_load(NULL);
    assert_shows(TEXT, "did not keep up: 180 of the 400 scheduled transactions were completed");
    assert_shows(TEXT, "400 transactions were scheduled and 180 completed.");
    assert_shows(TEXT, "The other counts take whole transactions, and come to 200.");
    assert_shows(PAGE, "180 completed of 400 due");
}

TEST(a_window_says_that_the_agents_figures_are_the_runs)
{
    Pb__Window window = PB__WINDOW__INIT;
    window.from_s = 3;
    window.to_s = 5;
    play_ramp(&window);
    assert_shows(TEXT, "cover the run's own measured interval, not the window.");
}

TEST(an_empty_interval_asks_for_a_higher_rate)
{
    begin(stage_of(0.01, 0.01, 1), NULL, 0);
    play(3, 0, 0, 0);
    load(NULL);
    assert_shows(TEXT, "or at a higher --rate");
    assert_omits(TEXT, "more warehouses");
}

TEST(a_stage_that_is_stopped_within_a_second_keeps_its_rate)
{
    begin(stage_of(100, 100, 4), stage_of(200, 200, 4), 0);
    play(3, 100, 100, 1000);
    append(invent_stop(&arena, 3500 * NS_PER_MS));
    play(1, 50, 50, 1000);
    load(NULL);
    assert_int_equal(summary->offered->stage_count, 1);
    assert_float_equal(summary->offered->stages[0].span.tps, 100, 1e-6);
    assert_float_equal(summary->offered->stages[0].span.offered_tps, 100, 1e-6);
}

// An outage takes the first second of a stage, and throughput is at half the offer for two more.
static void assert_recovery_follows_the_offer(uint64_t before_tps, uint64_t after_tps)
{
    begin(stage_of((double)before_tps, (double)before_tps, 2),
          stage_of((double)after_tps, (double)after_tps, 6), 0);
    play(4, before_tps, before_tps, 1000);
    Pb__Record *outage = invent_outage(&arena, 0, 0, true);
    outage->outage->start_ns = 4 * NS_PER_S;
    outage->outage->end_ns = 5 * NS_PER_S;
    play(1, after_tps, 0, 0);
    append(outage);
    play(2, after_tps, after_tps / 2, 1000);
    play(3, after_tps, after_tps, 1000);
    load(NULL);
    assert_true(summary->outages.merged[0].recovered);
    assert_int_equal(summary->outages.merged[0].recovered_ns, 7 * NS_PER_S);
}

TEST(a_lower_stage_can_recover_from_an_outage)
{
    assert_recovery_follows_the_offer(1000, 100);
}

TEST(a_higher_stage_has_not_recovered_at_the_old_rate)
{
    assert_recovery_follows_the_offer(100, 1000);
}

static int set_up(void **state)
{
    (void)state;
    next_second = interval_new(TRANSACTION_TYPES, 0);
    seconds_played = 0;
    folder = mkdtemp(arena_format(&arena, "/tmp/orderstorm-test-XXXXXX"));
    journal = journal_create(arena_format(&arena, "%s/" JOURNAL_FILE, folder), &(struct error){0});
    return journal == NULL;
}

static int tear_down(void **state)
{
    (void)state;
    summary_free(summary);
    summary = NULL;
    interval_free(next_second);
    unlink(arena_format(&arena, "%s/" JOURNAL_FILE, folder));
    rmdir(folder);
    arena_clear(&arena);
    return 0;
}

#define SET_UP(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SET_UP(the_headline_and_the_accounts_give_offered_against_achieved),
        SET_UP(each_stage_has_a_row_and_the_ramp_has_a_knee),
        SET_UP(a_window_holds_only_its_own_part_of_a_stage),
        SET_UP(the_series_follow_the_schedule),
        SET_UP(work_that_waits_shows_while_the_run_goes_on),
        SET_UP(skipped_work_makes_percentiles_lower_bounds_though_it_is_younger),
        SET_UP(work_left_behind_makes_percentiles_lower_bounds_though_it_is_younger),
        SET_UP(work_under_way_after_a_rise_in_the_rate_is_no_shortfall),
        SET_UP(no_more_is_under_way_than_there_are_connections),
        SET_UP(a_stage_that_still_serves_an_earlier_one_has_not_kept_up),
        SET_UP(an_interval_that_began_with_a_backlog_says_so),
        SET_UP(the_few_that_are_always_under_way_are_no_backlog),
        SET_UP(work_that_failed_was_kept_up_with),
        SET_UP(failures_do_not_hide_a_real_shortfall),
        SET_UP(an_overloaded_run_gives_one_count_of_what_it_completed),
        SET_UP(a_window_says_that_the_agents_figures_are_the_runs),
        SET_UP(an_empty_interval_asks_for_a_higher_rate),
        SET_UP(a_stage_that_is_stopped_within_a_second_keeps_its_rate),
        SET_UP(a_lower_stage_can_recover_from_an_outage),
        SET_UP(a_higher_stage_has_not_recovered_at_the_old_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
