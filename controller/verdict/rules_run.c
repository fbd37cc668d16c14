#include "common/base/clock.h"
#include "common/base/text.h"
#include "controller/verdict/remedies.h"
#include "controller/verdict/rules.h"

#include <inttypes.h>
#include <stdio.h>

static void explain_stop(struct finding *finding, const Pb__Stopped *stopped)
{
    static const struct {
        const char *what;
        const char *remedy;
    } causes[] = {
        [PB__STOP_CAUSE__INTERRUPTED] = {"was interrupted", "Let the run finish."},
        [PB__STOP_CAUSE__AGENT_LOST] = {"lost an agent and stopped",
                                        "Run again once every agent stays up."},
        [PB__STOP_CAUSE__DATABASE_FAULT] = {"met a lasting error and stopped",
                                            "Remove the cause and run again."},
        [PB__STOP_CAUSE__JOURNAL_FAULT] = {"could not write its files and stopped",
                                           "Make room on the disk, or write them elsewhere."},
        [PB__STOP_CAUSE__HOPELESS] = {"was dropped by the search as hopeless",
                                      "Use `orderstorm run` to measure this load in full."},
    };
    bool known = (size_t)stopped->cause < ARRAY_LENGTH(causes);
    finding_conclude(finding, FINDING_FAIL, known ? causes[stopped->cause].remedy : "Run again.",
                     "the run %s at %.0f s%s%s", known ? causes[stopped->cause].what : "stopped",
                     clock_seconds(stopped->at_ns), stopped->detail[0] ? ": " : "",
                     stopped->detail);
}

static struct finding *add_completeness(struct verdict *verdict, const struct summary *summary)
{
    const Pb__Workload *workload = summary->workload;
    if (summary->counted.planned > 0) {
        struct finding *finding = finding_add(verdict, FINDING_SOUND, "complete",
                                              "all %s planned transactions are run and recorded",
                                              text_count(summary->counted.planned).text);
        finding_observe(finding, "%s recorded", text_count(summary->counted.done).text);
        return finding;
    }
    struct finding *finding =
        finding_add(verdict, FINDING_SOUND, "complete",
                    "the run lasts the planned %g s, and all of it is recorded",
                    clock_seconds(workload->warmup_ns + workload->duration_ns));
    finding_observe(finding, "%" PRIu32 " s recorded", summary->order.next_second);
    return finding;
}

static void judge_completeness(struct verdict *verdict, const struct summary *summary)
{
    struct finding *finding = add_completeness(verdict, summary);
    if (summary->complete)
        return;
    if (summary->damage)
        finding_conclude(finding, FINDING_FAIL, "Use an intact copy of the journal, or run again.",
                         "%s, so only the first %" PRIu32 " s are reported", summary->damage,
                         summary->order.next_second);
    if (!summary->stopped || summary->stopped->cause == PB__STOP_CAUSE__AGENT_LOST)
        rules_blame_controller(finding, summary);
    if (!summary->damage && summary->end &&
        (!summary->stopped || summary->stopped->cause == PB__STOP_CAUSE__AGENT_LOST))
        finding->caused_by = "agents";
    if (summary->stopped && summary->stopped->cause == PB__STOP_CAUSE__OUT_OF_ROWS) {
        bool is_whole = summary->measured_s > 0 && summary->end && !summary->damage &&
                        summary->counted.planned == 0;
        finding->is_urgent = true;
        finding_conclude(finding, is_whole ? FINDING_WARN : FINDING_FAIL,
                         "Give more rows, or a lower rate or a shorter time.",
                         "the rows of %s ran out within %.0f s of the start, so the run ended %s",
                         summary->stopped->detail, clock_seconds(summary->stopped->at_ns) + 1,
                         summary->measured_s > 0 ? "early"
                                                 : "before it had measured a whole second");
        if (is_whole)
            return;
    } else if (summary->stopped)
        explain_stop(finding, summary->stopped);
    if (!summary->end)
        finding_conclude(finding, FINDING_FAIL, "Keep the controller running until the run ends.",
                         "the journal breaks off after %" PRIu32
                         " s: the controller was killed, or is still running",
                         summary->order.next_second);
    if (summary->counted.done < summary->counted.planned &&
        summary->load_end_ns == summary->workload->duration_ns)
        finding_conclude(finding, FINDING_FAIL, "Allow a longer --duration, or leave it out.",
                         "the duration ran out before the transactions were done");
    finding_conclude(finding, FINDING_FAIL, "Run again.",
                     "not every agent reported to the end of the run");
}

