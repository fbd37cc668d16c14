#include "controller/search/search.h"

#include "common/base/clock.h"
#include "common/base/interrupt.h"
#include "common/base/log.h"
#include "controller/journal/folder.h"
#include "controller/run/group_settings.h"
#include "controller/series/series.h"
#include "controller/workloads/workloads.h"

#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define PROBE_WARMUP_NS (5 * NS_PER_S)
#define PROBE_DURATION_NS (10 * NS_PER_S)
// To estimate how long a search will take, its first short run at full speed is assumed to reach
// this throughput. The number of steps hardly depends on it.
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

// Returns the settings with which to run one step. If they have groups, those are copies that live
// in the arena.
static struct run_settings settings_of_step(const struct search *search,
                                            const struct search_step *step, struct arena *arena)
{
    struct run_settings settings = *search->whole, *varied = &settings;
    if (settings.group_count > 0) {
        settings.groups =
            arena_copy(arena, settings.groups, settings.group_count * sizeof *settings.groups);
        varied = &settings.groups[search->criteria.group].run;
    }
    varied->units = search->most_units;
    varied->connections = step->connections;
    if (step->is_long)
        settings.duration_ns = search->confirmation_ns;
    if (step->purpose == STEP_PROBE) {
        settings.warmup_ns = MIN(settings.warmup_ns, PROBE_WARMUP_NS);
        // With groups the probe keeps its full length, since a shorter run could end before some
        // group starts.
        if (settings.group_count == 0)
            settings.duration_ns = MIN(settings.duration_ns, PROBE_DURATION_NS);
        settings.rules = (struct option_list){0};
        settings.events.count = 0;
    }
    search->bounds.varied->apply(varied, step->load);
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

// Simulates the remaining steps against an imaginary database whose limit lies three quarters of
// the way from the best pass to the highest load that may still pass.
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
        struct arena scratch = {0};
        struct run_settings settings = settings_of_step(search, &decision.next, &scratch);
        arena_clear(&scratch);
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

static bool pause_between_steps(const struct search *search, struct error *error)
{
    if (search->settle_ns > 0)
        log_info("Pausing for %s before the next step", text_duration(search->settle_ns).text);
    struct timespec pause = clock_timespec(search->settle_ns);
    ppoll(&(struct pollfd){.fd = interrupt_fd(), .events = POLLIN}, 1, &pause, NULL);
    return !interrupt_requested() || error_set(error, "interrupted between steps");
}

// Returns the name of the next step's folder. A step that was cut short leaves its folder behind,
// so numbers that are taken are passed over.
static const char *name_step(struct search *search)
{
    for (size_t number = search->step_count + 1;; number++) {
        const char *name = arena_format(&search->arena, "step-%02zu", number);
        if (access(arena_format(&search->arena, "%s/%s", search->folder, name), F_OK) != 0)
            return name;
    }
}

struct stepping {
    struct search *search;
    struct search_step step; // the latest step; its `folder` is NULL before the first one
    struct run_settings settings;
    bool is_repeat; // the step is being repeated, because an outage or errors spoiled it
};

static const char *watch_step(void *context, const struct summary *summary,
                              const Pb__Record *record)
{
    return record->kind_case == PB__RECORD__KIND_INTERVAL ? criteria_why_hopeless(context, summary)
                                                          : NULL;
}

static bool begin_step(void *context, struct series_turn *turn, struct error *error)
{
    struct stepping *stepping = context;
    struct search *search = stepping->search;
    struct decision decision = search_decision(search);
    bool is_first = !stepping->step.folder;
    if (decision.ending != ENDING_NONE)
        return true;
    stepping->step = decision.next;
    stepping->step.folder = name_step(search);
    if (!is_first && !pause_between_steps(search, error))
        return false;
    enum step_purpose purpose = stepping->step.purpose;
    stepping->settings = settings_of_step(search, &stepping->step, &search->arena);
    log_info("%s (%s)", stepping->step.folder, step_purpose_names[purpose]);
    *turn = (struct series_turn){
        arena_format(&search->arena, "%s/%s", search->folder, stepping->step.folder),
        &stepping->settings, search->invocation, .is_surveyed = is_first};
    if (purpose != STEP_SWEEP && purpose != STEP_PROBE)
        turn->watcher = (struct run_watcher){watch_step, &search->criteria};
    return true;
}

// Judges a finished step, records it and saves the search. The first time that an outage or errors
// spoil a step, it is not recorded, and so it is run again.
static enum exit_status record_step(void *context, const struct result *result, const char *flaw,
                                    struct error *error)
{
    struct stepping *stepping = context;
    struct search *search = stepping->search;
    struct search_step step = stepping->step;
    if (flaw) {
        error_set(error, "%s", flaw);
        return STATUS_FAILED;
    }
    criteria_judge(&search->criteria, result_summary(result), &step, &search->arena);
    stepping->is_repeat = step.outcome == STEP_DISTURBED && !stepping->is_repeat;
    if (stepping->is_repeat) {
        log_info("%s was disturbed, and is repeated: %s", step.folder, step.reason);
        return STATUS_DONE;
    }
    *search_add_step(search) = step;
    if (step.outcome == STEP_NOT_JUDGED)
        log_info("%s reached %s", step.folder, search_throughput_text(search, &step));
    else if (step.outcome == STEP_PASSED)
        log_info("%s passed with %s", step.folder, search_throughput_text(search, &step));
    else
        log_info("%s failed: %s", step.folder, step.reason);
    return save(search, error) ? STATUS_DONE : STATUS_FAILED;
}

static enum exit_status name_failed_step(void *context, enum exit_status status,
                                         struct error *error)
{
    if (status != STATUS_DONE && !interrupt_requested())
        error_wrap(error, "%s", ((struct stepping *)context)->step.folder);
    return status;
}

enum exit_status search_take_steps(struct search *search, struct testbed *testbed,
                                   struct error *error)
{
    announce(search);
    struct stepping stepping = {.search = search};
    struct series_hooks series = {&stepping, begin_step, record_step, name_failed_step};
    return save(search, error) ? series_make_runs(&series, testbed, error) : STATUS_FAILED;
}
