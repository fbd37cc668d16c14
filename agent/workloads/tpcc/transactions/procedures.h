// The stored procedures behind --sql procedures, in the connection's schema. Their names start
// with orderstorm_. The calls wait, so only fibers make them.
#pragma once

#include "agent/db/db.h"

// Installs the procedures in one transaction, replacing those of any other version. It does nothing
// if they are current, and is safe while another agent does the same. `*were_edited` is set if they
// were this version's but someone had changed them. A Citus worker gets its procedures from the
// coordinator, so on a worker this only checks them.
bool procedures_install(struct db *db, bool *were_edited, int64_t deadline_ns,
                        struct db_error *error);
// Waits until a standby has replayed the installation of the procedures. We never write to a
// replica, so they cannot be installed there directly.
bool procedures_await(struct db *db, int64_t deadline_ns, struct db_error *error);
// Removes those that exist. It takes part in the caller's transaction, if one is open.
bool procedures_drop(struct db *db, int64_t deadline_ns, struct db_error *error);
