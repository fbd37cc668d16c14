// Follows each session of a log, and finds where its transactions begin and end.
#include "controller/capture/capture.h"

#include "script.pb-c.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

enum {
    MOST_SESSIONS = 30000,
    MOST_SESSION_BYTES = 32 << 20, // of all their open transactions
    MOST_GROUPS = 10000,
    LONGEST_TRANSACTION_STATEMENTS = 2000,
    LONGEST_TRANSACTION_BYTES = 4 << 20,
    STATEMENTS_IN_DOUBT = 200,
    SMALL_BUFFER_BYTES = 256,
    LARGE_BUFFER_BYTES = 16 << 10,
};

struct session {
    char id[32];
    TAILQ_ENTRY(session) in_order;
    struct capture *capture;
    struct capture_group *group;
    uint64_t line_number;
    uint64_t virtual_xid;
    int64_t second;
    // The log may have begun inside a transaction. That shows only once a BEGIN or a COMMIT comes.
    bool is_in_doubt;
    bool is_in_block;
    bool is_block_implied; // by a message of several statements
    bool has_failed;
    bool is_ending; // Its COMMIT was logged before it ran, and may yet fail.
    enum omission omission;
    // Of the latest statement, if it was logged before it ran; otherwise the length is 0.
    uint64_t running_hash;
    size_t running_length;
    // What an error in the latest statement has to take back, or must not count again.
    struct capture_group *earlier_group;
    bool is_latest_held, is_latest_omitted;
    size_t count;
    uint64_t dropped; // statements of the open transaction that `executed` lacks
    struct executed *executed;
    struct text values;
    size_t counted_bytes;
};

static int by_id(const void *left, const void *right)
{
    return strcmp(left, right);
}

static int by_identity(const void *left, const void *right)
{
    const struct capture_group *a = left, *b = right;
    int order = strcmp(a->database, b->database);
    order = order ? order : strcmp(a->role, b->role);
    return order ? order : strcmp(a->settings, b->settings);
}

// NULL once there are too many.
static struct capture_group *find_group(struct capture *capture, const char *database,
                                        const char *role, const char *settings)
{
    struct capture_group wanted = {database, role, .settings = settings};
    struct capture_group **known = tfind(&wanted, &capture->groups, by_identity);
    if (known || capture->group_count == MOST_GROUPS ||
        strlen(database) + strlen(role) + strlen(settings) > 2000)
        return known ? *known : NULL;
    struct arena *arena = &capture->arena;
    wanted = (struct capture_group){arena_text(arena, database), arena_text(arena, role),
                                    .settings = arena_text(arena, settings)};
    capture->group_count++;
    return *(struct capture_group **)memory_check(
        tsearch(arena_copy(arena, &wanted, sizeof wanted), &capture->groups, by_identity));
}

static void apply_settings(struct session *session, const char *changes)
{
    for (const char *end; session->group && (end = strchr(changes, '\n')); changes = end + 1) {
        size_t name_length = strcspn(changes, "=") + 1;
        bool is_added = changes + name_length == end;
        struct text lines = {0};
        text_add_bytes(&lines, "", 0);
        for (const char *line = *changes == '=' ? "" : session->group->settings;;
             line = strchr(line, '\n') + 1) {
            int order = *line ? strncasecmp(line, changes, name_length) : 1;
            if (order >= 0 && !is_added)
                text_add_bytes(&lines, changes, (size_t)(end - changes) + 1);
            is_added |= order >= 0;
            if (!*line)
                break;
            text_add_bytes(&lines, line, order == 0 ? 0 : strcspn(line, "\n") + 1);
        }
        session->group = find_group(session->capture, session->group->database,
                                    session->group->role, lines.bytes);
        free(lines.bytes);
    }
}

// Outside a block, each statement that is held is a transaction of its own.
static void end_transaction(struct session *session)
{
    struct capture *capture = session->capture;
    enum omission omission = session->has_failed ? OMITTED_FAILED
                             : !session->group   ? OMITTED_RARE
                                                 : session->omission;
    size_t each = session->is_in_block ? session->count : 1;
    if (omission != KEPT) {
        capture_omit(capture, omission,
                     (struct capture_count){1, session->count + session->dropped});
    } else {
        for (size_t i = 0; i < session->count; i += each)
            capture_add_transaction(
                capture, session->group, session->executed + i, each, session->values.bytes,
                i + each < session->count ? session->executed[i + each].values_start
                                          : session->values.length);
    }
    if (session->count * sizeof *session->executed > SMALL_BUFFER_BYTES) {
        free(session->executed);
        session->executed = NULL;
    }
    if (session->group) {
        session->group->failed += session->has_failed;
        session->group->transactions +=
            omission != KEPT || session->is_in_block ? 1 : session->count;
    }
    session->count = session->dropped = session->values.length = 0;
    session->is_in_block = session->is_block_implied = session->has_failed = session->is_ending =
        false;
    session->omission = KEPT;
    if (session->values.capacity > LARGE_BUFFER_BYTES) {
        free(session->values.bytes);
        session->values = (struct text){0};
    }
}

