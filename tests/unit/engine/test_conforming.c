// Flawless two-hour runs in invented time: the agent's terminals, and the controller's verdict.
// An argument sets the number of seeds.
#include "agent/engine/job_queue.h"
#include "agent/workloads/tpcc/terminal.h"
#include "agent/workloads/tpcc/workload.h"
#include "controller/workloads/workloads.h"
#include "tests/unit/report/invented_run.h"
#include "tests/unit/testing.h"

#include <math.h>

enum {
    WAREHOUSES = 100,
    MOST_POOLS = 20,
};

static uint64_t seed_count = 8;

struct rehearsal {
    struct summary *summary;
    size_t pool_count;
    struct job_queue *queues[MOST_POOLS];
};

static void count_open(void *context, int64_t now_ns)
{
    struct rehearsal *rehearsal = context;
    for (size_t pool = 0; pool < rehearsal->pool_count; pool++)
        job_queue_count_open(rehearsal->queues[pool], now_ns);
}

static void add_second(void *context, const struct interval *interval, uint32_t second,
                       bool measured)
{
    (void)measured;
    struct arena arena = {0};
    Pb__Record record = PB__RECORD__INIT;
    record.kind_case = PB__RECORD__KIND_INTERVAL;
    record.interval = interval_to_message(interval, second, &arena);
    add_invented(((struct rehearsal *)context)->summary, &record);
    arena_clear(&arena);
}

static void serve_next(struct rehearsal *rehearsal, struct recorder *recorder, int64_t *now_ns)
{
    struct job_queue *queue = rehearsal->queues[0];
    for (size_t pool = 1; pool < rehearsal->pool_count; pool++)
        if (job_queue_next_ns(rehearsal->queues[pool]) < job_queue_next_ns(queue))
            queue = rehearsal->queues[pool];
    if ((*now_ns = job_queue_next_ns(queue)) == INT64_MAX)
        return;
    recorder_advance(recorder, *now_ns);
    job_queue_collect(queue, *now_ns);
    for (struct job *job; (job = job_queue_take(queue, 0, 0, *now_ns));) {
        job->parts_ns[PART_DATABASE] = 0;
        bool committed = transaction_simulate(job->transaction);
        job_queue_finish(queue, job, committed ? ATTEMPT_COMMITTED : ATTEMPT_ROLLED_BACK, *now_ns);
    }
}

static Pb__Header *header_of(uint64_t seed, struct arena *arena)
{
    Pb__Header *header = invent_header(arena, WAREHOUSES / INVENTED_WAREHOUSES_PER_AGENT,
                                       60 * NS_PER_S, 7200 * NS_PER_S);
    header->workload->seed = seed;
    header->workload->isolation = PB__ISOLATION__REPEATABLE_READ;
    return header;
}

static struct summary *rehearse(uint64_t seed, uint32_t pools)
{
    struct arena arena = {0};
    Pb__Header *header = header_of(seed, &arena);
    struct rehearsal rehearsal = {invent_summary(header), pools, {0}};
    struct agent_run run = {.workload = &tpcc_workload, .settings = header->workload};
    struct recorder recorder;
    recorder_init(&recorder, header->workload, 1,
                  (struct recorder_hooks){count_open, add_second, .context = &rehearsal});
    for (uint32_t pool = 0; pool < pools; pool++) {
        struct pool_layout layout = {0, 1 + pool * WAREHOUSES / pools, WAREHOUSES / pools, 0, 1};
        rehearsal.queues[pool] = job_queue_new(&run, &layout, &recorder);
    }
    for (int64_t now_ns = 0; now_ns != INT64_MAX;)
        serve_next(&rehearsal, &recorder, &now_ns);
    recorder_advance(&recorder, header->workload->warmup_ns + header->workload->duration_ns);
    for (uint32_t pool = 0; pool < pools; pool++)
        job_queue_free(rehearsal.queues[pool]);
    recorder_fini(&recorder);
    arena_clear(&arena);
    return rehearsal.summary;
}

// Of each type, so many think times fall in each bin as the exponential distribution says.
static void assert_exponential(const struct tally *tally)
{
    double count = (double)tally->think_us.count, below = 0;
    for (size_t bin = 0; bin < THINK_BINS - 1; bin++) {
        below += (double)tally->think_bins[bin];
        double expected = 1 - exp(-((double)bin + 1) / THINK_BINS_PER_MEAN / 1.005);
        assert_true(fabs(below / count - expected) < 0.003);
    }
}

TEST(chance_fails_no_rule_of_the_standard)
{
    static const uint32_t pools[] = {1, 2, 4, MOST_POOLS};
    double least = INFINITY, most = 0;
    size_t missed = 0;
    for (uint64_t seed = 1; seed <= seed_count; seed++) {
        struct summary *summary = rehearse(seed, pools[seed % ARRAY_LENGTH(pools)]);
        struct verdict verdict = workload_verdict(summary);
        for (size_t i = 0; i < verdict.finding_count; i++) {
            const struct finding *finding = &verdict.findings[i];
            bool by_chance = finding->kind == FINDING_CONFORMING
                                 ? strcmp(finding->rule, "durability") != 0 // the server's affair
                                 : strcmp(finding->rule, "steady") == 0;
            if (by_chance && finding->status != FINDING_PASS) {
                print_message("seed %d: %s\n", (int)seed, finding->detail);
                missed++;
            }
        }
        for (size_t type = 0; type < TRANSACTION_TYPES; type++) {
            const struct tally *tally = &summary->transactions[type].measured;
            double share = spread_mean(&tally->think_us) / 1e6 / tpcc_rules[type].mean_think_s;
            least = fmin(least, share);
            most = fmax(most, share);
            assert_exponential(tally);
        }
        summary_free(summary);
    }
    print_message("mean think times: %.4f to %.4f of the minimum\n", least, most);
    assert_int_equal(missed, 0);
    assert_true(most < 1.01);
}

TEST(a_terminal_has_the_same_inputs_in_any_pool)
{
    struct arena arena = {0};
    const Pb__Workload *workload = header_of(7, &arena)->workload;
    struct terminals alone, among_others;
    terminals_init(&alone, workload, 3, 1);
    terminals_init(&among_others, workload, 1, 5);
    for (int turn = 0; turn < 1000; turn++) {
        struct transaction ours, theirs;
        memset(&ours, 0, sizeof ours);
        memset(&theirs, 0, sizeof theirs);
        assert_int_equal(terminals_draw(&alone, 0, &ours),
                         terminals_draw(&among_others, 2, &theirs));
        assert_memory_equal(&ours.input, &theirs.input, sizeof ours.input);
        terminal_move_on(&alone.records[0], &alone.pacing, 0);
        for (uint32_t index = 0; index < 5; index++)
            terminals_move_on(&among_others, index, 0);
    }
    terminals_fini(&alone);
    terminals_fini(&among_others);
    arena_clear(&arena);
}

int main(int argument_count, char **arguments)
{
    if (argument_count > 1)
        seed_count = strtoull(arguments[1], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chance_fails_no_rule_of_the_standard),
        cmocka_unit_test(a_terminal_has_the_same_inputs_in_any_pool),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
