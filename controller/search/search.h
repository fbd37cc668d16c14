// A search or a sweep: what it is to do, and the steps that it has taken.
#pragma once

#include "common/base/exit_status.h"
#include "common/base/text.h"
#include "controller/render/document.h"
#include "controller/run/settings.h"
#include "controller/run/testbed.h"
#include "controller/search/by_rate.h"
#include "controller/search/sweep.h"
#include "controller/verdict/require.h"

struct search {
    const struct invocation *invocation;
    const struct run_settings *whole; // the settings that every step starts from
    const struct run_settings *run; // the varied group's settings within `whole`, or `whole` itself
    struct require_scope scope;     // the workload's rules and catalog
    uint32_t most_units; // the most warehouses or other units that a step may have; 0 for no limit
    struct criteria criteria;
    struct search_bounds bounds;
    struct sweep sweep; // the values of --sweep; empty without that option
    int64_t confirmation_ns;
    int64_t settle_ns;
    const char *folder;
    const char *database; // the servers' addresses; empty when simulated

    struct search_step *steps;
    size_t step_count;
    struct arena arena;
};

void search_fini(struct search *search);

// Appends a step for the caller to fill in. This invalidates all pointers to earlier steps.
struct search_step *search_add_step(struct search *search);
struct decision search_decision(const struct search *search);
// Whether the steps run at a set rate, be it fixed by --rate or varied by the search.
bool search_has_rate(const struct search *search);
// Whether steps are shown with transactions a second and the latency of all types, rather than with
// the workload's own throughput, such as NOPM.
bool search_goes_by_tps(const struct search *search);
bool search_varies_rate(const struct search *search);

// Estimates the time that the remaining steps will take, and sets `steps_left` to their number. It
// leaves out the wait for unfinished transactions at the end of each step.
int64_t search_expected_ns(const struct search *search, size_t *steps_left);

// The name of each enum step_purpose in search.json.
extern const char *const step_purpose_names[STEP_SWEEP + 1];

// A search's result in words. The strings live in the search's arena. They have no control
// characters, but must be escaped for HTML or Markdown.
struct search_answer {
    const char *sentence;
    const char *detail;    // sentences: what set the limit, and what to do next
    const char *pass_mark; // a sentence on what a step had to do to pass
};

struct search_answer search_answer_of(struct search *search);
// Formats a step's throughput, as in "2,880 NOPM", or "1,250 transactions a second" in a search
// with a rate.
const char *search_throughput_text(struct search *search, const struct search_step *step);

// The caller checks `out` for errors.
void search_write_document(struct search *search, enum document_format format, FILE *out);

// search.json: the answer, and what a search needs in order to resume. docs/reference/capacity.md
// has the keys.
#define SEARCH_FILE "search.json"
#define SEARCH_FORMAT 1

// The caller checks `out` for errors.
void search_json_write(struct search *search, FILE *out);
// Resumes an earlier search, whose search.json is `root`. It restores each step, and judges it
// again from its journal. It fails if the earlier search had other settings or another database.
bool search_json_resume(struct search *search, json_t *root, struct error *error);

// Runs the search's remaining steps on the testbed's agents and database, and updates the search's
// folder after each. Returns STATUS_DONE once no step is left. A step that is cut short is not
// recorded, so a resumed search runs it again.
enum exit_status search_take_steps(struct search *search, struct testbed *testbed,
                                   struct error *error);
