// The servers of a Database message are numbered in one sequence: first the endpoints (--db), then
// the replicas (--replica).
#pragma once

#include "database.pb-c.h"

#include <stdbool.h>

static inline bool endpoint_exists(const Pb__Database *database, size_t endpoint)
{
    return endpoint < database->n_endpoints + database->n_replicas;
}

static inline bool endpoint_is_replica(const Pb__Database *database, size_t endpoint)
{
    return endpoint >= database->n_endpoints;
}

static inline bool endpoint_must_write(const Pb__Database *database, size_t endpoint)
{
    return database->must_write && !endpoint_is_replica(database, endpoint);
}

// Returns the server's connection string, which may contain a password.
static inline const char *endpoint_string(const Pb__Database *database, size_t endpoint)
{
    return endpoint_is_replica(database, endpoint)
               ? database->replicas[endpoint - database->n_endpoints]
               : database->endpoints[endpoint];
}
