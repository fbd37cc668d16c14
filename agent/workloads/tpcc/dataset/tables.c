#include "agent/workloads/tpcc/dataset/tables.h"

#include "common/base/text.h"
#include "schema.sql.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const struct table_definition tables[TABLES] = {
    [TABLE_ITEM] = {"item", SCHEMA_SQL_ITEM, NULL, false, false},
    [TABLE_WAREHOUSE] = {"warehouse", SCHEMA_SQL_WAREHOUSE, "w_id", false, true},
    [TABLE_DISTRICT] = {"district", SCHEMA_SQL_DISTRICT, "d_w_id", false, true},
    [TABLE_STOCK] = {"stock", SCHEMA_SQL_STOCK, "s_w_id", true, true},
    [TABLE_CUSTOMER] = {"customer", SCHEMA_SQL_CUSTOMER, "c_w_id", true, true},
    [TABLE_HISTORY] = {"history", SCHEMA_SQL_HISTORY, "h_w_id", true, false},
    [TABLE_ORDER] = {"oorder", SCHEMA_SQL_OORDER, "o_w_id", true, true},
    [TABLE_NEW_ORDER] = {"new_order", SCHEMA_SQL_NEW_ORDER, "no_w_id", true, false},
    [TABLE_ORDER_LINE] = {"order_line", SCHEMA_SQL_ORDER_LINE, "ol_w_id", true, true},
};

const struct index_definition indexes[INDEXES] = {
    {"order_line_pkey", TABLE_ORDER_LINE, true, "ol_w_id, ol_d_id, ol_o_id, ol_number", 2},
    {"idx_customer_name", TABLE_CUSTOMER, false, "c_w_id, c_d_id, c_last, c_first", 3},
    {"idx_order", TABLE_ORDER, false, "o_w_id, o_d_id, o_c_id, o_id", 3},
    {"stock_pkey", TABLE_STOCK, true, "s_w_id, s_i_id", 2},
    {"new_order_pkey", TABLE_NEW_ORDER, true, "no_w_id, no_d_id, no_o_id", 2},
    {"item_pkey", TABLE_ITEM, true, "i_id", 1},
    {"district_pkey", TABLE_DISTRICT, true, "d_w_id, d_id", 2},
    {"warehouse_pkey", TABLE_WAREHOUSE, true, "w_id", 1},
    {"oorder_pkey", TABLE_ORDER, true, "o_w_id, o_d_id, o_id", 2},
    {"customer_pkey", TABLE_CUSTOMER, true, "c_w_id, c_d_id, c_id", 3},
};

const struct foreign_key_definition foreign_keys[FOREIGN_KEYS] = {
    {"order_line_stock_fkey", TABLE_ORDER_LINE, TABLE_STOCK, "ol_supply_w_id, ol_i_id", true},
    {"history_customer_fkey", TABLE_HISTORY, TABLE_CUSTOMER, "h_c_w_id, h_c_d_id, h_c_id", true},
    {"new_order_oorder_fkey", TABLE_NEW_ORDER, TABLE_ORDER, "no_w_id, no_d_id, no_o_id", false},
    {"district_warehouse_fkey", TABLE_DISTRICT, TABLE_WAREHOUSE, "d_w_id", false},
    {"oorder_customer_fkey", TABLE_ORDER, TABLE_CUSTOMER, "o_w_id, o_d_id, o_c_id", false},
    {"history_district_fkey", TABLE_HISTORY, TABLE_DISTRICT, "h_w_id, h_d_id", false},
    {"customer_district_fkey", TABLE_CUSTOMER, TABLE_DISTRICT, "c_w_id, c_d_id", false},
    {"order_line_oorder_fkey", TABLE_ORDER_LINE, TABLE_ORDER, "ol_w_id, ol_d_id, ol_o_id", false},
    {"stock_item_fkey", TABLE_STOCK, TABLE_ITEM, "s_i_id", false},
    {"stock_warehouse_fkey", TABLE_STOCK, TABLE_WAREHOUSE, "s_w_id", false},
};

struct relation_names relation_names_of_dataset(void)
{
    struct relation_names names = {{[TABLES] = RECORD_TABLE, LOADED_TABLE}};
    for (size_t i = 0; i < TABLES; i++)
        names.list[i] = tables[i].name;
    for (size_t i = 0; i < INDEXES; i++)
        names.list[OUR_TABLES + i] = indexes[i].name;
    return names;
}

const char *table_column_names(enum table table, struct arena *arena)
{
    struct text names = {0};
    for (const char *line = tables[table].columns; *line; line += strspn(line, " \n")) {
        text_add(&names, "%s%.*s", names.length ? ", " : "", (int)strcspn(line, " "), line);
        line += strcspn(line, "\n");
    }
    const char *copy = arena_text(arena, names.bytes);
    free(names.bytes);
    return copy;
}

struct relation_name partition_name(const char *name, uint32_t partition)
{
    struct relation_name result;
    if (partition == 0)
        snprintf(result.text, sizeof result.text, "%s", name);
    else
        snprintf(result.text, sizeof result.text, "%s_p%u", name, partition);
    return result;
}

uint32_t table_partitions(enum table table, uint32_t partitions)
{
    return tables[table].large ? partitions : 0;
}
