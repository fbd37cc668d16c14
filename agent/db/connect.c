// Opening a connection. libpq gets one address at a time, because by itself it would block on name
// lookups and wait without end for a host that never answers.
#include "agent/db/classify.h"
#include "agent/db/connection.h"
#include "agent/db/endpoint.h"
#include "agent/db/hash.h"
#include "agent/db/lookup.h"
#include "agent/db/schema.h"
#include "common/base/clock.h"
#include "common/base/random.h"

#include <stdatomic.h>
#include <stdlib.h>

// For an address that others follow, unless connect_timeout is set.
#define DEFAULT_HOST_TIMEOUT_NS (3 * NS_PER_S)
// How long a host that did not answer is tried after the others.
#define SILENCE_MEMORY_NS (30 * NS_PER_S)

enum {
    MAX_SCHEMA_BYTES = 63,
    SILENCE_SLOTS = 256,
};

// Shared by all loops, so that not every connection of a pool waits for the same silent host.
static struct silence {
    _Atomic uint64_t host_hash;
    _Atomic int64_t until_ns;
} silences[SILENCE_SLOTS];

struct dialer {
    struct endpoint endpoint;
    const char *session_attributes;
    int64_t deadline_ns;
    struct watch *watch;
    PGconn *pg;          // once connected
    struct text account; // of each failed attempt
    struct db_error *error;
};

static uint64_t hash_host(const struct host *host)
{
    return hash_text(hash_text(hash_text(0, host->name), host->address), host->port);
}

static void note_silence(const struct host *host)
{
    uint64_t hash = hash_host(host);
    silences[hash % SILENCE_SLOTS].host_hash = hash;
    silences[hash % SILENCE_SLOTS].until_ns = clock_now_ns() + SILENCE_MEMORY_NS;
}

static bool was_silent(const struct host *host)
{
    uint64_t hash = hash_host(host);
    const struct silence *silence = &silences[hash % SILENCE_SLOTS];
    return silence->host_hash == hash && silence->until_ns > clock_now_ns();
}

static void order_hosts(struct endpoint *endpoint)
{
    struct host *hosts = endpoint->hosts;
    if (strcmp(endpoint_value(endpoint, "load_balance_hosts"), "random") == 0) {
        struct random random = {random_unpredictable()};
        for (size_t i = 1; i < endpoint->host_count; i++) {
            struct host *other = &hosts[random_between(&random, 0, (uint32_t)i)];
            struct host moved = hosts[i];
            hosts[i] = *other;
            *other = moved;
        }
    }
    for (size_t i = endpoint->host_count; i-- > 0;) {
        struct host host = hosts[i];
        if (was_silent(&host)) {
            memmove(&hosts[i], &hosts[i + 1], (endpoint->host_count - i - 1) * sizeof(host));
            hosts[endpoint->host_count - 1] = host;
        }
    }
}

static int64_t attempt_deadline(const struct dialer *dialer, size_t attempts_left)
{
    int64_t now_ns = clock_now_ns();
    int64_t share_ns = (dialer->deadline_ns - now_ns) / (int64_t)attempts_left;
    int64_t limit_ns = dialer->endpoint.host_timeout_ns;
    if (!limit_ns && attempts_left > 1)
        limit_ns = DEFAULT_HOST_TIMEOUT_NS;
    return now_ns + (limit_ns && limit_ns < share_ns ? limit_ns : share_ns);
}

static void drop_notice(void *context, const PGresult *notice)
{
    (void)context;
    (void)notice;
}

static bool shake_hands(struct dialer *dialer, PGconn *pg, int64_t deadline_ns)
{
    int64_t start_ns = clock_now_ns();
    PQsetNoticeReceiver(pg, drop_notice, NULL);
    PQsetErrorVerbosity(pg, PQERRORS_VERBOSE); // the only way to a refusal's SQLSTATE
    PostgresPollingStatusType state =
        PQstatus(pg) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
    while (state != PGRES_POLLING_OK && state != PGRES_POLLING_FAILED) {
        int events = state == PGRES_POLLING_READING ? WATCH_READ : WATCH_WRITE;
        enum wait_status status = watch_wait(dialer->watch, PQsocket(pg), events, deadline_ns);
        watch_forget(dialer->watch); // libpq may replace the socket under the same number
        if (status == WAIT_CANCELLED)
            return classify_as(dialer->error, DB_ABANDONED, "cancelled");
        if (status == WAIT_TIMED_OUT)
            return classify_as(dialer->error, DB_ABANDONED,
                               "no answer within %.1f s; check the host, the port and any firewall",
                               clock_seconds(clock_now_ns() - start_ns));
        state = PQconnectPoll(pg);
    }
    PQsetErrorVerbosity(pg, PQERRORS_DEFAULT);
    if (state == PGRES_POLLING_FAILED)
        classify_refusal(dialer->error, PQerrorMessage(pg));
    return state == PGRES_POLLING_OK;
}

// The caller frees it.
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

