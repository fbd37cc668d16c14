#include "controller/report/pgbench_summary.h"

#include "common/base/log.h"
#include "common/script/script.h"
#include "controller/figures/pgbench_figures.h"
#include "controller/verdict/require.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

struct printer {
    const struct summary *summary;
    const Pb__ScriptSettings *script;
    struct pgbench_layout layout;
    FILE *out;
    struct arena arena;
};

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100 * (double)part / (double)whole : 0;
}

static double tps_of(const struct printer *printer, size_t type)
{
    return fmax(
        figure_value((struct figure){&tps_row, .type = type}, printer->summary->measured).least, 0);
}

static const char *script_title(struct printer *printer, size_t type)
{
    const Pb__Script *script = printer->script->scripts[type];
    const struct script_builtin *builtin =
        script->is_builtin ? script_find_builtin(script->origin, &(struct error){0}) : NULL;
    if (builtin)
        return builtin->pgbench_title;
    return strcmp(script->origin, "stdin") == 0
               ? "-"
               : text_make_printable(arena_text(&printer->arena, script->origin), false);
}

// Returns the server's version as the setting server_version gives it, such as "15.4 (Debian
// 15.4-1)", without the platform and the compiler.
static const char *server_version(struct printer *printer)
{
    const Pb__Header *header = printer->summary->header;
    const char *version = header->n_servers > 0 ? header->servers[0]->version : "";
    if (strncmp(version, "PostgreSQL ", strlen("PostgreSQL ")) == 0)
        version += strlen("PostgreSQL ");
    const char *end = strstr(version, " on ");
    int length = (int)(end ? (size_t)(end - version) : strlen(version));
    return length > 0 ? arena_format(&printer->arena, "%.*s", length, version) : "unknown";
}

static void print_settings(struct printer *printer)
{
    const Pb__Header *header = printer->summary->header;
    const Pb__ScriptSettings *script = printer->script;
    FILE *out = printer->out;
    fprintf(out, "pgbench (" PGBENCH_VERSION " (orderstorm %s), server %s)\n", header->version,
            server_version(printer));
    fprintf(out, "transaction type: %s\n",
            script->n_scripts == 1 ? script_title(printer, 0) : "multiple scripts");
    fprintf(out, "scaling factor: %" PRId64 "\n", script->scale);
    if (script->partition_method[0])
        fprintf(out, "partition method: %s\npartitions: %" PRId64 "\n", script->partition_method,
                script->partitions);
    uint64_t threads = 0;
    for (size_t i = 0; i < header->n_agents; i++)
        threads += header->agents[i]->share->loops;
    fprintf(out, "query mode: %s\nnumber of clients: %u\nnumber of threads: %" PRIu64 "\n",
            script_protocol_names[script->protocol], header->connections, threads);
    if (script->max_tries > 0)
        fprintf(out, "maximum number of tries: %u\n", script->max_tries);
}

static void print_share(const struct printer *printer, const char *indent, const char *what,
                        uint64_t count, uint64_t total)
{
    fprintf(printer->out, "%snumber of %s: %" PRIu64 " (%.3f%%)\n", indent, what, count,
            percent(count, total));
}

static void print_outcomes(const struct printer *printer, const char *indent,
                           struct pgbench_figures figures)
{
    const Pb__Outcomes *outcomes = figures.outcomes;
    uint64_t total = figures.total;
    print_share(printer, indent, "failed transactions", figures.failed, total);
    if (printer->layout.details_failures) {
        uint64_t others =
            figures.failed - outcomes->serialization_failures - outcomes->deadlock_failures;
        print_share(printer, indent, "serialization failures", outcomes->serialization_failures,
                    total);
        print_share(printer, indent, "deadlock failures", outcomes->deadlock_failures, total);
        if (others > 0 || printer->script->error_policy == PB__ERROR_POLICY__NEVER_STOP)
            print_share(printer, indent, "other failures", others, total);
    }
    if (printer->script->max_tries != 1) {
        print_share(printer, indent, "transactions retried", outcomes->retried, total);
        fprintf(printer->out, "%stotal number of retries: %" PRIu64 "\n", indent,
                outcomes->retries);
    }
    if (printer->summary->workload->rate && printer->summary->workload->latency_limit_ns > 0)
        print_share(printer, indent, "transactions skipped", outcomes->skipped, total);
}

static void print_latency(const struct printer *printer, const char *indent,
                          struct pgbench_figures figures, bool with_deviation)
{
    if (with_deviation && figures.processed == 0)
        return;
    fprintf(printer->out, "%slatency average = %.3f ms\n", indent, figures.latency_ms);
    if (with_deviation)
        fprintf(printer->out, "%slatency stddev = %.3f ms\n", indent, figures.deviation_ms);
}

