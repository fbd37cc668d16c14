// The agents of one job, as the controller's commands see them. The link to the agents is served in
// the background, so a slow caller does not hold up any agent. Only one thread calls these
// functions. Agents are numbered from 0, and their numbers are final once fleet_leave_out has
// succeeded.
#pragma once

#include "controller/fleet/clock_estimate.h"
#include "controller/fleet/pause.h"
#include "controller/fleet/start_failures.h"
#include "controller/launch/settings.h"
#include "link.pb-c.h"

// These build a temporary message, and give a pointer that is valid until the end of the enclosing
// block. For example: COMMAND(STOP_RUN, stop_run, &stop).
#define COMMAND(kind, field, value)                                    \
    (&(Pb__Command){PROTOBUF_C_MESSAGE_INIT(&pb__command__descriptor), \
                    .kind_case = PB__COMMAND__KIND_##kind, .field = (value)})
#define TASK(kind, field, value)                                 \
    (&(Pb__Task){PROTOBUF_C_MESSAGE_INIT(&pb__task__descriptor), \
                 .kind_case = PB__TASK__KIND_##kind, .field = (value)})

// An agent itself reports that a task has timed out, with the cause. The controller waits this much
// longer than the task's timeout for that report.
#define FLEET_RESULT_GRACE_NS (5 * NS_PER_S)

struct fleet;

struct fleet_agent {
    const char *name; // unique and printable
    const char *host;
    const char *version;
    uint32_t cores;   // the cores that it may use; local agents divide the machine's among them
    uint32_t threads; // the number of event loops that the user asked for, or 0
    // Its relative share of the load: the weight in the hosts file, or else its threads, or else
    // its cores.
    uint32_t weight;
    uint64_t descriptor_limit;
    bool lost;      // true once fleet_next has returned its FLEET_AGENT_LOST
    bool dismissed; // fleet_dismiss was called for it, so its reports are ignored
    size_t member;  // its index in the membership (membership.h)
};

// Starts the agents, or waits for them if someone else starts them, and returns once each has
// joined or failed. It fails only if none has joined, so call fleet_leave_out before giving them
// work. After a failure or Ctrl-C, nothing is left running.
struct fleet *fleet_start(const struct fleet_settings *settings, struct error *error);
// Does what fleet_start does, and keeps the agents supplied with the password that
// `password_command` prints. The command is run before the agents start. It may be NULL.
struct fleet *fleet_start_with_password(const struct fleet_settings *settings,
                                        const char *password_command, struct error *error);
// Tells the agents that the job is over, without waiting for them to exit. The only valid call
// afterwards is fleet_stop. `fleet` may be NULL.
void fleet_release(struct fleet *fleet);
// Releases the agents, ends those that it started, and frees the fleet. NULL is fine.
void fleet_stop(struct fleet *fleet);

// Returns the agents of --watch-host, or NULL if there are none. They form a separate fleet, so
// they get no load and no password, and losing one does not spoil a run.
struct fleet *fleet_watchers(const struct fleet *fleet);

// Decides which agents take part in the job. `causes` is either NULL or has one entry for each
// agent: NULL if it is fine, or else a clause that says what is wrong with it. Those hosts are
// logged, together with any that did not start, and the call fails unless --min-agents allows the
// job to go on without them. After the first successful call the fleet is fixed, so that all runs
// of a series use the same agents, and any cause in a later call is a failure.
bool fleet_leave_out(struct fleet *fleet, const char *const *causes, struct error *error);
// Logs the same hosts as fleet_leave_out, without deciding anything. Use it when the job is going
// to fail anyway.
void fleet_log_bad_hosts(struct fleet *fleet, const char *const *causes);
size_t fleet_absent_hosts(const struct fleet *fleet, const struct absent_host **hosts);

// Whether all the agents are this process's children.
bool fleet_is_local(const struct fleet *fleet);
size_t fleet_size(const struct fleet *fleet);
const struct fleet_agent *fleet_agent(const struct fleet *fleet, size_t agent);

struct clock_mapping fleet_clock(struct fleet *fleet, size_t agent);
// Returns the longest time for which the controller did not run, since the last call.
struct controller_pause fleet_take_pause(struct fleet *fleet);

// Between `from_ns` and `until_ns`, lets agents that have no tasks poll for commands only every
// `pause_ns`, which saves the controller's CPU in a large fleet. Each call replaces the previous
// one.
void fleet_ask_less_often(struct fleet *fleet, int64_t from_ns, int64_t until_ns, int64_t pause_ns);
// Copies the command. It arrives exactly once and in order, unless the agent is lost.
void fleet_send(struct fleet *fleet, size_t agent, const Pb__Command *command);
// Gives the task a new id, sends it and returns the id.
uint64_t fleet_send_task(struct fleet *fleet, size_t agent, Pb__Task *task);
// Tells a sampling task to take its sample now, instead of waiting for the planned moment.
void fleet_hurry_task(struct fleet *fleet, size_t agent, uint64_t task_id);
// Declares an agent lost because it sent an invalid report. A FLEET_AGENT_LOST event follows.
void fleet_dismiss(struct fleet *fleet, size_t agent, const char *cause);

enum fleet_event_kind {
    FLEET_TIMEOUT,
    FLEET_INTERRUPTED, // returned only once, for the first Ctrl-C
    FLEET_REPORT,
    FLEET_AGENT_LOST, // returned once for an agent, after its last report
};

// The pointers in an event are valid until the next call of fleet_next or fleet_call.
struct fleet_event {
    enum fleet_event_kind kind;
    size_t agent;
    const Pb__Report *report;
    const char *cause; // why the agent was lost
    bool gave_up;      // the agent left because the controller had paused for too long
    int64_t last_heard_ns;
    // If the agent's link was down until this report arrived, these give the start and the end of
    // that silence. Otherwise they are 0.
    int64_t silent_from_ns;
    int64_t silent_until_ns;
};

struct fleet_event fleet_next(struct fleet *fleet, int64_t deadline_ns);

// The first agent that is not lost, or fleet_size if all are.
size_t fleet_first_agent(const struct fleet *fleet);

// Has the first agent run one task, without retries, and waits for the result. Other reports that
// arrive meanwhile are dropped. A task without a timeout gets ten minutes. Returns NULL if the task
// failed or timed out, the agent was lost, or Ctrl-C was pressed. Release the result with
// message_free.
Pb__TaskResult *fleet_call(struct fleet *fleet, const Pb__Database *database, Pb__Task *task,
                           Pb__TaskResult__KindCase result_kind, struct error *error);
// A fleet_call that asks about the server at one endpoint.
Pb__ServerInfo *fleet_describe_server(struct fleet *fleet, const Pb__Database *database,
                                      uint32_t endpoint, struct error *error);
