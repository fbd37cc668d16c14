// The table's keys, the rules on them, allowed failures and stalls, in invented runs of scripts.
#include "controller/compare/figure_list.h"
#include "controller/verdict/require.h"
#include "controller/workloads/script/rules.h"
#include "controller/workloads/tpcc/rules.h"
#include "controller/workloads/workloads.h"
#include "tests/unit/report/invented_run.h"
#include "tests/unit/testing.h"

enum {
    BUY,
    LOOK,
    DOTTED, // its key begins with that of BUY
    SCRIPTS,
};

static struct arena arena;
static Pb__Header *header;
static struct interval *next_second;
static struct summary *summary;

static int set_up(void **state)
{
    (void)state;
    static char *keys[SCRIPTS] = {"buy", "look", "buy.v2"};
    static char *commands[] = {"SELECT 1", "UPDATE t SET n = 1"};
    header = invent_header(&arena, 1, 0, NS_PER_S);
    Pb__Workload *workload = header->workload;
    Pb__Catalog *catalog = workload->catalog = message_new(&arena, &pb__catalog__descriptor);
    catalog->workload = "script";
    catalog->unit = "client";
    catalog->types = arena_new(&arena, catalog->n_types = SCRIPTS, sizeof(void *));
    Pb__ScriptSettings *settings = workload->script =
        message_new(&arena, &pb__script_settings__descriptor);
    settings->scripts = arena_new(&arena, settings->n_scripts = SCRIPTS, sizeof(void *));
    for (size_t i = 0; i < SCRIPTS; i++) {
        Pb__TransactionType *type = catalog->types[i] =
            message_new(&arena, &pb__transaction_type__descriptor);
        type->key = type->title = keys[i];
        type->writes = type->is_leading = true;
        type->n_commands = i == LOOK ? 1 : 2;
        type->commands = commands;
        settings->scripts[i] = message_new(&arena, &pb__script__descriptor);
    }
    workload->n_deck = SCRIPTS;
    workload->wait_scale = 0;
    workload->counts_crossing = true;
    next_second = interval_new(SCRIPTS, 0);
    interval_time_commands(next_second, catalog);
    summary = NULL;
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    summary_free(summary);
    interval_free(next_second);
    arena_clear(&arena);
    return 0;
}

static void begin(void)
{
    summary_free(summary);
    summary = invent_summary(header);
}

static void end_second(void)
{
    add_invented(summary, invent_second(&arena, next_second, summary->order.next_second));
}

static void finish(void)
{
    add_invented(summary, invent_finish(&arena, 0, NULL, NULL));
    add_invented(summary, invent_end(&arena));
    summary_conclude(summary);
}

static void assert_contains(const char *text, const char *words)
{
    if (!strstr(text, words))
        fail_msg("\"%s\" is not in \"%s\"", words, text);
}

static void assert_key(struct figure_scope scope, const char *key, struct figure figure)
{
    struct figure read;
    struct error error;
    assert_string_equal(figure_key(figure, scope.catalog, &arena), key);
    if (!figure_parse(arena_text(&arena, key), scope, &read, &error))
        fail_msg("%s: %s", key, error.message);
    assert_ptr_equal(read.row, figure.row);
    assert_true(read.type == figure.type ||
                (read.type >= scope.catalog->n_types && figure.type >= scope.catalog->n_types));
    assert_int_equal(read.index, figure.index);
    if (figure.row->form != KEY_ALONE && figure.row->form != KEY_OF_TYPE)
        assert_true(read.statistic == figure.statistic);
}

TEST(the_keys_are_those_of_the_interface)
{
    static const struct {
        const char *key;
        struct figure figure;
    } cases[] = {
        {"tps", {&tps_row, ALL_TYPES, 0, .index = 0}},
        {"look.tps", {&tps_row, LOOK, 0, .index = 0}},
        {"failed", {&failed_row, ALL_TYPES, 0, .index = 0}},
        {"buy.failed", {&failed_row, BUY, 0, .index = 0}},
        {"buy.retries", {&retries_row, BUY, 0, .index = 0}},
        {"all.p99", {&latency_row, ALL_TYPES, 99, .index = 0}},
        {"buy.p99.9", {&latency_row, BUY, 99.9, .index = 0}},
        {"buy.v2.mean", {&latency_row, DOTTED, STATISTIC_MEAN, .index = 0}},
        {"look.max", {&latency_row, LOOK, 100, .index = 0}},
        {"buy.database.p99", {&part_row, BUY, 99, .index = PART_DATABASE}},
        {"all.connect.p99.99", {&part_row, ALL_TYPES, 99.99, .index = PART_CONNECT}},
        {"buy.v2.connection_wait.max", {&part_row, DOTTED, 100, .index = PART_CONNECTION_WAIT}},
        {"buy.command.2.p99", {&command_row, BUY, 99, .index = 1}},
        {"buy.v2.command.1.p99.5", {&command_row, DOTTED, 99.5, .index = 0}},
        {"replica_lag.p95", {&replica_lag_row, ALL_TYPES, 95, .index = 0}},
        {"outage.max", {&longest_outage_row, ALL_TYPES, 0, .index = 0}},
    };
    struct figure_scope scope = {.catalog = header->workload->catalog};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_key(scope, cases[i].key, cases[i].figure);
}

