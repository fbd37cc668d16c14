#include "controller/run/run_groups.h"

#include "controller/journal/groups.h"
#include "controller/run/group_settings.h"
#include "controller/run/header.h"
#include "controller/run/joiner.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

struct run_group {
    struct run_groups *all;
    uint32_t index;
    const Pb__Header *header;
    const struct run_settings *settings;
    struct coordinator *coordinator;
    void *log; // the workload's own log file, or NULL if it keeps none
};

struct run_groups {
    const Pb__Header *header;
    struct coordinator_actions actions;
    struct joiner *joiner; // NULL in a run without groups
    // The first failure to write a log file; its message is empty if there was none.
    struct error log_error;
    struct arena arena;
    bool has_stopped; // one group has stopped, so the others must stop too
    int64_t stop_ns;
    Pb__StopCause stop_cause;
    const char *stop_detail;
    size_t count;
    struct run_group groups[];
};

static void record(void *context, const Pb__Record *entry)
{
    struct run_group *group = context;
    struct run_groups *all = group->all;
    Pb__Record labelled = *entry;
    labelled.group = all->joiner ? group->index + 1 : 0;
    all->actions.record(all->actions.context, &labelled);
    if (all->joiner)
        joiner_take(all->joiner, group->index, entry);
    if (entry->kind_case == PB__RECORD__KIND_STOPPED &&
        (!all->has_stopped || (all->stop_cause == PB__STOP_CAUSE__OUT_OF_ROWS &&
                               entry->stopped->at_ns < all->stop_ns))) {
        all->has_stopped = true;
        all->stop_ns = entry->stopped->at_ns;
        all->stop_cause = entry->stopped->cause;
        all->stop_detail = arena_text(&all->arena, entry->stopped->detail);
    }
}

static void show_status(void *context, const Pb__AgentStatus *status)
{
    struct run_group *group = context;
    struct run_groups *all = group->all;
    all->actions.show_status(all->actions.context,
                             all->joiner ? joiner_take_status(all->joiner, group->index, status)
                                         : status);
}

static void note_log_failure(struct run_groups *groups, const struct error *error)
{
    if (!groups->log_error.message[0])
        groups->log_error = *error;
}

static void log_report(void *context, const Pb__Report *report)
{
    struct run_group *group = context;
    struct error error;
    if (group->log && !group->settings->planner->add_to_log(group->log, report, &error))
        note_log_failure(group->all, &error);
}

static void send(void *context, size_t agent, const Pb__Command *command)
{
    const struct coordinator_actions *actions = &((struct run_group *)context)->all->actions;
    actions->send(actions->context, agent, command);
}

static void dismiss(void *context, size_t agent, const char *cause)
{
    const struct coordinator_actions *actions = &((struct run_group *)context)->all->actions;
    actions->dismiss(actions->context, agent, cause);
}

struct run_groups *run_groups_new(const Pb__Header *header, const struct run_settings *settings,
                                  struct coordinator_actions actions)
{
    size_t count = header_group_count(header);
    struct run_groups *groups = memory_new(1, sizeof *groups + count * sizeof *groups->groups);
    *groups = (struct run_groups){header, actions, .count = count};
    groups->joiner = header->n_groups ? joiner_new(header, actions.record, actions.context) : NULL;
    for (uint32_t i = 0; i < count; i++) {
        struct run_group *group = &groups->groups[i];
        *group =
            (struct run_group){groups, i, header_of_group(header, i, &groups->arena),
                               .settings = settings->groups ? &settings->groups[i].run : settings};
        group->coordinator = coordinator_new(
            group->header, settings->on_agent_loss == LOSS_STOPS_RUN,
            settings->fleet.agent_timeout_ns,
            (struct coordinator_actions){group, record, show_status, log_report, send, dismiss});
    }
    return groups;
}

bool run_groups_open_logs(struct run_groups *groups, const char *folder, struct error *error)
{
    for (struct run_group *group = groups->groups; group < groups->groups + groups->count;
         group++) {
        const char *own = folder;
        if (folder && groups->joiner) {
            own = arena_format(&groups->arena, "%s/" GROUPS_FOLDER "/%s", folder,
                               groups->header->workload->catalog->groups[group->index]->key);
            mkdir(arena_format(&groups->arena, "%s/" GROUPS_FOLDER, folder), 0777);
            if (mkdir(own, 0777) != 0)
                return error_set(error, "cannot make %s: %s; make room, or choose another --out",
                                 own, strerror(errno));
        }
        if (!group->settings->planner->open_log(run_settings_of_workload(group->settings),
                                                &group->log, own, group->header, error))
            return false;
    }
    return true;
}

