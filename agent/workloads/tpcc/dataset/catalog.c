#include "agent/workloads/tpcc/dataset/catalog.h"

#include "agent/workloads/tpcc/dataset/record.h"
#include "agent/workloads/tpcc/dataset/tables.h"
#include "agent/workloads/tpcc/transactions/procedures.h"
#include "catalog.sql.h"
#include "common/base/text.h"
#include "record.sql.h"

#include <stdio.h>
#include <stdlib.h>

#define OWNER_MARK "Made by orderstorm, which may drop it."

enum {
    OUR_TABLES = TABLES + 2,
    NAMES = OUR_TABLES + INDEXES,
};

struct names {
    const char *list[NAMES]; // the nine tables, the record's two, then the indexes
};

static struct names our_names(void)
{
    struct names names = {{[TABLES] = RECORD_TABLE, LOADED_TABLE}};
    for (size_t i = 0; i < TABLES; i++)
        names.list[i] = tables[i].name;
    for (size_t i = 0; i < INDEXES; i++)
        names.list[OUR_TABLES + i] = indexes[i].name;
    return names;
}

static size_t find_row(const struct db_rows *rows, const char *name)
{
    size_t row = 0;
    while (row < db_row_count(rows) && strcmp(db_get_text(rows, row, 0), name) != 0)
        row++;
    return row;
}

bool catalog_survey(struct session *session, struct survey *survey)
{
    struct names names = our_names();
    const struct db_rows *rows = session_query(
        session, CATALOG_SQL_SURVEY,
        DB_VALUES(session_schema(session), db_text_array(names.list, NAMES), db_text(OWNER_MARK)));
    if (!rows)
        return false;
    *survey = (struct survey){0};
    for (size_t i = 0; i < NAMES; i++) {
        size_t row = find_row(rows, names.list[i]);
        if (row == db_row_count(rows)) {
            if (i < OUR_TABLES && !survey->missing)
                survey->missing = names.list[i];
            continue;
        }
        survey->tables += i < TABLES;
        survey->has_record |= i == TABLES;
        if (db_get_bool(rows, row, 1))
            survey->has_ours = true;
        else if (!survey->stranger)
            survey->stranger = names.list[i];
    }
    return db_check_reads(session->db, &session->failure);
}

bool catalog_refuse_stranger(struct session *session, const struct survey *survey, const char *verb)
{
    return !survey->stranger ||
           session_refuse(session,
                          "\"%s\" in schema \"%s\" was not made by orderstorm, so orderstorm will "
                          "not %s it, and changed nothing; choose another --schema, or rename or "
                          "drop it yourself",
                          survey->stranger, db_schema(session->db), verb);
}

// CREATE SCHEMA IF NOT EXISTS would need the right to create one even when it exists.
static bool create_schema(struct session *session)
{
    const struct db_rows *rows =
        session_query(session, CATALOG_SQL_SCHEMA_EXISTS, DB_VALUES(session_schema(session)));
    return rows && (db_row_count(rows) > 0 || session_script(session, "CREATE SCHEMA {schema}"));
}

static void add_table(struct text *sql, const char *name, const char *columns, const char *clause)
{
    text_add(sql, "CREATE TABLE {schema}.%s (%s) %s;\n", name, columns, clause);
    text_add(sql, "COMMENT ON TABLE {schema}.%s IS '" OWNER_MARK "';\n", name);
}

// Hashing, unlike ranges, has room for the warehouses that a later load adds.
static void add_data_table(struct text *sql, enum table number, const Pb__DatasetInfo *dataset)
{
    const struct table_definition *table = &tables[number];
    uint32_t partitions = table_partitions(number, dataset->partitions);
    char storage[32] = "", partitioning[48] = "";
    if (table->updated && dataset->fillfactor < 100)
        snprintf(storage, sizeof storage, "WITH (fillfactor = %u)", dataset->fillfactor);
    if (partitions > 0)
        snprintf(partitioning, sizeof partitioning, "PARTITION BY HASH (%s)", table->partition_key);
    add_table(sql, table->name, table->columns, partitions > 0 ? partitioning : storage);
    for (uint32_t i = 0; i < partitions; i++)
        text_add(sql,
                 "CREATE TABLE {schema}.%s PARTITION OF {schema}.%s "
                 "FOR VALUES WITH (MODULUS %u, REMAINDER %u) %s;\n",
                 partition_name(table->name, i + 1).text, table->name, partitions, i, storage);
}

bool catalog_create(struct session *session, const Pb__DatasetInfo *dataset)
{
    struct text sql = {0};
    add_table(&sql, RECORD_TABLE, RECORD_SQL_LOAD_COLUMNS, "");
    add_table(&sql, LOADED_TABLE, RECORD_SQL_LOADED_COLUMNS, "");
    for (enum table table = 0; table < (enum table)TABLES; table++)
        add_data_table(&sql, table, dataset);
    bool created = create_schema(session) && session_script(session, sql.bytes) &&
                   record_insert(session, dataset);
    free(sql.bytes);
    return created ||
           error_wrap(&session->failure.error, "cannot create the tables in schema \"%s\"",
                      db_schema(session->db));
}

// Without CASCADE, so that someone's view or foreign key stops us.
bool catalog_drop(struct session *session)
{
    struct names names = our_names();
    struct text sql = {0};
    for (size_t i = 0; i < OUR_TABLES; i++)
        text_add(&sql, "%s {schema}.%s", i == 0 ? "DROP TABLE IF EXISTS" : ",", names.list[i]);
    bool dropped = procedures_drop(session->db, session->deadline_ns, &session->failure) &&
                   session_script(session, sql.bytes);
    free(sql.bytes);
    return dropped || error_wrap(&session->failure.error, "cannot drop the tables in schema \"%s\"",
                                 db_schema(session->db));
}

bool catalog_size(struct session *session, uint64_t *bytes)
{
    struct names names = our_names();
    const struct db_rows *rows =
        session_query(session, CATALOG_SQL_SIZE,
                      DB_VALUES(session_schema(session), db_text_array(names.list, TABLES)));
    if (rows)
        *bytes = (uint64_t)db_get_int(rows, 0, 0);
    return rows;
}
