// The orderstorm program: finds the command, parses its options and runs it.
#include "common/base/interrupt.h"
#include "common/base/log.h"
#include "common/base/parse.h"
#include "common/base/process.h"
#include "controller/commands/command.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const struct command *const commands[] = {
    &demo_command,   &load_command,  &run_command,    &pgbench_command,
    &check_command,  &drop_command,  &report_command, &compare_command,
    &search_command, &study_command, &trend_command,  &capture_command,
    &keygen_command, NULL,
};

static void print_overview(FILE *out)
{
    fputs("Usage: orderstorm COMMAND [OPTIONS]\n\n"
          "Drives PostgreSQL with a workload derived from TPC-C or with pgbench scripts,\n"
          "from as many client machines as it takes, and reports one merged result.\n\n"
          "Commands:\n",
          out);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(out, "  %-9s%s\n", usage_word(&(*command)->usage), (*command)->usage.summary);
    fputs("\nGeneral:\n"
          "  -h, --help     print this help; \"orderstorm COMMAND --help\" lists the options\n"
          "      --version  print the version\n\n"
          "Exit status:\n"
          "  0    finished, and the figures can be trusted\n"
          "  1    failed with an error\n"
          "  2    wrong usage\n"
          "  3    finished, but the verdict, a check or a --require rule failed\n"
          "  130  interrupted\n\n"
          "Examples:\n"
          "  orderstorm demo\n"
          "  orderstorm load --db postgres://bench@db1/tpcc -w 100\n"
          "  orderstorm run --db postgres://bench@db1/tpcc --warmup 1m --duration 10m\n"
          "  orderstorm pgbench -c 64 -T 600 -M prepared -f buy.sql mydb\n",
          out);
}

static const struct command *find_command(const char *word)
{
    struct suggestion suggestion = {.typed = word};
    for (const struct command *const *command = commands; *command; command++) {
        if (strcmp(word, usage_word(&(*command)->usage)) == 0)
            return *command;
        suggestion_offer(&suggestion, usage_word(&(*command)->usage));
    }
    // The rest might be a connection string.
    int shown = (int)strcspn(word, "=:@ ");
    if (suggestion.best)
        log_error("unknown command \"%.*s\"; did you mean \"%s\"?", shown, word, suggestion.best);
    else if (word[0] == '-')
        log_error("a command must come before %.*s; see \"orderstorm --help\"", shown, word);
    else
        log_error("unknown command \"%.*s\"; see \"orderstorm --help\"", shown, word);
    return NULL;
}

static enum exit_status execute(const struct command *command, bool is_linked, int argc,
                                char **argv)
{
    const struct usage *relatives[ARRAY_LENGTH(commands)] = {0};
    for (size_t i = 0, count = 0; commands[i] && !command->usage.is_foreign; i++) {
        if (!commands[i]->usage.is_foreign)
            relatives[count++] = &commands[i]->usage;
    }
    struct usage usage = command->usage;
    usage.relatives = relatives;
    usage.is_linked = is_linked;

    void *settings = memory_new(1, command->settings_bytes);
    struct invocation invocation;
    struct error error = {0};
    enum exit_status status = STATUS_DONE;
    if (!options_parse(&invocation, &usage, settings, argc, argv, &error))
        status = is_linked ? STATUS_FAILED : STATUS_USAGE;
    else if (invocation.wants_help)
        options_print_help(&usage, stdout);
    else
        status = command->execute(&invocation, &error);
    if (status != STATUS_DONE && error.message[0])
        log_error("%s", error.message);
    invocation_fini(&invocation);
    free(settings);
    return status == STATUS_FAILED && interrupt_requested() ? STATUS_INTERRUPTED : status;
}

static enum exit_status dispatch(int argc, char **argv)
{
    if (argc > 0 && strcmp(basename(argv[0]), "pgbench") == 0) {
        log_set_program("pgbench");
        log_be_quiet();
        return execute(&pgbench_command, true, argc - 1, argv + 1);
    }
    if (argc < 2) {
        print_overview(stderr);
        return STATUS_USAGE;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("orderstorm " ORDERSTORM_VERSION);
        return STATUS_DONE;
    }
    bool wants_help = strcmp(argv[1], "help") == 0 || strcmp(argv[1], "--help") == 0 ||
                      strcmp(argv[1], "-h") == 0;
    if (wants_help && argc == 2) {
        print_overview(stdout);
        return STATUS_DONE;
    }
    const struct command *command = find_command(argv[wants_help ? 2 : 1]);
    if (!command)
        return STATUS_USAGE;
    if (!wants_help)
        return execute(command, false, argc - 2, argv + 2);
    options_print_help(&command->usage, stdout);
    return STATUS_DONE;
}

int main(int argc, char **argv)
{
    process_fill_standard_streams();
    interrupt_watch();
    enum exit_status status = dispatch(argc, argv);
    if (fflush(stdout) != 0 && errno != EPIPE && status == STATUS_DONE) {
        log_error("cannot write to standard output: %s", strerror(errno));
        return STATUS_FAILED;
    }
    return (int)status;
}
