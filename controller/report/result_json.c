#include "controller/report/output.h"

#include "common/base/clock.h"
#include "common/measure/catalog.h"
#include "controller/diagnosis/diagnosis.h"
#include "controller/figures/parts.h"
#include "controller/figures/stragglers.h"
#include "controller/journal/result_values.h"
#include "controller/report/cluster.h"
#include "controller/report/failover.h"
#include "controller/report/hosts.h"
#include "controller/report/result_json.h"
#include "controller/verdict/require.h"
#include "controller/workloads/workloads.h"

#include <math.h>
#include <stdio.h>

void put_seconds(json_t *object, const char *key, int64_t ns)
{
    put_number(object, key, clock_seconds(ns));
}

void put_histogram(json_t *parent, const char *key, const struct histogram *histogram)
{
    json_t *object = put_spread(parent, key, &histogram->spread);
    for (size_t i = 1; i + 1 < NAMED_STATISTICS; i++)
        put_count(object, named_statistics[i].key,
                  histogram_percentile(histogram, named_statistics[i].percent));
}

void put_times(json_t *parent, const char *key, struct figure figure, const struct span *span)
{
    const struct histogram *sample_us = figure_sample_us(figure, span);
    json_t *object = put_object(parent, key);
    put_count(object, "count", sample_us->spread.count);
    put_count(object, "min", sample_us->spread.min);
    for (size_t i = 0; i < NAMED_STATISTICS; i++) {
        figure.statistic = named_statistics[i].percent;
        struct figure_value value = figure_value(figure, span);
        // Without samples the value is written as 0, as earlier releases wrote it.
        value.least = fmax(value.least, 0);
        put_figure(object, named_statistics[i].key, value, figure.statistic != STATISTIC_MEAN);
    }
}

void put_throughput(json_t *object, const struct figure_row *row, size_t type,
                    const struct span *span)
{
    struct figure_value value = figure_value((struct figure){row, .type = type}, span);
    put_figure(object, row->key, span->seconds > 0 ? value : value_exact(0), false);
}

// Adds the counts of the transactions' outcomes. A journal of release 0.2.0 or earlier lacks three
// of them, which are then null.
static void put_outcomes(json_t *object, const Pb__Outcomes *outcomes,
                         const struct summary *summary)
{
    static const char *const newer[] = {"retried", "serialization_failures", "deadlock_failures"};
    put_counters(object, &outcomes->base);
    for (size_t i = 0; summary->workload->lacks_shares_and_parts && i < ARRAY_LENGTH(newer); i++)
        put_value(object, newer[i], NULL);
}

void result_json_put_measured(json_t *object, const struct summary *summary, size_t type)
{
    const struct span *span = summary->measured;
    const struct tally *tally = &span_type(span, type)->measured;
    put_outcomes(object, &tally->outcomes, summary);
    put_throughput(object, &tps_row, type, span);
    put_figure(object, "failed_percent",
               figure_value((struct figure){&failed_share_row, .type = type}, span), false);
    put_times(object, "latency_us", (struct figure){&latency_row, .type = type}, span);
    for (enum latency_part part = 0; part < LATENCY_PARTS; part++) {
        if (!latency_parts[part].histogram_offset)
            continue;
        char name[64];
        snprintf(name, sizeof name, "%s_us", latency_parts[part].key);
        // A journal of an older format lacks some parts, and so does a run in which none occurs.
        bool is_missing = tally->parts_us[part].spread.count == 0 && part != PART_DATABASE;
        if (is_missing)
            put_value(object, name, NULL);
        else
            put_times(object, name, (struct figure){&part_row, type, .index = part}, span);
    }
    put_histogram(object, "undone_us", &tally->undone_us);
    put_histogram(object, "open_at_end_us", &tally->open_at_end_us);
    put_histogram(object, "skipped_us", &tally->skipped_us);
    put_counters(put_object(object, "time"), &tally->time.base);
}

static void put_commands(json_t *array, const struct summary *summary, size_t type)
{
    const Pb__TransactionType *script = summary->catalog->types[type];
    for (size_t i = 0; i < script->n_commands; i++) {
        json_t *object = append_object(array);
        struct figure command = {&command_row, type, .index = i};
        put_text(object, "text", script->commands[i]);
        if (figure_sample_us(command, summary->measured))
            put_times(object, "latency_us", command, summary->measured);
        else
            put_value(object, "latency_us", NULL);
        const struct tally *tally = &summary->transactions[type].measured;
        bool is_counted = i < tally->command_count && !summary->workload->simulated &&
                          !summary->workload->lacks_shares_and_parts;
        put_value(object, "unmatched",
                  is_counted ? json_integer((json_int_t)tally->commands_unmatched[i]) : NULL);
    }
}

