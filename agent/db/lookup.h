// Private to the database layer: a host's addresses, found without blocking the loop.
#pragma once

#include "agent/db/endpoint.h"
#include "agent/db/failure.h"

enum {
    MAX_HOST_ADDRESSES = 8,
    ADDRESS_TEXT_BYTES = 64,
};

// In numeric form. A Unix socket has one, which is empty.
struct addresses {
    size_t count;
    char texts[MAX_HOST_ADDRESSES][ADDRESS_TEXT_BYTES];
};

// Fails as DB_LOST or DB_ABANDONED.
bool lookup_host(const struct host *host, int64_t deadline_ns, struct addresses *addresses,
                 struct db_error *error);
// Whether the socket's peer is a Unix socket or an address of this machine.
bool lookup_peer_is_local(int fd);
