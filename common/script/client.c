#include "common/script/client.h"

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/script/instructions.h"
#include "common/script/names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

// pgbench seeds three generators for each thread; the first chooses scripts.
enum {
    SEEDS_PER_THREAD = 3
};

// A variable is set either as a value or as text, and is converted to the other form when that is
// first needed. A variable with neither form is undefined.
struct script_variable {
    struct script_value value;
    const char *text; // points into `buffer`, into a value from -D, or into a data set
    char *buffer;
    uint32_t length;
    uint32_t capacity;
    bool has_value;
    bool has_text;
    bool is_stored; // the value came from \gset or \aset
    // The value came from \pick, random_text() or random_uuid(). It is always bound or quoted in
    // SQL, and never shown in an error.
    bool is_data;
};

// A client's buffers grow to what the scripts need and are then kept, so later transactions
// allocate nothing.
struct script_client {
    const struct script_set *set;
    const struct script *script;
    const struct script_sql *last_sql;
    uint32_t next; // the index of the next instruction to run
    bool in_pipeline;
    struct draw_state draws;
    struct draw_state draws_at_begin;
    struct draw_state choices;
    struct text sql;
    struct text stored_name;
    const char **values;
    uint32_t value_capacity;
    struct picker picker;
    int64_t next_id; // the value that unique_id() returns next
    int64_t id_at_begin;
    int64_t id_step;
    bool (*quote)(void *context, const char *value, size_t length, struct text *sql);
    void *quote_context;
    struct script_variable variables[];
};

void script_seeds_init(struct script_seeds *seeds, const struct script_set *set, uint64_t seed,
                       uint32_t fleet_clients, uint32_t first_client_id, uint32_t clients)
{
    *seeds = (struct script_seeds){
        .random_seed = seed,
        .first_client_id = first_client_id,
        .fleet_clients = fleet_clients,
        .of_draws = memory_new(clients, sizeof(uint64_t)),
        .of_choices = memory_new(clients, sizeof(uint64_t)),
    };
    struct draw_state base = draw_seeded(seed);
    uint32_t end = first_client_id + clients;
    for (uint32_t id = 0; id < fleet_clients; id++) {
        uint64_t bits = draw_bits(&base);
        if (id >= first_client_id && id < end)
            seeds->of_draws[id - first_client_id] = bits;
    }
    if (!set->names->by_slot[SLOT_DEFAULT_SEED]->define)
        seeds->default_seed = draw_bits(&base);
    for (uint32_t id = 0; id < end; id++) {
        for (int i = 0; i < SEEDS_PER_THREAD; i++) {
            uint64_t bits = draw_bits(&base);
            if (i == 0 && id >= first_client_id)
                seeds->of_choices[id - first_client_id] = bits;
        }
    }
}

void script_seeds_fini(struct script_seeds *seeds)
{
    free(seeds->of_draws);
    free(seeds->of_choices);
}

static void set_value(struct script_variable *variable, struct script_value value)
{
    variable->value = value;
    variable->has_value = true;
    variable->has_text = variable->is_data = variable->is_stored = false;
}

static void set_data(struct script_variable *variable, const char *text, size_t length)
{
    variable->text = text;
    variable->length = (uint32_t)length;
    variable->has_text = variable->is_data = true;
    variable->has_value = variable->is_stored = false;
}

// Returns a buffer for the variable's next text. Its present text is lost.
static char *reserve_text(struct script_variable *variable, size_t bytes)
{
    if (bytes > variable->capacity) {
        variable->capacity = (uint32_t)MAX(bytes + bytes / 4, SCRIPT_VALUE_TEXT_BYTES);
        variable->buffer = memory_resize(variable->buffer, variable->capacity, 1);
    }
    variable->text = variable->buffer;
    return variable->buffer;
}

// Returns the variable's value as text, converting it if necessary. It is NULL if the variable is
// undefined, or holds a NULL from a data set.
static const char *text_of(struct script_variable *variable)
{
    if (!variable->has_text && variable->has_value) {
        variable->length = (uint32_t)script_value_to_text(
            variable->value, reserve_text(variable, SCRIPT_VALUE_TEXT_BYTES));
        variable->has_text = true;
    }
    return variable->text;
}

size_t script_client_bytes(const struct script_set *set)
{
    return sizeof(struct script_client) + set->names->count * sizeof(struct script_variable);
}

