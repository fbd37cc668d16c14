#include "controller/workloads/tpcc/mix.h"

#include "common/base/bounds.h"
#include "common/base/parse.h"
#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>

static char *trimmed(char *text)
{
    text += strspn(text, " ");
    for (size_t length = strlen(text); length > 0 && text[length - 1] == ' '; length--)
        text[length - 1] = '\0';
    return text;
}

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
            return error_set(error, "\"%s\" has no name; write NAME=WEIGHT", trimmed(part));
        if (named && !find_type(trimmed(strsep(&part, "=")), &type, error))
            return false;
        if (type >= TRANSACTION_TYPES)
            continue;
        if (seen[type])
            return error_set(error, "%s has two weights; keep one", tpcc_rules[type].key);
        seen[type] = true;
        if (!parse_count(trimmed(part), &weights[type], error))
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

bool mix_parse(const char *text, uint32_t deck[TRANSACTION_TYPES], struct error *error)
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
