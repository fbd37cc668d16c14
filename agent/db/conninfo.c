#include "agent/db/conninfo.h"

#include "agent/db/hash.h"
#include "common/base/parse.h"

#include <ctype.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NOT_SHOWN "(not shown, since it may hold a password)"
#define URI_REMEDY                                                                           \
    "write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, and percent-encode @ / ? & % and " \
    "spaces in each part (@ is %40), or give the password in PGPASSWORD"
#define KEYWORD_REMEDY                                                                        \
    "write host=HOST port=PORT user=USER dbname=DATABASE, with single quotes around a value " \
    "that is empty or has spaces, or give a URI that starts with postgresql://"
#define SCHEMA_REMEDY "remove it, and name the schema with --schema"
#define PREPARE_REMEDY "remove it, and pass --no-prepare only if preparing then fails"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

// Some PG* variables have no equivalent keyword in a connection string, so libpq must find them in
// the environment. setenv is not safe while other threads run, so this replaces the whole `environ`
// list instead. Old lists are never freed, because a name lookup that an earlier job abandoned may
// still be reading one.
void conninfo_use_variables(const Pb__Database *database)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct arena lists;
    static char **own;
    static uint64_t hash_in_use;

    uint64_t hash = 1;
    for (size_t i = 0; i < database->n_environment; i++)
        hash = hash_text(hash_text(hash, database->environment[i]->name),
                         database->environment[i]->value);
    pthread_mutex_lock(&lock);
    if (hash != hash_in_use) {
        hash_in_use = hash;
        own = own ? own : environ;
        size_t own_count = 0, count = 0;
        while (own[own_count])
            own_count++;
        char **list = arena_new(&lists, database->n_environment + own_count + 1, sizeof(*list));
        for (size_t i = 0; i < database->n_environment; i++) {
            const Pb__Setting *variable = database->environment[i];
            if (strncmp(variable->name, "PG", 2) == 0)
                list[count++] = arena_format(&lists, "%s=%s", variable->name, variable->value);
        }
        memcpy(list + count, own, own_count * sizeof(*list));
        __atomic_store_n(&environ, list, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&lock);
}

// Returns the part of a URI that follows its scheme, or NULL if `text` is not a URI.
static const char *after_scheme(const char *text)
{
    static const char *const schemes[] = {"postgresql://", "postgres://"};
    for (size_t i = 0; i < ARRAY_LENGTH(schemes); i++) {
        if (strncmp(text, schemes[i], strlen(schemes[i])) == 0)
            return text + strlen(schemes[i]);
    }
    return NULL;
}

// Decodes %XX escapes, as libpq does in both the keywords and the values of a URI. The caller frees
// the result.
static char *percent_decoded(const char *text, size_t length)
{
    char *decoded = memory_new(length + 1, 1), *out = decoded;
    for (size_t i = 0; i < length; i++) {
        bool is_escape = text[i] == '%' && i + 2 < length && isxdigit((unsigned char)text[i + 1]) &&
                         isxdigit((unsigned char)text[i + 2]);
        *out++ =
            (char)(is_escape ? strtol((char[]){text[i + 1], text[i + 2], 0}, NULL, 16) : text[i]);
        i += is_escape ? 2 : 0;
    }
    return decoded;
}

// Returns whether libpq might split the URI in the wrong place. It ends the user name and password
// at the first @ that comes before any slash. If the password contains an unescaped @ or /, libpq
// takes the rest of it for a host or a database name, which error messages would then show.
static bool uri_is_ambiguous(const char *rest)
{
    size_t credentials_length = strcspn(rest, "@/");
    if (rest[credentials_length] == '@') {
        char *credentials = percent_decoded(rest, credentials_length);
        bool holds_query =
            memchr(rest, '?', credentials_length) && strstr(credentials, "password=");
        free(credentials);
        if (holds_query || memmem(rest, credentials_length, "password=", strlen("password=")))
            return true;
        rest += credentials_length + 1;
    }
    return rest[strcspn(rest, "@?")] == '@';
}

static bool is_bare_name(const char *text)
{
    return *text && !strpbrk(text, "=:@/\\' \t\n");
}

