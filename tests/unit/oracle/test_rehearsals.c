// Holds the figures of groups, and those before, during and after events, to the list of every
// transaction. `test_rehearsals FIRST COUNT` plays other seeds.
#include "tests/unit/oracle/check_figures.h"
#include "tests/unit/oracle/rehearsal.h"
#include "tests/unit/testing.h"

#include <inttypes.h>
#include <sys/param.h>

#define EVERY_GROUP UINT32_MAX
#define FLOAT_ROUNDING 1e-9
// Arrivals that never begin may count as younger by the width of their group of ages.
#define AGE_GROUP_NS 100e3
#define AGE_GROUP_SHARE 0.0005

static const uint32_t statistics_per_mille[] = {0, 500, 900, 990, 1000};

static uint64_t first_seed = 1, run_count = 150;
static struct ledger of_groups, of_events;

struct check {
    uint64_t seed;
    const struct rehearsal *rehearsal;
    const struct summary *summary;
    struct arena arena;
};

struct scope {
    uint32_t group, type;
    size_t index; // the product's
};

static struct period common_part(struct period a, struct period b)
{
    return (struct period){MAX(a.from_ns, b.from_ns), MIN(a.until_ns, b.until_ns)};
}

static bool is_empty(struct period period)
{
    return period.until_ns <= period.from_ns;
}

static bool holds(struct period period, int64_t at_ns)
{
    return period.from_ns <= at_ns && at_ns < period.until_ns;
}

static struct period time_span(const struct rehearsed_group *group)
{
    return (struct period){group->scenario.warmup_ns, scenario_end_ns(&group->scenario)};
}

// The time without any event that begins at that moment; empty if there is none.
static struct period calm_from(const struct rehearsal *rehearsal, int64_t from_ns)
{
    struct period calm = {from_ns, rehearsal->load.until_ns};
    for (uint32_t i = 0; i < rehearsal->event_count; i++)
        if (rehearsal->events[i].until_ns > from_ns)
            calm.until_ns = MIN(calm.until_ns, rehearsal->events[i].from_ns);
    return calm;
}

// The true period of one phase of an event. For "before" and "after" it tries every period without
// events, each of which begins where the warm-up or an event ends, and takes the nearest.
static struct period true_phase(const struct rehearsal *rehearsal, struct period event,
                                enum event_phase phase)
{
    if (phase == DURING_EVENT)
        return common_part(event, rehearsal->load);
    struct period nearest = {0};
    for (uint32_t i = 0; i <= rehearsal->event_count; i++) {
        struct period calm = calm_from(rehearsal, i == 0 ? rehearsal->load.from_ns
                                                         : rehearsal->events[i - 1].until_ns);
        bool is_on_its_side =
            phase == BEFORE_EVENT ? calm.until_ns <= event.from_ns : calm.from_ns >= event.until_ns;
        bool is_nearer =
            is_empty(nearest) || (phase == BEFORE_EVENT) == (calm.from_ns > nearest.from_ns);
        if (!is_empty(calm) && is_on_its_side && is_nearer)
            nearest = calm;
    }
    return nearest;
}

struct phase_truth {
    uint64_t completions;
    struct range failed, failed_or_abandoned;
    struct true_sample latencies;
    bool has_never_begun, has_untyped;
};

// The agents report whole microseconds, so a transaction may seem due that much later than it was.
static bool is_doubtful(const struct transaction *each, struct period phase)
{
    double error_ns =
        transaction_began(each)
            ? NS_PER_US
            : NS_PER_US + AGE_GROUP_NS + AGE_GROUP_SHARE * (double)(each->closed_ns - each->due_ns);
    return holds(phase, each->due_ns) != holds(phase, each->due_ns + (int64_t)error_ns - 1);
}

