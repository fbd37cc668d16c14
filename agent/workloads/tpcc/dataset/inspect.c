#include "agent/workloads/tpcc/dataset/dataset.h"

#include "agent/workloads/tpcc/dataset/catalog.h"
#include "agent/workloads/tpcc/dataset/record.h"
#include "agent/workloads/tpcc/dataset/tables.h"
#include "common/base/bounds.h"
#include "common/base/message.h"

#include <inttypes.h>

enum {
    OTHER_TOOLS_C_LOAD = 157 // fixed in BenchBase and in YDB's client
};

static bool require_tables(struct session *session, const struct survey *survey)
{
    const char *schema = db_schema(session->db);
    if (survey->tables == 0 && !survey->has_ours)
        return session_refuse(session,
                              "schema \"%s\" of %s has no TPC-C tables; load them with `orderstorm "
                              "load --db DB -w N`, or name another --db or --schema",
                              schema, db_address(session->db));
    if (survey->has_ours && survey->missing)
        return session_refuse(session,
                              "the table \"%s\" is missing from schema \"%s\"; reload with "
                              "`orderstorm load --db DB -w N --replace`",
                              survey->missing, schema);
    if (survey->tables < TABLES)
        return session_refuse(session,
                              "schema \"%s\" has only some of the TPC-C tables: \"%s\" is missing; "
                              "load into another --schema with `orderstorm load --db DB -w N`",
                              schema, survey->missing);
    return true;
}

static Pb__DatasetInfo *read_ours(struct session *session)
{
    struct load_record record;
    if (!record_read(session, &record))
        return NULL;
    if (record_is_finished(&record))
        return record.dataset;
    struct loaded_warehouses loaded;
    if (record_count_loaded(session, record.dataset->warehouses, &loaded))
        session_refuse(session,
                       "the load of schema \"%s\" is unfinished: %u of %u warehouses are there%s; "
                       "finish it with `%s`",
                       record.dataset->schema, loaded.count, record.dataset->warehouses,
                       loaded.count == record.dataset->warehouses ? ", but later steps remain" : "",
                       record_finishing_command(session, &record));
    return NULL;
}

// Gaps below the highest warehouse are for `check` to name.
static Pb__DatasetInfo *read_other_tools(struct session *session)
{
    const struct db_rows *rows =
        session_query(session, "SELECT max(w_id) FROM {schema}.warehouse", DB_NO_VALUES);
    if (!rows)
        return NULL;
    int64_t warehouses = db_get_int(rows, 0, 0);
    if (warehouses < 1 || warehouses > MAX_UNITS) {
        session_refuse(session,
                       "another tool made the tables in schema \"%s\", and they hold no usable "
                       "warehouses; finish its load, or load into another --schema with "
                       "`orderstorm load --db DB -w N`",
                       db_schema(session->db));
        return NULL;
    }
    Pb__DatasetInfo *dataset = message_new(&session->arena, &pb__dataset_info__descriptor);
    dataset->schema = arena_text(&session->arena, db_schema(session->db));
    dataset->warehouses = (uint32_t)warehouses;
    dataset->c_load = OTHER_TOOLS_C_LOAD;
    return dataset;
}

Pb__DatasetInfo *dataset_inspect(struct session *session)
{
    struct survey survey;
    if (!catalog_survey(session, &survey) || !require_tables(session, &survey))
        return NULL;
    Pb__DatasetInfo *dataset = survey.has_record ? read_ours(session) : read_other_tools(session);
    if (!dataset)
        return NULL;
    const struct db_rows *rows =
        session_query(session, "SELECT greatest(sum(d_next_o_id - 3001), 0) FROM {schema}.district",
                      DB_NO_VALUES);
    if (!rows)
        return NULL;
    dataset->orders_since_load = (uint64_t)db_get_int(rows, 0, 0);
    if (!db_check_reads(session->db, &session->failure))
        return NULL;
    catalog_size(session, &dataset->size_bytes); // a server that cannot tell leaves it unknown
    return dataset;
}
