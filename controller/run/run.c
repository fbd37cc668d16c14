#include "controller/run/run.h"

#include "common/base/clock.h"
#include "common/base/interrupt.h"
#include "common/base/log.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "controller/journal/groups.h"
#include "controller/live/run_view.h"
#include "controller/run/event_runner.h"
#include "controller/run/header.h"
#include "controller/run/host_sampler.h"
#include "controller/run/narration.h"
#include "controller/run/phase_sorter.h"
#include "controller/run/plan.h"
#include "controller/run/preflight.h"
#include "controller/run/run_groups.h"
#include "controller/run/sampler.h"
#include "controller/run/settings_file.h"
#include "controller/run/starter.h"

#include <stdlib.h>
#include <sys/param.h>

#define CHORE_PERIOD_NS (100 * NS_PER_MS)
#define LAST_SAMPLE_POLL_NS (10 * NS_PER_MS)
#define LAST_SAMPLE_WAIT_NS (1200 * NS_PER_MS)
// A session publishes its last counters as it exits, a little after its client has closed it.
#define SESSION_EXIT_NS (5 * NS_PER_MS)
#define SESSION_EXIT_PER_CONNECTION_NS NS_PER_MS

// Carries out the coordinator's actions, and feeds it the fleet's events.
struct run_driver {
    const struct testbed *testbed;
    const struct run_request *request;
    Pb__Header *header;
    struct run_view *view;
    struct run_groups *groups;
    struct event_runner *events;
    struct phase_sorter *sorter; // NULL without events
    struct sampler sampler;
    struct host_sampler hosts;
    struct narration narration;
    int64_t start_ns;
    bool measuring;
    // The first failure to write the result; its message is empty if there was none.
    struct error storage_error;
    char *hopeless_reason;
    struct controller_pause longest_pause;
    bool has_lost_agent;
    // The first agent to be lost gave up because the controller itself was paused.
    bool agents_gave_up;
};

static int64_t elapsed_ns(const struct run_driver *run)
{
    return clock_now_ns() - run->start_ns;
}

static void note_storage_failure(struct run_driver *run, const struct error *error)
{
    if (!run->storage_error.message[0])
        run->storage_error = *error;
}

static void record(void *context, const Pb__Record *entry)
{
    struct run_driver *run = context;
    struct error error;
    run_view_begin_change(run->view);
    if (!result_append(run->request->result, entry, &error))
        note_storage_failure(run, &error);
    if (entry->kind_case == PB__RECORD__KIND_INTERVAL && !entry->group &&
        result_summary(run->request->result)->order.next_second == entry->interval->second + 1)
        run_view_add_second(run->view, entry->interval);
    run_view_end_change(run->view);
    if (entry->group)
        return;
    narration_take(&run->narration, entry);
    struct run_watcher watcher = run->request->watcher;
    const char *reason =
        watcher.on_record
            ? watcher.on_record(watcher.context, result_summary(run->request->result), entry)
            : NULL;
    if (reason && !run->hopeless_reason)
        run->hopeless_reason = text_format("%s", reason);
}

static void show_status(void *context, const Pb__AgentStatus *status)
{
    run_view_set_status(((struct run_driver *)context)->view, status);
}

static void mark_event(void *context, Pb__EventMark *mark)
{
    struct run_driver *run = context;
    phase_sorter_mark(run->sorter, mark);
    record(run, RECORD(EVENT_MARK, event_mark, mark));
}

// Records what the groups produce. In a run with events, it first adds the figures for the events'
// phases to each second of all groups together.
static void record_with_phases(void *context, const Pb__Record *entry)
{
    struct run_driver *run = context;
    if (!run->sorter || entry->group || entry->kind_case != PB__RECORD__KIND_INTERVAL) {
        record(run, entry);
        return;
    }
    struct arena arena = {0};
    Pb__Interval second = *entry->interval;
    phase_sorter_sort(run->sorter, &second, run_groups_end_ns(run->groups), &arena);
    record(run, RECORD(INTERVAL, interval, &second));
    arena_clear(&arena);
}

