// Sorts transactions by their statements, and keeps their values within a budget of memory.
#include "controller/capture/capture.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    MOST_ROW_BYTES = 80 << 20,
    MOST_SHAPE_BYTES = 16 << 20,
    LONGEST_LOOP_STATEMENTS = 16,
    MOST_STEPS = 500,
    MOST_ROUNDS = 200,
    MOST_COLUMNS = 1500,
    // A script spells out every form of a statement in every round of a loop. These two limits keep
    // the result well within a script's size limits.
    MOST_WRITTEN_STATEMENTS = 1500,
    MOST_WRITTEN_SLOTS = 30000,
};

void capture_omit(struct capture *capture, enum omission omission, struct capture_count count)
{
    capture->omitted[omission].transactions += count.transactions;
    capture->omitted[omission].statements += count.statements;
}

double capture_seconds(const struct capture *capture)
{
    return fmax(capture->last_s - capture->first_s, 1);
}

static bool is_repeated(const struct executed *from, size_t length, size_t round,
                        const struct executed *end)
{
    if ((size_t)(end - from) < (round + 1) * length)
        return false;
    for (size_t i = 0; i < length; i++)
        if (from[i].statement->outline != from[round * length + i].statement->outline)
            return false;
    return true;
}

// Returns the index of `statement` among the step's forms, or form_count if it is not one of them.
static uint32_t find_form(const struct shape_step *step, const struct statement *statement)
{
    uint32_t form = 0;
    while (form < step->form_count && step->forms[form] != statement)
        form++;
    return form;
}

static void count_form(struct shape_step *step, const struct statement *statement)
{
    step->form_count++;
    step->most_slots = MAX(step->most_slots, (uint32_t)statement->slot_count);
    step->all_slots += (uint32_t)statement->slot_count;
}

// `step->forms` must have room for one more.
static void add_form(struct shape_step *step, const struct statement *statement)
{
    step->forms[step->form_count] = statement;
    count_form(step, statement);
}

// Makes the steps of one transaction from its statements, `at` to `end`. Statements that repeat
// directly after each other become a loop, and the shortest possible loop is chosen. `forms` must
// have room for a pointer for each statement. Returns false if there are too many steps or rounds.
static bool fold_loops(const struct executed *at, const struct executed *end, struct shape *shape,
                       const struct statement **forms)
{
    while (at < end) {
        uint32_t length = 1, rounds = 1;
        while (length <= LONGEST_LOOP_STATEMENTS && 2 * (size_t)length <= (size_t)(end - at) &&
               !is_repeated(at, length, 1, end))
            length++;
        while (length <= LONGEST_LOOP_STATEMENTS && is_repeated(at, length, rounds, end))
            rounds++;
        length = rounds > 1 ? length : 1;
        if (shape->step_count + length > MOST_STEPS || rounds > MOST_ROUNDS)
            return false;
        for (uint32_t i = 0, start = shape->step_count; i < length; i++, forms += rounds) {
            struct shape_step *step = &shape->steps[shape->step_count++];
            *step =
                (struct shape_step){forms, .loop_start = start,
                                    .loop_length = rounds > 1 ? length : 0, .most_rounds = rounds};
            for (uint32_t round = 0; round < rounds; round++)
                if (find_form(step, at[round * length + i].statement) == step->form_count)
                    add_form(step, at[round * length + i].statement);
        }
        at += (size_t)length * rounds;
    }
    return true;
}

static int by_steps(const void *left, const void *right)
{
    const struct shape *a = left, *b = right;
    if (a->group != b->group || a->step_count != b->step_count)
        return a->group != b->group ? ((uintptr_t)a->group > (uintptr_t)b->group ? 1 : -1)
                                    : (int)a->step_count - (int)b->step_count;
    for (uint32_t i = 0; i < a->step_count; i++) {
        uintptr_t own = (uintptr_t)a->steps[i].forms[0]->outline,
                  other = (uintptr_t)b->steps[i].forms[0]->outline;
        if (own != other)
            return own > other ? 1 : -1;
    }
    return 0;
}

// Whether the loops of two shapes with the same steps agree, and one script has room for both. A
// loop that went round only once looks like no loop, so it agrees with any.
static bool can_take(const struct shape *known, const struct shape *found)
{
    size_t columns = 0, statements = 0, slots = 0;
    for (uint32_t i = 0; i < known->step_count; i++) {
        const struct shape_step *a = &known->steps[i], *b = &found->steps[i];
        if (a->loop_length && b->loop_length &&
            (a->loop_start != b->loop_start || a->loop_length != b->loop_length))
            return false;
        struct shape_step both = *a;
        for (uint32_t form = 0; form < b->form_count; form++)
            if (find_form(a, b->forms[form]) == a->form_count)
                count_form(&both, b->forms[form]);
        size_t rounds = MAX(a->most_rounds, b->most_rounds);
        columns += (both.most_slots + 1 + (both.form_count > 1)) * rounds;
        statements += both.form_count * rounds;
        slots += both.all_slots * rounds;
    }
    return columns <= MOST_COLUMNS && statements <= MOST_WRITTEN_STATEMENTS &&
           slots <= MOST_WRITTEN_SLOTS;
}

// Extends a stored shape's `step` with any further forms and rounds that `found`, the same step in
// a new transaction, has.
static void widen_step(struct capture *capture, struct shape_step *step,
                       const struct shape_step *found)
{
    for (uint32_t form = 0; form < found->form_count; form++) {
        if (find_form(step, found->forms[form]) < step->form_count)
            continue;
        step->forms = memory_resize(step->forms, step->form_count + 1, sizeof(struct statement *));
        capture->shape_bytes += 4 * sizeof(struct statement *);
        add_form(step, found->forms[form]);
    }
    if (found->most_rounds > step->most_rounds) {
        step->loop_start = found->loop_start;
        step->loop_length = found->loop_length;
        step->most_rounds = found->most_rounds;
    }
}

