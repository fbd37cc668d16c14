// Any bytes are refused with a position, or give a script that runs to its end or to an error.
#include "common/script/client.h"
#include "common/script/passwords.h"
#include "tests/fuzz/fuzzer.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

// Three rows of the columns k and v, one with a NULL.
static const char values[] = "1\0it's\0"
                             "2.5\0\xff\0"
                             "x\0";

static void run_once(struct script_client *client)
{
    struct script_step step;
    struct error error;
    script_client_begin(client, 0);
    while (script_client_step(client, &step, &error) < SCRIPT_STEP_END)
        if (step.kind == SCRIPT_STEP_SQL && step.command->store)
            assert(script_client_store(client, "a", step.sql, strnlen(step.sql, 20), &error));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Pb__Script script = PB__SCRIPT__INIT, *list = &script;
    script.origin = "f";
    script.text = (ProtobufCBinaryData){size, (uint8_t *)data};
    free(script_text_without_passwords(&script));
    Pb__ScriptSettings settings = PB__SCRIPT_SETTINGS__INIT;
    settings.n_scripts = 1;
    settings.scripts = &list;
    settings.protocol = (Pb__QueryProtocol)(size % 3);
    Pb__DataSet data_set = PB__DATA_SET__INIT, *data_sets = &data_set;
    data_set.name = "d";
    data_set.n_columns = 2;
    data_set.columns = (char *[]){"k", "v"};
    settings.n_data = 1;
    settings.data = &data_sets;
    struct error error;
    struct script_set *set = script_set_parse(&settings, &error);
    if (!set) {
        assert(!strncmp(error.message, "f:", 2) || strstr(error.message, "letter case counts"));
        return 0;
    }
    struct arena arena = {0};
    script_set_warnings(set, false, &arena);
    arena_clear(&arena);
    struct script_seeds seeds;
    script_seeds_init(&seeds, set, 1, 1, 0, 1);
    struct data_rows rows = {values, sizeof values, .columns = 2};
    assert(data_rows_index(&rows));
    seeds.data = memory_new(1, sizeof *seeds.data + sizeof *seeds.data->sources);
    seeds.data->clients = seeds.data->fleet_clients = seeds.data->count = 1;
    seeds.data->sources[0].rows = &rows;
    struct script_client *client = script_client_new(set, &seeds, 0);
    run_once(client);
    script_client_reserve(client, (uint32_t[]){1});
    run_once(client);
    script_client_free(client);
    free(seeds.data);
    free(rows.offsets);
    script_seeds_fini(&seeds);
    script_set_free(set);
    return 0;
}
