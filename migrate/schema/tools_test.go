package schema_test

import (
	"errors"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/keyspan-go/keyspan/internal/testserver"
	"github.com/keyspan-go/keyspan/migrate/schema"
)

// toolScripts pairs a script in the manner of a tool with a plain one of the same schema.
var toolScripts = []struct {
	tool                      string
	dialect                   schema.Dialect
	script, plain, leftBehind string
}{
	{"DBeaver", pg, `CREATE TYPE public."mood" AS ENUM ('a');
		CREATE TYPE public."_mood" (INPUT = array_in, OUTPUT = array_out, ELEMENT = public.mood, DELIMITER = ',');
		CREATE TYPE public._own AS ENUM ('b');
		CREATE TABLE public.t (id int8 GENERATED ALWAYS AS IDENTITY( INCREMENT BY 1 MINVALUE 1 START 1 CACHE 1 NO CYCLE) NOT NULL,
			a _varchar NULL, b public."_mood" NULL, c pg_catalog._numeric(5, 2), d _own, e "_timestamptz", f "text" COLLATE "pg_catalog"."default", g bpchar(2))`,
		`CREATE TYPE mood AS ENUM ('a'); CREATE TYPE _own AS ENUM ('b');
		CREATE TABLE t (id bigint GENERATED ALWAYS AS IDENTITY, a varchar[], b mood[], c numeric(5, 2)[], d _own, e timestamptz[], f text, g bpchar(2))`, ""},
	{"DBeaver", ms, `CREATE TABLE shop.dbo.t (id int IDENTITY(1,1) NOT NULL, a nvarchar(9) NULL, CONSTRAINT pk PRIMARY KEY (id));
		 CREATE NONCLUSTERED INDEX i ON shop.dbo.t (  a ASC  ) WITH (  PAD_INDEX = OFF ,FILLFACTOR = 100 )
		 ON [PRIMARY ] ;
		ALTER TABLE shop.dbo.t WITH NOCHECK ADD CONSTRAINT c CHECK (([id]>(0)));`,
		"CREATE TABLE t (id int IDENTITY CONSTRAINT pk PRIMARY KEY, a nvarchar(9) INDEX i, CONSTRAINT c CHECK ([id]>(0))) " +
			"ALTER TABLE t NOCHECK CONSTRAINT c ALTER TABLE t CHECK CONSTRAINT ALL", ""},
	{"SQL Developer", ora, `CREATE TABLE "M"."T" ("ID" NUMBER(9,0), "B" CLOB) SEGMENT CREATION IMMEDIATE
		  LOB ("B") STORE AS SECUREFILE (TABLESPACE "USERS" ENABLE STORAGE IN ROW) ;
		REM INSERTING into M.T
		SET DEFINE OFF;
		  CREATE UNIQUE INDEX "M"."PK" ON "M"."T" ("ID") TABLESPACE "USERS" ;
		  CREATE UNIQUE INDEX "M"."SYS_IL0000076254C00002$$" ON "M"."T" (
		  CREATE UNIQUE INDEX "M"."PK" ON "M"."T" ("ID") TABLESPACE "USERS" ;
		  ALTER TABLE "M"."T" MODIFY ("ID" NOT NULL ENABLE);
		  ALTER TABLE "M"."BIN$x==$0" MODIFY ("ID" NOT NULL ENABLE);
		  ALTER TABLE "M"."T" ADD CONSTRAINT "PK" PRIMARY KEY ("ID") USING INDEX "M"."PK"  ENABLE;`,
		"CREATE TABLE t (id number(9) CONSTRAINT pk PRIMARY KEY, b clob)", ""},
	{"Toad", ora, `ALTER TABLE M.T
		 DROP PRIMARY KEY CASCADE;
		DROP TABLE M.T CASCADE CONSTRAINTS;
		CREATE TABLE M.T (ID NUMBER(9) NOT NULL, A VARCHAR2(5 BYTE)) NOCOMPRESS RESULT_CACHE (MODE DEFAULT) NOCACHE MONITORING;
		CREATE UNIQUE INDEX M.PK ON M.T (ID) LOGGING NOPARALLEL;
		ALTER TABLE M.T ADD (CHECK (A > 'a') ENABLE VALIDATE, CONSTRAINT PK PRIMARY KEY (ID) USING INDEX M.PK ENABLE VALIDATE);`,
		"CREATE TABLE t (id number(9) CONSTRAINT pk PRIMARY KEY, a varchar2(5) CHECK (A > 'a'))", ""},
	{"EF Core", ms, `DECLARE @historyTableSchema sysname = SCHEMA_NAME()
		EXEC(N'CREATE TABLE [t] ([a] int) WITH (SYSTEM_VERSIONING = ON (HISTORY_TABLE = [' + @historyTableSchema + N'].[tHistory]))');`,
		"CREATE TABLE t (a int)", "HISTORY_TABLE tHistory*"},
	{"digit groups", pg, "CREATE SEQUENCE s START 1_000; SELECT setval('s', 2_000_000); CREATE TABLE t (a numeric(1_0, 2) DEFAULT -1_000.5)",
		"CREATE SEQUENCE s START 1000; SELECT setval('s', 2000000); CREATE TABLE t (a numeric(10, 2) DEFAULT -1000.5)", ""},
	{"Drizzle", my, "CREATE TABLE `t` (`a` int);\n--> statement-breakpoint\nALTER TABLE `t` ADD `b` int;--> statement-breakpoint\nALTER TABLE `t` ADD `c` int;",
		"CREATE TABLE t (a int, b int, c int)", ""},
	{"EF Core", ms, "CREATE TABLE t (s date, e date) ALTER TABLE t ADD PERIOD FOR SYSTEM_TIME (s, e) ALTER TABLE t ALTER COLUMN s ADD HIDDEN",
		"CREATE TABLE t (s date HIDDEN, e date)", "SYSTEM VERSIONING t"},
	{"SSMS", ms, "CREATE TABLE t (a geometry) CREATE SPATIAL INDEX i ON t (a) USING GEOMETRY_GRID WITH (BOUNDING_BOX =(0, 0, 1, 1), PAD_INDEX = OFF)",
		"CREATE TABLE t (a geometry) CREATE SPATIAL INDEX i ON t (a)", ""},
	{"Enterprise Manager", ms, "CREATE TABLE t (a int) CREATE UNIQUE INDEX u ON t (a) WITH FILLFACTOR = 90, IGNORE_DUP_KEY ON [PRIMARY]",
		"CREATE TABLE t (a int) CREATE UNIQUE INDEX u ON t (a) WITH (IGNORE_DUP_KEY = OFF)", "IGNORE_DUP_KEY t"},
	{"Toad", ora, `CREATE TABLE t (a int, b int, c int CONSTRAINT kc UNIQUE); CREATE UNIQUE INDEX ua ON t (a); CREATE UNIQUE INDEX ub ON t (b);
ALTER TABLE t ADD (CONSTRAINT ka UNIQUE (a), CONSTRAINT kb UNIQUE (b));
ALTER TABLE t DROP CONSTRAINT ka; ALTER TABLE t DROP CONSTRAINT kb DROP INDEX; ALTER TABLE t DROP CONSTRAINT kc KEEP INDEX`,
		"CREATE TABLE t (a int, b int, c int); CREATE UNIQUE INDEX ua ON t (a); CREATE UNIQUE INDEX kc ON t (c)", ""},
	{"Drizzle", my, "CREATE TABLE t (id serial AUTO_INCREMENT NOT NULL)", "CREATE TABLE t (id serial)", ""},
	{"goose", my, "-- +goose StatementBegin\nCREATE TABLE t (a int)\n-- +goose StatementEnd\nINSERT INTO t VALUES (1)", "CREATE TABLE t (a int)", ""},
	{"Diesel", pg, "CREATE TABLE b AS SELECT 1 a; ALTER TABLE b ADD PRIMARY KEY (a); DROP TABLE b; CREATE TABLE t (a int); CREATE UNIQUE INDEX i ON t ((TRUE)); DROP INDEX i",
		"CREATE TABLE t (a int)", ""},
	{"goose", my, "-- +goose Up\nCREATE TABLE t (a int)\n-- +goose Down\nit's never read\n  -- +goose Up\nRENAME TABLE t TO u\n-- +goose Down\nDROP TABLE u", "CREATE TABLE u (a int)", ""},
	{"dbmate", pg, "-- migrate:up\r\nCREATE TABLE t (a text DEFAULT '\n-- migrate:down\n');\r\n-- migrate:down\r\nDROP TABLE t;", "CREATE TABLE t (a text DEFAULT '\n-- migrate:down\n')", ""},
	{"sql-migrate", ms, "-- +migrate Up\nCREATE TABLE t (a int)\nGO\nCREATE PROC p AS SELECT 1\n-- +migrate Down\nDROP TABLE t", "CREATE TABLE t (a int)\nGO\nCREATE PROC p AS SELECT 2", ""},
	{"node-pg-migrate", pg, "-- Up Migration\nCREATE TABLE t (a int)\n-- Down Migration\nDROP TABLE t", "CREATE TABLE t (a int)", ""},
	{"no tool", pg, "CREATE TABLE t (\n-- up\na int,\n-- down\nb int,\n-- changeset id:1\nc int)", "CREATE TABLE t (a int, b int, c int)", ""},
	{"Play", pg, "# --- !Ups\nCREATE TABLE t (a int);\n# --- !Downs\nDROP TABLE t;", "CREATE TABLE t (a int)", ""},
	{"Liquibase", pg, `--liquibase formatted sql
		--changeset a:1
		CREATE TABLE t (a int DEFAULT 4 / 2)
		--rollback DROP TABLE t;
		--changeset a:2 dbms:h2, oracle
		ALTER TABLE t ADD b number;
		--changeset a:3 dbms:!mysql endDelimiter:/
		ALTER TABLE t ADD c int
		/
		-- changeset a:4
		-- preconditions onFail:MARK_RAN
		-- precondition-sql-check expectedResult:0 SELECT count(*) FROM information_schema.columns WHERE table_name = 't' AND column_name = 'c'
		ALTER TABLE t ADD d int; ALTER TABLE t ADD e int;
		--changeset a:5
		--preconditions onFail:MARK_RAN
		--precondition-sql-check expectedResult:0 SELECT count(*) FROM pg_tables WHERE tablename = 'u'
		CREATE TABLE u (a int);`, "CREATE TABLE t (a int DEFAULT 4 / 2, c int); CREATE TABLE u (a int)", ""},

	// What holds rows, or changes what a query returns, is named.
	{"undeclared", pg, `CREATE TABLE t (a int REFERENCES x); ALTER TABLE x ADD PRIMARY KEY (b); CREATE INDEX ON y (a); ALTER TABLE z ADD a int; DROP TABLE z;
		WITH q AS (SELECT 1) INSERT INTO w TABLE q;` + "\n\\copy s.v (a) from 'v.csv'\n", "CREATE TABLE t (a int REFERENCES x)", `INSERT w*, \copy s.v*, ALTER TABLE x*, ALTER TABLE y*`},
	{"settings", pg, `ALTER DATABASE d SET "TimeZone" TO 'Asia/Tokyo'; ALTER ROLE r SET work_mem = 1; SECURITY LABEL FOR anon ON COLUMN t.a IS 'MASKED';
		CREATE TABLE t (a int); SELECT create_hypertable('t', 'a')`, "CREATE TABLE t (a int)", "ALTER DATABASE SET timezone d, SECURITY LABEL , SELECT create_hypertable"},
	{"blocks", pg, "CREATE TABLE t (a int); DO $$ BEGIN CREATE POLICY p ON t USING (a > 0); ALTER TABLE t ENABLE ROW LEVEL SECURITY; END $$",
		"CREATE TABLE t (a int)", "DO , CREATE POLICY p , ENABLE ROW LEVEL SECURITY "},
	{"domains", pg, "CREATE DOMAIN d AS int CHECK (VALUE > 0); CREATE TABLE t (a d[])", "CREATE DOMAIN d AS int; CREATE TABLE t (a d[])", "domain rule on the elements of t.a"},
	{"engines", my, "CREATE TABLE t (a int(5) ZEROFILL) ENGINE=FEDERATED; LOAD DATA INFILE 'f' INTO TABLE u", "CREATE TABLE t (a int unsigned)", "ZEROFILL t.a, ENGINE FEDERATED t, LOAD DATA u*"},
	{"versions", my, "CREATE TABLE t (a int KEY REFERENCES t (a))", "CREATE TABLE t (a int PRIMARY KEY REFERENCES t (a))", "REFERENCES, which only MariaDB and MySQL 9 enforce, on t.a"},
	{"masks", ms, "CREATE TABLE t (a int MASKED WITH (FUNCTION = 'default()'), b int) WITH (SYSTEM_VERSIONING = ON) ALTER TABLE t ALTER COLUMN b ADD MASKED WITH (FUNCTION = 'x') MERGE u USING t ON 1 = 0;",
		"CREATE TABLE t (a int, b int)", "MASKED t.a, MASKED t.b, MERGE u*, SYSTEM VERSIONING t*"},
	{"copies", ms, `CREATE TABLE t (a int); (SELECT a INTO u FROM t) DECLARE @s varchar(99) = 'SELECT a INTO v FROM t' EXEC(@s)
EXEC sp_cdc_enable_table 'dbo', 't'`, "CREATE TABLE t (a int)", "EXECUTE sp_cdc_enable_table, CREATE TABLE AS u*, CREATE TABLE AS v*"},
	{"copies", pg, "CREATE TABLE t (a int); (SELECT a INTO u FROM t); DO $$ BEGIN EXECUTE format('CREATE INDEX ON %I (a)', 't'); END $$",
		"CREATE TABLE t (a int)", "EXECUTE , CREATE INDEX , CREATE TABLE AS u*"},
	{"archives", ora, "CREATE TABLE t (a varchar2(1)) DEFAULT COLLATION BINARY_CI ROW ARCHIVAL; ALTER TABLE t FLASHBACK ARCHIVE f",
		"CREATE TABLE t (a varchar2(1) COLLATE BINARY_CI)", "ROW ARCHIVAL T, SYSTEM VERSIONING T*"},

	// Expressions are kept in the default syntax.
	{"modes", my, `SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES'; CREATE TABLE t (a text CHECK ("a" <> '\'))`, "CREATE TABLE t (a text CHECK (`a` <> '\\\\'))", ""},
}

