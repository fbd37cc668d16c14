#include "controller/verdict/require.h"

#include "common/base/clock.h"
#include "common/base/message.h"
#include "common/base/parse.h"
#include "controller/journal/result_values.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define RULE_SETTING "require"

struct rule {
    struct require_scope scope;
    // The rules `sound` and `conforming` name no figure, so the figure's row is NULL for them.
    struct figure figure;
    bool is_conforming;
    bool less, equal, greater;
    double limit; // in the figure's unit
};

// Refuses a figure's name that is valid for other runs but not for this one, with a message that
// says why instead of just "unknown".
static bool check_name_applies(const char *name, struct require_scope scope, struct error *error)
{
    if (strcmp(name, "lost_commits") == 0 &&
        (!scope.workload->count_lost_commits || scope.is_simulated))
        return error_set(error,
                         "the commits of %s are not reconciled with a database, so a loss cannot "
                         "be known; leave the rule out",
                         scope.is_simulated ? "a simulated run" : "scripts");
    if (!scope.workload->standing_deviations &&
        (strcmp(name, "conforming") == 0 || strcmp(name, "efficiency") == 0))
        return error_set(error,
                         "this workload has no standard to judge that by; use tps, sound, or a "
                         "transaction's figure such as %.100s.p99",
                         scope.catalog->types[0]->key);
    if (strcmp(name, "efficiency") == 0 && scope.lacks_efficiency)
        return error_set(error,
                         "only a run with the standard's waits and mix has an efficiency; require "
                         "%s instead",
                         scope.workload->throughput->key);
    return true;
}

static bool check_figure_applies(struct figure figure, struct require_scope scope,
                                 struct error *error)
{
    if (scope.has_replicas && figure.type < scope.catalog->n_types &&
        strcmp(scope.catalog->types[figure.type]->key, replica_lag_row.key) == 0)
        return error_set(error,
                         "that could be the replicas' lag, or a latency of the script '%s'; rename "
                         "the script",
                         replica_lag_row.key);
    if (figure.row == &replica_lag_row && !scope.has_replicas)
        return error_set(error, "only a run with --replica measures that; leave the rule out");
    if (figure.row == &part_row && scope.lacks_part[figure.index])
        return error_set(error, "only a run with %s measures that; leave the rule out",
                         latency_parts[figure.index].needs);
    return true;
}

static bool parse_subject(char *name, struct rule *rule, struct error *error)
{
    struct require_scope scope = rule->scope;
    if (!check_name_applies(name, scope, error))
        return false;
    rule->is_conforming = strcmp(name, "conforming") == 0;
    if (rule->is_conforming || strcmp(name, "sound") == 0)
        return true;
    struct suggestion suggestion = {.typed = name};
    suggestion_offer(&suggestion, "sound");
    suggestion_offer(&suggestion, "conforming");
    if (suggestion.best)
        return error_set(error, "'%s' is unknown; did you mean '%s'?", name, suggestion.best);
    return figure_parse(name,
                        (struct figure_scope){scope.catalog, scope.workload->own_figures,
                                              scope.events, scope.event_count},
                        &rule->figure, error) &&
           check_figure_applies(rule->figure, scope, error);
}

static bool parse_limit(char *text, struct rule *rule, struct error *error)
{
    size_t length = strlen(text);
    if (length == 0)
        return error_set(error, "a limit must follow the comparison, as in '%s>=100000'",
                         rule->scope.workload->throughput->key);
    bool is_share = text[length - 1] == '%';
    if (is_share && rule->figure.row == &failed_row)
        rule->figure.row = &failed_share_row;
    const struct figure_row *row = rule->figure.row;
    if (row->unit == IN_MICROSECONDS) {
        int64_t ns = 0;
        bool is_time = parse_time(text, &ns, error);
        rule->limit = (double)ns / NS_PER_US;
        return is_time;
    }
    if (row->unit == IN_PERCENT && !is_share)
        return error_set(error, "%s is a percentage, as in '%s%s%%'", row->title, row->key,
                         row->higher_is_better ? ">=95" : "<1");
    if (row->unit == IN_PERCENT)
        text[length - 1] = '\0';
    return parse_number(text_trim(text), &rule->limit, error) &&
           (rule->limit >= 0 || error_set(error, "the limit cannot be negative"));
}

static bool parse_in_place(char *text, struct rule *rule, struct error *error)
{
    text += strspn(text, " \t");
    char *comparison = text + figure_type_key_length(text, rule->scope.catalog);
    comparison += strcspn(comparison, "<>=!");
    size_t length = strspn(comparison, "<>=!");
    rule->less = comparison[0] == '<';
    rule->greater = comparison[0] == '>';
    rule->equal = length == 2 && comparison[1] == '=';
    bool compares = (rule->less || rule->greater) && length == (rule->equal ? 2 : 1);
    comparison[0] = '\0';
    if (!parse_subject(text_trim(text), rule, error))
        return false;
    if (!rule->figure.row)
        return !length || error_set(error, "write '%s' without a comparison", text);
    if (!compares)
        return error_set(error,
                         "compare with <, <=, > or >=, and quote the rule so that the shell "
                         "leaves it alone, as in '%s.p99<50ms'",
                         rule->scope.catalog->types[0]->key);
    return parse_limit(text_trim(comparison + length), rule, error);
}

static bool parse_rule(const char *text, struct rule *rule, struct error *error)
{
    char *copy = text_format("%s", text);
    bool parsed = parse_in_place(copy, rule, error);
    free(copy);
    return parsed || error_wrap(error, "--require '%s'", text);
}

bool require_check(const struct option_list *rules, struct require_scope scope, struct error *error)
{
    for (size_t i = 0; i < rules->count; i++)
        if (!parse_rule(rules->items[i], &(struct rule){.scope = scope}, error))
            return false;
    return true;
}

