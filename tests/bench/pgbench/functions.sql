-- The baseline's five transactions. They draw their own inputs, so pgbench makes one prepared call
-- with at most two parameters: the least that a libpq client can do. They also do less than the
-- standard asks: nothing is remote, nothing rolls back, and hardly any output comes back.
CREATE SCHEMA baseline;

CREATE FUNCTION baseline.uniform(low integer, high integer) RETURNS integer LANGUAGE sql
RETURN low + trunc(random() * (high - low + 1))::integer;

CREATE FUNCTION baseline.skewed(a integer, low integer, high integer, shift integer)
RETURNS integer LANGUAGE sql
RETURN low + (shift + (baseline.uniform(0, a) | baseline.uniform(low, high))) % (high - low + 1);

CREATE FUNCTION baseline.some_customer(home integer, area integer) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    parts CONSTANT text[] := '[0:9]={BAR,OUGHT,ABLE,PRI,PRES,ESE,ANTI,CALLY,ATION,EING}';
    code integer;
    surname text;
    namesakes integer[];
BEGIN
    IF random() < 0.4 THEN
        RETURN baseline.skewed(1023, 1, 3000, 500);
    END IF;
    code := baseline.skewed(255, 0, 999, current_setting('baseline.c_run')::integer);
    surname := parts[code / 100] || parts[code % 100 / 10] || parts[code % 10];
    namesakes := ARRAY(SELECT c_id FROM customer
                       WHERE (c_w_id, c_d_id, c_last) = (home, area, surname) ORDER BY c_first);
    RETURN namesakes[(cardinality(namesakes) + 1) / 2];
END $$;

CREATE FUNCTION baseline.new_order(home integer, area integer) RETURNS numeric
LANGUAGE plpgsql AS $$
DECLARE
    buyer integer := baseline.skewed(1023, 1, 3000, 500);
    line_count integer := baseline.uniform(5, 15);
    line integer := 0;
    subtotal numeric := 0;
    ticket integer;
    local_tax numeric;
    factor numeric;
    article integer;
    units integer;
    amount numeric;
    label text;
BEGIN
    UPDATE district SET d_next_o_id = d_next_o_id + 1 WHERE (d_w_id, d_id) = (home, area)
    RETURNING d_next_o_id - 1, d_tax INTO ticket, local_tax;
    SELECT (1 - c_discount) * (1 + w_tax + local_tax) INTO factor
    FROM customer JOIN warehouse ON w_id = home WHERE (c_w_id, c_d_id, c_id) = (home, area, buyer);
    INSERT INTO oorder (o_w_id, o_d_id, o_id, o_c_id, o_entry_d, o_ol_cnt, o_all_local)
    VALUES (home, area, ticket, buyer, localtimestamp, line_count, 1);
    INSERT INTO new_order (no_w_id, no_d_id, no_o_id) VALUES (home, area, ticket);
    FOR article IN SELECT baseline.skewed(8191, 1, 100000, 4000) AS drawn
                   FROM generate_series(1, line_count) ORDER BY drawn LOOP
        line := line + 1;
        units := baseline.uniform(1, 10);
        SELECT units * i_price INTO amount FROM item WHERE i_id = article;
        UPDATE stock SET s_quantity = (s_quantity + 81 - units) % 91 + 10, s_ytd = s_ytd + units,
                         s_order_cnt = s_order_cnt + 1
        WHERE (s_w_id, s_i_id) = (home, article) RETURNING s_dist_01 INTO label;
        INSERT INTO order_line (ol_w_id, ol_d_id, ol_o_id, ol_number, ol_i_id, ol_supply_w_id,
                                ol_quantity, ol_amount, ol_dist_info)
        VALUES (home, area, ticket, line, article, home, units, amount, label);
        subtotal := subtotal + amount;
    END LOOP;
    RETURN subtotal * factor;
END $$;