static void judge_agents(struct verdict *verdict, const struct summary *summary)
{
    struct finding *finding = finding_add(verdict, FINDING_SOUND, "agents", "none lost");
    const struct agent_summary *first = NULL;
    size_t lost = 0, silent = 0;
    for (size_t i = 0; i < summary->agent_count; i++) {
        const struct agent_summary *agent = &summary->agents[i];
        silent += agent->state == AGENT_RUNNING;
        if (!agent->loss || agent->spare)
            continue;
        lost++;
        if (!first || agent->loss->at_ns < first->loss->at_ns)
            first = agent;
    }
    finding_observe(finding, "%zu of %zu lost", lost, summary->agent_count);
    rules_blame_controller(finding, summary);
    if (first)
        finding_conclude(finding, FINDING_FAIL,
                         "Look at that agent's machine, its messages and the network.",
                         "%zu agent%s lost%s: %s, last heard at %.1f s (%s)", lost,
                         lost == 1 ? " was" : "s were", lost == 1 ? "" : ", the first",
                         first->plan->name, clock_seconds(first->loss->at_ns), first->loss->cause);
    size_t absent = summary->header->n_absent_hosts;
    if (absent > 0)
        finding_conclude(finding, FINDING_WARN, "The others took over that share of the work.",
                         "the run started without host %s%s, as --min-agents allows",
                         summary->header->absent_hosts[0]->name, absent > 1 ? " and others" : "");
    if (silent)
        finding_conclude(finding, FINDING_INSUFFICIENT_DATA, NULL,
                         "the journal ends before the last report of %zu agent%s", silent,
                         text_plural(silent));
}

static void judge_outages(struct verdict *verdict, const struct summary *summary)
{
    bool allowed = summary->header->allow_outages;
    const struct outages *outages = &summary->outages;
    const char *option =
        summary->header->allow_lost_commits ? "--allow-lost-commits" : "--allow-outages";
    struct finding *finding =
        finding_add(verdict, FINDING_SOUND, "outages", "%s%s",
                    allowed ? "any, because of " : "none", allowed ? option : "");
    char remedy[sizeof finding->remedy];
    snprintf(remedy, sizeof remedy,
             allowed ? "%s allows that." : "If you meant to test an outage, pass %s.", option);
    finding_observe(finding, "%zu outage%s", outages->count, text_plural(outages->count));
    if (outages->count)
        finding_conclude(
            finding, allowed ? FINDING_WARN : FINDING_FAIL, remedy,
            "the database had %zu outage%s, %.2f s in all%s", outages->count,
            text_plural(outages->count), outages_total_s(outages->merged, outages->count),
            outages->merged[outages->count - 1].over ? "" : ", and was not seen to write again");
}

static void judge_stalls(struct verdict *verdict, const struct summary *summary)
{
    const struct outages *outages = &summary->outages;
    const struct outage *first = NULL;
    size_t count = 0;
    double total_s = 0;
    for (const struct outage *stall = outages->stalls;
         stall && stall < outages->stalls + outages->stall_count; stall++) {
        if (events_overlapping(summary, stall->start_ns, stall->end_ns))
            continue;
        first = count++ == 0 ? stall : first;
        total_s += clock_seconds(stall->end_ns - stall->start_ns);
    }
    struct finding *finding = finding_add(verdict, FINDING_SOUND, "stalls",
                                          "no period of %s in which work waited and %s committed",
                                          text_duration(SHORTEST_STALL_NS).text,
                                          summary->workload->read_only ? "nothing" : "no write");
    finding_observe(finding, "%zu stall%s", count, text_plural(count));
    if (count < outages->stall_count)
        finding_observe(finding, "and %zu during events", outages->stall_count - count);
    char remedy[sizeof finding->remedy];
    snprintf(remedy, sizeof remedy, "%s%s",
             remedy_for_stalls(summary, "Look for what held the database."),
             summary->workload->rate ? "" : " Use --rate to see a stall's full effect on latency.");
    if (first)
        finding_conclude(finding, FINDING_WARN, remedy,
                         "the database stalled %zu time%s, %.2f s in all, first at %.1f s%s", count,
                         text_plural(count), total_s, clock_seconds(first->start_ns),
                         summary->workload->rate
                             ? ""
                             : "; the percentiles understate that, because waiting clients send no "
                               "new work (coordinated omission)");
}

