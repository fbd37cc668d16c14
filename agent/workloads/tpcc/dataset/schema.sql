-- The nine tables (1.3), a column to a line. Fixed-width columns come first, so that rows need no
-- padding. population.c writes the fields in this order. Totals and counters are wider than the
-- standard asks, to last through weeks of unpaced running. Names sort the same in any locale.

-- name: item
i_id           integer       NOT NULL,
i_im_id        integer       NOT NULL,
i_price        numeric(5,2)  NOT NULL,
i_name         varchar(24)   NOT NULL,
i_data         varchar(50)   NOT NULL

-- name: warehouse
w_id           integer       NOT NULL,
w_ytd          numeric(18,2) NOT NULL,
w_tax          numeric(4,4)  NOT NULL,
w_name         varchar(10)   NOT NULL,
w_street_1     varchar(20)   NOT NULL,
w_street_2     varchar(20)   NOT NULL,
w_city         varchar(20)   NOT NULL,
w_state        char(2)       NOT NULL,
w_zip          char(9)       NOT NULL

-- name: district
d_w_id         integer       NOT NULL,
d_id           integer       NOT NULL,
d_next_o_id    integer       NOT NULL,
d_ytd          numeric(18,2) NOT NULL,
d_tax          numeric(4,4)  NOT NULL,
d_name         varchar(10)   NOT NULL,
d_street_1     varchar(20)   NOT NULL,
d_street_2     varchar(20)   NOT NULL,
d_city         varchar(20)   NOT NULL,
d_state        char(2)       NOT NULL,
d_zip          char(9)       NOT NULL

-- name: stock
s_w_id         integer       NOT NULL,
s_i_id         integer       NOT NULL,
s_ytd          bigint        NOT NULL,
s_quantity     integer       NOT NULL,
s_order_cnt    integer       NOT NULL,
s_remote_cnt   integer       NOT NULL,
s_data         varchar(50)   NOT NULL,
s_dist_01      char(24)      NOT NULL,
s_dist_02      char(24)      NOT NULL,
s_dist_03      char(24)      NOT NULL,
s_dist_04      char(24)      NOT NULL,
s_dist_05      char(24)      NOT NULL,
s_dist_06      char(24)      NOT NULL,
s_dist_07      char(24)      NOT NULL,
s_dist_08      char(24)      NOT NULL,
s_dist_09      char(24)      NOT NULL,
s_dist_10      char(24)      NOT NULL

-- name: customer
c_since        timestamp     NOT NULL,
c_w_id         integer       NOT NULL,
c_d_id         integer       NOT NULL,
c_id           integer       NOT NULL,
c_payment_cnt  integer       NOT NULL,
c_delivery_cnt integer       NOT NULL,
c_balance      numeric(18,2) NOT NULL,
c_ytd_payment  numeric(18,2) NOT NULL,
c_credit_lim   numeric(12,2) NOT NULL,
c_discount     numeric(4,4)  NOT NULL,
c_credit       char(2)       NOT NULL,
c_last         varchar(16)   NOT NULL COLLATE "C",
c_first        varchar(16)   NOT NULL COLLATE "C",
c_middle       char(2)       NOT NULL,
c_street_1     varchar(20)   NOT NULL,
c_street_2     varchar(20)   NOT NULL,
c_city         varchar(20)   NOT NULL,
c_state        char(2)       NOT NULL,
c_zip          char(9)       NOT NULL,
c_phone        char(16)      NOT NULL,
c_data         varchar(500)  NOT NULL

-- name: history
h_date         timestamp     NOT NULL,
h_c_w_id       integer       NOT NULL,
h_c_d_id       integer       NOT NULL,
h_c_id         integer       NOT NULL,
h_w_id         integer       NOT NULL,
h_d_id         integer       NOT NULL,
h_amount       numeric(6,2)  NOT NULL,
h_data         varchar(24)   NOT NULL

-- name: oorder
o_entry_d      timestamp     NOT NULL,
o_w_id         integer       NOT NULL,
o_d_id         integer       NOT NULL,
o_id           integer       NOT NULL,
o_c_id         integer       NOT NULL,
o_ol_cnt       integer       NOT NULL,
o_all_local    integer       NOT NULL,
o_carrier_id   integer

-- name: new_order
no_w_id        integer       NOT NULL,
no_d_id        integer       NOT NULL,
no_o_id        integer       NOT NULL

-- name: order_line
ol_w_id        integer       NOT NULL,
ol_d_id        integer       NOT NULL,
ol_o_id        integer       NOT NULL,
ol_number      integer       NOT NULL,
ol_i_id        integer       NOT NULL,
ol_supply_w_id integer       NOT NULL,
ol_delivery_d  timestamp,
ol_quantity    integer       NOT NULL,
ol_amount      numeric(6,2)  NOT NULL,
ol_dist_info   char(24)      NOT NULL
