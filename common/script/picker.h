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
    uint32_t data; // an index into the script_set's data sets
    enum pick_order order;
    double skew; // the parameter of PICK_ZIPFIAN
};

// The data sets that all clients of one agent share, across threads. Rows that are picked once are
// dealt to the agents: out of every `fleet_clients` consecutive rows, this agent gets `clients`.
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

// The caller sets the first two fields, and leaves the rest zero.
struct picker {
    struct picked_data *data;
    uint32_t client_id;
    uint64_t *taken_in_order; // for each data set, the number of rows picked sequentially
    // The rows picked with the orders "sequential" and "once" are kept, so that a retry gets them
    // again.
    uint32_t kept_count;
    uint32_t kept_capacity;
    struct kept_row *kept;
};

void picker_fini(struct picker *picker);
// Call this when a transaction begins. It discards the kept rows that the previous transaction
// used.
void picker_begin(struct picker *picker);
// Call it before a retry, which then gets the same rows.
void picker_rewind(struct picker *picker);
// Returns the first value of the chosen row. Returns NULL if the order is "once" and the rows have
// run out.
const char *picker_pick(struct picker *picker, struct script_pick pick, struct draw_state *draws);
