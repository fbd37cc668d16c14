#include "common/wire/transport.h"

#include "common/base/memory.h"
#include "common/wire/descriptors.h"
#include "common/wire/protocol.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

static bool uses_tls(const struct wire_endpoint *endpoint)
{
    return endpoint->address.is_tcp && endpoint->credentials;
}

struct wire_url transport_url(const struct wire_endpoint *endpoint)
{
    struct wire_url url;
    snprintf(url.text, sizeof url.text, "%s%.275s", uses_tls(endpoint) ? "tls+" : "",
             wire_address_url(&endpoint->address).text);
    return url;
}

bool transport_tls(const struct wire_endpoint *endpoint, nng_tls_mode mode, nng_tls_config **config,
                   struct error *error)
{
    *config = NULL;
    if (!uses_tls(endpoint))
        return true;
    int status = nng_tls_config_alloc(config, mode);
    if (status)
        return error_set(error, "this build of nng offers no TLS: %s", nng_strerror(status));

    const struct credentials *credentials = endpoint->credentials;
    status = nng_tls_config_auth_mode(*config, NNG_TLS_AUTH_MODE_REQUIRED);
    if (!status)
        status = nng_tls_config_ca_chain(*config, credentials->authority, NULL);
    if (!status)
        status = nng_tls_config_own_cert(*config, credentials->certificate, credentials->key, NULL);
    if (!status && mode == NNG_TLS_MODE_CLIENT)
        status = nng_tls_config_server_name(*config, CONTROLLER_CERTIFICATE_NAME);
    if (!status)
        return true;
    nng_tls_config_free(*config);
    *config = NULL;
    return error_set(error,
                     "the credentials are damaged (%s); copy them again, or make new ones with "
                     "'orderstorm keygen DIR'",
                     nng_strerror(status));
}

bool transport_trusts(const struct wire_endpoint *endpoint, nng_msg *message)
{
    if (endpoint->address.is_tcp || endpoint->any_user)
        return true;
    uint64_t user;
    return nng_pipe_get_uint64(nng_msg_get_pipe(message), NNG_OPT_IPC_PEER_UID, &user) == 0 &&
           user == geteuid();
}

nng_msg *transport_pack(const ProtobufCMessage *message)
{
    size_t bytes = message ? protobuf_c_message_get_packed_size(message) : 0;
    nng_msg *packed;
    if (bytes > MAX_MESSAGE_BYTES || nng_msg_alloc(&packed, bytes) != 0)
        return NULL;
    if (message)
        protobuf_c_message_pack(message, nng_msg_body(packed));
    return packed;
}

struct bounded_work {
    int (*call)(void *argument);
    atomic_int result;
    atomic_int holders;
    int done_fd;
    max_align_t argument[];
};

static void let_go(struct bounded_work *work)
{
    if (atomic_fetch_sub(&work->holders, 1) > 1)
        return;
    close(work->done_fd);
    free(work);
}

static void *run(void *context)
{
    struct bounded_work *work = context;
    work->result = work->call(work->argument);
    eventfd_write(work->done_fd, 1);
    let_go(work);
    return NULL;
}

int bounded_call(int (*call)(void *argument), void *argument, size_t argument_bytes,
                 int64_t deadline_ns, int cancel_fd)
{
    struct bounded_work *work = memory_new(1, sizeof *work + argument_bytes);
    work->call = call;
    work->result = BOUNDED_TIMED_OUT;
    work->holders = 2;
    work->done_fd = eventfd(0, EFD_CLOEXEC);
    memcpy(work->argument, argument, argument_bytes);

    pthread_t thread;
    if (work->done_fd >= 0 && pthread_create(&thread, NULL, run, work) == 0) {
        pthread_detach(thread);
        wait_readable(work->done_fd, cancel_fd, deadline_ns);
    } else {
        work->holders = 1;
    }
    int result = work->result;
    if (result != BOUNDED_TIMED_OUT)
        memcpy(argument, work->argument, argument_bytes);
    let_go(work);
    return result;
}
