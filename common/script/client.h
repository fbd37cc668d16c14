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
    // The data sets for \pick. The caller sets this if the scripts use \pick, and it must outlive
    // the clients.
    struct picked_data *data;
    uint64_t
        // For each client, `of_draws` seeds its random functions and `of_choices` its choice of
        // scripts.
        *of_draws;
    uint64_t *of_choices;
};

// Computes the seeds of this agent's `clients` clients, whose ids start at `first_client_id` and
// count from 0. It takes time in proportion to `fleet_clients`, the clients of all agents, so call
// it only once on an agent.
void script_seeds_init(struct script_seeds *seeds, const struct script_set *set, uint64_t seed,
                       uint32_t fleet_clients, uint32_t first_client_id, uint32_t clients);
void script_seeds_fini(struct script_seeds *seeds);

enum script_step_kind {
    // The next command or meta-command begins. This step comes only if the set's times_statements
    // is true.
    SCRIPT_STEP_STATEMENT,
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
    // This and the next two fields are set only for SCRIPT_STEP_SQL.
    const struct script_command *command;
    // The text to send. Under the simple protocol it has the values put in, and otherwise it is
    // command->sql.
    const char *sql;
    // The command->parameter_count values to bind. A null pointer stands for SQL's NULL.
    const char *const *values;
    int64_t sleep_ns; // for SCRIPT_STEP_SLEEP; never negative
};

// The set must outlive the client; the seeds need not.
struct script_client *script_client_new(const struct script_set *set,
                                        const struct script_seeds *seeds, uint32_t client_id);
// The size of the block that holds a client and its variables.
size_t script_client_bytes(const struct script_set *set);
// `client` may be NULL.
void script_client_free(struct script_client *client);

// Chooses a script at random and returns its index. `weights` has an entry for each script, and
// their sum must be above 0.
uint32_t script_client_choose(struct script_client *client, const uint32_t *weights);
// Reserves the rows that the client's next script will take with "\pick NAME once", so that no
// transaction begins without them. Returns a data set that has run out of rows, or NULL.
const struct script_data *script_client_reserve(struct script_client *client,
                                                const uint32_t *weights);
// Starts a transaction at the top of the script, even if the last one did not finish.
void script_client_begin(struct script_client *client, uint32_t script);
// Starts the same transaction again, with the same random numbers and picked rows. Variables keep
// the values that the failed attempt gave them.
void script_client_retry(struct script_client *client);
// Runs the script until the caller has something to do, describes that in `step`, and returns its
// kind. After SCRIPT_STEP_END or SCRIPT_STEP_ERROR, call script_client_begin or
// script_client_retry. An error holds only the cause: the caller adds the script's origin and
// step->line.
enum script_step_kind script_client_step(struct script_client *client, struct script_step *step,
                                         struct error *error);
// Sets how values are quoted under the simple protocol. `quote` adds a value to `sql` as a literal,
// and returns false if it cannot. Without it, values are left out, which suits only a simulated
// client.
void script_client_quote_with(struct script_client *client,
                              bool (*quote)(void *context, const char *value, size_t length,
                                            struct text *sql),
                              void *context);
// If the last SQL step put a text from \gset or \aset into its SQL without quotes, this returns
// that variable's name. Otherwise it returns NULL. Numbers do not count.
const char *script_client_pasted_text(const struct script_client *client);
// Stores one column for the \gset or \aset of the last SQL step. SQL's NULL has the length 0.
bool script_client_store(struct script_client *client, const char *column, const char *value,
                         size_t length, struct error *error);
