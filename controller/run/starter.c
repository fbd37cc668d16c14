#include "controller/run/starter.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "controller/run/plan.h"
#include "controller/run/preflight.h"
#include "controller/run/start.h"

#include <stdlib.h>
#include <sys/param.h>

// The time that ProposeStart, StartRun and their confirmations may take together. The start is set
// at least this far ahead, except in the first proposals.
#define NOTICE_NS (500 * NS_PER_MS)
#define NOTICE_PER_AGENT_NS (2 * NS_PER_MS)
// The first proposal sets the start only this far ahead, so that a healthy fleet starts sooner. It
// still leaves time for one TCP retransmission.
#define FIRST_NOTICE_NS (250 * NS_PER_MS)
// How far ahead the start is first set for a single remote agent that may start late, since it has
// no others to keep in step with.
#define LONE_NOTICE_NS (5 * NS_PER_MS)
// How far ahead the start is set for a single local agent, which is sent StartRun without a
// proposal.
#define ORDER_NOTICE_NS (2 * NS_PER_MS)
// Extra time to wait for a confirmation, so that the link's own timeout fires first. Its error says
// more about a silent agent.
#define ANSWER_GRACE_NS (10 * NS_PER_S)
#define NOTABLE_WAIT_NS NS_PER_S

enum {
    NOTICE_ROUND_TRIPS = 6
};

struct starter {
    const struct testbed *testbed;
    Pb__Header *header;
    struct run_view *view;
    struct start_agreement agreement;
    bool *awaited;
    const char *slowest; // the agent that the latest step waited for
    int64_t remark_ns;   // when to tell the user that the start is waiting for that agent
};

static bool has_units(const struct starter *starter, size_t agent)
{
    return share_units(starter->header->agents[agent]->share) > 0;
}

static void send_moment(struct starter *starter)
{
    struct fleet *fleet = starter->testbed->fleet;
    Pb__StartRun start = PB__START_RUN__INIT;
    for (size_t agent = 0; agent < starter->header->n_agents; agent++) {
        if (!has_units(starter, agent))
            continue;
        struct clock_mapping clock = fleet_clock(fleet, agent);
        starter->header->agents[agent]->clock_uncertainty_ns = clock.uncertainty_ns;
        start.agent_clock_ns = starter->agreement.moment_ns + clock.offset_ns;
        start.clock_offset_ns = clock.offset_ns;
        fleet_send(fleet, agent,
                   starter->agreement.is_ordered ? COMMAND(START_RUN, start_run, &start)
                                                 : COMMAND(PROPOSE_START, propose_start, &start));
        starter->awaited[agent] = true;
    }
    starter->remark_ns = clock_now_ns() + NOTABLE_WAIT_NS;
}

static void blame_first_awaited(struct starter *starter)
{
    size_t first = 0;
    while (!starter->awaited[first])
        first++;
    starter->slowest = starter->header->agents[first]->name;
}

static enum start_step take_timeout(struct starter *starter)
{
    blame_first_awaited(starter);
    if (clock_now_ns() >= starter->agreement.deadline_ns)
        return start_take_timeout(&starter->agreement);
    log_info("Waiting for agent %s to confirm the start", starter->slowest);
    starter->remark_ns = INT64_MAX;
    return START_WAIT;
}

static enum start_step take_report(struct starter *starter, size_t agent, const Pb__Report *report)
{
    if (report->kind_case == PB__REPORT__KIND_START_CONFIRMED && starter->awaited[agent]) {
        starter->awaited[agent] = false;
        starter->slowest = starter->header->agents[agent]->name;
        return start_take_confirmation(&starter->agreement, clock_now_ns(),
                                       report->start_confirmed->missed_the_moment);
    }
    if (!starter->agreement.is_ordered || report->kind_case == PB__REPORT__KIND_TASK_RESULT)
        return START_WAIT;
    // This agent is running already, so the others' confirmations are overdue.
    blame_first_awaited(starter);
    return start_take_timeout(&starter->agreement);
}

