// Each rule on both sides of its thresholds. The figures are set directly.
#include "controller/figures/stragglers.h"
#include "controller/verdict/require.h"
#include "controller/workloads/workloads.h"
#include "tests/unit/report/invented_run.h"
#include "tests/unit/testing.h"

#include <math.h>

static struct arena arena;
static struct summary *summary;

#define assert_finding(rule, expected) \
    assert_string_equal(finding_status_name(status_of(rule)), expected)

static enum finding_status status_of(const char *rule)
{
    // The tests set the types' counts directly.
    pb__outcomes__init(&summary->all->measured.outcomes);
    for (size_t type = 0; type < TRANSACTION_TYPES; type++)
        message_add_counters(&summary->all->measured.outcomes,
                             &summary->transactions[type].measured.outcomes);
    summary->measured->seconds = summary->measured_s;
    summary->measured->leading_count =
        outcomes_completed(&summary->transactions[TRANSACTION_NEW_ORDER].measured.outcomes);
    struct verdict verdict = workload_verdict(summary);
    const struct finding *finding = verdict_finding(&verdict, rule);
    assert_non_null(finding);
    return finding->status;
}

// One agent with 10 warehouses.
static int set_up(void **state)
{
    (void)state;
    summary = invent_summary(invent_header(&arena, 1, 0, NS_PER_S));
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    summary_free(summary);
    arena_clear(&arena);
    return 0;
}

static struct tally *measured(enum transaction_type type)
{
    return &summary->transactions[type].measured;
}

static void report_load(double busy_share, uint64_t mean_lag_us, uint64_t p99_lag_us,
                        uint64_t database_us)
{
    Pb__LoopLoad idle = PB__LOOP_LOAD__INIT, loop = PB__LOOP_LOAD__INIT;
    loop.busy_share = busy_share;
    loop.lag_p99_us = p99_lag_us;
    Pb__TimeSplit time = PB__TIME_SPLIT__INIT;
    time.loop_lag_us = 10 * mean_lag_us;
    time.database_us = 10 * database_us;
    Pb__AgentStatus status = PB__AGENT_STATUS__INIT;
    status.transactions = 10;
    status.time = &time;
    status.n_loops = 2;
    status.loops = (Pb__LoopLoad *[]){&idle, &loop};
    add_invented(summary, invent_finish(&arena, 0, &status, NULL));
}

TEST(client_load)
{
    static const struct {
        double busy_share;
        uint64_t mean_lag_us, p99_lag_us, database_us;
        const char *expected;
    } cases[] = {
        {0.749, 4999, 49999, 0, "pass"},
        {0.75, 0, 0, 0, "warn"},
        {0, 5000, 0, 0, "warn"},
        {0, 0, 50000, 0, "warn"},
        {0.899, 9999, 249999, 0, "warn"},
        {0.90, 0, 0, 0, "fail"},
        {0, 10000, 0, 0, "fail"},
        {0, 0, 250000, 0, "fail"},
        // Loop lag under a tenth of the database's time does not matter; being busy still does.
        {0, 399999, 399999, 4000000, "pass"},
        {0, 400000, 0, 4000000, "fail"},
        {0, 0, 400000, 4000000, "fail"},
        {0.90, 0, 0, 4000000, "fail"},
    };
    assert_finding("client_load", "insufficient-data");
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        report_load(cases[i].busy_share, cases[i].mean_lag_us, cases[i].p99_lag_us,
                    cases[i].database_us);
        assert_finding("client_load", cases[i].expected);
    }

    report_load(0, 101, 0, 100);
    summary->all->measured.time.loop_lag_us = summary->all->measured.time.database_us = 1000;
    assert_finding("client_load", "pass");
    summary->all->measured.time.loop_lag_us++;
    assert_finding("client_load", "warn");

    summary->counted.planned = 10;
    report_load(1, 0, 0, 0);
    summary->measured_s = 1;
    assert_finding("client_load", "fail");
    summary->measured_s = 0.999;
    assert_finding("client_load", "insufficient-data");
    report_load(1, 10000, 0, 0);
    summary->measured_s = 0.999;
    assert_finding("client_load", "fail");
}

