#include "common/wire/client.h"

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/wire/descriptors.h"
#include "common/wire/protocol.h"
#include "common/wire/resolver.h"
#include "common/wire/transport.h"

#include <nng/protocol/reqrep0/req.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    REDIAL_MS = 100
};

struct wire_client {
    struct wire_endpoint endpoint;
    nng_tls_config *tls;
    int cancel_fd; // our own descriptor, readable while the caller's cancel_fd or abort_fd is
    int abort_fd;
    nng_aio *transfer;
    int transferred_fd; // an eventfd that is signalled when the transfer has ended
    bool is_open;
    nng_socket socket;
    struct numeric_host last_reached;
};

static void on_transferred(void *context)
{
    const struct wire_client *client = context;
    eventfd_write(client->transferred_fd, 1);
}

struct wire_client *wire_client_new(const struct wire_endpoint *endpoint, int cancel_fd,
                                    int abort_fd, struct error *error)
{
    nng_tls_config *tls;
    if (!transport_tls(endpoint, NNG_TLS_MODE_CLIENT, &tls, error))
        return NULL;
    struct wire_client *client = memory_new(1, sizeof *client);
    *client = (struct wire_client){
        .endpoint = *endpoint,
        .tls = tls,
        .cancel_fd = join_descriptors(cancel_fd, abort_fd),
        .abort_fd = abort_fd,
        .transferred_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
    };
    if (client->cancel_fd >= 0 && client->transferred_fd >= 0 &&
        nng_aio_alloc(&client->transfer, on_transferred, client) == 0)
        return client;
    wire_client_free(client);
    error_set(error, "out of file descriptors or memory; raise 'ulimit -n'");
    return NULL;
}

static int close_socket(void *socket)
{
    return nng_close(*(nng_socket *)socket);
}

void wire_client_disconnect(struct wire_client *client)
{
    if (client->is_open)
        bounded_call(close_socket, &client->socket, sizeof client->socket,
                     clock_now_ns() + CLOSE_PATIENCE_NS, -1);
    client->is_open = false;
}

void wire_client_set_port(struct wire_client *client, uint16_t port)
{
    wire_client_disconnect(client);
    client->endpoint.address.port = port;
}

void wire_client_free(struct wire_client *client)
{
    wire_client_disconnect(client);
    if (client->tls)
        nng_tls_config_free(client->tls);
    if (client->transfer)
        nng_aio_free(client->transfer);
    close(client->transferred_fd);
    close(client->cancel_fd);
    free(client);
}

static int dial(void *dialer)
{
    return nng_dialer_start(*(nng_dialer *)dialer, 0);
}

// Each connection gets a new nng socket, so that an old one that nng fails to close cannot block
// it.
static int open_connection(struct wire_client *client, const struct wire_endpoint *endpoint,
                           int64_t deadline_ns)
{
    wire_client_disconnect(client);
    int status = nng_req0_open(&client->socket);
    if (status)
        return status;
    client->is_open = true;
    nng_socket_set_ms(client->socket, NNG_OPT_REQ_RESENDTIME, NNG_DURATION_INFINITE);
    nng_socket_set_ms(client->socket, NNG_OPT_RECONNMINT, REDIAL_MS);

    nng_dialer dialer;
    status = nng_dialer_create(&dialer, client->socket, transport_url(endpoint).text);
    if (!status)
        status = nng_dialer_set_size(dialer, NNG_OPT_RECVMAXSZ, MAX_MESSAGE_BYTES);
    if (!status && client->tls)
        status = nng_dialer_set_ptr(dialer, NNG_OPT_TLS_CONFIG, client->tls);
    if (!status)
        status = bounded_call(dial, &dialer, sizeof dialer, deadline_ns, client->cancel_fd);
    return status == BOUNDED_TIMED_OUT ? NNG_ETIMEDOUT : status;
}

static bool was_turned_away(int status)
{
    return status == NNG_ECONNSHUT || status == NNG_ECONNRESET || status == NNG_ECLOSED ||
           status == NNG_EPROTO || status == NNG_ECRYPTO || status == NNG_EPEERAUTH;
}

// Ranks connection failures by how close they came to a controller. If several addresses fail, the
// highest-ranking failure is reported.
static int nearness(int status)
{
    return was_turned_away(status) ? 2 : status == NNG_ECONNREFUSED;
}

static void move_to_front(struct host_addresses *addresses, struct numeric_host wanted)
{
    for (size_t i = 1; i < addresses->count; i++) {
        if (strcmp(addresses->items[i].text, wanted.text) == 0) {
            addresses->items[i] = addresses->items[0];
            addresses->items[0] = wanted;
        }
    }
}

