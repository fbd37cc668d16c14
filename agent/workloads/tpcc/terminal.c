#include "agent/workloads/tpcc/terminal.h"

#include "common/base/bounds.h"
#include "common/base/clock.h"

#include <assert.h>
#include <math.h>

enum {
    COUNT_BITS = 10,
    COUNT_MASK = (1 << COUNT_BITS) - 1,
    HAND_SHIFT = TRANSACTION_TYPES * COUNT_BITS,
    LONGEST_THINK_IN_MEANS = 10, // a think time is cut off at ten times its mean (5.2.5.4)
};

// The measured mean think time must be at least the standard's (9.2.6.13), so we aim a little above
// it.
#define THINK_MARGIN 1.005
// Think times are drawn from a golden-ratio low-discrepancy sequence, in which any run of
// consecutive points is evenly spread. The mean of n of them then has an error of about 1/n,
// instead of 1/sqrt(n) for independent draws.
#define GOLDEN_STEP UINT64_C(0x9e3779b97f4a7c15)

static_assert(sizeof(struct terminal) == 32, "a million warehouses take 320 MB");
static_assert((int)MAX_DECK_CARDS <= (int)COUNT_MASK, "a type's cards fit its bits");

// Chooses the timer's resolution. A coarser one saves wake-ups, and this one is at most a twentieth
// of the shortest keying time.
static int64_t choose_resolution_ns(double wait_scale)
{
    if (wait_scale >= 0.01)
        return NS_PER_MS;
    return wait_scale >= 0.001 ? 100 * NS_PER_US : 10 * NS_PER_US;
}

struct pacing pacing_of(const Pb__Workload *workload)
{
    struct pacing pacing = {
        .seed = workload->seed,
        .has_waits = workload->wait_scale > 0,
        .resolution_ns = choose_resolution_ns(workload->wait_scale),
    };
    double second_ns = workload->wait_scale * (double)NS_PER_S;
    for (int type = 0; type < TRANSACTION_TYPES; type++) {
        pacing.cards[type] = workload->deck[type];
        pacing.deck_size += workload->deck[type];
        pacing.keying_ns[type] = (int64_t)ceil(tpcc_rules[type].keying_s * second_ns);
        pacing.mean_think_ns[type] = tpcc_rules[type].mean_think_s * second_ns;
    }
    return pacing;
}

static uint32_t cards_left(uint64_t deck, int type)
{
    return (deck >> (type * COUNT_BITS)) & COUNT_MASK;
}

static uint64_t full_deck(const struct pacing *pacing)
{
    uint64_t deck = 0;
    for (int type = 0; type < TRANSACTION_TYPES; type++)
        deck |= (uint64_t)pacing->cards[type] << (type * COUNT_BITS);
    return deck;
}

static uint64_t with_card_in_hand(uint64_t deck, int type)
{
    return (deck & ((UINT64_C(1) << HAND_SHIFT) - 1)) | (uint64_t)type << HAND_SHIFT;
}

static uint64_t without_card(uint64_t deck, int type)
{
    return deck - (UINT64_C(1) << (type * COUNT_BITS));
}

static uint32_t count_cards(uint64_t deck)
{
    uint32_t count = 0;
    for (int type = 0; type < TRANSACTION_TYPES; type++)
        count += cards_left(deck, type);
    return count;
}

// Deals the next card. Drawing at random from the remaining cards is equivalent to dealing from a
// shuffled deck (5.2.4.2).
static void deal(struct terminal *terminal, const struct pacing *pacing)
{
    uint64_t deck = count_cards(terminal->deck) > 0 ? terminal->deck : full_deck(pacing);
    uint32_t position = random_between(&terminal->random, 0, count_cards(deck) - 1);
    int type = 0;
    uint32_t cards_so_far = 0;
    for (int earlier = 0; earlier < TRANSACTION_TYPES - 1; earlier++) {
        cards_so_far += cards_left(deck, earlier);
        type += position >= cards_so_far;
    }
    terminal->deck = with_card_in_hand(without_card(deck, type), type);
}

