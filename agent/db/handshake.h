// One login. libpq walks the hosts and their addresses. Any of its steps may look up a name or read
// a file, so each runs off the loop, and the waits between them take no thread.
#pragma once

#include "agent/db/db.h"

#include <libpq-fe.h>

// `options` are the endpoint's. NULL on failure.
struct db *handshake_open(const Pb__Database *database, const PQconninfoOption *options,
                          bool only_writable, int64_t deadline_ns, struct db_error *error);
