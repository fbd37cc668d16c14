// Invented agents report through the real coordinator. The tests keep their own accounts.
#include "common/base/random.h"
#include "controller/figures/parts.h"
#include "controller/figures/second_row.h"
#include "controller/run/coordinator.h"
#include "controller/verdict/require.h"
#include "controller/workloads/tpcc/rules.h"
#include "controller/workloads/workloads.h"
#include "tests/unit/report/invented_run.h"
#include "tests/unit/testing.h"

#include <sys/param.h>

enum {
    AGENTS = 3,
    ENDPOINTS = 2,
    WARMUP_S = 3,
    END_S = 12,
};

static struct arena arena;

struct fleet_story {
    struct random random;
    struct summary *summary;
    struct interval *second;
    uint32_t records_left; // until the controller is killed
    Pb__AgentStatus statuses[AGENTS];
    uint32_t orders[END_S][AGENTS][ENDPOINTS][2]; // unmeasured, then measured
};

static void take_record(void *context, const Pb__Record *record)
{
    struct fleet_story *story = context;
    if (story->records_left == 0)
        return;
    story->records_left--;
    add_invented(story->summary, record);
}

static void ignore_status(void *context, const Pb__AgentStatus *status)
{
    (void)context, (void)status;
}

static void ignore_command(void *context, size_t agent, const Pb__Command *command)
{
    (void)context, (void)agent, (void)command;
}

// Each New-Order comes with a Payment.
static void report_second(struct fleet_story *story, struct coordinator *coordinator, size_t agent,
                          uint32_t second)
{
    struct interval *interval = story->second;
    for (size_t endpoint = 0; endpoint < ENDPOINTS; endpoint++) {
        for (int measured = 0; measured <= (second >= WARMUP_S); measured++) {
            uint64_t count = story->orders[second][agent][endpoint][measured] =
                random_between(&story->random, 0, 9);
            struct tally *tallies = measured ? interval->measured : interval->unmeasured;
            invent_commits(&tallies[TRANSACTION_NEW_ORDER], count, 1000);
            invent_commits(&tallies[TRANSACTION_PAYMENT], count, 1000);
            struct endpoint_tally *served =
                measured ? interval->endpoints : interval->unmeasured_endpoints;
            served[endpoint].outcomes.committed += 2 * count;
            served[endpoint].leading_count += count;
            story->statuses[agent].leading_count += measured ? count : 0;
            story->statuses[agent].transactions += measured ? 2 * count : 0;
        }
    }
    Pb__RunSecond message = PB__RUN_SECOND__INIT;
    message.interval = invent_second(&arena, interval, second)->interval;
    message.status = &story->statuses[agent];
    Pb__Report report = PB__REPORT__INIT;
    report.kind_case = PB__REPORT__KIND_RUN_SECOND;
    report.run_second = &message;
    coordinator_take_report(coordinator, (second + 1) * NS_PER_S, agent, &report);
}

static void report_finish(struct fleet_story *story, struct coordinator *coordinator, size_t agent)
{
    Pb__RunFinished message = PB__RUN_FINISHED__INIT;
    message.status = &story->statuses[agent];
    Pb__Report report = PB__REPORT__INIT;
    report.kind_case = PB__REPORT__KIND_RUN_FINISHED;
    report.run_finished = &message;
    coordinator_take_report(coordinator, END_S * NS_PER_S, agent, &report);
}

// The first agent never hears of a stop, and the last may be lost.
static void tell(struct fleet_story *story, const Pb__Header *header)
{
    struct coordinator *coordinator =
        coordinator_new(header, false, NS_PER_S,
                        (struct coordinator_actions){.context = story,
                                                     .record = take_record,
                                                     .show_status = ignore_status,
                                                     .send = ignore_command});
    uint32_t stop_s = random_between(&story->random, 0, 2 * END_S);
    uint32_t loss_s = random_between(&story->random, 0, 2 * END_S);
    for (uint32_t second = 0; second < END_S; second++) {
        int64_t now_ns = second * NS_PER_S;
        if (second == stop_s)
            coordinator_stop(coordinator, now_ns, PB__STOP_CAUSE__INTERRUPTED, "");
        if (second == loss_s)
            coordinator_lose_agent(coordinator, now_ns, AGENTS - 1, now_ns, "gone");
        for (size_t agent = 0; agent < (second < loss_s ? AGENTS : AGENTS - 1); agent++)
            if (agent == 0 || now_ns < coordinator_end_ns(coordinator))
                report_second(story, coordinator, agent, second);
    }
    for (size_t agent = 0; agent < AGENTS; agent++)
        report_finish(story, coordinator, agent);
    coordinator_free(coordinator);
}

