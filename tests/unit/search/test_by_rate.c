// Searches and sweeps of rates against invented databases, and the judgement of invented steps.
#include "common/base/bounds.h"
#include "common/base/random.h"
#include "controller/search/by_rate.h"
#include "controller/search/sweep.h"
#include "tests/unit/report/invented_run.h"
#include "tests/unit/testing.h"

#include <math.h>

enum {
    MOST_STEPS = 100,
    FIRST_POOL = 4,
};

// Limits in transactions a second; 0 for none.
struct rate_world {
    double database;
    double per_connection;
    double clients;
    double rule; // above this, a step keeps up but misses a rule
};

static struct search_step steps[MOST_STEPS];
static size_t step_count;

static void play(const struct rate_world *world, struct search_step *step)
{
    step->connections = step->connections ? step->connections : FIRST_POOL;
    double capacity = world->database;
    if (world->per_connection > 0)
        capacity = fmin(capacity, world->per_connection * step->connections);
    step->kept_up = step->load <= capacity;
    step->tps = step->kept_up && step->purpose != STEP_PROBE ? step->load : capacity;
    if (step->purpose == STEP_PROBE)
        step->outcome = STEP_NOT_JUDGED;
    else if (world->clients > 0 && step->load > world->clients)
        step->outcome = STEP_FAILED_CLIENTS;
    else if (!step->kept_up)
        step->outcome = STEP_FAILED_WAITING;
    else if (world->rule > 0 && step->load > world->rule)
        step->outcome = STEP_FAILED;
}

static struct search_bounds usual_bounds(void)
{
    return (struct search_bounds){&varied_rate,
                                  .least_load = MIN_RATE_TPS,
                                  .most_load = MAX_RATE_TPS,
                                  .precision_share = 0.05,
                                  .confirms = true,
                                  .most_connections = 500};
}

static struct decision take_steps(struct rate_world world, struct search_bounds bounds,
                                  const struct sweep *sweep)
{
    for (step_count = 0; step_count < MOST_STEPS; step_count++) {
        struct decision decision =
            sweep ? sweep_decide(sweep, &(struct search_history){&bounds, steps, step_count})
                  : search_decide(&bounds, steps, step_count);
        if (decision.ending != ENDING_NONE)
            return decision;
        double tps = decision.next.load;
        assert_true(decision.next.purpose == STEP_PROBE
                        ? tps == 0
                        : tps >= MIN_RATE_TPS && tps <= bounds.most_load);
        steps[step_count] = decision.next;
        play(&world, &steps[step_count]);
    }
    fail_msg("the search does not end");
    abort();
}

static void assert_found(struct rate_world world, struct search_bounds bounds, enum ending ending,
                         double limit)
{
    struct decision decision = take_steps(world, bounds, NULL);
    assert_int_equal(decision.ending, ending);
    assert_true(decision.best->load <= limit);
    assert_true(limit - decision.best->load <=
                fmax(bounds.precision_load, bounds.precision_share * decision.best->load));
    assert_int_equal(decision.best->purpose, STEP_CONFIRM);
}

TEST(any_capacity_is_found_to_the_precision_in_few_steps)
{
    struct random random = {1};
    for (int round = 0; round < 2000; round++) {
        double limit = 0.01 * pow(5e8, random_fraction(&random));
        assert_found((struct rate_world){.database = limit}, usual_bounds(), ENDING_DATABASE,
                     limit);
        assert_in_range(step_count, 4, 12);
        double rule = limit * (0.2 + 0.7 * random_fraction(&random));
        assert_found((struct rate_world){.database = limit, .rule = rule}, usual_bounds(),
                     ENDING_DATABASE, rule);
    }
}

TEST(the_precision_may_be_a_fraction_or_nothing)
{
    struct search_bounds bounds = usual_bounds();
    bounds.precision_share = 0;
    bounds.precision_load = 0.25;
    assert_found((struct rate_world){.database = 54321.1}, bounds, ENDING_DATABASE, 54321.1);
    assert_found((struct rate_world){.database = 3.3}, bounds, ENDING_DATABASE, 3.3);
    bounds.precision_load = 0;
    double found = take_steps((struct rate_world){.database = 54321.1}, bounds, NULL).best->load;
    assert_true(fabs(found - 54321.1) < 0.001);
}

TEST(a_given_start_replaces_the_probe_however_wrong_it_is)
{
    const double starts[] = {0.5, 1e7};
    for (size_t i = 0; i < ARRAY_LENGTH(starts); i++) {
        struct search_bounds bounds = usual_bounds();
        bounds.first_load = starts[i];
        assert_found((struct rate_world){.database = 700}, bounds, ENDING_DATABASE, 700);
        assert_true(steps[0].load == starts[i]);
    }
}

TEST(the_endings_are_told_apart)
{
    struct search_bounds bounds = usual_bounds();
    struct rate_world pooled = {.database = 7000, .per_connection = 100};
    assert_found(pooled, bounds, ENDING_DATABASE, 7000);
    assert_found((struct rate_world){.database = 900, .clients = 400}, bounds, ENDING_CLIENTS, 400);
    bounds.most_connections = FIRST_POOL;
    assert_found((struct rate_world){.database = 900}, bounds, ENDING_DATABASE, 900);
    bounds.most_connections = 20;
    assert_found(pooled, bounds, ENDING_POOL, 2000);
    bounds.most_connections = 0;
    assert_found(pooled, bounds, ENDING_POOL, 400);
    bounds.most_load = 123.45;
    assert_found(pooled, bounds, ENDING_ALL_PASSED, 123.45);
}

