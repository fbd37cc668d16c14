// A run of two agents and three seconds, in invented time. Its actions are compared as a trace.
#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/message.h"
#include "common/base/text.h"
#include "common/tpcc/tpcc.h"
#include "controller/run/coordinator.h"
#include "tests/unit/testing.h"

#include <inttypes.h>
#include <string.h>

static struct arena arena;
static struct text trace;
static struct coordinator *coordinator;
static bool is_idle; // the agents get nothing done

static void record(void *context, const Pb__Record *entry)
{
    (void)context;
    if (entry->kind_case == PB__RECORD__KIND_INTERVAL && entry->interval->n_tallies > 0)
        text_add(&trace, "s%u=%" PRIu64 " ", entry->interval->second,
                 entry->interval->tallies[0]->outcomes->failed);
    if (entry->kind_case == PB__RECORD__KIND_AGENT_LOST)
        text_add(&trace, "lost%u ", entry->agent_lost->agent);
    if (entry->kind_case == PB__RECORD__KIND_AGENT_FINISHED)
        text_add(&trace, "done%u ", entry->agent_finished->agent);
    if (entry->kind_case == PB__RECORD__KIND_STOPPED)
        text_add(&trace, "stopped@%g ", clock_seconds(entry->stopped->at_ns));
}

static void ignore_status(void *context, const Pb__AgentStatus *status)
{
    (void)context;
    (void)status;
}

static void send(void *context, size_t agent, const Pb__Command *command)
{
    (void)context;
    text_add(&trace, "stop%zu@%g ", agent, clock_seconds(command->stop_run->at_ns));
}

static void dismiss(void *context, size_t agent, const char *cause)
{
    (void)context;
    (void)cause;
    text_add(&trace, "dismiss%zu ", agent);
}

// Agents after the second are spares.
static Pb__Workload *begin_with(uint32_t agents, int64_t duration_s, bool stop_on_loss)
{
    Pb__Header *header = message_new(&arena, &pb__header__descriptor);
    header->workload = message_new(&arena, &pb__workload__descriptor);
    header->workload->catalog = tpcc_catalog();
    header->workload->duration_ns = duration_s * NS_PER_S;
    header->n_servers = 1;
    header->agents = arena_new(&arena, header->n_agents = agents, sizeof(Pb__AgentPlan *));
    for (uint32_t i = 0; i < agents; i++) {
        header->agents[i] = message_new(&arena, &pb__agent_plan__descriptor);
        header->agents[i]->share = message_new(&arena, &pb__share__descriptor);
        header->agents[i]->share->first_unit = header->agents[i]->share->last_unit =
            i < 2 ? i + 1 : 0;
    }
    coordinator = coordinator_new(
        header, stop_on_loss, 10 * NS_PER_S,
        (struct coordinator_actions){NULL, record, ignore_status, NULL, send, dismiss});
    return header->workload;
}

static Pb__Workload *begin_for(int64_t duration_s, bool stop_on_loss)
{
    return begin_with(2, duration_s, stop_on_loss);
}

static Pb__Workload *begin(bool stop_on_loss)
{
    return begin_for(3, stop_on_loss);
}

static void clear_run(void)
{
    coordinator_free(coordinator);
    arena_clear(&arena);
    free(trace.bytes);
    trace = (struct text){0};
}

static void expect(const char *expected)
{
    assert_string_equal(trace.bytes, expected);
    assert_true(coordinator_is_done(coordinator));
    clear_run();
}

// Agent 0 counts 1 in each second, and agent 1 counts 10.
static void tick(size_t agent, uint32_t second)
{
    Pb__Tally *tally = message_new(&arena, &pb__tally__descriptor);
    tally->outcomes = message_new(&arena, &pb__outcomes__descriptor);
    tally->outcomes->failed = is_idle ? 0 : 1 + 9 * agent;
    Pb__Report report = PB__REPORT__INIT;
    report.kind_case = PB__REPORT__KIND_RUN_SECOND;
    report.run_second = message_new(&arena, &pb__run_second__descriptor);
    report.run_second->status = message_new(&arena, &pb__agent_status__descriptor);
    Pb__Interval *interval = report.run_second->interval =
        message_new(&arena, &pb__interval__descriptor);
    interval->second = second;
    interval->n_tallies = 1;
    interval->tallies = &tally;
    coordinator_take_report(coordinator, (second + 1) * NS_PER_S, agent, &report);
}

