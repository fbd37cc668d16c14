// An agent's session against the controller's membership, over a link that misbehaves.
#include "agent/link/session.h"
#include "common/base/message.h"
#include "common/base/random.h"
#include "controller/fleet/membership.h"
#include "tests/unit/testing.h"

#include <string.h>

#define TIMEOUT_NS (10 * NS_PER_S)
#define AGENT_CLOCK_AHEAD_NS (7777 * NS_PER_S)

enum {
    ITEMS = 200
};

struct link {
    struct membership membership;
    struct session session;
    Pb__Hello hello;
    struct random random;
    int64_t now_ns;
    Pb__Request *late_request;
    uint64_t commands_taken;
    uint64_t reports_taken;
};

static void open_link(struct link *link, uint64_t seed)
{
    *link = (struct link){.hello = PB__HELLO__INIT, .random = {seed}};
    link->hello.name = link->hello.host = link->hello.version = "a";
    link->hello.cores = 1;
    link->hello.descriptor_limit = 1024;
    membership_init(&link->membership, 99, TIMEOUT_NS, 1, NULL);
    session_init(&link->session, &link->hello, 5);
}

static void close_link(struct link *link)
{
    message_free(link->late_request);
    session_fini(&link->session);
    membership_fini(&link->membership);
}

static void take_commands(struct link *link, const Pb__Reply *reply)
{
    for (const ProtobufCBinaryData *item; (item = session_next_command(&link->session, reply));) {
        Pb__Command *command = pb__command__unpack(NULL, item->len, item->data);
        assert_int_equal(command->stop_run->at_ns, ++link->commands_taken);
        message_free(command);
    }
}

// Each way takes up to 5 ms. A request may be lost, or come again later; a reply may be lost.
static enum session_step exchange(struct link *link, uint32_t loss_percent)
{
    int64_t sent_ns = link->now_ns + AGENT_CLOCK_AHEAD_NS;
    Pb__Request request = session_request(&link->session);
    Pb__Reply reply = PB__REPLY__INIT;
    link->now_ns += random_between(&link->random, 1, 5000) * NS_PER_US;
    if (random_between(&link->random, 1, 100) <= loss_percent) {
        if (link->late_request)
            membership_answer(&link->membership, link->late_request, link->now_ns, &reply);
        message_free(link->late_request);
        link->late_request = message_clone(&request.base);
        return SESSION_ACCEPTED;
    }
    membership_answer(&link->membership, &request, link->now_ns, &reply);
    link->now_ns += random_between(&link->random, 1, 5000) * NS_PER_US;
    if (random_between(&link->random, 1, 100) <= loss_percent)
        return SESSION_ACCEPTED;
    struct error error;
    enum session_step step = session_take_reply(&link->session, &reply, sent_ns,
                                                link->now_ns + AGENT_CLOCK_AHEAD_NS, &error);
    if (step == SESSION_ACCEPTED)
        take_commands(link, &reply);
    return step;
}

static void join(struct link *link, uint32_t loss_percent)
{
    while (link->membership.phase == MEMBERSHIP_GATHERING)
        assert_int_equal(exchange(link, loss_percent), SESSION_ACCEPTED);
}

static void send_both_ways(struct link *link, uint64_t number)
{
    Pb__StopRun stop = PB__STOP_RUN__INIT;
    stop.at_ns = (int64_t)number;
    Pb__Command command = PB__COMMAND__INIT;
    command.kind_case = PB__COMMAND__KIND_STOP_RUN;
    command.stop_run = &stop;
    membership_send(&link->membership, 0, &command);
    backlog_add(&link->session.backlog, backlog_pack(&stop.base));
}

static void take_reports(struct link *link)
{
    for (struct membership_event *event; (event = membership_take_event(&link->membership));) {
        assert_false(event->is_loss);
        Pb__StopRun *stop = pb__stop_run__unpack(NULL, event->report_bytes, event->report);
        assert_int_equal(stop->at_ns, ++link->reports_taken);
        message_free(stop);
        free(event);
    }
}

TEST(everything_arrives_once_and_in_order_and_the_clock_is_found)
{
    for (uint64_t seed = 1; seed <= 100; seed++) {
        struct link link;
        open_link(&link, seed);
        join(&link, 35);
        for (uint64_t round = 1; round <= ITEMS + 100; round++) {
            if (round <= ITEMS)
                send_both_ways(&link, round);
            assert_int_equal(exchange(&link, 35), SESSION_ACCEPTED);
            take_reports(&link);
        }
        assert_int_equal(link.commands_taken, ITEMS);
        assert_int_equal(link.reports_taken, ITEMS);
        struct clock_mapping clock =
            clock_estimate_at(&link.membership.members[0].clock, link.now_ns);
        assert_true(llabs(clock.offset_ns - AGENT_CLOCK_AHEAD_NS) <= clock.uncertainty_ns);
        assert_true(clock.uncertainty_ns < 2 * NS_PER_MS);
        close_link(&link);
    }
}

