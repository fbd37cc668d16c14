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

// The endpoint as nng spells it.
struct wire_url transport_url(const struct wire_endpoint *endpoint);
// Leaves `*config` NULL if the endpoint does not use TLS.
bool transport_tls(const struct wire_endpoint *endpoint, nng_tls_mode mode, nng_tls_config **config,
                   struct error *error);
// Whether the sender of the message may use this endpoint.
bool transport_trusts(const struct wire_endpoint *endpoint, nng_msg *message);

// An empty message for NULL. NULL if it exceeds the size limit.
nng_msg *transport_pack(const ProtobufCMessage *message);

enum {
    BOUNDED_TIMED_OUT = -1
};

// A deadline for nng calls that have none: closing can block forever in nng 1.5.
// Calls `call` with a copy of `argument`, on another thread, copies it back and returns the result.
// At the deadline, or once `cancel_fd` (-1 for none) is readable, it leaves the call to itself.
int bounded_call(int (*call)(void *argument), void *argument, size_t argument_bytes,
                 int64_t deadline_ns, int cancel_fd);