// Returns the stored shape that can take the transaction whose steps are in `found`, adding one if
// needed. Returns NULL if the memory for shapes is used up.
static struct shape *find_shape(struct capture *capture, const struct shape *found)
{
    struct shape **first = tfind(found, &capture->shape_tree, by_steps), *last = NULL;
    for (struct shape *known = first ? *first : NULL; known; last = known, known = known->alike)
        if (can_take(known, found))
            return known;
    if (capture->shape_bytes > MOST_SHAPE_BYTES)
        return NULL;
    struct shape *shape = arena_copy(&capture->arena, found, sizeof *found);
    shape->steps = arena_new(&capture->arena, found->step_count, sizeof *found->steps);
    capture->shape_bytes += 4 * sizeof *shape + found->step_count * sizeof *found->steps;
    for (uint32_t i = 0; i < shape->step_count; i++) {
        widen_step(capture, &shape->steps[i], &found->steps[i]);
        shape->inserts |= found->steps[i].forms[0]->inserts;
    }
    if (last)
        last->alike = shape;
    else
        memory_check(tsearch(shape, &capture->shape_tree, by_steps));
    if ((capture->shape_count & (capture->shape_count + 1)) == 0)
        capture->shapes =
            memory_resize(capture->shapes, 2 * capture->shape_count + 1, sizeof(struct shape *));
    return capture->shapes[capture->shape_count++] = shape;
}

const char *shape_next_row(const char **at)
{
    uint32_t length;
    memcpy(&length, *at, sizeof length);
    *at += sizeof length;
    return *at + length;
}

// Drops a random half of the largest shape's rows. Later rows are then kept with the same
// probability as the earlier ones, so the sample has no bias.
static void halve_largest(struct capture *capture)
{
    struct shape *shape = capture->shapes[0];
    for (size_t i = 1; i < capture->shape_count; i++)
        shape = capture->shapes[i]->rows.length > shape->rows.length ? capture->shapes[i] : shape;
    struct text *rows = &shape->rows;
    size_t kept = 0;
    for (const char *row = rows->bytes, *end; row < rows->bytes + rows->length; row = end) {
        end = shape_next_row(&(const char *){row});
        if (random_next(&capture->random) & 1) {
            shape->row_count--;
            continue;
        }
        memmove(rows->bytes + kept, row, (size_t)(end - row));
        kept += (size_t)(end - row);
    }
    capture->row_bytes -= rows->length - kept;
    *rows = (struct text){memory_resize(rows->bytes, kept + 1, 1), kept, kept + 1};
    shape->halvings += shape->halvings < 63;
}

static void add_row(struct capture *capture, struct shape *shape, const struct shape *found,
                    const struct executed *executed, size_t count, const char *values,
                    size_t values_end)
{
    uint32_t length =
        (uint32_t)(count * sizeof(struct row_entry) + values_end - executed->values_start);
    text_add_bytes(&shape->rows, &length, sizeof length);
    const struct executed *end = executed + count;
    for (uint32_t start = 0, span; start < found->step_count; start += span) {
        span = MAX(found->steps[start].loop_length, 1);
        for (uint32_t i = 0; i < span * found->steps[start].most_rounds; i++, executed++) {
            size_t bytes = (executed + 1 < end ? executed[1].values_start : values_end) -
                           executed->values_start;
            uint32_t step = start + i % span;
            struct row_entry entry = {
                (uint16_t)step, (uint16_t)find_form(&shape->steps[step], executed->statement)};
            text_add_bytes(&shape->rows, &entry, sizeof entry);
            if (bytes > 0)
                text_add_bytes(&shape->rows, values + executed->values_start, bytes);
        }
    }
    shape->row_count++;
    capture->row_bytes += sizeof length + length;
    while (capture->row_bytes > MOST_ROW_BYTES)
        halve_largest(capture);
}

void capture_add_transaction(struct capture *capture, struct capture_group *group,
                             const struct executed *executed, size_t count, const char *values,
                             size_t values_end)
{
    struct shape_step steps[MOST_STEPS];
    const struct statement *forms[LONGEST_TRANSACTION_STATEMENTS];
    struct shape found = {group, .steps = steps};
    bool fits = fold_loops(executed, executed + count, &found, forms) && can_take(&found, &found);
    struct shape *shape = fits ? find_shape(capture, &found) : NULL;
    if (!shape) {
        capture_omit(capture, fits ? OMITTED_RARE : OMITTED_LONG, (struct capture_count){1, count});
        return;
    }
    for (uint32_t i = 0; i < found.step_count; i++)
        widen_step(capture, &shape->steps[i], &steps[i]);
    shape->count.transactions++;
    shape->count.statements += count;
    if ((random_next(&capture->random) & ((UINT64_C(1) << shape->halvings) - 1)) == 0)
        add_row(capture, shape, &found, executed, count, values, values_end);
}

static void leave_in_arena(void *item)
{
    (void)item;
}

void capture_fini(struct capture *capture)
{
    capture_end_sessions(capture);
    for (size_t i = 0; i < capture->shape_count; i++) {
        for (uint32_t step = 0; step < capture->shapes[i]->step_count; step++)
            free(capture->shapes[i]->steps[step].forms);
        free(capture->shapes[i]->rows.bytes);
    }
    free(capture->shapes);
    tdestroy(capture->shape_tree, leave_in_arena);
    tdestroy(capture->groups, leave_in_arena);
    statement_cache_fini(&capture->cache);
    arena_clear(&capture->arena);
}
