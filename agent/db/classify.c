#include "agent/db/classify.h"

#include "common/base/memory.h"
#include "common/base/sqlstate.h"
#include "common/base/text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum {
    SQLSTATE_LENGTH = 5
};

#define PASSWORD_REMEDY "give the password in --db, in PGPASSWORD, or in ~/.pgpass on the agents"

struct rule {
    const char *mark;
    enum db_failure kind;
    const char *remedy;
};

// By SQLSTATE or, since libpq and poolers give no useful one, by wording; the first match counts.
static const struct rule refusal_rules[] = {
    {"53300", DB_LOST, "lower --connections, or raise the server's max_connections"},
    {"max_client_conn", DB_LOST, "lower --connections, or raise the pooler's max_client_conn"},
    {"Too many open files", DB_LOST, "lower --connections, or raise ulimit -n on the agents"},
    {"Connection refused", DB_LOST,
     "check that the server is running and that --db or the PG* variables name it"},
    {"3D000", DB_PERMANENT, "create it, or name another in --db"},
    {"no such database", DB_PERMANENT, "add it to the pooler, or name another in --db"},
    {"no password supplied", DB_PERMANENT, PASSWORD_REMEDY},
    {"authentication failed", DB_PERMANENT, "check the user and the password"},
    {"pg_hba.conf", DB_PERMANENT, "allow the agents in the server's pg_hba.conf"},
    {"28000", DB_PERMANENT, "check the user in --db"},
    {"42501", DB_PERMANENT, NULL},
    {"42704", DB_PERMANENT, "check options in --db, and PGOPTIONS"},
    {"22023", DB_PERMANENT, "check options in --db, and PGOPTIONS"},
    {"unsupported startup parameter", DB_PERMANENT, "remove it from --db and from PGOPTIONS"},
    {"certificate", DB_PERMANENT, "check sslmode and the certificate files on the agents"},
    {"private key", DB_PERMANENT, "check the key file on the agents"},
    {"does not support SSL", DB_PERMANENT, "turn on ssl in the server, or change sslmode"},
    {"channel binding", DB_PERMANENT, "check channel_binding and sslmode in --db"},
    {"invalid ", DB_PERMANENT, "correct it in --db or in the PG* variables"},
    {"No such file", DB_LOST,
     "check that the server is running and that --db or the PG* variables name it"},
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

static struct rule rule_for_result(const PGresult *result)
{
    const char *sqlstate = field(result, PG_DIAG_SQLSTATE);
    const char *severity = field(result, PG_DIAG_SEVERITY_NONLOCALIZED);
    if (!*severity)
        severity = field(result, PG_DIAG_SEVERITY);
    bool made_by_libpq = !*sqlstate;
    if (made_by_libpq || strcmp(severity, "FATAL") == 0 || strcmp(severity, "PANIC") == 0)
        return (struct rule){.kind = DB_LOST};
    static const enum db_failure kinds[] = {
        [SQLSTATE_FAIL] = DB_OTHER,
        [SQLSTATE_RETRY] = DB_CONFLICT,
        [SQLSTATE_RECONNECT] = DB_LOST,
        [SQLSTATE_STOP] = DB_PERMANENT,
    };
    struct sqlstate_meaning meaning = sqlstate_meaning(sqlstate);
    return (struct rule){.kind = kinds[meaning.action], .remedy = meaning.remedy};
}

bool classify_ends_session(const PGresult *result)
{
    return PQresultStatus(result) == PGRES_FATAL_ERROR && rule_for_result(result).kind == DB_LOST;
}

void classify_result(struct db_error *error, const PGresult *result)
{
    struct rule rule = rule_for_result(result);
    const char *cause = field(result, PG_DIAG_MESSAGE_PRIMARY);
    if (!*cause)
        cause = PQresultErrorMessage(result);
    const char *detail = field(result, PG_DIAG_MESSAGE_DETAIL);
    const char *remedy = rule.remedy ? rule.remedy : field(result, PG_DIAG_MESSAGE_HINT);

    classify_as(error, rule.kind, "%s%.*s%s%s%s%s%s",
                rule.kind == DB_LOST ? "lost the connection: " : "", (int)strcspn(cause, "\n"),
                cause, *detail ? " (" : "", detail, *detail ? ")" : "", *remedy ? "; " : "",
                remedy);
    text_copy(error->sqlstate, sizeof(error->sqlstate), field(result, PG_DIAG_SQLSTATE));
}

static const char *after(const char *text, const char *mark)
{
    const char *found = strstr(text, mark);
    return found ? found + strlen(mark) : NULL;
}

// libpq may try twice, with TLS and without. The server's first word says the most.
static const char *find_cause(const char *message, char sqlstate[SQLSTATE_LENGTH + 1])
{
    const char *cause = after(message, " failed: ");
    if (!cause)
        return message;
    const char *from_server = after(cause, ":  "); // follows the severity, in any language
    if (!from_server ||
        strspn(from_server, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") != SQLSTATE_LENGTH ||
        !after(from_server + SQLSTATE_LENGTH, ": "))
        return cause;
    text_copy(sqlstate, SQLSTATE_LENGTH + 1, from_server);
    return after(from_server, ": ");
}

void classify_refusal(struct db_error *error, const char *message)
{
    char sqlstate[SQLSTATE_LENGTH + 1] = "";
    const char *cause = find_cause(message, sqlstate);
    char *line = text_format("%.*s", (int)strcspn(cause, "\n"), cause);

    struct rule rule = {.kind = strncmp(sqlstate, "28", 2) == 0 ? DB_PERMANENT : DB_LOST};
    for (size_t i = 0; i < ARRAY_LENGTH(refusal_rules) && !rule.mark; i++) {
        if (strcmp(sqlstate, refusal_rules[i].mark) == 0 || strstr(line, refusal_rules[i].mark))
            rule = refusal_rules[i];
    }
    classify_as(error, rule.kind, "%s%s%s", line, rule.remedy ? "; " : "",
                rule.remedy ? rule.remedy : "");
    text_copy(error->sqlstate, sizeof(error->sqlstate), sqlstate);
    free(line);
}
