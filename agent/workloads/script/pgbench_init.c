// This loader must leave nothing in the database that pgbench would not, so it keeps no record of
// its own. A task finds out whether an earlier attempt already did its work from the tables
// themselves: from their state in the catalog, or from a branch's row, which commits together with
// its tellers and accounts.
#include "agent/workloads/script/pgbench_init.h"

#include "agent/db/advisory_lock.h"
#include "agent/db/copy.h"
#include "agent/db/rows.h"
#include "common/base/bounds.h"
#include "common/base/message.h"
#include "common/base/text.h"
#include "pgbench_init.sql.h"

#include <inttypes.h>
#include <stdlib.h>

#define ACTION(name) PB__INIT_PGBENCH_TABLES__ACTION__##name
#define ALL_TABLES "pgbench_accounts, pgbench_branches, pgbench_history, pgbench_tellers"

enum {
    FIRST_SCALE_WITH_BIGINT = 20000,
    FIRST_VERSION_TO_FREEZE = 140000, // before this version, COPY FREEZE saves VACUUM no work
    FIRST_VERSION_WITHOUT_UNLOGGED_PARENTS = 180000,
    // The advisory lock on all the tables; the locks on single parts follow it.
    KEY_TABLES = INT32_MIN,
};

static const char *clause(struct db_task *task, const char *keywords, const char *name)
{
    return name[0] ? arena_format(&task->arena, " %s %s", keywords, db_task_quote(task, name)) : "";
}

// Returns a partition's FOR VALUES clause. Range partitions have equal sizes, and the first and
// last are open-ended.
static const char *partition_bounds(struct db_task *task, const Pb__InitPgbenchTables *init,
                                    uint32_t index)
{
    if (init->by_hash)
        return arena_format(&task->arena, "WITH (MODULUS %u, REMAINDER %u)", init->partitions,
                            index);
    uint64_t span =
        ((uint64_t)init->scale * PGBENCH_ACCOUNTS_PER_BRANCH - 1) / init->partitions + 1;
    const char *from = arena_format(&task->arena, "%" PRIu64, index * span + 1);
    const char *to = arena_format(&task->arena, "%" PRIu64, (index + 1) * span + 1);
    return arena_format(&task->arena, "FROM (%s) TO (%s)", index == 0 ? "MINVALUE" : from,
                        index + 1 == init->partitions ? "MAXVALUE" : to);
}

static bool create_tables(struct db_task *task, const Pb__InitPgbenchTables *init)
{
    const char *partition = init->unlogged ? "UNLOGGED TABLE" : "TABLE";
    // On versions on which a partitioned table cannot be unlogged, pgbench keeps all four tables
    // logged, and so do we.
    bool must_log =
        init->partitions && db_server_version(task->db) >= FIRST_VERSION_WITHOUT_UNLOGGED_PARENTS;
    const char *table = must_log ? "TABLE" : partition;
    const char *aid = init->scale >= FIRST_SCALE_WITH_BIGINT ? "bigint" : "int";
    const char *fill = arena_format(&task->arena, "WITH (fillfactor = %u)", init->fillfactor);
    const char *place = clause(task, "TABLESPACE", init->tablespace);
    const char *split = init->by_hash ? "PARTITION BY HASH (aid)" : "PARTITION BY RANGE (aid)";
    bool made =
        db_task_execute(task,
                        "CREATE %s pgbench_history (tid int, bid int, aid %s, delta int, "
                        "mtime timestamp, filler char(22))%s",
                        table, aid, place) &&
        db_task_execute(task,
                        "CREATE %s pgbench_tellers (tid int NOT NULL, bid int, tbalance int, "
                        "filler char(84)) %s%s",
                        table, fill, place) &&
        db_task_execute(task,
                        "CREATE %s pgbench_accounts (aid %s NOT NULL, bid int, abalance int, "
                        "filler char(84)) %s%s",
                        table, aid, init->partitions ? split : fill, place) &&
        db_task_execute(task,
                        "CREATE %s pgbench_branches (bid int NOT NULL, bbalance int, "
                        "filler char(88)) %s%s",
                        table, fill, place);
    for (uint32_t i = 0; made && i < init->partitions; i++)
        made = db_task_execute(
            task, "CREATE %s pgbench_accounts_%u PARTITION OF pgbench_accounts FOR VALUES %s %s",
            partition, i + 1, partition_bounds(task, init, i), fill);
    return made;
}

