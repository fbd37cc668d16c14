// Follows each session of a log, and finds where its transactions begin and end.
#include "controller/capture/capture.h"

#include "controller/capture/custom_settings.h"
#include "controller/capture/groups.h"
#include "controller/capture/savepoints.h"
#include "controller/capture/set_statements.h"
#include "script.pb-c.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MOST_SESSIONS = 30000,
    MOST_SESSION_BYTES = 32 << 20, // the memory for the open transactions of all sessions
    LONGEST_TRANSACTION_BYTES = 4 << 20,
    STATEMENTS_IN_DOUBT = 200,
    SMALL_BUFFER_BYTES = 256,
    LARGE_BUFFER_BYTES = 16 << 10,
};

struct session {
    char id[32];
    TAILQ_ENTRY(session) in_order;
    struct capture *capture;
    // The group for the session's database, role and settings. It is NULL if there was no room for
    // another group.
    struct capture_group *group;
    uint64_t line_number; // the line number of its latest entry, or 0 if the log has none
    uint64_t virtual_xid;
    int64_t second; // the latest second in which the session was active
    // The log may have begun inside a transaction. That shows only once a BEGIN or a COMMIT comes,
    // so the session's first statements are held back until then.
    bool is_in_doubt;
    bool is_in_block; // between BEGIN and its COMMIT or ROLLBACK
    // The transaction is one message of several statements, and the log shows no BEGIN for it.
    bool is_block_implied;
    bool has_failed;
    bool is_rolled_back;
    bool is_chaining;       // The transaction ends with AND CHAIN, which begins the next one.
    bool is_ending;         // The transaction's COMMIT was logged before it ran, and may yet fail.
    enum omission omission; // why the open transaction is left out, or KEPT
    // The session's group at BEGIN. A rollback restores it, and with it the session's settings.
    struct capture_group *group_at_begin;
    struct savepoints savepoints;
    struct custom_settings custom;
    // The latest statement, if it made custom settings outside a transaction. It may yet turn out
    // to have failed, so it joins `custom` only when the next statement comes.
    const struct statement *pending_setting;
    struct text pending_values;
    // log_statement logs a statement before it runs, so an error or a duration may follow. These
    // two identify that statement. The length is 0 if none is running.
    uint64_t running_hash;
    size_t running_length;
    // These are needed if the latest statement turns out to have failed: the session's group before
    // that statement, and whether the statement was stored in `executed` or already counted as left
    // out.
    struct capture_group *earlier_group;
    bool is_latest_held, is_latest_omitted;
    // The statements that are held until their transaction ends, and their values.
    size_t count;
    struct executed *executed;
    struct text values;
    // The open transaction's statements that were not stored, because the transaction is left out.
    uint64_t dropped;
    size_t counted_bytes; // how much this session has added to capture->session_bytes
};

static int by_id(const void *left, const void *right)
{
    return strcmp(left, right);
}

static size_t end_of_values(const struct session *session, size_t count)
{
    return count < session->count ? session->executed[count].values_start : session->values.length;
}

// Whether a later ROLLBACK TO names a savepoint from before the stored statement at `index`.
static bool is_undone(const struct session *session, size_t index)
{
    uint32_t outermost_later = UINT32_MAX;
    for (size_t i = index + 1; i < session->count; i++) {
        enum statement_kind kind = session->executed[i].statement->kind;
        uint32_t depth = session->executed[i].savepoint_depth;
        if (kind == STATEMENT_ROLLBACK_TO && depth < outermost_later)
            return true;
        if (kind == STATEMENT_SAVEPOINT && depth < outermost_later)
            outermost_later = depth;
    }
    return false;
}

// Call this after a commit. The custom settings that the transaction made stay with the session.
static void update_custom_settings(struct session *session)
{
    for (size_t i = 0; i < session->count; i++) {
        const struct executed *each = &session->executed[i];
        size_t bytes = end_of_values(session, i + 1) - each->values_start;
        const char *values = bytes > 0 ? session->values.bytes + each->values_start : "";
        if (each->statement->setting_count > 0 && !is_undone(session, i))
            custom_settings_put(&session->custom, each->statement, values, bytes);
    }
}

// A chained transaction inherits the isolation level of the one before it, so it gets the same
// BEGIN. Returns NULL if the log lacks that BEGIN, or SET TRANSACTION has overridden it.
static const struct statement *find_begin_to_repeat(const struct session *session)
{
    if (session->count == 0 || session->executed[0].statement->kind != STATEMENT_BEGIN)
        return NULL;
    for (size_t i = 1; i < session->count; i++)
        if (!strncasecmp(session->executed[i].statement->wording, "SET TRANSACTION",
                         strlen("SET TRANSACTION")))
            return NULL;
    return session->executed[0].statement;
}

static void open_chained_block(struct session *session, const struct statement *begin);

