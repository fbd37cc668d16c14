-- A database of two warehouses from seed 1 with its procedures, from pg_dump, without the nine tables' rows.
CREATE PROCEDURE public.orderstorm_delivery(IN in_isolation integer, IN in_w_id integer, IN in_carrier_id integer, INOUT o_ids integer[] DEFAULT NULL::integer[])
    LANGUAGE plpgsql
    AS $$
DECLARE
    served integer;
    oldest integer;
BEGIN
    IF in_isolation = 0 THEN
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ WRITE;
ELSIF in_isolation = 1 THEN
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL SERIALIZABLE READ WRITE;
ELSE
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED READ WRITE;
END IF;
    FOR each_d_id IN 1..10 LOOP
        WITH taken AS (
    DELETE FROM "public".new_order
    WHERE no_w_id = in_w_id AND no_d_id = each_d_id AND no_o_id = (
        SELECT no_o_id FROM "public".new_order WHERE no_w_id = in_w_id AND no_d_id = each_d_id
        ORDER BY no_o_id LIMIT 1 FOR UPDATE)
    RETURNING no_o_id
), carried AS (
    UPDATE "public".oorder SET o_carrier_id = in_carrier_id
    WHERE o_w_id = in_w_id AND o_d_id = each_d_id AND o_id = (SELECT no_o_id FROM taken)
    RETURNING o_c_id
), delivered AS (
    UPDATE "public".order_line SET ol_delivery_d = localtimestamp
    WHERE ol_w_id = in_w_id AND ol_d_id = each_d_id AND ol_o_id = (SELECT no_o_id FROM taken)
    RETURNING ol_amount
), charged AS (
    UPDATE "public".customer
    SET c_balance = c_balance + (SELECT sum(ol_amount) FROM delivered),
        c_delivery_cnt = c_delivery_cnt + 1
    WHERE c_w_id = in_w_id AND c_d_id = each_d_id AND c_id = (SELECT o_c_id FROM carried)
    RETURNING c_id
)
SELECT each_d_id, (SELECT no_o_id FROM taken)
WHERE EXISTS (SELECT FROM taken) = EXISTS (SELECT FROM charged) INTO STRICT served, oldest;
        o_ids[served] := oldest;
    END LOOP;
END $$;

COMMENT ON PROCEDURE public.orderstorm_delivery(IN in_isolation integer, IN in_w_id integer, IN in_carrier_id integer, INOUT o_ids integer[]) IS 'orderstorm bb000c4bf3485dbe';

CREATE PROCEDURE public.orderstorm_new_order(IN in_isolation integer, IN in_w_id integer, IN in_d_id integer, IN in_c_id integer, IN in_all_local integer, IN in_numbers integer[], IN in_items integer[], IN in_suppliers integer[], IN in_quantities integer[], IN in_batch_ends integer[], INOUT o_id integer DEFAULT NULL::integer, INOUT o_entry_d timestamp without time zone DEFAULT NULL::timestamp without time zone, INOUT w_tax numeric DEFAULT NULL::numeric, INOUT d_tax numeric DEFAULT NULL::numeric, INOUT c_discount numeric DEFAULT NULL::numeric, INOUT c_last character varying DEFAULT NULL::character varying, INOUT c_credit character DEFAULT NULL::bpchar, INOUT numbers integer[] DEFAULT NULL::integer[], INOUT names text[] DEFAULT NULL::text[], INOUT prices numeric[] DEFAULT NULL::numeric[], INOUT stocks integer[] DEFAULT NULL::integer[], INOUT brands boolean[] DEFAULT NULL::boolean[])
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_column
DECLARE
    line_count integer := cardinality(in_numbers);
    done integer := 0;
    upto integer;
    more_numbers integer[];
    more_names text[];
    more_prices numeric[];
    more_stocks integer[];
    more_brands boolean[];
