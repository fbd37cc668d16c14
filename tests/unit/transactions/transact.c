// Runs given transactions, for tests that compare them with a model:
//     transact DSN SCHEMA SQL_MODE ISOLATION prepare|no-prepare TIMEOUT_MS < inputs
// The modes are the numbers of run.proto. Each input is a line of JSON, and so is each answer.
#include "agent/runtime/loop.h"
#include "agent/runtime/offload.h"
#include "agent/workloads/tpcc/transactions/attempt.h"
#include "agent/workloads/tpcc/transactions/procedures.h"
#include "common/base/clock.h"
#include "common/base/text.h"

#include <jansson.h>
#include <semaphore.h>
#include <stdlib.h>

#define SETUP_TIMEOUT_NS (120 * NS_PER_S)

struct transact_job {
    Pb__Database database;
    Pb__Workload workload;
    int64_t timeout_ns;
    bool succeeded;
    sem_t done;
};

static uint32_t count_of(json_t *object, const char *key)
{
    return (uint32_t)json_integer_value(json_object_get(object, key));
}

static struct customer_choice parse_customer(json_t *input)
{
    struct customer_choice customer = {count_of(input, "c_w_id"), count_of(input, "c_d_id"),
                                       count_of(input, "c_id"), ""};
    if (customer.c_id == 0)
        text_copy(customer.c_last, sizeof customer.c_last,
                  json_string_value(json_object_get(input, "c_last")));
    return customer;
}

static struct new_order_input parse_order(json_t *input)
{
    json_t *lines = json_object_get(input, "lines");
    struct new_order_input order = {.d_id = count_of(input, "d_id"),
                                    .c_id = count_of(input, "c_id"),
                                    .line_count = (uint32_t)json_array_size(lines)};
    for (size_t i = 0; i < order.line_count; i++) {
        json_t *line = json_array_get(lines, i);
        order.lines[i] = (struct ordered_item){
            count_of(line, "i_id"), count_of(line, "supply_w_id"), count_of(line, "quantity")};
    }
    return order;
}

static void parse_transaction(json_t *input, struct transaction *transaction)
{
    const char *key = json_string_value(json_object_get(input, "type"));
    for (enum transaction_type type = 0; type <= TRANSACTION_STOCK_LEVEL; type++)
        if (strcmp(key, tpcc_rules[type].key) == 0)
            transaction->type = type;
    transaction->w_id = count_of(input, "w_id");
    switch (transaction->type) {
    case TRANSACTION_NEW_ORDER:
        transaction->input.new_order = parse_order(input);
        break;
    case TRANSACTION_PAYMENT:
        transaction->input.payment = (struct payment_input){
            count_of(input, "d_id"), parse_customer(input), count_of(input, "amount")};
        break;
    case TRANSACTION_ORDER_STATUS:
        transaction->input.order_status = parse_customer(input);
        break;
    case TRANSACTION_DELIVERY:
        transaction->input.delivery.carrier_id = count_of(input, "carrier_id");
        break;
    case TRANSACTION_STOCK_LEVEL:
        transaction->input.stock_level =
            (struct stock_level_input){count_of(input, "d_id"), count_of(input, "threshold")};
        break;
    }
}

static json_t *show_address(const struct address *address)
{
    return json_pack("[sssss]", address->street_1, address->street_2, address->city, address->state,
                     address->zip);
}

static json_t *show_account(const struct customer_account *account)
{
    return json_pack("[isssI]", account->c_id, account->c_first, account->c_middle, account->c_last,
                     (json_int_t)account->c_balance_cents);
}

static json_t *show_new_order(const struct transaction *transaction, bool rolled_back)
{
    const struct new_order_output *output = &transaction->output.new_order;
    json_t *shown = json_pack("{si ss ss}", "o_id", output->o_id, "c_last", output->c_last,
                              "c_credit", output->c_credit);
    if (rolled_back)
        return shown;
    json_t *lines = json_array();
    for (size_t i = 0; i < transaction->input.new_order.line_count; i++) {
        const struct priced_item *line = &output->lines[i];
        json_array_append_new(lines, json_pack("[si s# ii]", line->i_name, line->s_quantity,
                                               &line->brand_generic, 1, line->i_price_cents,
                                               line->ol_amount_cents));
    }
    json_object_update_new(
        shown, json_pack("{sI si si si sI so}", "o_entry_d", (json_int_t)output->o_entry_d,
                         "c_discount", output->c_discount, "w_tax", output->w_tax, "d_tax",
                         output->d_tax, "total", (json_int_t)output->total_cents, "lines", lines));
    return shown;
}

static json_t *show_payment(const struct payment_output *output)
{
    return json_pack("{so so so so ss sI ss sI si ss sI}", "warehouse",
                     show_address(&output->warehouse), "district", show_address(&output->district),
                     "customer", show_account(&output->customer), "address",
                     show_address(&output->customer_address), "c_phone", output->c_phone, "c_since",
                     (json_int_t)output->c_since, "c_credit", output->c_credit, "c_credit_lim",
                     (json_int_t)output->c_credit_lim_cents, "c_discount", output->c_discount,
                     "c_data", output->c_data, "h_date", (json_int_t)output->h_date);
}

