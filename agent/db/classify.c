#include "agent/db/classify.h"

#include "agent/db/storable.h"
#include "common/base/sqlstate.h"
#include "common/base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define COMPLETION_UNKNOWN "40003"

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
    [LOGIN_NO_PASSWORD] = {SQLSTATE_STOP, .remedy = NO_PASSWORD_WORDS},
    [LOGIN_WRONG_ROLE] = {SQLSTATE_RECONNECT,
                          .remedy = "list a host that suits target_session_attrs in --db"},
};

static const struct sqlstate_meaning out_of_descriptors = {
    SQLSTATE_RECONNECT, .remedy = "lower --connections, or raise ulimit -n on the agents"};

// These refusals can be told apart only by their message text. PgBouncer gives every refusal the
// code 08P01, and PostgreSQL uses 53300 for every kind of connection limit.
static const struct {
    const char *sqlstate;
    const char *words;
    enum sqlstate_action action;
    const char *remedy;
} refusals[] = {
    {"08P01", "max_client_conn", SQLSTATE_RECONNECT,
     "lower --connections, or raise the pooler's max_client_conn"},
    {"08P01", "no such database", SQLSTATE_STOP, "add it to the pooler, or name another in --db"},
    {"08P01", "authentication failed", SQLSTATE_STOP, "check the user and the password"},
    {"08P01", "certificate", SQLSTATE_STOP, "check the certificate files on the agents"},
    {"08P01", "unsupported startup parameter", SQLSTATE_STOP,
     "remove it from --db and from PGOPTIONS"},
    {"53300", "connections for role", SQLSTATE_RECONNECT,
     "lower --connections, or raise the limit with ALTER ROLE ... CONNECTION LIMIT"},
    {"53300", "connections for database", SQLSTATE_RECONNECT,
     "lower --connections, or raise the limit with ALTER DATABASE ... CONNECTION LIMIT"},
    {"53300", "slots are reserved", SQLSTATE_RECONNECT,
     "lower --connections, raise the server's max_connections, or reserve fewer of them"},
    {"53300", "too many clients", SQLSTATE_RECONNECT,
     "lower --connections, or raise the server's max_connections"},
};

// Errors with which a healthy server or pooler ends a session because of its own configuration.
static const struct dismissal {
    const char *sqlstate;
    const char *words;
    enum db_dismissal kind;
    const char *remedy;
} dismissals[] = {
    {"57P05", "", DB_DISMISSED_IDLE, "raise idle_session_timeout, or lower --connections"},
    {"08P01", "client_idle_timeout", DB_DISMISSED_IDLE,
     "raise the pooler's client_idle_timeout, or lower --connections"},
    {"08P01", "not allowed in statement pooling mode", DB_DISMISSED_FOR_STATEMENT,
     "set the pooler's pool_mode to transaction"},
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
    error->dismissal = DB_NOT_DISMISSED;
    error->sqlstate[0] = error->withheld[0] = '\0';
    return error_set(&error->error, "%s", text_make_printable(line, false));
}

struct error db_error_for_terminal(const struct db_error *error)
{
    struct error whole = error->error;
    if (error->withheld[0])
        error_set(&whole, "%s. In full: %s", error->error.message, error->withheld);
    return whole;
}

bool db_met_conflict(const struct db_error *error)
{
    return sqlstate_meaning(error->sqlstate).action == SQLSTATE_RETRY;
}

// Recognises a known race in PostgreSQL, which is safe to retry. It happens when an update of a row
// that is locked by a foreign key meets an earlier updater that has aborted but still counts as
// running. The server raises the error before it changes the row, and never translates its text.
// Other internal errors (XX000) are not retried, because they may mean corruption.
static bool is_multixact_race(const PGresult *result)
{
    return strcmp(error_field(result, PG_DIAG_SQLSTATE), "XX000") == 0 &&
           strstr(error_field(result, PG_DIAG_MESSAGE_PRIMARY),
                  "new multixact has more than one updating member");
}

static bool is_fatal(const PGresult *result)
{
    const char *severity = error_field(result, PG_DIAG_SEVERITY_NONLOCALIZED);
    if (!*severity)
        severity = error_field(result, PG_DIAG_SEVERITY);
    return strcmp(severity, "FATAL") == 0 || strcmp(severity, "PANIC") == 0;
}