bool require_is_throughput_floor(const char *text, struct require_scope scope)
{
    struct rule rule = {.scope = scope};
    return parse_rule(text, &rule, &(struct error){0}) && rule.figure.row &&
           rule.figure.row->period_s > 0 && rule.greater;
}

static struct requirement holds(bool truth, const char *otherwise)
{
    struct requirement result = {.met = truth};
    text_copy(result.observed.text, sizeof result.observed.text, truth ? "yes" : otherwise);
    return result;
}

// A rule judges the value as result.json gives it. Otherwise a rounding error in its last bit could
// decide a rule whose limit is exactly the value.
static bool allows(const struct rule *rule, double unrounded)
{
    struct short_text digits;
    snprintf(digits.text, sizeof digits.text, "%.*g", RESULT_DIGITS, unrounded);
    double value = strtod(digits.text, NULL);
    return (rule->less && value < rule->limit) || (rule->equal && value == rule->limit) ||
           (rule->greater && value > rule->limit);
}

static struct requirement compare(const struct rule *rule, const struct span *span)
{
    const struct figure_row *row = rule->figure.row;
    struct figure_value value = figure_value(rule->figure, span);
    if (isnan(value.least))
        return holds(false, row->absence ? row->absence : "nothing was measured");
    const struct span *phase =
        rule->figure.event && row->form != KEY_OF_EVENT ? events_span_of(rule->figure, span) : NULL;
    struct requirement result = {.met = allows(rule, value.least) && allows(rule, value.most)};
    bool is_time = row->unit == IN_MICROSECONDS;
    const char *unit = is_time ? "ms" : row->unit == IN_PERCENT ? "%" : "";
    unit = row->period_s > 0 ? row->title : unit;
    // If the rule is missed only because the true value may be higher than the measured one, show
    // the value as a bound. An exact value that meets the rule would look like a wrong verdict.
    bool is_bound = value_is_bound(value) || (!result.met && allows(rule, value.least));
    snprintf(result.observed.text, sizeof result.observed.text, "%s%.12g%s%s",
             is_bound ? "at least " : "", round(value.least * (is_time ? 1 : 1000)) / 1000,
             isalpha((unsigned char)unit[0]) ? " " : "", unit);
    if (phase && event_phase_is_too_short(phase, rule->figure.type))
        snprintf(strchr(result.observed.text, '\0'),
                 sizeof result.observed.text - strlen(result.observed.text), ", in under a second");
    else if (row->explain)
        row->explain(&rule->figure, span, result.observed.text, sizeof result.observed.text);
    return result;
}

static struct require_scope scope_of_verdict(const struct verdict *verdict)
{
    const struct summary *summary = verdict->summary;
    return (struct require_scope){.workload = verdict->workload,
                                  .catalog = summary->catalog,
                                  .has_replicas = summary->replicas != NULL,
                                  .events = summary->header->events,
                                  .event_count = summary->header->n_events};
}

bool require_is_percentile_limit(const char *text, const struct verdict *verdict,
                                 struct figure *figure, double *limit_us)
{
    struct rule rule = {.scope = scope_of_verdict(verdict)};
    bool is_limit = parse_rule(text, &rule, &(struct error){0}) && rule.less;
    *figure = rule.figure;
    *limit_us = rule.limit;
    return is_limit && figure->row == &latency_row && !figure->event &&
           figure->statistic != STATISTIC_MEAN;
}

struct requirement require_evaluate(const char *text, const struct verdict *verdict)
{
    struct rule rule = {.scope = scope_of_verdict(verdict)};
    if (!parse_rule(text, &rule, &(struct error){0}))
        return holds(false, "the rule is mistyped");
    if (rule.figure.row)
        return compare(&rule, verdict->summary->measured);
    return rule.is_conforming ? holds(verdict->conforming, "not conforming")
                              : holds(verdict->sound, "unsound");
}

size_t require_count_missed(const struct option_list *rules, const struct verdict *verdict)
{
    size_t missed = 0;
    for (size_t i = 0; i < rules->count; i++)
        missed += !require_evaluate(rules->items[i], verdict).met;
    return missed;
}

struct option_list require_to_show(const struct option_list *given, const Pb__Header *header,
                                   struct arena *arena)
{
    if (given && given->count)
        return *given;
    struct option_list rules = {arena_new(arena, header->n_settings + 1, sizeof *rules.items), 0};
    for (size_t i = 0; i < header->n_settings; i++)
        if (strcmp(header->settings[i]->name, RULE_SETTING) == 0)
            rules.items[rules.count++] = header->settings[i]->value;
    return rules;
}

void require_record(const struct option_list *rules, Pb__Header *header, struct arena *arena)
{
    Pb__Setting **settings =
        arena_new(arena, header->n_settings + rules->count + 1, sizeof(Pb__Setting *));
    size_t count = 0;
    for (size_t i = 0; i < header->n_settings; i++)
        if (strcmp(header->settings[i]->name, RULE_SETTING) != 0)
            settings[count++] = header->settings[i];
    for (size_t i = 0; i < rules->count; i++) {
        Pb__Setting *setting = settings[count++] = message_new(arena, &pb__setting__descriptor);
        setting->name = RULE_SETTING;
        setting->is_incidental = true;
        setting->value = arena_text(arena, rules->items[i]);
        // Turn tabs and line breaks into spaces, because control characters are replaced later, and
        // the rule would then no longer parse.
        for (char *c = setting->value; *c; c++)
            *c = isspace((unsigned char)*c) ? ' ' : *c;
    }
    header->settings = settings;
    header->n_settings = count;
}