TEST(connection_wait_hosts_and_timeline)
{
    assert_finding("connection_wait", "insufficient-data");
    summary->all->measured.time.database_us = summary->all->measured.time.connection_wait_us = 1000;
    assert_finding("connection_wait", "pass");
    summary->all->measured.time.connection_wait_us++;
    assert_finding("connection_wait", "warn");

    Pb__AgentPlan *plan = summary->header->agents[0];
    assert_finding("shared_host", "pass");
    plan->shares_database_host = true;
    assert_finding("shared_host", "warn");

    plan->clock_uncertainty_ns = 200 * NS_PER_MS;
    summary->agents[0].status->start_lag_ns = 50 * NS_PER_MS;
    assert_finding("timeline", "pass");
    plan->clock_uncertainty_ns++;
    assert_finding("timeline", "warn");
}

TEST(a_whole_run_is_sound)
{
    struct interval *second = interval_new(TRANSACTION_TYPES, 0);
    invent_commits(&second->measured[TRANSACTION_PAYMENT], 1, 1000);
    add_invented(summary, invent_second(&arena, second, 0));
    interval_free(second);
    assert_finding("agents", "insufficient-data");
    Pb__Reconciliation reconciliation = PB__RECONCILIATION__INIT;
    add_invented(summary, invent_finish(&arena, 0, NULL, &reconciliation));
    assert_finding("agents", "pass");
    assert_finding("complete", "fail");
    assert_false(workload_verdict(summary).sound);
    add_invented(summary, invent_end(&arena));
    assert_finding("complete", "pass");
    assert_true(workload_verdict(summary).sound);
    assert_false(workload_verdict(summary).conforming);
}

TEST(a_lost_agent)
{
    add_invented(summary, invent_loss(&arena, 0));
    assert_finding("agents", "fail");
}

// A second with one of each.
static void add_casualties(const char *sqlstate)
{
    struct interval *second = interval_new(TRANSACTION_TYPES, 0);
    Pb__Outcomes *outcomes = &second->measured[TRANSACTION_PAYMENT].outcomes;
    outcomes->failed = outcomes->unknown = outcomes->unfinished = 1;
    interval_count_error(second, sqlstate, "an error", 1);
    Pb__Record record = PB__RECORD__INIT;
    record.kind_case = PB__RECORD__KIND_INTERVAL;
    record.interval = interval_to_message(second, summary->order.next_second, &arena);
    add_invented(summary, &record);
    interval_free(second);
}

TEST(only_an_allowed_outage_excuses_casualties)
{
    const char *const rules[] = {"outages", "failed", "unknown", "unfinished"};
    for (size_t i = 0; i < ARRAY_LENGTH(rules); i++)
        assert_finding(rules[i], "pass");
    add_casualties("57P01");
    summary->header->allow_outages = true;
    for (size_t i = 1; i < ARRAY_LENGTH(rules); i++)
        assert_finding(rules[i], "fail");

    add_invented(summary, invent_outage(&arena, 0, 0, false));
    summary_conclude(summary);
    for (int allowed = 0; allowed <= 1; allowed++) {
        summary->header->allow_outages = allowed;
        for (size_t i = 0; i < ARRAY_LENGTH(rules); i++)
            assert_finding(rules[i], allowed ? "warn" : "fail");
    }
    add_casualties("23505");
    summary_conclude(summary);
    assert_finding("failed", "fail");
    assert_finding("unknown", "warn");
    add_invented(summary, invent_outage(&arena, 0, 0, true));
    summary_conclude(summary);
    assert_finding("unfinished", "fail");
}

TEST(reconciliation)
{
    assert_finding("reconciliation", "insufficient-data");
    Pb__Reconciliation agreeing = PB__RECONCILIATION__INIT;
    agreeing.acknowledged = 5;
    summary->whole_run->types[TRANSACTION_NEW_ORDER].measured.outcomes.committed = 5;
    Pb__Reconciliation flawed[] = {agreeing, agreeing, agreeing, agreeing};
    flawed[0].lost_at_least = 1;
    flawed[1].unexplained = 1;
    flawed[2].acknowledged = 4;
    flawed[3].error = "no answer";
    add_invented(summary, invent_finish(&arena, 0, NULL, &agreeing));
    assert_finding("reconciliation", "pass");
    for (size_t i = 0; i < ARRAY_LENGTH(flawed); i++) {
        add_invented(summary, invent_finish(&arena, 0, NULL, &flawed[i]));
        assert_finding("reconciliation", "fail");
    }
}

