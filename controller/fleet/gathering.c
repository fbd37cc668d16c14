#include "controller/fleet/gathering.h"

#include "common/base/log.h"
#include "common/base/text.h"
#include "controller/fleet/start_failures.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define PROGRESS_PERIOD_NS (10 * NS_PER_S)
#define LAUNCH_PROGRESS_PERIOD_NS (3 * NS_PER_S)
// An agent that cannot connect to us prints the reason and exits. We wait this much longer than its
// own timeout, so that we can show that reason.
#define DIAL_GRACE_NS (5 * NS_PER_S)

enum {
    MAX_NAMES_SHOWN = 5
};

struct gathering {
    const struct fleet_plan *plan;
    struct hub *hub;
    struct launch *launch;
    struct arena arena;
    const char **failures; // for each launched host that has failed, a clause that says why
    size_t failure_count;
    int64_t *dialing_since_ns; // for each launched host, when its agent started; 0 until then
    const char *timeout_clause;
    size_t most_present;
    int64_t progress_ns;
    int64_t reported_ns;
};

struct gathering *gathering_new(const struct fleet_plan *plan, struct hub *hub,
                                struct launch *launch)
{
    struct gathering *gathering = memory_new(1, sizeof *gathering);
    *gathering = (struct gathering){.plan = plan, .hub = hub, .launch = launch};
    struct arena *arena = &gathering->arena;
    gathering->failures = arena_new(arena, plan->hosts.count + 1, sizeof(char *));
    gathering->dialing_since_ns = arena_new(arena, plan->hosts.count + 1, sizeof(int64_t));
    gathering->timeout_clause = arena_format(arena, "did not join within %s (--join-timeout)",
                                             text_duration(plan->settings.join_timeout_ns).text);
    gathering->progress_ns = gathering->reported_ns = clock_now_ns();
    return gathering;
}

void gathering_free(struct gathering *gathering)
{
    arena_clear(&gathering->arena);
    free(gathering);
}

const char *gathering_failure(const struct gathering *gathering, size_t member)
{
    // This flag never changes once the gathering is over, so it needs no lock.
    if (!gathering->hub->membership.members[member].was_left_out)
        return NULL;
    return gathering->plan->origin == FLEET_AWAITED ? gathering->timeout_clause
                                                    : gathering->failures[member];
}

static void give_up_host(struct gathering *gathering, size_t host, const char *summary,
                         const char *output)
{
    bool is_left_out = membership_leave_out(hub_lock(gathering->hub), host);
    hub_unlock(gathering->hub);
    if (!is_left_out)
        return;
    struct text clause = {0};
    text_add(&clause, "%s%s", summary, *output ? ":" : "");
    for (const char *line = output; *line; line = strchr(line, '\n') + 1)
        text_add(&clause, "\n    %.*s", (int)strcspn(line, "\n"), line);
    gathering->failures[host] = arena_text(&gathering->arena, clause.bytes);
    gathering->failure_count++;
    free(clause.bytes);
    launch_drop(gathering->launch, host);
}

void gathering_take_end(struct gathering *gathering, size_t host, const char *how,
                        const char *output)
{
    give_up_host(gathering, host, arena_format(&gathering->arena, "did not start: %s", how),
                 output);
}

static const char *describe_stage(struct gathering *gathering, size_t host)
{
    enum launch_stage stage = launch_host_stage(gathering->launch, host);
    if (stage == LAUNCH_STARTED)
        return "its agent had started, but had not dialled in";
    if (stage == LAUNCH_PREPARING)
        return "it was still getting the agent";
    return stage == LAUNCH_LOGGING_IN ? "it was still logging in" : "it had not been tried yet";
}

// Returns why we should stop waiting for a host whose agent has not joined, or NULL to keep
// waiting. `cause` is not empty if the agent had joined and was lost. That is final, because a
// launched agent never joins twice.
static const char *find_failure(struct gathering *gathering, size_t host, const char *cause,
                                bool has_timed_out, int64_t now_ns)
{
    struct arena *arena = &gathering->arena;
    if (*cause)
        return arena_format(arena, "joined, but was lost before the start: %s", cause);
    if (has_timed_out)
        return arena_format(arena, "%s; %s", gathering->timeout_clause,
                            describe_stage(gathering, host));
    int64_t *since_ns = &gathering->dialing_since_ns[host];
    if (launch_host_stage(gathering->launch, host) != LAUNCH_STARTED || !*since_ns)
        *since_ns = now_ns;
    int64_t patience_ns = launch_dial_timeout_ns(gathering->launch) + DIAL_GRACE_NS;
    if (gathering->plan->origin == FLEET_LOCAL || now_ns - *since_ns < patience_ns)
        return NULL;
    return arena_format(arena, "did not join: its agent started, but did not dial in within %s",
                        text_duration(patience_ns).text);
}

static void review_hosts(struct gathering *gathering, bool has_timed_out, int64_t now_ns)
{
    for (size_t i = 0; i < gathering->plan->hosts.count; i++) {
        const struct member *member = &hub_lock(gathering->hub)->members[i];
        const char *failure = member->state == MEMBER_AWAITED
                                  ? find_failure(gathering, i, member->cause, has_timed_out, now_ns)
                                  : NULL;
        hub_unlock(gathering->hub);
        if (failure)
            give_up_host(gathering, i, failure, launch_output(gathering->launch, i));
    }
}