struct script_client *script_client_new(const struct script_set *set,
                                        const struct script_seeds *seeds, uint32_t client_id)
{
    const struct script_names *names = set->names;
    struct script_client *client = memory_new(1, script_client_bytes(set));
    client->set = set;
    client->draws = draw_seeded(seeds->of_draws[client_id - seeds->first_client_id]);
    client->choices = draw_seeded(seeds->of_choices[client_id - seeds->first_client_id]);
    client->picker = (struct picker){seeds->data, .client_id = client_id};
    client->next_id = 1 + (int64_t)client_id * set->id_lanes + set->id_lane;
    client->id_step = (int64_t)seeds->fleet_clients * set->id_lanes;
    struct script_variable *variables = client->variables;
    set_value(&variables[SLOT_CLIENT_ID], script_integer(client_id));
    set_value(&variables[SLOT_SCALE], script_integer(names->scale));
    set_value(&variables[SLOT_RANDOM_SEED], script_integer((int64_t)seeds->random_seed));
    set_value(&variables[SLOT_DEFAULT_SEED], script_integer((int64_t)seeds->default_seed));
    for (uint32_t slot = 0; slot < names->count; slot++) {
        const char *define = names->by_slot[slot]->define;
        if (define)
            variables[slot] = (struct script_variable){
                .text = define, .length = (uint32_t)strlen(define), .has_text = true};
    }
    return client;
}

void script_client_free(struct script_client *client)
{
    if (!client)
        return;
    for (uint32_t slot = 0; slot < client->set->names->count; slot++)
        free(client->variables[slot].buffer);
    picker_fini(&client->picker);
    free(client->sql.bytes);
    free(client->stored_name.bytes);
    free(client->values);
    free(client);
}

uint32_t script_client_choose(struct script_client *client, const uint32_t *weights)
{
    if (client->set->script_count == 1)
        return 0;
    uint64_t sum = 0;
    for (uint32_t script = 0; script < client->set->script_count; script++)
        sum += weights[script];
    uint32_t chosen = 0;
    for (uint64_t rest = draw_up_to(&client->choices, sum - 1); rest >= weights[chosen]; chosen++)
        rest -= weights[chosen];
    return chosen;
}

const struct script_data *script_client_reserve(struct script_client *client,
                                                const uint32_t *weights)
{
    struct draw_state choices = client->choices;
    const struct script *script = &client->set->scripts[script_client_choose(client, weights)];
    client->choices = choices;
    const struct script_data *spent = NULL;
    picker_begin(&client->picker);
    for (uint32_t i = 0; i < script->pick_once_count; i++)
        if (!picker_pick(&client->picker, script->picks_once[i], NULL))
            spent = &client->set->data[script->picks_once[i].data];
    picker_rewind(&client->picker);
    return spent;
}

void script_client_quote_with(struct script_client *client,
                              bool (*quote)(void *context, const char *value, size_t length,
                                            struct text *sql),
                              void *context)
{
    client->quote = quote;
    client->quote_context = context;
}

void script_client_begin(struct script_client *client, uint32_t script)
{
    client->script = &client->set->scripts[script];
    client->draws_at_begin = client->draws;
    client->id_at_begin = client->next_id;
    picker_begin(&client->picker);
    script_client_retry(client);
}

void script_client_retry(struct script_client *client)
{
    client->draws = client->draws_at_begin;
    client->next_id = client->id_at_begin;
    picker_rewind(&client->picker);
    client->next = 0;
    client->in_pipeline = false;
}

// Sets an error that says why the variable cannot serve as `wanted`, and returns false.
static bool unusable(const struct script_client *client, uint32_t slot, const char *wanted,
                     struct error *error)
{
    const struct script_variable *variable = &client->variables[slot];
    const char *name = client->set->names->by_slot[slot]->text;
    if (!variable->has_text)
        error_set(error, ":%.60s is not defined; set it first, with \\set, \\gset or -D", name);
    else if (variable->is_data)
        error_set(error, ":%.60s is not %s in one of its rows; use it only in SQL", name, wanted);
    else if (variable->length == 0)
        error_set(error, ":%.60s is empty, as after \\gset of a NULL; use coalesce() in the query",
                  name);
    else
        error_set(error, ":%.60s is \"%.60s\", which is not %s", name, variable->text, wanted);
    text_make_printable(error->message, false);
    return false;
}

static bool load(struct script_client *client, uint32_t slot, struct script_value *value,
                 struct error *error)
{
    struct script_variable *variable = &client->variables[slot];
    if (variable->is_data && !variable->text)
        variable->value = (struct script_value){.type = SCRIPT_NULL};
    else if (!variable->has_value &&
             !(variable->has_text && script_value_from_text(variable->text, &variable->value)))
        return unusable(client, slot, "a number in range, a boolean or NULL", error);
    variable->has_value = true;
    *value = variable->value;
    return true;
}