static void print_totals(const struct printer *printer, struct pgbench_figures all)
{
    const struct summary *summary = printer->summary;
    const Pb__Workload *workload = summary->workload;
    FILE *out = printer->out;
    if (workload->transactions_per_unit > 0)
        fprintf(out,
                "number of transactions per client: %" PRIu64 "\n"
                "number of transactions actually processed: %" PRIu64 "/%" PRIu64 "\n",
                workload->transactions_per_unit, all.processed, summary->counted.planned);
    else
        fprintf(out, "duration: %.0f s\nnumber of transactions actually processed: %" PRIu64 "\n",
                clock_seconds(workload->duration_ns), all.processed);
    if (all.total == 0)
        return;
    print_outcomes(printer, "", all);
    if (workload->latency_limit_ns > 0)
        fprintf(out,
                "number of transactions above the %.1f ms latency limit: %" PRIu64 "/%" PRIu64
                " (%.3f%%)\n",
                (double)workload->latency_limit_ns / NS_PER_MS, all.outcomes->late, all.processed,
                percent(all.outcomes->late, all.processed));
    print_latency(printer, "", all,
                  workload->rate || workload->latency_limit_ns > 0 ||
                      printer->layout.shows_progress);
    if (workload->rate)
        fprintf(out, "rate limit schedule lag: avg %.3f (max %.3f) ms\n", all.lag_ms,
                all.longest_lag_ms);
    int64_t logins_ns = 0;
    for (size_t i = 0; i < summary->agent_count; i++)
        logins_ns = MAX(logins_ns, summary->agents[i].plan->logins_ns);
    if (printer->script->reconnect)
        fprintf(out, "average connection time = %.3f ms\ntps = %f (including reconnection times)\n",
                all.connect_ms, tps_of(printer, ALL_TYPES));
    else
        fprintf(out,
                "initial connection time = %.3f ms\ntps = %f (without initial connection time)\n",
                (double)logins_ns / NS_PER_MS, tps_of(printer, ALL_TYPES));
}

static void print_script(struct printer *printer, size_t type, uint64_t total)
{
    const Pb__Workload *workload = printer->summary->workload;
    struct pgbench_figures figures = pgbench_figures_of(printer->summary->measured, type);
    uint64_t weights = 0;
    for (size_t i = 0; i < workload->n_deck; i++)
        weights += workload->deck[i];
    fprintf(printer->out,
            "SQL script %zu: %s\n - weight: %u (targets %.1f%% of total)\n"
            " - %" PRIu64 " transactions (%.1f%% of total)\n",
            type + 1, script_title(printer, type), workload->deck[type],
            percent(workload->deck[type], weights), figures.total, percent(figures.total, total));
    if (figures.total == 0)
        return;
    fprintf(printer->out, " - number of transactions actually processed: %" PRIu64 " (tps = %f)\n",
            figures.processed, tps_of(printer, type));
    print_outcomes(printer, " - ", figures);
    print_latency(printer, " - ", figures, true);
}

static void print_statements(struct printer *printer, const struct script *script, size_t type)
{
    const struct tally *tally = &span_type(printer->summary->measured, type)->measured;
    bool retries = printer->script->max_tries != 1;
    fprintf(printer->out, "%sstatement latencies in milliseconds%s:\n",
            printer->script->n_scripts > 1 ? " - " : "",
            retries ? ", failures and retries" : " and failures");
    for (size_t i = 0; i < script->statement_count; i++) {
        static const uint64_t none[STATEMENT_COUNTS];
        size_t first = i * STATEMENT_COUNTS;
        const uint64_t *counts =
            first < tally->statement_counts_used ? tally->statement_counts + first : none;
        fprintf(printer->out, "   %11.3f  %10" PRIu64,
                (double)counts[STATEMENT_TOTAL_NS] / NS_PER_MS /
                    fmax((double)counts[STATEMENT_RUNS], 1),
                counts[STATEMENT_FAILURES]);
        if (retries)
            fprintf(printer->out, " %10" PRIu64, counts[STATEMENT_RETRIES]);
        fprintf(printer->out, " %s\n",
                text_make_printable(arena_text(&printer->arena, script->statements[i]), false));
    }
}

