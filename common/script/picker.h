// Chooses the rows for one client's \pick commands.
#pragma once

#include "common/script/data_rows.h"
#include "common/script/draws.h"

enum pick_order {
    PICK_RANDOM,
    PICK_ZIPFIAN,
    PICK_SEQUENTIAL,
    PICK_ONCE,
};

struct script_pick {
    uint32_t data; // index into the set's data sets
    enum pick_order order;
    double skew; // of PICK_ZIPFIAN
};

// What the clients of one agent share, on any threads. Of the rows that are picked once, they own
// as many in each round of `fleet_clients` rows as there are of them.
struct picked_data {
    uint32_t first_client_id;
    uint32_t clients;
    uint32_t fleet_clients;
    size_t count;
    struct picked_source {
        const struct data_rows *rows;
        _Atomic uint64_t taken_once;
    } sources[];
};

// It starts as {0}, but for the first two fields.
struct picker {
    struct picked_data *data;
    uint32_t client_id;
    uint64_t *taken_in_order; // for each data set
    // Rows that were not drawn by chance are kept, so that a retry gets them again.
    uint32_t kept_count;
    uint32_t kept_capacity;
    struct kept_row *kept;
};

void picker_fini(struct picker *picker);
// A transaction begins, so the rows that the last one used are gone.
void picker_begin(struct picker *picker);
// The same rows are given again.
void picker_rewind(struct picker *picker);
// Where the row's first value is; NULL if no row is left to be picked once.
const char *picker_pick(struct picker *picker, struct script_pick pick, struct draw_state *draws);
