// The largest run that the programs accept. Options and decoded messages are checked against it.
#pragma once

#define MAX_SEED (0x1p53 - 1) // exact in JSON
#define MIN_RATE_TPS 0.001
#define MAX_RATE_TPS 1e7

enum {
    MAX_UNITS = 100000000, // that a run is divided by
    MAX_TRANSACTION_TYPES = 128,
    MAX_TIMED_COMMANDS = 512, // over all types
    MAX_WATCHED_HOSTS = 16,
    MAX_AGENTS = 1000,
    MAX_LOOPS = 1024, // for each agent
    MAX_CONNECTIONS = 1000000,
    MAX_ENDPOINTS = 64,
    MAX_PARTITIONS = 256, // of each table
    MAX_DECK_CARDS = 1000,
    MAX_RATE_STAGES = 64,
    MAX_GROUPS = 64,
    MAX_EVENTS = 256,
    MAX_EVENT_SQL_BYTES = 1 << 20, // of one event
    MAX_SHOWN_OFFENCES = 5,        // of each rule that `check` finds broken
    MAX_PHASE_S = 30 * 24 * 3600,  // warm-up, measurement or drain
};

// Of the data sets that scripts pick from.
#define MAX_DATA_BYTES (UINT64_C(2) << 30) // of one
enum {
    MAX_DATA_SETS = 128, // that one group's scripts pick from
    MAX_DATA_ROWS = 100000000,
    MAX_DATA_COLUMNS = 1600,
    MAX_DATA_VALUE_BYTES = 8 << 20,
    DATA_PART_BYTES = 250 << 10, // one fits a batch of the link
};

// Of the tables that `pgbench -i` makes.
enum {
    PGBENCH_TABLES = 4,
    PGBENCH_ACCOUNTS_PER_BRANCH = 100000,
};

// Of pgbench scripts. There are at most MAX_TRANSACTION_TYPES in a run.
enum {
    MAX_SCRIPT_BYTES = 2 << 20, // of all scripts and defines together: they travel in one message
    MAX_SCRIPT_ORIGIN_BYTES = 4096,
    MAX_SCRIPT_WEIGHT = 0x7fffffff,
    MAX_SCRIPT_COMMANDS = 10000,      // SQL commands, of all scripts together
    MAX_SCRIPT_VARIABLES = 10000,     // names, of all scripts and defines together
    MAX_SCRIPT_NESTING = 100,         // of an expression, and of \if
    MAX_SCRIPT_PARAMETERS = 65535,    // of one command, as in PostgreSQL's protocol
    MAX_SCRIPT_VALUE_BYTES = 1 << 20, // of a column that \gset or \aset stores
    MAX_SCRIPT_SENT_BYTES = 16 << 20, // of one command with its values
};
