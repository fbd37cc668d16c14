// Plays generated workloads in invented time, and holds each run's figures and verdict to the truth
// of its single transactions. `test_single_runs FIRST COUNT` plays other seeds.
#include "controller/journal/journal.h"
#include "controller/workloads/workloads.h"
#include "tests/unit/oracle/check_figures.h"
#include "tests/unit/oracle/check_verdict.h"
#include "tests/unit/oracle/played_run.h"
#include "tests/unit/testing.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    RUNS = 600
};

// Cases that are too rare to be among the first RUNS seeds.
static const uint64_t rare_seeds[] = {
    865,  // The drain's last transaction is slow and fails, which is no stall.
    943,  // A stall holds up nearly half of all transactions.
    1657, // The duration of a counted run is up within a second, before its count.
    2062, // The backlog of a stopped run is given up long after the stop.
    2558, // Chance overloads a modest rate.
    2670, // A stall holds up nearly half of one type's few transactions.
    3568, // One agent's backlog is in a window, and another's abandoned work is after it.
    3823, // A counted run completes nothing before its duration is up.
    4045, // An agent hears of a stop late, after a warm-up that is not whole seconds.
    4132, // Only transactions that began during a stall show that it was one.
    4274, // Only abandoned transactions show the stall.
    4397, // Many of the transactions that end in a stage fail.
    4903, // Only a transaction that began just after the last commit shows the stall.
    5572, // Many connections are silent at once by chance, which is no stall.
    6025, // Chance overloads one agent of a fleet that has time to spare.
    6783, // Nothing commits until the first slow script has slept and finished, which is no stall.
};

static uint64_t first_seed = 1, run_count = RUNS;
static struct ledger ledger;

static void note_kinds(const struct played_run *run, const struct true_span *interval)
{
    const struct scenario *scenario = &run->scenario;
    bool has[FATE_BACKLOG + 1] = {0};
    for (size_t i = 0; i < run->transactions.count; i++)
        has[run->transactions.items[i].fate] = true;
    ledger_note(&ledger, "runs with failures", has[FATE_FAILED]);
    ledger_note(&ledger, "runs with abandoned work", has[FATE_ABANDONED]);
    ledger_note(&ledger, "runs with skipped work", has[FATE_SKIPPED]);
    ledger_note(&ledger, "runs with a backlog", has[FATE_BACKLOG]);
    int64_t usual_ns = scenario_usual_ns(scenario, 0);
    ledger_note(&ledger, "latencies under 3 ms", usual_ns < 3 * NS_PER_MS);
    ledger_note(&ledger, "latencies longer than the run", usual_ns > interval->until_ns);
    ledger_note(&ledger, "closed loops", scenario->stage_count == 0);
    ledger_note(&ledger, scenario->is_even ? "even rates" : "Poisson rates",
                scenario->stage_count > 0);
    ledger_note(&ledger, "runs with sleeps", scenario->types[0].sleep_ns > 0);
    ledger_note(&ledger, "runs with logins", scenario->connect_ns > 0);
    ledger_note(&ledger, "fractional warm-ups", scenario->warmup_ns % NS_PER_S != 0);
    ledger_note(&ledger, "fractional durations", scenario->duration_ns % NS_PER_S != 0);
    ledger_note(&ledger, "runs with a rare type", scenario->type_count > 1);
    ledger_note(&ledger, "fleets", scenario->agents > 1);
    ledger_note(&ledger, "stops", scenario->stop_ns > 0);
    ledger_note(&ledger, "stops heard late", scenario->stop_delay_ns > 0);
    ledger_note(&ledger, "counted runs", scenario->transactions_each > 0);
    ledger_note(&ledger, "runs of TPC-C", scenario->is_tpcc);
}

static void check_stages(const struct true_span *interval, const struct summary *summary)
{
    const struct scenario *scenario = interval->scenario;
    for (uint32_t i = 0; scenario->stage_count > 1 && i < scenario->stage_count; i++) {
        struct true_span stage = truth_stage(interval, i);
        bool has_begun = ledger_note(&ledger, "stages", stage.until_ns > stage.from_ns);
        if (has_begun != (i < summary->offered->stage_count))
            ledger_fault(&ledger, PROMISE_TRUTH, "stage %u is missing or made up", i + 1);
        else if (has_begun)
            check_figures(&ledger, &stage, summary->offered->stages[i].figures, NULL);
    }
}

static void check_window(const struct played_run *run, const struct true_span *interval)
{
    Pb__Window window = PB__WINDOW__INIT;
    window.from_s = run->scenario.window_from_s;
    window.to_s = run->scenario.window_to_s;
    // A counted run may have ended before it, and `report` would then refuse it.
    if (!ledger_note(&ledger, "windows",
                     window.to_s > 0 && window.to_s * NS_PER_S <= interval->until_ns))
        return;
    struct true_span truth = truth_window(interval, window.from_s, window.to_s);
    struct summary *summary = played_run_summary(run, &window);
    struct verdict verdict = workload_verdict(summary);
    check_figures(&ledger, &truth, summary->measured, &verdict);
    summary_free(summary);
}

