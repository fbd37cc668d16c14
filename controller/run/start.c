#include "controller/run/start.h"

enum {
    MAX_PROPOSALS = 8
};

enum start_step start_propose(struct start_agreement *start, int64_t now_ns)
{
    if (start->proposals == MAX_PROPOSALS)
        return START_GIVE_UP;
    // Each proposal sets the start further ahead than the last, so that a slow link eventually
    // confirms one in time.
    start->proposals++;
    start->moment_ns = now_ns + start->proposals * start->notice_ns;
    int64_t short_ns = start->short_notice_ns << 2 * (start->proposals - 1);
    if (short_ns > 0 && now_ns + short_ns < start->moment_ns)
        start->moment_ns = now_ns + short_ns;
    start->proposed_at_ns = now_ns;
    start->deadline_ns = now_ns + start->patience_ns;
    start->awaited_count = start->agent_count;
    start->is_ordered = start->skips_proposal;
    return start->is_ordered ? START_ORDER : START_PROPOSE;
}

enum start_step start_take_confirmation(struct start_agreement *start, int64_t now_ns,
                                        bool missed_the_moment)
{
    if (start->is_ordered && missed_the_moment && !start->may_start_late)
        return START_CALL_OFF;
    if (--start->awaited_count > 0)
        return START_WAIT;
    if (start->is_ordered)
        return START_AGREED;
    // A StartRun that arrives too late forces every agent to prepare again, which costs far more
    // than another proposal. So send it only if twice the proposal's round trip remains until the
    // start.
    if (start->moment_ns - now_ns < 2 * (now_ns - start->proposed_at_ns))
        return start_propose(start, now_ns);
    start->is_ordered = true;
    start->awaited_count = start->agent_count;
    start->deadline_ns = start->may_start_late ? now_ns + start->patience_ns : start->moment_ns;
    return START_ORDER;
}

enum start_step start_take_timeout(const struct start_agreement *start)
{
    return start->is_ordered && !start->may_start_late ? START_CALL_OFF : START_GIVE_UP;
}
