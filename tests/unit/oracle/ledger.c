#include "tests/unit/oracle/ledger.h"

#include "common/base/text.h"
#include "tests/unit/testing.h"

enum {
    PRINTED_FAULTS = 3 // for each scenario and promise
};

void ledger_begin(struct ledger *ledger, const struct scenario *scenario)
{
    ledger->scenario = scenario;
    ledger->has_printed_scenario = false;
    memset(ledger->faults_of_scenario, 0, sizeof ledger->faults_of_scenario);
}

void ledger_fault(struct ledger *ledger, enum promise promise, const char *format, ...)
{
    ledger->faults[promise]++;
    if (ledger->faults_of_scenario[promise]++ >= PRINTED_FAULTS)
        return;
    if (!ledger->has_printed_scenario)
        scenario_print(ledger->scenario, stderr);
    ledger->has_printed_scenario = true;
    struct text fault = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_arguments(&fault, format, arguments);
    va_end(arguments);
    fprintf(stderr, "  FAULT: %s\n", fault.bytes);
    free(fault.bytes);
}

static size_t find_kind(const struct ledger *ledger, const char *kind)
{
    size_t at = 0;
    while (at < ledger->kind_count && strcmp(ledger->kinds[at].name, kind) != 0)
        at++;
    return at;
}

bool ledger_note(struct ledger *ledger, const char *kind, bool is_so)
{
    if (!is_so)
        return false;
    size_t at = find_kind(ledger, kind);
    assert_true(at < MOST_KINDS);
    if (at == ledger->kind_count)
        ledger->kinds[ledger->kind_count++].name = kind;
    ledger->kinds[at].count++;
    return true;
}

uint64_t ledger_count(const struct ledger *ledger, const char *kind)
{
    size_t at = find_kind(ledger, kind);
    return at < ledger->kind_count ? ledger->kinds[at].count : 0;
}