// Copies the accounts of the branches from `first` to `last`. If this one transaction fills the
// whole table (`is_whole`), it reports its progress to the controller after each branch.
static bool copy_accounts(struct db_task *task, int64_t first, int64_t last, bool has_bigint,
                          bool freezes, bool is_whole)
{
    const char *sql = arena_format(
        &task->arena,
        "COPY pgbench_accounts (aid, bid, abalance, filler) FROM STDIN (FORMAT binary%s)",
        freezes ? ", FREEZE" : "");
    if (!db_copy_begin(task->db, sql, task->deadline_ns, &task->failure))
        return false;
    for (int64_t branch = first; branch <= last; branch++) {
        struct db_value row[] = {has_bigint ? db_int8(0) : db_int4(0), db_int4(branch), db_int4(0),
                                 db_text("")};
        for (int64_t i = 1; i <= PGBENCH_ACCOUNTS_PER_BRANCH; i++) {
            row[0].number = (branch - 1) * PGBENCH_ACCOUNTS_PER_BRANCH + i;
            if (!db_copy_row(task->db, row, ARRAY_LENGTH(row), &task->failure))
                return false;
        }
        if (is_whole)
            task->advance(task, (uint64_t)branch);
    }
    return db_copy_end(task->db, &task->failure);
}

// Adds the branches from `first` to `last`, with their tellers and accounts.
static bool fill(struct db_task *task, const Pb__InitPgbenchTables *init, int64_t first,
                 int64_t last)
{
    const struct db_rows *rows =
        db_task_query(task, PGBENCH_INIT_SQL_ACCOUNTS_LAYOUT, DB_NO_VALUES);
    if (!rows)
        return false;
    bool takes_binary = db_get_bool(rows, 0, 0), has_bigint = db_get_bool(rows, 0, 1);
    bool is_whole = init->action == ACTION(EMPTY_AND_FILL);
    bool freezes = is_whole && db_get_bool(rows, 0, 2) &&
                   db_server_version(task->db) >= FIRST_VERSION_TO_FREEZE;
    if (takes_binary && !has_bigint && init->scale > INT32_MAX / PGBENCH_ACCOUNTS_PER_BRANCH)
        return db_task_refuse(task,
                              "pgbench_accounts.aid is an integer, which is too small for "
                              "-s %u; make the tables anew, with the steps d and t",
                              init->scale);
    const struct db_value range[] = {db_int8(first), db_int8(last)};
    if (!db_task_query(task, PGBENCH_INIT_SQL_BRANCHES, range, ARRAY_LENGTH(range)) ||
        !db_task_query(task, PGBENCH_INIT_SQL_TELLERS, range, ARRAY_LENGTH(range)))
        return false;
    if (init->on_server || !takes_binary)
        return db_task_query(task, PGBENCH_INIT_SQL_ACCOUNTS, range, ARRAY_LENGTH(range));
    return copy_accounts(task, first, last, has_bigint, freezes, is_whole);
}

static bool fill_branch(struct db_task *task, const Pb__InitPgbenchTables *init)
{
    int64_t branch = (int64_t)init->part + 1;
    const struct db_rows *rows =
        db_task_query(task, PGBENCH_INIT_SQL_HAS_BRANCH, DB_VALUES(db_int8(branch)));
    return rows && (db_row_count(rows) > 0 || fill(task, init, branch, branch));
}

// Verifies that all the loaded branches are still there. A crash during the load empties unlogged
// tables, and can lose asynchronous commits.
static bool count_branches(struct db_task *task, uint32_t scale)
{
    const struct db_rows *rows =
        db_task_query(task, "SELECT count(*) FROM pgbench_branches", DB_NO_VALUES);
    return rows && (db_get_int(rows, 0, 0) == scale ||
                    db_task_refuse(task,
                                   "the server has %" PRId64 " of the %u branches that it had "
                                   "confirmed, as after a crash; run the command again",
                                   db_get_int(rows, 0, 0), scale));
}

// Returns the partition's name, quoted for SQL, or NULL on failure.
static const char *find_partition(struct db_task *task, uint32_t index, bool *has_key)
{
    const struct db_rows *rows =
        db_task_query(task, PGBENCH_INIT_SQL_PARTITION, DB_VALUES(db_int8(index)));
    if (!rows)
        return NULL;
    *has_key = db_get_bool(rows, 0, 2);
    const char *name =
        arena_format(&task->arena, "%s.%s", db_task_quote(task, db_get_text(rows, 0, 0)),
                     db_task_quote(task, db_get_text(rows, 0, 1)));
    return db_check_reads(task->db, &task->failure) ? name : NULL;
}

static bool add_primary_key(struct db_task *task, const Pb__InitPgbenchTables *init,
                            const char *table, const char *column)
{
    return db_task_execute(task, "ALTER TABLE %s ADD PRIMARY KEY (%s)%s", table, column,
                           clause(task, "USING INDEX TABLESPACE", init->index_tablespace));
}

// Adds a primary key to one partition. When pgbench_accounts later gets its own primary key, that
// attaches the partitions' indexes instead of building new ones.
static bool index_partition(struct db_task *task, const Pb__InitPgbenchTables *init)
{
    bool has_key = false;
    const char *name = find_partition(task, init->part, &has_key);
    return name && (has_key || add_primary_key(task, init, name, "aid"));
}