static void put_transactions(json_t *root, const struct summary *summary)
{
    result_json_put_measured(put_object(root, ALL_TYPES_KEY), summary, ALL_TYPES);
    json_t *measured = put_object(root, "transactions");
    json_t *whole_run = put_object(root, "whole_run");
    for (size_t type = 0; type < summary->catalog->n_types; type++) {
        const Pb__TransactionType *entry = summary->catalog->types[type];
        json_t *object = put_object(measured, entry->key);
        result_json_put_measured(object, summary, type);
        if (entry->deferred)
            put_histogram(object, "queued_us", &summary->transactions[type].measured.queued_us);
        if (entry->n_commands > 0)
            put_commands(put_array(object, "commands"), summary, type);

        const struct tally *tally = &summary->whole_run->types[type].measured;
        object = put_object(whole_run, entry->key);
        put_outcomes(object, &tally->outcomes, summary);
        put_histogram(object, "unfinished_us", &tally->unfinished_us);
    }
    put_histogram(root, "loop_lag_us", &summary->fleet->loop_lag_us);
    put_histogram(root, "connection_wait_us", &summary->fleet->connection_wait_us);
}

// Builds a JSON key around the name of the workload's unit. For TPC-C, "first_" and "" give
// "first_warehouse".
static struct short_text unit_key(const struct summary *summary, const char *before,
                                  const char *after)
{
    struct short_text key;
    snprintf(key.text, sizeof key.text, "%s%s%s", before, summary->catalog->unit, after);
    return key;
}

static void put_count_if(json_t *object, const char *key, bool known, uint64_t count)
{
    if (known)
        put_count(object, key, count);
    else
        put_value(object, key, NULL);
}

static void put_agent(json_t *object, const struct summary *summary, size_t index,
                      const char *complaints)
{
    const struct agent_summary *agent = &summary->agents[index];
    struct agent_part part = parts_of_agent(summary, index);
    bool heard = agent->spare || agent->status->n_loops > 0;
    bool loaded = heard && (part.timed || agent->status->transactions > 0);
    const Pb__AgentStatus *status = agent->status;
    const Pb__Share *share = agent->plan->share;
    put_text(object, "name", agent->plan->name);
    put_text(object, "host", agent->plan->host);
    put_flag(object, "spare", agent->spare);
    put_value(object, unit_key(summary, "first_", "").text,
              agent->spare ? NULL : json_integer(share->first_unit));
    put_value(object, unit_key(summary, "last_", "").text,
              agent->spare ? NULL : json_integer(share->last_unit));
    put_text(object, "state", agent_state_name(agent->state));
    put_number(object, "lost_at_s", agent->loss ? clock_seconds(agent->loss->at_ns) : NAN);
    put_text(object, "lost_because", agent->loss ? agent->loss->cause : NULL);
    put_count(object, "connections", share->connections);
    put_count_if(object, "loops", heard, status->n_loops);
    put_count_if(object, workload_rules_of(summary)->leading_key, part.known, part.leading_count);
    put_count_if(object, "transactions", part.known, part.transactions);
    put_count_if(object, "latency_p99_us", part.timed, status->latency_p99_us);
    put_number(object, "cpu_s", heard ? status->cpu_s : NAN);
    put_count_if(object, "peak_rss_bytes", heard, status->peak_rss_bytes);
    put_number(object, "busy_share", loaded ? agent->busy_share : NAN);
    json_t *lag = put_object(object, "loop_lag_us");
    put_count_if(lag, "p99", loaded, status->lag_p99_us);
    put_count_if(lag, "max", loaded, status->lag_max_us);
    if (part.timed)
        put_counters(put_object(object, "time"), &status->time->base);
    else
        put_value(object, "time", NULL);
    const Pb__Path *path = agent->plan->path;
    put_text(object, "database_address", path ? path->address : NULL);
    put_count_if(object, "database_round_trip_us", path && path->round_trip_ns > 0,
                 path ? (uint64_t)(path->round_trip_ns / NS_PER_US) : 0);
    put_number(object, "link_down_s", agent->link_down_s);
    put_text(object, "straggler", complaints);
    put_value(object, "start_lag_us", json_integer(status->start_lag_ns / NS_PER_US));
    put_value(object, "clock_uncertainty_us",
              json_integer(agent->plan->clock_uncertainty_ns / NS_PER_US));
}

