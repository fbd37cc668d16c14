// A target is one host of a launch. This module handles its login, the upload and the agent's
// process, and retries those that fail. Only launch.c uses it.
#pragma once

#include "controller/launch/archive.h"
#include "controller/launch/settings.h"
#include "controller/launch/spare_tunnels.h"
#include "controller/launch/stage.h"

enum {
    KEPT_OUTPUT_BYTES = CHILD_LINE_BYTES + 1
};

// What all the targets of a launch have in common.
struct launch_shared {
    const struct fleet_plan *plan;
    struct wire_address listening;
    char *local_agent;
    char *credentials;
    struct bundle bundle;
    struct archive archive; // packed when the first host asks for it
    bool has_progressed;
    bool has_joined;
    bool has_hung_up;
};

// The launch sets the first three fields, and the rest start as 0.
struct target {
    struct launch_shared *shared;
    const struct host *host;
    struct spare_tunnels *spares;
    struct child child;
    enum launch_stage stage;
    int64_t moved_ns; // when the login began, or the host last showed progress
    bool is_slow;
    bool uses_master; // use the user's ssh ControlMaster, because a login of our own was denied
    bool is_receiving;
    size_t arrived_bytes;
    unsigned refused_tunnels;
    unsigned failed_uploads;
    char *script;
    char output[KEPT_OUTPUT_BYTES];
    struct error ending; // set when the agent has ended for good, for the launch to report
};

int64_t target_dial_timeout_ns(const struct fleet_settings *settings);

bool target_start(struct target *target, struct error *error);
// Ends all its processes.
void target_stop(struct target *target);
// Reads and writes the target's pipes. Call it when poll says that they are ready.
void target_pump(struct target *target);
// If the target's process has ended, this either retries with a new process or sets `ending`.
void target_reap(struct target *target);
// Call this at each step of the launch. It handles a login or an upload that is taking too long,
// and serves the replacement tunnels.
void target_watch(struct target *target);
struct short_text target_describe_upload(const struct target *target);
