// What a scenario's database does with a transaction. It logs in, runs a command, sleeps, and runs
// a second command, which commits, rolls back or fails. Times count from the start of the run.
#pragma once

#include "common/base/random.h"
#include "tests/unit/oracle/scenario.h"

enum {
    MODEL_COMMANDS = 2
};

enum fate {
    FATE_COMMITTED,
    FATE_ROLLED_BACK,
    FATE_FAILED,
    FATE_ABANDONED, // at the drain limit
    // These two never began, so they have only a due_ns and a closed_ns.
    FATE_SKIPPED,
    FATE_BACKLOG,
};

struct transaction {
    enum fate fate;
    uint32_t type;
    int64_t due_ns;
    int64_t began_ns;
    int64_t answer_ns; // the model knows it even if the agent did not wait for it
    int64_t closed_ns; // when it was answered or given up
    int64_t connect_ns, sleep_ns, commands_ns[MODEL_COMMANDS];
    int64_t stalled_ns; // the part of the commands' times that is the stall's doing
};

struct transaction_list {
    size_t count, capacity;
    struct transaction *items;
};

void transaction_list_add(struct transaction_list *list, struct transaction transaction);

uint32_t model_draw_type(const struct scenario *scenario, struct random *random);
// The whole course of a transaction that is left to finish. It takes equally many draws whatever
// the scenario, so that altering the failures or the stall alters nothing else.
struct transaction model_run(const struct scenario *scenario, struct random *random, uint32_t type,
                             int64_t due_ns, int64_t began_ns);
bool model_is_sleeping(const struct transaction *transaction, int64_t at_ns);

static inline bool transaction_completed(const struct transaction *transaction)
{
    return transaction->fate == FATE_COMMITTED || transaction->fate == FATE_ROLLED_BACK;
}

static inline bool transaction_began(const struct transaction *transaction)
{
    return transaction->fate != FATE_SKIPPED && transaction->fate != FATE_BACKLOG;
}

static inline bool transaction_is_undone(const struct transaction *transaction)
{
    return transaction->fate == FATE_ABANDONED || !transaction_began(transaction);
}

static inline int64_t transaction_database_ns(const struct transaction *transaction)
{
    return transaction->commands_ns[0] + transaction->commands_ns[1];
}