static bool add_foreign_key(struct db_task *task, const char *from, const char *column,
                            const char *to)
{
    return db_task_execute(task,
                           "ALTER TABLE pgbench_%s ADD CONSTRAINT pgbench_%s_%s_fkey "
                           "FOREIGN KEY (%s) REFERENCES pgbench_%s",
                           from, from, column, column, to);
}

// Vacuums one table or partition. ANALYZE on a partitioned table covers its partitions too, so
// those are only vacuumed.
static bool vacuum(struct db_task *task, uint32_t part, bool is_partitioned)
{
    static const char *const tables[PGBENCH_TABLES] = {"accounts", "branches", "tellers",
                                                       "history"};
    if (!db_task_lift_timeouts(task))
        return false;
    if (part < PGBENCH_TABLES)
        return db_task_execute(task, "%sANALYZE pgbench_%s",
                               part == 0 && is_partitioned ? "" : "VACUUM ", tables[part]);
    bool has_key;
    const char *name = find_partition(task, part - PGBENCH_TABLES, &has_key);
    return name && db_task_execute(task, "VACUUM %s", name);
}

static bool act(struct db_task *task, const Pb__InitPgbenchTables *init)
{
    switch (init->action) {
    case ACTION(DROP):
        return db_task_script(task, "DROP TABLE IF EXISTS " ALL_TABLES);
    case ACTION(CREATE):
        return create_tables(task, init);
    case ACTION(EMPTY):
    case ACTION(EMPTY_AND_FILL):
        return db_task_script(task, "TRUNCATE " ALL_TABLES) &&
               (init->action == ACTION(EMPTY) || fill(task, init, 1, init->scale));
    case ACTION(ADD_PRIMARY_KEYS):
        return add_primary_key(task, init, "pgbench_branches", "bid") &&
               add_primary_key(task, init, "pgbench_tellers", "tid") &&
               add_primary_key(task, init, "pgbench_accounts", "aid");
    case ACTION(ADD_FOREIGN_KEYS):
        return add_foreign_key(task, "tellers", "bid", "branches") &&
               add_foreign_key(task, "accounts", "bid", "branches") &&
               add_foreign_key(task, "history", "bid", "branches") &&
               add_foreign_key(task, "history", "tid", "tellers") &&
               add_foreign_key(task, "history", "aid", "accounts");
    case ACTION(FILL_BRANCH):
        return fill_branch(task, init);
    case ACTION(INDEX_PARTITION):
        return index_partition(task, init);
    case ACTION(COUNT_BRANCHES):
        return count_branches(task, init->scale);
    default:
        return true; // VACUUM cannot run inside the transaction
    }
}

static bool read_state(struct db_task *task, Pb__PgbenchTablesState *tables)
{
    const struct db_rows *rows = db_task_query(task, PGBENCH_INIT_SQL_STATE, DB_NO_VALUES);
    if (!rows)
        return false;
    tables->state = arena_text(&task->arena, db_get_text(rows, 0, 0));
    tables->partitions = (uint32_t)db_get_int(rows, 0, 1);
    return true;
}

// Performs the action, unless an earlier attempt already has. The tables' state must be the one
// that the controller expects. That check also stops an agent that was declared lost and only gets
// to its task much later.
static bool act_once(struct db_task *task, const Pb__InitPgbenchTables *init,
                     Pb__PgbenchTablesState *tables)
{
    bool is_part = init->action >= ACTION(FILL_BRANCH);
    bool is_locked = is_part ? advisory_lock_share(task, KEY_TABLES) &&
                                   advisory_lock_take(task, KEY_TABLES + 1 + (int32_t)init->part)
                             : advisory_lock_take(task, KEY_TABLES);
    if (!is_locked || !read_state(task, tables))
        return false;
    if (init->action == ACTION(LOOK))
        return true;
    if (strcmp(tables->state, init->state) != 0)
        return (init->is_repeat && !is_part) ||
               db_task_refuse(task,
                              "another command has changed pgbench's tables in %s meanwhile; "
                              "let it finish, and run this one again",
                              db_address(task->db));
    return act(task, init) && (is_part || (db_task_script(task, PGBENCH_INIT_SQL_COMMIT_DURABLY) &&
                                           read_state(task, tables)));
}

Pb__PgbenchTablesState *pgbench_init_perform(struct db_task *task,
                                             const Pb__InitPgbenchTables *init)
{
    if ((uint32_t)init->action > ACTION(COUNT_BRANCHES) || init->scale < 1 ||
        init->scale > INT32_MAX || init->part >= INT32_MAX) {
        db_task_refuse(task, "the controller asked for a step that pgbench -i does not have");
        return NULL;
    }
    Pb__PgbenchTablesState *tables =
        message_new(&task->arena, &pb__pgbench_tables_state__descriptor);
    bool is_done =
        db_task_begin(task) && act_once(task, init, tables) && db_task_commit(task) &&
        (init->action != ACTION(VACUUM) || vacuum(task, init->part, tables->partitions > 0));
    return is_done ? tables : NULL;
}
