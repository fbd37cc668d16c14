// Any bytes, taken as each of the messages that the two ends of the link decode.
#include "agent/engine/layout.h"
#include "agent/link/session.h"
#include "common/base/message.h"
#include "common/measure/interval.h"
#include "common/tpcc/tpcc.h"
#include "controller/fleet/membership.h"
#include "tests/fuzz/fuzzer.h"

#include <assert.h>

// Often enough for an agent to join and to be heard.
static void take_as_request(const uint8_t *data, size_t size)
{
    Pb__Request *request = pb__request__unpack(NULL, size, data);
    struct membership membership;
    membership_init(&membership, 1, NS_PER_S, 1, NULL);
    for (int64_t round = 0; request && round < 8; round++) {
        Pb__Reply reply = PB__REPLY__INIT;
        request->job_id = round > 0;
        membership_answer(&membership, request, round * NS_PER_S, &reply);
    }
    membership_fini(&membership);
    message_free(request);
}

static void take_as_reply(const uint8_t *data, size_t size)
{
    Pb__Reply *reply = pb__reply__unpack(NULL, size, data);
    struct session session;
    struct error error;
    session_init(&session, NULL, 1);
    if (reply && session_take_reply(&session, reply, 0, 1, &error) == SESSION_ACCEPTED) {
        while (session_next_command(&session, reply))
            continue;
    }
    session_fini(&session);
    message_free(reply);
}

static void take_as_prepare_run(const uint8_t *data, size_t size)
{
    Pb__PrepareRun *command = pb__prepare_run__unpack(NULL, size, data);
    if (!command)
        return;
    struct layout layout = {0};
    struct error error;
    assert(!tpcc_check_workload(command->workload, &error) ||
           !layout_init(&layout, command, &error) || layout.pool_count > 0);
    layout_fini(&layout);
    message_free(command);
}

static void take_as_interval(const uint8_t *data, size_t size)
{
    static struct interval *merged;
    merged = merged ? merged : interval_new(TRANSACTION_TYPES, 2);
    Pb__Interval *interval = pb__interval__unpack(NULL, size, data);
    if (interval && interval_message_is_valid(interval, TRANSACTION_TYPES)) {
        struct arena arena = {0};
        interval_add_message(merged, interval);
        interval_to_message(merged, 0, &arena);
        interval_reset(merged);
        arena_clear(&arena);
    }
    message_free(interval);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    take_as_request(data, size);
    take_as_reply(data, size);
    take_as_prepare_run(data, size);
    take_as_interval(data, size);
    return 0;
}
