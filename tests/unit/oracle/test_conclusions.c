// Plays pairs and histories of generated workloads in invented time. In each, one side is known to
// be worse or both are equal, and the conclusions and gates are held to that.
// `test_conclusions SEED` plays other cases.
#include "controller/compare/comparison.h"
#include "controller/journal/folder.h"
#include "controller/report/output.h"
#include "controller/study/report_findings.h"
#include "controller/trend/trend.h"
#include "tests/unit/oracle/played_run.h"
#include "tests/unit/testing.h"

#include <ftw.h>
#include <inttypes.h>
#include <unistd.h>

enum {
    ROUNDS = 4,
    CASES_OF_EACH_HARM = 16,
    EQUAL_PAIRS = 120,
    HISTORIES_OF_EACH_HARM = 4,
    STEADY_HISTORIES = 40,
    GOOD_NIGHTS = 8,
    BAD_NIGHTS = 5,
    DURATION_S = 12,
    DAY_S = 24 * 3600,
};

#define LIMIT_PERCENT 5

// Each but the first comes with a gain that could hide it.
enum harm {
    HARM_NONE,
    HARM_SLOWER,
    HARM_HANG,        // from the middle of the run, while the late work is skipped
    HARM_LATE_STALL,  // from just before the end
    HARM_RARE_SCRIPT, // it takes a hundred times as long
    HARM_FAILURES,    // that are allowed
    HARMS,
};

static char folder[] = "/tmp/orderstorm-oracle-XXXXXX";
static uint64_t first_seed = 1;
static struct arena arena;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    return place->level > 0 ? remove(path) : 0;
}

