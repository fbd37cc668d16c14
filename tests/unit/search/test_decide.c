// Whole searches against invented databases.
#include "common/base/random.h"
#include "controller/search/by_warehouses.h"
#include "tests/unit/report/invented_run.h"
#include "tests/unit/testing.h"

#include <math.h>

enum {
    MOST_STEPS = 100
};

// Limits in warehouses; 0 for none.
struct world {
    uint32_t database;
    uint32_t database_when_long;
    uint32_t clients;
    uint32_t per_connection;
};

static struct search_step steps[MOST_STEPS];
static size_t step_count;

static void play(const struct world *world, struct search_step *step)
{
    step->connections = step->connections ? step->connections : 10;
    uint32_t limit =
        step->is_long && world->database_when_long ? world->database_when_long : world->database;
    if (world->per_connection && world->per_connection * step->connections < limit)
        limit = world->per_connection * step->connections;
    step->throughput = fmin(step->load, limit);
    step->leading_us.mean = value_exact(step->load / step->throughput);
    if (world->clients && step->load > world->clients)
        step->outcome = STEP_FAILED_CLIENTS;
    else if (step->load > limit)
        step->outcome = world->per_connection ? STEP_FAILED_WAITING : STEP_FAILED;
}

static struct decision search(struct world world, uint32_t loaded, uint32_t most_connections)
{
    struct search_bounds bounds = {
        &varied_warehouses, ceil(loaded / 8.0), 1, loaded, 0.05, 0, true, most_connections, 1};
    for (step_count = 0; step_count < MOST_STEPS; step_count++) {
        struct decision decision = search_decide(&bounds, steps, step_count);
        if (decision.ending != ENDING_NONE)
            return decision;
        assert_in_range((uint32_t)decision.next.load, 1, loaded);
        steps[step_count] = decision.next;
        play(&world, &steps[step_count]);
    }
    fail_msg("the search does not end");
    abort();
}

static void assert_found(struct decision decision, enum ending ending, uint32_t limit)
{
    assert_int_equal(decision.ending, ending);
    assert_in_range((uint32_t)decision.best->load, (uint32_t)(limit / 1.05), limit);
    assert_true(decision.best->is_long);
}

TEST(any_limit_is_found_to_the_precision_and_confirmed)
{
    struct random random = {1};
    for (int round = 0; round < 2000; round++) {
        uint32_t loaded = 2 + (uint32_t)pow(1e8 - 2, random_fraction(&random));
        uint32_t limit = random_between(&random, 1, loaded - 1);
        assert_found(search((struct world){.database = limit}, loaded, 0), ENDING_DATABASE, limit);
        assert_in_range(step_count, 1, 25);
    }
}

TEST(the_four_endings_are_told_apart)
{
    assert_found(search((struct world){.database = 5000}, 1000, 0), ENDING_ALL_PASSED, 1000);
    assert_found(search((struct world){.database = 900, .clients = 400}, 1000, 0), ENDING_CLIENTS,
                 400);
    struct world pooled = {.database = 700, .per_connection = 20};
    assert_found(search(pooled, 1000, 0), ENDING_POOL, 200);
    assert_found(search(pooled, 1000, 20), ENDING_POOL, 400);
    assert_found(search((struct world){.database = 9000, .per_connection = 100}, 8000, 11),
                 ENDING_POOL, 1100);
    assert_found(search(pooled, 1000, 500), ENDING_DATABASE, 700);
}

TEST(a_failed_confirmation_lowers_the_answer)
{
    struct world flattering = {.database = 800, .database_when_long = 300};
    assert_found(search(flattering, 1000, 0), ENDING_DATABASE, 300);
}

TEST(a_disturbed_step_ends_the_search_without_a_limit)
{
    struct search_bounds bounds = {&varied_warehouses, 125, 1, 1000, 0.05, 0, true, 0, 1};
    search((struct world){.database = 700}, 1000, 0);
    for (size_t count = step_count; count > 0; count--) {
        steps[count - 1].outcome = STEP_DISTURBED;
        struct decision decision = search_decide(&bounds, steps, count);
        assert_int_equal(decision.ending, ENDING_INCONCLUSIVE);
        assert_ptr_equal(decision.limiting, &steps[count - 1]);
        assert_ptr_equal(decision.best, search_decide(&bounds, steps, count - 1).best);
    }
}

// One second at the ceiling for the pacing, or at a tenth of it.
static enum step_outcome outcome_of(bool keeps_pace, uint64_t failed, bool outage)
{
    struct arena arena = {0};
    Pb__Header *header = invent_header(&arena, 1, 0, NS_PER_S);
    header->workload->wait_scale = 0.001;
    header->workload->simulated = !outage;
    struct summary *summary = invent_summary(header);
    struct interval *interval = interval_new(TRANSACTION_TYPES, 0);
    invent_commits(&interval->measured[TRANSACTION_NEW_ORDER], keeps_pace ? 2100 : 210, 1000);
    interval->measured[TRANSACTION_PAYMENT].outcomes.failed = failed;
    if (outage)
        add_invented(summary, invent_outage(&arena, 0, 0, false));
    add_invented(summary, invent_second(&arena, interval, 0));
    summary_conclude(summary);
    struct search_step step = {.purpose = STEP_GROW};
    criteria_judge(&(struct criteria){&paced_terminal_criteria, .min_efficiency = 85}, summary,
                   &step, &arena);
    interval_free(interval);
    summary_free(summary);
    arena_clear(&arena);
    return step.outcome;
}

TEST(only_a_sign_of_overload_counts_against_the_load)
{
    assert_int_equal(outcome_of(true, 0, false), STEP_PASSED);
    assert_int_equal(outcome_of(true, 1, false), STEP_DISTURBED);
    assert_int_equal(outcome_of(false, 0, true), STEP_DISTURBED);
    assert_int_equal(outcome_of(false, 0, false), STEP_FAILED);
    assert_int_equal(outcome_of(false, 1, false), STEP_FAILED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_limit_is_found_to_the_precision_and_confirmed),
        cmocka_unit_test(the_four_endings_are_told_apart),
        cmocka_unit_test(a_failed_confirmation_lowers_the_answer),
        cmocka_unit_test(a_disturbed_step_ends_the_search_without_a_limit),
        cmocka_unit_test(only_a_sign_of_overload_counts_against_the_load),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
