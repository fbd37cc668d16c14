// The tables, indexes and foreign keys of the data set, under the names that other tools use.
#pragma once

#include "common/base/memory.h"

#include <stdbool.h>
#include <stdint.h>

// The two tables in which a load keeps its own record; see record.h.
#define RECORD_TABLE "orderstorm_load"
#define LOADED_TABLE "orderstorm_loaded"

// Parents come before the tables that refer to them.
enum table {
    TABLE_ITEM,
    TABLE_WAREHOUSE,
    TABLE_DISTRICT,
    TABLE_STOCK,
    TABLE_CUSTOMER,
    TABLE_HISTORY,
    TABLE_ORDER,
    TABLE_NEW_ORDER,
    TABLE_ORDER_LINE,
};

enum {
    TABLES = 9,
    INDEXES = 10,
    FOREIGN_KEYS = 10,
};

struct table_definition {
    const char *name;
    const char *columns;
    const char *warehouse_column; // NULL for the item table, which has no warehouse
    bool large;                   // it is large enough to be worth partitioning
    bool updated;                 // its rows are updated, so a lower fill factor helps
};

struct index_definition {
    const char *name;
    enum table table;
    bool primary;
    const char *columns;
    // How many leading columns are searched by equality. An index that has those in a different
    // order is just as good.
    int equality_columns;
};

// Each refers to its parent's primary key.
struct foreign_key_definition {
    const char *name;
    enum table table;
    enum table parent;
    const char *columns;
    bool crosses_warehouses; // the parent row may belong to a different warehouse
};

extern const struct table_definition tables[TABLES];
// These are listed in the order in which to build them. The slowest come first, and two indexes of
// the same table are far apart, because adding a primary key locks the table.
extern const struct index_definition indexes[INDEXES];
extern const struct foreign_key_definition foreign_keys[FOREIGN_KEYS];

enum {
    OUR_TABLES = TABLES + 2,
    NAMES = OUR_TABLES + INDEXES,
};

struct relation_names {
    const char *list[NAMES]; // the nine tables, the record's two, then the indexes
};

struct relation_names relation_names_of_dataset(void);

// Returns the names of the columns that we create in the table, such as "no_w_id, no_d_id,
// no_o_id". Columns that the user has added are not included.
const char *table_column_names(enum table table, struct arena *arena);

struct relation_name {
    char text[40];
};

// Returns a partition's name, such as "stock_p3" for partition 3 of "stock". Partition 0 stands for
// the table itself.
struct relation_name partition_name(const char *name, uint32_t partition);
// How many partitions the table has in a data set loaded with `partitions`.
uint32_t table_partitions(enum table table, uint32_t partitions);