// Passes the session's stored statements on to capture_add_transaction, or counts them as left out.
// Outside BEGIN and COMMIT, each statement is a transaction of its own.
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
            custom_settings_add_transaction(&session->custom, capture, session->group,
                                            session->executed + i, each, session->values.bytes,
                                            end_of_values(session, i + each));
    }
    if (!session->has_failed && !session->is_rolled_back)
        update_custom_settings(session);
    const struct statement *next_begin =
        session->is_chaining ? find_begin_to_repeat(session) : NULL;
    if (session->count * sizeof *session->executed > SMALL_BUFFER_BYTES) {
        free(session->executed);
        session->executed = NULL;
    }
    if (session->group) {
        session->group->failed += session->has_failed;
        session->group->transactions +=
            omission != KEPT || session->is_in_block ? 1 : session->count;
    }
    if (session->is_in_block && (session->has_failed || session->is_rolled_back))
        session->group = session->group_at_begin;
    free(session->savepoints.items);
    session->savepoints = (struct savepoints){0};
    session->is_rolled_back = false;
    session->count = session->dropped = session->values.length = 0;
    session->is_in_block = session->is_block_implied = session->has_failed = session->is_ending =
        false;
    session->omission = KEPT;
    if (session->values.capacity > LARGE_BUFFER_BYTES) {
        free(session->values.bytes);
        session->values = (struct text){0};
    }
    if (session->is_chaining)
        open_chained_block(session, next_begin);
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
    free(session->savepoints.items);
    free(session->pending_values.bytes);
    custom_settings_clear(&session->custom);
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
    // If the log identifies sessions only by process id, a later session may have the same id.
    // Another user or database reveals that.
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
        session->group = groups_find(capture, entry->fields[FIELD_DATABASE].bytes,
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
    session->executed[session->count++] =
        (struct executed){statement, .values_start = values_start};
    session->is_latest_held = true;
}

static void open_block(struct session *session)
{
    if (!session->is_in_block)
        session->group_at_begin = session->group;
    session->is_in_block = true;
    session->is_in_doubt = session->is_block_implied = false;
}

static void open_chained_block(struct session *session, const struct statement *begin)
{
    session->is_chaining = false;
    open_block(session);
    if (!begin) {
        session->omission = OMITTED_OTHER;
        return;
    }
    session->capture->statements++;
    hold(session, begin, 0, KEPT);
}

// Updates the session's savepoints for a SAVEPOINT, RELEASE or ROLLBACK TO. Call it after hold()
// has been given that statement.
static void follow_savepoints(struct session *session, enum statement_kind kind, const char *text)
{
    struct savepoints *savepoints = &session->savepoints;
    uint32_t depth = kind == STATEMENT_SAVEPOINT
                         ? savepoints_add(savepoints, text, session->count - 1, session->group)
                         : savepoints_find(savepoints, text);
    if (depth == 0)
        return;
    if (session->is_latest_held) {
        session->executed[session->count - 1].savepoint_depth = depth;
        savepoints_name(savepoints, depth, &session->capture->cache, session->executed,
                        session->count);
    }
    if (kind == STATEMENT_ROLLBACK_TO)
        session->group = savepoints->items[depth - 1].group;
    savepoints->count = depth - (kind == STATEMENT_RELEASE);
}

static void take_statement(struct session *session, const char *text, uint64_t hash,
                           const char *detail);

// `changes` is the wording of a STATEMENT_SETTING, or empty.
static void change_settings(struct session *session, const char *changes)
{
    end_held(session);
    session->group = groups_apply_settings(session->capture, session->group, changes);
    if (*changes == '=')
        custom_settings_clear(&session->custom);
    session->capture->session_commands++;
}

// Takes a statement that has a `setting_count`, and whose values are in `session->values` from
// `start` on. The statements stored before a setting are passed on first, because they ran without
// it.
static void take_set_config(struct session *session, const struct statement *statement,
                            size_t start)
{
    size_t bytes = session->values.length - start;
    const char *values = bytes > 0 ? session->values.bytes + start : "";
    char *changes = set_statements_built_in_changes(statement, values),
         *names = set_statements_lasting_names(statement, values);
    if (changes) {
        session->values.length = start;
        change_settings(session, changes);
    } else if (names && !session->is_in_block) {
        session->pending_setting = statement;
        session->pending_values.length = 0;
        text_add_bytes(&session->pending_values, values, bytes);
        session->values.length = start;
        change_settings(session, "");
    } else {
        hold(session, statement, start, KEPT);
    }
    free(changes);
    free(names);
}

static void confirm_pending_setting(struct session *session)
{
    if (session->pending_setting)
        custom_settings_put(&session->custom, session->pending_setting,
                            session->pending_values.bytes, session->pending_values.length);
    session->pending_setting = NULL;
}