static void assert_parts(const struct fleet_story *story, const Pb__Window *window)
{
    const struct summary *summary = story->summary;
    uint32_t end_s = summary->stopped ? (uint32_t)(summary->stopped->at_ns / NS_PER_S) : END_S;
    end_s = MIN(window ? window->to_s : end_s, summary->order.next_second);
    uint64_t total = 0, by_endpoint[ENDPOINTS] = {0};
    for (size_t agent = 0; agent < AGENTS; agent++) {
        uint64_t orders = 0;
        for (uint32_t second = window ? window->from_s : WARMUP_S; second < end_s; second++) {
            for (size_t endpoint = 0; endpoint < ENDPOINTS; endpoint++) {
                const uint32_t *counts = story->orders[second][agent][endpoint];
                uint64_t count = counts[1] + (window ? counts[0] : 0);
                orders += count;
                by_endpoint[endpoint] += count;
            }
        }
        struct agent_part part = parts_of_agent(summary, agent);
        assert_true(part.known);
        assert_int_equal(part.leading_count, orders);
        assert_int_equal(part.transactions, 2 * orders);
        assert_true(part.timed || summary->agents[agent].state != AGENT_FINISHED);
        total += orders;
    }
    assert_int_equal(summary->measured->leading_count, total);
    assert_int_equal(summary_completed(summary), 2 * total);
    assert_true(parts_know_endpoints(summary));
    for (size_t endpoint = 0; endpoint < ENDPOINTS; endpoint++)
        assert_int_equal(summary->fleet->endpoints[endpoint].leading_count, by_endpoint[endpoint]);
}

static Pb__Window *invent_window(uint32_t from_s, uint32_t to_s)
{
    Pb__Window *window = message_new(&arena, &pb__window__descriptor);
    window->from_s = from_s;
    window->to_s = to_s;
    return window;
}

TEST(agents_and_endpoints_add_up_however_a_run_is_stopped_cut_or_windowed)
{
    for (uint64_t seed = 1; seed <= 200; seed++) {
        struct fleet_story story = {.random = random_stream(seed, 0),
                                    .second = interval_new(TRANSACTION_TYPES, ENDPOINTS)};
        story.records_left = random_between(&story.random, 0, 40);
        Pb__Header *header =
            invent_header(&arena, AGENTS, WARMUP_S * NS_PER_S, (END_S - WARMUP_S) * NS_PER_S);
        header->servers = arena_new(&arena, header->n_servers = ENDPOINTS, sizeof(void *));
        for (size_t i = 0; i < ENDPOINTS; i++)
            header->servers[i] = message_new(&arena, &pb__server_info__descriptor);
        for (size_t i = 0; i < AGENTS; i++)
            pb__agent_status__init(&story.statuses[i]);
        uint32_t from_s = random_between(&story.random, 0, END_S - 1);
        if (seed % 2)
            header->window =
                invent_window(from_s, random_between(&story.random, from_s + 1, END_S));
        story.summary = invent_summary(header);
        tell(&story, header);
        assert_parts(&story, header->window);
        summary_free(story.summary);
        interval_free(story.second);
        arena_clear(&arena);
    }
}

static void add_open(struct tally *tally, uint64_t count, uint64_t age_us)
{
    while (count-- > 0)
        histogram_record(&tally->open_at_end_us, age_us);
}

