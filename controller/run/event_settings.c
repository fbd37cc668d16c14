#include "controller/run/event_settings.h"

#include "common/base/message.h"
#include "common/base/parse.h"
#include "common/base/text_file.h"
#include "common/script/passwords.h"
#include "common/script/sql_token.h"
#include "controller/run/group_settings.h"

#include <stdlib.h>
#include <string.h>

static const struct option_spec specs[] = {
    {.name = "event-sql",
     OPTION_FIELD(struct event_settings, sql),
     .value_name = "T:SQL",
     .is_code = true,
     .help = "run this SQL once, at time T of the measured interval, such as 30s, and report the "
             "figures before, during and after it"},
    {.name = "event-file",
     OPTION_FIELD(struct event_settings, files),
     .value_name = "T:FILE",
     .help = "like --event-sql, with the statements in a file"},
    {.name = "event-shell",
     OPTION_FIELD(struct event_settings, shell),
     .value_name = "T:COMMAND",
     .is_code = true,
     .secret = true,
     .help = "like --event-sql, with a shell command that runs on this machine; the result does "
             "not record the command"},
    {0},
};

const struct option_group event_options = {"Events", specs};

#define FIELD(field) OPTION_FIELD(struct planned_event, field)

static const struct option_spec section_specs[] = {
    {.name = "at", FIELD(at_ns), .max = MAX_PHASE_S},
    {.name = "timeout", FIELD(timeout_ns), .min = 0.001, .max = MAX_PHASE_S},
    {.name = "sql", FIELD(sql), .value_name = "SQL", .is_code = true},
    {.name = "file", FIELD(file), .value_name = "FILE", .is_beside_file = true},
    {.name = "shell", FIELD(shell), .value_name = "COMMAND", .is_code = true, .secret = true},
    {.name = "db", FIELD(db), .value_name = "DB", .secret = true},
    {0},
};

static const struct option_binding bindings[] = {
    {&(const struct option_group){"Event", section_specs}, 0}, {0}};
static const struct usage event_usage = {.name = "orderstorm run", .bindings = bindings};

static bool event_may_have(const char *name)
{
    return name != NULL;
}

static bool split_statements(struct planned_event *event, struct arena *arena, struct error *error)
{
    if (strlen(event->sql) > MAX_EVENT_SQL_BYTES)
        return error_set(error, "its SQL exceeds %s; run it with psql, from a shell event",
                         text_bytes(MAX_EVENT_SQL_BYTES).text);
    struct option_list statements = {0};
    size_t room = 1;
    for (const char *at = event->sql; (at = strchr(at, ';')); at++)
        room++;
    statements.items = arena_new(arena, room, sizeof *statements.items);
    for (const char *at = event->sql, *end; *at; at = end) {
        if (!(end = sql_statement_end(at)))
            return error_set(
                error,
                "statement %zu has a quote or a comment that is never closed, or a backslash "
                "command of psql; write plain SQL, or run psql from a shell event",
                statements.count + 1);
        struct sql_token first = sql_token_skipping_space(at);
        if (first.kind != SQL_END && !sql_token_is_symbol(&first, ';'))
            statements.items[statements.count++] = arena_format(arena, "%.*s", (int)(end - at), at);
    }
    event->statements = (char **)statements.items;
    event->statement_count = statements.count;
    return statements.count > 0 || error_set(error, "it has no SQL statement; write one");
}

static bool check_event(const struct run_settings *run, struct planned_event *event,
                        struct arena *arena, struct error *error)
{
    if ((event->sql != NULL) + (event->file != NULL) + (event->shell != NULL) != 1)
        return error_set(error, "it needs exactly one of sql, file and shell");
    if (event->at_ns >= run->duration_ns)
        return error_set(error, "it would begin at %s, but the run ends at %s; raise the duration",
                         text_duration(event->at_ns).text, text_duration(run->duration_ns).text);
    if (run->script.transactions > 0)
        return error_set(
            error,
            "a run of a number of transactions might end before it; give a duration instead");
    if (event->shell)
        return (!event->db && event->shell[0]) ||
               error_set(error, "a shell event needs a command, and has no db");
    if (run->simulated_ns > 0)
        return error_set(error, "--simulate uses no database, so it cannot run SQL; leave one out");
    char *text = event->file ? text_file_read(event->file, error) : NULL;
    if (text)
        event->sql = arena_text(arena, text);
    free(text);
    if (event->sql && sql_lacks_password(event->sql))
        return error_set(error, "its SQL has *** in place of a password, as a copy from a result "
                                "folder does; put the password back");
    return event->sql && split_statements(event, arena, error);
}

static bool add_event(struct run_settings *run, const char *name, struct planned_event event,
                      struct error *error)
{
    struct event_settings *events = &run->events;
    const Pb__Catalog *catalog = run_settings_require_scope(run).catalog;
    if (events->count == MAX_EVENTS)
        return error_set(error, "%s: a run has at most %d events; join some", event.place,
                         MAX_EVENTS);
    for (size_t i = 0; i < catalog->n_types + catalog->n_groups + events->count; i++) {
        size_t named = catalog->n_types + catalog->n_groups;
        const char *other = i < catalog->n_types ? catalog->types[i]->key
                            : i < named          ? catalog->groups[i - catalog->n_types]->key
                                                 : events->messages[i - named]->name;
        if (words_match(name, other))
            return error_set(
                error, "%s: a script, a group or another event is called \"%s\" too; rename one",
                event.place, name);
    }
    if (!check_event(run, &event, &run->arena, error))
        return error_wrap(error, "%s: event %s", event.place, name);
    Pb__Event *message = events->messages[events->count] =
        message_new(&run->arena, &pb__event__descriptor);
    message->name = (char *)name;
    message->is_shell = event.shell != NULL;
    message->has_own_database = event.db != NULL;
    events->planned[events->count++] = event;
    return true;
}

