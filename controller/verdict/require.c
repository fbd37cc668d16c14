#include "controller/verdict/require.h"

#include "common/base/clock.h"
#include "common/base/parse.h"
#include "controller/figures/summary.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum figure {
    FIGURE_SOUND,
    FIGURE_CONFORMING,
    FIGURE_NOPM,
    FIGURE_EFFICIENCY,
    // Of one transaction type.
    FIGURE_MEAN,
    FIGURE_MAX,
    FIGURE_RETRIES,
    FIGURE_PERCENTILE,
};

static const char *const figure_names[] = {"sound", "conforming", "nopm",   "efficiency",
                                           "mean",  "max",        "retries"};

struct rule {
    enum figure figure;
    size_t type;
    double percent; // of a percentile
    bool less, equal, greater;
    double limit; // times in microseconds
};

static bool refuse_name(const struct suggestion *suggestion, const char *known, struct error *error)
{
    if (suggestion->best)
        return error_set(error, "'%s' is unknown; did you mean '%s'?", suggestion->typed,
                         suggestion->best);
    return error_set(error, "'%s' is unknown; use %s", suggestion->typed, known);
}

static bool parse_type(const char *name, struct rule *rule, struct error *error)
{
    struct suggestion suggestion = {.typed = name};
    for (rule->type = 0; rule->type < TRANSACTION_TYPES; rule->type++) {
        if (strcmp(name, tpcc_rules[rule->type].key) == 0)
            return true;
        suggestion_offer(&suggestion, tpcc_rules[rule->type].key);
    }
    return refuse_name(&suggestion, "new_order, payment, order_status, delivery or stock_level",
                       error);
}

static bool find_figure(struct suggestion *suggestion, enum figure first, enum figure last,
                        struct rule *rule)
{
    for (rule->figure = first; rule->figure <= last; rule->figure++) {
        if (strcmp(suggestion->typed, figure_names[rule->figure]) == 0)
            return true;
        suggestion_offer(suggestion, figure_names[rule->figure]);
    }
    return false;
}

static bool parse_statistic(const char *name, struct rule *rule, struct error *error)
{
    struct suggestion suggestion = {.typed = name};
    if (find_figure(&suggestion, FIGURE_MEAN, FIGURE_RETRIES, rule))
        return true;
    rule->figure = FIGURE_PERCENTILE;
    for (size_t i = 0; i < NAMED_PERCENTILES; i++) {
        rule->percent = named_percentiles[i].percent;
        if (strcmp(name, named_percentiles[i].name) == 0)
            return true;
    }
    if (name[0] == 'p' && parse_number(name + 1, &rule->percent, error) && rule->percent > 0 &&
        rule->percent <= 100)
        return true;
    return refuse_name(&suggestion, "mean, max, retries, or a percentile such as p90 or p99.9",
                       error);
}

static bool parse_figure(char *name, struct rule *rule, struct error *error)
{
    char *dot = strchr(name, '.');
    if (dot) {
        *dot = '\0';
        return parse_type(name, rule, error) && parse_statistic(dot + 1, rule, error);
    }
    struct suggestion suggestion = {.typed = name};
    return find_figure(&suggestion, FIGURE_SOUND, FIGURE_EFFICIENCY, rule) ||
           refuse_name(&suggestion,
                       "nopm, efficiency, conforming, sound, or a transaction's figure such as "
                       "new_order.p99",
                       error);
}

static bool parse_limit(char *text, struct rule *rule, struct error *error)
{
    size_t length = strlen(text);
    if (length == 0)
        return error_set(error, "a limit must follow the comparison, as in 'nopm>=100000'");
    if (rule->figure == FIGURE_EFFICIENCY) {
        if (text[length - 1] != '%')
            return error_set(error, "efficiency is a percentage, as in 'efficiency>=95%%'");
        text[length - 1] = '\0';
    } else if (rule->figure != FIGURE_NOPM && rule->figure != FIGURE_RETRIES) {
        int64_t ns;
        if (!parse_time(text, &ns, error))
            return false;
        rule->limit = (double)ns / NS_PER_US;
        return true;
    }
    return parse_number(text, &rule->limit, error) &&
           (rule->limit >= 0 || error_set(error, "the limit cannot be negative"));
}

static char *trim(char *text)
{
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text + strspn(text, " \t");
}

