#include "controller/workloads/tpcc/dataset/size.h"

#include "common/tpcc/tpcc.h"

// For each warehouse, but for the items. The bytes were measured on PostgreSQL 15.
enum {
    ROWS = 1 + 10 + 100000 + 3 * 30000 + 9000 + 300000,
    UPDATED_TABLE_BYTES = 84500000, // those that take the fill factor
    OTHER_BYTES = 19000000,
    ITEM_BYTES = 12700000,
};

uint64_t size_in_rows(uint32_t warehouses)
{
    return TPCC_ITEMS + (uint64_t)warehouses * ROWS;
}

uint64_t size_in_bytes(uint32_t warehouses, uint32_t fillfactor)
{
    uint64_t updated = UINT64_C(100) * UPDATED_TABLE_BYTES / (fillfactor ? fillfactor : 100);
    return ITEM_BYTES + warehouses * (updated + OTHER_BYTES);
}
