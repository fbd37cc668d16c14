#include "agent/db/endpoint.h"

#include "agent/db/service.h"
#include "agent/db/spelling.h"
#include "common/base/clock.h"
#include "common/base/parse.h"
#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_CONNECT_TIMEOUT_S = 24 * 3600
};

// With these, a host that vanishes is noticed within 20 s rather than after hours.
static const char *const our_defaults[][2] = {
    {"fallback_application_name", "orderstorm"},
    {"client_encoding", "UTF8"},
    {"keepalives_idle", "10"},
    {"keepalives_interval", "2"},
    {"keepalives_count", "5"},
    {"tcp_user_timeout", "20000"},
};

static struct keyword *find_keyword(const struct endpoint *endpoint, const char *name)
{
    for (size_t i = 0; i < endpoint->keyword_count; i++) {
        if (strcmp(endpoint->keywords[i].name, name) == 0)
            return &endpoint->keywords[i];
    }
    return NULL;
}

const char *endpoint_value(const struct endpoint *endpoint, const char *name)
{
    const struct keyword *keyword = find_keyword(endpoint, name);
    return keyword && keyword->value ? keyword->value : "";
}

// Sets the keyword unless it has a value. False if libpq does not know it.
static bool offer(void *context, const char *name, const char *value)
{
    struct endpoint *endpoint = context;
    struct keyword *keyword = find_keyword(endpoint, name);
    if (keyword && !keyword->value && value)
        keyword->value = arena_text(&endpoint->arena, value);
    return keyword != NULL;
}

static const char *variable_value(const Pb__Database *database, const char *variable)
{
    for (size_t i = 0; i < database->n_environment; i++) {
        if (strcmp(database->environment[i]->name, variable) == 0)
            return database->environment[i]->value;
    }
    return getenv(variable);
}

static bool read_string(struct endpoint *endpoint, const char *text, struct error *error)
{
    PQconninfoOption *options = spelling_parse(text, error);
    if (!options)
        return false;
    while (options[endpoint->keyword_count].keyword)
        endpoint->keyword_count++;
    struct arena *arena = &endpoint->arena;
    endpoint->keywords = arena_new(arena, endpoint->keyword_count, sizeof(*endpoint->keywords));
    for (size_t i = 0; i < endpoint->keyword_count; i++) {
        endpoint->keywords[i] = (struct keyword){
            .name = arena_text(arena, options[i].keyword),
            .variable = options[i].envvar ? arena_text(arena, options[i].envvar) : NULL,
            .value = options[i].val ? arena_text(arena, options[i].val) : NULL,
        };
    }
    PQconninfoFree(options);
    return true;
}

static bool read_service(struct endpoint *endpoint, const Pb__Database *database,
                         struct error *error)
{
    offer(endpoint, "service", variable_value(database, "PGSERVICE"));
    const char *name = endpoint_value(endpoint, "service");
    struct service_reader reader = {
        .user_file = variable_value(database, "PGSERVICEFILE"),
        .system_folder = variable_value(database, "PGSYSCONFDIR"),
        .take = offer,
        .context = endpoint,
    };
    return !*name ||
           (spelling_check_value("service", name, error) && service_read(&reader, name, error));
}

static bool read_defaults(struct endpoint *endpoint, const Pb__Database *database,
                          struct error *error)
{
    for (size_t i = 0; i < endpoint->keyword_count; i++) {
        const struct keyword *keyword = &endpoint->keywords[i];
        if (keyword->variable)
            offer(endpoint, keyword->name, variable_value(database, keyword->variable));
        if (keyword->value && !spelling_check_value(keyword->name, keyword->value, error))
            return false;
    }
    endpoint->has_default_user_timeout = !*endpoint_value(endpoint, "tcp_user_timeout");
    for (size_t i = 0; i < ARRAY_LENGTH(our_defaults); i++)
        offer(endpoint, our_defaults[i][0], our_defaults[i][1]);
    return true;
}