static void end_held(struct session *session)
{
    if (!session->is_in_block && session->count > 0)
        end_transaction(session);
}

static void end_committed(struct session *session)
{
    if (session->is_ending)
        end_transaction(session);
}

static void end_session(struct session *session)
{
    struct capture *capture = session->capture;
    end_committed(session);
    if (session->is_in_block) {
        session->omission = OMITTED_CUT;
        end_transaction(session);
    }
    end_held(session);
    tdelete(session, &capture->sessions, by_id);
    TAILQ_REMOVE(&capture->by_activity, session, in_order);
    capture->session_count--;
    capture->session_bytes -= session->counted_bytes;
    free(session->executed);
    free(session->values.bytes);
    free(session);
}

void capture_end_sessions(struct capture *capture)
{
    for (struct session *session = TAILQ_FIRST(&capture->by_activity), *next; session;
         session = next) {
        next = TAILQ_NEXT(session, in_order);
        end_session(session);
    }
}

static struct session *find_session(struct capture *capture, const struct log_entry *entry)
{
    if (capture->session_count == 0)
        TAILQ_INIT(&capture->by_activity);
    else if (capture->session_count >= MOST_SESSIONS || capture->session_bytes > MOST_SESSION_BYTES)
        end_session(TAILQ_FIRST(&capture->by_activity));
    const char *id = entry->fields[FIELD_SESSION].bytes;
    struct session **known = tfind(id, &capture->sessions, by_id), *session = known ? *known : NULL;
    // A later session may get the same process id.
    if (session && session->group && !strchr(id, '.') &&
        entry->fields[FIELD_USER].length + entry->fields[FIELD_DATABASE].length > 0 &&
        (strcmp(session->group->database, entry->fields[FIELD_DATABASE].bytes) != 0 ||
         strcmp(session->group->role, entry->fields[FIELD_USER].bytes) != 0)) {
        end_session(session);
        session = NULL;
    }
    if (session) {
        TAILQ_REMOVE(&capture->by_activity, session, in_order);
    } else {
        session = memory_new(1, sizeof *session);
        text_copy(session->id, sizeof session->id, id);
        session->capture = capture;
        session->is_in_doubt = true;
        session->group = find_group(capture, entry->fields[FIELD_DATABASE].bytes,
                                    entry->fields[FIELD_USER].bytes, "");
        memory_check(tsearch(session, &capture->sessions, by_id));
        capture->session_count++;
    }
    TAILQ_INSERT_TAIL(&capture->by_activity, session, in_order);
    return session;
}

static void hold(struct session *session, const struct statement *statement, size_t values_start,
                 enum omission omission)
{
    if (!session->is_in_block && omission != KEPT) {
        session->values.length = values_start;
        capture_omit(session->capture, omission, (struct capture_count){1, 1});
        session->is_latest_omitted = true;
        return;
    }
    if (session->count == LONGEST_TRANSACTION_STATEMENTS ||
        session->values.length > LONGEST_TRANSACTION_BYTES)
        omission = OMITTED_LONG;
    session->omission = session->omission == KEPT ? omission : session->omission;
    if (session->omission != KEPT && session->is_in_block) {
        session->values.length = values_start;
        session->dropped++;
        return;
    }
    if ((session->count & (session->count - 1)) == 0 && (session->count > 8 || !session->executed))
        session->executed =
            memory_resize(session->executed, 2 * session->count + 16, sizeof *session->executed);
    session->executed[session->count++] = (struct executed){statement, values_start};
    session->is_latest_held = true;
}

static void take_statement(struct session *session, const char *text, uint64_t hash,
                           const char *detail);

static void take_made_up(struct session *session, const char *text)
{
    session->capture->statements++;
    take_statement(session, text, statement_cache_hash(text), "");
}

// The statements of one message are one transaction, unless they say otherwise.
static void take_part(void *context, const char *text, bool is_last)
{
    struct session *session = context;
    end_committed(session);
    if (!session->is_in_block) {
        take_made_up(session, "BEGIN");
        session->is_block_implied = true;
    }
    take_made_up(session, text);
    if (!is_last || !session->is_block_implied)
        return;
    if (session->count + session->dropped > 1) {
        take_made_up(session, "COMMIT");
    } else { // It had only session commands.
        session->capture->statements--;
        session->count = session->dropped = 0;
        session->is_in_block = session->is_block_implied = false;
        session->omission = KEPT;
    }
}

