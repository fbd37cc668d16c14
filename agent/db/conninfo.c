#include "agent/db/conninfo.h"

#include "agent/db/hash.h"
#include "common/base/parse.h"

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

// Some variables have no keyword, so libpq must find them in the environment. setenv is not safe
// beside other threads. Instead the whole list is replaced, and none is ever freed, since a name
// lookup that an earlier job abandoned may still read it.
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
        char **list = arena_new(&lists, database->n_environment + own_count + 2, sizeof(*list));
        for (size_t i = 0; i < database->n_environment; i++) {
            const Pb__Setting *variable = database->environment[i];
            if (strncmp(variable->name, "PG", 2) == 0)
                list[count++] = arena_format(&lists, "%s=%s", variable->name, variable->value);
        }
        memcpy(list + count, own, own_count * sizeof(*list));
        list[count + own_count] = "PGCLIENTENCODING=UTF8"; // the first mention counts
        __atomic_store_n(&environ, list, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&lock);
}

// NULL unless `text` is a URI.
static const char *after_scheme(const char *text)
{
    static const char *const schemes[] = {"postgresql://", "postgres://"};
    for (size_t i = 0; i < ARRAY_LENGTH(schemes); i++) {
        if (strncmp(text, schemes[i], strlen(schemes[i])) == 0)
            return text + strlen(schemes[i]);
    }
    return NULL;
}

// libpq ends the credentials at the first @ before any slash. With a bare @ or / in the password it
// would take the rest for a host or a database.
static bool uri_is_ambiguous(const char *rest)
{
    size_t credentials_length = strcspn(rest, "@/");
    if (rest[credentials_length] == '@') {
        if (memmem(rest, credentials_length, "password=", strlen("password=")))
            return true;
        rest += credentials_length + 1;
    }
    return rest[strcspn(rest, "@?")] == '@';
}

static bool is_bare_name(const char *text)
{
    return *text && !strpbrk(text, "=:@/\\' \t\n");
}

// libpq quotes the word that it stumbled on. Naming a keyword like it gives away nothing.
static void suggest_keyword(const char *complaint, struct error *error)
{
    const char *quote = strchr(complaint, '"');
    if (!quote)
        return;
    char *typed = text_format("%.*s", (int)strcspn(quote + 1, "\""), quote + 1);
    struct suggestion suggestion = {.typed = typed};
    PQconninfoOption *known = PQconninfoParse("", NULL);
    for (const PQconninfoOption *option = known; option && option->keyword; option++)
        suggestion_offer(&suggestion, option->keyword);
    if (suggestion.best && strcmp(suggestion.best, typed) != 0)
        error_set(error, "the connection string %s has an unknown keyword; did you mean %s?",
                  NOT_SHOWN, suggestion.best);
    PQconninfoFree(known);
    free(typed);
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
        suggest_keyword(complaint, error);
    PQfreemem(complaint);
    return NULL;
}

static bool seems_to_hold_password(const char *keyword, const char *value)
{
    if (strstr(keyword, "password") || strstr(keyword, "secret") || strstr(keyword, "oauth"))
        return false; // never repeated
    const char *colon = strchr(value, ':');
    return (colon && strchr(colon, '@')) || strcasestr(value, "password=") ||
           strcasestr(value, "pwd=");
}

// In postgresql://user:password, the password is read as the port.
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

void conninfo_add(struct text *string, const char *keyword, const char *value)
{
    text_add(string, "%s='", keyword);
    for (; *value; value++)
        text_add(string, "%s%c", strchr("'\\", *value) ? "\\" : "", *value);
    text_add(string, "' ");
}

void conninfo_add_all(struct text *string, const PQconninfoOption *options)
{
    for (; options->keyword; options++) {
        if (options->val)
            conninfo_add(string, options->keyword, options->val);
    }
}