static void add_due(struct phase_truth *truth, const struct transaction *each, bool doubtful)
{
    if (each->fate == FATE_FAILED) {
        truth->failed.low += !doubtful;
        truth->failed.high++;
    }
    if (each->fate == FATE_FAILED || each->fate == FATE_ABANDONED) {
        truth->failed_or_abandoned.low += !doubtful;
        truth->failed_or_abandoned.high++;
    }
    if (each->fate == FATE_FAILED)
        return;
    struct true_sample *sample = &truth->latencies;
    double us = (double)(each->closed_ns - each->due_ns) / 1e3;
    sample->least[sample->count] = (struct true_time){us, doubtful};
    sample->most[sample->count++] =
        (struct true_time){transaction_is_undone(each) ? INFINITY : us, doubtful};
    sample->doubtful += doubtful;
    truth->has_never_begun |= !transaction_began(each);
}

static int rising(const void *left, const void *right)
{
    const struct true_time *a = left, *b = right;
    return (a->us > b->us) - (a->us < b->us);
}

static struct phase_truth work_out(const struct rehearsal *rehearsal, struct period phase,
                                   struct scope scope)
{
    size_t room = 1;
    for (uint32_t i = 0; i < rehearsal->group_count; i++)
        room += rehearsal->groups[i].transactions.count;
    struct phase_truth truth = {
        .latencies = {.least = memory_resize(NULL, room, sizeof(struct true_time)),
                      .most = memory_resize(NULL, room, sizeof(struct true_time))}};
    for (uint32_t i = 0; i < rehearsal->group_count; i++) {
        const struct rehearsed_group *group = &rehearsal->groups[i];
        if (scope.group != EVERY_GROUP && scope.group != i)
            continue;
        for (size_t at = 0; at < group->transactions.count; at++) {
            const struct transaction *each = &group->transactions.items[at];
            bool doubtful = is_doubtful(each, phase),
                 is_due = doubtful || holds(phase, each->due_ns);
            if (scope.type != EVERY_TYPE &&
                (!transaction_began(each) || each->type != scope.type)) {
                truth.has_untyped |= is_due && !transaction_began(each);
                continue;
            }
            truth.completions += transaction_completed(each) &&
                                 holds(common_part(phase, time_span(group)), each->closed_ns);
            if (is_due)
                add_due(&truth, each, doubtful);
        }
    }
    qsort(truth.latencies.least, truth.latencies.count, sizeof(struct true_time), rising);
    qsort(truth.latencies.most, truth.latencies.count, sizeof(struct true_time), rising);
    return truth;
}

static struct range widened(struct range range, double share, double amount)
{
    return (struct range){range.low * (1 - share) - amount, range.high * (1 + share) + amount};
}

static struct range exactly(double value)
{
    return widened((struct range){value, value}, FLOAT_ROUNDING, 0);
}

// A range of NAN asks for an unknown value.
static void expect(struct check *check, struct ledger *ledger, struct figure figure,
                   const char *end, double value, struct range truth)
{
    if (isnan(truth.low) ? !isnan(value) : !(truth.low <= value && value <= truth.high))
        ledger_fault(ledger, PROMISE_TRUTH,
                     "rehearsal %" PRIu64 ": %s is %s %.9g, and should be %.9g..%.9g", check->seed,
                     figure_key(figure, check->summary->catalog, &check->arena), end, value,
                     truth.low, truth.high);
}

static void check_latencies(struct check *check, struct figure figure,
                            const struct phase_truth *truth)
{
    figure.row = &latency_row;
    for (size_t i = 0; i < ARRAY_LENGTH(statistics_per_mille); i++) {
        figure.statistic = statistics_per_mille[i] / 10.0;
        struct figure_value value = figure_value(figure, check->summary->measured);
        struct true_value real = truth_statistic(&truth->latencies, statistics_per_mille[i]);
        if (real.may_be_absent && isnan(value.least))
            continue;
        struct range least = widened(real.least, STATED_ERROR, 1);
        if (truth->has_never_begun)
            least.low -= AGE_GROUP_NS / 1e3 + AGE_GROUP_SHARE * real.least.low;
        expect(check, &of_events, figure, "at least", value.least, least);
        expect(check, &of_events, figure, "at most", value.most,
               widened(real.most, STATED_ERROR, 1));
    }
}

