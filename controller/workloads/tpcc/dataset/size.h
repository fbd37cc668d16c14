// How large a freshly loaded data set is. Totals are 64-bit: order lines pass 2^31 near 7,200
// warehouses.
#pragma once

#include <stdint.h>

// With ten lines to an order, which is their mean.
uint64_t size_in_rows(uint32_t warehouses);
// Tables and indexes on disk, without the write-ahead log.
uint64_t size_in_bytes(uint32_t warehouses, uint32_t fillfactor);