static void send(void *context, size_t agent, const Pb__Command *command)
{
    fleet_send(((struct run_driver *)context)->testbed->fleet, agent, command);
}

static void dismiss(void *context, size_t agent, const char *cause)
{
    fleet_dismiss(((struct run_driver *)context)->testbed->fleet, agent, cause);
}

static void note_pause(struct run_driver *run)
{
    struct controller_pause pause = fleet_take_pause(run->testbed->fleet);
    if (pause.length_ns > 0)
        log_warning("the controller paused for %.1f s", clock_seconds(pause.length_ns));
    if (pause.length_ns > run->longest_pause.length_ns)
        run->longest_pause = pause;
}

static void note_loss(struct run_driver *run, struct fleet_event loss)
{
    if (run->has_lost_agent || share_units(run->header->agents[loss.agent]->share) == 0)
        return;
    run->has_lost_agent = true;
    run->agents_gave_up = loss.gave_up;
}

static void take_event(struct run_driver *run, struct fleet_event event)
{
    int64_t now_ns = elapsed_ns(run);
    event_runner_take(run->events, now_ns, event);
    switch (event.kind) {
    case FLEET_TIMEOUT:
        break;
    case FLEET_INTERRUPTED:
        log_info("Interrupted: draining, then writing the report. Press Ctrl-C again to quit.");
        run_groups_stop(run->groups, now_ns, PB__STOP_CAUSE__INTERRUPTED, "");
        break;
    case FLEET_AGENT_LOST:
        note_loss(run, event);
        run_groups_take(run->groups, now_ns, run->start_ns, event);
        break;
    case FLEET_REPORT:
        if (event.report->kind_case == PB__REPORT__KIND_DUE_TIMES &&
            (!run->sorter || event.report->group >= header_group_count(run->header) ||
             !phase_sorter_add(run->sorter, event.report->group, event.report->due_times)))
            dismiss(run, event.agent, "it sent a report that makes no sense");
        run_groups_take(run->groups, now_ns, run->start_ns, event);
        if (event.report->kind_case != PB__REPORT__KIND_TASK_RESULT)
            break;
        sampler_take(&run->sampler, now_ns, event.report->task_result, record, run);
        host_sampler_take(&run->hosts, run->testbed->fleet, now_ns, event.report->task_result);
        break;
    }
}

static void do_chores(struct run_driver *run)
{
    const Pb__Workload *workload = run->header->workload;
    int64_t now_ns = elapsed_ns(run);
    struct error error;
    note_pause(run);
    if (!run_groups_check_logs(run->groups, &error))
        note_storage_failure(run, &error);
    if (run->storage_error.message[0])
        run_groups_stop(run->groups, now_ns, PB__STOP_CAUSE__JOURNAL_FAULT,
                        run->storage_error.message);
    if (run->hopeless_reason)
        run_groups_stop(run->groups, now_ns, PB__STOP_CAUSE__HOPELESS, run->hopeless_reason);
    bool over = now_ns >= run_groups_end_ns(run->groups);
    sampler_poll(&run->sampler, now_ns, run_groups_end_ns(run->groups));
    host_sampler_poll(&run->hosts, now_ns, run_groups_end_ns(run->groups));
    fleet_ask_less_often(run->testbed->fleet, run->start_ns,
                         run->start_ns + run_groups_end_ns(run->groups),
                         run_groups_pause_ns(run->groups));
    if (!over && !run->measuring && now_ns >= workload->warmup_ns) {
        run->measuring = true;
        if (workload->transactions_per_unit > 0)
            log_info("Measuring until each %s has done %s", workload->catalog->unit,
                     text_count(workload->transactions_per_unit).text);
        else
            log_info("Measuring for %s", text_duration(workload->duration_ns).text);
    }
    run_view_refresh(run->view, now_ns);
}