static void put_fleet(json_t *root, const struct summary *summary)
{
    struct arena arena = {0};
    struct stragglers stragglers =
        stragglers_find(summary, workload_rules_of(summary)->throughput, &arena);
    json_t *agents = put_array(root, "agents");
    for (size_t i = 0; i < summary->agent_count; i++)
        put_agent(append_object(agents), summary, i, stragglers.complaints[i]);
    arena_clear(&arena);
    json_t *absent = put_array(root, "absent_hosts");
    for (size_t i = 0; i < summary->header->n_absent_hosts; i++) {
        json_t *object = append_object(absent);
        put_text(object, "name", summary->header->absent_hosts[i]->name);
        put_text(object, "cause", summary->header->absent_hosts[i]->cause);
    }
}

static json_t *append_span(json_t *array, const struct outage *outage)
{
    json_t *object = append_object(array);
    put_seconds(object, "start_s", outage->start_ns);
    put_seconds(object, "length_s", outage->end_ns - outage->start_ns);
    put_flag(object, "over", outage->over);
    put_text(object, "host", NULL);
    json_t *endpoints = put_array(object, "endpoints");
    for (unsigned endpoint = 0; endpoint < MAX_ENDPOINTS; endpoint++)
        if (outage->endpoints >> endpoint & 1)
            json_array_append_new(endpoints, json_integer(endpoint + 1));
    return object;
}

static void put_troubles(json_t *root, const struct summary *summary)
{
    json_t *outages = put_array(root, "outages");
    for (size_t i = 0; i < summary->outages.count; i++) {
        const struct outage *outage = &summary->outages.merged[i];
        json_t *object = append_span(outages, outage);
        put_number(object, "recovery_s",
                   outage->recovered ? clock_seconds(outage->recovered_ns - outage->start_ns)
                                     : NAN);
        put_count(object, "agents", outage->agent_count);
    }
    struct arena arena = {0};
    json_t *stalls = put_array(root, "stalls");
    for (size_t i = 0; i < summary->outages.stall_count; i++) {
        const struct outage *stall = &summary->outages.stalls[i];
        put_text(append_span(stalls, stall), "cause",
                 diagnosis_of_moment(summary, stall->start_ns, stall->end_ns, &arena).cause);
    }
    for (size_t i = 0; i < summary->outages.cut_count; i++) {
        const struct outage *cut = &summary->outages.cuts[i];
        json_t *object = append_span(cut->lost_connections ? outages : stalls, cut);
        put_text(object, "host", summary->agents[cut->agent].plan->name);
        if (cut->lost_connections) {
            put_value(object, "recovery_s", NULL);
            put_count(object, "agents", cut->agent_count);
        } else {
            put_text(object, "cause", "network");
        }
    }
    struct diagnosis diagnosis = diagnosis_of(summary, &arena);
    diagnosis_put(root, &diagnosis);
    arena_clear(&arena);

    json_t *errors = put_array(root, "errors");
    for (size_t i = 0; i < summary->fleet->error_count; i++) {
        const struct error_group *group = &summary->fleet->errors[i];
        json_t *object = append_object(errors);
        put_text(object, "sqlstate", group->sqlstate[0] ? group->sqlstate : NULL);
        put_count(object, "count", group->count);
        put_text(object, "sample", group->sample);
    }
}

// Adds each setting to the object. An option that was given several times gets an array of its
// values.
static void put_settings(json_t *object, Pb__Setting *const *settings, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        json_t *earlier = json_object_get(object, settings[i]->name);
        json_t *value = json_string(settings[i]->value);
        if (json_is_array(earlier))
            json_array_append_new(earlier, value);
        else
            put_value(object, settings[i]->name,
                      earlier ? json_pack("[Oo]", earlier, value) : value);
    }
}

static void put_endpoint_figures(json_t *object, const struct summary *summary, size_t endpoint)
{
    const struct endpoint_tally *tally = &summary->fleet->endpoints[endpoint];
    json_t *figures = json_object();
    put_count(figures, workload_rules_of(summary)->leading_key, tally->leading_count);
    put_counters(figures, &tally->outcomes.base);
    put_histogram(figures, "latency_us", &tally->latency_us);
    bool known = parts_know_endpoints(summary);
    for (void *at = json_object_iter(figures); at; at = json_object_iter_next(figures, at))
        json_object_set(object, json_object_iter_key(at),
                        known ? json_object_iter_value(at) : json_null());
    json_decref(figures);
}

static void put_endpoints(json_t *array, const struct summary *summary)
{
    for (size_t i = 0; i < summary->header->n_servers; i++) {
        const Pb__ServerInfo *server = summary->header->servers[i];
        json_t *object = append_object(array);
        put_text(object, "address", server->address);
        put_text(object, "version", server->version);
        put_flag(object, "behind_pooler", server->behind_pooler);
        put_settings(put_object(object, "settings"), server->settings, server->n_settings);
        put_settings(put_object(object, "durability"), server->durability, server->n_durability);
        if (summary->header->n_servers > 1)
            put_endpoint_figures(object, summary, i);
    }
}

