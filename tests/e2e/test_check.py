"""`check` catches a planted corruption of each kind, and names it."""
import re

import pytest

from harness.accounts import assert_consistent
from harness.programs import orderstorm, run_soundly

DISTRICT = "warehouse 2, district {}"
CORRUPTIONS = {
    "condition 1": ("UPDATE district SET d_ytd = d_ytd + 0.01 WHERE (d_w_id, d_id) = (2, 1)",
                    "warehouse 2:"),
    "condition 2": ("UPDATE district SET d_next_o_id = 3002 WHERE (d_w_id, d_id) = (2, 2)",
                    DISTRICT.format(2)),
    "condition 3": ("DELETE FROM new_order WHERE (no_w_id, no_d_id, no_o_id) = (2, 3, 2500)",
                    DISTRICT.format(3)),
    "condition 4": ("DELETE FROM order_line WHERE (ol_w_id, ol_d_id, ol_o_id, ol_number) "
                    "= (2, 4, 9, 1)", DISTRICT.format(4)),
    "condition 5": ("UPDATE oorder SET o_carrier_id = NULL "
                    "WHERE (o_w_id, o_d_id, o_id) = (2, 5, 7)",
                    DISTRICT.format("5, order 7")),
    "condition 6": ("UPDATE oorder SET o_ol_cnt = o_ol_cnt + 2 * o_id - 3 "
                    "WHERE (o_w_id, o_d_id) = (2, 6) AND o_id < 3", DISTRICT.format("6, order 1")),
    "condition 7": ("UPDATE order_line SET ol_delivery_d = NULL WHERE (ol_w_id, ol_d_id, ol_o_id, "
                    "ol_number) = (2, 7, 9, 1)", DISTRICT.format("7, order 9")),
    "condition 8": ("UPDATE history SET h_amount = 11 "
                    "WHERE (h_c_w_id, h_c_d_id, h_c_id) = (1, 8, 1)",
                    "warehouse 1:"),
    "condition 9": ("UPDATE history SET h_d_id = 10 WHERE (h_c_w_id, h_c_d_id, h_c_id) = (2, 9, 1)",
                    DISTRICT.format(9)),
    "condition 10": ("UPDATE customer SET c_balance = 0, c_ytd_payment = 0 "
                     "WHERE (c_w_id, c_d_id, c_id) = (2, 10, 1)",
                     DISTRICT.format("10, customer 1")),
    "condition 11": ("UPDATE customer SET c_delivery_cnt = 1 "
                     "WHERE (c_w_id, c_d_id, c_id) = (2, 1, 2)",
                     DISTRICT.format(1)),
    "condition 12": ("UPDATE customer SET c_ytd_payment = 9 "
                     "WHERE (c_w_id, c_d_id, c_id) = (2, 2, 3)",
                     DISTRICT.format("2, customer 3")),
    "row counts": ("DELETE FROM item WHERE i_id = 5", "item has 99999 rows"),
    "stock counters": ("UPDATE stock SET s_ytd = 1 WHERE (s_w_id, s_i_id) = (2, 6)",
                       "warehouse 2, item 6"),
    "payment counts": ("UPDATE customer SET c_payment_cnt = 2 "
                       "WHERE (c_w_id, c_d_id, c_id) = (2, 3, 4)",
                       DISTRICT.format("3, customer 4")),
    "delivery counts": ("UPDATE customer SET c_delivery_cnt = 2 * c_id - 11 WHERE (c_w_id, c_d_id) "
                        "= (2, 4) AND c_id IN (5, 6)", DISTRICT.format("4, customer 5")),
    "stock levels": ("UPDATE stock SET s_quantity = 9 WHERE (s_w_id, s_i_id) = (2, 7)",
                     "warehouse 2, item 7"),
    "customer orders": ("UPDATE oorder SET o_c_id = 2 WHERE (o_w_id, o_d_id, o_c_id) = (1, 5, 1)",
                        "warehouse 1, district 5, customer 1: no row in oorder"),
}


def offences_by_rule(database):
    report = orderstorm("check", "--db", database.dsn, "--agents", 2, status=3).stdout
    return dict(re.findall(r"^FAIL  (.+?)  .*\n((?: {8}.*\n)+)", report, re.MULTILINE))


def test_all_corruptions_at_once_are_each_named(loaded_database):
    for corruption, _ in CORRUPTIONS.values():
        loaded_database.sql(corruption)

    offences = offences_by_rule(loaded_database)
    assert set(offences) == set(CORRUPTIONS)
    for rule, (_, keys) in CORRUPTIONS.items():
        assert keys in offences[rule]


@pytest.mark.slow
@pytest.mark.parametrize("rule", CORRUPTIONS)
def test_each_corruption_alone_is_caught(loaded_database, rule):
    corruption, keys = CORRUPTIONS[rule]
    loaded_database.sql(corruption)

    assert keys in offences_by_rule(loaded_database)[rule]


def test_emptied_districts_are_skipped_and_stay_consistent(loaded_database):
    """All but two waiting orders of each district are delivered beforehand."""
    loaded_database.sql("""
        DELETE FROM new_order WHERE no_w_id = 1 AND no_o_id < 2999;
        UPDATE oorder SET o_carrier_id = 1 WHERE o_w_id = 1 AND o_id BETWEEN 2101 AND 2998;
        UPDATE order_line SET ol_delivery_d = now(), ol_amount = 0
            WHERE ol_w_id = 1 AND ol_o_id BETWEEN 2101 AND 2998;
        UPDATE customer SET c_delivery_cnt = 1 FROM oorder WHERE o_id BETWEEN 2101 AND 2998
            AND c_w_id = 1 AND (o_w_id, o_d_id, o_c_id) = (c_w_id, c_d_id, c_id)""")
    result = run_soundly("result", "--db", loaded_database.dsn, "-w", 1, "--mix", "delivery=1",
                         "--wait-scale", 0.02, "--warmup", 0, "--duration", "2s")

    deliveries = result["transactions"]["delivery"]["committed"]
    assert result["inputs"]["deliveries_with_skip"] == deliveries - 2 > 0
    assert loaded_database.value("SELECT count(*) FROM new_order WHERE no_w_id = 1") == 0
    assert_consistent(loaded_database)