static void check_scope(struct check *check, struct figure figure, struct period phase,
                        struct scope scope)
{
    const struct span *run = check->summary->measured;
    struct phase_truth truth = work_out(check->rehearsal, phase, scope);
    struct period own = scope.group == EVERY_GROUP
                            ? phase
                            : common_part(phase, time_span(&check->rehearsal->groups[scope.group]));
    ledger_note(&of_events, "a group misses a phase", is_empty(own));
    ledger_note(&of_events, "a group starts in a phase",
                !is_empty(own) && own.from_ns > phase.from_ns);
    ledger_note(&of_events, "a group stops in a phase",
                !is_empty(own) && own.until_ns < phase.until_ns);
    ledger_note(&of_events, "failures", truth.failed.low > 0);
    ledger_note(&of_events, "abandoned work", truth.failed_or_abandoned.low > truth.failed.low);
    ledger_note(&of_events, "work that never began", truth.has_never_begun);

    figure.type = scope.index;
    figure.row = &tps_row;
    double tps = is_empty(own)
                     ? NAN
                     : (double)truth.completions * 1e9 / (double)(own.until_ns - own.from_ns);
    expect(check, &of_events, figure, "at least", figure_value(figure, run).least, exactly(tps));
    figure.row = &failed_row;
    expect(check, &of_events, figure, "at least", figure_value(figure, run).least, truth.failed);
    expect(check, &of_events, figure, "at most", figure_value(figure, run).most,
           truth.failed_or_abandoned);
    // The product deals those that never began to a group's types as it likes.
    if (!truth.has_untyped)
        check_latencies(check, figure, &truth);
    truth_sample_fini(&truth.latencies);
}

static void check_phase(struct check *check, struct figure figure, struct period phase)
{
    const struct span *span = events_span_of(figure, check->summary->measured);
    if (is_empty(phase)
            ? span != NULL
            : !span || span->from_ns != phase.from_ns || span->until_ns != phase.until_ns)
        ledger_fault(&of_events, PROMISE_TRUTH,
                     "rehearsal %" PRIu64 ": %s.%s should be from %" PRId64 " to %" PRId64 " ns",
                     check->seed, figure.event, event_phase_names[figure.phase], phase.from_ns,
                     phase.until_ns);
    if (ledger_note(&of_events, "an event lacks a phase", is_empty(phase)))
        return;
    check_scope(check, figure, phase, (struct scope){EVERY_GROUP, EVERY_TYPE, ALL_TYPES});
    size_t index = 0;
    for (uint32_t group = 0; group < check->rehearsal->group_count; group++) {
        check_scope(
            check, figure, phase,
            (struct scope){group, EVERY_TYPE, summary_scope_of_group(check->summary, group)});
        for (uint32_t type = 0; type < check->rehearsal->groups[group].scenario.type_count; type++)
            check_scope(check, figure, phase, (struct scope){group, type, index++});
    }
}

static void check_event(struct check *check, uint32_t index)
{
    const struct rehearsal *rehearsal = check->rehearsal;
    struct period event = rehearsal->events[index];
    for (uint32_t other = 0; other < rehearsal->event_count; other++) {
        ledger_note(&of_events, "events overlap",
                    other != index && !is_empty(common_part(event, rehearsal->events[other])));
        ledger_note(&of_events, "events are back to back",
                    event.until_ns == rehearsal->events[other].from_ns);
    }
    ledger_note(&of_events, "an event outlasts the load",
                event.until_ns > rehearsal->load.until_ns);
    ledger_note(&of_events, "an event starts within a second", event.from_ns % NS_PER_S != 0);
    ledger_note(&of_events, "a plain run", rehearsal->is_plain);

    struct figure figure = {&event_length_row, ALL_TYPES,
                            .event = check->summary->header->events[index]->name};
    expect(check, &of_events, figure, "at least",
           figure_value(figure, check->summary->measured).least,
           exactly((double)(event.until_ns - event.from_ns) / 1e3));
    figure.row = &tps_row;
    for (figure.phase = 0; figure.phase < EVENT_PHASES; figure.phase++)
        check_phase(check, figure, true_phase(rehearsal, event, figure.phase));
}

