// A terminal is TPC-C's emulated user. Here it is a small record rather than a fiber: a random
// generator, a deck, and the time at which its next transaction is due. The deck is the standard's
// way to keep the mix (5.2.4.2): each card is a transaction type, and the "card in hand" is the
// transaction that the terminal submits next.
//
// Nothing here reads a clock. Times count from the start of the run.
#pragma once

#include "agent/workloads/tpcc/transactions/transaction.h"

// The deck and the waiting times, which are the same for all terminals of a run (5.2.5.8).
struct pacing {
    uint64_t seed;
    bool has_waits;
    int64_t resolution_ns; // due times are rounded up to multiples of this
    uint32_t cards[TRANSACTION_TYPES];
    uint32_t deck_size;
    int64_t keying_ns[TRANSACTION_TYPES];
    // The standard's minimum mean think times, multiplied by --wait-scale.
    double mean_think_ns[TRANSACTION_TYPES];
};

// `workload` must be valid.
struct pacing pacing_of(const Pb__Workload *workload);

#define NO_TERMINAL UINT32_MAX

struct terminal {
    struct random random;
    uint64_t deck;        // bit fields: how many cards of each type are left, and the card in hand
    int64_t due_ns;       // when it submits the card in hand
    uint32_t next;        // the index of the next terminal in the list that this one is in
    uint32_t loop_lag_us; // how long after due_ns the loop noticed it
};

// The waits between two transactions of a terminal.
struct waits {
    int64_t think_ns;
    int64_t keying_ns; // includes the time added by rounding the due time up to the resolution
};

// Starts the terminal at a random point in its deck and in its cycle of waits, as if the run were
// already in a steady state. All its cards and inputs depend only on the seed, `w_id` and `d_id`.
void terminal_init(struct terminal *terminal, const struct pacing *pacing, uint32_t w_id,
                   uint32_t d_id);
enum transaction_type terminal_card(const struct terminal *terminal);
// Deals the next card and sets due_ns, with a think time from the terminal's own generator.
struct waits terminal_move_on(struct terminal *terminal, const struct pacing *pacing,
                              int64_t now_ns);

// The terminals of a range of warehouses. Adjacent records belong to different warehouses: the
// index is (d_id - 1) x warehouses + the warehouse's offset in the range.
struct terminals {
    const Pb__Workload *settings;
    struct pacing pacing;
    uint32_t first_w_id;
    uint32_t warehouses;
    uint32_t count;
    struct terminal *records;
    // For each type, the quantile of the latest think time, as a fraction of 2^64.
    uint64_t think_points[TRANSACTION_TYPES];
    // In a run without waits, the terminals take turns. These give the next one and the stride.
    uint32_t turn;
    uint32_t turn_step;
    struct terminal dealer; // with --rate, all terminals draw from this one's deck
};

void terminals_init(struct terminals *terminals, const Pb__Workload *settings, uint32_t first_w_id,
                    uint32_t warehouses);
void terminals_fini(struct terminals *terminals);
// Draws the inputs for the card in a terminal's hand, and returns its type.
enum transaction_type terminals_draw(struct terminals *terminals, uint32_t index,
                                     struct transaction *transaction);
// For a run without waits: draws the inputs, and deals the terminal its next card without waiting
// for the response.
enum transaction_type terminals_draw_at_once(struct terminals *terminals, uint32_t index,
                                             struct transaction *transaction);
// Does what terminals_draw_at_once does, for the terminal whose turn is next. A fixed order keeps
// the terminals of one warehouse far apart. With a queue they would overtake each other and meet,
// which would cause extra lock conflicts.
enum transaction_type terminals_draw_in_turn(struct terminals *terminals,
                                             struct transaction *transaction);
// Call this when a terminal's response has arrived. It does what terminal_move_on does, except that
// all terminals draw each type's think times from one low-discrepancy sequence, which covers the
// distribution evenly.
struct waits terminals_move_on(struct terminals *terminals, uint32_t index, int64_t now_ns);

// A first-in, first-out list of terminals from one array, linked by index. Initialise it with {0}.
struct terminal_list {
    uint32_t first;
    uint32_t last;
    uint32_t length;
};

void terminal_list_push(struct terminal_list *list, struct terminal *terminals, uint32_t index);
// The list must not be empty.
uint32_t terminal_list_pop(struct terminal_list *list, const struct terminal *terminals);
