#include "agent/db/binary.h"
#include "common/base/random.h"
#include "tests/unit/testing.h"

static struct datum encode(struct db_value value, char *field)
{
    char *end = binary_put_field(field, &value);
    assert_true((size_t)(end - field) <= binary_field_bound(&value));
    return (struct datum){binary_oid(value.type), field + FIELD_LENGTH_BYTES,
                          (size_t)(end - field) - FIELD_LENGTH_BYTES};
}

TEST(money_survives_the_binary_form_exactly)
{
    struct random random = {1};
    for (unsigned i = 0; i < 100000; i++) {
        int64_t units = (int64_t)random_next(&random) >> (1 + i % 63), read = 0;
        uint8_t scale = i % 2 ? 2 : 4;
        char field[64];
        assert_true(binary_read_scaled(encode(db_numeric(units, scale), field), scale, &read));
        assert_int_equal(read, units);
    }
}

TEST(the_form_is_postgresqls_and_a_cut_one_is_refused)
{
    // Three base-10000 digits, weight 1, negative, two decimals: -12345.67.
    static const unsigned char expected[] = {0, 3, 0, 1,    0x40, 0,    0,
                                             2, 0, 1, 0x09, 0x29, 0x1a, 0x2c};
    struct datum datum = {OID_NUMERIC, (const char *)expected, sizeof expected};
    int64_t cents = 0;
    assert_true(binary_read_scaled(datum, 2, &cents));
    assert_int_equal(cents, -1234567);
    while (datum.length-- > 0)
        assert_false(binary_read_scaled(datum, 2, &cents));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(money_survives_the_binary_form_exactly),
        cmocka_unit_test(the_form_is_postgresqls_and_a_cut_one_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