BEGIN
    IF in_isolation = 0 THEN
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ WRITE;
ELSIF in_isolation = 1 THEN
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL SERIALIZABLE READ WRITE;
ELSE
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED READ WRITE;
END IF;
    WITH counter AS (
    UPDATE "public".district SET d_next_o_id = d_next_o_id + 1
    WHERE d_w_id = in_w_id AND d_id = in_d_id
    RETURNING d_next_o_id - 1 AS o_id, d_tax
), placed AS (
    INSERT INTO "public".oorder (o_w_id, o_d_id, o_id, o_c_id, o_entry_d, o_ol_cnt, o_all_local)
    SELECT in_w_id, in_d_id, o_id, in_c_id, localtimestamp, line_count, in_all_local FROM counter
), queued AS (
    INSERT INTO "public".new_order (no_w_id, no_d_id, no_o_id)
    SELECT in_w_id, in_d_id, o_id FROM counter
)
SELECT o_id, localtimestamp, w_tax, d_tax, c_discount, c_last, c_credit
FROM counter, "public".warehouse, "public".customer
WHERE w_id = in_w_id AND c_w_id = in_w_id AND c_d_id = in_d_id AND c_id = in_c_id
    INTO STRICT o_id, o_entry_d, w_tax, d_tax, c_discount, c_last, c_credit;
    FOREACH upto IN ARRAY in_batch_ends LOOP
        WITH taken AS (
    UPDATE "public".stock
    SET s_quantity = s_quantity - quantity + CASE WHEN s_quantity - quantity < 10 THEN 91 ELSE 0 END,
        s_ytd = s_ytd + quantity,
        s_order_cnt = s_order_cnt + 1,
        s_remote_cnt = s_remote_cnt + (s_w_id <> in_w_id)::integer
    FROM (SELECT unnest((SELECT in_numbers[done + 1:upto])) AS number, unnest((SELECT in_items[done + 1:upto])) AS wanted,
                 unnest((SELECT in_suppliers[done + 1:upto])) AS supplier, unnest((SELECT in_quantities[done + 1:upto])) AS quantity) AS line
         JOIN "public".item ON i_id = wanted
    WHERE s_w_id = supplier AND s_i_id = i_id
    RETURNING number, i_id, supplier, quantity, i_name, i_price, s_quantity,
        i_data LIKE '%ORIGINAL%' AND s_data LIKE '%ORIGINAL%' AS brand,
        CASE in_d_id WHEN 1 THEN s_dist_01 WHEN 2 THEN s_dist_02 WHEN 3 THEN s_dist_03
                WHEN 4 THEN s_dist_04 WHEN 5 THEN s_dist_05 WHEN 6 THEN s_dist_06
                WHEN 7 THEN s_dist_07 WHEN 8 THEN s_dist_08 WHEN 9 THEN s_dist_09
                ELSE s_dist_10 END AS dist_info
), inserted AS (
    INSERT INTO "public".order_line (ol_w_id, ol_d_id, ol_o_id, ol_number, ol_i_id, ol_supply_w_id,
                                     ol_quantity, ol_amount, ol_dist_info)
    SELECT in_w_id, in_d_id, (SELECT d_next_o_id - 1 FROM "public".district WHERE d_w_id = in_w_id AND d_id = in_d_id),
           number, i_id, supplier, quantity, quantity * i_price, dist_info
    FROM taken
)
SELECT array_agg(number), array_agg(i_name::text), array_agg(i_price::numeric),
       array_agg(s_quantity::integer), array_agg(brand)
FROM taken
        INTO more_numbers, more_names, more_prices, more_stocks, more_brands;
        numbers := numbers || more_numbers;
        names := names || more_names;
        prices := prices || more_prices;
        stocks := stocks || more_stocks;
        brands := brands || more_brands;
        done := upto;
    END LOOP;
    IF cardinality(numbers) IS DISTINCT FROM line_count THEN
        ROLLBACK;
    END IF;
END $$;

COMMENT ON PROCEDURE public.orderstorm_new_order(IN in_isolation integer, IN in_w_id integer, IN in_d_id integer, IN in_c_id integer, IN in_all_local integer, IN in_numbers integer[], IN in_items integer[], IN in_suppliers integer[], IN in_quantities integer[], IN in_batch_ends integer[], INOUT o_id integer, INOUT o_entry_d timestamp without time zone, INOUT w_tax numeric, INOUT d_tax numeric, INOUT c_discount numeric, INOUT c_last character varying, INOUT c_credit character, INOUT numbers integer[], INOUT names text[], INOUT prices numeric[], INOUT stocks integer[], INOUT brands boolean[]) IS 'orderstorm bb000c4bf3485dbe';

