// Which of the controller's variables go to the agents.
#include "controller/fleet/database.h"
#include "tests/unit/testing.h"

#include <libpq-fe.h>

static bool is_sent(const char *name)
{
    struct arena arena = {0};
    assert_int_equal(setenv(name, "1", true), 0);
    const Pb__Database *database =
        database_message(&(struct database_settings){0}, &arena, &(struct error){0});
    assert_int_equal(unsetenv(name), 0);
    bool is_found = false;
    for (size_t i = 0; i < database->n_environment; i++)
        is_found |= strcmp(database->environment[i]->name, name) == 0;
    arena_clear(&arena);
    return is_found;
}

TEST(every_variable_of_libpq_is_sent_and_no_other)
{
    PQconninfoOption *options = PQconndefaults();
    size_t count = 0;
    for (const PQconninfoOption *option = options; option->keyword; option++)
        if (option->envvar && ++count && !is_sent(option->envvar))
            fail_msg("%s is not sent", option->envvar);
    PQconninfoFree(options);
    assert_true(count > 20);
    assert_false(is_sent("PGBACKREST_REPO1_S3_KEY_SECRET"));
    assert_false(is_sent("PGHOSTILE"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_variable_of_libpq_is_sent_and_no_other)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