static void expect_same(struct check *check, struct figure figure, uint32_t group)
{
    figure.type = ALL_TYPES;
    struct figure_value own = figure_value(figure, check->summary->groups[group]->measured);
    figure.type = summary_scope_of_group(check->summary, group);
    struct figure_value joined = figure_value(figure, check->summary->measured);
    expect(check, &of_groups, figure, "at least", joined.least, exactly(own.least));
    expect(check, &of_groups, figure, "at most", joined.most, exactly(own.most));
}

// The group's own summary is held to the truth, and its figures in the whole run to that summary.
static void check_group(struct check *check, uint32_t index)
{
    const struct rehearsed_group *group = &check->rehearsal->groups[index];
    struct true_span truth = truth_interval(&group->scenario, &group->transactions);
    ledger_begin(&of_groups, &group->scenario);
    check_figures(&of_groups, &truth, check->summary->groups[index]->measured, NULL);
    expect_same(check, (struct figure){.row = &tps_row}, index);
    expect_same(check, (struct figure){.row = &failed_row}, index);
    for (size_t i = 0; i < ARRAY_LENGTH(statistics_per_mille); i++)
        expect_same(check,
                    (struct figure){&latency_row, .statistic = statistics_per_mille[i] / 10.0},
                    index);
}

static int play_all(void **state)
{
    (void)state;
    for (uint64_t seed = first_seed; seed < first_seed + run_count; seed++) {
        struct rehearsal rehearsal = rehearsal_draw(seed);
        struct summary *summary = rehearsal_play(&rehearsal);
        struct check check = {seed, &rehearsal, .summary = summary};
        for (uint32_t i = 0; i < rehearsal.group_count; i++)
            check_group(&check, i);
        ledger_begin(&of_events, &rehearsal.groups[0].scenario);
        for (uint32_t i = 0; i < rehearsal.event_count; i++)
            check_event(&check, i);
        arena_clear(&check.arena);
        summary_free(summary);
        rehearsal_fini(&rehearsal);
    }
    return 0;
}

TEST(each_group_has_the_figures_of_its_own_time_span)
{
    assert_int_equal(of_groups.faults[PROMISE_TRUTH] + of_groups.faults[PROMISE_EXACT], 0);
}

TEST(each_phase_of_an_event_has_its_true_figures)
{
    assert_int_equal(of_events.faults[PROMISE_TRUTH], 0);
}

TEST(every_kind_of_case_is_reached)
{
    static const char *const kinds[] = {"a group misses a phase",
                                        "a group starts in a phase",
                                        "a group stops in a phase",
                                        "failures",
                                        "abandoned work",
                                        "work that never began",
                                        "an event lacks a phase",
                                        "events overlap",
                                        "events are back to back",
                                        "an event outlasts the load",
                                        "an event starts within a second",
                                        "a plain run"};
    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++)
        if (ledger_count(&of_events, kinds[i]) == 0)
            fail_msg("never reached: %s", kinds[i]);
}

int main(int argc, char **argv)
{
    if (argc == 3) {
        first_seed = strtoull(argv[1], NULL, 10);
        run_count = strtoull(argv[2], NULL, 10);
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_group_has_the_figures_of_its_own_time_span),
        cmocka_unit_test(each_phase_of_an_event_has_its_true_figures),
        cmocka_unit_test(every_kind_of_case_is_reached),
    };
    return cmocka_run_group_tests(tests, play_all, NULL);
}
