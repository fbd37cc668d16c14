#include "common/base/memory.h"
#include "common/base/sqlstate.h"
#include "tests/unit/testing.h"

#include <string.h>

TEST(each_code_has_its_meaning)
{
    static const struct {
        const char *code;
        enum sqlstate_action action, action_at_login;
        bool may_pass, comes_with_outage;
    } cases[] = {
        {"", SQLSTATE_RECONNECT, SQLSTATE_RECONNECT, false, true},
        {"08006", SQLSTATE_RECONNECT, SQLSTATE_RECONNECT, false, true},
        {"0A000", SQLSTATE_STOP, SQLSTATE_STOP, false, false},
        {"22023", SQLSTATE_FAIL, SQLSTATE_STOP, false, false},
        {"23505", SQLSTATE_FAIL, SQLSTATE_RECONNECT, false, false},
        {"25006", SQLSTATE_RECONNECT, SQLSTATE_RECONNECT, false, true},
        {"28P01", SQLSTATE_STOP, SQLSTATE_STOP, false, false},
        {"3D000", SQLSTATE_STOP, SQLSTATE_STOP, false, false},
        {"40001", SQLSTATE_RETRY, SQLSTATE_RECONNECT, false, true},
        {"40002", SQLSTATE_FAIL, SQLSTATE_RECONNECT, false, false},
        {"40003", SQLSTATE_RECONNECT, SQLSTATE_RECONNECT, false, false},
        {"40P01", SQLSTATE_RETRY, SQLSTATE_RECONNECT, false, true},
        {"42501", SQLSTATE_STOP, SQLSTATE_STOP, false, false},
        {"42704", SQLSTATE_STOP, SQLSTATE_STOP, false, false},
        {"53100", SQLSTATE_FAIL, SQLSTATE_RECONNECT, true, false},
        {"53300", SQLSTATE_FAIL, SQLSTATE_RECONNECT, true, true},
        {"55P03", SQLSTATE_FAIL, SQLSTATE_RECONNECT, true, false},
        {"57014", SQLSTATE_FAIL, SQLSTATE_RECONNECT, true, false},
        {"57P01", SQLSTATE_RECONNECT, SQLSTATE_RECONNECT, true, true},
        {"57P03", SQLSTATE_RECONNECT, SQLSTATE_RECONNECT, true, true},
        {"other", SQLSTATE_FAIL, SQLSTATE_RECONNECT, false, false},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct sqlstate_meaning meaning = sqlstate_meaning(cases[i].code);
        assert_int_equal(meaning.action, cases[i].action);
        assert_int_equal(meaning.may_pass, cases[i].may_pass);
        assert_int_equal(meaning.comes_with_outage, cases[i].comes_with_outage);
        assert_int_equal(sqlstate_meaning_at_login(cases[i].code).action, cases[i].action_at_login);
    }
}

TEST(a_remedy_fits_the_phase)
{
    assert_non_null(strstr(sqlstate_meaning("26000").remedy, "--no-prepare"));
    assert_non_null(strstr(sqlstate_meaning("42P05").remedy, "--no-prepare"));
    assert_non_null(strstr(sqlstate_meaning_at_login("53300").remedy, "max_connections"));
    assert_non_null(strstr(sqlstate_meaning_at_login("42704").remedy, "PGOPTIONS"));
    assert_null(sqlstate_meaning("42704").remedy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_code_has_its_meaning),
        cmocka_unit_test(a_remedy_fits_the_phase),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