TEST(the_probe_is_no_answer_when_nothing_passes)
{
    struct decision decision =
        take_steps((struct rate_world){.database = 5000, .rule = 1e-9}, usual_bounds(), NULL);
    assert_int_equal(decision.ending, ENDING_DATABASE);
    assert_null(decision.best);
    assert_true(decision.limiting->load == 50);
    assert_in_range(step_count, 2, 7);
}

TEST(a_sweep_keeps_its_order_and_has_the_endings_of_a_search)
{
    const struct sweep sweep = {3, {400, 0.5, 200}};
    struct decision decision =
        take_steps((struct rate_world){.database = 900, .rule = 300}, usual_bounds(), &sweep);
    assert_true(step_count == 3 && steps[0].load == 400 && steps[1].load == 0.5);
    assert_true(decision.ending == ENDING_DATABASE && decision.best == &steps[2]);
    assert_int_equal(
        take_steps((struct rate_world){.database = 900}, usual_bounds(), &sweep).ending,
        ENDING_ALL_PASSED);
    assert_int_equal(
        take_steps((struct rate_world){.database = 300}, usual_bounds(), &sweep).ending,
        ENDING_POOL);
    assert_int_equal(
        take_steps((struct rate_world){.database = 900, .clients = 300}, usual_bounds(), &sweep)
            .ending,
        ENDING_CLIENTS);
}

// What happens in each second of a step of 20 s at 1,000 a second.
struct invented_step {
    uint64_t committed, skipped, failed;
    uint64_t waited; // for a connection, through most of their latency
    const char *rule;
};

// Also gives the number of seconds after which the step was hopeless, or 0.
static enum step_outcome outcome_of(struct invented_step each, uint32_t *hopeless_s)
{
    struct arena arena = {0};
    Pb__Header *header = invent_header(&arena, 1, 0, 20 * NS_PER_S);
    header->workload->wait_scale = 0;
    header->workload->simulated = true;
    Pb__RateStage stage = PB__RATE_STAGE__INIT;
    stage.from_tps = stage.to_tps = 1000;
    stage.length_ns = header->workload->duration_ns;
    Pb__Rate rate = PB__RATE__INIT;
    rate.n_stages = 1;
    rate.stages = (Pb__RateStage *[]){&stage};
    header->workload->rate = &rate;
    struct summary *summary = invent_summary(header);
    struct interval *interval = interval_new(TRANSACTION_TYPES, 0);
    struct criteria criteria = {&rate_criteria, .rules = {&each.rule, each.rule != NULL}};
    *hopeless_s = 0;
    for (uint32_t second = 0; second < 20; second++) {
        struct tally *tally = &interval->measured[TRANSACTION_PAYMENT];
        interval->rate.due = interval->rate.measured_due = 1000;
        invent_commits(tally, each.committed, 1000);
        tally->outcomes.failed = each.failed;
        invent_skipped(tally, each.skipped, 2000);
        for (uint64_t i = 0; i < each.committed; i++)
            histogram_record(&interval->connection_wait_us, i < each.waited ? 800 : 0);
        add_invented(summary, invent_second(&arena, interval, second));
        if (*hopeless_s == 0 && criteria_why_hopeless(&criteria, summary))
            *hopeless_s = second + 1;
    }
    add_invented(summary, invent_finish(&arena, 0, NULL, NULL));
    summary_conclude(summary);
    struct search_step step = {.purpose = STEP_GROW};
    criteria_judge(&criteria, summary, &step, &arena);
    interval_free(interval);
    summary_free(summary);
    arena_clear(&arena);
    return step.outcome;
}

TEST(a_step_must_keep_up_and_skip_nothing)
{
    const struct {
        struct invented_step each;
        enum step_outcome outcome;
        uint32_t hopeless_s;
    } cases[] = {
        {{.committed = 1000, .rule = "all.p99<5ms"}, STEP_PASSED, 0},
        {{.committed = 1000, .rule = "all.p99<0.5ms"}, STEP_FAILED, 0},
        {{.committed = 1000, .waited = 30, .rule = "all.p99<0.5ms"}, STEP_FAILED_WAITING, 0},
        {{.committed = 980}, STEP_FAILED_WAITING, 0},
        {{.committed = 900}, STEP_FAILED_WAITING, 4},
        {{.committed = 999, .skipped = 1, .rule = "all.p99<5ms"}, STEP_FAILED_WAITING, 4},
        {{.committed = 970, .failed = 30}, STEP_DISTURBED, 0},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        uint32_t hopeless_s;
        assert_int_equal(outcome_of(cases[i].each, &hopeless_s), cases[i].outcome);
        assert_int_equal(hopeless_s, cases[i].hopeless_s);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_capacity_is_found_to_the_precision_in_few_steps),
        cmocka_unit_test(the_precision_may_be_a_fraction_or_nothing),
        cmocka_unit_test(a_given_start_replaces_the_probe_however_wrong_it_is),
        cmocka_unit_test(the_endings_are_told_apart),
        cmocka_unit_test(the_probe_is_no_answer_when_nothing_passes),
        cmocka_unit_test(a_sweep_keeps_its_order_and_has_the_endings_of_a_search),
        cmocka_unit_test(a_step_must_keep_up_and_skip_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