// Addresses of one name often fail alike, which is said once.
static void account_for_failure(struct dialer *dialer, const char *place)
{
    char *entry = text_format("%s: %s", place, dialer->error->error.message);
    if (!dialer->account.length)
        text_add(&dialer->account, "cannot connect to %s", entry);
    else if (!strstr(dialer->account.bytes, entry))
        text_add(&dialer->account, ". Nor to %s", entry);
    free(entry);
}

static void try_address(struct dialer *dialer, const struct host *host, size_t attempts_left)
{
    char *string = endpoint_string_for(&dialer->endpoint, host, dialer->session_attributes);
    PGconn *pg = PQconnectStart(string);
    free(string);
    if (shake_hands(dialer, pg, attempt_deadline(dialer, attempts_left))) {
        dialer->pg = pg;
        return;
    }
    char *place = describe(pg);
    account_for_failure(dialer, place);
    free(place);
    PQfinish(pg);
}

// As in libpq, a server that rejects the credentials ends the search.
static bool is_over(const struct dialer *dialer)
{
    bool has_failed = dialer->account.length > 0;
    return dialer->pg ||
           (has_failed && (dialer->error->kind == DB_PERMANENT || fiber_is_cancelled() ||
                           clock_now_ns() >= dialer->deadline_ns));
}

static void try_host(struct dialer *dialer, const struct host *host, size_t hosts_left)
{
    struct addresses addresses = {0};
    if (!lookup_host(host, attempt_deadline(dialer, hosts_left), &addresses, dialer->error))
        account_for_failure(dialer, host->name);
    for (size_t i = 0; i < addresses.count && !is_over(dialer); i++) {
        struct host resolved = {host->name, addresses.texts[i], host->port};
        try_address(dialer, &resolved, hosts_left - 1 + addresses.count - i);
    }
    if (!dialer->pg && dialer->error->gave_up && !fiber_is_cancelled())
        note_silence(host);
}

static void try_hosts(struct dialer *dialer, const char *session_attributes)
{
    struct endpoint *endpoint = &dialer->endpoint;
    dialer->session_attributes = session_attributes;
    order_hosts(endpoint);
    for (size_t i = 0; i < endpoint->host_count && !is_over(dialer); i++)
        try_host(dialer, &endpoint->hosts[i], endpoint->host_count - i);
}

static bool dial(struct dialer *dialer)
{
    const char *wanted = endpoint_value(&dialer->endpoint, "target_session_attrs");
    if (strcmp(wanted, "prefer-standby") == 0) {
        try_hosts(dialer, "standby");
        wanted = "";
    }
    try_hosts(dialer, *wanted ? wanted : "any");
    if (dialer->pg)
        return true;

    struct db_error *error = dialer->error;
    if (error->gave_up && !fiber_is_cancelled() && clock_now_ns() < dialer->deadline_ns) {
        error->kind = DB_LOST; // only connect_timeout has passed
        error->gave_up = false;
    }
    return error_set(&error->error, "%s", dialer->account.bytes);
}

static bool settle_schema(struct db *db, const char *schema, int64_t deadline_ns,
                          struct db_error *error)
{
    if (!*schema) {
        const struct db_rows *rows =
            db_query(db, "SELECT current_schema()::text", DB_NO_VALUES, deadline_ns, error);
        if (!rows)
            return error_wrap(&error->error, "cannot use %s", db->address);
        schema = db_get_text(rows, 0, 0);
    }
    if (!*schema)
        return classify_as(error, DB_PERMANENT,
                           "%s has no usable schema in its search_path; name one with --schema",
                           db->address);
    if (strlen(schema) > MAX_SCHEMA_BYTES)
        return classify_as(error, DB_PERMANENT,
                           "the schema's name is longer than %d bytes; shorten --schema",
                           MAX_SCHEMA_BYTES);
    db->schema = text_format("%s", schema);
    db->quoted_schema = schema_quote(schema);
    return true;
}

static struct db *open_endpoint(const Pb__Database *database, size_t index, int64_t deadline_ns,
                                struct db_error *error)
{
    struct dialer dialer = {.deadline_ns = deadline_ns, .watch = watch_new(), .error = error};
    struct db *db = NULL;
    *error = (struct db_error){.kind = DB_PERMANENT};
    if (endpoint_init(&dialer.endpoint, database, index, &error->error) && dial(&dialer)) {
        db = connection_new(dialer.pg, dialer.watch);
        db->address = describe(dialer.pg);
        db->is_local = lookup_peer_is_local(PQsocket(dialer.pg));
        db->keeps_session = !database->no_prepare;
        db->has_default_user_timeout = dialer.endpoint.has_default_user_timeout;
    } else {
        watch_free(dialer.watch);
    }
    endpoint_fini(&dialer.endpoint);
    free(dialer.account.bytes);
    return db;
}

struct db *db_connect(const Pb__Database *database, size_t endpoint, int64_t deadline_ns,
                      struct db_error *error)
{
    struct db *db = open_endpoint(database, endpoint, deadline_ns, error);
    if (db && !settle_schema(db, database->schema, deadline_ns, error)) {
        db_close(db);
        return NULL;
    }
    return db;
}