TEST(sample)
{
    assert_finding("sample", "insufficient-data");
    summary->measured_s = 1;
    assert_finding("sample", "fail");
    measured(TRANSACTION_NEW_ORDER)->outcomes.committed = 1;
    assert_finding("sample", "warn");
    measured(TRANSACTION_NEW_ORDER)->outcomes.committed = 100;
    assert_finding("sample", "pass");
    measured(TRANSACTION_NEW_ORDER)->outcomes.committed = 99;
    assert_finding("sample", "warn");
    summary->workload->deck[TRANSACTION_NEW_ORDER] = 0;
    assert_finding("sample", "pass");
}

TEST(length_and_isolation)
{
    summary->measured_s = 7200;
    assert_finding("interval_length", "pass");
    summary->measured_s = 7199.9;
    assert_finding("interval_length", "fail");
    summary->header->workload->isolation = PB__ISOLATION__SERIALIZABLE;
    assert_finding("isolation", "pass");
    summary->header->workload->isolation = PB__ISOLATION__READ_COMMITTED;
    assert_finding("isolation", "fail");
}

TEST(distributed_tables_have_no_common_snapshot)
{
    Pb__Header *header = invent_header(&arena, 1, 0, NS_PER_S);
    header->workload->isolation = PB__ISOLATION__SERIALIZABLE;
    header->dataset = arena_new(&arena, 1, sizeof *header->dataset);
    pb__dataset_info__init(header->dataset);
    for (int distributed = 0; distributed <= 1; distributed++) {
        header->dataset->distributed = distributed;
        summary_free(summary);
        summary = invent_summary(header);
        assert_finding("isolation", distributed ? "fail" : "pass");
    }
}

TEST(durability)
{
    char *names[] = {"fsync", "synchronous_commit", "full_page_writes"};
    Pb__Setting settings[3];
    for (size_t i = 0; i < 3; i++) {
        pb__setting__init(&settings[i]);
        settings[i].name = names[i];
        settings[i].value = "on";
    }
    Pb__ServerInfo server = PB__SERVER_INFO__INIT;
    server.durability = (Pb__Setting *[]){&settings[0], &settings[1], &settings[2]};
    Pb__Header *header = invent_header(&arena, 1, 0, NS_PER_S);
    header->n_servers = 1;
    header->servers = (Pb__ServerInfo *[]){&server};
    for (size_t known = 2; known <= 3; known++) {
        server.n_durability = known;
        summary_free(summary);
        summary = invent_summary(header);
        assert_finding("durability", known == 3 ? "pass" : "insufficient-data");
    }
    for (size_t i = 0; i < 3; i++) {
        settings[i].value = "off";
        summary_free(summary);
        summary = invent_summary(header);
        assert_finding("durability", "fail");
        settings[i].value = "on";
    }
}

static struct spread spread_of(uint64_t count, uint64_t mean_us)
{
    return (struct spread){count, count * mean_us, mean_us, mean_us, 0};
}

TEST(waits)
{
    const uint64_t keying_s[] = {18, 3, 2, 2, 2}, think_s[] = {12, 12, 10, 5, 5};
    for (unsigned type = 0; type < TRANSACTION_TYPES; type++) {
        measured(type)->keying_us = spread_of(1000000, keying_s[type] * 1000000);
        measured(type)->think_us = spread_of(1000000, think_s[type] * 1000000);
    }
    for (unsigned type = 0; type < TRANSACTION_TYPES; type++) {
        struct tally *tally = measured(type);
        assert_finding("waits", "pass");
        tally->keying_us.sum--;
        assert_finding("waits", "fail");
        tally->keying_us.sum++;
        tally->think_us.sum--;
        assert_finding("waits", "insufficient-data");
        tally->think_us = spread_of(1000000, think_s[type] * 990000);
        assert_finding("waits", "fail");
        tally->think_us = spread_of(1000000, think_s[type] * 1000000);
    }
    summary->header->workload->wait_scale = 0.99;
    assert_finding("waits", "fail");
}

TEST(throughput)
{
    static const struct {
        uint64_t orders; // in 100,000 warehouse minutes
        const char *expected;
    } cases[] = {
        {890000, "fail"},  {899999, "insufficient-data"},  {900000, "pass"},
        {1286000, "pass"}, {1286001, "insufficient-data"}, {1296000, "fail"},
    };
    summary->measured_s = 600000;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        measured(TRANSACTION_NEW_ORDER)->outcomes.committed = cases[i].orders;
        assert_finding("throughput", cases[i].expected);
    }
}

