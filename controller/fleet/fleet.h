// The agents of one job. A thread of the fleet's own serves the link, so a slow caller holds up
// no agent. One thread calls these functions. Agents are numbered from 0, and keep their numbers
// once fleet_leave_out has succeeded.
#pragma once

#include "controller/fleet/clock_estimate.h"
#include "controller/fleet/pause.h"
#include "controller/fleet/start_failures.h"
#include "controller/launch/settings.h"
#include "link.pb-c.h"

// Pointers to messages that last to the end of the block: COMMAND(STOP_RUN, stop_run, &stop).
#define COMMAND(kind, field, value)                                    \
    (&(Pb__Command){PROTOBUF_C_MESSAGE_INIT(&pb__command__descriptor), \
                    .kind_case = PB__COMMAND__KIND_##kind, .field = (value)})
#define TASK(kind, field, value)                                 \
    (&(Pb__Task){PROTOBUF_C_MESSAGE_INIT(&pb__task__descriptor), \
                 .kind_case = PB__TASK__KIND_##kind, .field = (value)})

struct fleet;

struct fleet_agent {
    const char *name; // unique and printable
    const char *host;
    const char *version;
    uint32_t cores;   // that it may use; local agents share the machine's
    uint32_t threads; // the loops that the user asked for, or 0
    uint32_t weight;  // for its part of the units: from the hosts file, or its threads, or cores
    uint64_t descriptor_limit;
    bool lost;      // as of the last event taken
    bool dismissed; // its reports are dropped
    size_t member;  // its place in the membership
};

// Starts or awaits the agents and returns once each has joined or failed. It fails only if none has
// joined, so call fleet_leave_out before giving them work. On failure or Ctrl-C, nothing is left
// running.
struct fleet *fleet_start(const struct fleet_settings *settings, struct error *error);
// The same, and keeps the agents supplied with the password that the command prints. The command
// runs first, and may be NULL.
struct fleet *fleet_start_with_password(const struct fleet_settings *settings,
                                        const char *password_command, struct error *error);
// Lets the agents go without waiting for them. Only fleet_stop may follow. NULL is fine.
void fleet_release(struct fleet *fleet);
// Releases the agents, ends those that it started, and frees the fleet. NULL is fine.
void fleet_stop(struct fleet *fleet);

// The agents of --watch-host, or NULL. They are a fleet of their own, so they get neither load nor
// a password, and losing one spoils no run.
struct fleet *fleet_watchers(const struct fleet *fleet);

// Decides who takes part. `causes` is NULL, or has an entry for each agent: NULL, or a clause on
// what is wrong with it. This logs those hosts together with any that did not start. It fails
// unless
// --min-agents lets the job go on without them. Once it has succeeded, the fleet stays as it is, so
// that the runs of a series are alike: any later cause is a failure.
bool fleet_leave_out(struct fleet *fleet, const char *const *causes, struct error *error);
// Only logs those hosts, for a job that fails whoever is left.
void fleet_log_bad_hosts(struct fleet *fleet, const char *const *causes);
size_t fleet_absent_hosts(const struct fleet *fleet, const struct absent_host **hosts);

// Whether all the agents are this process's children.
bool fleet_is_local(const struct fleet *fleet);
size_t fleet_size(const struct fleet *fleet);
const struct fleet_agent *fleet_agent(const struct fleet *fleet, size_t agent);

struct clock_mapping fleet_clock(struct fleet *fleet, size_t agent);
// The controller's longest pause since the last call.
struct controller_pause fleet_take_pause(struct fleet *fleet);

// Between these moments, agents that get no tasks may take `pause_ns` to ask for a command. Each
// call replaces the last.
void fleet_ask_less_often(struct fleet *fleet, int64_t from_ns, int64_t until_ns, int64_t pause_ns);
// Copies the command. It arrives exactly once and in order, unless the agent is lost.
void fleet_send(struct fleet *fleet, size_t agent, const Pb__Command *command);
// Gives the task a new id, sends it and returns the id.
uint64_t fleet_send_task(struct fleet *fleet, size_t agent, Pb__Task *task);
// Has a task that waits for the moment of its sample take the sample now.
void fleet_hurry_task(struct fleet *fleet, size_t agent, uint64_t task_id);
// Declares an agent lost, for a report that makes no sense. FLEET_AGENT_LOST follows.
void fleet_dismiss(struct fleet *fleet, size_t agent, const char *cause);

enum fleet_event_kind {
    FLEET_TIMEOUT,
    FLEET_INTERRUPTED, // once, for the first Ctrl-C
    FLEET_REPORT,
    FLEET_AGENT_LOST, // once, after the agent's last report
};

// What it points to lasts until the next call of fleet_next or fleet_call.
struct fleet_event {
    enum fleet_event_kind kind;
    size_t agent;
    const Pb__Report *report;
    const char *cause; // of the loss
    bool gave_up;      // on a controller that had paused
    int64_t last_heard_ns;
    // If a report ended a time in which the agent's link was down: its two ends. Otherwise 0.
    int64_t silent_from_ns;
    int64_t silent_until_ns;
};

struct fleet_event fleet_next(struct fleet *fleet, int64_t deadline_ns);

// The first agent that is not lost, or fleet_size if all are.
size_t fleet_first_agent(const struct fleet *fleet);

// Has the first agent do one task, once, and waits for it, dropping other reports. Without a
// timeout the task gets ten minutes. NULL if it failed or timed out, the agent was lost, or Ctrl-C
// came. Release the result with message_free.
Pb__TaskResult *fleet_call(struct fleet *fleet, const Pb__Database *database, Pb__Task *task,
                           Pb__TaskResult__KindCase result_kind, struct error *error);
// A fleet_call that asks about the server at one endpoint.
Pb__ServerInfo *fleet_describe_server(struct fleet *fleet, const Pb__Database *database,
                                      uint32_t endpoint, struct error *error);
