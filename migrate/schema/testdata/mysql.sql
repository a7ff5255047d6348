-- A script that changes its mind often. MySQL and MariaDB are asked what it leaves behind.
CREATE TABLE author (
    id int(11) unsigned NOT NULL AUTO_INCREMENT PRIMARY KEY,
    `odd ``name``; -- 名前` varchar(30) CHARACTER SET latin1 UNIQUE COMMENT 'PARTITION BY KEY(x), \' UNIQUE',
    mood enum('sad', 'it''s ok', 'a,b)') NOT NULL DEFAULT 'sad',
    perms set('r', 'w'),
    ok bool DEFAULT 1,
    price decimal(8, 2) DEFAULT -1.50,
    twice decimal(9, 2) AS (price * 2) STORED,
    seen timestamp(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE CURRENT_TIMESTAMP(3),
    token char(36) DEFAULT (uuid()),
    bio text,
    exact varchar(10) BINARY,
    raw varchar(10) CHARACTER SET binary,
    flags bit(3) DEFAULT b'101',
    photo blob,
    gone int,
    KEY (Mood, gone),
    UNIQUE (mood, price DESC),
    KEY by_bio (bio(20)),
    FULLTEXT (bio),
    CONSTRAINT priced CHECK (price < 1000)
) COLLATE utf8mb4_unicode_ci, AUTO_INCREMENT 7001 DEFAULT CHARSET utf8mb4;
CREATE TABLE book (
    id serial,
    author_id int unsigned,
    editor_id int unsigned,
    title nvarchar(40) COLLATE utf8_general_ci,
    FOREIGN KEY (author_id) REFERENCES author (id) ON DELETE CASCADE,
    CONSTRAINT edited FOREIGN KEY (editor_id) REFERENCES author (id) ON UPDATE SET NULL
) CHARSET latin1;
CREATE TABLE event (id bigint, at date, PRIMARY KEY (id, at)) CHARSET ascii
    PARTITION BY RANGE (YEAR(at)) SUBPARTITION BY HASH (id) SUBPARTITIONS 2
    (PARTITION p1 VALUES LESS THAN (2020), PARTITION p2 VALUES LESS THAN (2025));
ALTER TABLE event ADD PARTITION (PARTITION p3 VALUES LESS THAN MAXVALUE);
ALTER TABLE event DROP PARTITION p1;
CREATE TABLE event_copy LIKE event;
CREATE TABLE area (id int NOT NULL, code char(2) NOT NULL) CHARSET ascii
    PARTITION BY LIST COLUMNS (id, code) (PARTITION a VALUES IN ((1, 'a'), (2, 'b')));
CREATE TABLE raw (a char(5) BYTE, b char BYTE NOT NULL, c varchar(9) BYTE, d text BYTE) CHARSET ascii;
CREATE TABLE late (id int NOT NULL, name varchar(5)) CHARSET ascii;
ALTER TABLE late ADD PRIMARY KEY (id);
ALTER TABLE late MODIFY id bigint AUTO_INCREMENT, AUTO_INCREMENT = 5;
ALTER TABLE late CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;
ALTER TABLE late PARTITION BY LINEAR KEY () PARTITIONS 3;
CREATE TABLE scratch (id int);
DROP TABLE IF EXISTS scratch, never;

ALTER TABLE author DROP gone, ADD nick varchar(9) AFTER id, ADD INDEX (nick), RENAME INDEX by_bio TO bio_start;
ALTER TABLE author CHANGE id author_no int unsigned NOT NULL AUTO_INCREMENT;
ALTER TABLE author ALTER ok DROP DEFAULT, DROP CONSTRAINT priced;
RENAME TABLE author TO writer, book TO volume;
CREATE INDEX by_author ON volume (author_id, title);
ALTER TABLE volume DROP FOREIGN KEY edited;
DROP INDEX nick ON writer;

CREATE VIEW shelf AS SELECT title FROM volume JOIN writer ON author_no = author_id;
SET @mode = @@sql_mode, sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES';
DELIMITER $$
CREATE PROCEDURE "tidy"()
BEGIN
    SELECT '\';
CREATE TABLE never (id int);
END$$
DELIMITER ;
SET sql_mode = @mode;
CREATE TRIGGER named BEFORE INSERT ON writer FOR EACH ROW SET NEW.nick = 'a\';';
INSERT INTO writer (author_no, ok, bio, photo) VALUES (1, 0, '\'); DROP TABLE x; /* \n', 0x00ff275c22e3800a1a)
