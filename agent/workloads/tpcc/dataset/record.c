#include "agent/workloads/tpcc/dataset/record.h"

#include "agent/db/rows.h"
#include "agent/workloads/tpcc/dataset/distribution.h"
#include "common/base/bounds.h"
#include "common/base/message.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "record.sql.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static bool refuse_damage(struct db_task *task)
{
    return db_task_refuse(task,
                          "the table " RECORD_TABLE " in schema \"%s\" is damaged; reload with "
                          "`orderstorm load --db DB -w N --replace`",
                          db_schema(task->db));
}

static bool check_version(struct db_task *task)
{
    const struct db_rows *rows = db_task_query(task, RECORD_SQL_VERSION, DB_NO_VALUES);
    if (!rows)
        return false;
    if (db_row_count(rows) != 1)
        return refuse_damage(task);
    int64_t version = db_get_int(rows, 0, 0);
    return version == SCHEMA_VERSION ||
           db_task_refuse(task,
                          "the data in schema \"%s\" has schema version %" PRId64
                          ", and this orderstorm knows version %d; use the orderstorm that loaded "
                          "it, or reload with `orderstorm load --db DB -w N --replace`",
                          db_schema(task->db), version, SCHEMA_VERSION);
}

bool record_read(struct db_task *task, struct load_record *record)
{
    if (!check_version(task))
        return false;
    const struct db_rows *rows = db_task_query(task, RECORD_SQL_SELECT, DB_NO_VALUES);
    if (!rows)
        return false;
    Pb__DatasetInfo *dataset = message_new(&task->arena, &pb__dataset_info__descriptor);
    dataset->schema = arena_text(&task->arena, db_schema(task->db));
    dataset->ours = true;
    dataset->schema_version = SCHEMA_VERSION;
    size_t column = 0;
    record->dataset = dataset;
    record->load_id = (uint64_t)db_get_int(rows, 0, column++);
    dataset->warehouses = (uint32_t)db_get_int(rows, 0, column++);
    record->finished_warehouses = (uint32_t)db_get_int(rows, 0, column++);
    dataset->seed = strtoull(db_get_text(rows, 0, column++), NULL, 10);
    dataset->c_load = (uint32_t)db_get_int(rows, 0, column++);
    dataset->foreign_keys = db_get_bool(rows, 0, column++);
    dataset->partitions = (uint32_t)db_get_int(rows, 0, column++);
    dataset->fillfactor = (uint32_t)db_get_int(rows, 0, column++);
    dataset->before_load = arena_text(&task->arena, db_get_text(rows, 0, column++));
    record->before_load_pending = !db_get_bool(rows, 0, column++) && dataset->before_load[0];
    dataset->after_load = arena_text(&task->arena, db_get_text(rows, 0, column++));
    record->after_load_pending = !db_get_bool(rows, 0, column++) && dataset->after_load[0];
    dataset->loaded_at_unix_s = db_get_int(rows, 0, column);
    if (dataset->warehouses < 1 || dataset->warehouses > MAX_UNITS ||
        dataset->partitions > MAX_PARTITIONS || dataset->c_load > UINT8_MAX)
        return refuse_damage(task);
    bool distributed;
    if (!db_check_reads(task->db, &task->failure) || !distribution_read(task, &distributed))
        return false;
    dataset->distributed = distributed;
    return true;
}

bool record_insert(struct db_task *task, const Pb__DatasetInfo *dataset)
{
    char seed[24];
    snprintf(seed, sizeof seed, "%" PRIu64, dataset->seed);
    int64_t load_id = (int64_t)(random_unpredictable() >> 1);
    return db_task_query(task, RECORD_SQL_INSERT,
                         DB_VALUES(db_int4(SCHEMA_VERSION), db_int8(load_id),
                                   db_int4(dataset->warehouses), db_text(seed),
                                   db_int4(dataset->c_load), db_bool(dataset->foreign_keys),
                                   db_int4(dataset->partitions), db_int4(dataset->fillfactor),
                                   db_text(dataset->before_load), db_text(dataset->after_load)));
}

bool record_is_finished(const struct load_record *record)
{
    return record->finished_warehouses == record->dataset->warehouses;
}

bool record_count_loaded(struct db_task *task, uint32_t up_to, struct loaded_warehouses *loaded)
{
    const struct db_rows *rows =
        db_task_query(task, RECORD_SQL_COUNT_LOADED, DB_VALUES(db_int4(up_to)));
    if (!rows)
        return false;
    loaded->count = (uint32_t)db_get_int(rows, 0, 0);
    loaded->highest = (uint32_t)db_get_int(rows, 0, 1);
    return true;
}

const char *record_finishing_command(struct db_task *task, const struct load_record *record)
{
    struct text command = {0};
    text_add(&command, "orderstorm load --db DB -w %u --schema ", record->dataset->warehouses);
    text_add_shell_word(&command, record->dataset->schema);
    if (record->before_load_pending) {
        text_add(&command, " --before-load ");
        text_add_shell_word(&command, record->dataset->before_load);
    }
    if (record->after_load_pending) {
        text_add(&command, " --after-load ");
        text_add_shell_word(&command, record->dataset->after_load);
    }
    const char *copy = arena_text(&task->arena, command.bytes);
    free(command.bytes);
    return copy;
}