static void clear_folder(void)
{
    assert_int_equal(nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
    arena_clear(&arena);
}

static double normal(struct random *random)
{
    return sqrt(-2 * log(random_fraction(random))) * cos(2 * M_PI * random_fraction(random));
}

struct benchmark {
    struct scenario healthy;
    double noise; // the standard deviation of a run's logarithm
    struct random random;
};

// A common script and a rare one, at a low rate or back to back.
static struct benchmark draw_benchmark(uint64_t number, enum harm harm)
{
    struct random random = random_stream(first_seed + number, harm);
    bool has_rate = harm == HARM_HANG || random_fraction(&random) < 0.5;
    struct scenario healthy = {
        .agents = 1,
        .connections = has_rate ? 16 : 3,
        .type_count = 2,
        .types = {{.weight = 66, .database_ns = 30 * NS_PER_MS},
                  {.weight = 1, .database_ns = 10 * NS_PER_MS}},
        .variation =
            (enum variation)random_between(&random, VARIATION_MODERATE, VARIATION_EXPONENTIAL),
        .stage_count = has_rate,
        .stages = {{100, 100, DURATION_S * NS_PER_S}},
        .latency_limit_ns = harm == HARM_HANG ? NS_PER_S : 0,
        .duration_ns = DURATION_S * NS_PER_S,
        .drain_limit_ns = 60 * NS_PER_S,
    };
    double noise = 0.01 + 0.04 * random_fraction(&random);
    return (struct benchmark){healthy, noise, random};
}

static void do_harm(struct scenario *scenario, enum harm harm)
{
    if (harm != HARM_NONE)
        scenario->types[0].database_ns = (harm == HARM_SLOWER ? 60 : 10) * NS_PER_MS;
    if (harm == HARM_HANG || harm == HARM_LATE_STALL) {
        scenario->stall_from_ns =
            harm == HARM_HANG ? scenario->duration_ns / 2 : scenario->duration_ns - NS_PER_S / 20;
        scenario->stall_until_ns = scenario->stall_from_ns + 20 * NS_PER_S;
    }
    scenario->types[1].database_ns *= harm == HARM_RARE_SCRIPT ? 100 : 1;
    scenario->failure_share = harm == HARM_FAILURES ? 0.3 : 0;
}

// Writes the journal and result.json.
static void play(struct benchmark *benchmark, enum harm harm, const char *name, int64_t day)
{
    struct scenario scenario = benchmark->healthy;
    do_harm(&scenario, harm);
    scenario.seed = random_between(&benchmark->random, 0, INT32_MAX);
    double luck = exp(benchmark->noise * normal(&benchmark->random));
    for (uint32_t type = 0; type < scenario.type_count; type++)
        scenario.types[type].database_ns = llround(luck * (double)scenario.types[type].database_ns);
    struct played_run *run = played_run_new(&scenario);
    run->header->allowed_failure_percent = 50;
    run->header->started_at_unix_ns = (1700000000 + day * DAY_S) * NS_PER_S;
    struct folder place;
    struct error error;
    if (!folder_claim(&place, arena_format(&arena, "%s/%s", folder, name), &error) ||
        !played_run_write(run, place.path, &error))
        fail_msg("%s", error.message);
    struct summary *summary = played_run_summary(run, NULL);
    FILE *out = fopen(arena_format(&arena, "%s/result.json", place.path), "we");
    result_json_write(summary, NULL, out);
    assert_int_equal(fclose(out), 0);
    summary_free(summary);
    folder_release(&place);
    played_run_free(run);
}

struct outcomes {
    int best_by_compare; // the index of the side, or -1
    int best_by_study;
    bool fails_gate;
    bool is_sound;
    char words[2000];
};

static struct outcomes play_pair(uint64_t number, enum harm harm, size_t harmed)
{
    static const struct study_variant variants[] = {{.name = "a"}, {.name = "b"}};
    struct benchmark benchmark = draw_benchmark(number, harm);
    for (size_t i = 0; i < (size_t)SIDES * ROUNDS; i++)
        play(&benchmark, i % SIDES == harmed ? harm : HARM_NONE,
             arena_format(&arena, "%s/run-%zu", variants[i % SIDES].name, 1 + i / SIDES), 0);
    struct comparison comparison = {0};
    struct study_findings findings = {0};
    struct study_outline outline = {folder, "title", .variant_count = SIDES, .variants = variants,
                                    .rounds = ROUNDS};
    struct error error;
    if (!comparison_make(&comparison, arena_format(&arena, "%s/a", folder),
                         arena_format(&arena, "%s/b", folder), NULL, &error) ||
        !comparison_apply_limit(&comparison, LIMIT_PERCENT, &error) ||
        !study_findings_make(&findings, &outline, &error))
        fail_msg("%s", error.message);
    struct outcomes outcomes = {
        comparison.conclusion.best ? (int)(comparison.conclusion.best - comparison.sides) : -1,
        findings.conclusion.best ? (int)(findings.conclusion.best - findings.sides) : -1,
        comparison.gate->has_failed, .is_sound = !comparison.gate->flaw};
    snprintf(outcomes.words, sizeof outcomes.words, "%s %s", findings.conclusion.sentence,
             findings.conclusion.reasons);
    study_findings_fini(&findings);
    comparison_fini(&comparison);
    clear_folder();
    return outcomes;
}

TEST(the_worse_side_is_never_called_better_and_never_passes)
{
    static const char *const named[HARMS] = {[HARM_SLOWER] = " is better",
                                             [HARM_HANG] = "stalled for",
                                             [HARM_LATE_STALL] = "stalled for",
                                             [HARM_RARE_SCRIPT] = "script_1's p",
                                             [HARM_FAILURES] = "of its transactions fail"};
    for (enum harm harm = HARM_SLOWER; harm < HARMS; harm++) {
        for (uint64_t number = 0; number < CASES_OF_EACH_HARM; number++) {
            int harmed = (int)(number % SIDES);
            struct outcomes outcomes = play_pair(number, harm, (size_t)harmed);
            if (number == 1)
                print_message("%s\n", outcomes.words);
            if (!outcomes.is_sound || outcomes.best_by_compare == harmed ||
                outcomes.best_by_study == harmed || (harmed == SIDE_B && !outcomes.fails_gate) ||
                !strstr(outcomes.words, named[harm]))
                fail_msg("harm %d, case %" PRIu64
                         ": compare chose %d, the gate %s, and the study says: %s",
                         harm, number, outcomes.best_by_compare,
                         outcomes.fails_gate ? "failed" : "passed", outcomes.words);
        }
    }
}

// Chance exceeds so many false alarms at the stated rate once in a hundred times.
static bool is_within_rate(int alarms, int trials, double rate, const char *what)
{
    print_message("%s: %d of %d\n", what, alarms, trials);
    return alarms <= trials * rate + 2.33 * sqrt(trials * rate * (1 - rate));
}

TEST(equal_sides_raise_false_alarms_at_the_stated_rate)
{
    int by_compare = 0, by_study = 0, by_gate = 0;
    for (uint64_t number = 0; number < EQUAL_PAIRS; number++) {
        struct outcomes outcomes = play_pair(number, HARM_NONE, 0);
        assert_true(outcomes.is_sound);
        by_compare += outcomes.best_by_compare >= 0;
        by_study += outcomes.best_by_study >= 0;
        by_gate += outcomes.fails_gate;
    }
    assert_true(is_within_rate(by_compare, EQUAL_PAIRS, 0.05, "a winner by compare"));
    assert_true(is_within_rate(by_study, EQUAL_PAIRS, 0.05, "a winner by study"));
    assert_true(is_within_rate(by_gate, EQUAL_PAIRS, 0.05, "a failed gate"));
}

static bool night_fails(const char *baseline)
{
    struct trend trend = {0};
    struct error error;
    if (!trend_make(&trend, folder, baseline, &error))
        fail_msg("%s", error.message);
    trend_apply_limit(&trend, LIMIT_PERCENT);
    assert_null(trend.newest_flaw);
    bool fails = trend.gate->has_failed;
    trend_fini(&trend);
    return fails;
}

static void play_night(struct benchmark *benchmark, enum harm harm, int night)
{
    play(benchmark, harm, arena_format(&arena, "night-%d", night), night);
}

TEST(a_harm_fails_every_night_until_it_is_accepted)
{
    int failed_after_accepting = 0, accepted = 0;
    for (enum harm harm = HARM_SLOWER; harm < HARMS; harm++) {
        for (uint64_t number = 0; number < HISTORIES_OF_EACH_HARM; number++) {
            struct benchmark benchmark = draw_benchmark(number, harm);
            for (int night = 0; night < GOOD_NIGHTS + BAD_NIGHTS; night++) {
                play_night(&benchmark, night < GOOD_NIGHTS ? HARM_NONE : harm, night);
                if (night >= GOOD_NIGHTS && !night_fails(NULL))
                    fail_msg("harm %d, history %" PRIu64 ": night %d passed", harm, number, night);
            }
            // With half the work skipped, the median truly jumps between the two halves.
            if (harm != HARM_HANG) {
                failed_after_accepting +=
                    night_fails(arena_format(&arena, "night-%d", GOOD_NIGHTS));
                accepted++;
            }
            clear_folder();
        }
    }
    assert_true(is_within_rate(failed_after_accepting, accepted, 0.05, "failed after accepting"));
}

TEST(steady_nights_fail_at_the_stated_rate)
{
    int failed = 0;
    for (uint64_t number = 0; number < STEADY_HISTORIES; number++) {
        struct benchmark benchmark = draw_benchmark(number, HARM_NONE);
        for (int night = 0; night < GOOD_NIGHTS + BAD_NIGHTS; night++) {
            play_night(&benchmark, HARM_NONE, night);
            failed += night >= GOOD_NIGHTS && night_fails(NULL);
        }
        clear_folder();
    }
    assert_true(is_within_rate(failed, STEADY_HISTORIES * BAD_NIGHTS, 0.05, "a failed night"));
}

TEST(a_slow_drift_fails_once_it_adds_up)
{
    for (uint64_t number = 0; number < HISTORIES_OF_EACH_HARM; number++) {
        struct benchmark benchmark = draw_benchmark(number, HARM_NONE);
        for (int night = 0; night < 40; night++) {
            benchmark.healthy.types[0].database_ns += benchmark.healthy.types[0].database_ns / 100;
            play_night(&benchmark, HARM_NONE, night);
        }
        assert_true(night_fails(NULL));
        clear_folder();
    }
}

int main(int argc, char **argv)
{
    if (argc > 1)
        first_seed = strtoull(argv[1], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_worse_side_is_never_called_better_and_never_passes),
        cmocka_unit_test(equal_sides_raise_false_alarms_at_the_stated_rate),
        cmocka_unit_test(a_harm_fails_every_night_until_it_is_accepted),
        cmocka_unit_test(steady_nights_fail_at_the_stated_rate),
        cmocka_unit_test(a_slow_drift_fails_once_it_adds_up),
    };
    if (!mkdtemp(folder))
        return 1;
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    rmdir(folder);
    return failed;
}
