// The constants of TPC-C 5.11 that both programs need. Numbers in parentheses are clauses of that
// standard.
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
    TPCC_DISTRICTS = 10, // districts, like terminals, are counted for each warehouse (4.2.2)
    TPCC_TERMINALS = 10,
    TPCC_CUSTOMERS = 3000, // for each district
    TPCC_ITEMS = 100000,
    TPCC_MIN_ORDER_LINES = 5,
    TPCC_MAX_ORDER_LINES = 15,
    TPCC_MAX_PAYMENT_CENTS = 500000,
    TPCC_DELIVERY_LIMIT_S = 80, // the time within which 90% of Deliveries must complete (2.7.2.2)
    // The parameter A of the standard's non-uniform random function, NURand, for each field
    // (2.1.6).
    TPCC_A_LAST_NAME = 255,
    TPCC_A_CUSTOMER = 1023,
    TPCC_A_ITEM = 8191,
    TPCC_LAST_NAME_BYTES = 17,
};

// The lowest and the highest throughput that the standard allows for each warehouse (4.1.3).
#define TPCC_MIN_NOPM 9.0
#define TPCC_MAX_NOPM 12.86

// The mix, the waiting times and the response-time limit of one transaction type (5.2.3 to 5.2.5).
struct transaction_rules {
    const char *key;   // such as "new_order"
    const char *title; // such as "New-Order"
    uint32_t cards; // its cards in the deck of 23 from which a terminal draws its next transaction
    double min_mix_percent;
    uint32_t keying_s;
    uint32_t mean_think_s;
    uint32_t p90_limit_s;
};

extern const struct transaction_rules tpcc_rules[TRANSACTION_TYPES];

// The names of the SQL modes and isolation levels as the options spell them. Each list is in the
// order of its enum, and ends with NULL.
extern const char *const tpcc_sql_mode_names[];
extern const char *const tpcc_isolation_names[];

// Returns the catalog of TPC-C's transaction types. It is shared, so the caller must not change it.
Pb__Catalog *tpcc_catalog(void);
// Validates a workload as catalog_check_workload does, and also checks its catalog and its TPC-C
// fields.
bool tpcc_check_workload(const Pb__Workload *workload, struct error *error);

// The mean time that a terminal spends keying and thinking for one transaction, unscaled.
double tpcc_mean_waits_s(const uint32_t deck[TRANSACTION_TYPES]);
// Whether the cards of each type are in the standard's proportions.
bool tpcc_is_standard_deck(const uint32_t deck[TRANSACTION_TYPES]);

// NURand(a, low, high) with the constant c (2.1.6).
uint32_t tpcc_nurand(struct random *random, uint32_t a, uint32_t low, uint32_t high, uint32_t c);
// Chooses NURand's constant C for last names during a run. The standard restricts how far it may be
// from `c_load`, the constant that was used for loading (2.1.6.1).
uint32_t tpcc_choose_c_run(struct random *random, uint32_t c_load);
// Writes the customer's last name for a number from 0 to 999, and returns its length (4.3.2.3).
uint32_t tpcc_last_name(uint32_t number, char name[TPCC_LAST_NAME_BYTES]);
