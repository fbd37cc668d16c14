#include "controller/fleet/membership.h"

#include "common/base/bounds.h"
#include "common/base/memory.h"
#include "common/base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define LATEST_CLOCK_NS (INT64_MAX / 2)

enum {
    // 100 parts per million: how far two ordinary quartz clocks may drift apart.
    NS_PER_NS_OF_DRIFT = 10000
};

struct clock_mapping clock_estimate_at(const struct clock_estimate *estimate, int64_t now_ns)
{
    struct clock_mapping mapping = estimate->best;
    mapping.uncertainty_ns += (now_ns - estimate->measured_ns) / NS_PER_NS_OF_DRIFT;
    return mapping;
}

// This is Cristian's algorithm. We answered at some moment between the agent's sending and
// receiving, so the offset is known to within half the round trip, however asymmetric the path is.
bool clock_estimate_add(struct clock_estimate *estimate, const Pb__RoundTrip *trip, int64_t now_ns)
{
    if (trip->sent_ns < 0 || trip->received_ns < trip->sent_ns ||
        trip->received_ns > LATEST_CLOCK_NS || trip->answered_ns < 0 || trip->answered_ns > now_ns)
        return false;
    int64_t half_trip_ns = (trip->received_ns - trip->sent_ns + 1) / 2;
    struct clock_estimate offered = {
        .is_known = true,
        .best = {trip->sent_ns + half_trip_ns - trip->answered_ns, half_trip_ns},
        .measured_ns = trip->answered_ns,
    };
    struct clock_mapping held = clock_estimate_at(estimate, now_ns);
    struct clock_mapping fresh = clock_estimate_at(&offered, now_ns);
    // If the new measurement contradicts the old one, replace the old one even if it was more
    // precise. A clock that is being slewed, or that was suspended, drifts by more than we allowed
    // for.
    bool is_refuted =
        offered.measured_ns > estimate->measured_ns &&
        llabs(fresh.offset_ns - held.offset_ns) > fresh.uncertainty_ns + held.uncertainty_ns;
    if (!estimate->is_known || is_refuted || fresh.uncertainty_ns < held.uncertainty_ns)
        *estimate = offered;
    return true;
}

// This pause for each member limits the whole fleet's rate of requests, whatever its size.
#define PAUSE_PER_MEMBER_NS (LONGEST_PAUSE_NS / MAX_AGENTS)
#define GATHERING_PAUSE_PER_MEMBER_NS (3 * NS_PER_MS)
#define SUSPICIOUS_SILENCE_NS (3 * LONGEST_PAUSE_NS)
// An agent may give up this much before the timeout as we measure it. It counts from when it sent
// its request, and skips a last attempt that would be too short.
#define EARLY_GIVING_UP_NS (500 * NS_PER_MS)

enum {
    // All agents send their reports at the same moment, so those round trips are slow and measure
    // the clocks badly. While agents poll less often, each therefore sends one extra request
    // between two reports, once in this many seconds.
    SECONDS_PER_CLOCK_READING = 10,
    // If a lone local agent dies, we notice at once, so it needs fewer heartbeats before the job.
    // They only have to measure its clock, with one round trip that does not include connecting.
    LONE_LOCAL_ROLL_CALLS = 2,
    MAX_CORES = 1 << 16,
    MAX_WAITING_BYTES = 64 << 20, // above this, we stop accepting reports, and agents keep them
};

void membership_init(struct membership *membership, uint64_t job_id, int64_t timeout_ns,
                     size_t size, const char *const *names)
{
    *membership = (struct membership){
        .job_id = job_id,
        .timeout_ns = timeout_ns,
        .places_are_named = names != NULL,
        .members = memory_new(size, sizeof(struct member)),
        .size = size,
    };
    STAILQ_INIT(&membership->events);
    for (size_t i = 0; names && i < size; i++)
        text_copy(membership->members[i].name, MAX_NAME_BYTES + 1, names[i]);
}

void membership_fini(struct membership *membership)
{
    while (!STAILQ_EMPTY(&membership->events))
        free(membership_take_event(membership));
    for (size_t i = 0; i < membership->size; i++)
        backlog_fini(&membership->members[i].backlog);
    free(membership->members);
}