static void print_scripts(struct printer *printer, uint64_t total)
{
    struct script_set *set = printer->script->times_statements
                                 ? script_set_parse(printer->script, &(struct error){0})
                                 : NULL;
    for (size_t type = 0; type < printer->script->n_scripts; type++) {
        if (printer->script->n_scripts > 1)
            print_script(printer, type, total);
        if (set)
            print_statements(printer, &set->scripts[type], type);
    }
    script_set_free(set);
}

static void print_percentiles(const struct printer *printer, const char *prefix, size_t type)
{
    for (size_t i = 0; i < NAMED_STATISTICS; i++) {
        struct named_statistic statistic = named_statistics[i];
        struct figure_value value =
            latency_value(printer->summary->measured, type, statistic.percent);
        if (statistic.percent != STATISTIC_MEAN && !isnan(value.least))
            fprintf(printer->out, "%s%s = %.3f ms%s\n", prefix, statistic.key, value.least / 1000,
                    value_is_bound(value) ? " or more" : "");
    }
}

static void print_events(struct printer *printer)
{
    const struct summary *summary = printer->summary;
    for (size_t i = 0; i < summary->events.count; i++) {
        const char *name = summary->events.events[i].plan->name;
        struct figure figures[2 + EVENT_PHASES] = {{&event_length_row, ALL_TYPES, .event = name},
                                                   {&event_recovery_row, ALL_TYPES, .event = name}};
        for (enum event_phase phase = 0; phase < EVENT_PHASES; phase++)
            figures[2 + phase] =
                (struct figure){&latency_row, ALL_TYPES, 99, .event = name, .phase = phase};
        for (size_t at = 0; at < ARRAY_LENGTH(figures); at++) {
            struct figure_value value = figure_value(figures[at], summary->measured);
            if (!isnan(value.least))
                fprintf(printer->out, "%s = %.3f ms%s\n",
                        figure_key(figures[at], summary->catalog, &printer->arena),
                        value.least / 1000, value_is_bound(value) ? " or more" : "");
        }
    }
}

static void print_verdict(const struct printer *printer, const struct verdict *verdict,
                          const struct option_list *rules)
{
    fprintf(printer->out, "verdict = %s", verdict->sound ? "sound" : "not sound");
    for (size_t i = 0; i < verdict->finding_count; i++) {
        const struct finding *finding = &verdict->findings[i];
        if (finding->status == FINDING_FAIL)
            fprintf(printer->out, ", fails %s", finding->rule);
    }
    fputc('\n', printer->out);
    if (rules->count > 0)
        fprintf(printer->out, "requirements missed = %zu of %zu\n",
                require_count_missed(rules, verdict), rules->count);
}

static void log_findings(const struct verdict *verdict, const struct option_list *rules)
{
    for (size_t i = 0; i < verdict->finding_count; i++) {
        const struct finding *finding = &verdict->findings[i];
        if (finding->status == FINDING_FAIL)
            log_error("the run is not sound: %s. %s", finding->detail, finding->remedy);
        else if (finding->status == FINDING_WARN && finding->is_urgent)
            log_warning("%s. %s", finding->detail, finding->remedy);
    }
    for (size_t i = 0; i < rules->count; i++)
        if (require_count_missed(&(struct option_list){rules->items + i, 1}, verdict) > 0)
            log_error("the run misses the rule %s", rules->items[i]);
}

void pgbench_summary_write(const struct verdict *verdict, struct pgbench_layout layout,
                           const struct option_list *rules, const char *folder, FILE *out)
{
    const struct summary *summary = verdict->summary;
    struct printer printer = {summary, summary->workload->script, layout, .out = out};
    struct pgbench_figures all = pgbench_figures_of(summary->measured, ALL_TYPES);
    log_findings(verdict, rules);
    print_settings(&printer);
    print_totals(&printer, all);
    if (all.total > 0)
        print_scripts(&printer, all.total);
    print_percentiles(&printer, "", ALL_TYPES);
    for (size_t type = 0; printer.script->n_scripts > 1 && type < printer.script->n_scripts; type++)
        print_percentiles(&printer, arena_format(&printer.arena, "script %zu ", type + 1), type);
    print_events(&printer);
    print_verdict(&printer, verdict, rules);
    if (folder)
        fprintf(out, "result folder = %s\n", folder);
    arena_clear(&printer.arena);
}

bool pgbench_would_abort(const struct verdict *verdict)
{
    static const char *const rules[] = {"complete", "agents",  "outages",
                                        "failed",   "unknown", "unfinished"};
    for (size_t i = 0; i < ARRAY_LENGTH(rules); i++) {
        const struct finding *finding = verdict_finding(verdict, rules[i]);
        if (finding && finding->status == FINDING_FAIL)
            return true;
    }
    return false;
}
