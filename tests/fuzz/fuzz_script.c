// Any bytes are refused with a position, or give a script that runs to its end or to an error.
#include "common/script/client.h"
#include "tests/fuzz/fuzzer.h"

#include <assert.h>
#include <string.h>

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
    Pb__ScriptSettings settings = PB__SCRIPT_SETTINGS__INIT;
    settings.n_scripts = 1;
    settings.scripts = &list;
    settings.protocol = (Pb__QueryProtocol)(size % 3);
    struct error error;
    struct script_set *set = script_set_parse(&settings, &error);
    if (!set) {
        assert(!strncmp(error.message, "f:", 2));
        return 0;
    }
    struct arena arena = {0};
    script_set_warnings(set, false, &arena);
    arena_clear(&arena);
    struct script_seeds seeds;
    script_seeds_init(&seeds, set, 1, 1, 0, 1);
    struct script_client *client = script_client_new(set, &seeds, 0);
    run_once(client);
    run_once(client);
    script_client_free(client);
    script_seeds_fini(&seeds);
    script_set_free(set);
    return 0;
}
