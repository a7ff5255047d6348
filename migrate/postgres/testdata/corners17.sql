-- What PostgreSQL 16 and 17 added.
CREATE TABLE ticket (id bigint GENERATED ALWAYS AS IDENTITY, day date NOT NULL, PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
CREATE TABLE ticket_rest PARTITION OF ticket DEFAULT;
INSERT INTO ticket (day) VALUES ('2024-01-01');
CREATE TABLE stay (room int, during tsrange, EXCLUDE (room WITH =)) PARTITION BY HASH (room);
CREATE TABLE stay_0 PARTITION OF stay FOR VALUES WITH (MODULUS 1, REMAINDER 0);
CREATE DOMAIN amount AS int CONSTRAINT amount_given NOT NULL;
CREATE TABLE parcel (
  body text STORAGE EXTERNAL COLLATE pg_c_utf8,
  mask int DEFAULT 0xFF CHECK (mask < 1_000),
  doc jsonb DEFAULT JSON_OBJECT('a': 1 RETURNING jsonb) CHECK (doc IS JSON OBJECT),
  sent timestamp DEFAULT (now() AT LOCAL),
  n amount,
  twice int GENERATED ALWAYS AS (mask) STORED
);
ALTER TABLE parcel ALTER twice SET EXPRESSION AS (mask * 2), SET ACCESS METHOD DEFAULT;
