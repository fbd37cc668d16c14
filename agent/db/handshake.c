#include "agent/db/handshake.h"

#include "agent/db/classify.h"
#include "agent/db/connection.h"
#include "agent/db/conninfo.h"
#include "agent/db/endpoint.h"
#include "agent/db/failover.h"
#include "agent/db/password.h"
#include "agent/db/quick_steps.h"
#include "agent/runtime/fiber.h"
#include "agent/runtime/offload.h"
#include "common/base/clock.h"
#include "common/base/parse.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>

// How long to wait for one address when there are others to try, unless connect_timeout is set.
#define DEFAULT_ADDRESS_TIMEOUT_NS (3 * NS_PER_S)
#ifndef TCP_RTO_MAX_MS
#define TCP_RTO_MAX_MS 44 // since Linux 6.15
#endif

enum {
    MAX_CONNECT_TIMEOUT_S = 24 * 3600,
    HANG_UP_WAIT_MS = 100,
    // A TLS reply of this size has a certificate, since a refusal or an alert is shorter.
    LEAST_CERTIFICATE_BYTES = 256,
};

// With these TCP settings, a host that disappears is noticed within 20 s instead of after hours.
// They are set directly on the socket, because as keywords in the connection string they would
// override the user's service file.
static const struct {
    const char *keyword;
    int option, value;
} socket_defaults[] = {
    {"keepalives_idle", TCP_KEEPIDLE, 10},
    {"keepalives_interval", TCP_KEEPINTVL, 2},
    {"keepalives_count", TCP_KEEPCNT, 5},
    {"tcp_user_timeout", TCP_USER_TIMEOUT, 20000},
};

// The state of a login that its steps use, some of which run on another thread. It is allocated
// separately, because that thread keeps using it if the fiber stops waiting.
struct handshake {
    struct text string;
    char *settings; // the session settings; NULL once they have been added to `string`
    PGconn *pg;
    PostgresPollingStatusType state;
    ConnStatusType step; // the connection status in which the latest step began
    uint32_t taken_steps;
    uint32_t slow_steps;
    enum login_phase phase;    // how far the login got; valid once it has failed
    struct failover *failover; // NULL until we have to choose among the addresses ourselves
    // The server ended the session, and that arrived in the same read as the end of the login.
    bool was_ended;
    struct db_error farewell;
};

struct login {
    struct handshake *handshake;
    bool abandoned; // the fiber gave up on a step, whose thread now owns `handshake`
    struct watch *watch;
    int64_t deadline_ns;
    // What is known about this endpoint. Its `string` is borrowed, and must not be freed here.
    struct db_login_memory known;
    bool has_options;     // `known` has been filled in from the connection's options
    struct text failures; // the error messages of the attempts so far
    struct db_error *error;
};

static void free_handshake(void *context)
{
    struct handshake *handshake = context;
    PQfinish(handshake->pg);
    failover_free(handshake->failover);
    free(handshake->string.bytes);
    free(handshake->settings);
    free(handshake);
}

static void note_farewell(void *context, const PGresult *notice)
{
    struct handshake *handshake = context;
    handshake->was_ended |= classify_farewell(&handshake->farewell, notice);
}

static void start_handshake(struct handshake *handshake)
{
    PQfinish(handshake->pg);
    if (handshake->settings)
        conninfo_extend_options(&handshake->string, handshake->settings);
    free(handshake->settings);
    handshake->settings = NULL;
    handshake->pg = PQconnectStart(handshake->string.bytes);
    PQsetNoticeReceiver(handshake->pg, note_farewell, handshake);
    // The only way to see a refusal's SQLSTATE.
    PQsetErrorVerbosity(handshake->pg, PQERRORS_VERBOSE);
    handshake->state =
        PQstatus(handshake->pg) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
}

static void take_step(void *context)
{
    struct handshake *handshake = context;
    int64_t began_ns = clock_unshifted_ns();
    if (handshake->step == CONNECTION_NEEDED)
        start_handshake(handshake);
    else
        handshake->state = PQconnectPoll(handshake->pg);
    handshake->taken_steps |= step_bit(handshake->step);
    if (clock_unshifted_ns() - began_ns > LONGEST_QUICK_STEP_NS)
        handshake->slow_steps |= step_bit(handshake->step);
}

static bool received_certificate(int fd)
{
    struct tcp_info info = {0};
    getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof(info)});
    return info.tcpi_bytes_received >= LEAST_CERTIFICATE_BYTES;
}

