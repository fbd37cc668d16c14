#include "agent/db/spelling.h"

#include "common/base/memory.h"
#include "common/base/parse.h"
#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>

#define NOT_SHOWN "(not shown, since it may hold a password)"
#define URI_REMEDY                                                                           \
    "write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, and percent-encode @ / ? & % and " \
    "spaces in each part (@ is %40), or give the password in PGPASSWORD"
#define KEYWORD_REMEDY                                                                        \
    "write host=HOST port=PORT user=USER dbname=DATABASE, with single quotes around a value " \
    "that is empty or has spaces, or give a URI that starts with postgresql://"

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

// Says which keyword was probably meant, which gives away nothing of the text.
static void suggest_keyword(const char *complaint, struct error *error)
{
    const char *quote = strchr(complaint, '"');
    if (!quote || (!strstr(complaint, "invalid connection option") &&
                   !strstr(complaint, "invalid URI query parameter")))
        return;
    char *typed = text_format("%.*s", (int)strcspn(quote + 1, "\""), quote + 1);
    struct suggestion suggestion = {.typed = typed};
    PQconninfoOption *known = PQconninfoParse("", NULL);
    for (const PQconninfoOption *option = known; option && option->keyword; option++)
        suggestion_offer(&suggestion, option->keyword);
    if (suggestion.best)
        error_set(error, "the connection string %s has an unknown keyword; did you mean %s?",
                  NOT_SHOWN, suggestion.best);
    PQconninfoFree(known);
    free(typed);
}

PQconninfoOption *spelling_parse(const char *text, struct error *error)
{
    const char *uri_rest = after_scheme(text);
    char *spelled = text_format("%s%s", is_bare_name(text) ? "dbname=" : "", text);
    char *complaint = NULL;
    PQconninfoOption *options =
        uri_rest && uri_is_ambiguous(uri_rest) ? NULL : PQconninfoParse(spelled, &complaint);
    free(spelled);
    if (options)
        return options;

    error_set(error, "the connection string %s is malformed; %s", NOT_SHOWN,
              uri_rest ? URI_REMEDY : KEYWORD_REMEDY);
    if (complaint)
        suggest_keyword(complaint, error);
    PQfreemem(complaint);
    return NULL;
}

bool spelling_check_value(const char *keyword, const char *value, struct error *error)
{
    if (strstr(keyword, "password") || strstr(keyword, "secret") || strstr(keyword, "oauth"))
        return true;
    bool has_credentials = strchr(value, ':') && strchr(strchr(value, ':'), '@');
    if (!has_credentials && !strcasestr(value, "password=") && !strcasestr(value, "pwd="))
        return true;
    return error_set(error, "the value of %s %s seems to run on into other settings; %s", keyword,
                     NOT_SHOWN, KEYWORD_REMEDY);
}
