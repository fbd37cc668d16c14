// Failovers in invented runs: the loss as a figure, the verdict, the rules and the moves.
#include "controller/report/failover.h"
#include "controller/verdict/lost_commits.h"
#include "controller/verdict/require.h"
#include "controller/workloads/workloads.h"
#include "tests/unit/report/invented_run.h"
#include "tests/unit/testing.h"

#include <stdlib.h>
#include <string.h>

static struct arena arena;
static struct summary *summary;
static Pb__Reconciliation *books; // the summary's own

static Pb__ServerInfo *invent_server(char *own_address, char *synchronous_commit)
{
    Pb__ServerInfo *server = message_new(&arena, &pb__server_info__descriptor);
    server->address = "proxy:5000";
    server->identity = message_new(&arena, &pb__server_identity__descriptor);
    server->identity->address = own_address;
    server->durability = arena_new(&arena, 1, sizeof(Pb__Setting *));
    server->durability[server->n_durability++] = message_new(&arena, &pb__setting__descriptor);
    server->durability[0]->name = "synchronous_commit";
    server->durability[0]->value = synchronous_commit;
    return server;
}

// 30 s: ten at 20 tps, then 200 tps. Half are New-Orders, and half Payments of 1,000 dollars.
static int set_up(void **state)
{
    (void)state;
    Pb__Header *header = invent_header(&arena, 1, 0, 30 * NS_PER_S);
    header->allow_outages = header->allow_lost_commits = true;
    header->n_servers = 1;
    header->servers = (Pb__ServerInfo *[]){invent_server("10.0.0.1:5432", "on")};
    summary = invent_summary(header);
    struct interval *interval = interval_new(TRANSACTION_TYPES, 0);
    for (uint32_t second = 0; second < 30; second++) {
        invent_commits(&interval->measured[TRANSACTION_NEW_ORDER], second < 10 ? 10 : 100, 1000);
        invent_commits(&interval->measured[TRANSACTION_PAYMENT], second < 10 ? 10 : 100, 1000);
        add_invented(summary, invent_second(&arena, interval, second));
    }
    interval_free(interval);
    Pb__Balance orders = PB__BALANCE__INIT, cents = PB__BALANCE__INIT, none = PB__BALANCE__INIT;
    orders.acknowledged = 2100;
    cents.acknowledged = 210000000;
    Pb__Reconciliation agreeing = PB__RECONCILIATION__INIT;
    agreeing.orders = &orders;
    agreeing.payment_cents = &cents;
    agreeing.delivered_orders = agreeing.last_orders = &none;
    add_invented(summary, invent_finish(&arena, 0, NULL, &agreeing));
    books = summary->agents[0].reconciliation;
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    summary_free(summary);
    arena_clear(&arena);
    return 0;
}

static void add_outage(double start_s, double end_s, bool over)
{
    Pb__Record *record = invent_outage(&arena, 0, 0, over);
    record->outage->start_ns = (int64_t)(start_s * NS_PER_S);
    record->outage->end_ns = (int64_t)(end_s * NS_PER_S);
    add_invented(summary, record);
    summary_conclude(summary);
}

static void add_move(char *own_address, char *synchronous_commit)
{
    Pb__ServerMoved move = PB__SERVER_MOVED__INIT;
    move.at_ns = 22 * NS_PER_S;
    move.server = invent_server(own_address, synchronous_commit);
    Pb__Record record = PB__RECORD__INIT;
    record.kind_case = PB__RECORD__KIND_SERVER_MOVED;
    record.server_moved = &move;
    add_invented(summary, &record);
}

static const char *loss(void)
{
    struct lost_commits lost = lost_commits_of(summary, workload_rules_of(summary));
    return lost_commits_describe(&lost, &arena);
}

static const char *status_of(const char *rule)
{
    struct verdict verdict = workload_verdict(summary);
    return finding_status_name(verdict_finding(&verdict, rule)->status);
}

static const char *outcome(const char *rule)
{
    struct verdict verdict = workload_verdict(summary);
    struct requirement requirement = require_evaluate(rule, &verdict);
    return arena_format(&arena, "%s: %s", requirement.met ? "met" : "missed",
                        requirement.observed.text);
}

TEST(the_loss_is_timed_by_the_rate_just_before_the_failure)
{
    add_outage(20.5, 22, true);
    assert_string_equal(loss(), "0");
    books->orders->lost_at_least = 150;
    assert_string_equal(loss(), "150, which is 1.50 s of work at the 200 tps before the failure");
    books->payment_cents->lost_at_least = 1000001;
    books->delivered_orders->lost_at_least = 11;
    assert_non_null(strstr(loss(), "at least 155, which is 1.50 s"));
    books->orders->unknown = 1;
    assert_non_null(strstr(loss(), "at least 155, which is at least 1.50 s"));
    books->orders->unknown = books->orders->lost_at_least = 0;
    books->payment_cents->lost_at_least = 20000000;
    assert_non_null(strstr(loss(), "at least 42, which is 2.00 s"));
    add_outage(8, 9, true);
    assert_non_null(strstr(loss(), "at least 2.00 s of work at the 200 tps"));
}