CREATE FUNCTION baseline.payment(home integer, area integer) RETURNS numeric LANGUAGE plpgsql AS $$
DECLARE
    payer integer := baseline.some_customer(home, area);
    paid numeric := baseline.uniform(100, 500000) * 0.01;
    place text;
    balance numeric;
BEGIN
    UPDATE warehouse SET w_ytd = w_ytd + paid WHERE w_id = home RETURNING w_name INTO place;
    UPDATE district SET d_ytd = d_ytd + paid WHERE (d_w_id, d_id) = (home, area)
    RETURNING place || '    ' || d_name INTO place;
    UPDATE customer
    SET c_payment_cnt = c_payment_cnt + 1, c_ytd_payment = c_ytd_payment + paid,
        c_balance = c_balance - paid,
        c_data = CASE c_credit WHEN 'GC' THEN c_data
                 ELSE format('%s %s %s %s %s %s %s', payer, area, home, area, home, paid,
                             c_data)::varchar(500) END
    WHERE (c_w_id, c_d_id, c_id) = (home, area, payer) RETURNING c_balance INTO balance;
    INSERT INTO history (h_c_w_id, h_c_d_id, h_c_id, h_w_id, h_d_id, h_date, h_amount, h_data)
    VALUES (home, area, payer, home, area, localtimestamp, paid, place);
    RETURN balance;
END $$;

CREATE FUNCTION baseline.order_status(home integer, area integer) RETURNS SETOF order_line
LANGUAGE plpgsql AS $$
DECLARE
    asker integer := baseline.some_customer(home, area);
BEGIN
    RETURN QUERY SELECT * FROM order_line
    WHERE (ol_w_id, ol_d_id) = (home, area) AND ol_o_id = (
        SELECT o_id FROM oorder WHERE (o_w_id, o_d_id, o_c_id) = (home, area, asker)
        ORDER BY o_id DESC LIMIT 1);
END $$;

CREATE FUNCTION baseline.delivery(home integer) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    carrier integer := baseline.uniform(1, 10);
    delivered integer := 0;
    ticket integer;
    buyer integer;
    owed numeric;
BEGIN
    FOR area IN 1..10 LOOP
        DELETE FROM new_order WHERE (no_w_id, no_d_id) = (home, area) AND no_o_id = (
            SELECT no_o_id FROM new_order WHERE (no_w_id, no_d_id) = (home, area)
            ORDER BY no_o_id LIMIT 1)
        RETURNING no_o_id INTO ticket;
        IF FOUND THEN
            UPDATE oorder SET o_carrier_id = carrier
            WHERE (o_w_id, o_d_id, o_id) = (home, area, ticket) RETURNING o_c_id INTO buyer;
            WITH shipped AS (
                UPDATE order_line SET ol_delivery_d = localtimestamp
                WHERE (ol_w_id, ol_d_id, ol_o_id) = (home, area, ticket) RETURNING ol_amount)
            SELECT sum(ol_amount) INTO owed FROM shipped;
            UPDATE customer SET c_delivery_cnt = c_delivery_cnt + 1, c_balance = c_balance + owed
            WHERE (c_w_id, c_d_id, c_id) = (home, area, buyer);
            delivered := delivered + 1;
        END IF;
    END LOOP;
    RETURN delivered;
END $$;

CREATE FUNCTION baseline.stock_level(home integer, area integer) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    threshold integer := baseline.uniform(10, 20);
    upcoming integer := (SELECT d_next_o_id FROM district WHERE (d_w_id, d_id) = (home, area));
BEGIN
    RETURN (SELECT count(*) FROM stock
            WHERE s_w_id = home AND s_quantity < threshold AND s_i_id = ANY (ARRAY(
                SELECT ol_i_id FROM order_line WHERE (ol_w_id, ol_d_id) = (home, area)
                AND ol_o_id >= upcoming - 20 AND ol_o_id < upcoming)));
END $$;