static bool copy(struct script_client *client, uint32_t slot, struct script_variable *to,
                 struct error *error)
{
    const struct script_variable *from = &client->variables[slot];
    struct script_value value;
    if (from->is_data && from != to)
        set_data(to,
                 from->text && from->text == from->buffer
                     ? memcpy(reserve_text(to, from->length + 1), from->text, from->length + 1)
                     : from->text,
                 from->length);
    else if (!from->is_data && load(client, slot, &value, error))
        set_value(to, value);
    else
        return from->is_data;
    return true;
}

static bool pick(struct script_client *client, struct script_pick order, struct error *error)
{
    const struct script_data *data = &client->set->data[order.data];
    const char *at = picker_pick(&client->picker, order, &client->draws);
    for (uint32_t column = 0; at && column < data->column_count; column++) {
        size_t length;
        const char *value = data_rows_next_value(&at, &length);
        set_data(&client->variables[data->slots[column]], value, length);
    }
    return at || error_set(error, "the rows of %s have run out", data->name);
}

// Makes a random UUID (version 4).
static void make_uuid(struct script_client *client, struct script_variable *variable)
{
    static const char pattern[] = "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx",
                      digits[] = "0123456789abcdef";
    char *text = memcpy(reserve_text(variable, sizeof pattern), pattern, sizeof pattern);
    uint64_t bits = 0;
    for (size_t i = 0; text[i]; i++, bits >>= 4) {
        bits = i % 16 == 0 ? draw_bits(&client->draws) : bits;
        if (text[i] == 'x' || text[i] == 'y')
            text[i] = digits[text[i] == 'x' ? bits & 15 : 8 + (bits & 3)];
    }
    set_data(variable, text, strlen(pattern));
}

static bool make_text(struct script_client *client, struct script_value *lengths,
                      struct script_variable *variable, struct error *error)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    int64_t least = -1, most = -1;
    if (!script_value_to_integer(lengths[0], &least, error) ||
        !script_value_to_integer(lengths[1], &most, error))
        return false;
    if (least < 0 || most < least || most > MAX_SCRIPT_VALUE_BYTES ||
        lengths[0].type == SCRIPT_NULL)
        return error_set(error,
                         "the lengths for random_text() are out of range; give two from 0 to %d, "
                         "the lesser first",
                         MAX_SCRIPT_VALUE_BYTES);
    size_t length = (size_t)least + draw_up_to(&client->draws, (uint64_t)(most - least));
    char *text = reserve_text(variable, length + 1);
    uint64_t bits = 0;
    for (size_t i = 0; i < length; i++, bits /= sizeof letters - 1) {
        bits = i % 8 == 0 ? draw_bits(&client->draws) : bits;
        text[i] = letters[bits % (sizeof letters - 1)];
    }
    text[length] = '\0';
    set_data(variable, text, length);
    return true;
}

static void print_debug(const struct script_client *client, uint32_t command,
                        struct script_value value)
{
    static const char *const types[] = {[SCRIPT_NULL] = "null",
                                        [SCRIPT_BOOLEAN] = "boolean ",
                                        [SCRIPT_INTEGER] = "int ",
                                        [SCRIPT_DOUBLE] = "double "};
    char text[SCRIPT_VALUE_TEXT_BYTES] = "";
    if (value.type != SCRIPT_NULL)
        script_value_to_text(value, text);
    log_info("debug(script=%td,command=%u): %s%s", client->script - client->set->scripts, command,
             types[value.type], text);
}