CREATE PROCEDURE public.orderstorm_order_status(IN in_isolation integer, IN in_w_id integer, IN in_d_id integer, IN in_c_id integer, IN in_c_last text, INOUT c_id integer DEFAULT NULL::integer, INOUT c_names text[] DEFAULT NULL::text[], INOUT c_balance numeric DEFAULT NULL::numeric, INOUT o_id integer DEFAULT NULL::integer, INOUT o_entry_d timestamp without time zone DEFAULT NULL::timestamp without time zone, INOUT o_carrier_id integer DEFAULT NULL::integer, INOUT items integer[] DEFAULT NULL::integer[], INOUT suppliers integer[] DEFAULT NULL::integer[], INOUT quantities integer[] DEFAULT NULL::integer[], INOUT amounts numeric[] DEFAULT NULL::numeric[], INOUT delivery_dates numeric[] DEFAULT NULL::numeric[])
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_column
BEGIN
    IF in_isolation = 0 THEN
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY;
ELSIF in_isolation = 1 THEN
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL SERIALIZABLE READ ONLY;
ELSE
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED READ ONLY;
END IF;
    WITH chosen AS (
    SELECT coalesce(nullif((SELECT in_c_id), 0), (
        SELECT (array_agg(c_id ORDER BY c_first COLLATE "C"))[(count(*) + 1) / 2]
        FROM "public".customer
        WHERE c_w_id = in_w_id AND c_d_id = in_d_id AND c_last = (SELECT in_c_last))) AS c_id
)SELECT c_id, ARRAY[c_first, c_middle, c_last]::text[], c_balance, o_id, o_entry_d, o_carrier_id,
       items, suppliers, quantities, amounts, delivery_dates
FROM "public".customer, LATERAL (
    SELECT o_id, o_entry_d, o_carrier_id FROM "public".oorder
    WHERE o_w_id = in_w_id AND o_d_id = in_d_id AND o_c_id = c_id
    ORDER BY o_id DESC LIMIT 1
) AS newest, LATERAL (
    SELECT array_agg(ol_i_id) AS items, array_agg(ol_supply_w_id) AS suppliers,
           array_agg(ol_quantity::integer) AS quantities, array_agg(ol_amount::numeric) AS amounts,
           array_agg(extract(epoch FROM ol_delivery_d)::numeric) AS delivery_dates
    FROM (SELECT * FROM "public".order_line WHERE ol_w_id = in_w_id AND ol_d_id = in_d_id AND ol_o_id = o_id
          ORDER BY ol_number) AS line
    HAVING count(*) > 0
) AS lines
WHERE c_w_id = in_w_id AND c_d_id = in_d_id AND c_id = (SELECT c_id FROM chosen)
    INTO STRICT c_id, c_names, c_balance, o_id, o_entry_d, o_carrier_id,
                items, suppliers, quantities, amounts, delivery_dates;
END $$;

COMMENT ON PROCEDURE public.orderstorm_order_status(IN in_isolation integer, IN in_w_id integer, IN in_d_id integer, IN in_c_id integer, IN in_c_last text, INOUT c_id integer, INOUT c_names text[], INOUT c_balance numeric, INOUT o_id integer, INOUT o_entry_d timestamp without time zone, INOUT o_carrier_id integer, INOUT items integer[], INOUT suppliers integer[], INOUT quantities integer[], INOUT amounts numeric[], INOUT delivery_dates numeric[]) IS 'orderstorm bb000c4bf3485dbe';

CREATE PROCEDURE public.orderstorm_payment(IN in_isolation integer, IN in_c_w_id integer, IN in_c_d_id integer, IN in_c_id integer, IN in_c_last text, IN in_w_id integer, IN in_d_id integer, IN in_amount numeric, INOUT w_address text[] DEFAULT NULL::text[], INOUT d_address text[] DEFAULT NULL::text[], INOUT c_id integer DEFAULT NULL::integer, INOUT c_names text[] DEFAULT NULL::text[], INOUT c_balance numeric DEFAULT NULL::numeric, INOUT c_address text[] DEFAULT NULL::text[], INOUT c_phone character DEFAULT NULL::bpchar, INOUT c_since timestamp without time zone DEFAULT NULL::timestamp without time zone, INOUT c_credit character DEFAULT NULL::bpchar, INOUT c_credit_lim numeric DEFAULT NULL::numeric, INOUT c_discount numeric DEFAULT NULL::numeric, INOUT c_data text DEFAULT NULL::text, INOUT h_date timestamp without time zone DEFAULT NULL::timestamp without time zone)
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_column
BEGIN
    IF in_isolation = 0 THEN
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ WRITE;
ELSIF in_isolation = 1 THEN
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL SERIALIZABLE READ WRITE;
ELSE
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED READ WRITE;
END IF;
    UPDATE "public".warehouse SET w_ytd = w_ytd + in_amount WHERE w_id = in_w_id