// Returns the entry of `dismissals` that matches the error, or NULL.
static const struct dismissal *find_dismissal(const PGresult *result)
{
    for (size_t i = 0; is_fatal(result) && i < ARRAY_LENGTH(dismissals); i++) {
        if (strcmp(error_field(result, PG_DIAG_SQLSTATE), dismissals[i].sqlstate) == 0 &&
            strstr(error_field(result, PG_DIAG_MESSAGE_PRIMARY), dismissals[i].words))
            return &dismissals[i];
    }
    return NULL;
}

static struct sqlstate_meaning meaning_of_result(const PGresult *result)
{
    if (is_fatal(result))
        return (struct sqlstate_meaning){.action = SQLSTATE_RECONNECT};
    if (is_multixact_race(result))
        return (struct sqlstate_meaning){.action = SQLSTATE_RETRY};
    return sqlstate_meaning(error_field(result, PG_DIAG_SQLSTATE));
}

bool classify_farewell(struct db_error *error, const PGresult *notice)
{
    if (!is_fatal(notice))
        return false;
    classify_result(error, notice);
    return true;
}

bool classify_ends_session(const PGresult *result)
{
    return PQresultStatus(result) == PGRES_FATAL_ERROR &&
           meaning_of_result(result).action == SQLSTATE_RECONNECT;
}

// Returns the error's whole message, with its detail and a remedy. The caller frees the text.
static char *in_full(const PGresult *result, const char *own_remedy)
{
    const char *cause = error_field(result, PG_DIAG_MESSAGE_PRIMARY);
    if (!*cause)
        cause = PQresultErrorMessage(result);
    const char *detail = error_field(result, PG_DIAG_MESSAGE_DETAIL);
    const char *remedy = own_remedy ? own_remedy : error_field(result, PG_DIAG_MESSAGE_HINT);
    return text_format("%.*s%s%s%s%s%s", (int)strcspn(cause, "\n"), cause, *detail ? " (" : "",
                       detail, *detail ? ")" : "", *remedy ? "; " : "", remedy);
}

// Returns the error's message without anything that might quote the user's data. The caller frees
// the text.
static char *without_values(const PGresult *result, const char *own_remedy, const char *user_sql)
{
    if (storable_is_whole(result, user_sql))
        return in_full(result, own_remedy);
    if (storable_is_nothing(result))
        return text_format("a function raised an error");
    const char *cause = error_field(result, PG_DIAG_MESSAGE_PRIMARY);
    size_t length = MIN(storable_length(result, cause, user_sql), strcspn(cause, "\n"));
    const char *remedy = own_remedy ? own_remedy : error_field(result, PG_DIAG_MESSAGE_HINT);
    bool has_remedy = *remedy && (own_remedy || !remedy[storable_length(result, remedy, user_sql)]);
    return text_format("%.*s%s%s%s", (int)length, cause, cause[length] ? "..." : "",
                       has_remedy ? "; " : "", has_remedy ? remedy : "");
}

// Fills `error` from the server's error. `user_sql` is the statement as written in the user's
// script, or NULL for one of our own.
static void describe_as(struct db_error *error, const PGresult *result, enum db_failure kind,
                        const char *own_remedy, const char *user_sql)
{
    const struct dismissal *dismissal = find_dismissal(result);
    if (dismissal)
        own_remedy = dismissal->remedy;
    char *whole = in_full(result, own_remedy);
    char *kept = without_values(result, own_remedy, user_sql);
    classify_as(error, kind, "%s%s", kind == DB_LOST ? "lost the connection: " : "", kept);
    text_copy(error->sqlstate, sizeof(error->sqlstate), error_field(result, PG_DIAG_SQLSTATE));
    error->dismissal = dismissal ? dismissal->kind : DB_NOT_DISMISSED;
    if (strcmp(whole, kept) != 0)
        text_copy(error->withheld, sizeof error->withheld, text_make_printable(whole, false));
    free(kept);
    free(whole);
}

// Messages which show that Citus lost its connection to a worker. The SQLSTATE is not enough: Citus
// uses XX000 if that happens during a commit, and 58030 while it is sending rows. The texts come
// from Citus or from the libpq that it uses.
static const char *const lost_worker_words[] = {
    "could not commit transaction for shard",
    "could not commit transaction on any active node",
    "failure on connection marked as essential",
    "failed to COPY to shard",
    "failed to complete COPY on",
    "server closed the connection unexpectedly",
    "SSL SYSCALL error",
    "SSL connection has been closed unexpectedly",
    "could not receive data from server",
    "could not send data to server",
    "no connection to the server",
    NULL,
};

