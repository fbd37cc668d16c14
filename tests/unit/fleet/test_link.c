// An agent's session against the controller's membership, over a link that misbehaves.
#include "agent/link/session.h"
#include "agent/link/tasks.h"
#include "common/base/message.h"
#include "common/base/random.h"
#include "common/wire/descriptors.h"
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

static void send_kind(struct link *link, Pb__Command__KindCase kind)
{
    Pb__Command command = PB__COMMAND__INIT;
    command.kind_case = kind;
    membership_send(&link->membership, 0, &command);
}

// An exchange whose commands the agent leaves waiting.
static int64_t ask_for_pause_ns(struct link *link)
{
    Pb__Request request = session_request(&link->session);
    Pb__Reply reply = PB__REPLY__INIT;
    membership_answer(&link->membership, &request, link->now_ns, &reply);
    int64_t agent_ns = link->now_ns + AGENT_CLOCK_AHEAD_NS;
    struct error error;
    assert_int_equal(session_take_reply(&link->session, &reply, agent_ns, agent_ns, &error),
                     SESSION_ACCEPTED);
    return link->session.shortest_pause_ns;
}

static void open_quiet_link(struct link *link)
{
    open_link(link, 1);
    join(link, 0);
    link->membership.quiet = (struct quiet_time){NS_PER_S, 21 * NS_PER_S, NS_PER_S};
}

TEST(a_quiet_time_has_long_pauses_and_still_reads_the_clock_between_reports)
{
    struct link link;
    open_quiet_link(&link);
    assert_true(ask_for_pause_ns(&link) <= LONGEST_PAUSE_NS);
    for (int second = 1; second < 21; second++) {
        link.now_ns = second * NS_PER_S;
        assert_int_equal(ask_for_pause_ns(&link), second % 10 == 1 ? NS_PER_S / 2 : NS_PER_S);
    }
    link.now_ns += NS_PER_S;
    assert_true(ask_for_pause_ns(&link) <= LONGEST_PAUSE_NS);
    close_link(&link);
}

TEST(an_agent_with_tasks_keeps_asking_in_a_quiet_time)
{
    struct link link;
    open_quiet_link(&link);
    link.now_ns = 2 * NS_PER_S;
    send_kind(&link, PB__COMMAND__KIND_TASK);
    assert_true(ask_for_pause_ns(&link) <= LONGEST_PAUSE_NS);
    send_kind(&link, PB__COMMAND__KIND_PREPARE_RUN);
    assert_int_equal(ask_for_pause_ns(&link), NS_PER_S);
    close_link(&link);
}

TEST(a_long_pause_is_not_taken_for_a_link_that_is_down)
{
    struct link link;
    open_quiet_link(&link);
    wait_in_silence(&link, 2 * NS_PER_S);
    assert_int_equal(ask_for_pause_ns(&link), NS_PER_S);
    wait_in_silence(&link, 2200 * NS_PER_MS);
    assert_false(membership_link_is_down(&link.membership, 0, link.now_ns));
    assert_false(membership_link_is_down(&link.membership, 0, link.now_ns + 49 * NS_PER_MS));
    assert_true(membership_link_is_down(&link.membership, 0, link.now_ns + 50 * NS_PER_MS));
    close_link(&link);
}

TEST(a_member_is_rung_once_for_commands_that_it_has_not_asked_for)
{
    struct link link;
    open_link(&link, 1);
    link.membership.rings = true;
    join(&link, 0);
    assert_true(link.session.controller_rings);
    assert_false(membership_take_ring(&link.membership, 0));
    send_both_ways(&link, 1);
    send_both_ways(&link, 2);
    assert_true(membership_take_ring(&link.membership, 0));
    assert_false(membership_take_ring(&link.membership, 0));
    send_both_ways(&link, 3);
    assert_int_equal(exchange(&link, 0), SESSION_ACCEPTED);
    assert_false(membership_take_ring(&link.membership, 0));
    close_link(&link);
}

TEST(only_the_hurried_task_takes_its_sample_before_it_is_due)
{
    struct outbox *outbox = outbox_new();
    struct tasks *tasks = tasks_new(outbox, 1);
    Pb__SampleHost sample = PB__SAMPLE_HOST__INIT;
    Pb__Task task = PB__TASK__INIT;
    task.kind_case = PB__TASK__KIND_SAMPLE_HOST;
    task.sample_host = &sample;
    task.timeout_ns = 3600 * NS_PER_S;
    sample.at_agent_clock_ns = clock_now_ns() + task.timeout_ns;
    for (task.id = 1; task.id <= 3; task.id++)
        tasks_start(tasks, &task);
    tasks_hurry(tasks, 2);

    struct backlog reports = {0};
    assert_true(wait_readable(outbox_fd(outbox), -1, clock_now_ns() + 60 * NS_PER_S));
    outbox_collect(outbox, &reports);
    assert_int_equal(reports.count, 1);
    Pb__Report *report = pb__report__unpack(NULL, reports.items[0].len, reports.items[0].data);
    assert_int_equal(report->task_result->id, 2);
    assert_int_equal(report->task_result->kind_case, PB__TASK_RESULT__KIND_HOST_SAMPLE);
    message_free(report);
    backlog_fini(&reports);
    tasks_free(tasks);
    outbox_free(outbox);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(everything_arrives_once_and_in_order_and_the_clock_is_found),
        cmocka_unit_test(silence_loses_an_agent_once_and_for_all),
        cmocka_unit_test(a_loss_is_put_down_to_whoever_paused),
        cmocka_unit_test(a_job_begins_without_the_places_that_are_left_out),
        cmocka_unit_test(a_link_is_down_only_after_a_silence_while_the_controller_ran),
        cmocka_unit_test(a_quiet_time_has_long_pauses_and_still_reads_the_clock_between_reports),
        cmocka_unit_test(an_agent_with_tasks_keeps_asking_in_a_quiet_time),
        cmocka_unit_test(a_long_pause_is_not_taken_for_a_link_that_is_down),
        cmocka_unit_test(a_member_is_rung_once_for_commands_that_it_has_not_asked_for),
        cmocka_unit_test(only_the_hurried_task_takes_its_sample_before_it_is_due),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