RETURNING ARRAY[w_street_1, w_street_2, w_city, w_state, w_zip]::text[] INTO STRICT w_address;
    UPDATE "public".district SET d_ytd = d_ytd + in_amount WHERE d_w_id = in_w_id AND d_id = in_d_id
RETURNING ARRAY[d_street_1, d_street_2, d_city, d_state, d_zip]::text[] INTO STRICT d_address;
    WITH chosen AS (
    SELECT coalesce(nullif((SELECT in_c_id), 0), (
        SELECT (array_agg(c_id ORDER BY c_first COLLATE "C"))[(count(*) + 1) / 2]
        FROM "public".customer
        WHERE c_w_id = in_c_w_id AND c_d_id = in_c_d_id AND c_last = (SELECT in_c_last))) AS c_id
), paid AS (
    UPDATE "public".customer
    SET c_balance = c_balance - in_amount,
        c_ytd_payment = c_ytd_payment + in_amount,
        c_payment_cnt = c_payment_cnt + 1,
        c_data = CASE WHEN c_credit = 'BC'
                 THEN left(concat_ws(' ', c_id, c_d_id, c_w_id, in_d_id, in_w_id, in_amount, c_data), 500)::varchar(500)
                 ELSE c_data END
    WHERE c_w_id = in_c_w_id AND c_d_id = in_c_d_id AND c_id = (SELECT c_id FROM chosen)
    RETURNING c_id, ARRAY[c_first, c_middle, c_last]::text[], c_balance,
        ARRAY[c_street_1, c_street_2, c_city, c_state, c_zip]::text[],
        c_phone, c_since, c_credit, c_credit_lim, c_discount,
        CASE WHEN c_credit = 'BC' THEN left(c_data, 200) END
), recorded AS (
    INSERT INTO "public".history (h_c_w_id, h_c_d_id, h_c_id, h_w_id, h_d_id, h_date, h_amount, h_data)
    VALUES (in_c_w_id, in_c_d_id, (SELECT c_id FROM paid), in_w_id, in_d_id, localtimestamp, in_amount,
            (SELECT w_name FROM "public".warehouse WHERE w_id = in_w_id) || '    ' ||
            (SELECT d_name FROM "public".district WHERE d_w_id = in_w_id AND d_id = in_d_id))
)
SELECT paid.*, localtimestamp FROM paid
    INTO STRICT c_id, c_names, c_balance, c_address, c_phone, c_since, c_credit, c_credit_lim,
                c_discount, c_data, h_date;
END $$;

COMMENT ON PROCEDURE public.orderstorm_payment(IN in_isolation integer, IN in_c_w_id integer, IN in_c_d_id integer, IN in_c_id integer, IN in_c_last text, IN in_w_id integer, IN in_d_id integer, IN in_amount numeric, INOUT w_address text[], INOUT d_address text[], INOUT c_id integer, INOUT c_names text[], INOUT c_balance numeric, INOUT c_address text[], INOUT c_phone character, INOUT c_since timestamp without time zone, INOUT c_credit character, INOUT c_credit_lim numeric, INOUT c_discount numeric, INOUT c_data text, INOUT h_date timestamp without time zone) IS 'orderstorm bb000c4bf3485dbe';

CREATE PROCEDURE public.orderstorm_stock_level(IN in_isolation integer, IN in_w_id integer, IN in_d_id integer, IN in_threshold integer, INOUT low_stock bigint DEFAULT NULL::bigint)
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF in_isolation = 0 THEN
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY;
ELSIF in_isolation = 1 THEN
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL SERIALIZABLE READ ONLY;
ELSE
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED READ ONLY;
END IF;
    SELECT (
    SELECT count(*) FROM "public".stock
    WHERE s_w_id = in_w_id AND s_quantity < in_threshold AND s_i_id = ANY (ARRAY(
        SELECT ol_i_id FROM "public".order_line
        WHERE ol_w_id = in_w_id AND ol_d_id = in_d_id AND ol_o_id BETWEEN d_next_o_id - 20 AND d_next_o_id - 1)))
FROM "public".district WHERE d_w_id = in_w_id AND d_id = in_d_id INTO STRICT low_stock;
END $$;

COMMENT ON PROCEDURE public.orderstorm_stock_level(IN in_isolation integer, IN in_w_id integer, IN in_d_id integer, IN in_threshold integer, INOUT low_stock bigint) IS 'orderstorm bb000c4bf3485dbe';

