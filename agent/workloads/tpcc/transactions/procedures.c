#include "agent/workloads/tpcc/transactions/procedures.h"

#include "agent/db/rows.h"
#include "agent/runtime/fiber.h"
#include "agent/workloads/tpcc/transactions/profile.h"
#include "agent/workloads/tpcc/transactions/sharding.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "procedures.sql.h"

#include <assert.h>
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#define REPLAY_POLL_NS (100 * NS_PER_MS)
// We stop polling this long before the deadline, so that the last query has time to finish.
#define LAST_QUESTION_NS (5 * NS_PER_S)

static bool is_named(const char *name, const char *text, size_t length)
{
    return strlen(name) == length && memcmp(name, text, length) == 0;
}

// Returns the SQL that replaces the placeholder {name} in a procedure's body. Returns NULL for a
// placeholder that is filled elsewhere, such as {schema}.
static const char *find_included_sql(const struct profile *profile, const char *name, size_t length)
{
    if (is_named("begin", name, length))
        return PROCEDURES_SQL_BEGIN;
    for (size_t i = 0; i < MAX_PROFILE_STEPS && profile->steps[i]; i++)
        if (is_named(profile->steps[i]->name, name, length))
            return profile->steps[i]->statement.sql;
    return NULL;
}

// Appends one argument from a list of the form "a, b, c)". `number` counts from 1.
static void add_argument(struct text *script, const char *arguments, int number)
{
    for (; number > 1; number--) {
        arguments += strcspn(arguments, ",)");
        assert(*arguments == ',');
        arguments++;
    }
    arguments += strspn(arguments, " \n");
    text_add_bytes(script, arguments, strcspn(arguments, ",)"));
}

static void add_included(struct text *script, const char *sql, const char *arguments)
{
    for (const char *sign; (sign = strchr(sql, '$')); sql = sign + 2) {
        assert(isdigit(sign[1]) && !isdigit(sign[2]));
        text_add_bytes(script, sql, (size_t)(sign - sql));
        add_argument(script, arguments, sign[1] - '0');
    }
    text_add(script, "%s", sql);
}

static void add_procedure(struct text *script, const struct profile *profile)
{
    const char *rest = profile->procedure_sql;
    for (const char *brace; (brace = strchr(rest, '{'));) {
        const char *name = brace + 1;
        size_t length = strcspn(name, "(}");
        const char *included = find_included_sql(profile, name, length);
        const char *end = name + strcspn(name, "}") + 1;
        text_add_bytes(script, rest, (size_t)((included ? brace : end) - rest));
        if (included)
            add_included(script, included, name + length + 1);
        rest = end;
    }
    text_add(script, "%s;\n", rest);
}

static void add_comments(struct text *script, const char *comment)
{
    for (size_t type = 0; type < TRANSACTION_TYPES; type++)
        text_add(script, "COMMENT ON PROCEDURE {schema}.orderstorm_%s IS '%s';\n",
                 tpcc_rules[type].key, comment);
}

// Writes the script that installs the procedures, and returns a label that identifies this exact
// version of them. The caller frees the label. It also changes if the schema is renamed, because
// the bodies contain its name, or if the tables are distributed.
static char *write_script(struct text *script, const char *schema, enum server_role role)
{
    text_add(script, "%s;\n", PROCEDURES_SQL_DROP);
    for (size_t type = 0; type < TRANSACTION_TYPES; type++)
        add_procedure(script, profile_of(type, role != ROLE_SINGLE_SERVER));
    if (role == ROLE_COORDINATOR)
        text_add(script, "%s;\n", PROCEDURES_SQL_DISTRIBUTE);
    uint64_t digest = random_hash_bytes(0, schema, strlen(schema));
    digest = random_hash_bytes(digest, script->bytes, script->length);
    char *label = text_format("orderstorm %016" PRIx64 ", as stored", digest);
    add_comments(script, label);
    return label;
}

static const struct db_rows *survey(struct db *db, const char *label, int64_t deadline_ns,
                                    struct db_error *error)
{
    return db_query(db, PROCEDURES_SQL_SURVEY, DB_VALUES(db_text(db_schema(db)), db_text(label)),
                    deadline_ns, error);
}