static void assert_listed_keys(const Pb__Catalog *catalog, const struct workload_rules *workload)
{
    struct figure_list list = figure_list_make(
        (struct figure_choice){catalog, .throughput = workload->throughput}, &arena);
    assert_true(list.count > 3 * catalog->n_types);
    for (size_t i = 0; i < list.count; i++)
        assert_key((struct figure_scope){catalog, .own_rows = workload->own_figures},
                   list.items[i].key, list.items[i].figure);
}

TEST(every_compared_figure_is_found_again_by_its_key)
{
    assert_listed_keys(header->workload->catalog, &script_workload_rules);
    assert_listed_keys(tpcc_catalog(), &tpcc_workload_rules);
}

static void assert_refused(struct require_scope scope, const char *rule, const char *words)
{
    struct error error;
    if (require_check(&(struct option_list){&rule, 1}, scope, &error))
        fail_msg("%s was accepted", rule);
    assert_contains(error.message, rule);
    assert_contains(error.message, words);
}

TEST(a_mistyped_rule_is_told_what_would_be_right)
{
    static const char *const cases[][2] = {
        {"buy.command.0.p99<1s", "buy has 2 timed SQL commands, counted from 1"},
        {"buy.command.3.p99<1s", "as in 'buy.command.2.p99'"},
        {"look.command.2.p99<1s", "look has 1 timed SQL command,"},
        {"buy.command.-1.p99<1s", "counted from 1"},
        {"buy.command.18446744073709551617.p99<1s", "counted from 1"},
        {"buy.command.p99<1s", "give one's number"},
        {"buy.command<1s", "give one's number"},
        {"buy.command.2<1s", "add a dot and mean, max, or a percentile"},
        {"all.command.1.p99<1s", "put that script's name before '.command'"},
        {"buy.comand.2.p99<1s", "did you mean 'command'?"},
        {"buy.databse.p99<1s", "did you mean 'database'?"},
        {"buy.database<1s", "add a dot and"},
        {"buy.database.maen<1s", "did you mean 'mean'?"},
        {"buy.database.p101<1s", "'p101' is unknown"},
        {"buy.database.tps>1", "'tps' is unknown"},
        {"buy.sleep.p99<1s", "'sleep' is unknown"},
        {"buy.p0<1s", "'p0' is unknown"},
        {"buy.tp>1", "did you mean 'tps'?"},
        {"loook.tps>1", "did you mean 'look'?"},
        {"checkout.tps>1", "use buy, look, buy.v2 or all"},
        {"faild<1%", "did you mean 'failed'?"},
        {"buy.faild<1", "did you mean 'failed'?"},
        {"failed<-1%", "cannot be negative"},
        {"failed=0", "compare with <, <=, > or >="},
        {"failed<", "a limit must follow"},
        {"buy.tps>5%", "number"},
    };
    struct require_scope scope = {&script_workload_rules, .catalog = header->workload->catalog};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_refused(scope, cases[i][0], cases[i][1]);
    scope.lacks_part[PART_CONNECT] = true;
    assert_refused(scope, "all.connect.p99<1s", "only a run with --reconnect");
    assert_refused(tpcc_require_scope(true), "payment.command.1.p99<1s", "only a script");
}

static void assert_rule(const char *rule, bool met, const char *observed)
{
    struct verdict verdict = workload_verdict(summary);
    struct requirement requirement = require_evaluate(rule, &verdict);
    assert_string_equal(requirement.observed.text, observed);
    assert_int_equal(requirement.met, met);
}

// In one second, 98 of `buy` take 2 ms and two fail, and 300 of `look` take 1 ms.
static void invent_shop(void)
{
    struct tally *buy = &next_second->measured[BUY], *look = &next_second->measured[LOOK];
    invent_commits(buy, 98, 2000);
    buy->outcomes.failed = 2;
    histogram_record_many(&buy->parts_us[PART_CONNECT], 500, 98);
    histogram_record_many(&buy->parts_us[PART_DATABASE], 1500, 98);
    histogram_record_many(&buy->commands_us[0], 300, 98);
    histogram_record_many(&buy->commands_us[1], 1200, 98);
    invent_commits(look, 300, 1000);
    histogram_record_many(&look->parts_us[PART_CONNECT], 600, 300);
    histogram_record_many(&look->parts_us[PART_DATABASE], 400, 300);
}

