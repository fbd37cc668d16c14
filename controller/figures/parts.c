#include "controller/figures/parts.h"

#include "common/base/clock.h"

bool parts_ignore_window(const struct summary *summary)
{
    return summary->header->window && summary->lacks_agent_counts;
}

static bool statuses_add_up(const struct summary *summary)
{
    uint64_t transactions = 0;
    for (size_t i = 0; i < summary->agent_count; i++)
        transactions += summary->agents[i].status->transactions;
    return transactions == summary_completed(summary);
}

// Whether the agent's last status covers exactly the measured interval. It may not, if it is older
// than the journal's last second, or if the agent heard of a stop too late.
static bool status_is_exact(const struct summary *summary, const struct agent_summary *agent)
{
    bool ran_as_planned = agent->state == AGENT_FINISHED && summary->end && !summary->stopped;
    return agent->spare || ran_as_planned ||
           (summary->header->window ? agent->state != AGENT_RUNNING : statuses_add_up(summary));
}

struct agent_part parts_of_agent(const struct summary *summary, size_t index)
{
    const struct agent_summary *agent = &summary->agents[index];
    const Pb__AgentStatus *status = agent->status;
    if (summary->lacks_agent_counts) {
        bool exact = status_is_exact(summary, agent);
        return (struct agent_part){exact, status->leading_count, status->transactions, exact};
    }
    bool timed = summary->header->window ? agent->state != AGENT_RUNNING
                                         : status->transactions == agent->transactions;
    return (struct agent_part){true, agent->leading_count, agent->transactions, timed};
}

static uint64_t ended(const Pb__Outcomes *outcomes)
{
    return outcomes_completed(outcomes) + outcomes->failed + outcomes->unknown;
}

bool parts_know_endpoints(const struct summary *summary)
{
    uint64_t total = 0, placed = 0;
    for (size_t type = 0; type < summary->catalog->n_types; type++)
        total += ended(&summary->transactions[type].measured.outcomes);
    for (size_t i = 0; i < summary->fleet->endpoint_count; i++)
        placed += ended(&summary->fleet->endpoints[i].outcomes);
    return placed == total;
}

int64_t parts_lost_from_s(const struct agent_summary *agent)
{
    const Pb__AgentLost *loss = agent->loss;
    return loss->reported_case ? loss->reported_seconds : loss->at_ns / NS_PER_S;
}

size_t parts_lost_by(const struct summary *summary, uint32_t second)
{
    size_t count = 0;
    for (const struct agent_summary *agent = summary->agents;
         agent < summary->agents + summary->agent_count; agent++)
        count += agent->loss && !agent->spare && second >= parts_lost_from_s(agent);
    return count;
}
