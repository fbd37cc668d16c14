// Which server a connection to a replica's address has reached. A list of hosts, a proxy or a
// pooler may lead each connection to another, even to the primary.
#pragma once

#include "agent/db/db.h"

struct server_identity {
    bool is_standby;
    int64_t started_unix_us; // tells servers apart; a restart changes it, and a promotion does not
};

// Queues the question, so that it shares a round trip and a transaction with other statements.
size_t db_send_identity(struct db *db);
// Reads its answer, after the round trip.
struct server_identity db_get_identity(const struct db *db, size_t index);

// Whether an open connection may since have come to a primary, through a pooler or a promotion.
bool db_may_have_left_replica(const struct db *db, const Pb__Database *database,
                              struct server_identity identity);

// The rest wait.
bool db_ask_identity(struct db *db, struct server_identity *identity, int64_t deadline_ns,
                     struct db_error *error);
// A hash of the names of the database's subscriptions; 0 if it has none.
bool db_ask_subscriptions(struct db *db, int64_t *hash, int64_t deadline_ns,
                          struct db_error *error);
// Fails as DB_LOST, and breaks the connection, unless the server is a standby or has subscriptions
// other than the primary's.
bool db_require_replica(struct db *db, const Pb__Database *database,
                        struct server_identity *identity, int64_t deadline_ns,
                        struct db_error *error);
// The same for a new connection to any endpoint. It asks only a replica's, and not even that if
// the login has told.
bool db_check_route(struct db *db, const Pb__Database *database, size_t endpoint,
                    int64_t deadline_ns, struct db_error *error);