static void follow_agents(struct run_driver *run)
{
    int64_t chores_due_ns = clock_now_ns();
    while (!run_groups_are_done(run->groups) || event_runner_is_busy(run->events)) {
        bool is_over = interrupt_requested() || run_groups_are_done(run->groups);
        int64_t events_due_ns = event_runner_poll(
            run->events, elapsed_ns(run), is_over ? INT64_MIN : run_groups_end_ns(run->groups));
        struct fleet_event event = fleet_next(
            run->testbed->fleet, run->start_ns + MIN(chores_due_ns - run->start_ns, events_due_ns));
        take_event(run, event);
        // Ask for the next server sample at once, because the agent watches the sessions only while
        // it has a request.
        if (event.kind == FLEET_REPORT)
            sampler_poll(&run->sampler, elapsed_ns(run), run_groups_end_ns(run->groups));
        // Check the agents' deadlines only when no report is waiting to be read. Otherwise a pause
        // of the controller would be blamed on them.
        if (event.kind == FLEET_TIMEOUT)
            run_groups_check_deadlines(run->groups, elapsed_ns(run));
        if (clock_now_ns() >= chores_due_ns) {
            do_chores(run);
            chores_due_ns = clock_now_ns() + CHORE_PERIOD_NS;
            if (elapsed_ns(run) < 0) // wake at the start of the run, to show it without delay
                chores_due_ns = MIN(chores_due_ns, run->start_ns);
        }
    }
    fleet_ask_less_often(run->testbed->fleet, 0, 0, 0);
}

// Waits for the final samples of the servers and hosts. A run of --transactions may end before the
// planned time of those samples, so they are then taken at once.
static void await_last_samples(struct run_driver *run)
{
    int64_t ended_ns = elapsed_ns(run);
    int64_t end_ns = run_groups_end_ns(run->groups);
    bool is_early = ended_ns < end_ns;
    int64_t hosts_end_ns = is_early ? host_sampler_hurry(&run->hosts, ended_ns) : end_ns;
    int64_t hurry_ns = is_early ? ended_ns + SESSION_EXIT_NS +
                                      run->header->connections * SESSION_EXIT_PER_CONNECTION_NS
                                : INT64_MAX;
    for (int64_t now_ns = ended_ns;
         now_ns < ended_ns + LAST_SAMPLE_WAIT_NS &&
         (sampler_awaits(&run->sampler, end_ns) || host_sampler_awaits(&run->hosts, hosts_end_ns));
         now_ns = elapsed_ns(run)) {
        if (now_ns >= hurry_ns) {
            sampler_hurry(&run->sampler, now_ns);
            hurry_ns = INT64_MAX;
        }
        int64_t wake_ns = MIN(now_ns + LAST_SAMPLE_POLL_NS, hurry_ns);
        take_event(run, fleet_next(run->testbed->fleet, run->start_ns + wake_ns));
        host_sampler_poll(&run->hosts, elapsed_ns(run), hosts_end_ns);
    }
}

// Records the loss of agents without a share of the work that were already gone before this run
// began, since the fleet will not report them again.
static void note_spares_lost_earlier(struct run_driver *run)
{
    for (size_t agent = 0; agent < run->header->n_agents; agent++) {
        if (fleet_agent(run->testbed->fleet, agent)->lost)
            run_groups_take(run->groups, elapsed_ns(run), 0,
                            (struct fleet_event){.kind = FLEET_AGENT_LOST,
                                                 .agent = agent,
                                                 .cause = "it was gone before the run began"});
    }
}