// Works out how far a failed login got. If the server has not closed the socket, or has sent its
// TLS certificate, then it was libpq that ended the login rather than the server.
static enum login_phase phase_of_failure(const PGconn *pg, ConnStatusType last_status)
{
    if (PQconnectionNeedsPassword(pg))
        return LOGIN_NO_PASSWORD;
    if (PQparameterStatus(pg, "server_version"))
        return LOGIN_WRONG_ROLE;
    struct pollfd peer = {.fd = PQsocket(pg), .events = POLLRDHUP};
    if (last_status == CONNECTION_STARTED)
        return LOGIN_UNREACHED;
    if ((last_status == CONNECTION_SSL_STARTUP && received_certificate(peer.fd)) ||
        (peer.fd >= 0 && poll(&peer, 1, HANG_UP_WAIT_MS) == 0))
        return LOGIN_DISTRUSTED;
    return LOGIN_TURNED_AWAY;
}

static void find_phase(void *context)
{
    struct handshake *handshake = context;
    if (handshake->step != CONNECTION_NEEDED)
        handshake->phase = phase_of_failure(handshake->pg, handshake->step);
    else if (PQping(handshake->string.bytes) == PQPING_NO_ATTEMPT)
        handshake->phase = LOGIN_BAD_SETTINGS;
    else
        handshake->phase = LOGIN_UNREACHED;
}

static void list_addresses(void *context)
{
    struct handshake *handshake = context;
    PQconninfoOption *options = PQconninfo(handshake->pg);
    handshake->failover = failover_new(options ? options : &(PQconninfoOption){0});
    PQconninfoFree(options);
}

static bool off_loop(struct login *login, void (*step)(void *handshake))
{
    enum wait_status status = offload(step, free_handshake, login->handshake, login->deadline_ns);
    if (status == WAIT_OK)
        return true;
    login->abandoned = true;
    classify_as(login->error, DB_ABANDONED, "%s",
                status == WAIT_CANCELLED
                    ? "cancelled"
                    : "time ran out; check that the agents can resolve the host in --db");
    return false;
}

static bool advance(struct login *login, ConnStatusType step)
{
    struct handshake *handshake = login->handshake;
    handshake->step = step;
    if (!handshake->failover && login->known.quick_steps & step_bit(step))
        fiber_call_on_thread_stack(take_step, handshake);
    else if (!off_loop(login, take_step))
        return false;
    return handshake->state != PGRES_POLLING_FAILED || off_loop(login, find_phase);
}

// Returns "user@host:port/database" for messages. The caller frees it.
static char *describe(const PGconn *pg)
{
    const char *user = PQuser(pg), *host = PQhost(pg), *port = PQport(pg), *name = PQdb(pg);
    if (!user || !name || !host || !*host)
        return text_format("the database");
    bool bracketed = *host != '/' && strchr(host, ':');
    char *address = text_format("%s@%s%s%s:%s/%s", user, bracketed ? "[" : "", host,
                                bracketed ? "]" : "", port && *port ? port : "5432", name);
    return text_make_printable(address, false);
}

static void note_failure(struct login *login)
{
    char *place = describe(login->handshake->pg);
    text_add(&login->failures, "%s to %s: %s", login->failures.length ? ". Nor" : "cannot connect",
             place, login->error->error.message);
    free(place);
}

// Validates the options, and notes what later logins need from them. `options` include what libpq
// has added from the service file and the environment.
static bool learn_options(struct login *login, const PQconninfoOption *options)
{
    struct error *error = &login->error->error;
    *login->error = (struct db_error){.kind = DB_PERMANENT};
    if (!options)
        return error_set(error, "out of memory");
    if (!conninfo_check(options, error))
        return false;
    // libpq does not enforce connect_timeout for non-blocking logins, so we must.
    const char *text = conninfo_value(options, "connect_timeout");
    uint64_t timeout_s = 0;
    if (*text && *text != '-' && !parse_count(text, &timeout_s, error))
        return error_wrap(error, "connect_timeout");
    login->known.connect_timeout_ns = (int64_t)MIN(timeout_s, MAX_CONNECT_TIMEOUT_S) * NS_PER_S;
    login->known.asking_steps = steps_that_may_ask_other_machines(options);
    for (size_t i = 0; i < ARRAY_LENGTH(socket_defaults); i++)
        if (*conninfo_value(options, socket_defaults[i].keyword))
            login->known.given_socket_options |= 1U << socket_defaults[i].option;
    return true;
}

static bool read_options(struct login *login)
{
    if (login->has_options)
        return true;
    PQconninfoOption *options = PQconninfo(login->handshake->pg);
    login->has_options = learn_options(login, options);
    PQconninfoFree(options);
    return login->has_options;
}

