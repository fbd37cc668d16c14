#include "agent/db/classify.h"

#include "common/base/sqlstate.h"
#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    SQLSTATE_LENGTH = 5
};

static const enum db_failure failures[] = {
    [SQLSTATE_FAIL] = DB_OTHER,
    [SQLSTATE_RETRY] = DB_CONFLICT,
    [SQLSTATE_RECONNECT] = DB_LOST,
    [SQLSTATE_STOP] = DB_PERMANENT,
};

static const struct sqlstate_meaning phase_meanings[] = {
    [LOGIN_BAD_SETTINGS] = {SQLSTATE_STOP, .remedy = "correct it in --db, in the PG* variables or "
                                                     "in the service file on the agents"},
    [LOGIN_UNREACHED] = {SQLSTATE_RECONNECT, .remedy = "check that the server is running and that "
                                                       "--db or the PG* variables name it"},
    [LOGIN_TURNED_AWAY] = {SQLSTATE_RECONNECT,
                           .remedy = "check that the server is running, and its log"},
    [LOGIN_DISTRUSTED] = {SQLSTATE_STOP,
                          .remedy = "check sslmode and channel_binding in --db, ssl in the server, "
                                    "and the certificate and key files on the agents"},
    [LOGIN_NO_PASSWORD] = {SQLSTATE_STOP, .remedy = "give the password in --db, in PGPASSWORD, or "
                                                    "in ~/.pgpass on the agents"},
    [LOGIN_WRONG_ROLE] = {SQLSTATE_RECONNECT,
                          .remedy = "list a host that suits target_session_attrs in --db"},
};

// PgBouncer gives every refusal the code 08P01, so only its words tell them apart.
static const struct {
    const char *words;
    struct sqlstate_meaning meaning;
} pooler_refusals[] = {
    {"max_client_conn",
     {SQLSTATE_RECONNECT, .remedy = "lower --connections, or raise the pooler's max_client_conn"}},
    {"no such database",
     {SQLSTATE_STOP, .remedy = "add it to the pooler, or name another in --db"}},
    {"authentication failed", {SQLSTATE_STOP, .remedy = "check the user and the password"}},
    {"certificate", {SQLSTATE_STOP, .remedy = "check the certificate files on the agents"}},
    {"unsupported startup parameter",
     {SQLSTATE_STOP, .remedy = "remove it from --db and from PGOPTIONS"}},
};

bool classify_as(struct db_error *error, enum db_failure kind, const char *format, ...)
{
    char line[ERROR_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    for (char *newline = line; (newline = strchr(newline, '\n'));)
        *newline = ' ';

    error->kind = kind;
    error->gave_up = kind == DB_ABANDONED;
    error->sqlstate[0] = '\0';
    return error_set(&error->error, "%s", text_make_printable(line, false));
}

static const char *field(const PGresult *result, int code)
{
    const char *text = PQresultErrorField(result, code);
    return text ? text : "";
}

static struct sqlstate_meaning meaning_of_result(const PGresult *result)
{
    const char *severity = field(result, PG_DIAG_SEVERITY_NONLOCALIZED);
    if (!*severity)
        severity = field(result, PG_DIAG_SEVERITY);
    if (strcmp(severity, "FATAL") == 0 || strcmp(severity, "PANIC") == 0)
        return (struct sqlstate_meaning){.action = SQLSTATE_RECONNECT};
    return sqlstate_meaning(field(result, PG_DIAG_SQLSTATE));
}

bool classify_ends_session(const PGresult *result)
{
    return PQresultStatus(result) == PGRES_FATAL_ERROR &&
           meaning_of_result(result).action == SQLSTATE_RECONNECT;
}

void classify_result(struct db_error *error, const PGresult *result)
{
    struct sqlstate_meaning meaning = meaning_of_result(result);
    enum db_failure kind = failures[meaning.action];
    const char *cause = field(result, PG_DIAG_MESSAGE_PRIMARY);
    if (!*cause)
        cause = PQresultErrorMessage(result);
    const char *detail = field(result, PG_DIAG_MESSAGE_DETAIL);
    const char *remedy = meaning.remedy ? meaning.remedy : field(result, PG_DIAG_MESSAGE_HINT);

    classify_as(error, kind, "%s%.*s%s%s%s%s%s", kind == DB_LOST ? "lost the connection: " : "",
                (int)strcspn(cause, "\n"), cause, *detail ? " (" : "", detail, *detail ? ")" : "",
                *remedy ? "; " : "", remedy);
    text_copy(error->sqlstate, sizeof(error->sqlstate), field(result, PG_DIAG_SQLSTATE));
}

static struct sqlstate_meaning meaning_of_refusal(const char *sqlstate, const char *words)
{
    for (size_t i = 0; i < ARRAY_LENGTH(pooler_refusals); i++) {
        if (strcmp(sqlstate, "08P01") == 0 && strstr(words, pooler_refusals[i].words))
            return pooler_refusals[i].meaning;
    }
    return sqlstate_meaning_at_login(sqlstate);
}

// Only for brevity: the caller names the last address that was tried.
static const char *without_lone_address(const char *message)
{
    const char *end = strstr(message, " failed: ");
    bool is_lone = end && end < strchrnul(message, '\n') && !strstr(end, "\nconnection to server");
    return is_lone ? end + strlen(" failed: ") : message;
}

// libpq has a line for each attempt: on each address, and with TLS and without. In any language, a
// server's error reads "SEVERITY:  CODE: words", its other fields "LABEL:  words", and libpq's own
// hints start with a tab.
void classify_refusal(struct db_error *error, const char *message, enum login_phase phase)
{
    struct sqlstate_meaning meaning = phase_meanings[phase];
    char sqlstate[SQLSTATE_LENGTH + 1] = "";
    struct text causes = {0};
    text_add(&causes, "%s", "");
    char *lines = text_format("%s", without_lone_address(message));
    for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
        char code[SQLSTATE_LENGTH + 1];
        int words_at = 0;
        char *label_end = strstr(line, ":  ");
        if (label_end)
            sscanf(label_end, ":  %5[0-9A-Z]: %n", code, &words_at);
        if (*line == '\t' || (label_end && !words_at))
            continue;
        if (words_at && (!*sqlstate || meaning.action != SQLSTATE_STOP)) {
            text_copy(sqlstate, sizeof(sqlstate), code);
            meaning = meaning_of_refusal(code, label_end + words_at);
        }
        if (words_at)
            memmove(label_end + 2, label_end + words_at, strlen(label_end + words_at) + 1);
        if (!strstr(causes.bytes, line))
            text_add(&causes, "%s%s", causes.length ? "; " : "", line);
    }
    if (phase == LOGIN_NO_PASSWORD) // whatever an earlier attempt was told
        meaning = phase_meanings[phase];
    classify_as(error, failures[meaning.action], "%.700s%s%s", causes.bytes,
                meaning.remedy ? "; " : "", meaning.remedy ? meaning.remedy : "");
    text_copy(error->sqlstate, sizeof(error->sqlstate), sqlstate);
    free(causes.bytes);
    free(lines);
}
