#include "controller/search/search.h"

#include "common/base/clock.h"
#include "common/base/interrupt.h"
#include "common/base/log.h"
#include "controller/journal/folder.h"
#include "controller/run/run.h"
#include "controller/workloads/workloads.h"

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

const char *const step_purpose_names[] = {
    [STEP_GROW] = "grow",       [STEP_BISECT] = "bisect", [STEP_WIDEN] = "widen",
    [STEP_CONFIRM] = "confirm", [STEP_SWEEP] = "sweep",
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

struct decision search_decision(const struct search *search)
{
    struct search_step fixed = {.warehouses = search->bounds.most_warehouses,
                                .connections = (uint32_t)search->run->connections,
                                .wait_scale = search->run->tpcc.wait_scale};
    if (search->sweep.count > 0)
        return sweep_decide(&search->sweep, fixed, search->steps, search->step_count);
    struct decision decision = search_decide(&search->bounds, search->steps, search->step_count);
    decision.next.wait_scale = fixed.wait_scale;
    if (fixed.connections > 0)
        decision.next.connections = fixed.connections;
    return decision;
}

uint32_t search_max_warehouses(const struct search *search)
{
    const struct search_step *best = search_decision(search).best;
    return best ? best->warehouses : 0;
}

int64_t search_step_duration_ns(const struct search *search, const struct search_step *step)
{
    return step->is_long ? search->confirmation_ns : search->run->duration_ns;
}

// Plays the rest against a database that bears three quarters of what may still pass.
int64_t search_expected_ns(const struct search *search, size_t *steps_left)
{
    struct decision decision = search_decision(search);
    double passed = decision.best ? decision.best->warehouses : 0;
    double ceiling =
        decision.limiting ? decision.limiting->warehouses : search->bounds.most_warehouses;
    struct search imagined = *search;
    imagined.steps = NULL;
    imagined.step_count = 0;
    for (size_t i = 0; i < search->step_count; i++)
        *search_add_step(&imagined) = search->steps[i];

    int64_t total_ns = 0;
    for (; decision.ending == ENDING_NONE; decision = search_decision(&imagined)) {
        total_ns += (imagined.step_count > 0 ? search->settle_ns : 0) + search->run->warmup_ns +
                    search_step_duration_ns(search, &decision.next);
        bool borne = decision.next.warehouses <= passed + 0.75 * (ceiling - passed);
        decision.next.outcome = borne ? STEP_PASSED : STEP_FAILED;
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

static const char *watch_prospects(void *prospects, const Pb__Record *record)
{
    return record->kind_case == PB__RECORD__KIND_INTERVAL ? prospects_update(prospects) : NULL;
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
    if (step.outcome == STEP_PASSED)
        log_info("%s passed with %s NOPM", step.folder, text_count((uint64_t)step.nopm).text);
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
    struct run_settings settings = *search->run;
    settings.units = step.warehouses;
    settings.connections = step.connections;
    settings.tpcc.wait_scale = step.wait_scale;
    settings.duration_ns = search_step_duration_ns(search, &step);
    log_info("%s (%s)", step.folder, step_purpose_names[step.purpose]);

    struct prospects prospects = {&search->criteria, result_summary(result), 0};
    struct run_request request = {&settings, search->invocation, result, {0}};
    if (step.purpose != STEP_SWEEP)
        request.watcher = (struct run_watcher){watch_prospects, &prospects};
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
