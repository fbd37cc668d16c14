// The largest run that the programs accept. Options and decoded messages are checked against it.
#pragma once

#define MAX_SEED (0x1p53 - 1) // the largest integer that JSON holds exactly
#define MIN_RATE_TPS 0.001
#define MAX_RATE_TPS 1e7

enum {
    MAX_UNITS = 100000000, // warehouses or clients in a run
    MAX_TRANSACTION_TYPES = 128,
    MAX_TIMED_COMMANDS = 512, // commands with latency histograms, over all transaction types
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
    MAX_EVENT_SQL_BYTES = 1 << 20, // for each event
    MAX_SHOWN_OFFENCES = 5,        // examples that `check` shows for each broken rule
    MAX_PHASE_S = 30 * 24 * 3600,  // the length of a warm-up, a measurement or a drain
};

// Limits on the data sets from which scripts pick their values.
#define MAX_DATA_BYTES (UINT64_C(2) << 30) // for each data set
enum {
    MAX_DATA_SETS = 128, // for the scripts of one group
    MAX_DATA_ROWS = 100000000,
    MAX_DATA_COLUMNS = 1600,
    MAX_DATA_VALUE_BYTES = 8 << 20,
    DATA_PART_BYTES = 250 << 10, // small enough for one part to fit in one batch of the link
};

// The shape of the tables that `pgbench -i` makes.
enum {
    PGBENCH_TABLES = 4,
    PGBENCH_ACCOUNTS_PER_BRANCH = 100000,
};

// Limits on pgbench scripts. A run has at most MAX_TRANSACTION_TYPES scripts.
enum {
    // For all scripts and -D variables together, because they are sent in one message.
    MAX_SCRIPT_BYTES = 2 << 20,
    MAX_SCRIPT_ORIGIN_BYTES = 4096,
    MAX_SCRIPT_WEIGHT = 0x7fffffff,
    MAX_SCRIPT_COMMANDS = 10000,   // SQL commands in all scripts together
    MAX_SCRIPT_VARIABLES = 10000,  // distinct variable names in all scripts and -D options together
    MAX_SCRIPT_NESTING = 100,      // the depth of an expression, and of \if blocks
    MAX_SCRIPT_PARAMETERS = 65535, // in one command; the limit of PostgreSQL's protocol
    MAX_SCRIPT_VALUE_BYTES = 1 << 20, // for one column that \gset or \aset stores
    MAX_SCRIPT_SENT_BYTES = 16 << 20, // for one command together with its values
};
