"""The five transactions as the standard words them, one row at a time, in Python.

The model shares nothing with the product's SQL. It reads the rows that it needs from a database
that nobody changes, and keeps its own changes in memory."""
import copy
import datetime
import math
from decimal import ROUND_HALF_UP, Decimal

KEYS = {
    "warehouse": ("w_id",),
    "district": ("d_w_id", "d_id"),
    "customer": ("c_w_id", "c_d_id", "c_id"),
    "oorder": ("o_w_id", "o_d_id", "o_id"),
    "new_order": ("no_w_id", "no_d_id", "no_o_id"),
    "order_line": ("ol_w_id", "ol_d_id", "ol_o_id", "ol_number"),
    "item": ("i_id",),
    "stock": ("s_w_id", "s_i_id"),
}
NOW = "now"  # stands for any time during the test


def key_of(table, row):
    return tuple(row[column] for column in KEYS[table])


def fetch(cursor, statement, parameters=None):
    """Rows as dictionaries, with the floating-point money of other tools rounded to cents."""
    cursor.execute(statement, parameters)
    columns = [column.name for column in cursor.description]
    return [{column: Decimal(f"{value:.2f}") if isinstance(value, float) else value
             for column, value in zip(columns, row)} for row in cursor.fetchall()]


def cents(amount):
    return int(amount * 100)


def rate(fraction):
    return int(fraction * 10000)


def date(moment):
    if moment in (None, NOW):
        return moment or 0
    return (moment - datetime.datetime(1970, 1, 1)) // datetime.timedelta(microseconds=1)


def address(row, prefix):
    return [row[f"{prefix}_{part}"] for part in ("street_1", "street_2", "city", "state", "zip")]


def account(customer):
    return [customer["c_id"], customer["c_first"], customer["c_middle"], customer["c_last"],
            cents(customer["c_balance"])]


