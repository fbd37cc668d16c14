#include "agent/db/classify.h"
#include "tests/unit/testing.h"

#include <string.h>
#include <sys/resource.h>

TEST(a_login_without_descriptors_points_to_ulimit)
{
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max}), 0);
    PGconn *pg = PQconnectStart("host=/nonexistent user=x dbname=x");
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);

    struct db_error error;
    classify_refusal(&error, PQerrorMessage(pg), LOGIN_UNREACHED);
    PQfinish(pg);
    assert_non_null(strstr(error.error.message, "ulimit -n"));
    assert_int_equal(error.kind, DB_LOST);
}

TEST(a_full_server_is_told_from_reserved_slots)
{
    struct db_error error;
    classify_refusal(&error, "FATAL:  53300: sorry, too many clients already\n", LOGIN_TURNED_AWAY);
    assert_non_null(strstr(error.error.message, "raise the server's max_connections"));
    classify_refusal(&error,
                     "FATAL:  53300: remaining connection slots are reserved for roles with the "
                     "SUPERUSER attribute\n",
                     LOGIN_TURNED_AWAY);
    assert_non_null(strstr(error.error.message, "reserve fewer"));
    assert_int_equal(error.kind, DB_LOST);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_login_without_descriptors_points_to_ulimit),
        cmocka_unit_test(a_full_server_is_told_from_reserved_slots),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
