// How the agents agree on the start of a run, as a state machine without sockets or clocks.
// docs/protocol.md has the exchange. Times are on the controller's monotonic clock.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum start_step {
    START_WAIT,    // wait for more confirmations, until deadline_ns
    START_PROPOSE, // send every agent ProposeStart for moment_ns
    START_ORDER,   // send every agent StartRun for moment_ns
    START_AGREED,  // every agent received StartRun in time
    // Some agents may be running and others not. Prepare all of them anew, then call start_propose.
    START_CALL_OFF,
    START_GIVE_UP,
};

struct start_agreement {
    // The caller sets the fields from here to `skips_proposal`, and leaves the rest 0.
    uint32_t agent_count;
    int64_t notice_ns;   // The nth proposal puts the start n times this far ahead.
    int64_t patience_ns; // How long to wait for the answers to a proposal.
    // A shorter time until the start to try first, or 0. It grows fourfold with each proposal, and
    // is used while it is shorter than what notice_ns gives.
    int64_t short_notice_ns;
    // Set for a single agent. It has no others to keep in step with, so a late start is accepted
    // and shows as start lag. Calling the start off would repeat transactions.
    bool may_start_late;
    // Set for a single local agent. There is no network delay to probe, so it is sent StartRun
    // without a ProposeStart first.
    bool skips_proposal;

    uint32_t proposals;
    uint32_t awaited_count;
    bool is_ordered;
    int64_t proposed_at_ns;
    int64_t moment_ns;
    int64_t deadline_ns;
};

enum start_step start_propose(struct start_agreement *start, int64_t now_ns);
// Call this once for each agent's confirmation of each ProposeStart or StartRun.
// `missed_the_moment` says that the command reached the agent after the start time that it named.
enum start_step start_take_confirmation(struct start_agreement *start, int64_t now_ns,
                                        bool missed_the_moment);
// Call this when deadline_ns has passed and no confirmation is waiting to be read.
enum start_step start_take_timeout(const struct start_agreement *start);
