// Finds out which server a connection to a replica's address has really reached. A list of hosts, a
// proxy or a pooler may send each connection to a different server, even to the primary.
#pragma once

#include "agent/db/db.h"

struct server_identity {
    bool is_standby;
    // The server's start time, which identifies it. A restart changes it, but a promotion does not.
    int64_t started_unix_us;
};

// Queues the query for the server's identity, so that it shares a round trip and a transaction with
// other statements. Returns its index in the batch.
size_t db_send_identity(struct db *db);
// Reads the answer to that query, after the round trip.
struct server_identity db_get_identity(const struct db *db, size_t index);

// Returns whether this open connection might lead to a primary by now, because a pooler has
// switched servers or the standby was promoted.
bool db_may_have_left_replica(const struct db *db, const Pb__Database *database,
                              struct server_identity identity);

// The functions below wait.
bool db_ask_identity(struct db *db, struct server_identity *identity, int64_t deadline_ns,
                     struct db_error *error);
// Stores a hash of the names of the database's logical subscriptions in `*hash`, or 0 if it has
// none.
bool db_ask_subscriptions(struct db *db, int64_t *hash, int64_t deadline_ns,
                          struct db_error *error);
// Verifies that the server is a replica: either a standby, or a database whose logical
// subscriptions differ from the primary's. Otherwise it breaks the connection and fails as DB_LOST.
bool db_require_replica(struct db *db, const Pb__Database *database,
                        struct server_identity *identity, int64_t deadline_ns,
                        struct db_error *error);
// Does what db_require_replica does, for a new connection to any endpoint. It sends no query if the
// endpoint is not a replica, or if the server already said at login that it is a standby.
bool db_check_route(struct db *db, const Pb__Database *database, size_t endpoint,
                    int64_t deadline_ns, struct db_error *error);
