// Whole searches against invented databases.
#include "common/base/random.h"
#include "controller/search/decide.h"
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
    step->nopm = fmin(step->warehouses, limit);
    step->new_order_us.mean = step->warehouses / step->nopm;
    if (world->clients && step->warehouses > world->clients)
        step->outcome = STEP_FAILED_CLIENTS;
    else if (step->warehouses > limit)
        step->outcome = world->per_connection ? STEP_FAILED_WAITING : STEP_FAILED;
}

static struct decision search(struct world world, uint32_t loaded, uint32_t most_connections)
{
    struct search_bounds bounds = {(loaded + 7) / 8, loaded, 0.05, 0, true, most_connections};
    for (step_count = 0; step_count < MOST_STEPS; step_count++) {
        struct decision decision = search_decide(&bounds, steps, step_count);
        if (decision.ending != ENDING_NONE)
            return decision;
        assert_in_range(decision.next.warehouses, 1, loaded);
        steps[step_count] = decision.next;
        play(&world, &steps[step_count]);
    }
    fail_msg("the search does not end");
    abort();
}

static void assert_found(struct decision decision, enum ending ending, uint32_t limit)
{
    assert_int_equal(decision.ending, ending);
    assert_in_range(decision.best->warehouses, (uint32_t)(limit / 1.05), limit);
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_limit_is_found_to_the_precision_and_confirmed),
        cmocka_unit_test(the_four_endings_are_told_apart),
        cmocka_unit_test(a_failed_confirmation_lowers_the_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
