-- What PostgreSQL 18 added.
CREATE TABLE account (
  id uuid DEFAULT uuidv7() CONSTRAINT id_given NOT NULL PRIMARY KEY,
  token uuid DEFAULT uuidv4(),
  later uuid DEFAULT uuidv7('1 day'),
  n int CONSTRAINT positive CHECK (n > 0) NOT ENFORCED,
  twice int GENERATED ALWAYS AS (n * 2),
  own int NOT NULL NO INHERIT,
  email text, phone text
);
CREATE TABLE heir (NOT NULL token) INHERITS (account);
INSERT INTO account (n, own) VALUES (-1, 1);
INSERT INTO heir (n) VALUES (2);
ALTER TABLE account ADD CONSTRAINT email_given NOT NULL email NOT VALID;
ALTER TABLE account ADD CONSTRAINT n_given NOT NULL n NOT VALID;
ALTER TABLE account VALIDATE CONSTRAINT n_given;
CREATE TABLE login (
  account uuid CONSTRAINT loose REFERENCES account NOT ENFORCED,
  owner uuid CONSTRAINT firm REFERENCES account NOT ENFORCED,
  day date CHECK (day > '2000-01-01') NOT ENFORCED
) PARTITION BY RANGE (day);
CREATE TABLE login_rest PARTITION OF login DEFAULT;
ALTER TABLE login ALTER CONSTRAINT firm ENFORCED;
ALTER TABLE login ADD NOT NULL day NOT VALID;

CREATE TABLE price (item int4range, valid daterange, code int4range,
  PRIMARY KEY (item, valid WITHOUT OVERLAPS), UNIQUE (code, valid WITHOUT OVERLAPS));
CREATE TABLE sale (item int4range, period daterange, FOREIGN KEY (item, PERIOD period) REFERENCES price);
INSERT INTO price VALUES ('[1,2)', '[2024-01-01,2025-01-01)'), ('[1,2)', '[2025-01-01,)');
ANALYZE;
