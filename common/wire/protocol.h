// The constants that both ends of the link must agree on. docs/protocol.md describes the protocol.
#pragma once

#include "common/base/clock.h"

enum {
    PROTOCOL_VERSION = 3, // raise it when an older peer would misread any message
    MAX_MESSAGE_BYTES = 4 << 20,
    MAX_ITEM_BYTES = MAX_MESSAGE_BYTES - 4096, // the largest single command or report
    MAX_NAME_BYTES = 255,
    MIN_AGENT_TIMEOUT_S = 1,
    MAX_AGENT_TIMEOUT_S = 3600,
    // After the last agent has joined, every agent must send this many heartbeats before the job
    // begins. That keeps the dead predecessor of a restarted agent from being counted, and measures
    // each agent's clock several times.
    ROLL_CALLS = 5,
};

// The longest that an agent normally waits between two requests, which also serve as its
// heartbeats.
#define LONGEST_PAUSE_NS (250 * NS_PER_MS)
// The longest such wait while a large fleet is running. Each second's report then doubles as the
// request for commands.
#define LONGEST_RUNNING_PAUSE_NS NS_PER_S
// The time that a link needs to log in over ssh and reconnect. It is added to the timeout, so that
// a link survives a network failure that lasts almost as long as the timeout.
#define LINK_RECOVERY_NS (5 * NS_PER_S)
