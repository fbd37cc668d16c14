#include "common/wire/resolver.h"

#include "common/base/text.h"
#include "common/wire/transport.h"

#include <dlfcn.h>
#include <netdb.h>
#include <string.h>

// This overrides libc's getaddrinfo for the whole process, including nng. nng resolves even a
// numeric address with AI_ADDRCONFIG, which rejects 127.0.0.1 on a machine whose network has only
// IPv6, and ::1 on one that has only IPv4. There is no other way around that, because nng accepts
// neither a socket nor a resolved address.
int getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                struct addrinfo **found)
{
    int (*from_libc)(const char *, const char *, const struct addrinfo *, struct addrinfo **);
    *(void **)&from_libc = dlsym(RTLD_NEXT, "getaddrinfo");
    if (host && hints && (hints->ai_flags & AI_ADDRCONFIG)) {
        struct addrinfo numeric = *hints;
        numeric.ai_flags = (hints->ai_flags & ~AI_ADDRCONFIG) | AI_NUMERICHOST;
        if (from_libc(host, service, &numeric, found) == 0)
            return 0;
    }
    return from_libc(host, service, hints, found);
}

struct host_lookup {
    struct wire_address address;
    struct host_addresses found;
};

static int look_up(void *argument)
{
    struct host_lookup *lookup = argument;
    struct host_addresses *found = &lookup->found;
    struct addrinfo *first;
    if (getaddrinfo(lookup->address.host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM},
                    &first) != 0)
        return NNG_EADDRINVAL;
    for (struct addrinfo *each = first; each && found->count < MAX_HOST_ADDRESSES;
         each = each->ai_next)
        if (getnameinfo(each->ai_addr, each->ai_addrlen, found->items[found->count].text,
                        sizeof found->items->text, NULL, 0, NI_NUMERICHOST) == 0)
            found->count++;
    freeaddrinfo(first);
    return found->count ? 0 : NNG_EADDRINVAL;
}

int resolver_find(const char *host, int64_t deadline_ns, int cancel_fd,
                  struct host_addresses *addresses)
{
    struct host_lookup lookup = {0};
    text_copy(lookup.address.host, sizeof lookup.address.host, host);
    int status = bounded_call(look_up, &lookup, sizeof lookup, deadline_ns, cancel_fd);
    *addresses = lookup.found;
    return status == BOUNDED_TIMED_OUT ? NNG_ETIMEDOUT : status;
}

const char *resolver_listening_host(const char *host)
{
    struct addrinfo hints = {.ai_flags = AI_PASSIVE | AI_ADDRCONFIG, .ai_socktype = SOCK_STREAM};
    struct addrinfo *first;
    if (strcmp(host, "0.0.0.0") != 0 || getaddrinfo(NULL, "0", &hints, &first) != 0)
        return host;
    bool has_only_ipv6 = first->ai_family == AF_INET6 && !first->ai_next;
    freeaddrinfo(first);
    return has_only_ipv6 ? "::" : host;
}
