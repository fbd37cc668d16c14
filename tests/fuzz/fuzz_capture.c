// Any bytes as a server's log give statements that cannot become meta-commands, or nothing.
#include "controller/capture/capture.h"
#include "tests/fuzz/fuzzer.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *file = fopen("server.log", "wb");
    // Most inputs get a valid prefix on each line, or the fuzzer would seldom reach a statement.
    bool is_raw = size > 0 && data[0] < 3;
    for (size_t i = is_raw; i < size; i++) {
        if (!is_raw && (i == 0 || data[i - 1] == '\n'))
            fprintf(file, "2024-03-09 14:05:00.000 UTC [1] a@b %s",
                    data[i] == '$'   ? "DETAIL:  parameters: "
                    : data[i] == '!' ? "ERROR:  "
                                     : "LOG:  statement: ");
        fputc(data[i], file);
    }
    fputc('\n', file);
    fclose(file);
    struct capture capture = {0};
    struct log_reader reader = {"%m [%p] %q%u@%d ", capture_take_entry, .context = &capture};
    log_reader_read(&reader, "server.log", is_raw ? data[0] : LOG_STDERR, &(struct error){0});
    capture_end_sessions(&capture);
    capture_choose_scripts(&capture);
    assert(capture.kept.statements <= capture.statements);
    for (size_t i = 0; i < capture.script_count; i++)
        for (uint32_t step = 0; step < capture.shapes[i]->step_count; step++)
            for (uint32_t form = 0; form < capture.shapes[i]->steps[step].form_count; form++)
                assert(!strpbrk(capture.shapes[i]->steps[step].forms[form]->wording, "\\\n"));
    capture_fini(&capture);
    return 0;
}
