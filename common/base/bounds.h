// The largest run that the programs accept. Options and decoded messages are checked against it.
#pragma once

#define MAX_SEED (0x1p53 - 1) // exact in JSON
#define MIN_RATE_TPS 0.001
#define MAX_RATE_TPS 1e7

enum {
    MAX_UNITS = 100000000, // that a run is divided by
    MAX_TRANSACTION_TYPES = 128,
    MAX_TIMED_COMMANDS = 512, // over all types
    MAX_AGENTS = 1000,
    MAX_LOOPS = 1024, // for each agent
    MAX_CONNECTIONS = 1000000,
    MAX_ENDPOINTS = 64,
    MAX_PARTITIONS = 256, // of each table
    MAX_DECK_CARDS = 1000,
    MAX_RATE_STAGES = 64,
    MAX_SHOWN_OFFENCES = 5,       // of each rule that `check` finds broken
    MAX_PHASE_S = 30 * 24 * 3600, // warm-up, measurement or drain
};