// 1,000 times, of which `slow` take `slow_us` and the rest a millisecond.
static void set_times(struct histogram *times, int slow, uint64_t slow_us)
{
    histogram_reset(times);
    for (int i = 0; i < 1000; i++)
        histogram_record(times, i < slow ? slow_us : 1000);
}

static void assert_p90_limit(const char *rule, struct histogram *times, uint64_t limit_us)
{
    set_times(times, 1000, limit_us);
    assert_finding(rule, "fail");
    set_times(times, 101, limit_us);
    assert_finding(rule, "insufficient-data");
    set_times(times, 100, limit_us);
    assert_finding(rule, "pass");
    set_times(times, 1000, limit_us - 1);
    assert_finding(rule, "pass");
}

TEST(response_times)
{
    struct histogram *responses[] = {&measured(0)->latency_us, &measured(1)->latency_us,
                                     &measured(2)->latency_us, &measured(3)->queued_us,
                                     &measured(4)->latency_us};
    assert_finding("response_tail", "insufficient-data");
    for (size_t type = 0; type < TRANSACTION_TYPES; type++)
        set_times(responses[type], 0, 0);
    for (size_t type = 0; type < TRANSACTION_TYPES; type++) {
        assert_p90_limit("response_time", responses[type],
                         type == TRANSACTION_STOCK_LEVEL ? 20000000 : 5000000);
        set_times(responses[type], 100, 1001000);
        assert_finding("response_tail", "fail");
        set_times(responses[type], 100, 1000999);
        assert_finding("response_tail", "pass");
    }
    assert_p90_limit("delivery_completion", &measured(TRANSACTION_DELIVERY)->latency_us, 80000000);
}

TEST(mix)
{
    const uint64_t least[] = {450000, 430000, 40000, 40000, 40000};
    for (unsigned type = 0; type < TRANSACTION_TYPES; type++)
        measured(type)->outcomes.committed = least[type];
    for (unsigned type = 1; type < TRANSACTION_TYPES; type++) {
        assert_finding("mix", "pass");
        measured(type)->outcomes.committed = least[type] - 1;
        assert_finding("mix", "insufficient-data");
        measured(type)->outcomes.committed = least[type] - 5000;
        assert_finding("mix", "fail");
        measured(type)->outcomes.committed = least[type];
    }
    summary->workload->deck[TRANSACTION_PAYMENT]++;
    assert_finding("mix", "fail");
}

static void assert_range(const char *rule, uint64_t *count, uint64_t least, uint64_t most)
{
    const uint64_t counts[] = {least - 1, most + 1, least, most};
    for (size_t i = 0; i < ARRAY_LENGTH(counts); i++) {
        *count = counts[i];
        assert_finding(rule, i < 2 ? "fail" : "pass");
    }
}

TEST(inputs)
{
    Pb__InputCounts *inputs = &summary->fleet->inputs;
    for (size_t type = 0; type < TRANSACTION_TYPES; type++)
        summary->transactions[type].inputs_counted = 100000;
    for (size_t bin = 0; bin < LINE_COUNT_BINS; bin++)
        summary->fleet->orders_by_line_count[bin] = 9091;
    assert_range("order_lines", &inputs->order_lines, 950000, 1050000);
    summary->fleet->orders_by_line_count[0] = 10000;
    assert_finding("order_lines", "fail");

    inputs->order_lines = 1000000;
    assert_range("remote_order_lines", &inputs->remote_order_lines, 9500, 10500);
    assert_range("remote_payments", &inputs->remote_payments, 14000, 16000);
    assert_range("payments_by_name", &inputs->payments_by_name, 57000, 63000);
    assert_range("order_statuses_by_name", &inputs->order_statuses_by_name, 57000, 63000);
    summary->header->workload->units = 1;
    assert_finding("remote_payments", "fail");

    // Rollbacks are among the completed: 0.9% and 1.1% of them lie just outside this range.
    Pb__Outcomes *orders = &measured(TRANSACTION_NEW_ORDER)->outcomes;
    orders->committed = 100000;
    assert_range("rollbacks", &orders->rolled_back, 909, 1112);

    inputs->deliveries_with_skip = 1000;
    assert_finding("skipped_deliveries", "pass");
    inputs->deliveries_with_skip = 1001;
    assert_finding("skipped_deliveries", "fail");
    summary->transactions[TRANSACTION_DELIVERY].inputs_counted = inputs->deliveries_with_skip = 1;
    assert_finding("skipped_deliveries", "pass");
}

