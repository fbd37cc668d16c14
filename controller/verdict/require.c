#include "controller/verdict/require.h"

#include "common/base/clock.h"
#include "common/base/message.h"
#include "common/base/parse.h"
#include "common/measure/catalog.h"
#include "controller/figures/latency_bounds.h"
#include "controller/figures/moves.h"
#include "controller/figures/replicas.h"
#include "controller/verdict/lost_commits.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define RULE_SETTING "require"
#define REPLICA_LAG "replica_lag"
#define LONGEST_OUTAGE "outage.max"
#define MOVE_SEEN_WITHIN_NS \
    (15 * NS_PER_S) // the longest period of sampling, and a sample's timeouts

enum figure {
    FIGURE_SOUND,
    FIGURE_CONFORMING,
    FIGURE_RATE,
    FIGURE_TPS,
    FIGURE_EFFICIENCY,
    FIGURE_LOST_COMMITS,
    FIGURE_LONGEST_OUTAGE,
    // Of one transaction type, or of all: one past the last.
    FIGURE_MEAN,
    FIGURE_MAX,
    FIGURE_RETRIES,
    FIGURE_PERCENTILE,
};

struct rule {
    struct require_scope scope;
    enum figure figure;
    size_t type;
    bool is_replica_lag; // in place of a type's latency
    double percent;      // of a percentile
    bool less, equal, greater;
    double limit; // times in microseconds
};

static const char *figure_name(const struct rule *rule)
{
    const char *const names[] = {"sound",        "conforming", rule->scope.workload->rate_key,
                                 "tps",          "efficiency", "lost_commits",
                                 LONGEST_OUTAGE, "mean",       "max",
                                 "retries"};
    return names[rule->figure];
}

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
    const Pb__Catalog *catalog = rule->scope.catalog;
    for (rule->type = 0; rule->type < catalog->n_types; rule->type++) {
        if (strcmp(name, catalog->types[rule->type]->key) == 0)
            return true;
        suggestion_offer(&suggestion, catalog->types[rule->type]->key);
    }
    rule->is_replica_lag = strcmp(name, REPLICA_LAG) == 0;
    if (strcmp(name, ALL_TYPES_KEY) == 0 || rule->is_replica_lag)
        return true;
    suggestion_offer(&suggestion, REPLICA_LAG);
    struct text known = {0};
    for (size_t type = 0; type < catalog->n_types; type++)
        text_add(&known, "%s%s", type ? ", " : "", catalog->types[type]->key);
    text_add(&known, " or " ALL_TYPES_KEY);
    refuse_name(&suggestion, known.bytes, error);
    free(known.bytes);
    return false;
}