static bool await_step(struct starter *starter, enum start_step *step, struct error *error)
{
    struct fleet_event event = fleet_next(starter->testbed->fleet,
                                          MIN(starter->agreement.deadline_ns, starter->remark_ns));
    *step = START_WAIT;
    if (event.kind == FLEET_INTERRUPTED)
        return error_set(error, "interrupted before the run began");
    if (event.kind == FLEET_TIMEOUT) {
        *step = take_timeout(starter);
        return true;
    }
    if (!has_units(starter, event.agent))
        return true;
    const char *name = starter->header->agents[event.agent]->name;
    if (event.kind == FLEET_AGENT_LOST)
        return error_set(error, "agent %s was lost before the run began: %s", name, event.cause);
    if (event.report->kind_case == PB__REPORT__KIND_RUN_FAULT)
        return error_set(error, "agent %s: %s", name, event.report->run_fault->error);
    *step = take_report(starter, event.agent, event.report);
    return true;
}

static bool agree(struct starter *starter, struct error *error)
{
    enum start_step step = start_propose(&starter->agreement, clock_now_ns());
    while (step != START_AGREED) {
        if (step == START_GIVE_UP)
            return error_set(error,
                             "agent %s did not confirm the start in time; check its machine and "
                             "the network, then run again",
                             starter->slowest);
        if (step == START_CALL_OFF) {
            log_warning("the start is called off, because the link to agent %s stalled; preparing "
                        "the agents again",
                        starter->slowest);
            if (!preflight_prepare_agents(starter->testbed, starter->header, starter->view, error))
                return false;
            step = start_propose(&starter->agreement, clock_now_ns());
            continue;
        }
        if (step != START_WAIT)
            send_moment(starter);
        if (!await_step(starter, &step, error))
            return false;
    }
    return true;
}

bool starter_start_agents(const struct testbed *testbed, Pb__Header *header, struct run_view *view,
                          const struct fleet_settings *settings, int64_t *start_ns,
                          struct error *error)
{
    struct starter starter = {
        .testbed = testbed,
        .header = header,
        .view = view,
        .agreement.patience_ns = settings->agent_timeout_ns + ANSWER_GRACE_NS,
        .awaited = memory_new(header->n_agents, sizeof(bool)),
    };
    int64_t round_trip_ns = 0;
    for (size_t agent = 0; agent < header->n_agents; agent++) {
        if (!has_units(&starter, agent))
            continue;
        starter.agreement.agent_count++;
        round_trip_ns = MAX(round_trip_ns, 2 * header->agents[agent]->clock_uncertainty_ns);
    }
    // A single agent may start late in two cases. A run of --transactions cannot be called off,
    // since that would repeat transactions. And a local agent has no network that could delay it
    // for long.
    bool is_local = !settings->hosts && !settings->hosts_file && !settings->expect;
    bool may_start_late = starter.agreement.agent_count == 1 &&
                          (is_local || header->workload->transactions_per_unit > 0);
    int64_t link_ns =
        (int64_t)header->n_agents * NOTICE_PER_AGENT_NS + NOTICE_ROUND_TRIPS * round_trip_ns;
    starter.agreement.may_start_late = may_start_late;
    starter.agreement.skips_proposal = may_start_late && is_local;
    starter.agreement.notice_ns = NOTICE_NS + link_ns;
    int64_t lone_notice_ns = is_local ? ORDER_NOTICE_NS : LONE_NOTICE_NS;
    starter.agreement.short_notice_ns =
        (may_start_late ? lone_notice_ns : FIRST_NOTICE_NS) + link_ns;
    bool agreed = agree(&starter, error);
    free(starter.awaited);
    *start_ns = starter.agreement.moment_ns;
    header->started_at_unix_ns = clock_unix_ns() + (*start_ns - clock_now_ns());
    return agreed;
}