static struct membership_event *add_event(struct membership *membership,
                                          const struct member *member,
                                          const ProtobufCBinaryData *report)
{
    size_t bytes = report ? report->len : 0;
    struct membership_event *event = memory_new(1, sizeof *event + bytes);
    event->member = (size_t)(member - membership->members);
    event->is_loss = !report;
    event->report_bytes = bytes;
    if (bytes > 0)
        memcpy(event->report, report->data, bytes);
    STAILQ_INSERT_TAIL(&membership->events, event, queue);
    membership->waiting_bytes += sizeof *event + bytes;
    return event;
}

struct membership_event *membership_take_event(struct membership *membership)
{
    struct membership_event *event = STAILQ_FIRST(&membership->events);
    if (event) {
        STAILQ_REMOVE_HEAD(&membership->events, queue);
        membership->waiting_bytes -= sizeof *event + event->report_bytes;
    }
    return event;
}

size_t membership_count(const struct membership *membership, enum member_state state)
{
    size_t count = 0;
    for (size_t i = 0; i < membership->size; i++)
        count += membership->members[i].state == state;
    return count;
}

static void copy_printable(char *to, size_t capacity, const char *from)
{
    text_copy(to, capacity, from);
    text_make_printable(to, false);
}

static void lose(struct membership *membership, struct member *member, const char *cause)
{
    if (member->state != MEMBER_PRESENT)
        return;
    if (member->fatal_pause.length_ns > 0)
        snprintf(member->cause, sizeof member->cause,
                 "the controller paused for %.1f s, and agents wait %s for it",
                 clock_seconds(member->fatal_pause.length_ns),
                 text_duration(membership_patience_ns(membership)).text);
    else
        copy_printable(member->cause, sizeof member->cause, cause);
    backlog_fini(&member->backlog);
    if (membership->phase == MEMBERSHIP_GATHERING) {
        member->state = MEMBER_AWAITED;
    } else if (membership->phase == MEMBERSHIP_RELEASING) {
        member->state = MEMBER_RELEASED;
    } else {
        member->state = MEMBER_LOST;
        add_event(membership, member, NULL);
    }
}

void membership_lose(struct membership *membership, size_t member, const char *cause)
{
    lose(membership, &membership->members[member], cause);
}

bool membership_leave_out(struct membership *membership, size_t member)
{
    struct member *place = &membership->members[member];
    if (membership->phase != MEMBERSHIP_GATHERING || place->was_left_out)
        return false;
    backlog_fini(&place->backlog);
    place->state = MEMBER_LOST;
    place->was_left_out = true;
    text_copy(place->cause, sizeof place->cause, "the job went on without it");
    return true;
}

int64_t membership_patience_ns(const struct membership *membership)
{
    return MIN(membership->timeout_ns + membership->recovery_ns, MAX_AGENT_TIMEOUT_S * NS_PER_S);
}

static bool is_silent(const struct member *member, int64_t now_ns, int64_t silence_ns)
{
    return member->state == MEMBER_PRESENT && now_ns - member->last_heard_ns >= silence_ns;
}

// Returns whether the member has been silent for `silence_ns`, plus any extra pause that we told it
// to make between requests.
static bool is_overdue(const struct member *member, int64_t now_ns, int64_t silence_ns)
{
    return is_silent(member, now_ns, silence_ns + member->extra_pause_ns);
}

bool membership_link_is_down(const struct membership *membership, size_t member, int64_t now_ns)
{
    return is_overdue(&membership->members[member], now_ns, LINK_DOWN_NS) &&
           now_ns - membership->resumed_ns >= LINK_DOWN_NS;
}

void membership_expire(struct membership *membership, int64_t now_ns)
{
    int64_t patience_ns = membership_patience_ns(membership);
    for (size_t i = 0; i < membership->size; i++) {
        if (!is_silent(&membership->members[i], now_ns, patience_ns))
            continue;
        char *cause = text_format("it was silent for %s", text_duration(patience_ns).text);
        membership_lose(membership, i, cause);
        free(cause);
    }
}