static bool find_figure(struct suggestion *suggestion, enum figure first, enum figure last,
                        struct rule *rule)
{
    for (rule->figure = first; rule->figure <= last; rule->figure++) {
        if (strcmp(suggestion->typed, figure_name(rule)) == 0)
            return true;
        suggestion_offer(suggestion, figure_name(rule));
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

// A type's key may hold dots and signs of comparison. The length of the longest that `text` starts
// with, or 0.
static size_t skip_type_key(const char *text, const Pb__Catalog *catalog)
{
    size_t longest = 0;
    for (size_t type = 0; type < catalog->n_types; type++) {
        size_t length = strlen(catalog->types[type]->key);
        if (length > longest && strncmp(text, catalog->types[type]->key, length) == 0 &&
            text[length] == '.')
            longest = length;
    }
    return longest;
}

static bool check_replica_lag(const struct rule *rule, struct error *error)
{
    const Pb__Catalog *catalog = rule->scope.catalog;
    if (rule->scope.has_replicas && rule->type < catalog->n_types &&
        strcmp(catalog->types[rule->type]->key, REPLICA_LAG) == 0)
        return error_set(error, "that could be the replicas' lag, or a latency of the script "
                                "'" REPLICA_LAG "'; rename the script");
    if (!rule->is_replica_lag)
        return true;
    if (rule->figure != FIGURE_MAX && rule->figure != FIGURE_PERCENTILE)
        return error_set(error, "use max or a percentile, as in '" REPLICA_LAG ".p99<1s'");
    return rule->scope.has_replicas ||
           error_set(error, "only a run with --replica measures that; leave the rule out");
}

static bool parse_figure(char *name, struct rule *rule, struct error *error)
{
    const struct workload_rules *workload = rule->scope.workload;
    size_t key_length = skip_type_key(name, rule->scope.catalog);
    if (key_length > 0 && strcmp(name, LONGEST_OUTAGE) == 0)
        return error_set(error, "that could be the longest outage, or a latency of the script "
                                "'outage'; rename the script");
    char *dot = strchr(name + key_length, '.');
    if (dot && (key_length > 0 || strncmp(name, "outage", strlen("outage")) != 0)) {
        *dot = '\0';
        return parse_type(name, rule, error) && parse_statistic(dot + 1, rule, error) &&
               check_replica_lag(rule, error);
    }
    if (strcmp(name, REPLICA_LAG) == 0)
        return error_set(error, "add max or a percentile, as in '" REPLICA_LAG ".p99<1s'");
    struct suggestion suggestion = {.typed = name};
    char known[ERROR_MESSAGE_BYTES];
    bool has_standard = workload->standing_deviations != NULL;
    snprintf(known, sizeof known,
             "%s, %s%s" LONGEST_OUTAGE ", sound, or a transaction's figure such as %.100s.p99",
             workload->rate_key, has_standard ? "tps, efficiency, conforming, " : "",
             workload->count_lost_commits ? "lost_commits, " : "",
             rule->scope.catalog->types[0]->key);
    if (!find_figure(&suggestion, FIGURE_SOUND, FIGURE_LONGEST_OUTAGE, rule))
        return refuse_name(&suggestion, known, error);
    if (rule->figure == FIGURE_LOST_COMMITS &&
        (!workload->count_lost_commits || rule->scope.is_simulated))
        return error_set(error,
                         "the commits of %s are not reconciled with a database, so a loss cannot "
                         "be known; leave the rule out",
                         rule->scope.is_simulated ? "a simulated run" : "scripts");
    return has_standard ||
           (rule->figure != FIGURE_CONFORMING && rule->figure != FIGURE_EFFICIENCY) ||
           error_set(error, "this workload has no standard to judge that by; use %s", known);
}

static bool parse_limit(char *text, struct rule *rule, struct error *error)
{
    size_t length = strlen(text);
    if (length == 0)
        return error_set(error, "a limit must follow the comparison, as in '%s>=100000'",
                         rule->scope.workload->rate_key);
    if (rule->figure == FIGURE_EFFICIENCY) {
        if (text[length - 1] != '%')
            return error_set(error, "efficiency is a percentage, as in 'efficiency>=95%%'");
        text[length - 1] = '\0';
    } else if (rule->figure != FIGURE_RATE && rule->figure != FIGURE_TPS &&
               rule->figure != FIGURE_RETRIES && rule->figure != FIGURE_LOST_COMMITS) {
        int64_t ns;
        if (!parse_time(text, &ns, error))
            return false;
        rule->limit = (double)ns / NS_PER_US;
        return true;
    }
    return parse_number(text, &rule->limit, error) &&
           (rule->limit >= 0 || error_set(error, "the limit cannot be negative"));
}

static bool parse_in_place(char *text, struct rule *rule, struct error *error)
{
    text += strspn(text, " \t");
    char *comparison = text + skip_type_key(text, rule->scope.catalog);
    comparison += strcspn(comparison, "<>=!");
    size_t length = strspn(comparison, "<>=!");
    rule->less = comparison[0] == '<';
    rule->greater = comparison[0] == '>';
    rule->equal = length == 2 && comparison[1] == '=';
    bool compares = (rule->less || rule->greater) && length == (rule->equal ? 2 : 1);
    comparison[0] = '\0';
    if (!parse_figure(text_trim(text), rule, error))
        return false;
    if (rule->figure <= FIGURE_CONFORMING)
        return !length || error_set(error, "write '%s' without a comparison", figure_name(rule));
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
    for (size_t i = 0; i < rules->count; i++) {
        struct rule rule = {.scope = scope};
        if (!parse_rule(rules->items[i], &rule, error))
            return false;
        if (rule.figure == FIGURE_EFFICIENCY && scope.lacks_efficiency)
            return error_set(error,
                             "--require '%s': only a run with the standard's waits and mix has an "
                             "efficiency; require %s instead",
                             rules->items[i], scope.workload->rate_key);
    }
    return true;
}

bool require_is_throughput_floor(const char *text, struct require_scope scope)
{
    struct rule rule = {.scope = scope};
    struct error error;
    return parse_rule(text, &rule, &error) &&
           (rule.figure == FIGURE_RATE || rule.figure == FIGURE_TPS) && rule.greater;
}

static struct requirement compare(const struct rule *rule, double value, double per_unit,
                                  const char *unit)
{
    struct requirement result = {.met = (rule->less && value < rule->limit) ||
                                        (rule->equal && value == rule->limit) ||
                                        (rule->greater && value > rule->limit)};
    snprintf(result.observed.text, sizeof result.observed.text, "%.12g%s%s",
             round(value / per_unit * 1000) / 1000, isalpha((unsigned char)unit[0]) ? " " : "",
             unit);
    return result;
}

static struct requirement compare_latency(const struct rule *rule, struct latency_sample sample)
{
    double percent = rule->figure == FIGURE_PERCENTILE ? rule->percent : 100;
    if (rule->less && latency_tail_was_skipped(sample, percent)) {
        struct requirement missed = {0};
        snprintf(missed.observed.text, sizeof missed.observed.text, "%.27s skipped",
                 text_count(sample.skipped).text);
        return missed;
    }
    struct latency_bound bound = rule->figure == FIGURE_MEAN
                                     ? latency_bound_mean(sample)
                                     : latency_bound_percentile(sample, percent);
    bool any_completed = sample.completed_us->spread.count > 0;
    if (!any_completed && !bound.at_least)
        return (struct requirement){.observed = {"no such transaction was measured"}};
    struct requirement exact = compare(rule, bound.us, 1000, "ms");
    if (!bound.at_least)
        return exact;
    // Ages alone cannot show that anything is fast enough.
    struct requirement result = {.met = exact.met && (any_completed || rule->greater)};
    snprintf(result.observed.text, sizeof result.observed.text, "at least %.20s",
             exact.observed.text);
    return result;
}

static struct requirement holds(bool truth, const char *otherwise)
{
    struct requirement result = {.met = truth};
    text_copy(result.observed.text, sizeof result.observed.text, truth ? "yes" : otherwise);
    return result;
}

// A pooler that holds its clients through a failover leaves only a stall, and a move soon after.
static bool is_hidden_outage(const struct summary *summary, const struct outage *stall)
{
    for (size_t i = 0; i < summary->move_count; i++) {
        const Pb__ServerMoved *move = summary->moves[i];
        if (!move_is_of_replica(summary->header, move) && move->at_ns >= stall->start_ns &&
            move->at_ns <= stall->end_ns + MOVE_SEEN_WITHIN_NS)
            return true;
    }
    return !stall->over;
}

static struct requirement compare_longest_outage(const struct rule *rule,
                                                 const struct summary *summary)
{
    const struct outages *outages = &summary->outages;
    int64_t longest_ns = 0;
    bool all_over = true;
    for (size_t i = 0; i < outages->count + outages->stall_count; i++) {
        bool is_stall = i >= outages->count;
        const struct outage *gap =
            is_stall ? &outages->stalls[i - outages->count] : &outages->merged[i];
        if (is_stall && !is_hidden_outage(summary, gap))
            continue;
        longest_ns = MAX(longest_ns, gap->end_ns - gap->start_ns);
        all_over &= gap->over;
    }
    struct requirement known = compare(rule, (double)longest_ns / NS_PER_US, 1e6, "s");
    if (all_over)
        return known;
    struct requirement result = {.met = known.met && rule->greater};
    snprintf(result.observed.text, sizeof result.observed.text, "at least %.16s, not over",
             known.observed.text);
    return result;
}

// The count is the fewest that explain the loss, so the estimate must keep the limit too.
static struct requirement compare_lost_commits(const struct rule *rule,
                                               const struct verdict *verdict)
{
    struct lost_commits lost = lost_commits_of(verdict->summary, verdict->workload);
    if (!lost.is_known)
        return holds(false, "commits that were not reconciled");
    struct short_text count = lost_commits_count_text(&lost);
    struct requirement result = {compare(rule, (double)lost.count, 1, "").met &&
                                     compare(rule, (double)lost.estimate, 1, "").met,
                                 count};
    if (lost.estimate > lost.count)
        snprintf(result.observed.text, sizeof result.observed.text, "%.19s, about %.12s",
                 count.text, text_count(lost.estimate).text);
    return result;
}

// An upper limit must hold even if the unseen commits never show.
static struct requirement compare_replica_lag(const struct rule *rule,
                                              const struct summary *summary)
{
    struct lag_bound lag =
        replicas_worst_lag(summary, rule->figure == FIGURE_PERCENTILE ? rule->percent : 100);
    if (!lag.exists)
        return holds(false, "a replica without a figure");
    struct requirement known = compare(rule, lag.least.us, 1000, "ms");
    if (!lag.least.at_least)
        return known;
    struct requirement result = {.met = known.met && compare(rule, lag.most_us, 1000, "ms").met};
    snprintf(result.observed.text, sizeof result.observed.text, "at least %.20s",
             known.observed.text);
    return result;
}

struct requirement require_evaluate(const char *text, const struct verdict *verdict)
{
    const struct summary *summary = verdict->summary;
    struct rule rule = {.scope = {.workload = verdict->workload,
                                  .catalog = summary->catalog,
                                  .has_replicas = summary->replicas != NULL}};
    struct error error;
    if (!parse_rule(text, &rule, &error))
        return holds(false, "the rule is mistyped");
    if (rule.is_replica_lag)
        return compare_replica_lag(&rule, summary);
    const struct tally *tally = &summary->transactions[rule.type].measured;
    double efficiency = verdict->workload->efficiency(summary);
    switch (rule.figure) {
    case FIGURE_SOUND:
        return holds(verdict->sound, "unsound");
    case FIGURE_CONFORMING:
        return holds(verdict->conforming, "not conforming");
    case FIGURE_RATE:
        return compare(&rule,
                       verdict->workload->is_tps ? summary->tps : summary->headline_per_minute, 1,
                       verdict->workload->rate_title);
    case FIGURE_TPS:
        return compare(&rule, summary->tps, 1, "tps");
    case FIGURE_EFFICIENCY:
        return !isnan(efficiency) ? compare(&rule, efficiency, 1, "%")
                                  : holds(false, "none: not paced as the standard says");
    case FIGURE_LOST_COMMITS:
        return compare_lost_commits(&rule, verdict);
    case FIGURE_LONGEST_OUTAGE:
        return compare_longest_outage(&rule, summary);
    case FIGURE_RETRIES:
        return compare(&rule, (double)tally->outcomes.retries, 1, "");
    default:
        return compare_latency(&rule, latency_until_done(summary, rule.type));
    }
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
        setting->value = arena_text(arena, rules->items[i]);
        // A tab or a line's end would not survive being made printable.
        for (char *c = setting->value; *c; c++)
            *c = isspace((unsigned char)*c) ? ' ' : *c;
    }
    header->settings = settings;
    header->n_settings = count;
}