// Adds a hash of the procedures' stored definitions to their comments. The label alone would not
// reveal an edit, because a comment survives CREATE OR REPLACE and ALTER.
static bool record_hash(struct db *db, const char *label, int64_t deadline_ns,
                        struct db_error *error)
{
    const struct db_rows *installed = survey(db, label, deadline_ns, error);
    if (!installed)
        return false;
    char *comment = text_format("%s %" PRId64, label, db_get_int(installed, 0, 1));
    struct text script = {0};
    add_comments(&script, comment);
    bool recorded = db_script(db, script.bytes, deadline_ns, error);
    free(script.bytes);
    free(comment);
    return recorded;
}

// Installs the procedures unless they are up to date. Current ones are left alone, because another
// run may be calling them.
static bool replace_if_outdated(struct db *db, const char *script, const char *label,
                                bool *were_edited, int64_t deadline_ns, struct db_error *error)
{
    if (!db_query(db, PROCEDURES_SQL_LOCK, DB_VALUES(db_text(db_schema(db))), deadline_ns, error))
        return false;
    const struct db_rows *found = survey(db, label, deadline_ns, error);
    if (!found || db_get_int(found, 0, 2) == TRANSACTION_TYPES)
        return found;
    *were_edited = db_get_int(found, 0, 0) > 0;
    return db_script(db, script, deadline_ns, error) && record_hash(db, label, deadline_ns, error);
}

static bool check_on_worker(struct db *db, const char *script, int64_t deadline_ns,
                            struct db_error *error)
{
    const struct db_rows *found =
        db_query(db, PROCEDURES_SQL_COUNT_ORIGINALS,
                 DB_VALUES(db_text(db_schema(db)), db_text(script), db_text("{schema}")),
                 deadline_ns, error);
    if (!found || db_get_int(found, 0, 0) == TRANSACTION_TYPES)
        return found;
    *error = (struct db_error){.kind = DB_PERMANENT};
    error_set(&error->error,
              "%s is a Citus worker, and only the coordinator can install them; name the "
              "coordinator in the first --db",
              db_address(db));
    return false;
}

bool procedures_install(struct db *db, bool *were_edited, int64_t deadline_ns,
                        struct db_error *error)
{
    *were_edited = false;
    struct text script = {0};
    enum server_role role;
    bool installed = sharding_find_role(db, &role, deadline_ns, error);
    char *label = write_script(&script, db_schema(db), role);
    if (role == ROLE_WORKER)
        installed = check_on_worker(db, script.bytes, deadline_ns, error);
    else
        installed = installed &&
                    db_script(db, "BEGIN ISOLATION LEVEL READ COMMITTED", deadline_ns, error) &&
                    replace_if_outdated(db, script.bytes, label, were_edited, deadline_ns, error) &&
                    db_script(db, "COMMIT", deadline_ns, error);
    free(label);
    free(script.bytes);
    if (installed)
        return true;
    struct db_error ignored;
    if (!db_is_broken(db))
        db_rollback(db, deadline_ns, &ignored);
    return error_wrap(&error->error, "cannot install the procedures (--sql pipelined needs none)");
}

static bool await_label(struct db *db, const char *label, int64_t deadline_ns,
                        struct db_error *error)
{
    const struct db_rows *rows =
        db_query(db, "SELECT /* orderstorm */ pg_catalog.pg_is_in_recovery() LIMIT 1", DB_NO_VALUES,
                 deadline_ns, error);
    if (!rows)
        return false;
    bool is_standby = db_get_bool(rows, 0, 0);
    do {
        rows = survey(db, label, deadline_ns, error);
        if (!rows || db_get_int(rows, 0, 2) == TRANSACTION_TYPES)
            return rows;
    } while (is_standby && clock_now_ns() < deadline_ns - LAST_QUESTION_NS &&
             fiber_sleep_until(clock_now_ns() + REPLAY_POLL_NS) == WAIT_OK);
    *error = (struct db_error){.kind = DB_PERMANENT};
    return error_set(
        &error->error, "%s lacks the current orderstorm_ procedures%s", db_address(db),
        is_standby ? ", and did not replay them in time; let it catch up, or use --sql pipelined"
                   : ", which logical replication does not copy; use --sql pipelined");
}

bool procedures_await(struct db *db, int64_t deadline_ns, struct db_error *error)
{
    enum server_role role;
    if (!sharding_find_role(db, &role, deadline_ns, error))
        return false;
    struct text script = {0};
    char *label = write_script(&script, db_schema(db), role);
    bool are_there = await_label(db, label, deadline_ns, error);
    free(label);
    free(script.bytes);
    return are_there;
}

bool procedures_drop(struct db *db, int64_t deadline_ns, struct db_error *error)
{
    return db_script(db, PROCEDURES_SQL_DROP, deadline_ns, error);
}