enum transaction_type terminal_card(const struct terminal *terminal)
{
    return (enum transaction_type)(terminal->deck >> HAND_SHIFT);
}

static int64_t round_up(const struct pacing *pacing, int64_t ns)
{
    return (ns + pacing->resolution_ns - 1) / pacing->resolution_ns * pacing->resolution_ns;
}

// Deals the next card and sets its due time. The think time is exponential, by inverse transform
// sampling: it is the value that a share `fraction` of all think times exceed.
static struct waits move_on(struct terminal *terminal, const struct pacing *pacing, double fraction,
                            int64_t now_ns)
{
    double mean_think_ns = pacing->mean_think_ns[terminal_card(terminal)] * THINK_MARGIN;
    deal(terminal, pacing);
    if (!pacing->has_waits)
        return (struct waits){0};

    int64_t think_ns = (int64_t)(fmin(-log(fraction), LONGEST_THINK_IN_MEANS) * mean_think_ns);
    int64_t keying_from_ns = now_ns + think_ns;
    terminal->due_ns =
        round_up(pacing, keying_from_ns + pacing->keying_ns[terminal_card(terminal)]);
    return (struct waits){.think_ns = think_ns, .keying_ns = terminal->due_ns - keying_from_ns};
}

struct waits terminal_move_on(struct terminal *terminal, const struct pacing *pacing,
                              int64_t now_ns)
{
    return move_on(terminal, pacing, random_fraction(&terminal->random), now_ns);
}

// Returns the mean keying time plus think time of a transaction type. In a run without waits, it
// returns the same weight for every type.
static double cycle_ns(const struct pacing *pacing, int type)
{
    if (!pacing->has_waits)
        return 1;
    return (double)pacing->keying_ns[type] + pacing->mean_think_ns[type] * THINK_MARGIN;
}

// Draws the card that a terminal would hold at a random moment. That is length-biased sampling:
// each card's chance is proportional to the time that it takes.
static int card_at_random_moment(struct random *random, const struct pacing *pacing)
{
    double deck_ns = 0;
    for (int type = 0; type < TRANSACTION_TYPES; type++)
        deck_ns += pacing->cards[type] * cycle_ns(pacing, type);

    double moment_ns = random_fraction(random) * deck_ns;
    int found = 0;
    for (int type = 0; type < TRANSACTION_TYPES && moment_ns >= 0; type++) {
        if (pacing->cards[type] > 0)
            found = type;
        moment_ns -= pacing->cards[type] * cycle_ns(pacing, type);
    }
    return found;
}

void terminal_init(struct terminal *terminal, const struct pacing *pacing, uint32_t w_id,
                   uint32_t d_id)
{
    *terminal = (struct terminal){
        .random = random_stream(pacing->seed, (uint64_t)w_id * TPCC_TERMINALS + d_id),
        .next = NO_TERMINAL,
    };
    int type = card_at_random_moment(&terminal->random, pacing);
    terminal->deck = without_card(full_deck(pacing), type);
    for (uint32_t played = random_between(&terminal->random, 0, pacing->deck_size - 1); played > 0;
         played--)
        deal(terminal, pacing);
    terminal->deck = with_card_in_hand(terminal->deck, type);

    double elapsed_ns = random_fraction(&terminal->random) * cycle_ns(pacing, type);
    int64_t keying_left_ns = pacing->keying_ns[type] - (int64_t)elapsed_ns;
    if (keying_left_ns > 0)
        terminal->due_ns = round_up(pacing, keying_left_ns);
    else // it is thinking, and an exponential wait is memoryless, so draw a whole new one
        terminal_move_on(terminal, pacing, 0);
}

static uint32_t w_id_of(const struct terminals *terminals, uint32_t index)
{
    return terminals->first_w_id + index % terminals->warehouses;
}

static uint32_t d_id_of(const struct terminals *terminals, uint32_t index)
{
    return 1 + index / terminals->warehouses;
}

static bool are_coprime(uint32_t a, uint32_t b)
{
    while (b > 0) {
        uint32_t rest = a % b;
        a = b;
        b = rest;
    }
    return a == 1;
}

