#include "controller/series/series.h"

#include "common/base/interrupt.h"
#include "controller/workloads/workloads.h"

// Says why a run cannot be used, or returns NULL. A lost agent or an early stop makes it unusable,
// except when a search stopped it for being too slow, which is a valid result.
static const char *flaw_of(const struct verdict *verdict)
{
    const struct summary *summary = verdict->summary;
    const struct finding *agents = verdict_finding(verdict, "agents");
    if (agents->status == FINDING_FAIL)
        return agents->detail;
    bool is_hopeless = summary->stopped && summary->stopped->cause == PB__STOP_CAUSE__HOPELESS;
    return summary->complete || is_hopeless ? NULL : verdict_finding(verdict, "complete")->detail;
}

static enum exit_status make_run(const struct series_hooks *series, struct testbed *testbed,
                                 const struct series_turn *turn, struct error *error)
{
    if (!turn->is_surveyed && !testbed_survey(testbed, turn->settings, error))
        return STATUS_FAILED;
    struct result *result = result_create(turn->path, error);
    if (!result)
        return STATUS_FAILED;
    struct run_request request = {turn->settings, turn->invocation, result,
                                  .watcher = turn->watcher};
    struct run_outcome outcome = run_execute(testbed, &request, error);
    enum exit_status status = outcome.status;
    if (outcome.measured) {
        struct verdict verdict = workload_verdict(result_summary(result));
        const char *flaw = status == STATUS_FAILED ? error->message : flaw_of(&verdict);
        struct error fault = {0};
        enum exit_status taken = series->take_run(series->context, result, flaw, &fault);
        if (status == STATUS_DONE) {
            status = taken;
            *error = fault;
        }
    }
    result_free(result);
    return status;
}

enum exit_status series_make_runs(const struct series_hooks *series, struct testbed *testbed,
                                  struct error *error)
{
    enum exit_status status = STATUS_DONE;
    while (status == STATUS_DONE) {
        if (interrupt_requested())
            return STATUS_INTERRUPTED;
        struct series_turn turn = {0};
        if (!series->begin_turn(series->context, &turn, error))
            status = STATUS_FAILED;
        else if (turn.path)
            status = make_run(series, testbed, &turn, error);
        else
            break;
        if (series->end_turn)
            status = series->end_turn(series->context, status, error);
    }
    return status;
}
