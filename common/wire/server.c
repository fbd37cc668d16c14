#include "common/wire/server.h"

#include "common/base/memory.h"
#include "common/base/message.h"
#include "common/base/text.h"
#include "common/wire/client.h"
#include "common/wire/descriptors.h"
#include "common/wire/protocol.h"
#include "common/wire/resolver.h"
#include "common/wire/transport.h"

#include <nng/protocol/reqrep0/rep.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#define PROBE_PERIOD_NS NS_PER_S
// The self-test is patient, because a TLS handshake can take seconds on a busy machine, and
// replacing the listener aborts the handshakes in progress.
#define PROBE_PATIENCE_NS (5 * NS_PER_S)

enum {
    WORKERS = 16,
    SEND_PATIENCE_MS = 1000, // only a peer that does not read its replies makes a worker wait
};

struct reply_worker {
    struct wire_server *server;
    nng_ctx context;
    nng_aio *aio;
    bool is_sending;
};

struct wire_server {
    struct wire_endpoint endpoint;
    struct wire_service service;
    nng_tls_config *tls;
    nng_socket socket;
    nng_listener listener;
    struct reply_worker workers[WORKERS];
    pthread_rwlock_t service_lock; // locked for writing only once, to stop calls to the service
    bool is_closing;

    atomic_bool awaits_peers;
    atomic_ulong connections_accepted;
    int stop_fd;
    pthread_t watchdog;
    bool has_watchdog;
};

// Answers one request. An invalid or untrusted one gets an empty reply instead of being
// disconnected, because closing a busy connection can hang nng 1.5.
static nng_msg *answer(struct wire_server *server, nng_msg *packed)
{
    Pb__Request *request = NULL;
    if (nng_msg_len(packed) > 0 && transport_trusts(&server->endpoint, packed))
        request = pb__request__unpack(NULL, nng_msg_len(packed), nng_msg_body(packed));
    if (!request)
        return transport_pack(NULL);

    Pb__Reply reply = PB__REPLY__INIT;
    pthread_mutex_lock(server->service.lock);
    server->service.answer(server->service.context, request, &reply);
    nng_msg *packed_reply = transport_pack(&reply.base);
    pthread_mutex_unlock(server->service.lock);
    message_free(request);
    return packed_reply;
}

static void receive_next(struct reply_worker *worker)
{
    worker->is_sending = false;
    nng_aio_set_timeout(worker->aio, NNG_DURATION_INFINITE);
    nng_ctx_recv(worker->context, worker->aio);
}

static void send_reply(struct reply_worker *worker, nng_msg *reply)
{
    worker->is_sending = true;
    nng_aio_set_msg(worker->aio, reply);
    nng_aio_set_timeout(worker->aio, SEND_PATIENCE_MS);
    nng_ctx_send(worker->context, worker->aio);
}

static void on_worker_done(void *context)
{
    struct reply_worker *worker = context;
    struct wire_server *server = worker->server;
    bool failed = nng_aio_result(worker->aio) != 0;
    bool has_request = !worker->is_sending && !failed;
    bool has_unsent_reply = worker->is_sending && failed;
    nng_msg *owned = has_request || has_unsent_reply ? nng_aio_get_msg(worker->aio) : NULL;

    pthread_rwlock_rdlock(&server->service_lock);
    if (!server->is_closing) {
        nng_msg *reply = has_request ? answer(server, owned) : NULL;
        if (reply)
            send_reply(worker, reply);
        else
            receive_next(worker);
    }
    pthread_rwlock_unlock(&server->service_lock);
    if (owned)
        nng_msg_free(owned);
}

static void on_connection(nng_pipe pipe, nng_pipe_ev event, void *context)
{
    (void)pipe;
    (void)event;
    struct wire_server *server = context;
    server->connections_accepted++;
}

static int open_listener(struct wire_server *server)
{
    const struct wire_endpoint *endpoint = &server->endpoint;
    nng_listener *listener = &server->listener;
    int status = nng_listener_create(listener, server->socket, transport_url(endpoint).text);
    if (!status)
        status = nng_listener_set_size(*listener, NNG_OPT_RECVMAXSZ, MAX_MESSAGE_BYTES);
    if (!status && server->tls)
        status = nng_listener_set_ptr(*listener, NNG_OPT_TLS_CONFIG, server->tls);
    if (!status && !endpoint->address.is_tcp)
        status = nng_listener_set_int(*listener, NNG_OPT_IPC_PERMISSIONS,
                                      endpoint->any_user ? 0666 : 0600);
    return status ? status : nng_listener_start(*listener, 0);
}

static int close_listener(void *listener)
{
    return nng_listener_close(*(nng_listener *)listener);
}

