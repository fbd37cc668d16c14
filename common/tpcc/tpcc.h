// The figures of TPC-C 5.11 that both programs need.
#pragma once

#include "common/base/error.h"
#include "common/base/random.h"
#include "run.pb-c.h"

#include <stdbool.h>
#include <stdint.h>

#define TPCC_WORKLOAD "tpcc"

enum transaction_type {
    TRANSACTION_NEW_ORDER,
    TRANSACTION_PAYMENT,
    TRANSACTION_ORDER_STATUS,
    TRANSACTION_DELIVERY,
    TRANSACTION_STOCK_LEVEL,
};

enum {
    TRANSACTION_TYPES = 5,
    TPCC_DISTRICTS = 10, // for each warehouse, as are the terminals (4.2.2)
    TPCC_TERMINALS = 10,
    TPCC_CUSTOMERS = 3000, // for each district
    TPCC_ITEMS = 100000,
    TPCC_MIN_ORDER_LINES = 5,
    TPCC_MAX_ORDER_LINES = 15,
    TPCC_MAX_PAYMENT_CENTS = 500000,
    TPCC_DELIVERY_LIMIT_S = 80, // 2.7.2.2
    // The A of NURand for each field (2.1.6).
    TPCC_A_LAST_NAME = 255,
    TPCC_A_CUSTOMER = 1023,
    TPCC_A_ITEM = 8191,
    TPCC_LAST_NAME_BYTES = 17,
};

// For each warehouse (4.1.3).
#define TPCC_MIN_NOPM 9.0
#define TPCC_MAX_NOPM 12.86

// Clauses 5.2.3 to 5.2.5.
struct transaction_rules {
    const char *key;   // new_order
    const char *title; // New-Order
    uint32_t cards;    // in the deck of 23
    double min_mix_percent;
    uint32_t keying_s;
    uint32_t mean_think_s;
    uint32_t p90_limit_s;
};

extern const struct transaction_rules tpcc_rules[TRANSACTION_TYPES];

// As the options spell them, in the order of their enums and ending with NULL.
extern const char *const tpcc_sql_mode_names[];
extern const char *const tpcc_isolation_names[];

// Shared and never changed.
Pb__Catalog *tpcc_catalog(void);
// As catalog_check_workload, and whether the catalog and TPC-C's own fields are as they must be.
bool tpcc_check_workload(const Pb__Workload *workload, struct error *error);

// The mean time that a terminal spends keying and thinking for one transaction, unscaled.
double tpcc_mean_waits_s(const uint32_t deck[TRANSACTION_TYPES]);
// Whether the cards of each type are in the standard's proportions.
bool tpcc_is_standard_deck(const uint32_t deck[TRANSACTION_TYPES]);

// NURand(a, low, high) with the constant c (2.1.6).
uint32_t tpcc_nurand(struct random *random, uint32_t a, uint32_t low, uint32_t high, uint32_t c);
// A C-Run that is legal beside `c_load` (2.1.6.1).
uint32_t tpcc_choose_c_run(struct random *random, uint32_t c_load);
// Writes the name numbered 0 to 999 and returns its length (4.3.2.3).
uint32_t tpcc_last_name(uint32_t number, char name[TPCC_LAST_NAME_BYTES]);