func TestScriptsOfTools(t *testing.T) {
	for _, c := range toolScripts {
		t.Run(c.tool, func(t *testing.T) {
			got := read(t, c.dialect, c.script)
			equal(t, got, read(t, c.dialect, c.plain), ignoreSkipped)
			equal(t, leftBehind(got), c.leftBehind)
		})
	}
}

func TestWhatConstraintsHoldFor(t *testing.T) {
	s := read(t, pg, `CREATE COLLATION ci (provider = icu, locale = 'und-u-ks-level2', deterministic = false); CREATE COLLATION s.same FROM ci;
		CREATE TABLE t (a int UNIQUE DEFERRABLE); ALTER TABLE t ADD CHECK (a > 0) NOT VALID, ADD CHECK (a < 9) NOT ENFORCED`)
	ci := schema.Collation{Name: named("ci"), Provider: "icu", Locale: "und-u-ks-level2", Nondeterministic: true}
	same := ci
	same.Name = schema.Name{Schema: "s", Name: "same"}
	equal(t, s.Collations, []schema.Collation{ci, same})
	equal(t, s.Tables[0].Indexes[0].Deferrable, true)
	equal(t, s.Tables[0].Checks, []schema.Check{
		{Name: "t_a_check", Expr: "a > 0", Unenforced: true, NotValidated: true}, {Name: "t_a_check1", Expr: "a < 9", Unenforced: true},
	})
}

