#include "agent/db/quick_steps.h"

#include "agent/db/conninfo.h"

#include <arpa/inet.h>
#include <string.h>

static bool is_name(const char *host)
{
    struct in6_addr address;
    return !strchr("/@", *host) && inet_pton(AF_INET, host, &address) != 1 &&
           inet_pton(AF_INET6, host, &address) != 1;
}

// libpq resolves a name whenever it moves to a new host. That is in the first step, and in later
// steps only if it has a list of hosts or makes a second pass for prefer-standby. The first step
// may also fetch a service definition from LDAP, and the GSSAPI step may ask for a Kerberos ticket.
uint32_t steps_that_may_ask_other_machines(const PQconninfoOption *options)
{
    const char *host = conninfo_value(options, "host");
    bool looks_up = !*conninfo_value(options, "hostaddr") && is_name(host);
    bool prefers_standby =
        !strcmp(conninfo_value(options, "target_session_attrs"), "prefer-standby");
    if (strchr(host, ',') || (looks_up && prefers_standby))
        return UINT32_MAX;
    bool first_asks = looks_up || *conninfo_value(options, "service");
    return step_bit(CONNECTION_GSS_STARTUP) | (first_asks ? step_bit(CONNECTION_NEEDED) : 0);
}
