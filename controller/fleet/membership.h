// Who belongs to a job, and what each agent has been told and has reported. A state machine
// without sockets or clocks: the caller brings the requests and the time. One thread at a time.
#pragma once

#include "common/wire/backlog.h"
#include "common/wire/protocol.h"
#include "controller/fleet/clock_estimate.h"
#include "controller/fleet/pause.h"

#include <sys/queue.h>

enum member_state {
    MEMBER_AWAITED,
    MEMBER_PRESENT,
    MEMBER_LOST,
    MEMBER_RELEASED,
};

enum {
    REASON_BYTES = 600
};

// Agents ask at least four times a second, so a silence this long means that the link is down. It
// is longer by as much as an agent was told to pause for longer.
#define LINK_DOWN_NS (1500 * NS_PER_MS)

struct member {
    enum member_state state;
    bool was_left_out; // lost before the job began, without an event
    uint64_t agent_id;
    char name[MAX_NAME_BYTES + 16]; // printable; unique once the job has begun
    char host[MAX_NAME_BYTES + 1];
    char version[MAX_NAME_BYTES + 1];
    uint32_t cores;
    uint32_t threads;
    uint64_t descriptor_limit;
    int64_t last_heard_ns;
    int64_t extra_pause_ns; // beyond LONGEST_PAUSE_NS, as its last reply asked
    bool has_run_tasks;     // it has had a task since it was last prepared for a run
    bool is_to_be_rung;     // it has had a command since it was last rung or answered
    int64_t silent_from_ns; // of a silence that has ended, until the next report carries it
    int64_t silent_until_ns;
    unsigned roll_calls; // requests since the last place was taken
    struct clock_estimate clock;
    struct controller_pause fatal_pause; // long enough for it to give up, until it shows otherwise
    struct backlog backlog;              // of commands
    char cause[REASON_BYTES];            // of the loss
};

// A packed report, or the member's loss.
struct membership_event {
    STAILQ_ENTRY(membership_event) queue;
    size_t member;
    bool is_loss;
    // The ends of a silence before the report, if no pause of the controller explains it. Else 0.
    int64_t silent_from_ns;
    int64_t silent_until_ns;
    size_t report_bytes;
    uint8_t report[];
};

enum membership_phase {
    MEMBERSHIP_GATHERING,
    MEMBERSHIP_WORKING, // the members and their order are final
    MEMBERSHIP_RELEASING,
};

// A period of a run in which agents that get no tasks pause for longer between requests.
struct quiet_time {
    int64_t from_ns;
    int64_t until_ns;
    int64_t pause_ns; // at most LONGEST_RUNNING_PAUSE_NS
};

// The caller may read the fields.
struct membership {
    enum membership_phase phase;
    uint64_t job_id;
    int64_t timeout_ns;
    int64_t recovery_ns; // added to the timeout, for a link over a network to connect again
    bool places_are_named;
    bool rings; // the caller sets it if it rings the members that have a command waiting
    bool has_members_to_ring; // the caller clears it
    struct quiet_time quiet;  // the caller may set it
    struct member *members;
    size_t size;
    STAILQ_HEAD(, membership_event) events;
    size_t waiting_bytes;
    int64_t running_ns;                    // when the controller was last seen to run
    int64_t resumed_ns;                    // when its latest pause ended
    struct controller_pause longest_pause; // the caller may clear it
    char last_refusal[2 * REASON_BYTES];   // of a stranger, with its name; empty if none
    char reason[REASON_BYTES];
    Pb__Batch batch;
};

// With `names`, each place is kept for the agent of that name. Without, the first `size` agents
// get the places, in the order of their names.
void membership_init(struct membership *membership, uint64_t job_id, int64_t timeout_ns,
                     size_t size, const char *const *names);
void membership_fini(struct membership *membership);

// Takes any request. The reply points into the membership until that changes.
void membership_answer(struct membership *membership, const Pb__Request *request, int64_t now_ns,
                       Pb__Reply *reply);
// Call before anything else, and several times a second: a longer gap is a pause of the controller,
// which is then given as the cause for the members that it loses.
void membership_note_running(struct membership *membership, int64_t now_ns);
// Loses the members that have been silent for the timeout.
void membership_expire(struct membership *membership, int64_t now_ns);

void membership_send(struct membership *membership, size_t member, const Pb__Command *command);
// While gathering, this frees the place instead. Nothing happens to a member that is not present.
void membership_lose(struct membership *membership, size_t member, const char *cause);
// Lets the job begin without this place, which stays lost. Nameless places then come last, and are
// called "agent 3 of 3" and so on. False unless the membership is gathering and the place was open.
bool membership_leave_out(struct membership *membership, size_t member);
// From now on, members are told that the job is over. Each is present until it confirms.
void membership_release(struct membership *membership);

// Whether the member is to be rung. The caller then does so.
bool membership_take_ring(struct membership *membership, size_t member);

// The oldest event, or NULL. The caller frees it.
struct membership_event *membership_take_event(struct membership *membership);
size_t membership_count(const struct membership *membership, enum member_state state);
// Whether a present member has been silent for LINK_DOWN_NS while the controller ran.
bool membership_link_is_down(const struct membership *membership, size_t member, int64_t now_ns);
// Whether some agent may be trying to connect.
bool membership_awaits_peers(const struct membership *membership, int64_t now_ns);

// The silence after which each side gives up on the other.
int64_t membership_patience_ns(const struct membership *membership);
