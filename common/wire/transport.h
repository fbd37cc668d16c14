// What the client and the server share. Private to this folder.
#pragma once

#include "common/base/clock.h"
#include "common/wire/address.h"

#include <nng/nng.h>
#include <nng/supplemental/tls/tls.h>
#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CLOSE_PATIENCE_NS (250 * NS_PER_MS)

// Returns the endpoint's URL in the form that nng expects.
struct wire_url transport_url(const struct wire_endpoint *endpoint);
// Leaves `*config` NULL if the endpoint does not use TLS.
bool transport_tls(const struct wire_endpoint *endpoint, nng_tls_mode mode, nng_tls_config **config,
                   struct error *error);
// Whether the sender of the message may use this endpoint.
bool transport_trusts(const struct wire_endpoint *endpoint, nng_msg *message);

// Serialises a protobuf message into an nng message, or returns NULL if it exceeds the size limit.
// A NULL `message` gives an empty nng message.
nng_msg *transport_pack(const ProtobufCMessage *message);

enum {
    BOUNDED_TIMED_OUT = -1
};

// Puts a deadline on an nng call that has none; in nng 1.5, closing can block for ever. It runs
// `call` on another thread with a copy of `argument`, copies that back, and returns the call's
// result. At the deadline, or once `cancel_fd` (-1 for none) is readable, it abandons the thread
// and returns BOUNDED_TIMED_OUT.
int bounded_call(int (*call)(void *argument), void *argument, size_t argument_bytes,
                 int64_t deadline_ns, int cancel_fd);
