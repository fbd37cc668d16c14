// The figures that both ends of the link agree on. docs/protocol.md describes the exchange.
#pragma once

#include "common/base/clock.h"

enum {
    PROTOCOL_VERSION = 3, // raise it when an older peer would misread any message
    MAX_MESSAGE_BYTES = 4 << 20,
    MAX_ITEM_BYTES = MAX_MESSAGE_BYTES - 4096, // one command or report
    MAX_NAME_BYTES = 255,
    MIN_AGENT_TIMEOUT_S = 1,
    MAX_AGENT_TIMEOUT_S = 3600,
    // Every agent must be heard this often after the last has joined. So the dead predecessor of a
    // restarted agent is never counted, and each clock has been measured several times.
    ROLL_CALLS = 5,
};

// Between an agent's requests.
#define LONGEST_PAUSE_NS (250 * NS_PER_MS)
// The same during the run of a large fleet, where each second's report also asks for commands.
#define LONGEST_RUNNING_PAUSE_NS NS_PER_S
// After a drop that lasts for almost the timeout, a link needs this long to log in and connect.
#define LINK_RECOVERY_NS (5 * NS_PER_S)