void membership_note_running(struct membership *membership, int64_t now_ns)
{
    struct controller_pause pause = {membership->running_ns, now_ns - membership->running_ns};
    membership->running_ns = now_ns;
    if (membership->phase != MEMBERSHIP_WORKING || pause.length_ns < SHORTEST_CONTROLLER_PAUSE_NS)
        return;
    membership->resumed_ns = now_ns;
    if (pause.length_ns > membership->longest_pause.length_ns)
        membership->longest_pause = pause;
    for (size_t i = 0; i < membership->size; i++) {
        struct member *member = &membership->members[i];
        if (!is_overdue(member, pause.from_ns, SUSPICIOUS_SILENCE_NS) &&
            is_silent(member, now_ns + EARLY_GIVING_UP_NS, membership_patience_ns(membership)))
            member->fatal_pause = pause;
    }
    // Expire members now, before a request that was queued during our pause can be mistaken for a
    // fresh heartbeat.
    membership_expire(membership, now_ns);
}

bool membership_awaits_peers(const struct membership *membership, int64_t now_ns)
{
    for (size_t i = 0; i < membership->size; i++) {
        const struct member *member = &membership->members[i];
        if (member->state == MEMBER_AWAITED || is_overdue(member, now_ns, SUSPICIOUS_SILENCE_NS))
            return true;
    }
    return false;
}

void membership_send(struct membership *membership, size_t member, const Pb__Command *command)
{
    struct member *receiver = &membership->members[member];
    if (receiver->state != MEMBER_PRESENT)
        return;
    if (pb__command__get_packed_size(command) > MAX_ITEM_BYTES) {
        lose(membership, receiver, "a command for it exceeds the message size limit");
        return;
    }
    backlog_add(&receiver->backlog, backlog_pack(&command->base));
    if (command->kind_case == PB__COMMAND__KIND_TASK ||
        command->kind_case == PB__COMMAND__KIND_PREPARE_RUN)
        receiver->has_run_tasks = command->kind_case == PB__COMMAND__KIND_TASK;
    receiver->is_to_be_rung = membership->has_members_to_ring = membership->rings;
}

bool membership_take_ring(struct membership *membership, size_t member)
{
    bool is_due = membership->members[member].is_to_be_rung;
    membership->members[member].is_to_be_rung = false;
    return is_due;
}

void membership_release(struct membership *membership)
{
    membership->phase = MEMBERSHIP_RELEASING;
}

static int compare_names(const void *left, const void *right)
{
    const struct member *first = left;
    const struct member *second = right;
    if (first->was_left_out != second->was_left_out)
        return first->was_left_out ? 1 : -1;
    return strverscmp(first->name, second->name);
}

static bool name_is_taken(const struct membership *membership, const char *name)
{
    for (size_t i = 0; i < membership->size; i++)
        if (strcmp(membership->members[i].name, name) == 0)
            return true;
    return false;
}

// Sorts the members by name, and makes the names unique. Agents on one machine have the same
// default name, so the later ones become "name#2" and so on.
static void order_by_name(struct membership *membership)
{
    qsort(membership->members, membership->size, sizeof(struct member), compare_names);
    const struct member *first = membership->members;
    unsigned number = 1;
    for (size_t i = 1; i < membership->size; i++) {
        struct member *member = &membership->members[i];
        if (member->was_left_out)
            snprintf(member->name, sizeof member->name, "agent %zu of %zu", i + 1,
                     membership->size);
        if (strcmp(member->name, first->name) != 0) {
            first = member;
            number = 1;
            continue;
        }
        char name[sizeof member->name];
        do
            snprintf(name, sizeof name, "%.*s#%u", MAX_NAME_BYTES, first->name, ++number);
        while (name_is_taken(membership, name));
        memcpy(member->name, name, sizeof name);
    }
}

static void begin_if_complete(struct membership *membership)
{
    bool is_lone_and_local = membership->rings && membership->size == 1;
    unsigned roll_calls = is_lone_and_local ? LONE_LOCAL_ROLL_CALLS : ROLL_CALLS;
    for (size_t i = 0; i < membership->size; i++) {
        const struct member *member = &membership->members[i];
        if (!member->was_left_out &&
            (member->state != MEMBER_PRESENT || member->roll_calls < roll_calls))
            return;
    }
    if (!membership->places_are_named)
        order_by_name(membership);
    membership->phase = MEMBERSHIP_WORKING;
}

