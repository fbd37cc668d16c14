#include "agent/db/failover.h"

#include "agent/db/conninfo.h"
#include "agent/db/hash.h"
#include "common/base/clock.h"

#include <netdb.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define SILENCE_MEMORY_NS (30 * NS_PER_S)

enum {
    SILENCE_SLOTS = 256
};

// The addresses that have recently not answered. All loops share this, so that each new connection
// does not wait for the same dead address again.
static struct silence {
    _Atomic uint64_t address;
    _Atomic int64_t until_ns;
} silences[SILENCE_SLOTS];

enum candidate_turn {
    TURN_FIRST,
    TURN_LAST,
    TURN_OVER,
};

struct candidate {
    const char *host, *hostaddr, *port; // any may be empty, as in libpq
    uint64_t address;
    enum candidate_turn turn;
    bool chosen;
    struct candidate *next;
};

struct failover {
    struct arena arena;
    struct candidate *first, **end;
};

static uint64_t address_key(const char *host, const char *hostaddr, const char *port)
{
    return hash_text(*port ? strtoul(port, NULL, 10) : 5432, *hostaddr ? hostaddr : host);
}

uint64_t failover_current_address(const PGconn *pg)
{
    return address_key(PQhost(pg), PQhostaddr(pg), PQport(pg));
}

bool failover_was_silent(uint64_t address)
{
    const struct silence *silence = &silences[address % SILENCE_SLOTS];
    return silence->address == address && silence->until_ns > clock_unshifted_ns();
}

static void add_candidate(struct failover *failover, const char *host, const char *hostaddr,
                          const char *port)
{
    uint64_t address = address_key(host, hostaddr, port);
    struct candidate *candidate = arena_new(&failover->arena, 1, sizeof(*candidate));
    *candidate = (struct candidate){host,
                                    arena_text(&failover->arena, hostaddr),
                                    port,
                                    address,
                                    failover_was_silent(address) ? TURN_LAST : TURN_FIRST,
                                    .chosen = true};
    *failover->end = candidate;
    failover->end = &candidate->next;
}

static void add_host(struct failover *failover, const char *host, const char *hostaddr,
                     const char *port)
{
    struct addrinfo *first, hints = {.ai_socktype = SOCK_STREAM};
    if (!*hostaddr && strchr("/@", *host)) { // a Unix socket; "" is the default one
        add_candidate(failover, host, "", port);
    } else if (getaddrinfo(*hostaddr ? hostaddr : host, NULL, &hints, &first) == 0) {
        for (const struct addrinfo *found = first; found; found = found->ai_next) {
            char numeric[NI_MAXHOST];
            if (getnameinfo(found->ai_addr, found->ai_addrlen, numeric, sizeof(numeric), NULL, 0,
                            NI_NUMERICHOST) == 0)
                add_candidate(failover, host, numeric, port);
        }
        freeaddrinfo(first);
    }
}

// libpq has already checked that the lists of hosts, addresses and ports have matching lengths. A
// single port applies to every host.
struct failover *failover_new(const PQconninfoOption *options)
{
    struct failover *failover = memory_new(1, sizeof(*failover));
    failover->end = &failover->first;
    char *hosts = arena_text(&failover->arena, conninfo_value(options, "host"));
    char *hostaddrs = arena_text(&failover->arena, conninfo_value(options, "hostaddr"));
    char *ports = arena_text(&failover->arena, conninfo_value(options, "port"));
    for (const char *port = ""; hosts || hostaddrs;) {
        port = ports ? strsep(&ports, ",") : port;
        add_host(failover, hosts ? strsep(&hosts, ",") : "",
                 hostaddrs ? strsep(&hostaddrs, ",") : "", port);
    }
    return failover;
}

void failover_free(struct failover *failover)
{
    if (failover)
        arena_clear(&failover->arena);
    free(failover);
}

// If the current address is not in our list, as with the default Unix socket, we cannot exclude it
// from the next attempt. So this returns false for such an address.
bool failover_has_others(const struct failover *failover, uint64_t address)
{
    bool listed = false, others = false;
    for (const struct candidate *each = failover->first; each; each = each->next) {
        listed |= each->address == address;
        others |= each->address != address && each->turn != TURN_OVER;
    }
    return listed && others;
}

void failover_note_silence(struct failover *failover, uint64_t address, bool for_good)
{
    silences[address % SILENCE_SLOTS].address = address;
    silences[address % SILENCE_SLOTS].until_ns = clock_unshifted_ns() + SILENCE_MEMORY_NS;
    bool was_last = !failover_has_others(failover, address);
    for (struct candidate *each = failover->first; each; each = each->next) {
        if (was_last || each->address == address)
            each->turn = was_last || for_good || each->turn != TURN_FIRST ? TURN_OVER : TURN_LAST;
    }
}

void failover_note_refusal(struct failover *failover, uint64_t address)
{
    bool only_that = failover_has_others(failover, address);
    for (struct candidate *each = failover->first; each; each = each->next) {
        if (only_that ? each->address == address : each->chosen)
            each->turn = TURN_OVER;
    }
}

bool failover_choose(struct failover *failover, struct text *string)
{
    struct text hosts = {0}, hostaddrs = {0}, ports = {0};
    for (enum candidate_turn turn = TURN_FIRST; turn != TURN_OVER && !hosts.length; turn++) {
        for (struct candidate *each = failover->first; each; each = each->next) {
            each->chosen = each->turn == turn;
            if (each->chosen) {
                text_add(&hosts, ",%s", each->host);
                text_add(&hostaddrs, ",%s", each->hostaddr);
                text_add(&ports, ",%s", each->port);
            }
        }
    }
    if (!hosts.length)
        return false;
    text_add_conninfo(string, "host", hosts.bytes + 1);
    text_add_conninfo(string, "hostaddr", hostaddrs.bytes + 1);
    text_add_conninfo(string, "port", ports.bytes + 1);
    free(hosts.bytes);
    free(hostaddrs.bytes);
    free(ports.bytes);
    return true;
}
