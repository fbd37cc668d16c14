#include "agent/workloads/script/data_store.h"

#include "agent/db/user_sql.h"
#include "common/base/bounds.h"

#include <pthread.h>
#include <stdlib.h>

struct stored_data {
    char sha256[65];
    char *bytes;
    size_t received_bytes;
    struct data_rows rows;
    struct stored_data *earlier;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct stored_data *latest_whole;
static struct stored_data *arriving;

static void free_stored(struct stored_data *stored)
{
    memory_unmap(stored->bytes, stored->rows.length);
    free(stored->rows.offsets);
    free(stored);
}

bool data_store_add(const Pb__DataPart *part)
{
    if (!arriving) {
        if (part->total_bytes == 0 || part->total_bytes > MAX_DATA_BYTES)
            return false;
        arriving = memory_new(1, sizeof *arriving);
        text_copy(arriving->sha256, sizeof arriving->sha256, part->sha256);
        arriving->bytes = memory_map(part->total_bytes);
        arriving->rows =
            (struct data_rows){arriving->bytes, part->total_bytes, .columns = part->columns};
    }
    if (part->offset != arriving->received_bytes || part->bytes.len == 0 ||
        part->bytes.len > arriving->rows.length - part->offset)
        return false;
    memcpy(arriving->bytes + part->offset, part->bytes.data, part->bytes.len);
    arriving->received_bytes += part->bytes.len;
    if (arriving->received_bytes < arriving->rows.length)
        return true;
    if (!data_rows_index(&arriving->rows))
        return false;
    pthread_mutex_lock(&lock);
    arriving->earlier = latest_whole;
    latest_whole = arriving;
    pthread_mutex_unlock(&lock);
    arriving = NULL;
    return true;
}

const struct data_rows *data_store_find(const char *sha256)
{
    pthread_mutex_lock(&lock);
    const struct stored_data *stored = latest_whole;
    pthread_mutex_unlock(&lock);
    while (stored && strcmp(stored->sha256, sha256) != 0)
        stored = stored->earlier;
    return stored ? &stored->rows : NULL;
}

void data_store_clear(void)
{
    if (arriving)
        free_stored(arriving);
    arriving = NULL;
    for (struct stored_data *stored; (stored = latest_whole); free_stored(stored))
        latest_whole = stored->earlier;
}

struct fetching {
    struct db_task *task;
    struct outbox *outbox;
    Pb__DataPart part;
    struct text bytes;
};

static void post_parts(struct fetching *fetching)
{
    Pb__DataPart *part = &fetching->part;
    for (size_t at = 0; at < fetching->bytes.length; at += part->bytes.len) {
        size_t left = fetching->bytes.length - at;
        part->bytes =
            (ProtobufCBinaryData){left < 2 * (size_t)DATA_PART_BYTES ? left : DATA_PART_BYTES,
                                  (uint8_t *)fetching->bytes.bytes + at};
        outbox_post(fetching->outbox, REPORT(DATA_PART, data_part, part));
        part->offset += part->bytes.len;
    }
    fetching->bytes.length = 0;
}

static bool take_value(void *context, size_t columns, const char *value, size_t length)
{
    struct fetching *fetching = context;
    if (length > MAX_DATA_VALUE_BYTES)
        return db_task_refuse(fetching->task, "a value exceeds %s; select shorter ones",
                              text_bytes(MAX_DATA_VALUE_BYTES).text);
    fetching->part.columns = (uint32_t)columns;
    data_rows_add_value(&fetching->bytes, value, length);
    if (fetching->bytes.length >= DATA_PART_BYTES)
        post_parts(fetching);
    return fetching->part.offset <= MAX_DATA_BYTES ||
           db_task_refuse(fetching->task, "its rows exceed %s; add a LIMIT",
                          text_bytes(MAX_DATA_BYTES).text);
}

bool data_fetch(struct db_task *task, const char *sql, struct outbox *outbox)
{
    struct fetching fetching = {task, outbox, .part = PB__DATA_PART__INIT};
    bool is_fetched =
        db_task_script(task, "BEGIN READ ONLY") &&
        db_user_fetch(task->db, sql, take_value, &fetching, task->deadline_ns, &task->failure);
    post_parts(&fetching);
    free(fetching.bytes.bytes);
    return is_fetched;
}