static bool is_short_text(const char *text)
{
    return *text && strlen(text) <= MAX_NAME_BYTES;
}

static bool hello_is_valid(const Pb__Hello *hello)
{
    return hello && is_short_text(hello->name) && is_short_text(hello->host) &&
           is_short_text(hello->version) && hello->cores >= 1 && hello->cores <= MAX_CORES &&
           hello->threads <= MAX_LOOPS && hello->descriptor_limit > 0;
}

static struct member *find_member(struct membership *membership, uint64_t agent_id)
{
    for (size_t i = 0; i < membership->size; i++) {
        struct member *member = &membership->members[i];
        if (agent_id && member->agent_id == agent_id && member->state != MEMBER_AWAITED)
            return member;
    }
    return NULL;
}

static struct member *find_place(struct membership *membership, const char *name)
{
    for (size_t i = 0; i < membership->size; i++) {
        struct member *member = &membership->members[i];
        if (member->state == MEMBER_AWAITED &&
            (!membership->places_are_named || strcmp(member->name, name) == 0))
            return member;
    }
    return NULL;
}

// Admits a new agent to the job. Returns NULL if it is refused, with the reason in
// `membership->reason`.
static struct member *admit(struct membership *membership, const Pb__Request *request)
{
    const Pb__Hello *hello = request->hello;
    struct member *member = NULL;
    const char *reason = "the job already has its agents";
    if (request->job_id)
        reason = "its job has ended, or went on without it";
    else if (!request->agent_id || !hello_is_valid(hello))
        reason = "its greeting is invalid";
    else if (membership->phase == MEMBERSHIP_RELEASING)
        reason = "the job is over";
    else
        member = find_place(membership, hello->name);
    if (!member) {
        text_copy(membership->reason, sizeof membership->reason, reason);
        return NULL;
    }

    *member = (struct member){
        .state = MEMBER_PRESENT,
        .agent_id = request->agent_id,
        .cores = hello->cores,
        .threads = hello->threads,
        .descriptor_limit = hello->descriptor_limit,
    };
    copy_printable(member->name, sizeof member->name, hello->name);
    copy_printable(member->host, sizeof member->host, hello->host);
    copy_printable(member->version, sizeof member->version, hello->version);
    for (size_t i = 0; i < membership->size; i++)
        membership->members[i].roll_calls = 0;
    return member;
}

static void refuse_stranger(struct membership *membership, const Pb__Request *request,
                            Pb__Reply *reply)
{
    reply->reason = membership->reason;
    if (!request->hello || membership->phase == MEMBERSHIP_RELEASING)
        return;
    snprintf(membership->last_refusal, sizeof membership->last_refusal, "refused agent %.*s: %s",
             MAX_NAME_BYTES, request->hello->name, membership->reason);
    text_make_printable(membership->last_refusal, false);
}

static void hear(struct membership *membership, struct member *member, const Pb__Request *request,
                 int64_t now_ns)
{
    bool has_trip = request->job_id != 0;
    if (!backlog_acknowledge(&member->backlog, request->reports) ||
        (membership->phase == MEMBERSHIP_GATHERING && request->reports->n_items > 0) ||
        (has_trip && (request->job_id != membership->job_id || !request->previous ||
                      !clock_estimate_add(&member->clock, request->previous, now_ns)))) {
        lose(membership, member, "its request broke the protocol");
        return;
    }
    int64_t silent_from_ns = MAX(member->last_heard_ns, membership->resumed_ns);
    if (membership->phase == MEMBERSHIP_WORKING &&
        now_ns - silent_from_ns >= LINK_DOWN_NS + member->extra_pause_ns) {
        member->silent_from_ns = member->silent_until_ns ? member->silent_from_ns : silent_from_ns;
        member->silent_until_ns = now_ns;
    }
    member->last_heard_ns = now_ns;
    if (has_trip && request->previous->answered_ns > member->fatal_pause.from_ns)
        // It has received a reply since our pause, so it did not give up.
        member->fatal_pause = (struct controller_pause){0};
    member->roll_calls += has_trip && member->roll_calls < ROLL_CALLS;

    const ProtobufCBinaryData *report;
    while (membership->phase == MEMBERSHIP_WORKING &&
           membership->waiting_bytes < MAX_WAITING_BYTES &&
           (report = backlog_take(&member->backlog, request->reports))) {
        struct membership_event *event = add_event(membership, member, report);
        event->silent_from_ns = member->silent_from_ns;
        event->silent_until_ns = member->silent_until_ns;
        member->silent_from_ns = member->silent_until_ns = 0;
    }
    if (*request->farewell)
        lose(membership, member, request->farewell);
}