static enum wait_status await_socket(struct login *login, int64_t until_ns)
{
    const struct handshake *handshake = login->handshake;
    // Cap TCP's retransmission backoff at one second. After packet loss, a longer backoff would be
    // measured as part of the database's outage.
    if (*PQhostaddr(handshake->pg) && PQstatus(handshake->pg) == CONNECTION_STARTED)
        setsockopt(PQsocket(handshake->pg), IPPROTO_TCP, TCP_RTO_MAX_MS, &(int){1000}, sizeof(int));
    if (PQstatus(handshake->pg) == CONNECTION_MADE) // a new socket is always writable
        return fiber_is_cancelled() ? WAIT_CANCELLED : WAIT_OK;
    int events = handshake->state == PGRES_POLLING_READING ? WATCH_READ : WATCH_WRITE;
    enum wait_status status = watch_wait(login->watch, PQsocket(handshake->pg), events,
                                         MIN(until_ns, login->deadline_ns));
    watch_forget(login->watch); // libpq may replace the socket under the same number
    return status;
}

// Waits for an answer from the address that libpq has been trying since `since_ns`. If there are
// other addresses to try, it waits only briefly.
static bool await_answer(struct login *login, uint64_t address, int64_t since_ns)
{
    struct handshake *handshake = login->handshake;
    int64_t timeout_ns = login->known.connect_timeout_ns, left_ns = login->deadline_ns - since_ns;
    int64_t share_ns = MIN(timeout_ns ? timeout_ns : DEFAULT_ADDRESS_TIMEOUT_NS, left_ns / 2);
    bool passed_over = !handshake->failover && failover_was_silent(address);
    enum wait_status status =
        passed_over ? WAIT_TIMED_OUT : await_socket(login, since_ns + share_ns);
    if (status == WAIT_TIMED_OUT) {
        if (!handshake->failover && !off_loop(login, list_addresses))
            return false;
        if (!failover_has_others(handshake->failover, address)) {
            passed_over = false;
            status = await_socket(login, since_ns + (timeout_ns ? timeout_ns : left_ns));
        }
    }
    if (status != WAIT_TIMED_OUT)
        return status == WAIT_OK || classify_as(login->error, DB_ABANDONED, "cancelled");

    int64_t now_ns = clock_now_ns();
    classify_as(login->error, now_ns < login->deadline_ns ? DB_LOST : DB_ABANDONED,
                "no answer within %.1f s; check the host, the port and any firewall",
                clock_seconds(now_ns - since_ns));
    if (!passed_over) {
        failover_note_silence(handshake->failover, address, timeout_ns != 0);
        note_failure(login);
    }
    return false;
}

// Lets libpq try the addresses in the connection string, until a login succeeds, all have failed,
// or one does not answer.
static bool attempt_login(struct login *login)
{
    struct handshake *handshake = login->handshake;
    if (!advance(login, CONNECTION_NEEDED) || !read_options(login))
        return false;
    uint64_t address = 0;
    int64_t since_ns = 0;
    while (handshake->state != PGRES_POLLING_OK && handshake->state != PGRES_POLLING_FAILED) {
        uint64_t current = failover_current_address(handshake->pg);
        if (address != current) {
            address = current;
            since_ns = clock_now_ns();
            handshake->was_ended = false;
        }
        if (!await_answer(login, address, since_ns) || !advance(login, PQstatus(handshake->pg)))
            return false;
    }
    if (handshake->state == PGRES_POLLING_OK)
        return true;
    classify_refusal(login->error, PQerrorMessage(handshake->pg), handshake->phase);
    note_failure(login);
    // When a server answers and then refuses the login, libpq does not try the rest of its list, so
    // we have to.
    bool cut_short = handshake->phase == LOGIN_TURNED_AWAY && login->error->kind == DB_LOST;
    if (cut_short && !handshake->failover && !off_loop(login, list_addresses))
        return false;
    if (handshake->failover)
        failover_note_refusal(handshake->failover,
                              cut_short ? failover_current_address(handshake->pg) : 0);
    return false;
}

static bool log_in(struct login *login)
{
    struct handshake *handshake = login->handshake;
    while (!attempt_login(login)) {
        if (!login->abandoned && login->error->kind == DB_LOST && handshake->failover &&
            failover_choose(handshake->failover, &handshake->string))
            continue;
        if (!login->failures.length)
            return error_wrap(&login->error->error, "cannot connect to the database");
        return error_set(&login->error->error, "%s", login->failures.bytes);
    }
    if (!handshake->was_ended)
        return true;
    *login->error = handshake->farewell;
    note_failure(login);
    return error_set(&login->error->error, "%s", login->failures.bytes);
}

