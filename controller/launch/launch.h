// Starts the agents of a plan and watches the processes that carry them. One thread calls these,
// and must outlive the processes: they are told to end when it does.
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
    // `how` is a clause such as "ssh exited with status 255". `output` has its last lines.
    void (*on_end)(void *context, size_t host, const char *how, const char *output);
    void *context;
};

// Starts what may start, and serves the pipes until something happens, `wake_fd` is readable or
// the deadline comes. True if a host made progress.
bool launch_step(struct launch *launch, const struct launch_watcher *watcher, int wake_fd,
                 int64_t deadline_ns);

enum launch_stage launch_host_stage(const struct launch *launch, size_t host);
// How much of the agent has arrived there, as in "3.1 of 8.4 MiB". Empty unless the host asked for
// it.
struct short_text launch_describe_upload(const struct launch *launch, size_t host);
// How long an agent that was started tries to reach the controller.
int64_t launch_dial_timeout_ns(const struct launch *launch);
// Ends the host's processes, or never starts them. The watcher hears nothing of it.
void launch_drop(struct launch *launch, size_t host);
// Call before each step for each agent of a working job. While its link is down, new tunnels are
// opened. `left_ns` is the time until it would be lost.
void launch_note_link(struct launch *launch, size_t host, bool is_down, int64_t left_ns);
// For an agent that is lost. Its open tunnel stays, so that it can still hear of that.
void launch_forget_link(struct launch *launch, size_t host);
// The last lines of a host's output so far.
const char *launch_output(const struct launch *launch, size_t host);
// Logs the hosts' output from now on, and drops what only starting needed.
void launch_mark_joined(struct launch *launch);

// Starts no more, and closes each standard input, which ends agents that have no controller.
void launch_hang_up(struct launch *launch);
// Has the host's agent ask for its commands now, by a byte on its standard input. Never blocks.
void launch_ring(struct launch *launch, size_t host);
void launch_signal(struct launch *launch, size_t host, int signal_number);
size_t launch_running(const struct launch *launch);
