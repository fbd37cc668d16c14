#include "controller/verdict/rules.h"

#define MOST_START_DELAY_NS (100 * NS_PER_MS)

static const char *remedy_for(const struct event_summary *event)
{
    if (!event->has_ended || event->ending == PB__EVENT_MARK__KIND__CANCELLED)
        return "Let the run last until the event has ended.";
    if (event->ending == PB__EVENT_MARK__KIND__LOST)
        return "Look at what it left in the database before you run it again.";
    return event->ending == PB__EVENT_MARK__KIND__TIMED_OUT
               ? "If it needs longer, raise its timeout."
               : "Fix the event, and run again.";
}

void rules_judge_events(struct verdict *verdict, const struct summary *summary)
{
    const struct events_account *account = &summary->events;
    if (account->count == 0)
        return;
    struct finding *finding =
        finding_add(verdict, FINDING_SOUND, "events", "each starts on time, and succeeds");
    struct arena arena = {0};
    size_t succeeded = 0;
    for (const struct event_summary *event = account->events;
         event && event < account->events + account->count; event++) {
        succeeded += event_succeeded(event);
        if (!event_succeeded(event))
            finding_conclude(finding, FINDING_FAIL, remedy_for(event), "the event %s %s",
                             event->plan->name, event_describe_failure(event, &arena));
        else if (event->start_ns - event->plan->at_ns > MOST_START_DELAY_NS)
            finding_conclude(finding, FINDING_WARN,
                             "Its figures use the time at which it really started.",
                             "the event %s started %.1f s late", event->plan->name,
                             clock_seconds(event->start_ns - event->plan->at_ns));
    }
    finding_observe(finding, "%zu of %zu succeeded", succeeded, account->count);
    arena_clear(&arena);
}