static void run_through(size_t agent, uint32_t from_s, uint32_t to_s)
{
    for (uint32_t second = from_s; second < to_s; second++)
        tick(agent, second);
    Pb__Report report = PB__REPORT__INIT;
    report.kind_case = PB__REPORT__KIND_RUN_FINISHED;
    report.run_finished = message_new(&arena, &pb__run_finished__descriptor);
    report.run_finished->status = message_new(&arena, &pb__agent_status__descriptor);
    coordinator_take_report(coordinator, to_s * NS_PER_S, agent, &report);
}

TEST(a_second_waits_for_the_latest_agent)
{
    begin(true);
    run_through(0, 0, 3);
    run_through(1, 0, 4);
    expect("done0 s0=11 s1=11 s2=11 s3=10 done1 ");
}

TEST(a_loss_stops_the_others_at_a_whole_second_unless_it_is_borne)
{
    for (int stops = 0; stops < 2; stops++) {
        begin(stops);
        tick(1, 0);
        coordinator_lose_agent(coordinator, NS_PER_S + 1, 1, NS_PER_S, "gone");
        tick(1, 1);
        run_through(0, 0, stops ? 2 : 3);
        expect(stops ? "lost1 stop0@2 stopped@2 s0=11 s1=1 done0 "
                     : "lost1 s0=11 s1=1 s2=1 done0 ");
    }
}

TEST(the_notice_of_a_stop_allows_for_the_pauses_of_a_large_fleet)
{
    for (int is_large = 0; is_large < 2; is_large++) {
        begin_with(is_large ? MAX_AGENTS : 2, 3, false);
        assert_int_equal(coordinator_pause_ns(coordinator), is_large ? NS_PER_S : 2 * NS_PER_MS);
        coordinator_stop(coordinator, 100 * NS_PER_MS, PB__STOP_CAUSE__INTERRUPTED, "");
        assert_int_equal(coordinator_end_ns(coordinator), (1 + is_large) * NS_PER_S);
        clear_run();
    }
}

TEST(a_repeated_second_and_an_early_finish_are_not_counted)
{
    begin(false);
    tick(0, 0);
    tick(0, 0);
    run_through(1, 0, 2);
    expect("lost0 dismiss0 s0=11 s1=10 lost1 stopped@2 dismiss1 ");
}

TEST(an_agent_may_finish_early_only_with_all_its_transactions_done)
{
    begin(false)->transactions_per_unit = 10;
    run_through(1, 0, 1);
    run_through(0, 0, 2);
    expect("done1 s0=11 s1=1 lost0 stopped@2 dismiss0 ");
}

TEST(an_agent_that_answers_but_does_not_report_cannot_hold_the_run)
{
    begin(true);
    run_through(0, 0, 3);
    coordinator_check_deadlines(coordinator, 60 * NS_PER_S);
    assert_false(coordinator_is_done(coordinator));
    coordinator_check_deadlines(coordinator, 80 * NS_PER_S);
    expect("done0 lost1 s0=1 s1=1 s2=1 dismiss1 ");
}

TEST(an_outage_cannot_hold_a_number_of_transactions_for_ever)
{
    begin_for(MAX_PHASE_S, true)->transactions_per_unit = 10;
    run_through(1, 0, 1);
    is_idle = true;
    Pb__Outage outage = PB__OUTAGE__INIT;
    Pb__Report report = PB__REPORT__INIT;
    report.kind_case = PB__REPORT__KIND_OUTAGE;
    report.outage = &outage;
    for (uint32_t second = 0; second < 700; second++) {
        if (second == 400) // until then a slow statement, which may take its time
            coordinator_take_report(coordinator, second * NS_PER_S, 0, &report);
        tick(0, second);
    }
    run_through(0, 700, 701);
    is_idle = false;
    assert_non_null(strstr(trace.bytes, "stop0@701 stopped@701 "));
    trace.bytes[0] = '\0';
    expect("");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_second_waits_for_the_latest_agent),
        cmocka_unit_test(a_loss_stops_the_others_at_a_whole_second_unless_it_is_borne),
        cmocka_unit_test(the_notice_of_a_stop_allows_for_the_pauses_of_a_large_fleet),
        cmocka_unit_test(a_repeated_second_and_an_early_finish_are_not_counted),
        cmocka_unit_test(an_agent_may_finish_early_only_with_all_its_transactions_done),
        cmocka_unit_test(an_agent_that_answers_but_does_not_report_cannot_hold_the_run),
        cmocka_unit_test(an_outage_cannot_hold_a_number_of_transactions_for_ever),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
