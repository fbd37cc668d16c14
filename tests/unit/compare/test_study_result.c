// A study's conclusion: from invented journals, and its error rates over seeded rounds.
#include "common/base/random.h"
#include "controller/journal/folder.h"
#include "controller/journal/journal.h"
#include "controller/study/report_findings.h"
#include "tests/unit/report/synthetic.h"
#include "tests/unit/testing.h"

#include <ftw.h>
#include <math.h>

enum {
    ROUNDS = 3,
    TRIALS = 600,
    P90 = 2,
};

static char folder[] = "/tmp/orderstorm-study-XXXXXX";
static const struct study_variant variants[] = {
    {.name = "base"}, {.name = "<quick>"}, {.name = "twin"}, {.name = "broken"}};

static void append(void *journal, Pb__Record *record)
{
    assert_true(journal_append(journal, record, &(struct error){0}));
}

static int invent_runs(void **state)
{
    (void)state;
    assert_non_null(mkdtemp(folder));
    struct arena arena = {0};
    struct error error;
    for (size_t i = 0; i < ARRAY_LENGTH(variants) * ROUNDS; i++) {
        size_t variant = i / ROUNDS, round = 1 + i % ROUNDS;
        struct folder run;
        assert_true(folder_claim(
            &run, arena_format(&arena, "%s/%s/run-%zu", folder, variants[variant].name, round),
            &error));
        struct journal_writer *journal =
            journal_create(arena_format(&arena, "%s/" JOURNAL_FILE, run.path), &error);
        synthetic_run((struct synthetic_plan){.warehouses = 300,
                                              .agents = 2,
                                              .endpoints = 1,
                                              .warmup_s = 2,
                                              .duration_s = 20,
                                              .seed = round,
                                              .nopm_per_warehouse = variant == 0 ? 12.5 : 11,
                                              .latency_ns = (int64_t)round *
                                                            (variant == 0 ? 5000000 : 4000000),
                                              .lose_at_s = variant == 3 && round == 2 ? 10 : 0},
                      append, journal);
        assert_true(journal_close(journal, &error));
        folder_release(&run);
    }
    arena_clear(&arena);
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

static int remove_runs(void **state)
{
    (void)state;
    return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

// Checks `best`, which may be NULL, and that study.json holds the words.
static void expect(size_t count, size_t rounds, const char *best, const char *words)
{
    struct study_outline outline = {folder, "title", .variant_count = count, .variants = variants,
                                    .rounds = rounds};
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    bool is_sound = false;
    assert_true(study_report(&outline, STUDY_JSON, out, NULL, &is_sound, &(struct error){0}));
    fclose(out);
    json_t *root = json_loads(text, 0, NULL);
    if (best)
        assert_string_equal(json_string_value(json_object_get(root, "best")), best);
    else
        assert_true(json_is_null(json_object_get(root, "best")));
    if (!strstr(text, words))
        fail_msg("\"%s\" is not in %s", words, text);
    assert_int_equal(is_sound, count < ARRAY_LENGTH(variants));
    json_decref(root);
    free(text);
}

static void paced_runs_go_by_latency_despite_drift_and_a_loss_is_mentioned(void **state)
{
    (void)state;
    expect(2, ROUNDS, "<quick>", "<quick> is better: New-Order's p90 fell from ");
    expect(2, ROUNDS, "<quick>", " ms (-20.0%; 95% interval: ");
    expect(2, ROUNDS, "<quick>", "Worse with <quick>: NOPM fell from");
}

static void the_best_must_beat_every_other(void **state)
{
    (void)state;
    expect(3, ROUNDS, NULL, "No variant is clearly best");
}

static void unsound_runs_and_missing_rounds_are_named(void **state)
{
    (void)state;
    expect(4, ROUNDS, NULL, "No conclusion: a run of broken is unsound");
    expect(2, 1, NULL, "One round gives no interval");
    expect(2, ROUNDS + 1, "<quick>", "Round 4 is left out: base has not run");
}

static double normal(struct random *random)
{
    return sqrt(-2 * log(random_fraction(random))) * cos(2 * M_PI * random_fraction(random));
}

// Rounds drift by 15% and runs vary by 1%. With a gain, only the last variant's wins count.
static double percent_won(size_t count, double gain)
{
    struct study_outline outline = {folder, "title", .variant_count = count, .variants = variants,
                                    .rounds = ROUNDS};
    struct study_findings findings = {0};
    assert_true(study_findings_make(&findings, &outline, &(struct error){0}));
    struct random random = {5};
    int won = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        for (size_t run = 0; run < ROUNDS; run++) {
            double level = 5000 * exp(0.15 * normal(&random));
            for (size_t i = 0; i < count; i++)
                findings.sides[i].runs[run].figures[P90].value =
                    level * exp(0.01 * normal(&random)) * (i + 1 == count ? 1 - gain : 1);
        }
        struct conclusion conclusion = conclusion_draw(&findings.contest, &findings.arena);
        won += gain > 0 ? conclusion.best == &findings.sides[count - 1] : conclusion.best != NULL;
    }
    study_findings_fini(&findings);
    print_message("%zu variants, gain %g: a winner in %.1f%%\n", count, gain, 100.0 * won / TRIALS);
    return 100.0 * won / TRIALS;
}

static void equal_variants_rarely_have_a_winner_and_a_real_gain_is_found(void **state)
{
    (void)state;
    assert_in_range(lround(percent_won(2, 0)), 3, 7);
    assert_true(percent_won(3, 0) <= 5);
    assert_true(percent_won(2, 0.1) >= 95);
    assert_true(percent_won(3, 0.1) >= 75);
}

// By the usual tables, a paired t-test needs 10 pairs for a change of one standard deviation, and
// 34 for half of one.
static void the_repeats_needed_match_the_tables(void **state)
{
    (void)state;
    struct estimate ratio = {1, pow(log(1.05), 2) / 3, .freedom = 2};
    assert_int_equal(pairs_to_detect(ratio, 0.05, 0.95), 10);
    ratio.variance *= 4;
    assert_in_range(pairs_to_detect(ratio, 0.05, 0.95), 34, 35);
}

static void an_interval_that_rules_nothing_out_says_so(void **state)
{
    (void)state;
    assert_string_equal(interval_text((struct difference){0, true, -0.99999, 1e5}).text,
                        "very wide");
    assert_string_equal(interval_text((struct difference){1, true, 0.5, 99999}).text,
                        "+50.0% to 100,000x");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paced_runs_go_by_latency_despite_drift_and_a_loss_is_mentioned),
        cmocka_unit_test(the_best_must_beat_every_other),
        cmocka_unit_test(unsound_runs_and_missing_rounds_are_named),
        cmocka_unit_test(equal_variants_rarely_have_a_winner_and_a_real_gain_is_found),
        cmocka_unit_test(the_repeats_needed_match_the_tables),
        cmocka_unit_test(an_interval_that_rules_nothing_out_says_so),
    };
    return cmocka_run_group_tests(tests, invent_runs, remove_runs);
}