// Drives the run from its start to its end. It returns false if the header cannot be recorded,
// since no other record is valid without it.
static bool measure(struct run_driver *run)
{
    const struct run_settings *settings = run->request->settings;
    double cpu_before_s = process_cpu_s();
    // Discard any pause of the controller from before this run.
    fleet_take_pause(run->testbed->fleet);
    record(run, RECORD(HEADER, header, run->header));
    if (!result_summary(run->request->result)->header)
        return false;
    struct error error;
    const char *folder = result_path(run->request->result);
    run->groups = run_groups_new(
        run->header, settings,
        (struct coordinator_actions){run, record_with_phases, show_status, NULL, send, dismiss});
    if ((folder && !(settings_file_write(run->header, folder, &error) &&
                     settings_file_keep_sql(run->header, &settings->events, folder, &error))) ||
        !run_groups_open_logs(run->groups, folder, &error))
        note_storage_failure(run, &error);
    run->sorter = phase_sorter_new(run->header);
    run->events =
        event_runner_new(run->testbed, settings, run->header, run->start_ns, mark_event, run);
    sampler_init(&run->sampler, run->testbed, run->header, run->start_ns);
    run->hosts.start_ns = run->start_ns;
    run->hosts.record = record;
    run->hosts.context = run;
    note_spares_lost_earlier(run);
    follow_agents(run);
    await_last_samples(run);
    sampler_fini(&run->sampler);
    event_runner_free(run->events);
    phase_sorter_free(run->sorter);

    Pb__End end = PB__END__INIT;
    end.at_ns = elapsed_ns(run);
    end.controller_cpu_s = process_cpu_s() - cpu_before_s;
    end.controller_peak_rss_bytes = process_peak_rss_bytes();
    note_pause(run);
    if (run->longest_pause.length_ns > 0) {
        end.controller_pause_ns = run->longest_pause.length_ns;
        end.controller_pause_at_ns = run->longest_pause.from_ns - run->start_ns;
        end.agents_gave_up = run->agents_gave_up;
    }
    record(run, RECORD(END, end, &end));
    if (run->request->is_last)
        fleet_release(run->testbed->fleet);
    if (!run_groups_free(run->groups, &error))
        note_storage_failure(run, &error);
    if (!result_finish(run->request->result, &error))
        note_storage_failure(run, &error);
    free(run->hopeless_reason);
    return true;
}

struct run_outcome run_execute(const struct testbed *testbed, const struct run_request *request,
                               struct error *error)
{
    const struct run_settings *settings = request->settings;
    struct arena arena = {0};
    struct run_driver run = {.testbed = testbed, .request = request};
    struct run_outcome outcome = {.status = STATUS_USAGE};
    run.header = header_plan(testbed, settings, request->invocation, &arena, error);
    if (!run.header)
        goto done;
    outcome.status = STATUS_FAILED;
    run.view =
        run_view_new(&settings->view, settings->metrics, result_summary(request->result), error);
    if (!run.view || !preflight(testbed, settings, run.header, run.view, error))
        goto done;
    if (!starter_start_agents(testbed, run.header, run.view, &settings->fleet, &run.start_ns,
                              error))
        goto done;

    host_sampler_init(&run.hosts, testbed->fleet, run.header, &arena);
    outcome.measured = measure(&run);
    if (run.storage_error.message[0])
        *error = run.storage_error;
    else
        outcome.status = interrupt_requested() ? STATUS_INTERRUPTED : STATUS_DONE;
done:
    run_view_free(run.view);
    arena_clear(&arena);
    return outcome;
}

enum exit_status run_rehearse(const struct testbed *testbed, const struct run_settings *settings,
                              const struct invocation *invocation, struct error *error)
{
    struct arena arena = {0};
    enum exit_status status = STATUS_USAGE;
    Pb__Header *header = header_plan(testbed, settings, invocation, &arena, error);
    if (header) {
        narration_print_plan(header, stdout);
        fflush(stdout);
        status = preflight(testbed, settings, header, NULL, error) ? STATUS_DONE : STATUS_FAILED;
    }
    if (status == STATUS_DONE)
        log_info("The preflight passed. Nothing was run.");
    arena_clear(&arena);
    return status;
}
