// Resolves host names, because nng's own lookup tries only one address. Private to this folder.
#pragma once

#include <net/if.h>
#include <netinet/in.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MAX_HOST_ADDRESSES = 16
};

struct numeric_host {
    char text[INET6_ADDRSTRLEN + IF_NAMESIZE];
};

struct host_addresses {
    size_t count;
    struct numeric_host items[MAX_HOST_ADDRESSES];
};

// Finds up to MAX_HOST_ADDRESSES addresses of the host, in the system's order of preference.
// Returns an nng error code, or 0. It gives up at the deadline, or once `cancel_fd` (-1 for none)
// is readable.
int resolver_find(const char *host, int64_t deadline_ns, int cancel_fd,
                  struct host_addresses *addresses);

// Returns the host to listen on. "0.0.0.0" stands for every interface, so on a machine that has
// only IPv6 it becomes "::".
const char *resolver_listening_host(const char *host);
