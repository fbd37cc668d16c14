// TPC-C's options of a run.
#pragma once

#include "common/cli/options.h"
#include "common/tpcc/tpcc.h"

struct tpcc_settings {
    double wait_scale;
    int sql;                          // Pb__SqlMode
    int isolation;                    // Pb__Isolation
    const char *mix;                  // NULL for the standard's deck
    uint32_t deck[TRANSACTION_TYPES]; // set from that by tpcc_settings_check
    bool pin_warehouses;
    bool delivery_log;
};

extern const struct option_group tpcc_size_options; // binds to the run's units, a uint64_t
extern const struct option_group tpcc_options;
extern const struct option_group tpcc_log_options;

// False means wrong usage.
bool tpcc_settings_check(struct tpcc_settings *settings, struct error *error);
// Whether the waits and the mix are the standard's, so that a run has an efficiency.
bool tpcc_settings_are_standard(const struct tpcc_settings *settings);
// Whether the mix has a transaction that writes.
bool tpcc_settings_write(const struct tpcc_settings *settings);
