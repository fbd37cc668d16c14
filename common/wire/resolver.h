// Host names and addresses, where nng's own lookup falls short. Private to this folder.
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

// The host's first addresses, in the system's order of preference; nng would use only one. Returns
// nng's status. Gives up at the deadline, or once `cancel_fd` (-1 for none) is readable.
int resolver_find(const char *host, int64_t deadline_ns, int cancel_fd,
                  struct host_addresses *addresses);

// "0.0.0.0" stands for every interface, so it is "::" on a machine that has only IPv6.
const char *resolver_listening_host(const char *host);
