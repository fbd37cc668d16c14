// Whether a host's network or the database is blamed, in runs of three invented agents.
#include "controller/figures/network.h"
#include "controller/journal/record.h"
#include "tests/unit/report/invented_run.h"
#include "tests/unit/testing.h"

enum {
    AGENTS = 3,
    END_S = 40,
    FAULT_S = 10,
};

static struct arena arena;

static struct summary *begin_run(void)
{
    Pb__Header *header = invent_header(&arena, AGENTS, 0, END_S * NS_PER_S);
    header->n_servers = 1;
    header->servers = arena_new(&arena, 1, sizeof(Pb__ServerInfo *));
    header->servers[0] = message_new(&arena, &pb__server_info__descriptor);
    return invent_summary(header);
}

// The fleet commits at that rate, except from FAULT_S until `back_s`.
static void serve(struct summary *summary, uint32_t tps, uint32_t back_s)
{
    struct interval *interval = interval_new(TRANSACTION_TYPES, 1);
    for (uint32_t second = 0; second < END_S; second++) {
        if (second >= FAULT_S && second < back_s) {
            interval->service[0].waited = (UINT64_C(1) << SERVICE_SLOTS) - 1;
        } else {
            invent_commits(&interval->measured[0], tps, 1000);
            interval->service[0].served =
                tps == 1 ? UINT64_C(1) << SERVICE_SLOTS / 2 : (UINT64_C(1) << SERVICE_SLOTS) - 1;
        }
        add_invented(summary, invent_second(&arena, interval, second));
    }
    interval_free(interval);
}

// From FAULT_S on. An `end_s` of 0 leaves it open.
static Pb__Record *outage_until(uint32_t agent, double end_s)
{
    Pb__Record *record = invent_outage(&arena, agent, 0, end_s > 0);
    record->outage->start_ns = FAULT_S * NS_PER_S;
    record->outage->end_ns = (int64_t)(end_s * NS_PER_S);
    return record;
}

static void add_path_stall(struct summary *summary, uint32_t agent, double end_s)
{
    Pb__PathStall stall = PB__PATH_STALL__INIT;
    stall.span = outage_until(agent, end_s)->outage;
    stall.was_unacknowledged = true;
    add_invented(summary, RECORD(PATH_STALL, path_stall, &stall));
}

static size_t count_troubled(struct summary *summary)
{
    outages_merge(&summary->outages, END_S * NS_PER_S, END_S * NS_PER_S);
    size_t count = network_of(summary, &arena).troubled_count;
    summary_free(summary);
    arena_clear(&arena);
    return count;
}

// The server ends every connection, and the first agent commits nothing afterwards.
static size_t troubled_after_restart(uint32_t tps)
{
    struct summary *summary = begin_run();
    for (uint32_t agent = 0; agent < AGENTS; agent++)
        add_invented(summary, outage_until(agent, agent == 0 ? 0 : FAULT_S + 0.06));
    serve(summary, tps, tps == 1 ? 25 : FAULT_S + 1);
    return count_troubled(summary);
}

TEST(a_host_that_may_have_had_no_work_since_an_outage_is_not_cut_off)
{
    assert_int_equal(troubled_after_restart(1), 0);
    assert_int_equal(troubled_after_restart(100), 1);
}

// The server's own network is down for 7 s. The first `stalled` agents had requests on the way,
// and the others only waited for replies.
static size_t troubled_after_blackout(uint32_t stalled, double first_back_s)
{
    struct summary *summary = begin_run();
    for (uint32_t agent = 0; agent < stalled; agent++)
        add_path_stall(summary, agent, agent == 0 ? first_back_s : 17);
    serve(summary, 100, 17);
    return count_troubled(summary);
}

TEST(a_host_whose_tcp_tries_again_later_than_the_others_is_not_cut_off)
{
    assert_int_equal(troubled_after_blackout(1, 17.3), 0);
    assert_int_equal(troubled_after_blackout(AGENTS, 24), 0);
    assert_int_equal(troubled_after_blackout(AGENTS, 35), 1);
}

static size_t troubled_by_retransmissions(const uint64_t counts[AGENTS])
{
    struct summary *summary = begin_run();
    serve(summary, 30, 0);
    for (uint32_t agent = 0; agent < AGENTS; agent++) {
        Pb__AgentStatus status = PB__AGENT_STATUS__INIT;
        status.transactions = 400;
        status.retransmitted = counts[agent];
        add_invented(summary, invent_finish(&arena, agent, &status, NULL));
    }
    return count_troubled(summary);
}

TEST(one_lucky_host_does_not_make_the_others_lose_packets)
{
    assert_int_equal(troubled_by_retransmissions((uint64_t[]){5, 0, 4}), 0);
    assert_int_equal(troubled_by_retransmissions((uint64_t[]){20, 0, 4}), 1);
    assert_int_equal(troubled_by_retransmissions((uint64_t[]){20, 0, 20}), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_host_that_may_have_had_no_work_since_an_outage_is_not_cut_off),
        cmocka_unit_test(a_host_whose_tcp_tries_again_later_than_the_others_is_not_cut_off),
        cmocka_unit_test(one_lucky_host_does_not_make_the_others_lose_packets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
