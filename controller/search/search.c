#include "controller/search/search.h"

#include "common/base/clock.h"
#include "common/base/interrupt.h"
#include "common/base/log.h"
#include "controller/journal/folder.h"
#include "controller/run/run.h"
#include "controller/workloads/workloads.h"

#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define PROBE_WARMUP_NS (5 * NS_PER_S)
#define PROBE_DURATION_NS (10 * NS_PER_S)
// Any will do for estimating the time: the number of steps hardly depends on it.
#define IMAGINED_PROBE_TPS 1000

const char *const step_purpose_names[] = {
    [STEP_PROBE] = "probe", [STEP_GROW] = "grow",       [STEP_BISECT] = "bisect",
    [STEP_WIDEN] = "widen", [STEP_CONFIRM] = "confirm", [STEP_SWEEP] = "sweep",
};

void search_fini(struct search *search)
{
    free(search->steps);
    arena_clear(&search->arena);
}

struct search_step *search_add_step(struct search *search)
{
    search->steps =
        memory_resize(search->steps, search->step_count + 1, sizeof(struct search_step));
    search->steps[search->step_count] = (struct search_step){0};
    return &search->steps[search->step_count++];
}

static struct search_history history_of(const struct search *search)
{
    return (struct search_history){&search->bounds, search->steps, search->step_count};
}

struct decision search_decision(const struct search *search)
{
    struct search_history history = history_of(search);
    struct decision decision =
        search->sweep.count > 0 ? sweep_decide(&search->sweep, &history)
                                : search_decide(&search->bounds, search->steps, search->step_count);
    if (search->run->connections > 0)
        decision.next.connections = (uint32_t)search->run->connections;
    return decision;
}

bool search_has_rate(const struct search *search)
{
    return search->criteria.pace == &rate_criteria;
}

bool search_goes_by_tps(const struct search *search)
{
    return search_has_rate(search) || !workload_own_throughput(search->scope.workload);
}

bool search_varies_rate(const struct search *search)
{
    return search->bounds.varied == &varied_rate;
}

static struct run_settings settings_of_step(const struct search *search,
                                            const struct search_step *step)
{
    struct run_settings settings = *search->run;
    settings.units = search->most_units;
    settings.connections = step->connections;
    if (step->is_long)
        settings.duration_ns = search->confirmation_ns;
    if (step->purpose == STEP_PROBE) {
        settings.warmup_ns = MIN(settings.warmup_ns, PROBE_WARMUP_NS);
        settings.duration_ns = MIN(settings.duration_ns, PROBE_DURATION_NS);
        settings.rules = (struct option_list){0};
    }
    search->bounds.varied->apply(&settings, step->load);
    return settings;
}

static double most_that_may_pass(const struct search *search, const struct decision *decision)
{
    if (decision->limiting || !search_varies_rate(search))
        return decision->limiting ? decision->limiting->load : search->bounds.most_load;
    struct search_history history = history_of(search);
    double known_tps = fmax(rate_search_peak_tps(&history), search->bounds.first_load);
    return fmin(search->bounds.most_load,
                4.0 / 3 * (known_tps > 0 ? known_tps : IMAGINED_PROBE_TPS));
}

// Plays the rest against a database that bears three quarters of what may still pass.
int64_t search_expected_ns(const struct search *search, size_t *steps_left)
{
    struct decision decision = search_decision(search);
    double passed = decision.best ? decision.best->load : 0;
    double capacity = passed + 0.75 * (most_that_may_pass(search, &decision) - passed);
    struct search imagined = *search;
    imagined.steps = NULL;
    imagined.step_count = 0;
    for (size_t i = 0; i < search->step_count; i++)
        *search_add_step(&imagined) = search->steps[i];

    int64_t total_ns = 0;
    for (; decision.ending == ENDING_NONE; decision = search_decision(&imagined)) {
        struct run_settings settings = settings_of_step(search, &decision.next);
        total_ns += (imagined.step_count > 0 ? search->settle_ns : 0) + settings.warmup_ns +
                    settings.duration_ns;
        decision.next.tps = capacity;
        decision.next.outcome = decision.next.load <= capacity ? STEP_PASSED : STEP_FAILED;
        if (decision.next.purpose == STEP_PROBE)
            decision.next.outcome = STEP_NOT_JUDGED;
        *search_add_step(&imagined) = decision.next;
    }
    *steps_left = imagined.step_count - search->step_count;
    free(imagined.steps);
    return total_ns;
}

static bool write_json(void *search, FILE *out, struct error *error)
{
    (void)error;
    search_json_write(search, out);
    return true;
}

static bool write_page(void *search, FILE *out, struct error *error)
{
    (void)error;
    search_write_document(search, DOCUMENT_HTML, out);
    return true;
}

static bool save(struct search *search, struct error *error)
{
    return folder_replace_file(search->folder, SEARCH_FILE, write_json, search, error) &&
           folder_replace_file(search->folder, "search.html", write_page, search, error);
}