static int64_t usual_pause_ns(const struct membership *membership)
{
    // While hosts are still being launched, the agents that have joined poll more slowly, so as not
    // to take CPU from the other hosts' logins.
    bool is_launching = membership->phase == MEMBERSHIP_GATHERING && membership->places_are_named &&
                        membership_count(membership, MEMBER_AWAITED) > 0;
    int64_t pause_ns = (int64_t)membership->size *
                       (is_launching ? GATHERING_PAUSE_PER_MEMBER_NS : PAUSE_PER_MEMBER_NS);
    return MIN(pause_ns, LONGEST_PAUSE_NS);
}

// Returns the longer pause between a member's requests during a quiet time, or 0 for the usual
// pause. A member that samples a server or a host keeps the usual one, because its next task must
// reach it before the next sample is due.
static int64_t quiet_pause_ns(const struct membership *membership, const struct member *member,
                              int64_t now_ns)
{
    struct quiet_time quiet = membership->quiet;
    if (member->has_run_tasks || now_ns < quiet.from_ns || now_ns >= quiet.until_ns)
        return 0;
    int64_t turn = (now_ns - quiet.from_ns) / NS_PER_S + (member - membership->members);
    return turn % SECONDS_PER_CLOCK_READING == 0 ? MIN(quiet.pause_ns, NS_PER_S / 2)
                                                 : quiet.pause_ns;
}

static void accept_member(struct membership *membership, struct member *member, int64_t now_ns,
                          Pb__Reply *reply)
{
    membership->batch = backlog_batch(&member->backlog);
    reply->standing = PB__STANDING__ACCEPTED;
    reply->job_id = membership->job_id;
    reply->commands = &membership->batch;
    reply->answered_ns = now_ns;
    if (member->clock.is_known) {
        struct clock_mapping clock = clock_estimate_at(&member->clock, now_ns);
        reply->clock_offset_ns = clock.offset_ns;
        reply->clock_uncertainty_ns = clock.uncertainty_ns;
    }
    reply->timeout_ns = membership_patience_ns(membership);
    reply->shortest_pause_ns =
        MAX(usual_pause_ns(membership), quiet_pause_ns(membership, member, now_ns));
    member->extra_pause_ns = MAX(reply->shortest_pause_ns - LONGEST_PAUSE_NS, 0);
    member->is_to_be_rung = false;
}

void membership_answer(struct membership *membership, const Pb__Request *request, int64_t now_ns,
                       Pb__Reply *reply)
{
    reply->protocol = PROTOCOL_VERSION;
    reply->standing = PB__STANDING__REFUSED;
    if (request->protocol != PROTOCOL_VERSION) {
        snprintf(membership->reason, sizeof membership->reason,
                 "it speaks protocol %u and the controller speaks %d; install the same version of "
                 "orderstorm on both",
                 request->protocol, PROTOCOL_VERSION);
        refuse_stranger(membership, request, reply);
        return;
    }
    struct member *member = find_member(membership, request->agent_id);
    if (!member && !(member = admit(membership, request))) {
        refuse_stranger(membership, request, reply);
        return;
    }

    if (member->state == MEMBER_PRESENT)
        hear(membership, member, request, now_ns);
    if (member->state == MEMBER_LOST || member->state == MEMBER_AWAITED) {
        reply->reason = member->cause;
    } else if (membership->phase == MEMBERSHIP_RELEASING) {
        reply->standing = PB__STANDING__RELEASED;
    } else {
        accept_member(membership, member, now_ns, reply);
        if (membership->phase == MEMBERSHIP_GATHERING)
            begin_if_complete(membership);
        reply->rings = membership->rings && membership->phase == MEMBERSHIP_WORKING;
    }
}