func folderOf(pairs ...string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for i := 0; i < len(pairs); i += 2 {
		fsys["db/"+pairs[i]] = &fstest.MapFile{Data: []byte(pairs[i+1])}
	}
	return fsys
}

func TestReadFSFollowsAChangelog(t *testing.T) {
	folder := fstest.MapFS{
		"changelog.xml": {Data: []byte(`<include file="create.sql"/> <include file="2_add.sql"/> <include file="1_drop.sql"/>`)},
		"create.sql":    {Data: []byte("CREATE TABLE t (a int, b int);")},
		"2_add.sql":     {Data: []byte("CREATE UNIQUE INDEX x ON t (b);")},
		"1_drop.sql":    {Data: []byte("DROP INDEX IF EXISTS x;")},
	}
	s, err := schema.ReadFS(folder, ".", pg)
	if err != nil || len(s.Tables) != 1 || len(s.Tables[0].Indexes) != 0 {
		t.Fatalf("got %+v and %v, want one table with no index", s, err)
	}
	folder["3_never.sql"] = &fstest.MapFile{Data: []byte("ALTER TABLE t DROP b;")}
	if _, err := schema.ReadFS(folder, ".", pg); err == nil || !strings.Contains(err.Error(), "does not name 3_never.sql") {
		t.Errorf("with a file that the changelog leaves out, got %v", err)
	}
}