TEST(each_key_reads_its_own_figure)
{
    begin();
    invent_shop();
    end_second();
    finish();
    assert_rule("tps>=398", true, "398 tps");
    assert_rule("buy.tps>=98", true, "98 tps");
    assert_rule("buy.tps>98", false, "98 tps");
    assert_rule("failed<1%", true, "0.5%");
    assert_rule("failed<1", false, "2");
    assert_rule("buy.failed<1%", false, "2%");
    assert_rule("buy.failed<=0", false, "2");
    assert_rule("look.failed<=0", true, "0");
    assert_rule("buy.p99<2ms", false, "2 ms");
    assert_rule("buy.database.p99<2ms", true, "1.5 ms");
    assert_rule("all.database.p50<1ms", true, "0.4 ms");
    assert_rule("all.connect.p99<0.6ms", false, "0.6 ms");
    assert_rule("buy.connect.p99<0.6ms", true, "0.5 ms");
    assert_rule("buy.command.1.p99<1ms", true, "0.3 ms");
    assert_rule("buy.command.2.p99<1ms", false, "1.2 ms");
    assert_rule("buy.v2.failed<1%", false, "no such transaction was measured");
    assert_rule("buy.v2.database.p99<1s", false, "that part was not measured");
    assert_rule("buy.v2.command.2.p99<1s", false, "that command was not measured");
}

TEST(work_without_an_answer_might_have_failed_or_been_slow_in_any_part)
{
    begin();
    invent_shop();
    end_second();
    next_second->unmeasured[LOOK].outcomes.unfinished = 10;
    invent_undone(&next_second->measured[LOOK], 10, 1500000);
    next_second->measured[LOOK].uncredited = 10;
    end_second();
    finish();
    assert_rule("look.failed<=0", false, "at least 0");
    assert_rule("look.failed<=10", true, "at least 0");
    assert_rule("look.failed<3%", false, "at least 0%");
    assert_rule("look.failed<4%", true, "at least 0%");
    assert_rule("look.tps>=300", true, "at least 300 tps");
    assert_rule("look.tps<=305", false, "at least 300 tps");
    assert_rule("look.database.p90<1ms", true, "0.4 ms");
    assert_rule("look.database.p99<1h", false, "at least 0.4 ms; 10 left undone");
    assert_rule("buy.database.p99<2ms", true, "1.5 ms");
}

// Gives the finding `failed` for a run of 1,000 transactions, and checks that it alone decides.
static struct finding judge_failures(uint64_t duplicates, uint64_t conflicts)
{
    begin();
    invent_commits(&next_second->measured[BUY], 1000 - duplicates - conflicts, 1000);
    next_second->measured[BUY].outcomes.failed = duplicates + conflicts;
    if (duplicates > 0)
        interval_count_error(next_second, "23505", "duplicate key", duplicates);
    if (conflicts > 0)
        interval_count_error(next_second, "40001", "could not serialize", conflicts);
    end_second();
    finish();
    struct verdict verdict = workload_verdict(summary);
    const struct finding *finding = verdict_finding(&verdict, "failed");
    assert_int_equal(verdict.sound, finding->status != FINDING_FAIL);
    return *finding;
}