static void set_socket_defaults(struct db *db, uint32_t given_options)
{
    for (size_t i = 0; i < ARRAY_LENGTH(socket_defaults) && *PQhostaddr(db->pg); i++) {
        if (!(given_options >> socket_defaults[i].option & 1))
            setsockopt(PQsocket(db->pg), IPPROTO_TCP, socket_defaults[i].option,
                       &socket_defaults[i].value, sizeof(int));
    }
    db->has_default_user_timeout = !(given_options >> TCP_USER_TIMEOUT & 1);
}

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_storage room;
};

// Returns whether the server is on this machine. When a machine connects to one of its own
// addresses, the kernel uses that same address as the source.
static bool peer_is_local(const PGconn *pg)
{
    const char *numeric = PQhostaddr(pg); // empty for a Unix socket
    if (!*numeric || strncmp(numeric, "127.", strlen("127.")) == 0)
        return true;
    int fd = PQsocket(pg);
    union socket_address peer = {0}, own = {0};
    if (getpeername(fd, &peer.any, &(socklen_t){sizeof(peer)}) != 0 ||
        getsockname(fd, &own.any, &(socklen_t){sizeof(own)}) != 0)
        return false;
    if (peer.any.sa_family == AF_INET)
        return ntohl(peer.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET ||
               peer.v4.sin_addr.s_addr == own.v4.sin_addr.s_addr;
    return IN6_ARE_ADDR_EQUAL(&peer.v6.sin6_addr, &own.v6.sin6_addr);
}

static bool compose_string(struct handshake *handshake, struct login_target target,
                           bool only_writable, struct db_error *error)
{
    const Pb__Database *database = target.database;
    if (!endpoint_exists(database, target.endpoint))
        return classify_as(error, DB_PERMANENT, "there is no endpoint number %zu",
                           target.endpoint + 1);
    *error = (struct db_error){.kind = DB_PERMANENT};
    conninfo_use_variables(database);
    PQconninfoOption *options =
        conninfo_parse(endpoint_string(database, target.endpoint), &error->error);
    bool is_usable = options && conninfo_check(options, &error->error);
    text_add_conninfo(&handshake->string, "fallback_application_name",
                      *database->session_name ? database->session_name : "orderstorm");
    if (is_usable)
        conninfo_add_all(&handshake->string, options);
    PQconninfoFree(options);
    if (!database->is_for_scripts)
        text_add_conninfo(&handshake->string, "client_encoding", "UTF8");
    if (*database->database_name)
        text_add_conninfo(&handshake->string, "dbname", database->database_name);
    if (only_writable)
        text_add_conninfo(&handshake->string, "target_session_attrs", "read-write");
    handshake->settings =
        conninfo_format_settings(database->session_settings, database->n_session_settings);
    return is_usable;
}

// Saves what this login learned for the next one. Nothing is saved if the login had to choose among
// addresses, because its connection string was then altered for this one time.
static void remember(const struct login *login, struct db_login_memory *memory, bool only_writable)
{
    const struct handshake *handshake = login->handshake;
    if (!memory || handshake->failover)
        return;
    if (!memory->string || memory->only_writable != only_writable) {
        free(memory->string);
        *memory = login->known;
        memory->string = text_format("%s", handshake->string.bytes);
        memory->only_writable = only_writable;
    }
    memory->quick_steps = handshake->taken_steps & ~handshake->slow_steps & ~memory->asking_steps;
}

struct db *handshake_open(struct login_target target, bool only_writable, int64_t deadline_ns,
                          struct db_error *error)
{
    struct handshake *handshake = memory_new(1, sizeof(*handshake));
    struct login login = {
        .handshake = handshake, .watch = watch_new(), .deadline_ns = deadline_ns, .error = error};
    const struct db_login_memory *memory = target.memory;
    login.has_options = memory && memory->string && memory->only_writable == only_writable;
    if (login.has_options) {
        login.known = *memory;
        text_add_bytes(&handshake->string, memory->string, strlen(memory->string));
    }
    bool has_string = login.has_options || compose_string(handshake, target, only_writable, error);
    db_password_add(&handshake->string);
    struct db *db = NULL;
    if (has_string && log_in(&login)) {
        db = connection_new(handshake->pg, login.watch);
        handshake->pg = NULL;
        PQsetErrorVerbosity(db->pg, PQERRORS_DEFAULT);
        remember(&login, target.memory, only_writable);
        set_socket_defaults(db, login.known.given_socket_options);
        db->address = describe(db->pg);
        db->is_local = peer_is_local(db->pg);
    } else {
        watch_free(login.watch);
    }
    if (!login.abandoned)
        free_handshake(handshake);
    free(login.failures.bytes);
    return db;
}
