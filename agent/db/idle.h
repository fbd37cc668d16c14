// Connections that a job keeps open between uses, since a password that has expired opens no new
// one. An agent serves one job at a time, so there is one set. Any thread may call these, and a
// connection may be taken on another loop than the one that left it, if that has stopped or came
// from loop_start_sharing.
#pragma once

#include "agent/db/db.h"

// Takes over a connection. It is closed if it is broken, busy or in a transaction. Does not wait.
// NULL is fine.
void db_idle_keep(struct db *db, const Pb__Database *database, size_t endpoint);
// The same, after rolling back and resetting the session. One to a pooler is closed: its session
// is not ours to reset, and may hold a place that another client waits for. Waits.
void db_idle_reset_and_keep(struct db *db, const Pb__Database *database, size_t endpoint,
                            int64_t deadline_ns);
// One that has just answered, and can write if it must; else NULL. Waits for at most half of the
// time left, so that there is some for a login.
struct db *db_idle_take(const Pb__Database *database, size_t endpoint, int64_t deadline_ns);

void db_idle_close_all(void);