// Appends `heading` and the names of the members in that state. `stage` is compared only if the
// state is MEMBER_AWAITED.
static void list_agents(struct text *text, const struct gathering *gathering,
                        enum member_state state, enum launch_stage stage, const char *heading)
{
    const struct membership *membership = &gathering->hub->membership;
    size_t count = 0;
    for (size_t i = 0; i < membership->size; i++) {
        if (membership->members[i].state != state ||
            (state == MEMBER_AWAITED && launch_host_stage(gathering->launch, i) != stage) ||
            count++ >= MAX_NAMES_SHOWN)
            continue;
        text_add(text, "%s%s", count > 1 ? ", " : heading, membership->members[i].name);
        if (stage == LAUNCH_PREPARING && *launch_describe_upload(gathering->launch, i).text)
            text_add(text, " (%s)", launch_describe_upload(gathering->launch, i).text);
    }
    if (count > MAX_NAMES_SHOWN)
        text_add(text, " and %zu more", count - MAX_NAMES_SHOWN);
}

// Returns a line such as "2 of 5 agents have joined; logging in: c, d; not yet tried: e". If the
// user starts the agents, we do not know the names of the missing ones, so those that have joined
// are listed instead. The caller frees the line.
static char *describe_progress(struct gathering *gathering)
{
    const struct membership *membership = hub_lock(gathering->hub);
    struct text text = {0};
    text_add(&text, "%zu of %zu agents have joined", membership_count(membership, MEMBER_PRESENT),
             membership->size);
    if (membership->places_are_named) {
        list_agents(&text, gathering, MEMBER_AWAITED, LAUNCH_STARTED, "; missing: ");
        list_agents(&text, gathering, MEMBER_AWAITED, LAUNCH_PREPARING, "; getting the agent: ");
        list_agents(&text, gathering, MEMBER_AWAITED, LAUNCH_LOGGING_IN, "; logging in: ");
        list_agents(&text, gathering, MEMBER_AWAITED, LAUNCH_UNTRIED, "; not yet tried: ");
        list_agents(&text, gathering, MEMBER_LOST, LAUNCH_STARTED, "; failed: ");
    } else {
        list_agents(&text, gathering, MEMBER_PRESENT, LAUNCH_STARTED, ": ");
    }
    hub_unlock(gathering->hub);
    return text.bytes;
}

static void report_progress(struct gathering *gathering, int64_t now_ns)
{
    enum fleet_origin origin = gathering->plan->origin;
    bool is_launched = origin != FLEET_AWAITED && origin != FLEET_LOCAL;
    if (now_ns - gathering->reported_ns <
        (is_launched ? LAUNCH_PROGRESS_PERIOD_NS : PROGRESS_PERIOD_NS))
        return;
    gathering->reported_ns = now_ns;
    char *progress = describe_progress(gathering);
    log_info("%s", progress);
    free(progress);
}

static void log_failures(struct gathering *gathering)
{
    const struct hosts *hosts = &gathering->plan->hosts;
    struct absent_host *absent = arena_new(&gathering->arena, hosts->count + 1, sizeof *absent);
    size_t count = 0;
    for (size_t i = 0; i < hosts->count; i++)
        if (gathering->failures[i])
            absent[count++] = (struct absent_host){hosts->items[i].name, gathering->failures[i]};
    start_failures_log(absent, count, true);
}

static bool fail_for_every_host(struct gathering *gathering, struct error *error)
{
    const struct hosts *hosts = &gathering->plan->hosts;
    if (hosts->count == 1)
        return error_set(error, "%s %s", hosts->items[0].name, gathering->failures[0]);
    log_failures(gathering);
    return error_set(error, "none of the %s agents started", text_count(hosts->count).text);
}

// Called when --join-timeout has passed and the user starts the agents. The job goes on if at least
// --min-agents have joined.
static bool go_on_with_those_present(struct gathering *gathering, struct error *error)
{
    const struct fleet_settings *settings = &gathering->plan->settings;
    struct membership *membership = hub_lock(gathering->hub);
    bool has_enough = membership_count(membership, MEMBER_PRESENT) >=
                      (settings->min_agents ? settings->min_agents : membership->size);
    for (size_t i = 0; has_enough && i < membership->size; i++)
        if (membership->members[i].state == MEMBER_AWAITED)
            membership_leave_out(membership, i);
    hub_unlock(gathering->hub);
    if (has_enough)
        return true;
    char *progress = describe_progress(gathering);
    error_set(error,
              "gave up after %s (--join-timeout): %s; the output of a missing agent says what "
              "keeps it out",
              text_duration(settings->join_timeout_ns).text, progress);
    free(progress);
    return false;
}

bool gathering_review(struct gathering *gathering, bool has_progressed, struct error *error)
{
    const struct fleet_plan *plan = gathering->plan;
    int64_t now_ns = clock_now_ns();
    size_t present = membership_count(hub_lock(gathering->hub), MEMBER_PRESENT);
    hub_unlock(gathering->hub);
    if (has_progressed || present > gathering->most_present)
        gathering->progress_ns = now_ns;
    gathering->most_present = MAX(gathering->most_present, present);
    bool has_timed_out = now_ns - gathering->progress_ns >= plan->settings.join_timeout_ns;

    if (interrupt_requested()) {
        log_failures(gathering);
        return error_set(error, "interrupted while waiting for the agents");
    }
    if (plan->origin == FLEET_AWAITED) {
        if (has_timed_out)
            return go_on_with_those_present(gathering, error);
    } else {
        review_hosts(gathering, has_timed_out, now_ns);
        if (gathering->failure_count == plan->hosts.count)
            return fail_for_every_host(gathering, error);
    }
    report_progress(gathering, now_ns);
    return true;
}
