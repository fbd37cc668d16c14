// A client's variables, generators and place in a script. It runs the meta-commands itself and
// hands back whatever needs a connection or a clock. One thread uses it; nothing here waits.
#pragma once

#include "common/script/script.h"

// The random seeds of one agent's clients. Given the same seed, each client draws the same numbers
// as pgbench's client of that id. It also chooses the same scripts, if pgbench gives that client a
// thread of its own.
struct script_seeds {
    uint64_t random_seed;
    uint64_t default_seed;
    uint32_t first_client_id;
    uint32_t fleet_clients;
    struct picked_data *data; // the caller sets it if the scripts pick; it must outlive the clients
    uint64_t
        *of_draws; // For each client, these seed its random functions and its choice of scripts.
    uint64_t *of_choices;
};

// Takes time in proportion to `fleet_clients`, so call it once on an agent. Ids count from 0.
void script_seeds_init(struct script_seeds *seeds, const struct script_set *set, uint64_t seed,
                       uint32_t fleet_clients, uint32_t first_client_id, uint32_t clients);
void script_seeds_fini(struct script_seeds *seeds);

enum script_step_kind {
    SCRIPT_STEP_STATEMENT, // A statement begins. This comes only if the set times its statements.
    SCRIPT_STEP_SQL,
    SCRIPT_STEP_SLEEP,
    SCRIPT_STEP_START_PIPELINE,
    SCRIPT_STEP_SYNC_PIPELINE,
    SCRIPT_STEP_END_PIPELINE,
    SCRIPT_STEP_END,
    // A misuse of a pipeline is an error too, so the steps above come only where they are legal.
    // After an error, a pipeline may still be open.
    SCRIPT_STEP_ERROR,
};

// What the caller must do next for a client. The texts last until the client's next step.
struct script_step {
    enum script_step_kind kind;
    uint32_t line;
    uint32_t statement;
    const struct script_command *command; // of an SQL step
    const char *sql;           // to send: with the values in the simple protocol, else command->sql
    const char *const *values; // command->parameter_count of them; NULL stands for SQL's NULL
    int64_t sleep_ns;          // 0 or more
};

// The set must outlive the client; the seeds need not.
struct script_client *script_client_new(const struct script_set *set,
                                        const struct script_seeds *seeds, uint32_t client_id);
// The size of the block that holds a client and its variables.
size_t script_client_bytes(const struct script_set *set);
// NULL is fine.
void script_client_free(struct script_client *client);

// Draws a script's number. There is a weight for each script, and their sum is above 0.
uint32_t script_client_choose(struct script_client *client, const uint32_t *weights);
// Sets aside the rows that the client's next script will pick with the order "once", so that no
// transaction begins without them. Returns a data set that has run out of rows, or NULL.
const struct script_data *script_client_reserve(struct script_client *client,
                                                const uint32_t *weights);
// Starts a transaction at the top of the script, even if the last one did not finish.
void script_client_begin(struct script_client *client, uint32_t script);
// Starts the same transaction again, with the same draws. Variables are not put back.
void script_client_retry(struct script_client *client);
// Fills `step` and returns its kind. After END or ERROR, begin or retry. ERROR fills `error` with
// the cause alone: the caller adds the script's origin and step->line.
enum script_step_kind script_client_step(struct script_client *client, struct script_step *step,
                                         struct error *error);
// Sets how values are quoted under the simple protocol. `quote` adds a value to `sql` as a literal,
// and returns false if it cannot. Without it, values are left out, which suits only a simulated
// client.
void script_client_quote_with(struct script_client *client,
                              bool (*quote)(void *context, const char *value, size_t length,
                                            struct text *sql),
                              void *context);
// The name of a text from \gset or \aset that the last SQL step pasted without quotes, or NULL.
const char *script_client_pasted_text(const struct script_client *client);
// Stores one column for the \gset or \aset of the last SQL step. SQL's NULL has the length 0.
bool script_client_store(struct script_client *client, const char *column, const char *value,
                         size_t length, struct error *error);