// Runs instructions until one fails, or needs a connection or a clock. `*last` is then that
// instruction.
static bool compute(struct script_client *client, const struct script_instruction **last,
                    struct error *error)
{
    // As a local array, this would enlarge the stack of every client's fiber.
    static _Thread_local struct script_value stack[1 + SCRIPT_STACK_VALUES];
    struct script_value *top = stack;
    *top = script_boolean(false); // a placeholder below the real values; never used
    for (bool ok = true; ok;) {
        const struct script_instruction *at = *last = &client->script->instructions[client->next++];
        switch (at->operation) {
        case OPERATION_PUSH:
            *++top = at->value;
            break;
        case OPERATION_LOAD:
            ok = load(client, at->operand, ++top, error);
            break;
        case OPERATION_SET:
            set_value(&client->variables[at->operand], *top--);
            break;
        case OPERATION_COPY:
            ok = copy(client, at->operand, &client->variables[at->target_slot], error);
            break;
        case OPERATION_MAKE_UUID:
            make_uuid(client, &client->variables[at->operand]);
            break;
        case OPERATION_MAKE_TEXT:
            top -= 2;
            ok = make_text(client, top + 1, &client->variables[at->operand], error);
            break;
        case OPERATION_UNIQUE_ID:
            *++top = script_integer(client->next_id);
            client->next_id += client->id_step;
            break;
        case OPERATION_PICK:
            ok = pick(client, at->pick, error);
            break;
        case OPERATION_APPLY:
            top = top + 1 - at->operand;
            ok = script_function_apply(at->function, top, at->operand, &client->draws, error);
            break;
        case OPERATION_DEBUG:
            print_debug(client, at->operand, *top);
            break;
        case OPERATION_JUMP:
            client->next = at->operand;
            break;
        case OPERATION_JUMP_UNLESS:
            if (!script_value_holds(*top--))
                client->next = at->operand;
            break;
        case OPERATION_AND:
        case OPERATION_OR:
            ok = top->type == SCRIPT_NULL || script_value_check_boolean(*top, error);
            if (top->type == SCRIPT_NULL || top->integer == (at->operation == OPERATION_OR))
                client->next = at->operand;
            else
                top--;
            break;
        case OPERATION_CHECK_BOOLEAN:
            ok = top->type == SCRIPT_NULL || script_value_check_boolean(*top, error);
            break;
        default:
            return true;
        }
    }
    return false;
}

// Adds the variable's value to the SQL as a quoted literal, or as NULL. The added spaces keep it
// apart from its neighbours, such as an E before the quote, which would change its meaning.
static bool add_literal(struct script_client *client, const struct script_variable *variable)
{
    text_add_bytes(&client->sql, variable->text ? " " : " NULL ",
                   variable->text ? 1 : strlen(" NULL "));
    return !variable->text || !client->quote ||
           client->quote(client->quote_context, variable->text, variable->length, &client->sql);
}

// Returns the SQL with the variables' values put in, for the simple protocol, or NULL after an
// error.
static const char *substitute(struct script_client *client, const struct script_sql *sql,
                              struct error *error)
{
    uint32_t copied = 0;
    client->sql.length = 0;
    for (uint32_t i = 0; i < sql->reference_count; i++) {
        const struct script_reference *reference = &sql->references[i];
        const struct script_variable *variable = &client->variables[reference->slot];
        if (!variable->has_text)
            continue;
        text_add_bytes(&client->sql, sql->text + copied, reference->offset - copied);
        const char *name = client->set->names->by_slot[reference->slot]->text;
        if (!variable->is_data) {
            text_add_bytes(&client->sql, variable->text, variable->length);
        } else if (reference->is_in_quotes || !add_literal(client, variable)) {
            error_set(error,
                      reference->is_in_quotes
                          ? ":%.60s is a value, but stands inside quotes or a comment; move it out"
                          : ":%.60s is no valid text in the session's encoding; set "
                            "PGCLIENTENCODING to that of the data",
                      name);
            return NULL;
        }
        copied = reference->offset + reference->length;
    }
    if (copied == 0)
        return sql->text;
    text_add_bytes(&client->sql, sql->text + copied, sql->length - copied);
    return client->sql.bytes;
}

static bool fill_sql(struct script_client *client, const struct script_sql *sql,
                     struct script_step *step, struct error *error)
{
    const struct script_command *command = &client->script->commands[sql->number];
    if (client->in_pipeline && sql->prefix)
        return error_set(error, "\\gset and \\aset cannot wait for a result inside a pipeline; "
                                "move the command out of it");
    // Refuse such a COPY before sending it. Otherwise the server might commit it although it counts
    // as failed here.
    if (command->copies_with_client)
        return error_set(error, "a script cannot use COPY with STDIN or STDOUT; use a file on the "
                                "server, INSERT or SELECT");
    if (command->parameter_count > client->value_capacity) {
        client->value_capacity = command->parameter_count;
        client->values = memory_resize(client->values, client->value_capacity, sizeof(char *));
    }
    size_t bytes = sql->length;
    for (uint32_t i = 0; i < sql->reference_count; i++) {
        struct script_variable *variable = &client->variables[sql->references[i].slot];
        const char *text = text_of(variable);
        bytes += variable->length;
        if (command->sql)
            client->values[i] = text;
    }
    if (bytes > MAX_SCRIPT_SENT_BYTES)
        return error_set(error, "with its values the command exceeds %s; use shorter ones",
                         text_bytes(MAX_SCRIPT_SENT_BYTES).text);
    client->last_sql = sql;
    step->command = command;
    step->sql = command->sql ? command->sql : substitute(client, sql, error);
    step->values = client->values;
    return step->sql != NULL;
}