// Ten seconds, in the first of which 100 New-Orders take 1 ms and 100 Deliveries are queued. The
// drain is one second more.
static struct summary *run_ending_with(struct interval *last, struct interval *drain,
                                       Pb__Window *window)
{
    Pb__Header *header = invent_header(&arena, 1, 0, 10 * NS_PER_S);
    header->window = window;
    struct summary *summary = invent_summary(header);
    struct interval *earlier = interval_new(TRANSACTION_TYPES, 0);
    invent_commits(&earlier->measured[TRANSACTION_NEW_ORDER], 100, 1000);
    for (int i = 0; i < 100; i++)
        histogram_record(&earlier->measured[TRANSACTION_DELIVERY].queued_us, 10);
    for (uint32_t second = 0; second < 10; second++)
        add_invented(summary, invent_second(&arena, second == 9 ? last : earlier, second));
    add_invented(summary, invent_second(&arena, drain, 10));
    interval_free(earlier);
    interval_free(last);
    interval_free(drain);
    arena_clear(&arena);
    return summary;
}

static void assert_rule(const struct summary *summary, const char *rule, bool met,
                        const char *observed)
{
    struct verdict verdict = workload_verdict(summary);
    struct requirement requirement = require_evaluate(rule, &verdict);
    assert_string_equal(requirement.observed.text, observed);
    assert_int_equal(requirement.met, met);
}

TEST(what_ends_in_the_drain_counts_with_its_real_latency)
{
    struct interval *last = interval_new(TRANSACTION_TYPES, 0);
    struct interval *drain = interval_new(TRANSACTION_TYPES, 0);
    add_open(&last->measured[TRANSACTION_NEW_ORDER], 100, 7500000);
    invent_commits(&drain->unmeasured[TRANSACTION_NEW_ORDER], 100, 8192000);
    struct summary *summary = run_ending_with(last, drain, NULL);

    assert_rule(summary, "new_order.max<8s", false, "8192 ms");
    assert_rule(summary, "new_order.max<9s", true, "8192 ms");
    assert_rule(summary, "new_order.p90<2s", false, "8192 ms");
    assert_rule(summary, "new_order.mean<2s", false, "4096.5 ms");
    assert_rule(summary, "new_order.p50<2s", true, "1 ms");
    assert_rule(summary, "nopm<=600", true, "600 NOPM");
    summary_free(summary);
}

TEST(old_undone_transactions_fail_rules_and_young_ones_do_not_make_them_met)
{
    for (uint64_t young = 0; young <= 5000; young += 5000) {
        struct interval *last = interval_new(TRANSACTION_TYPES, 0);
        invent_backlog(last, TRANSACTION_NEW_ORDER, 100, 8192000);
        invent_backlog(last, TRANSACTION_NEW_ORDER, young, 500);
        invent_backlog(last, TRANSACTION_DELIVERY, 100, 8192000);
        invent_backlog(last, TRANSACTION_PAYMENT, 1, 500);
        struct summary *summary = run_ending_with(last, interval_new(TRANSACTION_TYPES, 0), NULL);

        struct verdict verdict = workload_verdict(summary);
        const struct finding *finding = verdict_finding(&verdict, "response_time");
        if (young == 0) {
            const char *oldest = "at least 8192 ms; 100 left undone";
            assert_rule(summary, "new_order.max<2s", false, oldest);
            assert_rule(summary, "new_order.max<9s", false, oldest);
            assert_rule(summary, "new_order.max>8s", true, oldest);
            assert_rule(summary, "new_order.p90<2s", false, oldest);
            assert_rule(summary, "new_order.mean<2s", false, "at least 4096.5 ms; 100 left undone");
            assert_rule(summary, "new_order.p50<2s", true, "1 ms");
            assert_int_equal(finding->status, FINDING_FAIL);
            assert_string_equal(finding->detail, "New-Order p90 was at least 8.19 s, over 5 s");
        } else {
            // The young ones might have ended at once, or never. The mean is 821.8 s over 5,200.
            const char *youngest = "at least 0.5 ms; 5,100 left undone";
            assert_rule(summary, "new_order.max<2s", false, "at least 8192 ms; 5,100 left undone");
            assert_rule(summary, "new_order.p90<2s", false, youngest);
            assert_rule(summary, "new_order.p50<2s", false, youngest);
            assert_rule(summary, "new_order.mean<2s", false,
                        "at least 158.038 ms; 5,100 left undone");
            assert_int_equal(finding->status, FINDING_INSUFFICIENT_DATA);
        }
        assert_rule(summary, "delivery.p50<2s", false, "at least 8192 ms; 100 left undone");
        assert_rule(summary, "payment.max<2s", false, "at least 0.5 ms; 1 left undone");
        assert_int_equal(tpcc_response_times(summary, TRANSACTION_DELIVERY, false, 5).slow, 0);
        assert_int_equal(tpcc_response_times(summary, TRANSACTION_DELIVERY, true, 5).slow, 100);
        summary_free(summary);
    }
}

