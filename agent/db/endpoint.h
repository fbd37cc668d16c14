// Private to the database layer: what an endpoint means, as libpq's keywords and a list of hosts.
// A keyword's value comes from the first of: the connection string, its service, the controller's
// PG* variables, this process's PG* variables, our defaults.
#pragma once

#include "common/base/error.h"
#include "common/base/memory.h"
#include "database.pb-c.h"

#include <stdint.h>

// Any of the three may be empty, as in libpq.
struct host {
    const char *name;
    const char *address;
    const char *port;
};

struct keyword {
    const char *name;
    const char *variable; // the PG* variable, or NULL
    const char *value;    // NULL while unset
};

struct endpoint {
    struct arena arena;
    struct keyword *keywords; // all that libpq knows
    size_t keyword_count;
    struct host *hosts;
    size_t host_count;
    int64_t host_timeout_ns; // connect_timeout; 0 for none
    bool has_default_user_timeout;
};

// Reads the service file, if one is called for. No error quotes anything that could be part of a
// password. Call endpoint_fini afterwards, also after failure.
bool endpoint_init(struct endpoint *endpoint, const Pb__Database *database, size_t index,
                   struct error *error);
void endpoint_fini(struct endpoint *endpoint);

// "" while unset.
const char *endpoint_value(const struct endpoint *endpoint, const char *keyword);
// A keyword string for one host, with the password in it. The caller frees it.
char *endpoint_string_for(const struct endpoint *endpoint, const struct host *host,
                          const char *session_attributes);