static bool mix_has_leading_type(const Pb__Workload *workload)
{
    for (size_t type = 0; type < workload->catalog->n_types; type++)
        if (workload->catalog->types[type]->is_leading &&
            (type >= workload->n_deck || workload->deck[type] > 0))
            return true;
    return false;
}

static void judge_sample(struct verdict *verdict, const struct summary *summary)
{
    const char *counted = verdict->workload->leading_title;
    struct finding *finding = finding_add(verdict, FINDING_SOUND, "sample", "at least %d %ss",
                                          FEWEST_TRANSACTIONS_FOR_A_RATE, counted);
    char remedy[sizeof finding->remedy];
    if (summary->counted.planned > 0)
        text_copy(remedy, sizeof remedy, "Use more --transactions.");
    else if (summary->workload->rate)
        text_copy(remedy, sizeof remedy, "Measure for longer, or at a higher --rate.");
    else
        snprintf(remedy, sizeof remedy, "Use a longer --duration, or more %ss.",
                 summary->catalog->unit);
    uint64_t completed = summary_completed(summary);
    finding_observe(finding, "%s transactions measured", text_count(completed).text);
    const Pb__Outcomes *outcomes = &summary->all->measured.outcomes;
    if (summary->all->abandoned > 0 && !completed)
        text_copy(remedy, sizeof remedy,
                  "The transactions had not finished when the run ended: raise --drain-limit.");
    if (outcomes->skipped + outcomes->failed > 0 && !completed)
        text_copy(remedy, sizeof remedy,
                  outcomes->failed > 0 ? "Remove the cause of the errors listed."
                                       : "All were skipped: raise --latency-limit.");
    // A window chosen with `report --from --to` may well cover a time in which nothing completed.
    // If the whole run completed something, that gives a warning and not a failure.
    bool run_has_none =
        !summary->header->window ||
        !outcomes_completed(&span_type(summary->whole_run, ALL_TYPES)->measured.outcomes);
    if (!completed)
        text_copy(finding->limit, sizeof finding->limit, "at least one transaction");
    if (!completed && summary->measured_s > 0)
        finding_conclude(finding, run_has_none ? FINDING_FAIL : FINDING_WARN, remedy,
                         "nothing was measured: no transaction %s the measured interval",
                         summary->workload->counts_crossing || summary->workload->rate
                             ? "completed in"
                             : "lay wholly inside");
    if (!completed)
        finding_conclude(finding, FINDING_INSUFFICIENT_DATA, NULL, "the measurement never began");
    uint64_t count = summary->measured->leading_count;
    if (completed && count < FEWEST_TRANSACTIONS_FOR_A_RATE &&
        mix_has_leading_type(summary->workload))
        finding_conclude(finding, FINDING_WARN, remedy,
                         "with only %s %s%s measured, the figures are mostly chance",
                         text_count(count).text, counted, text_plural(count));
}

void rules_judge_run(struct verdict *verdict, const struct summary *summary)
{
    judge_completeness(verdict, summary);
    judge_agents(verdict, summary);
    rules_judge_network(verdict, summary);
    if (!summary->workload->simulated) {
        judge_outages(verdict, summary);
        if (summary->outages.has_service)
            judge_stalls(verdict, summary);
        if (summary->header->other_writer[0])
            finding_conclude(
                finding_add(verdict, FINDING_SOUND, "reconciliation",
                            "not checked, because another group writes too"),
                FINDING_INSUFFICIENT_DATA, NULL,
                "commits cannot be confirmed, because the group %s may write to the same tables",
                summary->header->other_writer);
        else
            verdict->workload->judge_reconciliation(verdict, summary);
    }
    rules_judge_outcomes(verdict, summary);
    judge_sample(verdict, summary);
}