void result_json_put_verdict(json_t *object, const struct verdict *verdict)
{
    put_flag(object, "sound", verdict->sound);
    put_value(object, "conforming",
              verdict->workload->standing_deviations ? json_boolean(verdict->conforming) : NULL);
    json_t *findings = put_array(object, "findings");
    for (size_t i = 0; i < verdict->finding_count; i++) {
        const struct finding *finding = &verdict->findings[i];
        json_t *entry = append_object(findings);
        put_text(entry, "rule", finding->rule);
        put_text(entry, "judges", finding->kind == FINDING_SOUND ? "sound" : "conforming");
        put_text(entry, "status", finding_status_name(finding->status));
        put_text(entry, "detail", finding->detail);
        put_text(entry, "observed", finding->observed);
        put_text(entry, "limit", finding->limit);
        put_text(entry, "remedy", finding->remedy[0] ? finding->remedy : NULL);
    }
}

void result_json_put_requirements(json_t *array, const struct verdict *verdict,
                                  const struct option_list *given)
{
    struct arena arena = {0};
    struct option_list rules = require_to_show(given, verdict->summary->header, &arena);
    for (size_t i = 0; i < rules.count; i++) {
        struct requirement requirement = require_evaluate(rules.items[i], verdict);
        json_t *object = append_object(array);
        put_text(object, "rule", rules.items[i]);
        put_flag(object, "met", requirement.met);
        put_text(object, "observed", requirement.observed.text);
    }
    arena_clear(&arena);
}

static void put_leading_figures(json_t *root, const struct summary *summary)
{
    const struct workload_rules *workload = workload_rules_of(summary);
    put_count(root, "format", RESULT_FORMAT);
    put_text(root, "workload", summary->catalog->workload);
    put_flag(root, "complete", summary->complete);
    put_flag(root, "simulated", summary->workload->simulated);
    put_flag(root, "latency_includes_queue", summary_latency_includes_queue(summary));
    put_count(root, unit_key(summary, "", "s").text, summary->workload->units);
    put_number(root, "measured_s", summary->measured_s);
    put_throughput(root, workload->throughput, ALL_TYPES, summary->measured);
    if (workload_own_throughput(workload))
        put_throughput(root, &tps_row, ALL_TYPES, summary->measured);
    put_number(root, "efficiency", workload->efficiency(summary));
    put_value(root, "window",
              summary->header->window
                  ? json_pack("{sfsf}", "from_s", clock_seconds(summary->from_ns), "to_s",
                              clock_seconds(summary->to_ns))
                  : NULL);
}

static void put_setup(json_t *root, const struct summary *summary)
{
    const Pb__Header *header = summary->header;
    const Pb__Workload *workload = summary->workload;
    put_text(root, "version", header->version);
    put_text(root, "started_at", timestamp_text(header->started_at_unix_ns).text);
    put_text(root, "label", header->label[0] ? header->label : NULL);
    put_settings(put_object(root, "tags"), header->tags, header->n_tags);
    put_text(root, "command", header->command);
    put_settings(put_object(root, "settings"), header->settings, header->n_settings);
    json_t *warnings = put_array(root, "warnings");
    for (size_t i = 0; i < header->n_warnings; i++)
        json_array_append_new(warnings, json_string(header->warnings[i]));
    put_seconds(root, "warmup_s", workload->warmup_ns);
    put_count(root, "connections", header->connections);
    if (summary->end) {
        json_t *controller = put_object(root, "controller");
        put_number(controller, "cpu_s", summary->end->controller_cpu_s);
        put_count(controller, "peak_rss_bytes", summary->end->controller_peak_rss_bytes);
    } else {
        put_value(root, "controller", NULL);
    }
}

void result_json_write(const struct summary *summary, const struct option_list *rules, FILE *out)
{
    struct verdict verdict = workload_verdict(summary);
    json_t *root = json_object();
    put_leading_figures(root, summary);
    result_json_put_verdict(put_object(root, "verdict"), &verdict);
    result_json_put_requirements(put_array(root, "requirements"), &verdict, rules);
    put_transactions(root, summary);
    result_json_put_rate(root, summary);
    result_json_put_groups(root, summary);
    put_troubles(root, summary);
    failover_add_to_result(root, summary);
    put_endpoints(put_array(root, "endpoints"), summary);
    result_json_put_replicas(root, summary);
    result_json_put_server(root, summary);
    cluster_add_to_result(root, summary);
    hosts_add_to_result(root, summary);
    put_fleet(root, summary);
    put_setup(root, summary);
    put_text(root, "disclaimer", verdict.workload->disclaimer);
    verdict.workload->add_result_keys(root, summary);
    print_json(root, out);
}
