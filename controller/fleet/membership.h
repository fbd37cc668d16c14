// Tracks which agents belong to a job, the commands queued for each, and the reports received from
// each. Agents poll the controller, and their requests also serve as heartbeats. This is a state
// machine without sockets or clocks: the caller passes in the requests and the time. Only one
// thread at a time may use it.
//
// To "ring" a local agent is to wake it through its standard input, so that it polls at once.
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

// Agents send a heartbeat at least four times a second, so a silence of this length means that the
// link is down. If an agent was told to poll less often, its extra pause is added.
#define LINK_DOWN_NS (1500 * NS_PER_MS)

struct member {
    enum member_state state;
    bool was_left_out; // it was dropped before the job began, so no event reports its loss
    uint64_t agent_id;
    char name[MAX_NAME_BYTES + 16]; // printable; unique once the job has begun
    char host[MAX_NAME_BYTES + 1];
    char version[MAX_NAME_BYTES + 1];
    uint32_t cores;
    uint32_t threads;
    uint64_t descriptor_limit;
    int64_t last_heard_ns;
    // How much longer than LONGEST_PAUSE_NS our last reply told it to wait between requests.
    int64_t extra_pause_ns;
    bool has_run_tasks; // it has had a task since it was last prepared for a run
    bool is_to_be_rung; // a command is waiting, and the agent has not been woken or answered since
    // A period of silence that has ended. It is kept until it can be attached to the agent's next
    // report.
    int64_t silent_from_ns;
    int64_t silent_until_ns;
    unsigned roll_calls; // its heartbeats since the last agent joined; see ROLL_CALLS
    struct clock_estimate clock;
    // A pause of the controller that was long enough for this agent to give up. It is cleared when
    // the agent is heard again.
    struct controller_pause fatal_pause;
    struct backlog backlog;   // the commands that it has not yet acknowledged
    char cause[REASON_BYTES]; // why it was lost
};

// An event is either a report from a member, still packed, or the loss of a member.
struct membership_event {
    STAILQ_ENTRY(membership_event) queue;
    size_t member;
    bool is_loss;
    // The start and the end of a period of silence that preceded the report. They are 0 if there
    // was none, or if a pause of the controller explains it.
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

// A period of a run in which agents that have no tasks poll less often, to save the controller's
// CPU.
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
    int64_t recovery_ns; // added to the timeout, to give a link over a network time to reconnect
    bool places_are_named;
    bool rings;               // set by the caller if it can wake agents that have a command waiting
    bool has_members_to_ring; // set when some agent needs waking; the caller clears it
    struct quiet_time quiet;  // the caller may set it
    struct member *members;
    size_t size;
    STAILQ_HEAD(, membership_event) events;
    size_t waiting_bytes;
    int64_t running_ns;                    // the time of the last membership_note_running
    int64_t resumed_ns;                    // when the controller's latest pause ended
    struct controller_pause longest_pause; // the caller may clear it
    // Why an agent that is no member was last refused, with its name; empty if none was.
    char last_refusal[2 * REASON_BYTES];
    char reason[REASON_BYTES];
    Pb__Batch batch;
};

// The job has `size` places for agents. If `names` is given, each place is reserved for the agent
// with that name. Otherwise the first `size` agents to arrive get the places, sorted by name.
void membership_init(struct membership *membership, uint64_t job_id, int64_t timeout_ns,
                     size_t size, const char *const *names);
void membership_fini(struct membership *membership);

// Processes a request, which may be invalid, and fills in the reply. The reply points into the
// membership, so it is valid only until the membership changes.
void membership_answer(struct membership *membership, const Pb__Request *request, int64_t now_ns,
                       Pb__Reply *reply);
// Call this before any other function, and several times a second. A longer gap between calls is
// taken as a pause of the controller, and that pause is given as the cause if members are lost
// because of it.
void membership_note_running(struct membership *membership, int64_t now_ns);
// Marks as lost the members whose heartbeat has been missing for the timeout.
void membership_expire(struct membership *membership, int64_t now_ns);

void membership_send(struct membership *membership, size_t member, const Pb__Command *command);
// Marks a member as lost. Before the job has begun, this frees its place for another agent instead.
// It does nothing to a member that is not present.
void membership_lose(struct membership *membership, size_t member, const char *cause);
// Lets the job begin with this place empty; the place is marked as lost. Empty places without a
// name are sorted last, and are called "agent 3 of 3" and so on. Returns false unless the agents
// are still gathering and the place was unfilled.
bool membership_leave_out(struct membership *membership, size_t member);
// From now on, every reply tells its member that the job is over. A member counts as present until
// it confirms that.
void membership_release(struct membership *membership);

// Returns whether the member must be woken for a command, and clears that mark. The caller then
// wakes it.
bool membership_take_ring(struct membership *membership, size_t member);

// The oldest event, or NULL. The caller frees it.
struct membership_event *membership_take_event(struct membership *membership);
size_t membership_count(const struct membership *membership, enum member_state state);
// Returns whether a present member has been silent for LINK_DOWN_NS, not counting any pause of the
// controller.
bool membership_link_is_down(const struct membership *membership, size_t member, int64_t now_ns);
// Returns whether some agent may be trying to connect or to reconnect.
bool membership_awaits_peers(const struct membership *membership, int64_t now_ns);

// Returns the length of silence after which the controller and an agent each give up on the other.
int64_t membership_patience_ns(const struct membership *membership);
