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
        if (from[i].statement != from[round * length + i].statement)
            return false;
    return true;
}

// Takes statements that repeat at once for a loop, the shortest first. False if it is too long.
static bool fold_loops(const struct executed *at, const struct executed *end, struct shape *shape)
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
        for (uint32_t i = 0, start = shape->step_count; i < length; i++)
            shape->steps[shape->step_count++] =
                (struct shape_step){at[i].statement, start, rounds > 1 ? length : 0, rounds};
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
    for (uint32_t i = 0; i < a->step_count; i++)
        if (a->steps[i].statement != b->steps[i].statement)
            return (uintptr_t)a->steps[i].statement > (uintptr_t)b->steps[i].statement ? 1 : -1;
    return 0;
}

// A loop that went round only once looks like none, so it fits any.
static bool can_take(const struct shape *known, const struct shape *found)
{
    size_t columns = 0;
    for (uint32_t i = 0; i < known->step_count; i++) {
        const struct shape_step *a = &known->steps[i], *b = &found->steps[i];
        if (a->loop_length && b->loop_length &&
            (a->loop_start != b->loop_start || a->loop_length != b->loop_length))
            return false;
        columns += (a->statement->slot_count + 1) * MAX(a->most_rounds, b->most_rounds);
    }
    return columns <= MOST_COLUMNS;
}

// NULL if there is no room for a new one.
static struct shape *find_shape(struct capture *capture, const struct shape *found)
{
    struct shape **first = tfind(found, &capture->shape_tree, by_steps), *last = NULL;
    for (struct shape *known = first ? *first : NULL; known; last = known, known = known->alike)
        if (can_take(known, found))
            return known;
    if (capture->shape_bytes > MOST_SHAPE_BYTES)
        return NULL;
    struct shape *shape = arena_copy(&capture->arena, found, sizeof *found);
    shape->steps =
        arena_copy(&capture->arena, found->steps, found->step_count * sizeof *found->steps);
    capture->shape_bytes += 4 * sizeof *shape + found->step_count * sizeof *found->steps;
    for (uint32_t i = 0; i < shape->step_count; i++)
        shape->inserts |= shape->steps[i].statement->inserts;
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

// Every row of a shape has the same chance to stay, so its sample has no bias.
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
    uint32_t length = (uint32_t)(count * sizeof(uint16_t) + values_end - executed->values_start);
    text_add_bytes(&shape->rows, &length, sizeof length);
    const struct executed *end = executed + count;
    for (uint32_t start = 0, span; start < found->step_count; start += span) {
        span = MAX(found->steps[start].loop_length, 1);
        for (uint32_t i = 0; i < span * found->steps[start].most_rounds; i++, executed++) {
            size_t bytes = (executed + 1 < end ? executed[1].values_start : values_end) -
                           executed->values_start;
            text_add_bytes(&shape->rows, &(uint16_t){(uint16_t)(start + i % span)},
                           sizeof(uint16_t));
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
    struct shape found = {group, .steps = steps};
    bool fits = fold_loops(executed, executed + count, &found) && can_take(&found, &found);
    struct shape *shape = fits ? find_shape(capture, &found) : NULL;
    if (!shape) {
        capture_omit(capture, fits ? OMITTED_RARE : OMITTED_LONG, (struct capture_count){1, count});
        return;
    }
    for (uint32_t i = 0; i < found.step_count; i++)
        if (steps[i].most_rounds > shape->steps[i].most_rounds)
            shape->steps[i] = steps[i];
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
    for (size_t i = 0; i < capture->shape_count; i++)
        free(capture->shapes[i]->rows.bytes);
    free(capture->shapes);
    tdestroy(capture->shape_tree, leave_in_arena);
    tdestroy(capture->groups, leave_in_arena);
    statement_cache_fini(&capture->cache);
    arena_clear(&capture->arena);
}
