#include "agent/db/lookup.h"

#include "agent/db/classify.h"
#include "agent/runtime/offload.h"
#include "common/base/text.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>

struct lookup {
    int status;
    struct addresses addresses;
    char name[];
};

static void resolve(void *context)
{
    struct lookup *lookup = context;
    struct addresses *addresses = &lookup->addresses;
    struct addrinfo *first = NULL;
    lookup->status =
        getaddrinfo(lookup->name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &first);
    for (const struct addrinfo *found = first; found && addresses->count < MAX_HOST_ADDRESSES;
         found = found->ai_next) {
        if (getnameinfo(found->ai_addr, found->ai_addrlen, addresses->texts[addresses->count],
                        ADDRESS_TEXT_BYTES, NULL, 0, NI_NUMERICHOST) == 0)
            addresses->count++;
    }
    if (first)
        freeaddrinfo(first);
}

// NULL if it takes a lookup.
static const char *known_address(const struct host *host)
{
    struct in6_addr parsed;
    bool is_unix_socket = host->name[0] == '\0' || host->name[0] == '/' || host->name[0] == '@';
    if (*host->address || is_unix_socket)
        return host->address;
    if (inet_pton(AF_INET, host->name, &parsed) == 1 ||
        inet_pton(AF_INET6, host->name, &parsed) == 1)
        return host->name;
    return NULL;
}

bool lookup_host(const struct host *host, int64_t deadline_ns, struct addresses *addresses,
                 struct db_error *error)
{
    const char *known = known_address(host);
    if (known) {
        addresses->count = 1;
        text_copy(addresses->texts[0], ADDRESS_TEXT_BYTES, known);
        return true;
    }
    size_t name_bytes = strlen(host->name) + 1;
    struct lookup *lookup = memory_new(1, sizeof(*lookup) + name_bytes);
    memcpy(lookup->name, host->name, name_bytes);
    if (offload(resolve, free, lookup, deadline_ns) != WAIT_OK)
        return classify_as(error, DB_ABANDONED, "looking up the name took too long");

    *addresses = lookup->addresses;
    int status = lookup->status ? lookup->status : EAI_NONAME;
    free(lookup);
    return addresses->count > 0 ||
           classify_as(error, DB_LOST,
                       "%s; check the host in --db, and that the agents can resolve it",
                       gai_strerror(status));
}

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_storage room;
};

// The kernel reaches one of its own addresses from that same address.
bool lookup_peer_is_local(int fd)
{
    union socket_address peer = {0}, own = {0};
    if (getpeername(fd, &peer.any, &(socklen_t){sizeof(peer)}) != 0 ||
        getsockname(fd, &own.any, &(socklen_t){sizeof(own)}) != 0)
        return false;
    if (peer.any.sa_family == AF_INET)
        return ntohl(peer.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET ||
               peer.v4.sin_addr.s_addr == own.v4.sin_addr.s_addr;
    if (peer.any.sa_family == AF_INET6)
        return IN6_ARE_ADDR_EQUAL(&peer.v6.sin6_addr, &own.v6.sin6_addr);
    return peer.any.sa_family == AF_UNIX;
}