// Processes a statement that has no log entry of its own: one of several in a message, or an
// implied BEGIN or COMMIT.
static void take_made_up(struct session *session, const char *text)
{
    session->capture->statements++;
    take_statement(session, text, statement_cache_hash(text), "");
}

// The server runs the statements of one message as one transaction, unless they include BEGIN or
// COMMIT. A script sends them one by one, so it needs those two written out.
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
    } else {
        // The message had only session commands such as SET, so drop the implied BEGIN.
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
    confirm_pending_setting(session);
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
        change_settings(session, statement->wording);
        return;
    case STATEMENT_BEGIN:
        if (session->is_block_implied && session->count == 1) {
            capture->statements--;
            session->count = 0;
        }
        end_held(session);
        open_block(session);
        hold(session, statement, session->values.length, omission);
        return;
    case STATEMENT_COMMIT:
    case STATEMENT_ROLLBACK:
        if (!session->is_in_block)
            session->omission = OMITTED_CUT;
        open_block(session);
        session->is_rolled_back = statement->kind == STATEMENT_ROLLBACK;
        session->is_chaining = statement->chains;
        // Drop AND CHAIN, because a script must not end inside a transaction.
        if (statement->chains) {
            const char *plain = session->is_rolled_back ? "ROLLBACK" : "COMMIT";
            statement = statement_cache_find(&capture->cache, plain, statement_cache_hash(plain),
                                             "", &session->values, &omission);
        }
        hold(session, statement, start, omission);
        session->is_ending = true;
        if (session->running_length == 0)
            end_transaction(session);
        return;
    case STATEMENT_SAVEPOINT:
    case STATEMENT_RELEASE:
    case STATEMENT_ROLLBACK_TO:
        session->has_failed &= statement->kind != STATEMENT_ROLLBACK_TO;
        hold(session, statement, start, omission);
        if (session->is_in_block)
            follow_savepoints(session, statement->kind, text);
        return;
    case STATEMENT_WORK:
        if (statement->setting_count > 0 && omission == KEPT)
            take_set_config(session, statement, start);
        else
            hold(session, statement, start, omission);
    }
}

// Removes the statement that failed, so that a transaction that recovers with a savepoint can be
// kept.
static void take_error(struct session *session, const struct text *query)
{
    // Ignore the errors of a process that has logged no statement, such as an autovacuum worker.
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
    if (was_running) {
        session->group = session->earlier_group;
        session->pending_setting = NULL;
    } else {
        end_committed(session);
    }
    if (was_logged)
        session->values.length = session->executed[--session->count].values_start;
    end_held(session);
    session->has_failed = true;
    session->is_chaining = false; // A COMMIT that fails begins no further transaction.
    session->capture->omitted[OMITTED_FAILED].statements += was_logged;
    const char *word = query->bytes + strspn(query->bytes, " \t\n");
    if (!session->is_in_block || session->is_ending ||
        !strncasecmp(word, "COMMIT", strlen("COMMIT")) || !strncasecmp(word, "END", strlen("END")))
        end_transaction(session);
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
    // A statement that is logged after its commit has no virtual transaction id. How many ids it
    // used is then unknown, so forget the previous id and do not compare the next one with it.
    if (xid > 0 || !session->is_in_block)
        session->virtual_xid = xid;
}

// Counts the group's protocols and active sessions. Session commands such as SET do not count,
// since a session passes through groups that never get a transaction while it makes its settings.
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

// Returns the SQL of a message that reports a statement's execution. Returns NULL for any other,
// such as one about parsing or about a further fetch from a portal.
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

// Ends a session that has disconnected. If its entries have line numbers, it is kept while there is
// room, so that a later file that repeats those lines is recognised. It then moves to the front of
// `by_activity`, to be forgotten first.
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
    // The shortest duration tells whether only slow statements were logged. Once a fast one has
    // been seen, the durations need not be parsed any more.
    if (!duration)
        capture->untimed_statements++;
    else if (capture->statements == 0 || capture->shortest_ms > 0.1)
        capture->shortest_ms =
            fmin(capture->statements ? capture->shortest_ms : INFINITY, strtod(duration, NULL));
    double at_s =
        log_clock_read_s(&capture->clock, capture->last_s, entry->fields[FIELD_TIME].bytes);
    uint64_t earlier_work = capture->statements - capture->session_commands;
    note_activity(session, entry, at_s);
    // A pending ROLLBACK may change the session's group, so finish it first.
    end_committed(session);
    session->earlier_group = session->group;
    take_statement(session, text, hash, entry->fields[FIELD_DETAIL].bytes);
    if (capture->statements - capture->session_commands > earlier_work)
        note_work(session, at_s, protocol);
    size_t bytes = session->values.capacity + session->pending_values.capacity +
                   session->custom.bytes + session->count * sizeof *session->executed +
                   session->savepoints.count * sizeof *session->savepoints.items;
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