// Messages which show that Citus never opened the connection to a worker. It uses the same
// SQLSTATE, 08006, for a connection that broke later.
static const char *const unreached_words[] = {
    "Connection refused",
    "Network is unreachable",
    "could not translate host name",
    "could not establish any connections",
    "the database system is", // starting up, shutting down, in recovery mode, ...
    "too many clients",
    NULL,
};

static bool says_any(const PGresult *result, const char *const *words)
{
    while (*words && !strstr(error_field(result, PG_DIAG_MESSAGE_PRIMARY), *words))
        words++;
    return *words != NULL;
}

enum remote_failure classify_remote_failure(struct db_error *error, const PGresult *result)
{
    const char *sqlstate = error_field(result, PG_DIAG_SQLSTATE);
    bool has_vague_code = strcmp(sqlstate, "XX000") == 0 || strcmp(sqlstate, "58030") == 0;
    bool is_remote = sqlstate_meaning(sqlstate).may_be_remote ||
                     (has_vague_code && says_any(result, lost_worker_words));
    if (!is_remote || is_fatal(result))
        return REMOTE_NONE;
    describe_as(error, result, DB_UNREACHABLE, NULL, NULL);
    return says_any(result, unreached_words) ? REMOTE_UNREACHED : REMOTE_INTERRUPTED;
}

void classify_result(struct db_error *error, const PGresult *result)
{
    struct sqlstate_meaning meaning = meaning_of_result(result);
    describe_as(error, result, failures[meaning.action], meaning.remedy, NULL);
}

// Returns the remedy for a script's prepared statement that is missing or already exists. The usual
// remedy, --no-prepare, would contradict --protocol prepared. If the statement's name lacks our
// prefix, it comes from the script's own PREPARE or EXECUTE, and we have no remedy.
static const char *remedy_for_prepared(const PGresult *result)
{
    return strstr(error_field(result, PG_DIAG_MESSAGE_PRIMARY), USER_STATEMENT_PREFIX)
               ? SQLSTATE_POOLER_REMEDY "use --protocol extended"
               : NULL;
}

void classify_user_result(struct db_error *error, const PGresult *result, const char *user_sql)
{
    struct sqlstate_meaning meaning = meaning_of_result(result);
    const char *sqlstate = error_field(result, PG_DIAG_SQLSTATE);
    bool is_lost = is_fatal(result) || !*sqlstate || strcmp(sqlstate, COMPLETION_UNKNOWN) == 0;
    if (!is_lost && meaning.action != SQLSTATE_RETRY)
        meaning.action = SQLSTATE_FAIL;
    if (strcmp(sqlstate, "26000") == 0 || strcmp(sqlstate, "42P05") == 0)
        meaning.remedy = remedy_for_prepared(result);
    describe_as(error, result, failures[meaning.action], meaning.remedy, user_sql);
}

static struct sqlstate_meaning meaning_of_refusal(const char *sqlstate, const char *words)
{
    for (size_t i = 0; i < ARRAY_LENGTH(refusals); i++) {
        if (strcmp(sqlstate, refusals[i].sqlstate) == 0 && strstr(words, refusals[i].words))
            return (struct sqlstate_meaning){refusals[i].action, .remedy = refusals[i].remedy};
    }
    return sqlstate_meaning_at_login(sqlstate);
}

// If libpq tried only one address, removes the "connection to server ... failed: " from its
// message. The caller names that address anyway.
static const char *without_lone_address(const char *message)
{
    const char *end = strstr(message, " failed: ");
    bool is_lone = end && end < strchrnul(message, '\n') && !strstr(end, "\nconnection to server");
    return is_lone ? end + strlen(" failed: ") : message;
}

// libpq's message has one line for each attempt: for each address, with TLS and without. In every
// language, a server's error has the form "SEVERITY:  CODE: text", its other fields have the form
// "LABEL:  text", and libpq's own hints start with a tab.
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
    if (phase == LOGIN_NO_PASSWORD) // this overrides the server's answer to any earlier attempt
        meaning = phase_meanings[phase];
    if (!*sqlstate && strstr(message, strerror(EMFILE)))
        meaning = out_of_descriptors;
    classify_as(error, failures[meaning.action], "%.700s%s%s", causes.bytes,
                meaning.remedy ? "; " : "", meaning.remedy ? meaning.remedy : "");
    text_copy(error->sqlstate, sizeof(error->sqlstate), sqlstate);
    free(causes.bytes);
    free(lines);
}