func TestReadFS(t *testing.T) {
	s, err := schema.ReadFS(folderOf(
		"1_a.sql", "\ufeff-- +goose Up\nCREATE TABLE t (a int)\n-- +goose Down\nDROP TABLE t",
		"2_empty.sql", "",
		"3_fill.go", "UPDATE t SET a = 1",
		"10_c.up.sql", "\n\nINSERT INTO t VALUES (1); ALTER TABLE t RENAME b TO c",
		"10_c.down.sql", "DROP TABLE t",
		"9_b.sql", "ALTER TABLE t ADD b int -- no line end",
		"seed.sql", "DROP TABLE t",
	), "db", pg)
	testserver.Require(t, err)
	equal(t, s, read(t, pg, "CREATE TABLE t (a int, c int)"), ignoreSkipped)
	equal(t, s.Skipped[0], schema.Skipped{What: "INSERT", Object: "t", File: "db/10_c.up.sql", Line: 3, Count: 1})
	equal(t, leftBehind(s), "migration that is not SQL db/3_fill.go, file without a number db/seed.sql")

	for want, fsys := range map[string]fstest.MapFS{
		"db/2.sql, line 2, column 1: ":         folderOf("1.sql", "CREATE TABLE t (a int);\n", "2.sql", "\nFROB", "3.sql", ""),
		"db/1.sql, line 1, column 34: table u": folderOf("1.sql", "CREATE TABLE t (a int REFERENCES u (b))", "2.sql", "CREATE TABLE u (a int)"),
		"db/1.sql, line 1, column 13: table t": folderOf("1.sql", "ALTER TABLE t ADD b int", "2.sql", "CREATE TABLE t (a int)"),
		"db/2.go, line 1, column 1: this code": folderOf("1.sql", "CREATE TABLE t (a int)", "2.go", `tx.Exec("ALTER TABLE t ADD b int")`),
		"a placeholder":                        folderOf("V1__a.sql", "CREATE TABLE ${schema}.t (a int)"),
		"the order of db/a.sql":                folderOf("a.sql", "", "b.sql", ""),
		"no SQL migration":                     folderOf("README", ""),
		"open db: file does not exist":         {},
		"70000 is too large":                   folderOf("1.sql", "CREATE TABLE t (a numeric(70000))"),
	} {
		if _, err := schema.ReadFS(fsys, "db", pg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	_, err = schema.ReadFS(folderOf("1.sql", "FROB"), "db", pg)
	if e, ok := errors.AsType[*schema.SyntaxError](err); !ok || e.File != "db/1.sql" {
		t.Errorf("got %v", err)
	}
}
