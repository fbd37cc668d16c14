// Whether a connection's tables are distributed by Citus, and which kind of node it reaches.
#pragma once

#include "agent/db/db.h"

enum server_role {
    ROLE_SINGLE_SERVER, // the tables are not distributed
    ROLE_COORDINATOR,
    ROLE_WORKER,
};

// It waits, so only fibers call it.
bool sharding_find_role(struct db *db, enum server_role *role, int64_t deadline_ns,
                        struct db_error *error);
