#include "controller/run/announcer.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "controller/run/plan_text.h"

#include <stdlib.h>

static void announce_start(const Pb__Header *header)
{
    char *headline = plan_text_headline(header);
    log_info("Started: %s", headline);
    free(headline);
}

static void announce_loss(const Pb__Header *header, const Pb__AgentLost *lost)
{
    const Pb__AgentPlan *agent = header->agents[lost->agent];
    log_warning("lost agent %s, with warehouses %u to %u, at %.1f s: %s", agent->name,
                agent->share->first_unit, agent->share->last_unit, clock_seconds(lost->at_ns),
                lost->cause);
}

static void announce_outage(struct announcer *announcer, const Pb__Outage *outage)
{
    if (!outage->over && announcer->open_outages++ == 0)
        log_warning("lost the connection to the database at %.1f s; reconnecting",
                    clock_seconds(outage->start_ns));
    if (outage->over && announcer->open_outages > 0 && --announcer->open_outages == 0)
        log_info("The database commits again at %.1f s", clock_seconds(outage->end_ns));
}

static void announce_stop(const Pb__Stopped *stopped)
{
    if (stopped->cause == PB__STOP_CAUSE__AGENT_LOST)
        log_info("Stopping early, because an agent was lost");
    else if (stopped->cause != PB__STOP_CAUSE__INTERRUPTED)
        log_info("Stopping early: %s", stopped->detail);
}

void announcer_take(struct announcer *announcer, const Pb__Record *record)
{
    switch (record->kind_case) {
    case PB__RECORD__KIND_HEADER:
        announce_start(announcer->header = record->header);
        break;
    case PB__RECORD__KIND_AGENT_LOST:
        announce_loss(announcer->header, record->agent_lost);
        break;
    case PB__RECORD__KIND_OUTAGE:
        announce_outage(announcer, record->outage);
        break;
    case PB__RECORD__KIND_STOPPED:
        announce_stop(record->stopped);
        break;
    default:
        break;
    }
}
