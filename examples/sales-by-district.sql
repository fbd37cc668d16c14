\set district random(1, 10)
SELECT sum(ol_amount) FROM order_line WHERE ol_w_id = 1 AND ol_d_id = :district;
