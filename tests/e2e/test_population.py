"""The initial rows, against clause 4.3.3.1."""
import pytest

SYLLABLES = "BAR OUGHT ABLE PRI PRES ESE ANTI CALLY ATION EING".split()
ADDRESSES = [(table, f"{table[0]}_{part}") for table in ("warehouse", "district", "customer")
             for part in ("street_1", "street_2", "city")]


def last_name(number):
    return "".join(SYLLABLES[int(digit)] for digit in f"{number:03}")


def test_row_counts(pristine_database):
    counts = {table: pristine_database.value(f"SELECT count(*) FROM {table}") for table in (
        "item", "warehouse", "district", "customer", "history", "oorder", "new_order", "stock",
        "order_line")}

    assert counts == {"item": 100000, "warehouse": 2, "district": 20, "customer": 60000,
                      "history": 60000, "oorder": 60000, "new_order": 18000, "stock": 200000,
                      "order_line": pytest.approx(600000, rel=0.01)}


@pytest.mark.parametrize("table, expression, low, high", [
    ("item", "length(i_name)", 14, 24), ("item", "length(i_data)", 26, 50),
    ("item", "i_im_id", 1, 10000), ("item", "i_price", 1, 100),
    ("stock", "length(s_data)", 26, 50), ("stock", "s_quantity", 10, 100),
    ("customer", "length(c_first)", 8, 16), ("customer", "length(c_data)", 300, 500),
    ("customer", "length(c_city)", 10, 20), ("customer", "c_discount", 0, 0.5),
    ("history", "length(h_data)", 12, 24),
    ("oorder", "o_ol_cnt", 5, 15), ("oorder", "o_carrier_id", 1, 10),
    ("order_line", "ol_i_id", 1, 100000), ("new_order", "no_o_id", 2101, 3000),
])
def test_uniform_values_reach_both_ends(pristine_database, table, expression, low, high):
    ((least, mean, most),) = pristine_database.sql(
        f"SELECT min({expression})::float, avg({expression})::float, max({expression})::float "
        f"FROM {table}")

    assert (least, most) == (low, high)
    assert mean == pytest.approx((low + high) / 2, abs=(high - low) / 100)


@pytest.mark.parametrize("table, rule", [
    *((table, f"{column} ~ '^[0-9A-Za-z]{{10,20}}$'") for table, column in ADDRESSES),
    ("warehouse", "w_ytd = 300000 AND w_tax BETWEEN 0 AND 0.2 AND length(w_name) BETWEEN 6 AND 10"),
    ("district", "d_ytd = 30000 AND d_next_o_id = 3001 AND d_tax BETWEEN 0 AND 0.2"),
    ("customer", "c_zip ~ '^[0-9]{4}11111$' AND c_state ~ '^[A-Za-z]{2}$'"),
    ("customer", "c_phone ~ '^[0-9]{16}$' AND c_middle = 'OE' AND c_credit IN ('GC', 'BC')"),
    ("customer", "(c_credit_lim, c_balance, c_ytd_payment, c_payment_cnt, c_delivery_cnt) "
                 "= (50000, -10, 10, 1, 0)"),
    ("history", "(h_w_id, h_d_id, h_amount) = (h_c_w_id, h_c_d_id, 10)"),
    ("stock", "(s_ytd, s_order_cnt, s_remote_cnt) = (0, 0, 0) AND s_dist_10 ~ '^[A-Za-z]{24}$'"),
    ("oorder", "o_all_local = 1 AND (o_carrier_id IS NULL) = (o_id > 2100)"),
    ("order_line", "ol_quantity = 5 AND ol_supply_w_id = ol_w_id"),
    ("order_line", "CASE WHEN ol_o_id < 2101 THEN ol_amount = 0 AND ol_delivery_d IS NOT NULL "
                   "ELSE ol_amount BETWEEN 0.01 AND 9999.99 AND ol_delivery_d IS NULL END"),
])
def test_every_row_follows_its_rule(pristine_database, table, rule):
    assert pristine_database.value(f"SELECT bool_and({rule}) FROM {table}")


@pytest.mark.parametrize("table, mark", [
    ("item", "i_data LIKE '%ORIGINAL%'"), ("stock", "s_data LIKE '%ORIGINAL%'"),
    ("customer", "c_credit = 'BC'")])
def test_one_row_in_ten_is_marked(pristine_database, table, mark):
    share = pristine_database.value(f"SELECT avg(({mark})::int)::float FROM {table}")

    assert share == pytest.approx(0.1, rel=0.05)


def test_no_random_values_are_reused(pristine_database):
    assert pristine_database.value("SELECT count(DISTINCT s_dist_01) FROM stock") == 200000
    assert pristine_database.value("SELECT count(DISTINCT (o_w_id, o_d_id, o_c_id)) "
                                   "FROM oorder") == 60000
    assert pristine_database.value("SELECT count(*) FROM oorder WHERE o_c_id = o_id") < 100


def test_last_names_count_up_and_then_follow_nurand(pristine_database):
    first = pristine_database.sql("SELECT c_last FROM customer WHERE c_w_id = 2 AND c_d_id = 7 "
                                  "AND c_id <= 1000 ORDER BY c_id")
    assert [name for name, in first] == [last_name(number) for number in range(1000)]

    c_load = pristine_database.value("SELECT c_load FROM orderstorm_load")
    commonest = pristine_database.sql("SELECT c_last FROM customer WHERE c_id > 1000 GROUP BY 1 "
                                      "ORDER BY count(*) DESC LIMIT 3")
    assert {name for name, in commonest} == {last_name((peak + c_load) % 1000)
                                             for peak in (255, 511, 767)}