// Keywords of later releases of libpq, and parameters of other drivers.
static const struct foreign_keyword {
    const char *name;
    int since_version; // 0 if no libpq has it
    const char *remedy;
} foreign_keywords[] = {
    {"currentSchema", .remedy = SCHEMA_REMEDY},
    {"schema", .remedy = SCHEMA_REMEDY},
    {"search_path", .remedy = SCHEMA_REMEDY},
    {"pgbouncer", .remedy = PREPARE_REMEDY},
    {"prepareThreshold", .remedy = PREPARE_REMEDY},
    {"statement_cache_size", .remedy = PREPARE_REMEDY},
    {"reWriteBatchedInserts", .remedy = "remove it"},
    {"gssdelegation", .since_version = 16},
    {"load_balance_hosts", .since_version = 16},
    {"require_auth", .since_version = 16},
    {"sslcertmode", .since_version = 16},
    {"sslnegotiation", .since_version = 17},
    {"max_protocol_version", .since_version = 18},
    {"min_protocol_version", .since_version = 18},
    {"oauth_client_id", .since_version = 18},
    {"oauth_client_secret", .since_version = 18},
    {"oauth_issuer", .since_version = 18},
    {"oauth_scope", .since_version = 18},
    {"scram_client_key", .since_version = 18},
    {"scram_server_key", .since_version = 18},
    {"sslkeylogfile", .since_version = 18},
};

static const struct foreign_keyword *find_foreign_keyword(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(foreign_keywords); i++) {
        if (strcmp(name, foreign_keywords[i].name) == 0)
            return &foreign_keywords[i];
    }
    return NULL;
}

// Returns whether the unknown keyword `name` might really be part of a password, and so must not be
// shown. That happens when a password was not quoted or encoded: libpq then reads its tail as
// further settings, or as what comes before a later @.
static bool may_be_in_password(const char *settings, const char *name)
{
    static const char *const secrets[] = {"password", "secret", "_key"};
    const char *first = strstr(settings, name);
    if (!*name || !first || name[strspn(name, NAME_CHARACTERS)] || strchr(first, '@'))
        return true;
    for (size_t i = 0; i < ARRAY_LENGTH(secrets); i++) {
        const char *secret = strcasestr(settings, secrets[i]);
        if (secret && strstr(secret, name))
            return true;
    }
    return false;
}

// Suggests a valid keyword that resembles the typed word. The message shows only the valid keyword,
// so it cannot reveal a password.
static bool suggest_keyword(const char *typed, struct error *error)
{
    struct suggestion suggestion = {.typed = typed};
    PQconninfoOption *known = PQconninfoParse("", NULL);
    for (const PQconninfoOption *option = known; option && option->keyword; option++)
        suggestion_offer(&suggestion, option->keyword);
    bool found = suggestion.best && strcmp(suggestion.best, typed) != 0;
    if (found)
        error_set(error, "the connection string %s has an unknown keyword; did you mean %s?",
                  NOT_SHOWN, suggestion.best);
    PQconninfoFree(known);
    return found;
}

// Explains an unknown keyword. `query` is the query part of a URI. It is NULL for a keyword/value
// string, in which any unknown word may be part of a password.
static void explain_unknown(const char *text, const char *query, const char *name,
                            struct error *error)
{
    const struct foreign_keyword *foreign = find_foreign_keyword(name);
    if (!foreign && suggest_keyword(name, error))
        return;
    int version = PQlibVersion() / 10000;
    if ((!foreign && !query) || may_be_in_password(query ? query : text, name))
        error_set(error,
                  "the connection string has a parameter %s that libpq %d does not know; remove "
                  "those of other drivers (for a schema, use --schema), and %s",
                  NOT_SHOWN, version, query ? URI_REMEDY : KEYWORD_REMEDY);
    else if (foreign && foreign->since_version)
        error_set(error,
                  "\"%s\" in the connection string needs libpq %d, and this agent has libpq %d; "
                  "remove it, or install a newer libpq on the agents",
                  name, foreign->since_version, version);
    else
        error_set(error, "\"%s\" in the connection string is not a parameter of libpq %d; %s", name,
                  version, foreign ? foreign->remedy : "remove it");
}