TEST(requirements)
{
    summary->measured->leading_count = 643;
    summary->measured->seconds = 600;
    set_times(&measured(TRANSACTION_PAYMENT)->latency_us, 10, 2000);
    static const struct {
        const char *rule;
        bool met;
        const char *observed;
    } cases[] = {
        {"nopm>=64.3", true, "64.3 NOPM"},
        {"nopm>64.3", false, "64.3 NOPM"},
        {"efficiency>49.9%", true, "50%"},
        {"efficiency>50.1%", false, "50%"},
        {"payment.p99<=1ms", true, "1 ms"},
        {"payment.p99.1<2ms", false, "2 ms"},
        {"payment.mean<1.02ms", true, "1.01 ms"},
        {"payment.retries<1", true, "0"},
        {"delivery.max<1s", false, "no such transaction was measured"},
        {"sound", false, "unsound"},
    };
    struct verdict verdict = workload_verdict(summary);
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct requirement requirement = require_evaluate(cases[i].rule, &verdict);
        assert_string_equal(requirement.observed.text, cases[i].observed);
        assert_int_equal(requirement.met, cases[i].met);
    }
}

// Work is a sum of fractions, which may miss the true value by one bit on either side.
TEST(a_limit_that_is_exactly_the_value)
{
    const double sums[] = {0.7 + 0.1, nextafter(0.8, 1)};
    static const char *const rules[] = {"tps<=0.8", "tps>=0.8", "tps<0.8", "tps>0.8"};
    summary->measured->seconds = 1;
    for (size_t sum = 0; sum < ARRAY_LENGTH(sums); sum++) {
        summary->all->work = sums[sum];
        struct verdict verdict = workload_verdict(summary);
        for (size_t i = 0; i < ARRAY_LENGTH(rules); i++)
            assert_int_equal(require_evaluate(rules[i], &verdict).met, i < 2);
    }
}

TEST(a_straggler_is_busier_than_the_other_agents)
{
    static const struct {
        uint32_t agents;
        double first_share, others_share;
        const char *named;
    } cases[] = {
        {1, 0.99, 0, ""},
        {3, 0.99, 0.95, ""},
        {3, 0.92, 0.7, "agent-1 (busy)"},
        {3, 0.85, 0.6, ""},
        {3, 0.45, 0.1, "agent-1 (busy)"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        summary_free(summary);
        summary = invent_summary(invent_header(&arena, cases[i].agents, 0, NS_PER_S));
        for (uint32_t agent = 0; agent < cases[i].agents; agent++) {
            Pb__AgentStatus status = PB__AGENT_STATUS__INIT;
            add_invented(summary, invent_finish(&arena, agent, &status, NULL));
            summary->agents[agent].busy_share =
                agent ? cases[i].others_share : cases[i].first_share;
        }
        summary->measured_s = 1;
        struct stragglers found =
            stragglers_find(summary, workload_rules_of(summary)->throughput, &arena);
        const char *named = stragglers_describe(summary, &found, &(size_t){0}, &arena);
        assert_string_equal(named ? named : "", cases[i].named);
    }
}

#define SET_UP(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SET_UP(client_load),
        SET_UP(connection_wait_hosts_and_timeline),
        SET_UP(a_whole_run_is_sound),
        SET_UP(a_lost_agent),
        SET_UP(only_an_allowed_outage_excuses_casualties),
        SET_UP(reconciliation),
        SET_UP(sample),
        SET_UP(length_and_isolation),
        SET_UP(distributed_tables_have_no_common_snapshot),
        SET_UP(durability),
        SET_UP(waits),
        SET_UP(throughput),
        SET_UP(response_times),
        SET_UP(mix),
        SET_UP(inputs),
        SET_UP(requirements),
        SET_UP(a_straggler_is_busier_than_the_other_agents),
        SET_UP(a_limit_that_is_exactly_the_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