static void take_statement(struct session *session, const char *text, uint64_t hash,
                           const char *detail)
{
    struct capture *capture = session->capture;
    end_committed(session);
    session->is_latest_held = session->is_latest_omitted = false;
    session->is_in_doubt &=
        session->count < STATEMENTS_IN_DOUBT && session->values.length < LARGE_BUFFER_BYTES;
    if (!session->is_in_doubt)
        end_held(session);
    size_t start = session->values.length;
    enum omission omission = KEPT;
    const struct statement *statement =
        statement_cache_find(&capture->cache, text, hash, detail, &session->values, &omission);
    omission = statement->omission != KEPT ? statement->omission : omission;
    if (omission == KEPT && capture->only_reads && !statement->only_reads)
        omission = OMITTED_WRITING;
    switch (statement->kind) {
    case STATEMENT_SEVERAL:
        capture->statements--;
        statement_split(text, take_part, session);
        return;
    case STATEMENT_SETTING:
    case STATEMENT_IGNORED:
        end_held(session);
        apply_settings(session, statement->wording);
        capture->session_commands++;
        return;
    case STATEMENT_BEGIN:
        if (session->is_block_implied && session->count == 1) {
            capture->statements--;
            session->count = 0;
        }
        end_held(session);
        session->is_in_block = true;
        session->is_in_doubt = session->is_block_implied = false;
        hold(session, statement, session->values.length, omission);
        return;
    case STATEMENT_END:
        if (!session->is_in_block)
            session->omission = OMITTED_CUT;
        session->is_in_block = true;
        session->is_in_doubt = session->is_block_implied = false;
        hold(session, statement, start, omission);
        session->is_ending = true;
        if (session->running_length == 0)
            end_transaction(session);
        return;
    default:
        session->has_failed &= statement->kind != STATEMENT_ROLLBACK_TO;
        hold(session, statement, start, omission);
    }
}

// The statement that failed is taken back, so that a transaction that recovers can be kept.
static void take_error(struct session *session, const struct text *query)
{
    // A process such as autovacuum's has no transactions in the log.
    if (query->length == 0 && !session->earlier_group)
        return;
    bool was_running =
        session->running_length > 0 &&
        (query->length == 0 || (query->length == session->running_length &&
                                statement_cache_hash(query->bytes) == session->running_hash));
    bool was_logged = was_running && session->is_latest_held;
    session->running_length = 0;
    if (was_running && session->is_latest_omitted)
        return;
    if (was_running)
        session->group = session->earlier_group;
    else
        end_committed(session);
    if (was_logged)
        session->values.length = session->executed[--session->count].values_start;
    end_held(session);
    session->has_failed = true;
    session->capture->omitted[OMITTED_FAILED].statements += was_logged;
    const char *word = query->bytes + strspn(query->bytes, " \t\n");
    if (!session->is_in_block || session->is_ending ||
        !strncasecmp(word, "COMMIT", strlen("COMMIT")) || !strncasecmp(word, "END", strlen("END")))
        end_transaction(session);
}

static double read_time_s(struct capture *capture, const char *text)
{
    size_t length = sizeof capture->time_text - 1;
    if (strnlen(text, length) < length || text[4] != '-')
        return strtod(text, NULL);
    if (strncmp(text, capture->time_text, length) != 0) {
        struct tm time = {0};
        memcpy(capture->time_text, text, length);
        capture->unix_s =
            strptime(text, "%Y-%m-%d %H:%M:%S", &time) ? timegm(&time) : capture->unix_s;
    }
    return (double)capture->unix_s +
           (text[length] == '.' ? (double)strtol(text + length + 1, NULL, 10) / 1000 : 0);
}

static void note_activity(struct session *session, const struct log_entry *entry, double at_s)
{
    struct capture *capture = session->capture;
    capture->first_s = capture->first_s == 0 || at_s < capture->first_s ? at_s : capture->first_s;
    capture->last_s = at_s > capture->last_s ? at_s : capture->last_s;
    capture->statements++;
    const char *slash = strchr(entry->fields[FIELD_VIRTUAL_XID].bytes, '/');
    uint64_t xid = slash ? strtoull(slash + 1, NULL, 10) : 0;
    if (session->virtual_xid > 0 && xid > session->virtual_xid) {
        capture->logged_ids++;
        capture->passed_ids += xid - session->virtual_xid;
    }
    // A statement that is logged after its commit has none, so what it used up is not known.
    if (xid > 0 || !session->is_in_block)
        session->virtual_xid = xid;
}

