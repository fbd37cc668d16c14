// The controller's end of the link. Requests are answered on nng's threads. These functions are
// called by one other thread.
#pragma once

#include "common/wire/address.h"
#include "link.pb-c.h"

#include <pthread.h>

struct wire_server;

// `answer` runs with `lock` held, and the reply is packed before that is released. It gets only
// well-formed requests from authenticated peers.
struct wire_service {
    void (*answer)(void *context, const Pb__Request *request, Pb__Reply *reply);
    void *context;
    pthread_mutex_t *lock;
};

struct wire_server *wire_server_new(const struct wire_endpoint *endpoint,
                                    const struct wire_service *service, struct error *error);
// Stops the server, after which its service is never called again. The caller must not hold the
// service's lock. `server` may be NULL.
void wire_server_free(struct wire_server *server);

// Returns the address on which the server listens, with the real port if the system chose it.
const struct wire_address *wire_server_address(const struct wire_server *server);

// Says whether agents are expected to connect. In nng 1.5, one aborted connection can silently stop
// a listener. So while agents are expected, the server connects to itself every second, and
// replaces a listener that has stopped. Any thread may call this.
void wire_server_await_peers(struct wire_server *server, bool awaited);
