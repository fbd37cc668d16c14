// Watches a server's sessions and tables. Only fibers call these. Results are in the task's arena,
// and what cannot be read is left out. No SQL text of any session leaves the server.
#pragma once

#include "agent/db/task.h"
#include "server.pb-c.h"

Pb__ServerIdentity *watch_identity(struct db_task *task);
// Takes snapshots until that moment, at least one. Blockers' times are on this agent's clock.
Pb__Activity *watch_sessions(struct db_task *task, int64_t until_ns);
Pb__OldestSnapshot *watch_oldest_snapshot(struct db_task *task);
uint64_t watch_full_page_images(struct db_task *task);
// Of all clients, this one included; 0 if unknown.
uint32_t watch_session_count(struct db_task *task);
void watch_tables_and_io(struct db_task *task, Pb__ServerSample *sample);