TEST(failures_are_a_result_only_as_far_as_they_are_allowed)
{
    static const struct {
        double allowed_percent;
        bool allow_conflicts;
        uint64_t duplicates, conflicts;
        const char *status;
    } cases[] = {
        {0, false, 0, 0, "pass"},   {0, false, 1, 0, "fail"},     {0, false, 0, 1, "fail"},
        {1, false, 0, 0, "pass"},   {1, false, 10, 0, "warn"},    {1, false, 11, 0, "fail"},
        {1, false, 5, 5, "warn"},   {1, false, 5, 6, "fail"},     {0, true, 0, 0, "pass"},
        {0, true, 0, 900, "warn"},  {0, true, 1, 900, "fail"},    {1, true, 10, 900, "warn"},
        {1, true, 11, 900, "fail"}, {100, false, 999, 0, "warn"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        header->allowed_failure_percent = cases[i].allowed_percent;
        header->allow_conflicts = cases[i].allow_conflicts;
        assert_string_equal(
            finding_status_name(judge_failures(cases[i].duplicates, cases[i].conflicts).status),
            cases[i].status);
    }
}

TEST(a_share_of_failures_that_equals_the_limit_is_allowed)
{
    header->allow_conflicts = true;
    for (uint64_t conflicts = 0; conflicts < 500; conflicts += 83) {
        for (uint64_t duplicates = 1; duplicates <= 30; duplicates++) {
            header->allowed_failure_percent = (double)duplicates / 10;
            if (judge_failures(duplicates, conflicts).status != FINDING_WARN)
                fail_msg("%d failures beside %d conflicts", (int)duplicates, (int)conflicts);
        }
    }
}

TEST(the_remedy_for_failures_fits_their_cause)
{
    assert_contains(judge_failures(1, 0).remedy, "--allow-failures");
    assert_contains(judge_failures(0, 1).remedy, "--max-tries");
    assert_contains(judge_failures(5, 1).remedy, "--max-tries");
    header->allow_conflicts = true;
    assert_contains(judge_failures(1, 5).remedy, "--allow-failures");
}

TEST(a_run_in_which_everything_failed_is_unsound_whatever_is_allowed)
{
    header->allowed_failure_percent = 100;
    begin();
    next_second->measured[BUY].outcomes.failed = 1000;
    end_second();
    finish();
    struct verdict verdict = workload_verdict(summary);
    assert_false(verdict.sound);
    assert_contains(verdict_finding(&verdict, "sample")->detail, "nothing was measured");
}

struct batch {
    size_t type;
    int count; // 0 ends a list
    int64_t each_ms;
};

// One client runs the transactions back to back. Gives the seconds for which the database stalled.
static double stalled_s(const struct batch *batches)
{
    int64_t total_ms = 0, at_ns = 0;
    for (const struct batch *batch = batches; batch->count > 0; batch++)
        total_ms += batch->count * batch->each_ms;
    header->workload->duration_ns = total_ms * NS_PER_MS;
    begin();
    struct service_bits *service = &next_second->service[0];
    for (const struct batch *batch = batches; batch->count > 0; batch++) {
        for (int i = 0; i < batch->count; i++) {
            for (int64_t end_ns = at_ns + batch->each_ms * NS_PER_MS; at_ns < end_ns;) {
                service->waited |= UINT64_C(1) << (at_ns % NS_PER_S / SERVICE_SLOT_NS);
                at_ns += SERVICE_SLOT_NS;
                if (at_ns % NS_PER_S == 0)
                    end_second();
            }
            service->served |= UINT64_C(1) << (at_ns % NS_PER_S / SERVICE_SLOT_NS);
            struct tally *tally = &next_second->measured[batch->type];
            invent_commits(tally, 1, (uint64_t)batch->each_ms * 1000);
            histogram_record(&tally->parts_us[PART_DATABASE], (uint64_t)batch->each_ms * 1000);
        }
    }
    end_second();
    finish();
    return outages_total_s(summary->outages.stalls, summary->outages.stall_count);
}

// A stall is known to within the slot of 20 ms in which the commit before it fell.
#define assert_stalled(expected_s, ...) \
    assert_float_equal(stalled_s((struct batch[]){__VA_ARGS__, {0}}), expected_s, 0.021)

TEST(a_script_that_is_always_slow_does_not_stall)
{
    assert_stalled(0, {BUY, 4, 2000});
    assert_stalled(0, {BUY, 3, 2000}, {BUY, 1, 2500}, {BUY, 3, 2000});
    assert_stalled(0, {LOOK, 50, 20}, {BUY, 2, 3000}, {LOOK, 50, 20});
}

TEST(what_takes_far_longer_than_its_script_usually_does_is_a_stall)
{
    assert_stalled(2, {BUY, 50, 20}, {BUY, 1, 2000}, {BUY, 50, 20});
    assert_stalled(7, {BUY, 3, 2000}, {BUY, 1, 7000}, {BUY, 3, 2000});
    // Another script's usual three seconds are no excuse for a quick one.
    assert_stalled(2, {BUY, 2, 3000}, {LOOK, 200, 20}, {LOOK, 1, 2000}, {LOOK, 50, 20});
}

#define SET_UP(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SET_UP(the_keys_are_those_of_the_interface),
        SET_UP(every_compared_figure_is_found_again_by_its_key),
        SET_UP(a_mistyped_rule_is_told_what_would_be_right),
        SET_UP(each_key_reads_its_own_figure),
        SET_UP(work_without_an_answer_might_have_failed_or_been_slow_in_any_part),
        SET_UP(failures_are_a_result_only_as_far_as_they_are_allowed),
        SET_UP(a_share_of_failures_that_equals_the_limit_is_allowed),
        SET_UP(the_remedy_for_failures_fits_their_cause),
        SET_UP(a_run_in_which_everything_failed_is_unsound_whatever_is_allowed),
        SET_UP(a_script_that_is_always_slow_does_not_stall),
        SET_UP(what_takes_far_longer_than_its_script_usually_does_is_a_stall),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
