// What the kernel knows about the network under a connection. Each call costs a system call, so ask
// only about a connection that is slow. On a Unix socket or a broken connection the answer is
// false.
#pragma once

#include "agent/db/db.h"

// Whether the peer has failed to acknowledge the same packet several times in a row. A server that
// is merely slow, locked or frozen still acknowledges, because its kernel does that.
bool db_is_unacknowledged(const struct db *db);
// Returns whether TCP has retransmitted any packet since the last call, or since the login began if
// this is the first call.
bool db_has_retransmitted(struct db *db);
// For the database layer: db_is_unacknowledged for a bare socket.
bool socket_is_unacknowledged(int fd);
