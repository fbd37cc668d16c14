// Where a controller listens, as users write it: tcp://HOST:PORT or ipc://PATH.
#pragma once

#include "common/base/error.h"
#include "common/wire/credentials.h"

#include <stdint.h>

enum {
    MAX_SOCKET_PATH_BYTES = 107
};

struct wire_address {
    bool is_tcp;
    char host[256]; // without brackets; "0.0.0.0" if the user wrote "*" or no host
    uint16_t port;  // 0 lets the system choose
    char path[MAX_SOCKET_PATH_BYTES + 1];
};

struct wire_url {
    char text[280];
};

bool wire_address_parse(const char *url, struct wire_address *address, struct error *error);
struct wire_url wire_address_url(const struct wire_address *address);
// True for the addresses that mean "every interface", which no other machine can dial.
bool wire_address_is_wildcard(const struct wire_address *address);
// Refuses TCP that has no credentials unless the user said --insecure.
bool wire_address_check_security(const struct wire_address *address, bool has_credentials,
                                 bool insecure, struct error *error);

// One end of the link: an address, and how the peer proves who it is.
struct wire_endpoint {
    struct wire_address address;
    // TCP uses mutual TLS with these credentials, and is unencrypted if this is NULL. They must
    // outlive every client or server that is made from this endpoint.
    const struct credentials *credentials;
    bool any_user; // let other users connect to an IPC socket, which is otherwise private
};
