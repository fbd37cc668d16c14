"""Chosen transactions, run through the product's code by tests/unit/transactions/transact.c."""
import json
import subprocess

from harness.programs import Process, helper_program

SQL_MODES = ("pipelined", "interactive", "procedures", "standard")
ISOLATIONS = ("repeatable-read", "serializable", "read-committed")
UNUSED_ITEM = 100001


class Terminal:
    """One connection, which makes one attempt at each transaction that it is sent."""

    def __init__(self, dsn, sql, isolation=ISOLATIONS[0], schema="", prepare=True, timeout_s=120):
        self.process = Process(
            helper_program("transact"), dsn, schema, SQL_MODES.index(sql),
            ISOLATIONS.index(isolation), "prepare" if prepare else "no-prepare",
            int(timeout_s * 1000), stdin=subprocess.PIPE)
        self.process.wait_for_stderr("ready\n")

    def send(self, *transactions):
        self.process.popen.stdin.write("\n".join(map(json.dumps, transactions)).encode())
        self.process.popen.stdin.flush()
        return self

    def finish(self):
        """Returns the answer to each."""
        self.process.popen.stdin.close()
        return [json.loads(line) for line in self.process.wait(0).stdout.splitlines()]

    def outcomes(self):
        return [answer["outcome"] for answer in self.finish()]


def line(i_id, quantity=5, supply_w_id=1):
    return {"i_id": i_id, "supply_w_id": supply_w_id, "quantity": quantity}


def new_order(lines=tuple(map(line, range(1, 6))), w_id=1, d_id=1, c_id=1):
    return {"type": "new_order", "w_id": w_id, "d_id": d_id, "c_id": c_id, "lines": lines}


def payment(w_id=1, d_id=1, amount=1234, **customer):
    return {"type": "payment", "w_id": w_id, "d_id": d_id, "amount": amount,
            "c_w_id": w_id, "c_d_id": d_id, **(customer or {"c_id": 1})}


def order_status(w_id=1, d_id=1, **customer):
    return {"type": "order_status", "w_id": w_id, "c_w_id": w_id, "c_d_id": d_id,
            **(customer or {"c_id": 1})}


def delivery(w_id=1, carrier_id=1):
    return {"type": "delivery", "w_id": w_id, "carrier_id": carrier_id}


def stock_level(w_id=1, d_id=1, threshold=15):
    return {"type": "stock_level", "w_id": w_id, "d_id": d_id, "threshold": threshold}
