#include "common/script/picker.h"

#include <stdlib.h>

struct kept_row {
    uint64_t row;
    uint32_t data;
    enum pick_order order;
    bool is_used;
};

void picker_fini(struct picker *picker)
{
    free(picker->taken_in_order);
    free(picker->kept);
}

void picker_begin(struct picker *picker)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < picker->kept_count; i++)
        if (!picker->kept[i].is_used)
            picker->kept[count++] = picker->kept[i];
    picker->kept_count = count;
}

void picker_rewind(struct picker *picker)
{
    for (uint32_t i = 0; i < picker->kept_count; i++)
        picker->kept[i].is_used = false;
}

// With the order "once", the result is beyond the last row when the rows have run out.
static uint64_t next_row(struct picker *picker, struct script_pick pick)
{
    struct picked_data *data = picker->data;
    struct picked_source *source = &data->sources[pick.data];
    if (pick.order == PICK_ONCE) {
        uint64_t taken = source->taken_once++;
        return taken / data->clients * data->fleet_clients + data->first_client_id +
               taken % data->clients;
    }
    if (!picker->taken_in_order)
        picker->taken_in_order = memory_new(data->count, sizeof *picker->taken_in_order);
    uint64_t first = picker->client_id * source->rows->count / data->fleet_clients;
    return (first + picker->taken_in_order[pick.data]++) % source->rows->count;
}

static struct kept_row *keep_row(struct picker *picker, struct script_pick pick)
{
    for (uint32_t i = 0; i < picker->kept_count; i++) {
        struct kept_row *kept = &picker->kept[i];
        if (!kept->is_used && kept->data == pick.data && kept->order == pick.order)
            return kept;
    }
    if (picker->kept_count == picker->kept_capacity) {
        picker->kept_capacity = 2 * picker->kept_capacity + 1;
        picker->kept = memory_resize(picker->kept, picker->kept_capacity, sizeof *picker->kept);
    }
    picker->kept[picker->kept_count] =
        (struct kept_row){next_row(picker, pick), pick.data, pick.order, false};
    return &picker->kept[picker->kept_count++];
}

const char *picker_pick(struct picker *picker, struct script_pick pick, struct draw_state *draws)
{
    const struct data_rows *rows = picker->data->sources[pick.data].rows;
    if (pick.order == PICK_RANDOM)
        return data_rows_find(rows, draw_up_to(draws, rows->count - 1));
    if (pick.order == PICK_ZIPFIAN)
        return data_rows_find(rows, draw_zipfian(draws, rows->count, pick.skew));
    struct kept_row *kept = keep_row(picker, pick);
    kept->is_used = true;
    return kept->row < rows->count ? data_rows_find(rows, kept->row) : NULL;
}
