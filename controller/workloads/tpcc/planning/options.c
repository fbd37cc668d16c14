#include "controller/workloads/tpcc/planning/options.h"

#include "common/base/bounds.h"
#include "common/base/parse.h"
#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>

static const struct option_spec size_specs[] = {
    {.name = "warehouses",
     .letter = 'w',
     .kind = OPTION_COUNT,
     .value_name = "N",
     .min = 1,
     .max = MAX_UNITS,
     .help = "drive warehouses 1 to N, with ten terminals each (default: all that are loaded)"},
    {0},
};

static const struct option_spec specs[] = {
    {.name = "wait-scale",
     OPTION_FIELD(struct tpcc_settings, wait_scale),
     .value_name = "F",
     .fallback = "1",
     .rivalry = "pacing",
     .max = 100,
     .help = "multiply TPC-C's keying and think times by F; 0 removes them"},
    {.name = "pin-warehouses",
     OPTION_FIELD(struct tpcc_settings, pin_warehouses),
     .help = "with --wait-scale 0, keep each connection on one home warehouse, as BenchBase and "
             "HammerDB do"},
    {.name = "sql",
     OPTION_FIELD(struct tpcc_settings, sql),
     .value_name = "MODE",
     .fallback = "pipelined",
     .choices = tpcc_sql_mode_names,
     .help = "how a transaction's SQL is sent: pipelined in batches, one statement at a time, as "
             "one procedure call, or as a plain statement for each step of the TPC-C standard"},
    {.name = "isolation",
     OPTION_FIELD(struct tpcc_settings, isolation),
     .value_name = "LEVEL",
     .fallback = "repeatable-read",
     .choices = tpcc_isolation_names,
     .help = "the transaction isolation level"},
    {.name = "mix",
     OPTION_FIELD(struct tpcc_settings, mix),
     .value_name = "WEIGHTS",
     .help = "the weights of New-Order, Payment, Order-Status, Delivery and Stock-Level, such as "
             "45,43,4,4,4 or new_order=1,payment=1 (default: TPC-C's mix, 10,10,1,1,1)"},
    {0},
};

static const struct option_spec log_specs[] = {
    {.name = "delivery-log",
     OPTION_FIELD(struct tpcc_settings, delivery_log),
     .is_incidental = true,
     .help = "also write the Delivery result file that TPC-C specifies into the result folder"},
    {0},
};

const struct option_group tpcc_size_options = {"Workload", size_specs};
const struct option_group tpcc_options = {"Workload", specs};
const struct option_group tpcc_log_options = {"Recording", log_specs};

static bool find_type(const char *name, size_t *type, struct error *error)
{
    struct suggestion suggestion = {.typed = name};
    for (*type = 0; *type < TRANSACTION_TYPES; ++*type) {
        if (words_match(name, tpcc_rules[*type].key))
            return true;
        suggestion_offer(&suggestion, tpcc_rules[*type].key);
    }
    if (suggestion.best)
        return error_set(error, "unknown transaction \"%s\"; did you mean %s?", name,
                         suggestion.best);
    return error_set(error,
                     "unknown transaction \"%s\"; write new_order, payment, order_status, delivery "
                     "or stock_level",
                     name);
}

static bool read_weights(char *text, uint64_t weights[TRANSACTION_TYPES], struct error *error)
{
    bool named = strchr(text, '=') != NULL;
    bool seen[TRANSACTION_TYPES] = {0};
    size_t count = 0;
    for (char *part; (part = strsep(&text, ",")); count++) {
        size_t type = count;
        if (named && !strchr(part, '='))
            return error_set(error, "\"%s\" has no name; write NAME=WEIGHT", text_trim(part));
        if (named && !find_type(text_trim(strsep(&part, "=")), &type, error))
            return false;
        if (type >= TRANSACTION_TYPES)
            continue;
        if (seen[type])
            return error_set(error, "%s has two weights; keep one", tpcc_rules[type].key);
        seen[type] = true;
        if (!parse_count(text_trim(part), &weights[type], error))
            return false;
    }
    return named || count == TRANSACTION_TYPES ||
           error_set(error,
                     "%zu weight%s given; give five, such as 45,43,4,4,4, or name them, "
                     "as in new_order=1,payment=1",
                     count, text_plural(count));
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    while (b > 0) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

// Parses --mix, which is five weights in order, or named weights with the rest 0. The result is the
// number of cards of each type in the deck from which terminals draw their transactions (clause
// 5.2.4.2).
static bool mix_parse(const char *text, uint32_t deck[TRANSACTION_TYPES], struct error *error)
{
    for (size_t type = 0; type < TRANSACTION_TYPES; type++)
        deck[type] = tpcc_rules[type].cards;
    if (!text)
        return true;

    uint64_t weights[TRANSACTION_TYPES] = {0};
    char *copy = text_format("%s", text);
    bool readable = read_weights(copy, weights, error);
    free(copy);
    if (!readable)
        return false;

    uint64_t divisor = 0;
    for (size_t type = 0; type < TRANSACTION_TYPES; type++)
        divisor = common_divisor(divisor, weights[type]);
    if (divisor == 0)
        return error_set(error, "every weight is 0; give at least one transaction a weight");
    uint64_t room = MAX_DECK_CARDS;
    for (size_t type = 0; type < TRANSACTION_TYPES; type++) {
        uint64_t cards = weights[type] / divisor;
        if (cards > room)
            return error_set(error, "the weights add up to more than %d; use smaller ones",
                             MAX_DECK_CARDS);
        room -= cards;
        deck[type] = (uint32_t)cards;
    }
    return true;
}

bool tpcc_settings_check(struct tpcc_settings *settings, struct error *error)
{
    return mix_parse(settings->mix, settings->deck, error) || error_wrap(error, "--mix");
}

bool tpcc_settings_are_standard(const struct tpcc_settings *settings)
{
    return settings->wait_scale == 1 && tpcc_is_standard_deck(settings->deck);
}

bool tpcc_settings_write(const struct tpcc_settings *settings)
{
    for (size_t type = 0; type < TRANSACTION_TYPES; type++) {
        if (settings->deck[type] > 0 && tpcc_catalog()->types[type]->writes)
            return true;
    }
    return false;
}