// A low --rate may run far fewer transactions than there are terminals. Taking the terminals in
// long strides from a random start spreads even those few over all warehouses and districts, and
// one shared deck keeps their mix right.
static void spread_turns(struct terminals *terminals, struct random random)
{
    terminals->turn = random_between(&random, 0, terminals->count - 1);
    terminals->turn_step = (uint32_t)(terminals->count * random_bits_as_fraction(GOLDEN_STEP));
    while (!are_coprime(terminals->turn_step, terminals->count))
        terminals->turn_step++;
    terminals->dealer = (struct terminal){.random = random, .deck = terminals->records[0].deck};
}

void terminals_init(struct terminals *terminals, const Pb__Workload *settings, uint32_t first_w_id,
                    uint32_t warehouses)
{
    uint32_t count = warehouses * TPCC_TERMINALS;
    *terminals = (struct terminals){
        .settings = settings,
        .pacing = pacing_of(settings),
        .first_w_id = first_w_id,
        .warehouses = warehouses,
        .count = count,
        .turn_step = 1,
        .records = memory_map(count * sizeof(struct terminal)),
    };
    // The complement gives a stream number that no terminal uses.
    struct random random = random_stream(settings->seed, ~(uint64_t)first_w_id);
    for (int type = 0; type < TRANSACTION_TYPES; type++)
        terminals->think_points[type] = random_next(&random);
    for (uint32_t index = 0; index < count; index++)
        terminal_init(&terminals->records[index], &terminals->pacing, w_id_of(terminals, index),
                      d_id_of(terminals, index));
    if (settings->rate)
        spread_turns(terminals, random);
}

void terminals_fini(struct terminals *terminals)
{
    memory_unmap(terminals->records, terminals->count * sizeof(struct terminal));
}

enum transaction_type terminals_draw(struct terminals *terminals, uint32_t index,
                                     struct transaction *transaction)
{
    struct terminal *terminal = &terminals->records[index];
    transaction_draw(transaction, terminal_card(terminal), w_id_of(terminals, index),
                     d_id_of(terminals, index), terminals->settings, &terminal->random);
    return transaction->type;
}

enum transaction_type terminals_draw_at_once(struct terminals *terminals, uint32_t index,
                                             struct transaction *transaction)
{
    struct terminal *terminal = &terminals->records[index];
    if (terminals->settings->rate) {
        deal(&terminals->dealer, &terminals->pacing);
        terminal->deck = terminals->dealer.deck;
    }
    terminals_draw(terminals, index, transaction);
    terminal_move_on(terminal, &terminals->pacing, 0);
    return transaction->type;
}

enum transaction_type terminals_draw_in_turn(struct terminals *terminals,
                                             struct transaction *transaction)
{
    terminals_draw_at_once(terminals, terminals->turn, transaction);
    terminals->turn += terminals->turn_step;
    if (terminals->turn >= terminals->count)
        terminals->turn -= terminals->count;
    return transaction->type;
}

struct waits terminals_move_on(struct terminals *terminals, uint32_t index, int64_t now_ns)
{
    struct terminal *terminal = &terminals->records[index];
    uint64_t *point = &terminals->think_points[terminal_card(terminal)];
    *point += GOLDEN_STEP;
    // Discard the draw that terminal_move_on would use for the think time, so that the terminal's
    // later inputs are the same either way.
    random_next(&terminal->random);
    return move_on(terminal, &terminals->pacing, random_bits_as_fraction(*point), now_ns);
}

void terminal_list_push(struct terminal_list *list, struct terminal *terminals, uint32_t index)
{
    terminals[index].next = NO_TERMINAL;
    if (list->length++ == 0)
        list->first = index;
    else
        terminals[list->last].next = index;
    list->last = index;
}

uint32_t terminal_list_pop(struct terminal_list *list, const struct terminal *terminals)
{
    assert(list->length > 0);
    uint32_t index = list->first;
    list->first = terminals[index].next;
    list->length--;
    return index;
}
