// The agent's end of the link: one request, then its reply. One thread at a time.
#pragma once

#include "common/wire/address.h"
#include "link.pb-c.h"

struct wire_client;

// Does not connect yet. While `cancel_fd` is readable, connecting fails at once. While `abort_fd`
// is, so does waiting for a reply. Either may be -1.
struct wire_client *wire_client_new(const struct wire_endpoint *endpoint, int cancel_fd,
                                    int abort_fd, struct error *error);
void wire_client_free(struct wire_client *client);

// Connects if need be. After a failure the connection is dropped, so that none ever carries two
// requests at once. A NULL request only asks whether the listener answers. Release the reply with
// message_free.
Pb__Reply *wire_client_exchange(struct wire_client *client, const Pb__Request *request,
                                int64_t deadline_ns, struct error *error);
// Drops the connection, so that the next exchange dials this port.
void wire_client_set_port(struct wire_client *client, uint16_t port);
void wire_client_disconnect(struct wire_client *client);
