// One login. libpq walks the hosts and their addresses. Those of its steps that may be slow run off
// the loop (quick_steps.h), and the waits between them take no thread.
#pragma once

#include "agent/db/db.h"

#include <libpq-fe.h>

// What to log in to.
struct login_target {
    const Pb__Database *database;
    size_t endpoint;
    struct db_login_memory *memory; // or NULL
};

// NULL on failure.
struct db *handshake_open(struct login_target target, bool only_writable, int64_t deadline_ns,
                          struct db_error *error);
