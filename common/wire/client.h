// The agent's end of the link. It sends one request at a time and waits for the reply. Only one
// thread at a time may use it.
#pragma once

#include "common/wire/address.h"
#include "link.pb-c.h"

struct wire_client;

// Creates a client without connecting. While `cancel_fd` is readable, connecting fails immediately.
// While `abort_fd` is readable, waiting for a reply fails immediately too. Either may be -1.
struct wire_client *wire_client_new(const struct wire_endpoint *endpoint, int cancel_fd,
                                    int abort_fd, struct error *error);
void wire_client_free(struct wire_client *client);

// Sends a request and returns the reply, connecting first if necessary. After a failure the
// connection is closed, so that no connection ever has two requests outstanding. A NULL request is
// a ping that only tests whether the listener answers. Release the reply with message_free.
Pb__Reply *wire_client_exchange(struct wire_client *client, const Pb__Request *request,
                                int64_t deadline_ns, struct error *error);
// Drops the connection, so that the next exchange dials this port.
void wire_client_set_port(struct wire_client *client, uint16_t port);
void wire_client_disconnect(struct wire_client *client);