static bool read_timeout(struct endpoint *endpoint, struct error *error)
{
    const char *text = endpoint_value(endpoint, "connect_timeout");
    uint64_t timeout_s = 0;
    if (*text && *text != '-' && !parse_count(text, &timeout_s, error))
        return error_wrap(error, "connect_timeout");
    if (timeout_s <= MAX_CONNECT_TIMEOUT_S)
        endpoint->host_timeout_ns = (int64_t)timeout_s * NS_PER_S;
    return true;
}

// Separated by commas; an empty text has no items.
struct list {
    char *rest;
    size_t count;
};

static struct list open_list(struct endpoint *endpoint, const char *keyword)
{
    struct list list = {.rest = arena_text(&endpoint->arena, endpoint_value(endpoint, keyword))};
    list.count = *list.rest != '\0';
    for (const char *comma = list.rest; (comma = strchr(comma, ',')); comma++)
        list.count++;
    return list;
}

// A single item stands for every host.
static const char *next_item(struct list *list)
{
    return list->count <= 1 ? list->rest : strsep(&list->rest, ",");
}

static bool read_hosts(struct endpoint *endpoint, struct error *error)
{
    struct list names = open_list(endpoint, "host");
    struct list addresses = open_list(endpoint, "hostaddr");
    struct list ports = open_list(endpoint, "port");
    size_t count = addresses.count ? addresses.count : names.count ? names.count : 1;
    if ((names.count && names.count != count) || (ports.count > 1 && ports.count != count))
        return error_set(error, "the lists in host, hostaddr and port differ in length; give one "
                                "port for all hosts, or one for each");

    endpoint->hosts = arena_new(&endpoint->arena, count, sizeof(*endpoint->hosts));
    endpoint->host_count = count;
    for (struct host *host = endpoint->hosts; host < endpoint->hosts + count; host++) {
        *host = (struct host){next_item(&names), next_item(&addresses), next_item(&ports)};
        uint64_t port = 1;
        // Not quoted: in postgresql://user:password, the password is read as the port.
        if (*host->port && (!parse_count(host->port, &port, error) || !port || port > UINT16_MAX))
            return error_set(error, "the port is not a number from 1 to 65535; correct it in --db "
                                    "or in PGPORT");
    }
    return true;
}

bool endpoint_init(struct endpoint *endpoint, const Pb__Database *database, size_t index,
                   struct error *error)
{
    *endpoint = (struct endpoint){0};
    if (index >= database->n_endpoints)
        return error_set(error, "there is no endpoint number %zu", index + 1);
    return read_string(endpoint, database->endpoints[index], error) &&
           read_service(endpoint, database, error) && read_defaults(endpoint, database, error) &&
           read_timeout(endpoint, error) && read_hosts(endpoint, error);
}

void endpoint_fini(struct endpoint *endpoint)
{
    arena_clear(&endpoint->arena);
}

static void add_setting(struct text *string, const char *keyword, const char *value)
{
    text_add(string, "%s='", keyword);
    for (; *value; value++) {
        if (*value == '\'' || *value == '\\')
            text_add_bytes(string, "\\", 1);
        text_add_bytes(string, value, 1);
    }
    text_add(string, "' ");
}

char *endpoint_string_for(const struct endpoint *endpoint, const struct host *host,
                          const char *session_attributes)
{
    struct text string = {0};
    for (size_t i = 0; i < endpoint->keyword_count; i++) {
        const struct keyword *keyword = &endpoint->keywords[i];
        // The service is applied already. Naming it only keeps libpq from applying another.
        bool needless = strcmp(keyword->name, "service") == 0 && !getenv("PGSERVICE");
        if (keyword->value && !needless)
            add_setting(&string, keyword->name, keyword->value);
    }
    // The last mention of a keyword counts.
    add_setting(&string, "host", host->name);
    add_setting(&string, "hostaddr", host->address);
    add_setting(&string, "port", host->port);
    add_setting(&string, "target_session_attrs", session_attributes);
    return string.bytes;
}