bool run_groups_check_logs(const struct run_groups *groups, struct error *error)
{
    *error = groups->log_error;
    return !error->message[0];
}

bool run_groups_free(struct run_groups *groups, struct error *error)
{
    for (struct run_group *group = groups->groups; group < groups->groups + groups->count;
         group++) {
        if (group->log && !group->settings->planner->close_log(group->log, error))
            note_log_failure(groups, error);
        coordinator_free(group->coordinator);
    }
    bool is_whole = run_groups_check_logs(groups, error);
    joiner_free(groups->joiner);
    arena_clear(&groups->arena);
    free(groups);
    return is_whole;
}

// Stops all groups once one has stopped, and tells the joiner of those that are done. Call it after
// anything that may have stopped or ended a group.
static void keep_together(struct run_groups *groups, int64_t now_ns)
{
    for (size_t i = 0; groups->joiner && groups->has_stopped && i < groups->count; i++) {
        struct coordinator *coordinator = groups->groups[i].coordinator;
        if (coordinator_is_done(coordinator))
            continue;
        // A stop for lack of rows lies in the past, and the agent applies it to all of its groups.
        // So give every group that same time.
        if (groups->stop_cause == PB__STOP_CAUSE__OUT_OF_ROWS)
            coordinator_stop_for_rows(coordinator, groups->stop_ns, groups->stop_detail);
        else
            coordinator_stop(coordinator, now_ns, groups->stop_cause, groups->stop_detail);
    }
    for (size_t i = 0; groups->joiner && i < groups->count; i++)
        if (coordinator_is_done(groups->groups[i].coordinator))
            joiner_retire(groups->joiner, i);
}

void run_groups_take(struct run_groups *groups, int64_t now_ns, int64_t start_ns,
                     struct fleet_event event)
{
    for (size_t i = 0; i < groups->count; i++) {
        struct coordinator *coordinator = groups->groups[i].coordinator;
        if (event.kind == FLEET_AGENT_LOST)
            coordinator_lose_agent(coordinator, now_ns, event.agent, event.last_heard_ns - start_ns,
                                   event.cause);
        else if (event.silent_until_ns && !coordinator_is_done(coordinator))
            coordinator_note_silence(coordinator, event.agent, event.silent_from_ns - start_ns,
                                     event.silent_until_ns - start_ns);
    }
    if (event.kind == FLEET_REPORT && event.report->kind_case != PB__REPORT__KIND_TASK_RESULT &&
        event.report->group < groups->count)
        coordinator_take_report(groups->groups[event.report->group].coordinator, now_ns,
                                event.agent, event.report);
    keep_together(groups, now_ns);
}

void run_groups_stop(struct run_groups *groups, int64_t now_ns, Pb__StopCause cause,
                     const char *detail)
{
    for (size_t i = 0; i < groups->count; i++)
        if (!groups->joiner || !coordinator_is_done(groups->groups[i].coordinator))
            coordinator_stop(groups->groups[i].coordinator, now_ns, cause, detail);
}

void run_groups_check_deadlines(struct run_groups *groups, int64_t now_ns)
{
    for (size_t i = 0; i < groups->count; i++)
        coordinator_check_deadlines(groups->groups[i].coordinator, now_ns);
    keep_together(groups, now_ns);
}

int64_t run_groups_end_ns(const struct run_groups *groups)
{
    int64_t end_ns = 0;
    for (size_t i = 0; i < groups->count; i++)
        end_ns = MAX(end_ns, coordinator_end_ns(groups->groups[i].coordinator));
    return end_ns;
}

int64_t run_groups_pause_ns(const struct run_groups *groups)
{
    return coordinator_pause_ns(groups->groups[0].coordinator);
}

bool run_groups_are_done(const struct run_groups *groups)
{
    for (size_t i = 0; i < groups->count; i++)
        if (!coordinator_is_done(groups->groups[i].coordinator))
            return false;
    return true;
}
