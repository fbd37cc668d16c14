// TPC-C's options of a run.
#pragma once

#include "common/cli/options.h"
#include "common/tpcc/tpcc.h"

struct tpcc_settings {
    double wait_scale;
    int sql;                          // Pb__SqlMode
    int isolation;                    // Pb__Isolation
    const char *mix;                  // --mix; NULL for the standard's mix of transactions
    uint32_t deck[TRANSACTION_TYPES]; // each type's weight; tpcc_settings_check sets it from `mix`
    bool pin_warehouses;
    bool delivery_log;
};

// --warehouses; bind it to the uint64_t that holds the run's size.
extern const struct option_group tpcc_size_options;
extern const struct option_group tpcc_options;
extern const struct option_group tpcc_log_options;

// Checks the settings and fills in `deck`. Returns false if an option is invalid.
bool tpcc_settings_check(struct tpcc_settings *settings, struct error *error);
// Whether the keying and think times and the mix are the standard's. Only such a run reports an
// efficiency, which is its NOPM in percent of the standard's maximum.
bool tpcc_settings_are_standard(const struct tpcc_settings *settings);
// Whether the mix has a transaction that writes.
bool tpcc_settings_write(const struct tpcc_settings *settings);