CREATE TABLE public.customer (
    c_since timestamp without time zone NOT NULL,
    c_w_id integer NOT NULL,
    c_d_id integer NOT NULL,
    c_id integer NOT NULL,
    c_payment_cnt integer NOT NULL,
    c_delivery_cnt integer NOT NULL,
    c_balance numeric(18,2) NOT NULL,
    c_ytd_payment numeric(18,2) NOT NULL,
    c_credit_lim numeric(12,2) NOT NULL,
    c_discount numeric(4,4) NOT NULL,
    c_credit character(2) NOT NULL,
    c_last character varying(16) NOT NULL COLLATE pg_catalog."C",
    c_first character varying(16) NOT NULL COLLATE pg_catalog."C",
    c_middle character(2) NOT NULL,
    c_street_1 character varying(20) NOT NULL,
    c_street_2 character varying(20) NOT NULL,
    c_city character varying(20) NOT NULL,
    c_state character(2) NOT NULL,
    c_zip character(9) NOT NULL,
    c_phone character(16) NOT NULL,
    c_data character varying(500) NOT NULL
);

COMMENT ON TABLE public.customer IS 'Made by orderstorm, which may drop it.';

CREATE TABLE public.district (
    d_w_id integer NOT NULL,
    d_id integer NOT NULL,
    d_next_o_id integer NOT NULL,
    d_ytd numeric(18,2) NOT NULL,
    d_tax numeric(4,4) NOT NULL,
    d_name character varying(10) NOT NULL,
    d_street_1 character varying(20) NOT NULL,
    d_street_2 character varying(20) NOT NULL,
    d_city character varying(20) NOT NULL,
    d_state character(2) NOT NULL,
    d_zip character(9) NOT NULL
);

COMMENT ON TABLE public.district IS 'Made by orderstorm, which may drop it.';

CREATE TABLE public.history (
    h_date timestamp without time zone NOT NULL,
    h_c_w_id integer NOT NULL,
    h_c_d_id integer NOT NULL,
    h_c_id integer NOT NULL,
    h_w_id integer NOT NULL,
    h_d_id integer NOT NULL,
    h_amount numeric(6,2) NOT NULL,
    h_data character varying(24) NOT NULL
);

COMMENT ON TABLE public.history IS 'Made by orderstorm, which may drop it.';

CREATE TABLE public.item (
    i_id integer NOT NULL,
    i_im_id integer NOT NULL,
    i_price numeric(5,2) NOT NULL,
    i_name character varying(24) NOT NULL,
    i_data character varying(50) NOT NULL
);

COMMENT ON TABLE public.item IS 'Made by orderstorm, which may drop it.';

CREATE TABLE public.new_order (
    no_w_id integer NOT NULL,
    no_d_id integer NOT NULL,
    no_o_id integer NOT NULL
);

COMMENT ON TABLE public.new_order IS 'Made by orderstorm, which may drop it.';

CREATE TABLE public.oorder (
    o_entry_d timestamp without time zone NOT NULL,
    o_w_id integer NOT NULL,
    o_d_id integer NOT NULL,
    o_id integer NOT NULL,
    o_c_id integer NOT NULL,
    o_ol_cnt integer NOT NULL,
    o_all_local integer NOT NULL,
    o_carrier_id integer
);

COMMENT ON TABLE public.oorder IS 'Made by orderstorm, which may drop it.';

CREATE TABLE public.order_line (
    ol_w_id integer NOT NULL,
    ol_d_id integer NOT NULL,
    ol_o_id integer NOT NULL,
    ol_number integer NOT NULL,
    ol_i_id integer NOT NULL,
    ol_supply_w_id integer NOT NULL,
    ol_delivery_d timestamp without time zone,
    ol_quantity integer NOT NULL,
    ol_amount numeric(6,2) NOT NULL,
    ol_dist_info character(24) NOT NULL
);

COMMENT ON TABLE public.order_line IS 'Made by orderstorm, which may drop it.';

CREATE TABLE public.orderstorm_load (
    schema_version integer NOT NULL,
    load_id bigint NOT NULL,
    warehouses integer NOT NULL,
    finished_warehouses integer DEFAULT 0 NOT NULL,
    seed numeric(20,0) NOT NULL,
    c_load integer NOT NULL,
    foreign_keys boolean NOT NULL,
    partitions integer NOT NULL,
    fillfactor integer NOT NULL,
    before_load text NOT NULL,
    before_load_done boolean DEFAULT false NOT NULL,
    after_load text NOT NULL,
    after_load_done boolean DEFAULT false NOT NULL,
    loaded_at timestamp with time zone
);