TEST(what_was_held_from_the_warm_up_into_the_interval_counts_too)
{
    struct summary *summary = invent_summary(invent_header(&arena, 1, 2 * NS_PER_S, 3 * NS_PER_S));
    struct interval *interval = interval_new(TRANSACTION_TYPES, 0);
    static const uint64_t from_warmup_us[] = {0, 1900000, 0, 3072000, 0};
    for (uint32_t second = 0; second < 5; second++) {
        interval_reset(interval);
        if (second >= 2)
            invent_commits(&interval->measured[TRANSACTION_NEW_ORDER], 100, 1000);
        if (from_warmup_us[second])
            invent_commits(&interval->unmeasured[TRANSACTION_NEW_ORDER], 1, from_warmup_us[second]);
        add_invented(summary, invent_second(&arena, interval, second));
        if (second == 2)
            assert_rule(summary, "new_order.max<1s", true, "1 ms");
    }
    assert_rule(summary, "new_order.max<2s", false, "3072 ms");
    summary_free(summary);
    interval_free(interval);
    arena_clear(&arena);
}

TEST(a_window_counts_what_was_open_at_its_own_end)
{
    struct interval *last = interval_new(TRANSACTION_TYPES, 0);
    invent_commits(&last->measured[TRANSACTION_NEW_ORDER], 1, 8000000);
    invent_commits(&last->measured[TRANSACTION_NEW_ORDER], 7, 3000000); // due after the window
    add_open(&last->measured[TRANSACTION_PAYMENT], 1, 9000000);
    struct interval *drain = interval_new(TRANSACTION_TYPES, 0);
    invent_commits(&drain->unmeasured[TRANSACTION_PAYMENT], 1, 9500000);
    struct summary *summary = run_ending_with(last, drain, invent_window(0, 5));

    assert_rule(summary, "new_order.max<2s", false, "8000 ms");
    assert_rule(summary, "payment.max<2s", false, "9500 ms");
    const struct tally *orders = &summary->transactions[TRANSACTION_NEW_ORDER].measured;
    assert_int_equal(orders->latency_us.spread.count, 101);
    assert_int_equal(orders->open_at_end_us.spread.count, 1);
    summary_free(summary);
}

TEST(the_rate_of_a_last_half_second_is_not_halved)
{
    struct summary *summary = invent_summary(invent_header(&arena, 1, 0, NS_PER_S / 2));
    struct interval *second = interval_new(TRANSACTION_TYPES, 0);
    invent_commits(&second->measured[TRANSACTION_NEW_ORDER], 50, 1000);
    invent_commits(&second->unmeasured[TRANSACTION_NEW_ORDER], 9, 1000); // the drain
    Pb__Record *record = invent_second(&arena, second, 0);
    add_invented(summary, record);

    struct second_row *row = second_row_new(summary);
    second_row_read(row, summary, record->interval);
    assert_true(row->leading_tps == 100 && row->tps == 100);
    second_row_free(row);
    summary_free(summary);
    interval_free(second);
    arena_clear(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agents_and_endpoints_add_up_however_a_run_is_stopped_cut_or_windowed),
        cmocka_unit_test(what_ends_in_the_drain_counts_with_its_real_latency),
        cmocka_unit_test(old_undone_transactions_fail_rules_and_young_ones_do_not_make_them_met),
        cmocka_unit_test(what_was_held_from_the_warm_up_into_the_interval_counts_too),
        cmocka_unit_test(a_window_counts_what_was_open_at_its_own_end),
        cmocka_unit_test(the_rate_of_a_last_half_second_is_not_halved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
