// The controller's end of the link. It answers on nng's threads; one other thread calls these.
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
// The service is not used afterwards. Do not hold its lock. NULL is fine.
void wire_server_free(struct wire_server *server);

// With the port that the system chose.
const struct wire_address *wire_server_address(const struct wire_server *server);

// One aborted connection can silently stop a listener of nng 1.5. While peers are awaited, the
// server dials itself every second and replaces a listener that has stopped. Any thread.
void wire_server_await_peers(struct wire_server *server, bool awaited);
