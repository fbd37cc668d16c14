// A server that costs less than its client. It stands before a real PostgreSQL with one warehouse,
// and repeats that server's recorded replies to the five transactions' calls. It counts what they
// would have changed, so that a run reconciles. Everything else is passed on.
//
// Usage: replay_server PORT SOCKET WAREHOUSES [PEM], where PEM holds a key and a certificate.
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/tpcc/tpcc.h"

#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    HEAD_BYTES = 5, // of a message: its type and its length
    TLS_REQUEST = 80877103,
    GSS_REQUEST = 80877104,
    MAX_PARAMETERS = 16,
    MAX_NAMES = 64,
    ARRAY_HEAD_BYTES = 20,
    ARRAY_ITEM_BYTES = 8,
    OID_INT8 = 20,
    OID_FLOAT8 = 701,
    // Beside the transaction types.
    KIND_DISTRICTS = TRANSACTION_TYPES,
    KIND_OTHER,
};

struct client {
    int fd;
    int upstream_fd; // -1 before the login
    SSL *tls;
    struct text unread;
};

struct statement {
    char *name;
    int kind;
    bool is_ours; // orderstorm's, whose arguments are binary; else pgbench's
};

// What a batch of messages binds last. The values point into it.
struct call {
    struct statement statement;
    char *values[MAX_PARAMETERS];
};

struct district {
    int64_t orders;
    int64_t paid_cents;
    int64_t deliveries;
};

static const char *upstream_path;
static SSL_CTX *tls_context;
static struct district *districts;
static struct statement statements[MAX_NAMES];
static size_t statement_count;
// By whose call it is and its type; a New-Order also by its lines, and whether it rolls back.
static struct text recordings[2][TRANSACTION_TYPES][TPCC_MAX_ORDER_LINES + 1][2];

static int64_t get_number(const char *bytes, size_t length)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < length; i++)
        bits = bits << 8 | (uint8_t)bytes[i];
    return length == 2 ? (int16_t)bits : length == 4 ? (int32_t)bits : (int64_t)bits;
}

static void set_number(char *bytes, size_t length, int64_t number)
{
    for (size_t i = 0; i < length; i++)
        bytes[i] = (char)((uint64_t)number >> 8 * (length - 1 - i));
}

static void add_number(struct text *text, size_t length, int64_t number)
{
    char bytes[8];
    set_number(bytes, length, number);
    text_add_bytes(text, bytes, length);
}

static size_t message_bytes(const char *message)
{
    return 1 + (size_t)get_number(message + 1, 4);
}

static void send_to(const struct client *client, const char *bytes, size_t length)
{
    if (client->tls)
        SSL_write(client->tls, bytes, (int)length);
    else
        send(client->fd, bytes, length, 0);
}

// Sends the request to the real server, and adds its reply.
static void ask_upstream(const struct client *client, const char *request, size_t length,
                         struct text *reply)
{
    send(client->upstream_fd, request, length, 0);
    for (size_t at = 0;;) {
        char bytes[16384];
        ssize_t count = recv(client->upstream_fd, bytes, sizeof bytes, 0);
        if (count <= 0)
            return;
        text_add_bytes(reply, bytes, (size_t)count);
        for (; at + HEAD_BYTES <= reply->length &&
               at + message_bytes(reply->bytes + at) <= reply->length;
             at += message_bytes(reply->bytes + at)) {
            if (reply->bytes[at] == 'Z')
                return;
        }
    }
}

static void pass_on(const struct client *client, const char *request, size_t length)
{
    struct text reply = {0};
    ask_upstream(client, request, length, &reply);
    send_to(client, reply.bytes, reply.length);
    free(reply.bytes);
}

static struct statement *find_statement(const char *name)
{
    for (size_t i = 0; i < statement_count; i++) {
        if (strcmp(statements[i].name, name) == 0)
            return &statements[i];
    }
    if (statement_count == MAX_NAMES)
        errx(1, "too many statements");
    statements[statement_count] = (struct statement){text_format("%s", name), KIND_OTHER, false};
    return &statements[statement_count++];
}

static void note_parse(const char *name)
{
    const char *sql = name + strlen(name) + 1;
    struct statement *statement = find_statement(name);
    statement->is_ours = strncmp(sql, "CALL", 4) == 0;
    statement->kind = strstr(sql, "d_next_o_id, d_ytd") ? KIND_DISTRICTS : KIND_OTHER;
    for (int type = 0; type < TRANSACTION_TYPES; type++) {
        if ((statement->is_ours || strstr(sql, " baseline.")) && strstr(sql, tpcc_rules[type].key))
            statement->kind = type;
    }
}

static void note_bind(char *at, struct call *call)
{
    at += strlen(at) + 1;
    call->statement = *find_statement(at);
    at += strlen(at) + 1;
    at += 2 + 2 * get_number(at, 2);
    int64_t count = get_number(at, 2);
    at += 2;
    for (int64_t i = 0; i < count && i < MAX_PARAMETERS; i++) {
        int64_t length = get_number(at, 4);
        call->values[i] = at + 4;
        at += 4 + (length > 0 ? length : 0);
    }
}