// Tests the listener by connecting to it. Any connection that is accepted meanwhile counts as
// success, so there is no false alarm when our own waits behind many agents' TLS handshakes.
static bool listener_accepts(struct wire_server *server)
{
    struct wire_endpoint self = server->endpoint;
    if (wire_address_is_wildcard(&self.address))
        text_copy(self.address.host, sizeof self.address.host,
                  strchr(self.address.host, ':') ? "::1" : "127.0.0.1");
    unsigned long accepted = server->connections_accepted;
    struct error ignored;
    struct wire_client *probe = wire_client_new(&self, server->stop_fd, -1, &ignored);
    if (probe) {
        message_free(
            wire_client_exchange(probe, NULL, clock_now_ns() + PROBE_PATIENCE_NS, &ignored));
        wire_client_free(probe);
    }
    return server->connections_accepted != accepted;
}

static void *watch_listener(void *context)
{
    struct wire_server *server = context;
    while (!wait_readable(server->stop_fd, -1, clock_now_ns() + PROBE_PERIOD_NS)) {
        if (!server->awaits_peers || listener_accepts(server) ||
            wait_readable(server->stop_fd, -1, 0))
            continue;
        bounded_call(close_listener, &server->listener, sizeof server->listener,
                     clock_now_ns() + PROBE_PERIOD_NS, server->stop_fd);
        open_listener(server); // if this fails, the next test tries again
    }
    return NULL;
}

static int start_workers(struct wire_server *server)
{
    for (struct reply_worker *worker = server->workers; worker < server->workers + WORKERS;
         worker++) {
        worker->server = server;
        int status = nng_aio_alloc(&worker->aio, on_worker_done, worker);
        if (!status)
            status = nng_ctx_open(&worker->context, server->socket);
        if (status)
            return status;
        receive_next(worker);
    }
    return 0;
}

static int start(struct wire_server *server)
{
    struct wire_address *address = &server->endpoint.address;
    int port = 0;
    int status = nng_rep0_open(&server->socket);
    if (!status)
        status = nng_pipe_notify(server->socket, NNG_PIPE_EV_ADD_POST, on_connection, server);
    if (!status)
        status = start_workers(server);
    if (!status)
        status = open_listener(server);
    if (!status && address->is_tcp)
        status = nng_listener_get_int(server->listener, NNG_OPT_TCP_BOUND_PORT, &port);
    if (status)
        return status;
    address->port = (uint16_t)port;
    server->stop_fd = eventfd(0, EFD_CLOEXEC);
    if (server->stop_fd < 0)
        return NNG_ENOFILES;
    server->has_watchdog = pthread_create(&server->watchdog, NULL, watch_listener, server) == 0;
    return server->has_watchdog ? 0 : NNG_ENOMEM;
}

// Checks that the socket's path does not hold some other file. nng would take any file there for a
// stale socket, and delete it.
static bool path_is_free(const struct wire_address *address, struct error *error)
{
    struct stat status;
    if (address->is_tcp || lstat(address->path, &status) != 0 || S_ISSOCK(status.st_mode))
        return true;
    return error_set(error, "cannot listen on %s: it exists and is not a socket; name another path",
                     address->path);
}

struct wire_server *wire_server_new(const struct wire_endpoint *endpoint,
                                    const struct wire_service *service, struct error *error)
{
    nng_tls_config *tls;
    if (!path_is_free(&endpoint->address, error) ||
        !transport_tls(endpoint, NNG_TLS_MODE_SERVER, &tls, error))
        return NULL;
    struct wire_server *server = memory_new(1, sizeof *server);
    server->endpoint = *endpoint;
    text_copy(server->endpoint.address.host, sizeof server->endpoint.address.host,
              resolver_listening_host(endpoint->address.host));
    server->service = *service;
    server->tls = tls;
    server->stop_fd = -1;
    pthread_rwlockattr_t writer_first;
    pthread_rwlockattr_init(&writer_first);
    pthread_rwlockattr_setkind_np(&writer_first, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
    pthread_rwlock_init(&server->service_lock, &writer_first);

    int status = start(server);
    if (!status)
        return server;
    error_set(error, "cannot listen on %s: %s; choose a free address of this machine with --listen",
              wire_address_url(&endpoint->address).text, nng_strerror(status));
    wire_server_free(server);
    return NULL;
}

static int close_and_free(void *argument)
{
    struct wire_server *server = *(struct wire_server **)argument;
    nng_close(server->socket);
    for (size_t i = 0; i < WORKERS; i++)
        if (server->workers[i].aio)
            nng_aio_free(server->workers[i].aio);
    if (server->tls)
        nng_tls_config_free(server->tls);
    free(server);
    return 0;
}

void wire_server_free(struct wire_server *server)
{
    if (!server)
        return;
    if (server->has_watchdog) {
        eventfd_write(server->stop_fd, 1);
        pthread_join(server->watchdog, NULL);
    }
    if (server->stop_fd >= 0)
        close(server->stop_fd);
    pthread_rwlock_wrlock(&server->service_lock);
    server->is_closing = true;
    pthread_rwlock_unlock(&server->service_lock);
    bounded_call(close_and_free, &server, sizeof(struct wire_server *),
                 clock_now_ns() + CLOSE_PATIENCE_NS, -1);
}

const struct wire_address *wire_server_address(const struct wire_server *server)
{
    return &server->endpoint.address;
}

void wire_server_await_peers(struct wire_server *server, bool awaited)
{
    server->awaits_peers = awaited;
}