// Not for session commands, which pass through groups that never get a transaction.
static void note_work(struct session *session, double at_s, Pb__QueryProtocol protocol)
{
    struct capture_group *group = session->group;
    int64_t second = (int64_t)fmin(fmax(at_s, 0), 1e12);
    if (!group)
        return;
    group->by_protocol[protocol]++;
    if (session->second == second)
        return;
    group->sessions_in_second = group->second == second ? group->sessions_in_second + 1 : 1;
    group->second = session->second = second;
    if (group->sessions_in_second > group->most_sessions)
        group->most_sessions = group->sessions_in_second;
}

static const char *after(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

// NULL for a message about anything else, such as a statement's parsing or a later fetch from it.
static const char *find_statement(const char *message, Pb__QueryProtocol *protocol)
{
    *protocol = PB__QUERY_PROTOCOL__SIMPLE;
    const char *name = after(message, "execute ");
    if (!name)
        return after(message, "statement: ");
    *protocol =
        after(name, "<unnamed>") ? PB__QUERY_PROTOCOL__EXTENDED : PB__QUERY_PROTOCOL__PREPARED;
    const char *colon = after(name, "fetch from ") ? NULL : strstr(name, ": ");
    return colon ? colon + 2 : NULL;
}

// While there is room, its line number is remembered for a file that overlaps.
static void take_disconnection(struct session *session)
{
    if (session->line_number == 0 || !strchr(session->id, '.')) {
        end_session(session);
        return;
    }
    end_committed(session);
    end_held(session);
    TAILQ_REMOVE(&session->capture->by_activity, session, in_order);
    TAILQ_INSERT_HEAD(&session->capture->by_activity, session, in_order);
}

static void take_message(struct session *session, const struct log_entry *entry)
{
    struct capture *capture = session->capture;
    const struct text *message = &entry->fields[FIELD_MESSAGE];
    const char *duration = after(message->bytes, "duration: "),
               *unit = duration ? strstr(duration, " ms  ") : NULL;
    Pb__QueryProtocol protocol;
    const char *text = find_statement(unit ? unit + strlen(" ms  ") : message->bytes, &protocol);
    if (!text) {
        if (after(message->bytes, "disconnection: "))
            take_disconnection(session);
        else if (duration && !unit)
            session->running_length = 0;
        return;
    }
    size_t length = (size_t)(message->bytes + message->length - text);
    uint64_t hash = statement_cache_hash(text);
    bool is_repeated =
        duration && length == session->running_length && hash == session->running_hash;
    session->running_length = duration ? 0 : length;
    session->running_hash = hash;
    if (is_repeated)
        return;
    // A log of all statements soon shows a short one, and after that the times are of no interest.
    if (!duration)
        capture->untimed_statements++;
    else if (capture->statements == 0 || capture->shortest_ms > 0.1)
        capture->shortest_ms =
            fmin(capture->statements ? capture->shortest_ms : INFINITY, strtod(duration, NULL));
    double at_s = read_time_s(capture, entry->fields[FIELD_TIME].bytes);
    uint64_t earlier_work = capture->statements - capture->session_commands;
    note_activity(session, entry, at_s);
    session->earlier_group = session->group;
    take_statement(session, text, hash, entry->fields[FIELD_DETAIL].bytes);
    if (capture->statements - capture->session_commands > earlier_work)
        note_work(session, at_s, protocol);
    size_t bytes = session->values.capacity + session->count * sizeof *session->executed;
    capture->session_bytes += bytes - session->counted_bytes;
    session->counted_bytes = bytes;
}

void capture_take_entry(void *context, const struct log_entry *entry)
{
    struct capture *capture = context;
    const char *severity = entry->fields[FIELD_SEVERITY].bytes;
    bool is_error = strcmp(severity, "ERROR") == 0;
    if ((!is_error && strcmp(severity, "LOG") != 0) ||
        entry->fields[FIELD_SESSION].length >= sizeof((struct session){0}).id ||
        (capture->only_database &&
         strcmp(capture->only_database, entry->fields[FIELD_DATABASE].bytes) != 0) ||
        after(entry->fields[FIELD_MESSAGE].bytes, "connection "))
        return;
    struct session *session = find_session(capture, entry);
    // Files that overlap hold some of a session's lines twice.
    uint64_t line_number = strtoull(entry->fields[FIELD_LINE_NUMBER].bytes, NULL, 10);
    if (line_number > 0 && line_number <= session->line_number && strchr(session->id, '.'))
        return;
    session->line_number = line_number;
    if (is_error)
        take_error(session, &entry->fields[FIELD_QUERY]);
    else
        take_message(session, entry);
}