// `number` is as in SQL: 1 for $1.
static char *bytes_of(const struct call *call, int number)
{
    if (!call->values[number - 1])
        errx(1, "a call lacks its argument %d", number);
    return call->values[number - 1];
}

static int64_t argument(const struct call *call, int number)
{
    return get_number(bytes_of(call, number), 4);
}

static char *array_item(char *array, int64_t index)
{
    return array + ARRAY_HEAD_BYTES + index * ARRAY_ITEM_BYTES + 4;
}

static struct district *district_of(int64_t w_id, int64_t d_id)
{
    return &districts[(w_id - 1) * TPCC_DISTRICTS + d_id - 1];
}

// An amount is a numeric with at most one digit, of base 10,000, on either side of the point.
static int64_t cents_of(const char *numeric)
{
    int64_t digits = get_number(numeric, 2);
    return 100 * get_number(numeric + 8, 2) + (digits > 1 ? get_number(numeric + 10, 2) / 100 : 0);
}

// Counts the call, moves it to the one real warehouse, and gives the place of its recording.
static struct text *take_call(const struct call *call)
{
    int kind = call->statement.kind;
    int64_t lines = 0;
    bool rolls_back = false;
    if (!call->statement.is_ours)
        return &recordings[false][kind][0][false];
    if (kind == TRANSACTION_NEW_ORDER) {
        lines = get_number(bytes_of(call, 7) + 12, 4);
        rolls_back = get_number(array_item(bytes_of(call, 7), lines - 1), 4) > TPCC_ITEMS;
        district_of(argument(call, 2), argument(call, 3))->orders += !rolls_back;
        for (int64_t line = 0; line < lines; line++)
            set_number(array_item(bytes_of(call, 9), line), 4, 1);
    } else if (kind == TRANSACTION_PAYMENT) {
        district_of(argument(call, 6), argument(call, 7))->paid_cents +=
            cents_of(bytes_of(call, 8));
        set_number(bytes_of(call, 6), 4, 1);
    } else if (kind == TRANSACTION_DELIVERY) {
        for (int64_t d_id = 1; d_id <= TPCC_DISTRICTS; d_id++)
            district_of(argument(call, 2), d_id)->deliveries++;
    }
    set_number(bytes_of(call, 2), 4, 1);
    return &recordings[true][kind][lines][rolls_back];
}

static void add_message(struct text *reply, char type, struct text *body)
{
    text_add_bytes(reply, &type, 1);
    add_number(reply, 4, 4 + (int64_t)body->length);
    text_add_bytes(reply, body->bytes, body->length);
    body->length = 0;
}

// The answer to the query `districts` of reconcile.sql.
static void send_districts(const struct client *client, const struct call *call)
{
    enum {
        COLUMNS = 7,
        YTD_COLUMN = 3
    };
    struct text reply = {0}, body = {0};
    text_add_bytes(&reply, "1\0\0\0\0042\0\0\0\4", 2 * HEAD_BYTES);
    add_number(&body, 2, COLUMNS);
    for (int column = 0; column < COLUMNS; column++) {
        text_add_bytes(&body, "\0\0\0\0\0\0\0", 7); // no name, table or place in it
        add_number(&body, 4, column == YTD_COLUMN ? OID_FLOAT8 : OID_INT8);
        text_add_bytes(&body, "\0\10\377\377\377\377\0\1", 8); // 8 bytes, binary
    }
    add_message(&reply, 'T', &body);
    for (int64_t w_id = argument(call, 1); w_id <= argument(call, 2); w_id++) {
        for (int64_t d_id = 1; d_id <= TPCC_DISTRICTS; d_id++) {
            const struct district *district = district_of(w_id, d_id);
            int64_t row[COLUMNS] = {
                w_id, d_id, 3001 + district->orders, 0, 2101 + district->deliveries, true, 0};
            memcpy(&row[YTD_COLUMN], &(double){(double)district->paid_cents / 100}, sizeof(double));
            add_number(&body, 2, COLUMNS);
            for (int column = 0; column < COLUMNS; column++) {
                add_number(&body, 4, 8);
                add_number(&body, 8, row[column]);
            }
            add_message(&reply, 'D', &body);
        }
    }
    text_add_bytes(&body, "SELECT", sizeof "SELECT");
    add_message(&reply, 'C', &body);
    text_add_bytes(&reply, "Z\0\0\0\5I", HEAD_BYTES + 1);
    send_to(client, reply.bytes, reply.length);
    free(reply.bytes);
    free(body.bytes);
}

