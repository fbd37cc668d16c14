// Comparisons of invented runs in which one side skipped work, so that its tail is a lower bound.
#include "controller/compare/comparison.h"
#include "controller/journal/journal.h"
#include "tests/unit/report/synthetic.h"
#include "tests/unit/testing.h"

#include <unistd.h>

struct invented_side {
    int64_t latency_ms;
    uint64_t skipped_age_us; // three of about 65 New-Orders a second are skipped, unless this is 0
    char *folder;
    struct journal_writer *journal;
};

static struct arena arena;
static struct comparison comparison;
static struct invented_side plain = {.latency_ms = 10}, quick = {.latency_ms = 5},
                            quick_skipping = {.latency_ms = 5, .skipped_age_us = 1000},
                            slow_skipping = {.latency_ms = 10, .skipped_age_us = 500000};
static struct invented_side *const sides[] = {&plain, &quick, &quick_skipping, &slow_skipping};

static void append(void *context, Pb__Record *record)
{
    static struct histogram ages_us;
    const struct invented_side *side = context;
    bool skips = side->skipped_age_us > 0 && record->kind_case == PB__RECORD__KIND_INTERVAL;
    for (size_t i = 0; skips && i < record->interval->n_tallies; i++) {
        Pb__Tally *tally = record->interval->tallies[i];
        if (tally->type != TRANSACTION_NEW_ORDER)
            continue;
        tally->outcomes->skipped = 3;
        histogram_reset(&ages_us);
        histogram_record_many(&ages_us, side->skipped_age_us, 3);
        tally->undone_us = tally->skipped_us = histogram_to_message(&ages_us, &arena);
    }
    assert_true(journal_append(side->journal, record, &(struct error){0}));
}

static const char *journal_of(const struct invented_side *side)
{
    return arena_format(&arena, "%s/" JOURNAL_FILE, side->folder);
}

static int invent_runs(void **state)
{
    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(sides); i++) {
        struct invented_side *side = sides[i];
        side->folder = mkdtemp(arena_format(&arena, "/tmp/orderstorm-bounds-XXXXXX"));
        side->journal = journal_create(journal_of(side), &(struct error){0});
        synthetic_run((struct synthetic_plan){.warehouses = 300,
                                              .agents = 1,
                                              .endpoints = 1,
                                              .duration_s = 120,
                                              .seed = 1,
                                              .nopm_per_warehouse = 12.5,
                                              .latency_ns = side->latency_ms * NS_PER_MS},
                      append, side);
        assert_true(journal_close(side->journal, &(struct error){0}));
    }
    return 0;
}

static int remove_runs(void **state)
{
    (void)state;
    comparison_fini(&comparison);
    for (size_t i = 0; i < ARRAY_LENGTH(sides); i++) {
        unlink(journal_of(sides[i]));
        rmdir(sides[i]->folder);
    }
    arena_clear(&arena);
    return 0;
}

static void compare(const struct invented_side *a, const struct invented_side *b,
                    double limit_percent)
{
    comparison_fini(&comparison);
    comparison = (struct comparison){0};
    struct error error;
    if (!comparison_make(&comparison, a->folder, b->folder, NULL, &error) ||
        !comparison_apply_limit(&comparison, limit_percent, &error))
        fail_msg("%s", error.message);
}

static size_t index_of(const char *key)
{
    size_t figure = 0;
    while (strcmp(comparison.contest.figures[figure].key, key) != 0)
        assert_true(++figure < comparison.contest.figure_count);
    return figure;
}

static const char *judgement_of(const char *key)
{
    return judgement_name(comparison_cells(&comparison, index_of(key)).judged.judgement);
}

TEST(a_quicker_run_that_did_all_its_work_is_better)
{
    compare(&plain, &quick, 5);
    assert_string_equal(judgement_of("new_order.p99"), "better");
    assert_false(comparison.gate->has_failed);
}

TEST(a_tail_that_was_skipped_is_not_better_and_passes_no_gate)
{
    compare(&plain, &quick_skipping, 1000);
    assert_string_equal(judgement_of("new_order.p50"), "better");
    assert_string_equal(judgement_of("new_order.p99"), "not judged");
    struct figure_cells cells = comparison_cells(&comparison, index_of("new_order.p99"));
    assert_true(cells.values[SIDE_A].text[0] != '>' && cells.values[SIDE_B].text[0] == '>');
    assert_true(comparison.gate->has_failed);
    assert_non_null(strstr(comparison.gate->note, "could be any amount worse: New-Order's p99"));
}

TEST(a_lower_bound_that_is_worse_already_is_called_worse)
{
    compare(&plain, &slow_skipping, 100);
    assert_string_equal(judgement_of("new_order.p99"), "worse");
    assert_true(comparison.gate->has_failed);
    assert_non_null(strstr(comparison.gate->note, "by more than 100%: New-Order's p99 rose"));
}

TEST(nothing_is_worse_than_a_lower_bound_but_it_can_be_beaten)
{
    compare(&quick_skipping, &plain, 5);
    assert_string_equal(judgement_of("new_order.p99"), "not judged");
    assert_false(
        gate_fails_figure(comparison.gate, &comparison.contest.figures[index_of("new_order.p99")]));
    assert_string_equal(judgement_of("new_order.p50"), "worse");

    compare(&slow_skipping, &plain, 5);
    assert_string_equal(judgement_of("new_order.p99"), "better");
    assert_false(comparison.gate->has_failed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_quicker_run_that_did_all_its_work_is_better),
        cmocka_unit_test(a_tail_that_was_skipped_is_not_better_and_passes_no_gate),
        cmocka_unit_test(a_lower_bound_that_is_worse_already_is_called_worse),
        cmocka_unit_test(nothing_is_worse_than_a_lower_bound_but_it_can_be_beaten),
    };
    return cmocka_run_group_tests(tests, invent_runs, remove_runs);
}