static const char *kept(struct arena *arena, const char *text)
{
    return text ? arena_text(arena, text) : NULL;
}

// An event has only one of sql, file and shell. If a variant of the settings file gives one of
// them, it replaces whichever the event had.
static void drop_replaced_action(struct planned_event *event, const struct invocation *section)
{
    for (struct given_option given = {0}; options_next_given(section, &given);) {
        const char **actions[] = {&event->sql, &event->file, &event->shell};
        static const char *const names[] = {"sql", "file", "shell"};
        bool is_action = !strcmp(given.name, "sql") || !strcmp(given.name, "file") ||
                         !strcmp(given.name, "shell");
        for (size_t i = 0; given.is_from_variant && is_action && i < ARRAY_LENGTH(names); i++)
            if (!option_stands_against(section, names[i], given.name))
                *actions[i] = NULL;
    }
}

static bool add_section(struct run_settings *run, const struct invocation *invocation, size_t index,
                        struct error *error)
{
    const struct named_section *named = &invocation->sections[index];
    struct planned_event event = {.place = named->place};
    struct invocation section = {0};
    bool is_read = section_name_check(invocation, index, error) &&
                   options_of_section(&section, &event_usage, &event, invocation, index, false,
                                      event_may_have, error) &&
                   (option_was_given(&section, "at") ||
                    error_set(error, "%s: event %s has no time; add a line such as at = 1m",
                              named->place, named->name));
    drop_replaced_action(&event, &section);
    event.sql = kept(&run->arena, event.sql);
    event.file = kept(&run->arena, event.file);
    event.shell = kept(&run->arena, event.shell);
    event.db = kept(&run->arena, event.db);
    invocation_fini(&section);
    return is_read && add_event(run, named->name, event, error);
}

static bool add_option(struct run_settings *run, struct given_option given, size_t number,
                       struct error *error)
{
    char *action = arena_text(&run->arena, given.value), *time = strsep(&action, ":");
    struct planned_event event = {.place = given.place};
    if (!action || !parse_time(text_trim(time), &event.at_ns, error) || event.at_ns < 0)
        return error_set(error, "%s: begin with a time and a colon, as in 5m:%s", given.place,
                         strchr(given.spec->value_name, ':') + 1);
    *(!strcmp(given.name, "event-sql")    ? &event.sql
      : !strcmp(given.name, "event-file") ? &event.file
                                          : &event.shell) = action;
    return add_event(run, arena_format(&run->arena, "event-%zu", number), event, error);
}

bool event_settings_check(struct run_settings *run, const struct invocation *invocation,
                          struct error *error)
{
    struct event_settings *events = &run->events;
    size_t room = invocation->section_count + events->sql.count + events->files.count +
                  events->shell.count + 1;
    events->count = 0;
    events->planned = arena_new(&run->arena, room, sizeof *events->planned);
    events->messages = arena_new(&run->arena, room, sizeof(Pb__Event *));
    for (size_t i = 0; i < invocation->section_count; i++)
        if (invocation->sections[i].kind == SECTION_EVENT &&
            !add_section(run, invocation, i, error))
            return false;
    size_t number = 0;
    for (struct given_option given = {0}; options_next_given(invocation, &given);)
        if (option_group_has(&event_options, given.name) &&
            !add_option(run, given, ++number, error))
            return false;
    return true;
}

static bool has_word(const char *statement, const char *words)
{
    struct sql_token token = sql_token_skipping_space(statement);
    while (token.kind != SQL_END && !sql_token_is_among(&token, words))
        token = sql_token_skipping_space(token.end);
    return token.kind != SQL_END;
}

static bool changes_database(const char *statement)
{
    struct sql_token first = sql_token_skipping_space(statement);
    struct script_command command = {0};
    sql_find_effects(statement, &command);
    if (sql_token_is_among(&first, "explain"))
        return has_word(statement, "analyze analyse") &&
               has_word(statement, "insert update delete merge create into");
    // A SELECT that locks rows counts as writing, but leaves nothing behind.
    if (sql_token_is_among(&first, "select"))
        return has_word(statement, "into");
    return sql_token_is_among(&first, "call do copy") ||
           (command.effect == SCRIPT_WRITES && !sql_token_is_among(&first, "begin start refresh"));
}

bool event_settings_check_repeatable(const struct event_settings *events, bool has_copies,
                                     const char *remedy, struct error *error)
{
    for (size_t i = 0; i < events->count; i++) {
        const struct planned_event *event = &events->planned[i];
        for (size_t at = 0; (!has_copies || event->db) && at < event->statement_count; at++)
            if (changes_database(event->statements[at]))
                return error_set(error,
                                 "%s: the event %s changes the database, so the runs would not "
                                 "start alike; %s",
                                 event->place, events->messages[i]->name, remedy);
    }
    return true;
}