static void answer_batch(const struct client *client, char *batch, size_t length)
{
    struct call call = {.statement.kind = KIND_OTHER};
    for (char *message = batch; message < batch + length; message += message_bytes(message)) {
        if (*message == 'P')
            note_parse(message + HEAD_BYTES);
        else if (*message == 'B')
            note_bind(message + HEAD_BYTES, &call);
    }
    if (call.statement.kind == KIND_OTHER) {
        pass_on(client, batch, length);
    } else if (call.statement.kind == KIND_DISTRICTS) {
        send_districts(client, &call);
    } else {
        struct text *recording = take_call(&call);
        if (recording->length == 0)
            ask_upstream(client, batch, length, recording);
        send_to(client, recording->bytes, recording->length);
    }
}

// The client waits for the answer to each of these packets, so one is all that there is to read.
static bool log_in(struct client *client)
{
    const struct text *packet = &client->unread;
    int64_t code = packet->length >= 8 ? get_number(packet->bytes + 4, 4) : 0;
    if (code == TLS_REQUEST && tls_context) {
        send_to(client, "S", 1);
        client->tls = SSL_new(tls_context);
        return SSL_set_fd(client->tls, client->fd) && SSL_accept(client->tls) == 1;
    }
    if (code == TLS_REQUEST || code == GSS_REQUEST) {
        send_to(client, "N", 1);
        return true;
    }
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    text_copy(address.sun_path, sizeof address.sun_path, upstream_path);
    client->upstream_fd = socket(AF_UNIX, SOCK_STREAM, 0);
    if (client->upstream_fd < 0 ||
        connect(client->upstream_fd, (struct sockaddr *)&address, sizeof address) != 0)
        err(1, "cannot reach %s", upstream_path);
    pass_on(client, packet->bytes, packet->length);
    return true;
}

// False when the client has gone.
static bool serve(struct client *client)
{
    char bytes[16384]; // a whole TLS record
    ssize_t count = client->tls ? SSL_read(client->tls, bytes, sizeof bytes)
                                : recv(client->fd, bytes, sizeof bytes, 0);
    if (count <= 0)
        return false;
    struct text *unread = &client->unread;
    text_add_bytes(unread, bytes, (size_t)count);
    if (client->upstream_fd < 0) {
        bool goes_on = log_in(client);
        unread->length = 0;
        return goes_on;
    }
    size_t start = 0;
    for (size_t at = 0; at + HEAD_BYTES <= unread->length &&
                        at + message_bytes(unread->bytes + at) <= unread->length;) {
        char type = unread->bytes[at];
        at += message_bytes(unread->bytes + at);
        if (type == 'S' || type == 'Q') {
            answer_batch(client, unread->bytes + start, at - start);
            start = at;
        }
    }
    unread->length -= start;
    memmove(unread->bytes, unread->bytes + start, unread->length);
    return true;
}

static void admit(int listener_fd, int epoll_fd)
{
    int fd = accept(listener_fd, NULL, NULL);
    if (fd < 0)
        err(1, "cannot accept");
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    struct client *client = memory_new(1, sizeof *client);
    *client = (struct client){.fd = fd, .upstream_fd = -1};
    epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.ptr = client}});
}

static void dismiss(struct client *client)
{
    SSL_free(client->tls);
    close(client->fd);
    if (client->upstream_fd >= 0)
        close(client->upstream_fd);
    free(client->unread.bytes);
    free(client);
}

int main(int argc, char **argv)
{
    if (argc < 4)
        errx(2, "give PORT SOCKET WAREHOUSES [PEM]");
    signal(SIGPIPE, SIG_IGN);
    upstream_path = argv[2];
    districts = memory_new(strtoul(argv[3], NULL, 10) * TPCC_DISTRICTS, sizeof *districts);
    tls_context = argc > 4 ? SSL_CTX_new(TLS_server_method()) : NULL;
    if (tls_context && (SSL_CTX_use_certificate_chain_file(tls_context, argv[4]) != 1 ||
                        SSL_CTX_use_PrivateKey_file(tls_context, argv[4], SSL_FILETYPE_PEM) != 1))
        errx(1, "cannot use %s", argv[4]);

    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)strtoul(argv[1], NULL, 10)),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener_fd = socket(AF_INET, SOCK_STREAM, 0);
    if (listener_fd < 0 || bind(listener_fd, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener_fd, SOMAXCONN) != 0)
        err(1, "cannot listen on port %s", argv[1]);
    int epoll_fd = epoll_create1(0);
    epoll_ctl(epoll_fd, EPOLL_CTL_ADD, listener_fd, &(struct epoll_event){.events = EPOLLIN});
    warnx("listening");
    for (;;) {
        struct epoll_event events[256];
        int count = epoll_wait(epoll_fd, events, ARRAY_LENGTH(events), -1);
        for (int i = 0; i < count; i++) {
            if (!events[i].data.ptr)
                admit(listener_fd, epoll_fd);
            else if (!serve(events[i].data.ptr))
                dismiss(events[i].data.ptr);
        }
    }
}