static void play(uint64_t seed)
{
    struct scenario scenario = scenario_draw(seed);
    struct played_run *run = played_run_new(&scenario);
    ledger_begin(&ledger, &run->scenario);
    struct true_span interval = truth_interval(&run->scenario, &run->transactions);
    struct summary *summary = played_run_summary(run, NULL);
    struct verdict verdict = workload_verdict(summary);
    note_kinds(run, &interval);
    check_figures(&ledger, &interval, summary->measured, &verdict);
    check_verdict(&ledger, &interval, &verdict);
    check_stages(&interval, summary);
    check_window(run, &interval);
    summary_free(summary);
    played_run_free(run);
}

static int play_all(void **state)
{
    (void)state;
    for (uint64_t seed = first_seed; seed < first_seed + run_count; seed++)
        play(seed);
    for (size_t i = 0; i < ARRAY_LENGTH(rare_seeds); i++)
        play(rare_seeds[i]);
    return 0;
}

TEST(the_truth_lies_in_every_value)
{
    assert_int_equal(ledger.faults[PROMISE_TRUTH], 0);
}

TEST(values_are_as_exact_as_the_evidence)
{
    assert_int_equal(ledger.faults[PROMISE_EXACT], 0);
}

TEST(rules_follow_the_truth)
{
    assert_int_equal(ledger.faults[PROMISE_RULES], 0);
}

TEST(a_healthy_run_meets_a_rule_on_its_maximum)
{
    assert_int_equal(ledger.faults[PROMISE_HEALTHY], 0);
}

TEST(a_run_that_completed_nothing_is_not_sound)
{
    assert_int_equal(ledger.faults[PROMISE_SOUND], 0);
}

TEST(planted_stalls_are_found_and_no_others)
{
    assert_int_equal(ledger.faults[PROMISE_STALLS], 0);
}

TEST(failures_alone_are_not_falling_behind)
{
    assert_int_equal(ledger.faults[PROMISE_KEPT_UP], 0);
}

TEST(every_kind_of_case_is_reached)
{
    static const char *const kinds[] = {
        "Poisson rates",
        "bounds",
        "broken lower limits",
        "broken upper limits",
        "clear stalls at the end",
        "clear stalls at the start",
        "clear stalls in the middle",
        "clear stalls of slow work",
        "clear stalls",
        "closed loops",
        "counted runs",
        "even rates",
        "exact figures of windows and stages",
        "exact figures",
        "fleets",
        "fractional durations",
        "fractional warm-ups",
        "healthy runs that end with a queue",
        "healthy runs",
        "latencies longer than the run",
        "latencies under 3 ms",
        "met lower limits",
        "met upper limits",
        "runs of TPC-C",
        "runs that completed nothing",
        "runs that did not keep up",
        "runs that kept up with failures",
        "runs with a backlog",
        "runs with a rare type",
        "runs with abandoned work",
        "runs with failures",
        "runs with logins",
        "runs with skipped work",
        "runs with sleeps",
        "sound runs",
        "spans with crossing work",
        "spans without undone work",
        "stages",
        "steady runs of slow work",
        "steady runs of slow, exponential work",
        "steady runs",
        "stops heard late",
        "stops",
        "unknown figures",
        "windows",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++)
        if (ledger_count(&ledger, kinds[i]) < 5)
            fail_msg("The runs hold too few %s.", kinds[i]);
}

TEST(a_written_run_reads_back_with_its_figures)
{
    char folder[] = "/tmp/orderstorm-oracle-XXXXXX";
    assert_non_null(mkdtemp(folder));
    char *path = text_format("%s/" JOURNAL_FILE, folder);
    struct ledger own = {0};
    for (uint64_t seed = 1; seed <= 10; seed++) {
        struct scenario scenario = scenario_draw(seed);
        struct played_run *run = played_run_new(&scenario);
        struct error error;
        assert_true(played_run_write(run, folder, &error));
        struct summary *summary = summary_load(folder, &error);
        assert_int_equal(unlink(path), 0);
        assert_non_null(summary);
        struct true_span interval = truth_interval(&run->scenario, &run->transactions);
        ledger_begin(&own, &run->scenario);
        check_figures(&own, &interval, summary->measured, NULL);
        summary_free(summary);
        played_run_free(run);
    }
    free(path);
    assert_int_equal(rmdir(folder), 0);
    assert_int_equal(own.faults[PROMISE_TRUTH] + own.faults[PROMISE_EXACT], 0);
}

int main(int argc, char **argv)
{
    if (argc == 3) {
        first_seed = strtoull(argv[1], NULL, 10);
        run_count = strtoull(argv[2], NULL, 10);
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_truth_lies_in_every_value),
        cmocka_unit_test(values_are_as_exact_as_the_evidence),
        cmocka_unit_test(rules_follow_the_truth),
        cmocka_unit_test(a_healthy_run_meets_a_rule_on_its_maximum),
        cmocka_unit_test(a_run_that_completed_nothing_is_not_sound),
        cmocka_unit_test(planted_stalls_are_found_and_no_others),
        cmocka_unit_test(failures_alone_are_not_falling_behind),
        cmocka_unit_test(every_kind_of_case_is_reached),
        cmocka_unit_test(a_written_run_reads_back_with_its_figures),
    };
    return cmocka_run_group_tests(tests, play_all, NULL);
}