TEST(silence_loses_an_agent_once_and_for_all)
{
    struct link link;
    open_link(&link, 1);
    join(&link, 0);
    int64_t heard_ns = link.membership.members[0].last_heard_ns;
    membership_expire(&link.membership, heard_ns + TIMEOUT_NS - 1);
    assert_null(membership_take_event(&link.membership));

    membership_expire(&link.membership, link.now_ns = heard_ns + TIMEOUT_NS);
    struct membership_event *loss = membership_take_event(&link.membership);
    assert_true(loss->is_loss);
    free(loss);
    send_both_ways(&link, 1);
    assert_int_equal(exchange(&link, 0), SESSION_REFUSED);
    session_fini(&link.session);
    session_init(&link.session, &link.hello, 6);
    assert_int_equal(exchange(&link, 0), SESSION_REFUSED);
    assert_null(membership_take_event(&link.membership));
    close_link(&link);
}

// The controller runs, and hears nothing.
static void wait_in_silence(struct link *link, int64_t length_ns)
{
    for (int64_t until_ns = link->now_ns + length_ns; link->now_ns < until_ns;) {
        membership_note_running(&link->membership, link->now_ns += 100 * NS_PER_MS);
        membership_expire(&link->membership, link->now_ns);
    }
}

TEST(a_loss_is_put_down_to_whoever_paused)
{
    static const struct {
        int64_t silence_ms, pause_ms;
        bool is_heard_again;
        const char *cause;
    } cases[] = {
        {0, 0, false, "it was silent"},
        {0, 3000, false, "it was silent"},
        {0, 12000, false, "the controller paused for 12.0 s"},
        {200, 9600, false, "the controller paused for 9.6 s"},
        {200, 9600, true, "it was silent"},
        {9000, 2000, false, "it was silent"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct link link;
        open_link(&link, 1);
        join(&link, 0);
        membership_note_running(&link.membership, link.now_ns);
        wait_in_silence(&link, cases[i].silence_ms * NS_PER_MS);
        membership_note_running(&link.membership, link.now_ns += cases[i].pause_ms * NS_PER_MS);
        for (int round = 0; cases[i].is_heard_again && round < 2; round++)
            assert_int_equal(exchange(&link, 0), SESSION_ACCEPTED);
        wait_in_silence(&link, TIMEOUT_NS);

        assert_int_equal(link.membership.longest_pause.length_ns, cases[i].pause_ms * NS_PER_MS);
        assert_memory_equal(link.membership.members[0].cause, cases[i].cause,
                            strlen(cases[i].cause));
        close_link(&link);
    }
}

TEST(a_job_begins_without_the_places_that_are_left_out)
{
    struct link link;
    open_link(&link, 1);
    membership_fini(&link.membership);
    membership_init(&link.membership, 99, TIMEOUT_NS, 3, NULL);
    assert_true(membership_leave_out(&link.membership, 0));
    assert_false(membership_leave_out(&link.membership, 0));
    for (int round = 0; round < 10; round++)
        assert_int_equal(exchange(&link, 0), SESSION_ACCEPTED);
    assert_int_equal(link.membership.phase, MEMBERSHIP_GATHERING);

    assert_true(membership_leave_out(&link.membership, 2));
    join(&link, 0);
    assert_string_equal(link.membership.members[0].name, "a");
    assert_string_equal(link.membership.members[1].name, "agent 2 of 3");
    assert_string_equal(link.membership.members[2].name, "agent 3 of 3");
    assert_int_equal(membership_count(&link.membership, MEMBER_LOST), 2);
    assert_null(membership_take_event(&link.membership));
    assert_false(membership_leave_out(&link.membership, 0));
    session_fini(&link.session);
    session_init(&link.session, &link.hello, 6);
    assert_int_equal(exchange(&link, 0), SESSION_REFUSED);
    close_link(&link);
}

TEST(a_link_is_down_only_after_a_silence_while_the_controller_ran)
{
    struct link link;
    open_link(&link, 1);
    join(&link, 0);
    membership_note_running(&link.membership, link.now_ns += 3 * NS_PER_S);
    wait_in_silence(&link, LINK_DOWN_NS - 100 * NS_PER_MS);
    assert_false(membership_link_is_down(&link.membership, 0, link.now_ns));
    wait_in_silence(&link, 100 * NS_PER_MS);
    assert_true(membership_link_is_down(&link.membership, 0, link.now_ns));
    assert_int_equal(exchange(&link, 0), SESSION_ACCEPTED);
    assert_false(membership_link_is_down(&link.membership, 0, link.now_ns));
    close_link(&link);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(everything_arrives_once_and_in_order_and_the_clock_is_found),
        cmocka_unit_test(silence_loses_an_agent_once_and_for_all),
        cmocka_unit_test(a_loss_is_put_down_to_whoever_paused),
        cmocka_unit_test(a_job_begins_without_the_places_that_are_left_out),
        cmocka_unit_test(a_link_is_down_only_after_a_silence_while_the_controller_ran),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
