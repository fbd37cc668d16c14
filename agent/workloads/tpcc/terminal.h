// An emulated user, as a record without a stack: its generator, its deck and its next due time.
// Nothing here reads a clock. Times count from the start of the run.
#pragma once

#include "agent/workloads/tpcc/transactions/transaction.h"

// What the terminals of a run have in common (5.2.5.8).
struct pacing {
    uint64_t seed;
    bool has_waits;
    int64_t resolution_ns; // due times are multiples of it
    uint32_t cards[TRANSACTION_TYPES];
    uint32_t deck_size;
    int64_t keying_ns[TRANSACTION_TYPES];
    double mean_think_ns[TRANSACTION_TYPES]; // the standard's minimum, scaled
};

// `workload` must be valid.
struct pacing pacing_of(const Pb__Workload *workload);

#define NO_TERMINAL UINT32_MAX

struct terminal {
    struct random random;
    uint64_t deck;        // the cards left of each type, and the card in hand
    int64_t due_ns;       // when it submits the card in hand
    uint32_t next;        // index of the terminal behind it, in whichever list it is
    uint32_t loop_lag_us; // how long after due_ns the loop noticed it
};

// The waits between two transactions of a terminal.
struct waits {
    int64_t think_ns;
    int64_t keying_ns; // with the rounding up to the resolution
};

// Puts the terminal at a random point of its deck and cycle, as if the run had long been going.
// All its cards and inputs follow from the seed, `w_id` and `d_id`.
void terminal_init(struct terminal *terminal, const struct pacing *pacing, uint32_t w_id,
                   uint32_t d_id);
enum transaction_type terminal_card(const struct terminal *terminal);
// Deals the next card and sets due_ns, with a think time from the terminal's own generator.
struct waits terminal_move_on(struct terminal *terminal, const struct pacing *pacing,
                              int64_t now_ns);

// The terminals of a range of warehouses. Neighbours belong to different warehouses:
// index = (d_id - 1) x warehouses + warehouse.
struct terminals {
    const Pb__Workload *settings;
    struct pacing pacing;
    uint32_t first_w_id;
    uint32_t warehouses;
    uint32_t count;
    struct terminal *records;
    uint64_t think_points[TRANSACTION_TYPES]; // each type's latest draw, in 2^-64ths
    // Without waits.
    uint32_t turn;
    uint32_t turn_step;
    struct terminal dealer; // with a rate, its deck serves them all
};

void terminals_init(struct terminals *terminals, const Pb__Workload *settings, uint32_t first_w_id,
                    uint32_t warehouses);
void terminals_fini(struct terminals *terminals);
// Draws the inputs for the card in a terminal's hand, and returns its type.
enum transaction_type terminals_draw(struct terminals *terminals, uint32_t index,
                                     struct transaction *transaction);
// Without waits: the terminal moves on and does not wait for its response.
enum transaction_type terminals_draw_at_once(struct terminals *terminals, uint32_t index,
                                             struct transaction *transaction);
// The same, for the next in turn. Strict turns keep the terminals of a warehouse apart, where a
// queue would shuffle them as they overtake each other.
enum transaction_type terminals_draw_in_turn(struct terminals *terminals,
                                             struct transaction *transaction);
// Call when the response to the card in a terminal's hand has come. As terminal_move_on, but the
// terminals share each type's think times, which cover their distribution evenly.
struct waits terminals_move_on(struct terminals *terminals, uint32_t index, int64_t now_ns);

// Terminals of one array, first in, first out. Starts as {0}.
struct terminal_list {
    uint32_t first;
    uint32_t last;
    uint32_t length;
};

void terminal_list_push(struct terminal_list *list, struct terminal *terminals, uint32_t index);
// The list must not be empty.
uint32_t terminal_list_pop(struct terminal_list *list, const struct terminal *terminals);
