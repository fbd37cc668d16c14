// The stored procedures behind --sql procedures, in the connection's schema. Their names start
// with orderstorm_. The calls wait, so only fibers make them.
#pragma once

#include "agent/db/db.h"

// Replaces those of any version, in one transaction, and does nothing if they are current. Safe
// beside another installation. `were_edited`: they were this version's, but had been changed.
// A Citus worker gets its procedures from the coordinator, so there this only checks them.
bool procedures_install(struct db *db, bool *were_edited, int64_t deadline_ns,
                        struct db_error *error);
// On a replica, which is never written to: waits for a standby to replay their installation.
bool procedures_await(struct db *db, int64_t deadline_ns, struct db_error *error);
// Removes those that exist. It takes part in the caller's transaction, if one is open.
bool procedures_drop(struct db *db, int64_t deadline_ns, struct db_error *error);
