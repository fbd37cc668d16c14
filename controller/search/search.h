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
    const struct run_settings *whole; // what every step starts from
    const struct run_settings *run;   // the part of that which is varied: a group's, or all of it
    struct require_scope scope;       // the workload's rules and catalog
    uint32_t most_units;              // that a step may have; 0 for any number
    struct criteria criteria;
    struct search_bounds bounds;
    struct sweep sweep; // without values in a search
    int64_t confirmation_ns;
    int64_t settle_ns;
    const char *folder;
    const char *database; // the servers' addresses; empty when simulated

    struct search_step *steps;
    size_t step_count;
    struct arena arena;
};

void search_fini(struct search *search);

// The caller fills the step that this adds. Pointers to earlier steps are void afterwards.
struct search_step *search_add_step(struct search *search);
struct decision search_decision(const struct search *search);
// Whether the steps run at a rate, fixed or varied, and whether it is varied.
bool search_has_rate(const struct search *search);
// Whether steps are shown with transactions a second and the latency of all types, rather than with
// the workload's own throughput, such as NOPM.
bool search_goes_by_tps(const struct search *search);
bool search_varies_rate(const struct search *search);

// Estimates the time that the remaining steps will take, without their drains.
int64_t search_expected_ns(const struct search *search, size_t *steps_left);

// As search.json spells them.
extern const char *const step_purpose_names[STEP_SWEEP + 1];

// The texts live in the search's arena. They are printable, but need escaping for markup.
struct search_answer {
    const char *sentence;
    const char *detail;    // sentences: what set the limit, and what to do next
    const char *pass_mark; // a sentence
};

struct search_answer search_answer_of(struct search *search);
// "2,880 NOPM", or "1,250 transactions a second" in a search with a rate.
const char *search_throughput_text(struct search *search, const struct search_step *step);

// The caller checks `out` for errors.
void search_write_document(struct search *search, enum document_format format, FILE *out);

// search.json: the answer, and what a search needs in order to resume. docs/reference/capacity.md
// has the keys.
#define SEARCH_FILE "search.json"
#define SEARCH_FORMAT 1

// The caller checks `out` for errors.
void search_json_write(struct search *search, FILE *out);
// Takes over the steps of the search in the folder, judging each afresh from its journal. Refuses a
// search that had other settings or another database.
bool search_json_resume(struct search *search, json_t *root, struct error *error);

// Takes a search through its steps on a testbed, and keeps its folder up to date after each.
// STATUS_DONE once the search has an ending. A step that is cut short is not counted, so that the
// search can resume with it.
enum exit_status search_take_steps(struct search *search, struct testbed *testbed,
                                   struct error *error);
