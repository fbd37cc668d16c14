#include "agent/server/settings_check.h"

#include "agent/db/rows.h"
#include "common/base/text.h"
#include "settings_check.sql.h"

#define INSUFFICIENT_PRIVILEGE "42501"
#define UNDEFINED_OBJECT "42704"
#define POOLER_REMEDY \
    "name the server itself in --db, or apply the setting with `before`, as by ALTER ROLE ... SET"

// Returns the setting's `context` from pg_settings, which says when it can be changed. Returns ""
// for a setting that the server does not list, and NULL on failure.
static const char *read_context(struct db_task *task, const char *name)
{
    const struct db_rows *rows =
        db_task_query(task, SETTINGS_CHECK_SQL_CONTEXT, DB_VALUES(db_text(name)));
    if (!rows)
        return NULL;
    return db_row_count(rows) ? arena_text(&task->arena, db_get_text(rows, 0, 0)) : "";
}

static bool check_context(struct db_task *task, const char *name, const char *context)
{
    if (strcmp(context, "postmaster") == 0)
        return db_task_refuse(task,
                              "%s changes only with a restart of the server; in place of "
                              "`set`, give a `before` command that changes it and restarts",
                              name);
    if (strcmp(context, "sighup") == 0)
        return db_task_refuse(task,
                              "%s holds for the whole server; in place of `set`, give a "
                              "`before` command that changes it and reloads the configuration",
                              name);
    if (strcmp(context, "internal") == 0)
        return db_task_refuse(task,
                              "%s is fixed when the server is built or initialized; give "
                              "each variant its own server with `db`",
                              name);
    // The server accepts any name with a dot as a custom setting, so a misspelled one would
    // silently have no effect.
    if (!*context && strchr(name, '.'))
        return db_task_refuse(task,
                              "neither the server nor an extension in this database has a "
                              "setting %s; check the spelling, or give a setting of your "
                              "application's own as options='-c NAME=VALUE' in `db`",
                              name);
    return true;
}

static bool explain_refusal(struct db_task *task, const char *name, const char *context)
{
    if (strcmp(task->failure.sqlstate, UNDEFINED_OBJECT) == 0 && !*context)
        return db_task_refuse(task, "the server has no setting %s; check the spelling", name);
    if (strcmp(task->failure.sqlstate, INSUFFICIENT_PRIVILEGE) == 0)
        return db_task_refuse(task,
                              "this role may not set %s; use a superuser, GRANT SET ON "
                              "PARAMETER (from PostgreSQL 15), or change it with `before`",
                              name);
    return false;
}

// Tries to set the setting, and stores the value that the server then shows in `*expected`. That
// stays NULL for a setting that can be given only at login.
static bool try_setting(struct db_task *task, const Pb__Setting *setting, const char **expected)
{
    const char *name = setting->name, *context = read_context(task, name);
    if (context && !*context && strchr(name, '.')) {
        db_task_query(task, SETTINGS_CHECK_SQL_LOAD_EXTENSIONS, DB_NO_VALUES);
        context = read_context(task, name);
    }
    if (!context || !check_context(task, name, context))
        return false;
    if (strstr(context, "backend"))
        return true;
    const struct db_rows *rows = db_task_query(task, SETTINGS_CHECK_SQL_TRY,
                                               DB_VALUES(db_text(name), db_text(setting->value)));
    if (!rows)
        return explain_refusal(task, name, context);
    *expected = arena_text(&task->arena, db_get_text(rows, 0, 0));
    return true;
}

static bool confirm_setting(struct db_task *task, const Pb__Setting *setting, const char *expected)
{
    if (strchr(setting->name, '.'))
        db_task_query(task, SETTINGS_CHECK_SQL_LOAD_EXTENSIONS, DB_NO_VALUES);
    const struct db_rows *rows =
        db_task_query(task, SETTINGS_CHECK_SQL_CURRENT, DB_VALUES(db_text(setting->name)));
    if (!rows)
        return false;
    const char *found = db_get_text(rows, 0, 0);
    if (expected ? strcmp(found, expected) == 0 : db_get_bool(rows, 0, 1))
        return true;
    bool is_pooled = db_get_int(rows, 0, 2) != db_announced_pid(task->db);
    return db_task_refuse(task, "a new session at %s has \"%s\" instead; %s", db_address(task->db),
                          found,
                          is_pooled ? "a pooler drops the settings of a login, so " POOLER_REMEDY
                                    : "remove what overrides it: a later `set`, a keyword in "
                                      "--db, or a variable such as PGTZ");
}

static bool name_setting(struct db_task *task, const Pb__Setting *setting)
{
    error_wrap(&task->failure.error, "set = %s=%.200s", setting->name, setting->value);
    text_make_printable(task->failure.error.message, false);
    return false;
}

static bool log_in_with_settings(struct db_task *task, const Pb__Database *database,
                                 size_t endpoint)
{
    db_close(task->db);
    task->db = db_connect(database, endpoint, task->deadline_ns, &task->failure);
    if (task->db)
        return true;
    if (strstr(task->failure.error.message, "unsupported startup parameter"))
        return db_task_refuse(
            task, "a pooler refuses a login with the settings of `set`; " POOLER_REMEDY);
    return error_wrap(&task->failure.error,
                      "a login works without the settings of `set`, but not with them");
}

bool settings_check(struct db_task *task, const Pb__Database *database, size_t endpoint)
{
    Pb__Setting **settings = database->session_settings;
    size_t count = database->n_session_settings;
    const char **expected = arena_new(&task->arena, count, sizeof *expected);
    Pb__Database plain = *database;
    plain.n_session_settings = 0;
    task->db = db_connect(&plain, endpoint, task->deadline_ns, &task->failure);
    bool is_well = task->db != NULL;
    for (size_t i = 0; is_well && i < count; i++)
        is_well = try_setting(task, settings[i], &expected[i]) || name_setting(task, settings[i]);
    is_well = is_well && log_in_with_settings(task, database, endpoint);
    for (size_t i = 0; is_well && i < count; i++)
        is_well =
            confirm_setting(task, settings[i], expected[i]) || name_setting(task, settings[i]);
    db_close(task->db);
    task->db = NULL;
    return is_well;
}