static json_t *show_order_status(const struct order_status_output *output)
{
    json_t *lines = json_array();
    for (size_t i = 0; i < output->line_count; i++) {
        const struct order_line *line = &output->lines[i];
        json_array_append_new(lines, json_pack("[iiiiI]", line->item.i_id, line->item.supply_w_id,
                                               line->item.quantity, line->ol_amount_cents,
                                               (json_int_t)line->ol_delivery_d));
    }
    return json_pack("{so si sI si so}", "customer", show_account(&output->customer), "o_id",
                     output->o_id, "o_entry_d", (json_int_t)output->o_entry_d, "o_carrier_id",
                     output->o_carrier_id, "lines", lines);
}

static json_t *show_delivery(const struct delivery_output *output)
{
    json_t *o_ids = json_array();
    for (size_t i = 0; i < TPCC_DISTRICTS; i++)
        json_array_append_new(o_ids, json_integer(output->o_ids[i]));
    return json_pack("{so}", "o_ids", o_ids);
}

static json_t *show_output(const struct transaction *transaction, bool rolled_back)
{
    switch (transaction->type) {
    case TRANSACTION_NEW_ORDER:
        return show_new_order(transaction, rolled_back);
    case TRANSACTION_PAYMENT:
        return show_payment(&transaction->output.payment);
    case TRANSACTION_ORDER_STATUS:
        return show_order_status(&transaction->output.order_status);
    case TRANSACTION_DELIVERY:
        return show_delivery(&transaction->output.delivery);
    case TRANSACTION_STOCK_LEVEL:
        break;
    }
    return json_pack("{si}", "low_stock", transaction->output.stock_level.low_stock);
}

static void answer(struct db *db, const struct transact_job *job, json_t *input)
{
    static const char *const names[] = {
        [ATTEMPT_COMMITTED] = "committed", [ATTEMPT_ROLLED_BACK] = "rolled_back",
        [ATTEMPT_CONFLICT] = "conflict",   [ATTEMPT_FAILED] = "failed",
        [ATTEMPT_FATAL] = "fatal",         [ATTEMPT_LOST] = "lost",
        [ATTEMPT_UNKNOWN] = "unknown",     [ATTEMPT_DEADLINE] = "deadline",
    };
    struct transaction transaction = {0};
    struct db_error error;
    parse_transaction(input, &transaction);
    enum attempt_outcome outcome = attempt_transaction(db, &job->workload, &transaction,
                                                       clock_now_ns() + job->timeout_ns, &error);
    json_t *shown =
        outcome == ATTEMPT_COMMITTED || outcome == ATTEMPT_ROLLED_BACK
            ? show_output(&transaction, outcome == ATTEMPT_ROLLED_BACK)
            : json_pack("{ss ss}", "sqlstate", error.sqlstate, "error", error.error.message);
    json_object_set_new(shown, "outcome", json_string(names[outcome]));
    json_dumpf(shown, stdout, 0);
    puts("");
    fflush(stdout);
    json_decref(shown);
}

static void run_job(void *context)
{
    struct transact_job *job = context;
    struct db_error error;
    int64_t deadline_ns = clock_now_ns() + SETUP_TIMEOUT_NS;
    struct db *db = db_connect(&job->database, 0, deadline_ns, &error);
    job->succeeded = db &&
                     (job->workload.sql != PB__SQL_MODE__PROCEDURES ||
                      procedures_install(db, &(bool){false}, deadline_ns, &error)) &&
                     attempt_prepare(db, &job->workload, deadline_ns, &error);
    fprintf(stderr, "%s\n", job->succeeded ? "ready" : error.error.message);
    for (json_t *input;
         job->succeeded && (input = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL));) {
        answer(db, job, input);
        json_decref(input);
    }
    db_close(db);
    sem_post(&job->done);
}

int main(int argc, char **argv)
{
    if (argc != 7)
        return 2;
    struct transact_job job = {.database = PB__DATABASE__INIT, .workload = PB__WORKLOAD__INIT};
    job.database.n_endpoints = 1;
    job.database.endpoints = &argv[1];
    job.database.schema = argv[2];
    job.workload.sql = (Pb__SqlMode)strtol(argv[3], NULL, 10);
    job.workload.isolation = (Pb__Isolation)strtol(argv[4], NULL, 10);
    job.database.no_prepare = strcmp(argv[5], "no-prepare") == 0;
    job.timeout_ns = strtol(argv[6], NULL, 10) * NS_PER_MS;
    sem_init(&job.done, 0, 0);

    struct error error;
    struct loop *loop = loop_start("transact", &error);
    if (!loop)
        return 1;
    loop_spawn(loop, run_job, &job);
    sem_wait(&job.done);
    loop_stop(loop);
    offload_close();
    return !job.succeeded;
}