static bool parse_in_place(char *text, struct rule *rule, struct error *error)
{
    char *comparison = text + strcspn(text, "<>=!");
    size_t length = strspn(comparison, "<>=!");
    *rule = (struct rule){.less = comparison[0] == '<',
                          .greater = comparison[0] == '>',
                          .equal = length == 2 && comparison[1] == '='};
    bool compares = (rule->less || rule->greater) && length == (rule->equal ? 2 : 1);
    comparison[0] = '\0';
    if (!parse_figure(trim(text), rule, error))
        return false;
    if (rule->figure <= FIGURE_CONFORMING)
        return !length ||
               error_set(error, "write '%s' without a comparison", figure_names[rule->figure]);
    if (!compares)
        return error_set(error, "compare with <, <=, > or >=, and quote the rule so that the shell "
                                "leaves it alone, as in 'new_order.p99<50ms'");
    return parse_limit(trim(comparison + length), rule, error);
}

static bool parse_rule(const char *text, struct rule *rule, struct error *error)
{
    char *copy = text_format("%s", text);
    bool parsed = parse_in_place(copy, rule, error);
    free(copy);
    return parsed || error_wrap(error, "--require '%s'", text);
}

bool require_check_for_pacing(const struct option_list *rules, bool is_standard,
                              struct error *error)
{
    for (size_t i = 0; i < rules->count; i++) {
        struct rule rule;
        if (!parse_rule(rules->items[i], &rule, error))
            return false;
        if (rule.figure == FIGURE_EFFICIENCY && !is_standard)
            return error_set(error,
                             "--require '%s': only a run with the standard's waits and mix has an "
                             "efficiency; require nopm instead",
                             rules->items[i]);
    }
    return true;
}

bool require_check(const struct option_list *rules, struct error *error)
{
    return require_check_for_pacing(rules, true, error);
}

bool require_is_throughput_floor(const char *text)
{
    struct rule rule;
    struct error error;
    return parse_rule(text, &rule, &error) && rule.figure == FIGURE_NOPM && rule.greater;
}

static struct requirement compare(const struct rule *rule, double value, double per_unit,
                                  const char *unit)
{
    struct requirement result = {.met = (rule->less && value < rule->limit) ||
                                        (rule->equal && value == rule->limit) ||
                                        (rule->greater && value > rule->limit)};
    snprintf(result.observed.text, sizeof result.observed.text, "%.12g%s",
             round(value / per_unit * 1000) / 1000, unit);
    return result;
}

static struct requirement compare_latency(const struct rule *rule, const struct histogram *times)
{
    if (times->spread.count == 0)
        return (struct requirement){.observed = {"no such transaction was measured"}};
    double us = rule->figure == FIGURE_MEAN  ? spread_mean(&times->spread)
                : rule->figure == FIGURE_MAX ? (double)times->spread.max
                                             : (double)histogram_percentile(times, rule->percent);
    return compare(rule, us, 1000, " ms");
}

static struct requirement holds(bool truth, const char *otherwise)
{
    struct requirement result = {.met = truth};
    text_copy(result.observed.text, sizeof result.observed.text, truth ? "yes" : otherwise);
    return result;
}

struct requirement require_evaluate(const char *text, const struct summary *summary)
{
    struct rule rule;
    struct error error;
    if (!parse_rule(text, &rule, &error))
        return holds(false, "the rule is mistyped");
    const struct tally *tally = &summary->transactions[rule.type].measured;
    switch (rule.figure) {
    case FIGURE_SOUND:
        return holds(summary->verdict.sound, "unsound");
    case FIGURE_CONFORMING:
        return holds(summary->verdict.conforming, "not conforming");
    case FIGURE_NOPM:
        return compare(&rule, summary->nopm, 1, " NOPM");
    case FIGURE_EFFICIENCY:
        return summary->has_efficiency ? compare(&rule, summary->efficiency, 1, "%")
                                       : holds(false, "none: not paced as the standard says");
    case FIGURE_RETRIES:
        return compare(&rule, (double)tally->outcomes.retries, 1, "");
    default:
        return compare_latency(&rule, &tally->latency_us);
    }
}

bool require_all_met(const struct option_list *rules, const struct summary *summary)
{
    for (size_t i = 0; i < rules->count; i++)
        if (!require_evaluate(rules->items[i], summary).met)
            return false;
    return true;
}
