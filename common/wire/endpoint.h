// One end of the link: an address, and how the peer proves who it is.
#pragma once

#include "common/wire/address.h"
#include "common/wire/credentials.h"

struct wire_endpoint {
    struct wire_address address;
    // TCP uses mutual TLS with these, and is plain without. They must outlive their users.
    const struct credentials *credentials;
    bool any_user; // IPC is otherwise private to this process's user
};