// Tries the host's addresses in turn. Each gets a share of the remaining time, so that one that
// drops packets cannot use it all up.
static int try_each_address(struct wire_client *client, int64_t deadline_ns)
{
    struct wire_endpoint endpoint = client->endpoint;
    struct host_addresses addresses;
    int failure = resolver_find(endpoint.address.host, deadline_ns, client->cancel_fd, &addresses);
    move_to_front(&addresses, client->last_reached);
    for (size_t i = 0; i < addresses.count; i++) {
        text_copy(endpoint.address.host, sizeof endpoint.address.host, addresses.items[i].text);
        int64_t now_ns = clock_now_ns();
        int64_t share_ns = (deadline_ns - now_ns) / (int64_t)(addresses.count - i);
        int status = open_connection(client, &endpoint, now_ns + share_ns);
        if (!status) {
            client->last_reached = addresses.items[i];
            return 0;
        }
        if (!failure || nearness(status) > nearness(failure))
            failure = status;
    }
    return failure;
}

static int connect_to_controller(struct wire_client *client, int64_t deadline_ns)
{
    if (!client->endpoint.address.is_tcp)
        return open_connection(client, &client->endpoint, deadline_ns);
    int status = try_each_address(client, deadline_ns);
    // A controller that is shutting down aborts the TLS handshake just as one with different
    // credentials does, but it does so only once. If there is time, a second attempt tells the two
    // apart.
    if (!was_turned_away(status) || deadline_ns - clock_now_ns() < NS_PER_S)
        return status;
    wire_client_disconnect(client);
    wait_readable(client->cancel_fd, -1, clock_now_ns() + REDIAL_MS * NS_PER_MS);
    return try_each_address(client, deadline_ns);
}

static int finish_transfer(struct wire_client *client, int64_t deadline_ns)
{
    wait_readable(client->transferred_fd, client->abort_fd, deadline_ns);
    bool has_ended = eventfd_read(client->transferred_fd, &(eventfd_t){0}) == 0;
    if (!has_ended)
        nng_aio_abort(client->transfer, NNG_ETIMEDOUT);
    nng_aio_wait(client->transfer);
    if (!has_ended)
        eventfd_read(client->transferred_fd, &(eventfd_t){0});
    return nng_aio_result(client->transfer);
}

// Tries a non-blocking send first. That nearly always succeeds, and saves waiting for one of nng's
// threads to wake this one.
static int send_request(struct wire_client *client, nng_msg *packed, int64_t deadline_ns)
{
    int status = nng_sendmsg(client->socket, packed, NNG_FLAG_NONBLOCK);
    if (status != NNG_EAGAIN)
        return status;
    nng_aio_set_msg(client->transfer, packed);
    nng_send_aio(client->socket, client->transfer);
    return finish_transfer(client, deadline_ns);
}

// The receive starts only after the send has finished: nng 1.5 crashes otherwise.
static int send_and_receive(struct wire_client *client, const Pb__Request *request,
                            int64_t deadline_ns, nng_msg **reply)
{
    nng_msg *packed = transport_pack(request ? &request->base : NULL);
    if (!packed)
        return NNG_EMSGSIZE;
    int status = send_request(client, packed, deadline_ns);
    if (status) {
        nng_msg_free(packed);
        return status;
    }
    nng_recv_aio(client->socket, client->transfer);
    status = finish_transfer(client, deadline_ns);
    *reply = status ? NULL : nng_aio_get_msg(client->transfer);
    return status;
}

static void explain_failed_dial(const struct wire_client *client, int status, struct error *error)
{
    if (status == NNG_EADDRINVAL)
        error_set(error, "the host name is unknown");
    else if (!was_turned_away(status) || !client->endpoint.address.is_tcp)
        error_set(error, "%s", nng_strerror(status));
    else if (client->tls)
        error_set(error,
                  "the TLS handshake failed (%s); both ends need --credentials from the "
                  "same keygen",
                  nng_strerror(status));
    else
        error_set(error,
                  "the handshake failed (%s); if the controller has --credentials, this "
                  "agent needs them too",
                  nng_strerror(status));
}

static Pb__Reply *unpack(const struct wire_client *client, nng_msg *packed, struct error *error)
{
    if (!transport_trusts(&client->endpoint, packed)) {
        error_set(error, "the socket belongs to another user; --insecure would obey it anyway");
        return NULL;
    }
    Pb__Reply *reply = pb__reply__unpack(NULL, nng_msg_len(packed), nng_msg_body(packed));
    if (!reply)
        error_set(error, "its reply is malformed");
    return reply;
}

Pb__Reply *wire_client_exchange(struct wire_client *client, const Pb__Request *request,
                                int64_t deadline_ns, struct error *error)
{
    Pb__Reply *reply = NULL;
    nng_msg *packed = NULL;
    int status = client->is_open ? 0 : connect_to_controller(client, deadline_ns);
    if (status) {
        explain_failed_dial(client, status, error);
    } else if ((status = send_and_receive(client, request, deadline_ns, &packed)) != 0) {
        error_set(error, "%s", nng_strerror(status));
    } else {
        reply = unpack(client, packed, error);
        nng_msg_free(packed);
    }
    if (!reply)
        wire_client_disconnect(client);
    return reply;
}