// Replaces libpq's parse error with one that is safe to show. libpq puts the offending word in
// double quotes, which is how this finds it.
static void explain_complaint(const char *text, const char *complaint, struct error *error)
{
    const char *quote = strchr(complaint, '"'), *uri_rest = after_scheme(text);
    if (!quote)
        return;
    char *word = text_format("%.*s", (int)strcspn(quote + 1, "\""), quote + 1);
    const char *unknown = uri_rest ? "invalid URI query parameter" : "invalid connection option";
    if (strncmp(complaint, unknown, strlen(unknown)) != 0) {
        suggest_keyword(word, error);
    } else if (uri_rest) {
        const char *credentials_end = uri_rest + strcspn(uri_rest, "@/");
        const char *host = *credentials_end == '@' ? credentials_end : uri_rest;
        const char *encoded = strchrnul(host, '?');
        char *query = percent_decoded(encoded, strlen(encoded));
        explain_unknown(text, query, word, error);
        free(query);
    } else {
        explain_unknown(text, NULL, word, error);
    }
    free(word);
}

PQconninfoOption *conninfo_parse(const char *text, struct error *error)
{
    const char *uri_rest = after_scheme(text);
    char *string = text_format("%s%s", is_bare_name(text) ? "dbname=" : "", text);
    char *complaint = NULL;
    PQconninfoOption *options =
        uri_rest && uri_is_ambiguous(uri_rest) ? NULL : PQconninfoParse(string, &complaint);
    free(string);
    if (options)
        return options;

    error_set(error, "the connection string %s is malformed; %s", NOT_SHOWN,
              uri_rest ? URI_REMEDY : KEYWORD_REMEDY);
    if (complaint)
        explain_complaint(text, complaint, error);
    PQfreemem(complaint);
    return NULL;
}

static bool seems_to_hold_password(const char *keyword, const char *value)
{
    if (strstr(keyword, "password") || strstr(keyword, "secret") || strstr(keyword, "oauth"))
        return false; // no message ever shows these values
    const char *colon = strchr(value, ':');
    return (colon && strchr(colon, '@')) || strcasestr(value, "password=") ||
           strcasestr(value, "pwd=");
}

// Returns whether the value is a list of valid ports. In postgresql://user:password without a host,
// libpq reads the password as the port.
static bool is_port_list(const char *value)
{
    for (char *end; *(value += strspn(value, ", ")); value = end) {
        unsigned long port = strtoul(value, &end, 10);
        if (port < 1 || port > UINT16_MAX)
            return false;
    }
    return true;
}

bool conninfo_check(const PQconninfoOption *options, struct error *error)
{
    for (const PQconninfoOption *option = options; option->keyword; option++) {
        const char *value = option->val || !option->envvar ? option->val : getenv(option->envvar);
        if (value && seems_to_hold_password(option->keyword, value))
            return error_set(error, "the value of %s %s seems to run on into other settings; %s",
                             option->keyword, NOT_SHOWN, KEYWORD_REMEDY);
    }
    return is_port_list(conninfo_value(options, "port")) ||
           error_set(error,
                     "the port is not a number from 1 to 65535; correct it in --db or in PGPORT");
}

const char *conninfo_value(const PQconninfoOption *options, const char *keyword)
{
    while (options->keyword && strcmp(options->keyword, keyword) != 0)
        options++;
    return options->val ? options->val : "";
}

void conninfo_add_all(struct text *string, const PQconninfoOption *options)
{
    for (; options->keyword; options++) {
        if (options->val)
            text_add_conninfo(string, options->keyword, options->val);
    }
}

// The server splits `options` at white space, unless a backslash comes before it.
char *conninfo_format_settings(Pb__Setting *const *settings, size_t count)
{
    struct text options = {0};
    for (size_t i = 0; i < count; i++) {
        char *word = text_format("%s=%s", settings[i]->name, settings[i]->value);
        text_add(&options, " -c ");
        for (const char *at = word; *at; at++)
            text_add(&options, "%s%c", strchr("\\ \t\n\v\f\r", *at) ? "\\" : "", *at);
        free(word);
    }
    return options.bytes;
}

// libpq merges in the service file and the environment only when it starts a connection. So this
// starts one, with an invalid sslmode that makes it stop before it uses the network, and reads the
// merged `options` from that.
void conninfo_extend_options(struct text *string, const char *settings)
{
    char *unusable = text_format("%s sslmode=none", string->bytes);
    PGconn *pg = PQconnectStart(unusable);
    const char *own = PQoptions(pg);
    char *options = text_format("%s%s", own ? own : "", settings);
    text_add_conninfo(string, "options", options);
    free(options);
    PQfinish(pg);
    free(unusable);
}
