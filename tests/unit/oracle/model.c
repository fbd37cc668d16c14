#include "tests/unit/oracle/model.h"

#include "common/base/memory.h"

#include <math.h>
#include <sys/param.h>

#define ROLLBACK_SHARE 0.01

void transaction_list_add(struct transaction_list *list, struct transaction transaction)
{
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 64;
        list->items = memory_resize(list->items, list->capacity, sizeof *list->items);
    }
    list->items[list->count++] = transaction;
}

uint32_t model_draw_type(const struct scenario *scenario, struct random *random)
{
    uint32_t weights = 0, type = 0;
    for (uint32_t i = 0; i < scenario->type_count; i++)
        weights += scenario->types[i].weight;
    for (uint32_t card = random_between(random, 1, weights); card > scenario->types[type].weight;)
        card -= scenario->types[type++].weight;
    return type;
}

static int64_t vary(const struct scenario *scenario, struct random *random, int64_t mean_ns)
{
    double fraction = random_fraction(random), factor = 1;
    if (scenario->variation == VARIATION_MODERATE)
        factor = 1 + MODERATE_VARIATION * (2 * fraction - 1);
    else if (scenario->variation == VARIATION_EXPONENTIAL)
        factor = 0.02 - 0.98 * log(fraction);
    return llround((double)mean_ns * factor);
}

// How long a command takes that needs so much of the database's time.
static int64_t command_ns(const struct scenario *scenario, int64_t sent_ns, int64_t needed_ns)
{
    if (sent_ns + needed_ns <= scenario->stall_from_ns || sent_ns >= scenario->stall_until_ns)
        return needed_ns;
    return needed_ns + scenario->stall_until_ns - MAX(sent_ns, scenario->stall_from_ns);
}

struct transaction model_run(const struct scenario *scenario, struct random *random, uint32_t type,
                             int64_t due_ns, int64_t began_ns)
{
    struct transaction transaction = {.type = type, .due_ns = due_ns, .began_ns = began_ns};
    bool fails = random_fraction(random) < scenario->failure_share;
    bool rolls_back = random_fraction(random) < ROLLBACK_SHARE;
    transaction.fate = fails ? FATE_FAILED : rolls_back ? FATE_ROLLED_BACK : FATE_COMMITTED;
    transaction.connect_ns = vary(scenario, random, scenario->connect_ns);
    transaction.sleep_ns = scenario->types[type].sleep_ns;

    int64_t needed_ns = vary(scenario, random, scenario->types[type].database_ns);
    int64_t at_ns = began_ns + transaction.connect_ns;
    transaction.commands_ns[0] = command_ns(scenario, at_ns, needed_ns / 4);
    at_ns += transaction.commands_ns[0] + transaction.sleep_ns;
    transaction.commands_ns[1] = command_ns(scenario, at_ns, needed_ns - needed_ns / 4);
    transaction.answer_ns = transaction.closed_ns = at_ns + transaction.commands_ns[1];
    transaction.stalled_ns = transaction_database_ns(&transaction) - needed_ns;
    return transaction;
}

bool model_is_sleeping(const struct transaction *transaction, int64_t at_ns)
{
    int64_t from_ns = transaction->began_ns + transaction->connect_ns + transaction->commands_ns[0];
    return from_ns <= at_ns && at_ns < from_ns + transaction->sleep_ns;
}
