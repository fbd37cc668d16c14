// A run from its start to the last agent's last report, as a state machine without sockets or
// clocks: it takes timed events, and gives journal records and commands. Times count from the start
// of the run.
#pragma once

#include "controller/journal/record.h"
#include "link.pb-c.h"

#include <stdbool.h>

// The callbacks through which the coordinator acts. None of them may call back into the
// coordinator.
struct coordinator_actions {
    void *context;
    void (*record)(void *context, const Pb__Record *record);
    void (*show_status)(void *context, const Pb__AgentStatus *status);
    // Receives the agents' reports that the coordinator does not handle itself, because only the
    // workload understands them.
    void (*log_report)(void *context, const Pb__Report *report);
    void (*send)(void *context, size_t agent, const Pb__Command *command);
    // Tells the caller to drop an agent. The coordinator has already recorded it as lost.
    void (*dismiss)(void *context, size_t agent, const char *cause);
};

struct coordinator;

// `header` must outlive the coordinator. Each of its agents that has a share of the work must
// already have been told to start.
struct coordinator *coordinator_new(const Pb__Header *header, bool stop_on_loss,
                                    int64_t agent_timeout_ns, struct coordinator_actions actions);
void coordinator_free(struct coordinator *coordinator);

void coordinator_take_report(struct coordinator *coordinator, int64_t now_ns, size_t agent,
                             const Pb__Report *report);
// Notes that nothing was heard from the agent between `from_ns` and `until_ns`. Call it before
// passing on the report that ended the silence.
void coordinator_note_silence(struct coordinator *coordinator, size_t agent, int64_t from_ns,
                              int64_t until_ns);
// Records that an agent was lost, and stops the run if `stop_on_loss` was set or no agent is left.
// Losing an agent that has no share of the work changes nothing but the journal.
void coordinator_lose_agent(struct coordinator *coordinator, int64_t now_ns, size_t agent,
                            int64_t last_heard_ns, const char *cause);
// Ends the measured interval at the first whole second that every agent can hear of in time. It
// does nothing if the interval ends by then anyway.
void coordinator_stop(struct coordinator *coordinator, int64_t now_ns, Pb__StopCause cause,
                      const char *detail);
// Stops the run because the data set `name` has run out of rows. Unlike other stops it takes effect
// in the past: `at_ns` is a whole second that is already over.
void coordinator_stop_for_rows(struct coordinator *coordinator, int64_t at_ns, const char *name);
// Gives up on agents that still send heartbeats but whose run makes no progress. Call it a few
// times a second.
void coordinator_check_deadlines(struct coordinator *coordinator, int64_t now_ns);

// When the measured interval ends, as planned or as stopped.
int64_t coordinator_end_ns(const struct coordinator *coordinator);
// How long agents may pause between their requests to the controller during the run. A stop is
// announced at least that far ahead.
int64_t coordinator_pause_ns(const struct coordinator *coordinator);
bool coordinator_is_done(const struct coordinator *coordinator);