class Model:
    def __init__(self, cursor):
        """`cursor` finds the tables on its search path."""
        self.cursor = cursor
        self.changed = {table: {} for table in KEYS}  # None marks a deleted row
        self.history = []

    def select(self, table, **wanted):
        """In the order of the key."""
        condition = " AND ".join(f"{column} = %s" for column in wanted)
        stored = fetch(self.cursor, f"SELECT * FROM {table} WHERE {condition}",
                       list(wanted.values()))
        rows = {key_of(table, row): row for row in stored} | self.changed[table]
        found = {key: row for key, row in rows.items() if row and wanted.items() <= row.items()}
        return [dict(found[key]) for key in sorted(found)]

    def get(self, table, *key):
        (row,) = self.select(table, **dict(zip(KEYS[table], key)))
        return row

    def put(self, table, row):
        self.changed[table][key_of(table, row)] = row

    def run(self, transaction):
        arguments = dict(transaction)
        return {"outcome": "committed", **getattr(self, arguments.pop("type"))(**arguments)}

    def new_order(self, w_id, d_id, c_id, lines):
        before = {table: copy.copy(rows) for table, rows in self.changed.items()}
        w_tax = self.get("warehouse", w_id)["w_tax"]
        district = self.get("district", w_id, d_id)
        customer = self.get("customer", w_id, d_id, c_id)
        o_id = district["d_next_o_id"]
        self.put("district", {**district, "d_next_o_id": o_id + 1})
        self.put("new_order", {"no_w_id": w_id, "no_d_id": d_id, "no_o_id": o_id})
        self.put("oorder", {
            "o_w_id": w_id, "o_d_id": d_id, "o_id": o_id, "o_c_id": c_id, "o_entry_d": NOW,
            "o_carrier_id": None, "o_ol_cnt": len(lines),
            "o_all_local": int(all(line["supply_w_id"] == w_id for line in lines))})
        output = {"o_id": o_id, "c_last": customer["c_last"], "c_credit": customer["c_credit"]}
        shown = []
        for number, line in enumerate(lines, 1):
            if not self.select("item", i_id=line["i_id"]):
                self.changed = before
                return {**output, "outcome": "rolled_back"}
            shown.append(self.add_line(w_id, d_id, o_id, number, **line))
        total = (sum(line[-1] for line in shown) * (1 - customer["c_discount"])
                 * (1 + w_tax + district["d_tax"]))
        return {**output, "o_entry_d": NOW, "c_discount": rate(customer["c_discount"]),
                "w_tax": rate(w_tax), "d_tax": rate(district["d_tax"]), "lines": shown,
                "total": int(total.to_integral_value(ROUND_HALF_UP))}

    def add_line(self, w_id, d_id, o_id, number, i_id, supply_w_id, quantity):
        item = self.get("item", i_id)
        stock = self.get("stock", supply_w_id, i_id)
        if stock["s_quantity"] >= quantity + 10:
            stock["s_quantity"] -= quantity
        else:
            stock["s_quantity"] += 91 - quantity
        stock["s_ytd"] += quantity
        stock["s_order_cnt"] += 1
        stock["s_remote_cnt"] += supply_w_id != w_id
        self.put("stock", stock)
        amount = quantity * item["i_price"]
        self.put("order_line", {
            "ol_w_id": w_id, "ol_d_id": d_id, "ol_o_id": o_id, "ol_number": number, "ol_i_id": i_id,
            "ol_supply_w_id": supply_w_id, "ol_delivery_d": None, "ol_quantity": quantity,
            "ol_amount": amount, "ol_dist_info": stock[f"s_dist_{d_id:02}"]})
        brand = "B" if "ORIGINAL" in item["i_data"] and "ORIGINAL" in stock["s_data"] else "G"
        return [item["i_name"], stock["s_quantity"], brand, cents(item["i_price"]), cents(amount)]

    def customer(self, c_w_id, c_d_id, c_id=None, c_last=None):
        if c_id:
            return self.get("customer", c_w_id, c_d_id, c_id)
        namesakes = self.select("customer", c_w_id=c_w_id, c_d_id=c_d_id, c_last=c_last)
        namesakes.sort(key=lambda customer: customer["c_first"])
        return namesakes[math.ceil(len(namesakes) / 2) - 1]

    def payment(self, w_id, d_id, amount, **choice):
        amount = Decimal(amount) / 100
        warehouse = self.get("warehouse", w_id)
        district = self.get("district", w_id, d_id)
        customer = self.customer(**choice)
        self.put("warehouse", {**warehouse, "w_ytd": warehouse["w_ytd"] + amount})
        self.put("district", {**district, "d_ytd": district["d_ytd"] + amount})
        customer["c_balance"] -= amount
        customer["c_ytd_payment"] += amount
        customer["c_payment_cnt"] += 1
        c_w_id, c_d_id, c_id = key_of("customer", customer)
        if customer["c_credit"] == "BC":
            note = f"{c_id} {c_d_id} {c_w_id} {d_id} {w_id} {amount:.2f} "
            customer["c_data"] = (note + customer["c_data"])[:500]
        self.put("customer", customer)
        self.history.append({
            "h_c_w_id": c_w_id, "h_c_d_id": c_d_id, "h_c_id": c_id, "h_w_id": w_id, "h_d_id": d_id,
            "h_date": NOW, "h_amount": amount,
            "h_data": warehouse["w_name"] + "    " + district["d_name"]})
        return {"warehouse": address(warehouse, "w"), "district": address(district, "d"),
                "customer": account(customer), "address": address(customer, "c"),
                "c_phone": customer["c_phone"], "c_since": date(customer["c_since"]),
                "c_credit": customer["c_credit"], "c_credit_lim": cents(customer["c_credit_lim"]),
                "c_discount": rate(customer["c_discount"]), "h_date": NOW,
                "c_data": customer["c_data"][:200] if customer["c_credit"] == "BC" else ""}

    def order_status(self, w_id, c_d_id, **choice):
        customer = self.customer(c_d_id=c_d_id, **choice)
        order = self.select("oorder", o_w_id=w_id, o_d_id=c_d_id, o_c_id=customer["c_id"])[-1]
        lines = self.select("order_line", ol_w_id=w_id, ol_d_id=c_d_id, ol_o_id=order["o_id"])
        return {"customer": account(customer), "o_id": order["o_id"],
                "o_entry_d": date(order["o_entry_d"]), "o_carrier_id": order["o_carrier_id"] or 0,
                "lines": [[line["ol_i_id"], line["ol_supply_w_id"], line["ol_quantity"],
                           cents(line["ol_amount"]), date(line["ol_delivery_d"])]
                          for line in lines]}

    def delivery(self, w_id, carrier_id):
        return {"o_ids": [self.deliver(w_id, d_id, carrier_id) for d_id in range(1, 11)]}

    def deliver(self, w_id, d_id, carrier_id):
        waiting = self.select("new_order", no_w_id=w_id, no_d_id=d_id)
        if not waiting:
            return 0
        o_id = waiting[0]["no_o_id"]
        self.changed["new_order"][w_id, d_id, o_id] = None
        order = self.get("oorder", w_id, d_id, o_id)
        self.put("oorder", {**order, "o_carrier_id": carrier_id})
        customer = self.get("customer", w_id, d_id, order["o_c_id"])
        for line in self.select("order_line", ol_w_id=w_id, ol_d_id=d_id, ol_o_id=o_id):
            self.put("order_line", {**line, "ol_delivery_d": NOW})
            customer["c_balance"] += line["ol_amount"]
        customer["c_delivery_cnt"] += 1
        self.put("customer", customer)
        return o_id

    def stock_level(self, w_id, d_id, threshold):
        next_o_id = self.get("district", w_id, d_id)["d_next_o_id"]
        items = {line["ol_i_id"] for o_id in range(next_o_id - 20, next_o_id)
                 for line in self.select("order_line", ol_w_id=w_id, ol_d_id=d_id, ol_o_id=o_id)}
        return {"low_stock": sum(self.get("stock", w_id, i_id)["s_quantity"] < threshold
                                 for i_id in items)}