static bool fill_sleep(struct script_client *client, const struct script_instruction *instruction,
                       struct script_step *step, struct error *error)
{
    const char *text = text_of(&client->variables[instruction->operand]);
    int64_t amount = text ? strtoll(text, NULL, 10) : 0;
    if (!text || (amount == 0 && !isdigit((unsigned char)*text)))
        return unusable(client, instruction->operand, "a time for \\sleep", error);
    step->sleep_ns = script_sleep_ns(amount, instruction->value.integer);
    return true;
}

static bool start_pipeline(struct script_client *client, struct error *error)
{
    if (client->set->protocol == PB__QUERY_PROTOCOL__SIMPLE)
        return error_set(error, "the simple protocol has no pipelines; use --protocol extended or "
                                "prepared");
    if (client->in_pipeline)
        return error_set(error, "a pipeline is already open; close it first with \\endpipeline");
    client->in_pipeline = true;
    return true;
}

static bool fill_step(struct script_client *client, const struct script_instruction *instruction,
                      struct script_step *step, struct error *error)
{
    switch (instruction->operation) {
    case OPERATION_ENTER_STATEMENT:
        step->kind = SCRIPT_STEP_STATEMENT;
        step->statement = instruction->operand;
        return true;
    case OPERATION_SQL:
        step->kind = SCRIPT_STEP_SQL;
        return fill_sql(client, instruction->sql, step, error);
    case OPERATION_SLEEP:
        step->kind = SCRIPT_STEP_SLEEP;
        step->sleep_ns = instruction->value.integer;
        return true;
    case OPERATION_SLEEP_VARIABLE:
        step->kind = SCRIPT_STEP_SLEEP;
        return fill_sleep(client, instruction, step, error);
    case OPERATION_START_PIPELINE:
        step->kind = SCRIPT_STEP_START_PIPELINE;
        return start_pipeline(client, error);
    case OPERATION_SYNC_PIPELINE:
    case OPERATION_END_PIPELINE:
        if (!client->in_pipeline)
            return error_set(error, "no pipeline is open; put \\startpipeline before this");
        client->in_pipeline = instruction->operation == OPERATION_SYNC_PIPELINE;
        step->kind = client->in_pipeline ? SCRIPT_STEP_SYNC_PIPELINE : SCRIPT_STEP_END_PIPELINE;
        return true;
    default:
        step->kind = SCRIPT_STEP_END;
        return !client->in_pipeline ||
               error_set(error, "the script ends with a pipeline open; add \\endpipeline");
    }
}

enum script_step_kind script_client_step(struct script_client *client, struct script_step *step,
                                         struct error *error)
{
    const struct script_instruction *last;
    bool computed = compute(client, &last, error);
    *step = (struct script_step){.line = last->line};
    if (!computed || !fill_step(client, last, step, error))
        step->kind = SCRIPT_STEP_ERROR;
    return step->kind;
}

bool script_client_store(struct script_client *client, const char *column, const char *value,
                         size_t length, struct error *error)
{
    struct text *text = &client->stored_name;
    text->length = 0;
    text_add_bytes(text, client->last_sql->prefix, strlen(client->last_sql->prefix));
    text_add_bytes(text, column, strlen(column));
    if (!script_is_variable_name(text->bytes))
        return error_set(error, "the column \"%.60s\" cannot name a variable; rename it with AS",
                         column);
    const struct script_name *name =
        script_names_find(client->set->names, text->bytes, text->length);
    if (!name)
        return true;
    if (length > MAX_SCRIPT_VALUE_BYTES)
        return error_set(error, "the value for :%.60s exceeds %s; select a shorter one", name->text,
                         text_bytes(MAX_SCRIPT_VALUE_BYTES).text);
    struct script_variable *variable = &client->variables[name->slot];
    char *stored = reserve_text(variable, length + 1);
    if (length > 0)
        memcpy(stored, value, length);
    stored[length] = '\0';
    variable->length = (uint32_t)length;
    variable->has_text = variable->is_stored = true;
    variable->has_value = variable->is_data = false;
    return true;
}

const char *script_client_pasted_text(const struct script_client *client)
{
    const struct script_sql *sql = client->last_sql;
    for (uint32_t i = 0;
         sql && client->set->protocol == PB__QUERY_PROTOCOL__SIMPLE && i < sql->reference_count;
         i++) {
        const struct script_variable *variable = &client->variables[sql->references[i].slot];
        char *end = NULL;
        if (!variable->is_stored || sql->references[i].is_in_quotes || variable->text[0] == '\'')
            continue;
        strtod(variable->text, &end);
        if (*end)
            return client->set->names->by_slot[sql->references[i].slot]->text;
    }
    return NULL;
}
