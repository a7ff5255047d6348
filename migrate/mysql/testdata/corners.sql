-- What the public samples lack.
CREATE TABLE `größe ``1``; x` (
  id bigint unsigned AUTO_INCREMENT PRIMARY KEY,
  name varchar(20) CHARACTER SET latin1 DEFAULT 'it''s; \\ é',
  body text,
  twice bigint AS (char_length(name) * 2) VIRTUAL,
  hidden int /*!80023 INVISIBLE */ /*M!100303 INVISIBLE */,
  doc json,
  UNIQUE (body(10)),
  CHECK (hidden > 0)
) AUTO_INCREMENT = 7001 COMMENT 'a;\nb';
CREATE TABLE a_child (parent bigint unsigned, FOREIGN KEY (parent) REFERENCES `größe ``1``; x` (id) ON DELETE CASCADE);
CREATE TABLE event (id int, day date, PRIMARY KEY (id, day))
  PARTITION BY RANGE (year(day)) (PARTITION old VALUES LESS THAN (2024), PARTITION rest VALUES LESS THAN MAXVALUE);
CREATE VIEW z_view AS SELECT id FROM event;
CREATE VIEW a_view AS SELECT id FROM z_view;
CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY DISABLE DO DELETE FROM event;
/*M!100300 CREATE SEQUENCE doc_no START WITH 100 INCREMENT BY 10 */;
/*M!100300 CREATE TABLE invoice (id bigint PRIMARY KEY DEFAULT nextval(doc_no)) WITH SYSTEM VERSIONING */;
/*M!100300 INSERT INTO invoice VALUES () */;
/*M!100503 CREATE TABLE price (item int, s date, e date, PERIOD FOR valid (s, e), PRIMARY KEY (item, valid WITHOUT OVERLAPS)) */;
/*M!100503 INSERT INTO price VALUES (1, '2024-01-01', '2025-01-01'), (1, '2025-01-01', '2026-01-01') */;
/*M!110500 CREATE SEQUENCE wide AS bigint unsigned START WITH 18446744073709551000 NOCACHE */;
/*M!110700 CREATE TABLE embedding (id uuid DEFAULT uuid_v7() PRIMARY KEY, v vector(2) NOT NULL, VECTOR INDEX (v) M=8) */;
/*M!110700 INSERT INTO embedding (v) VALUES (vec_fromtext('[1,2]')) */;

-- MariaDB runs no comment of these versions.
/*!90000 CREATE TABLE embedding (id int PRIMARY KEY, v vector(2)) */;
/*!90000 INSERT INTO embedding VALUES (1, string_to_vector('[1,2]')) */;
/*!90000 CREATE TABLE nearby (id int REFERENCES embedding, v vector(2)) */;
/*!90000 INSERT INTO nearby TABLE embedding */;
/*!90400 CREATE JSON DUALITY VIEW document AS SELECT json_duality_object('_id': id) FROM embedding */;
/*!90200 CREATE LIBRARY helpers LANGUAGE JAVASCRIPT AS 'export let a = 1 // it''s one' */;
/*!90000 CREATE FUNCTION less_one(a int) RETURNS int DETERMINISTIC LANGUAGE JAVASCRIPT AS 'return --a // it''s less' */;

/*M!100300 SET sql_mode = ORACLE */;
DELIMITER //
/*M!100300 CREATE PACKAGE tools AS PROCEDURE tidy; END */ //
