// Starts the agents of a plan, and monitors the child processes (ssh, or the agents themselves).
// Only one thread calls these functions. It must outlive the processes, because they get a signal
// when it ends.
#pragma once

#include "common/wire/credentials.h"
#include "controller/launch/settings.h"
#include "controller/launch/stage.h"

struct launch;

// Starts nothing yet. `credentials` is NULL for a link without TLS. The plan must outlive this.
struct launch *launch_new(const struct fleet_plan *plan, const struct wire_address *listening,
                          const struct credentials *credentials, struct error *error);
// Kills what still runs.
void launch_free(struct launch *launch);

struct launch_watcher {
    // Called when a host's process has ended for good. `how` is a clause such as "ssh exited with
    // status 255", and `output` holds the process's last lines.
    void (*on_end)(void *context, size_t host, const char *how, const char *output);
    void *context;
};

// Starts as many hosts as may start now, and then serves their pipes until something happens,
// `wake_fd` is readable or the deadline comes. Returns true if any host made progress.
bool launch_step(struct launch *launch, const struct launch_watcher *watcher, int wake_fd,
                 int64_t deadline_ns);

enum launch_stage launch_host_stage(const struct launch *launch, size_t host);
// Describes how much of the agent's upload has reached the host, as in "3.1 of 8.4 MiB". The text
// is empty if the host did not need an upload.
struct short_text launch_describe_upload(const struct launch *launch, size_t host);
// How long an agent that was started tries to reach the controller.
int64_t launch_dial_timeout_ns(const struct launch *launch);
// Ends the host's processes, or keeps them from starting. The watcher is not called for it.
void launch_drop(struct launch *launch, size_t host);
// Once the job has begun, call this for each agent before each launch_step. While an agent's link
// is down, the launch opens new ssh tunnels to its host. `left_ns` is the time that remains until
// the agent would be declared lost.
void launch_note_link(struct launch *launch, size_t host, bool is_down, int64_t left_ns);
// Stops opening tunnels for an agent that was declared lost. A tunnel that is already open stays,
// so that the agent can still be told to stop.
void launch_forget_link(struct launch *launch, size_t host);
// The last lines of a host's output so far.
const char *launch_output(const struct launch *launch, size_t host);
// Call this once the agents have joined. The hosts' output is logged from then on, and what was
// needed only for starting is freed.
void launch_mark_joined(struct launch *launch);

// Stops starting hosts, and closes the standard input of every child. An agent that is not
// connected to a controller exits when that happens.
void launch_hang_up(struct launch *launch);
// Wakes a local agent by writing a byte to its standard input, so that it polls for commands at
// once. It never blocks.
void launch_ring(struct launch *launch, size_t host);
void launch_signal(struct launch *launch, size_t host, int signal_number);
size_t launch_running(const struct launch *launch);