static void announce(const struct search *search)
{
    size_t steps_left;
    int64_t expected_s = search_expected_ns(search, &steps_left) / NS_PER_S;
    if (search->step_count > 0)
        log_info("Resuming after %zu step%s", search->step_count, text_plural(search->step_count));
    if (steps_left > 0)
        log_info("Expect about %s in %zu step%s. Results go to %s",
                 text_duration(expected_s * NS_PER_S).text, steps_left, text_plural(steps_left),
                 search->folder);
}

static bool settle(const struct search *search, struct error *error)
{
    if (search->settle_ns > 0)
        log_info("Letting the database settle for %s", text_duration(search->settle_ns).text);
    struct timespec pause = clock_timespec(search->settle_ns);
    ppoll(&(struct pollfd){.fd = interrupt_fd(), .events = POLLIN}, 1, &pause, NULL);
    return !interrupt_requested() || error_set(error, "interrupted between steps");
}

// The folder of a step that was cut short stays, so numbers may skip.
static const char *name_step(struct search *search)
{
    for (size_t number = search->step_count + 1;; number++) {
        const char *name = arena_format(&search->arena, "step-%02zu", number);
        if (access(arena_format(&search->arena, "%s/%s", search->folder, name), F_OK) != 0)
            return name;
    }
}

struct watched_step {
    const struct criteria *criteria;
    const struct summary *summary;
};

static const char *watch_step(void *context, const Pb__Record *record)
{
    const struct watched_step *step = context;
    return record->kind_case == PB__RECORD__KIND_INTERVAL
               ? criteria_why_hopeless(step->criteria, step->summary)
               : NULL;
}

// A lost agent or a lasting error says nothing about the load.
static bool check_judgeable(const struct summary *summary, struct error *error)
{
    struct verdict verdict = workload_verdict(summary);
    const struct finding *agents = verdict_finding(&verdict, "agents");
    if (agents->status == FINDING_FAIL)
        return error_set(error, "%s", agents->detail);
    bool dropped = summary->stopped && summary->stopped->cause == PB__STOP_CAUSE__HOPELESS;
    return summary->complete || dropped ||
           error_set(error, "%s", verdict_finding(&verdict, "complete")->detail);
}

// A step that was disturbed is not counted the first time, and so is run again.
static void record_step(struct search *search, struct search_step step,
                        const struct summary *summary, bool is_repeat)
{
    criteria_judge(&search->criteria, summary, &step, &search->arena);
    if (step.outcome == STEP_DISTURBED && !is_repeat) {
        log_info("%s says nothing about the load, and is repeated: %s", step.folder, step.reason);
        return;
    }
    *search_add_step(search) = step;
    if (step.outcome == STEP_NOT_JUDGED)
        log_info("%s reached %s", step.folder, search_throughput_text(search, &step));
    else if (step.outcome == STEP_PASSED)
        log_info("%s passed with %s", step.folder, search_throughput_text(search, &step));
    else
        log_info("%s failed: %s", step.folder, step.reason);
}

static enum exit_status take_step(struct search *search, const struct testbed *testbed,
                                  struct search_step step, bool is_repeat, struct error *error)
{
    step.folder = name_step(search);
    struct result *result =
        result_create(arena_format(&search->arena, "%s/%s", search->folder, step.folder), error);
    if (!result)
        return STATUS_FAILED;
    struct run_settings settings = settings_of_step(search, &step);
    log_info("%s (%s)", step.folder, step_purpose_names[step.purpose]);

    struct watched_step watched = {&search->criteria, result_summary(result)};
    struct run_request request = {&settings, search->invocation, result, {0}};
    if (step.purpose != STEP_SWEEP && step.purpose != STEP_PROBE)
        request.watcher = (struct run_watcher){watch_step, &watched};
    enum exit_status status = run_execute(testbed, &request, error).status;
    if (status == STATUS_DONE && !check_judgeable(result_summary(result), error))
        status = STATUS_FAILED;
    if (status == STATUS_DONE)
        record_step(search, step, result_summary(result), is_repeat);
    else if (status != STATUS_INTERRUPTED)
        error_wrap(error, "%s", step.folder);
    result_free(result);
    return status;
}

enum exit_status runner_search(struct search *search, struct testbed *testbed, struct error *error)
{
    announce(search);
    bool is_repeat = false;
    for (bool is_first = true; save(search, error); is_first = false) {
        struct decision decision = search_decision(search);
        if (decision.ending != ENDING_NONE)
            return STATUS_DONE;
        if (!is_first && (!settle(search, error) || !testbed_survey(testbed, search->run, error)))
            break;
        size_t counted = search->step_count;
        enum exit_status status = take_step(search, testbed, decision.next, is_repeat, error);
        if (status != STATUS_DONE)
            return status;
        is_repeat = search->step_count == counted;
    }
    return STATUS_FAILED;
}