TEST(only_a_loss_that_came_with_a_failure_is_allowed)
{
    books->orders->lost_at_least = 1;
    assert_string_equal(status_of("reconciliation"), "fail");
    assert_string_equal(loss(), "1");
    add_outage(20, 22, true);
    assert_string_equal(status_of("reconciliation"), "warn");
    assert_string_equal(status_of("durability"), "fail");
    uint64_t *flaws[] = {&books->orders->unexplained, &books->payment_cents->unexplained,
                         &books->last_orders->lost_at_least};
    for (size_t i = 0; i < ARRAY_LENGTH(flaws); i++) {
        *flaws[i] = 1;
        assert_string_equal(status_of("reconciliation"), "fail");
        *flaws[i] = 0;
    }
    summary->header->allow_lost_commits = false;
    assert_string_equal(status_of("reconciliation"), "fail");
}

TEST(a_rule_on_lost_commits_needs_them_reconciled)
{
    assert_string_equal(outcome("lost_commits<=0"), "met: 0");
    books->orders->unknown = 1;
    assert_string_equal(outcome("lost_commits<=0"), "missed: unknown, perhaps 1");
    books->bounds_hidden = true; // the agent has settled it
    assert_string_equal(outcome("lost_commits<=0"), "met: 0");
    books->payment_cents->lost_at_least = 1;
    assert_string_equal(outcome("lost_commits<=0"), "missed: at least 1");
    books->payment_cents->lost_at_least = 50 * UINT64_C(100000); // fifty of the run's Payments
    books->orders->lost_at_least = 50;
    assert_string_equal(outcome("lost_commits<100"), "missed: at least 60, about 100");
    assert_string_equal(outcome("lost_commits<=100"), "met: at least 60, about 100");
    assert_string_equal(outcome("lost_commits>60"), "missed: at least 60, about 100");
    message_free(books);
    summary->agents[0].reconciliation = NULL;
    assert_string_equal(outcome("lost_commits<=9"), "missed: commits that were not reconciled");
}

TEST(an_outage_without_an_end_meets_no_upper_limit)
{
    assert_string_equal(outcome("outage.max<=0s"), "met: 0 s");
    add_outage(2, 5.5, true);
    add_outage(10, 11, true);
    assert_string_equal(outcome("outage.max<3.5s"), "missed: 3.5 s");
    assert_string_equal(outcome("outage.max<=3500ms"), "met: 3.5 s");
    add_outage(29, 0, false);
    assert_string_equal(outcome("outage.max<1h"), "missed: at least 3.5 s, not over");
}

static void set_stall(int64_t start_s, int64_t end_s, bool over)
{
    free(summary->outages.stalls);
    summary->outages.stalls = memory_new(1, sizeof *summary->outages.stalls);
    summary->outages.stalls[0] =
        (struct outage){.start_ns = start_s * NS_PER_S, .end_ns = end_s * NS_PER_S, .over = over};
    summary->outages.stall_count = 1;
}

static void add_samples_of_one_server(void)
{
    Pb__ServerSample sample = PB__SERVER_SAMPLE__INIT;
    sample.identity = summary->header->servers[0]->identity;
    Pb__Record record = PB__RECORD__INIT;
    record.kind_case = PB__RECORD__KIND_SERVER_SAMPLE;
    record.server_sample = &sample;
    for (; sample.at_ns <= 30 * NS_PER_S; sample.at_ns += NS_PER_S)
        add_invented(summary, &record);
}

TEST(a_stall_is_an_outage_if_the_server_moved_or_never_came_back)
{
    set_stall(9, 21, false);
    assert_string_equal(outcome("outage.max<1h"), "missed: at least 12 s, not over");
    set_stall(9, 21, true);
    assert_string_equal(outcome("outage.max<10s"),
                        "missed: up to 12 s: a stall in which the server may have changed");
    add_samples_of_one_server();
    set_stall(9, 21, true);
    assert_string_equal(outcome("outage.max<10s"), "met: 0 s");
    add_move("10.0.0.2:5432", "on");
    assert_string_equal(outcome("outage.max<10s"), "missed: 12 s");
    set_stall(1, 3, true);
    assert_string_equal(outcome("outage.max<1s"), "met: 0 s");
    set_stall(24, 27, true);
    assert_string_equal(outcome("outage.max<1s"), "met: 0 s");
}

TEST(moves_follow_one_another_and_bring_their_durability)
{
    books->orders->lost_at_least = 1;
    add_move("10.0.0.2:5432", "off");
    add_move("10.0.0.3:5432", "off");
    assert_string_equal(status_of("reconciliation"), "warn");
    books->orders->lost_at_least = 0;
    assert_string_equal(status_of("durability"), "fail");

    json_t *root = json_object();
    failover_add_to_result(root, summary);
    const char *was, *from, *to;
    json_t *changes;
    assert_int_equal(json_unpack(root, "{s[{s{s{ss}}}{s{ss}s{ss}so}!]}", "moves",
                                 "durability_changes", "synchronous_commit", "from", &was, "from",
                                 "own_address", &from, "to", "own_address", &to,
                                 "durability_changes", &changes),
                     0);
    assert_string_equal(was, "on");
    assert_string_equal(from, "10.0.0.2:5432");
    assert_string_equal(to, "10.0.0.3:5432");
    assert_int_equal(json_object_size(changes), 0);
    json_decref(root);
}

#define SET_UP(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SET_UP(the_loss_is_timed_by_the_rate_just_before_the_failure),
        SET_UP(only_a_loss_that_came_with_a_failure_is_allowed),
        SET_UP(a_rule_on_lost_commits_needs_them_reconciled),
        SET_UP(an_outage_without_an_end_meets_no_upper_limit),
        SET_UP(a_stall_is_an_outage_if_the_server_moved_or_never_came_back),
        SET_UP(moves_follow_one_another_and_bring_their_durability),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
