#include "common/measure/catalog.h"
#include "controller/journal/result_values.h"
#include "controller/report/result_json.h"
#include "controller/workloads/workloads.h"

static void put_group(json_t *object, const struct summary *summary, size_t index)
{
    const struct summary *own = summary->groups[index];
    const Pb__TypeGroup *group = summary->catalog->groups[index];
    struct verdict verdict = workload_verdict(own);
    put_text(object, "name", group->key);
    put_text(object, "workload", own->catalog->workload);
    put_count(object, "connections", own->header->connections);
    put_seconds(object, "start_s", own->from_ns);
    put_number(object, "measured_s",
               span_seconds(summary->measured, summary_scope_of_group(summary, index)));
    json_t *types = put_array(object, "transactions");
    for (size_t type = 0; type < group->type_count; type++)
        json_array_append_new(types,
                              json_string(summary->catalog->types[group->first_type + type]->key));
    result_json_put_measured(object, summary, summary_scope_of_group(summary, index));
    if (workload_own_throughput(verdict.workload))
        put_throughput(object, verdict.workload->throughput, ALL_TYPES, own->measured);
    result_json_put_rate(object, own);
    put_value(object, "kept_up",
              own->offered ? json_boolean(own->offered->measured.kept_up) : NULL);
    result_json_put_verdict(put_object(object, "verdict"), &verdict);
}

static void put_phase_figures(json_t *object, const struct span *phase, size_t scope)
{
    put_figure(object, "tps", figure_value((struct figure){&tps_row, .type = scope}, phase), false);
    put_figure(object, "failed", figure_value((struct figure){&failed_row, .type = scope}, phase),
               true);
    put_figure(object, "failed_percent",
               figure_value((struct figure){&failed_share_row, .type = scope}, phase), false);
    put_times(object, "latency_us", (struct figure){&latency_row, .type = scope}, phase);
    put_flag(object, "too_short", event_phase_is_too_short(phase, scope));
}

static void put_phase(json_t *event, const char *key, const struct summary *summary,
                      const struct span *phase)
{
    if (!phase) {
        put_value(event, key, NULL);
        return;
    }
    json_t *object = put_object(event, key);
    put_seconds(object, "start_s", phase->from_ns);
    put_number(object, "length_s", phase->seconds);
    put_phase_figures(object, phase, ALL_TYPES);
    json_t *groups = put_array(object, "groups");
    for (size_t i = 0; i < summary->catalog->n_groups; i++) {
        json_t *group = append_object(groups);
        put_text(group, "name", summary->catalog->groups[i]->key);
        put_phase_figures(group, phase, summary_scope_of_group(summary, i));
    }
}

static void put_time(json_t *object, const char *key, struct figure figure,
                     const struct summary *summary)
{
    struct figure_value us = figure_value(figure, summary->measured);
    put_figure(object, key, (struct figure_value){us.least / 1e6, us.most / 1e6}, false);
}

static void put_event(json_t *object, const struct summary *summary,
                      const struct event_summary *event)
{
    struct arena arena = {0};
    const char *name = event->plan->name;
    put_text(object, "name", name);
    put_seconds(object, "planned_s", event->plan->at_ns);
    put_number(object, "start_s", event->has_started ? clock_seconds(event->start_ns) : NAN);
    put_time(object, "length_s", (struct figure){&event_length_row, ALL_TYPES, .event = name},
             summary);
    put_flag(object, "ok", event_succeeded(event));
    put_text(object, "error",
             event_succeeded(event) ? NULL : event_describe_failure(event, &arena));
    put_time(object, "recovery_s", (struct figure){&event_recovery_row, ALL_TYPES, .event = name},
             summary);
    json_t *groups = put_array(object, "groups");
    for (size_t i = 0; i < summary->catalog->n_groups; i++) {
        json_t *group = append_object(groups);
        put_text(group, "name", summary->catalog->groups[i]->key);
        put_time(
            group, "recovery_s",
            (struct figure){&event_recovery_row, summary_scope_of_group(summary, i), .event = name},
            summary);
    }
    for (enum event_phase phase = 0; phase < EVENT_PHASES; phase++)
        put_phase(object, event_phase_names[phase], summary, event->phases[phase]);
    arena_clear(&arena);
}

void result_json_put_groups(json_t *root, const struct summary *summary)
{
    json_t *groups = put_array(root, "groups"), *events = put_array(root, "events");
    for (size_t i = 0; i < summary->catalog->n_groups; i++)
        put_group(append_object(groups), summary, i);
    for (size_t i = 0; i < summary->events.count; i++)
        put_event(append_object(events), summary, &summary->events.events[i]);
}
