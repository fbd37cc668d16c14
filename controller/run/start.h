// How the agents agree on the start of a run, as a state machine without sockets or clocks.
// docs/protocol.md has the exchange. Times are on the controller's monotonic clock.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum start_step {
    START_WAIT,     // for more confirmations, until deadline_ns
    START_PROPOSE,  // send every agent ProposeStart for moment_ns
    START_ORDER,    // send every agent StartRun for moment_ns
    START_AGREED,   // every agent had its order in time
    START_CALL_OFF, // some may be running and some not: prepare all anew, then call start_propose
    START_GIVE_UP,
};

struct start_agreement {
    // Set by the caller; the rest starts as 0.
    uint32_t agent_count;
    int64_t notice_ns;   // each proposal gives this much more than the one before
    int64_t patience_ns; // for the answers to a proposal
    // A shorter notice to try first, or 0. It grows fourfold with each proposal, and is used while
    // it is shorter than what notice_ns gives.
    int64_t short_notice_ns;
    // Set for a single agent. It has no others to keep in step with, so a late start is accepted
    // and shows as start lag. Calling the start off would repeat transactions.
    bool may_start_late;
    // Set for a single local agent. There is no network delay to probe, so it gets the order
    // without a proposal.
    bool skips_proposal;

    uint32_t proposals;
    uint32_t awaited_count;
    bool is_ordered;
    int64_t proposed_at_ns;
    int64_t moment_ns;
    int64_t deadline_ns;
};

enum start_step start_propose(struct start_agreement *start, int64_t now_ns);
// Once for each agent and command. `missed_the_moment`: the command reached it after the moment.
enum start_step start_take_confirmation(struct start_agreement *start, int64_t now_ns,
                                        bool missed_the_moment);
// The deadline has passed, and no confirmation is waiting to be taken.
enum start_step start_take_timeout(const struct start_agreement *start);