COMMENT ON TABLE public.orderstorm_load IS 'Made by orderstorm, which may drop it.';

CREATE TABLE public.orderstorm_loaded (
    w_id integer NOT NULL
);

COMMENT ON TABLE public.orderstorm_loaded IS 'Made by orderstorm, which may drop it.';

CREATE TABLE public.stock (
    s_w_id integer NOT NULL,
    s_i_id integer NOT NULL,
    s_ytd bigint NOT NULL,
    s_quantity integer NOT NULL,
    s_order_cnt integer NOT NULL,
    s_remote_cnt integer NOT NULL,
    s_data character varying(50) NOT NULL,
    s_dist_01 character(24) NOT NULL,
    s_dist_02 character(24) NOT NULL,
    s_dist_03 character(24) NOT NULL,
    s_dist_04 character(24) NOT NULL,
    s_dist_05 character(24) NOT NULL,
    s_dist_06 character(24) NOT NULL,
    s_dist_07 character(24) NOT NULL,
    s_dist_08 character(24) NOT NULL,
    s_dist_09 character(24) NOT NULL,
    s_dist_10 character(24) NOT NULL
);

COMMENT ON TABLE public.stock IS 'Made by orderstorm, which may drop it.';

CREATE TABLE public.warehouse (
    w_id integer NOT NULL,
    w_ytd numeric(18,2) NOT NULL,
    w_tax numeric(4,4) NOT NULL,
    w_name character varying(10) NOT NULL,
    w_street_1 character varying(20) NOT NULL,
    w_street_2 character varying(20) NOT NULL,
    w_city character varying(20) NOT NULL,
    w_state character(2) NOT NULL,
    w_zip character(9) NOT NULL
);

COMMENT ON TABLE public.warehouse IS 'Made by orderstorm, which may drop it.';

ALTER TABLE ONLY public.customer
    ADD CONSTRAINT customer_pkey PRIMARY KEY (c_w_id, c_d_id, c_id);

ALTER TABLE ONLY public.district
    ADD CONSTRAINT district_pkey PRIMARY KEY (d_w_id, d_id);

ALTER TABLE ONLY public.item
    ADD CONSTRAINT item_pkey PRIMARY KEY (i_id);

ALTER TABLE ONLY public.new_order
    ADD CONSTRAINT new_order_pkey PRIMARY KEY (no_w_id, no_d_id, no_o_id);

ALTER TABLE ONLY public.oorder
    ADD CONSTRAINT oorder_pkey PRIMARY KEY (o_w_id, o_d_id, o_id);

ALTER TABLE ONLY public.order_line
    ADD CONSTRAINT order_line_pkey PRIMARY KEY (ol_w_id, ol_d_id, ol_o_id, ol_number);

ALTER TABLE ONLY public.orderstorm_load
    ADD CONSTRAINT orderstorm_load_pkey PRIMARY KEY (load_id);

ALTER TABLE ONLY public.orderstorm_loaded
    ADD CONSTRAINT orderstorm_loaded_pkey PRIMARY KEY (w_id);

ALTER TABLE ONLY public.stock
    ADD CONSTRAINT stock_pkey PRIMARY KEY (s_w_id, s_i_id);

ALTER TABLE ONLY public.warehouse
    ADD CONSTRAINT warehouse_pkey PRIMARY KEY (w_id);

CREATE INDEX idx_customer_name ON public.customer USING btree (c_w_id, c_d_id, c_last, c_first);

CREATE INDEX idx_order ON public.oorder USING btree (o_w_id, o_d_id, o_c_id, o_id);

INSERT INTO public.orderstorm_load (schema_version, load_id, warehouses, finished_warehouses, seed, c_load, foreign_keys, partitions, fillfactor, before_load, before_load_done, after_load, after_load_done, loaded_at) VALUES (1, 5417307058189789856, 2, 2, 1, 208, false, 0, 100, '', false, '', false, '2026-12-25 13:03:57.708056+00');
INSERT INTO public.orderstorm_loaded (w_id) VALUES (1);
INSERT INTO public.orderstorm_loaded (w_id) VALUES (0);
INSERT INTO public.orderstorm_loaded (w_id) VALUES (2);
