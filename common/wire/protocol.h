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
};

#define LONGEST_PAUSE_NS (250 * NS_PER_MS)
// After a drop that lasts for almost the timeout, a link needs this long to log in and connect.
#define LINK_RECOVERY_NS (5 * NS_PER_S)
