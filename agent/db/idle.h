// A cache of idle connections, which a job keeps between uses. It matters when a password expires,
// because no new connection can then be opened. An agent serves one job at a time, so there is a
// single cache. Any thread may call these functions. A connection may be taken on a different loop
// from the one that left it, provided that loop has stopped or was started with loop_start_sharing.
#pragma once

#include "agent/db/db.h"

// Takes over a connection. It is closed if it is broken, busy or in a transaction. Does not wait.
// NULL is fine.
void db_idle_keep(struct db *db, const Pb__Database *database, size_t endpoint);
// Rolls back, resets the session with DISCARD ALL, and then keeps the connection as db_idle_keep
// does. A connection to a pooler is closed instead: its server session is shared with other
// clients, and one of those may be waiting for it. This function waits.
void db_idle_reset_and_keep(struct db *db, const Pb__Database *database, size_t endpoint,
                            int64_t deadline_ns);
// Returns an idle connection to that endpoint, or NULL if there is none. The connection has just
// answered a test query, and is writable if the job must write. Testing takes at most half of the
// time until the deadline, which leaves the caller time to log in instead.
struct db *db_idle_take(const Pb__Database *database, size_t endpoint, int64_t deadline_ns);

void db_idle_close_all(void);
