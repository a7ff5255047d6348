// Package migrations knows how migration tools lay out their files: the order in
// which those of a folder run, and which parts of a file undo the rest.
package migrations

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A Folder lists the files of a tree of migrations, by their paths in its fs.FS.
// Those that undo a migration are left out.
type Folder struct {
	SQL        []string // the migrations, in the order in which they run
	Code       []string // numbered migrations in another language, such as goose's in Go
	Unnumbered []string // SQL files that have no place in that order, sorted by path
	Unlisted   []string // numbered SQL files that the folder's changelog does not name
}

var (
	sqlExtensions  = strings.Fields(".sql .ddl .sdl .psql .pgsql .mysql")
	codeExtensions = strings.Fields(".go .java .kt .scala .js .cjs .mjs .ts .py .rb .php .cs .rs .sh .xml .yaml .yml")
	undoWords      = strings.Fields("down undo rollback revert")

	flywayName  = regexp.MustCompile(`^([VUB])(\d+(?:[._]\d+)*)(?:__|$)`)
	leadNumbers = regexp.MustCompile(`^[vV]?(\d+(?:[._-]\d+)*)(?:[._ -]|$)|^(\d+)`)
	number      = regexp.MustCompile(`\d+`)
)

// A migration is a file with its place in the order.
type migration struct {
	path     string
	version  []string // whole numbers of any size, without leading zeros
	baseline bool     // it stands for every migration up to its version
}

// List orders the files in and below dir by its Liquibase changelog, if that names
// SQL files, and otherwise by their numbers. It knows the layouts of goose, dbmate,
// sql-migrate, wrench and Drizzle (001_name.sql), golang-migrate (001_name.up.sql),
// Prisma and Diesel (001_name/migration.sql), Flyway (V1.2__name.sql, with its
// baselines and repeatable files) and Liquibase (changelog-1.2.sql).
func List(fsys fs.FS, dir string) (Folder, error) {
	paths, err := filesIn(fsys, dir)
	if err != nil {
		return Folder{}, err
	}
	changelog, err := ReadChangelog(fsys, dir)
	if err != nil {
		return Folder{}, err
	}
	var f Folder
	var numbered []migration
	var repeatable []string
	for _, p := range paths {
		m := migrationAt(dir, p)
		switch ext := strings.ToLower(path.Ext(p)); {
		case isUndo(p, paths):
		case !slices.Contains(sqlExtensions, ext):
			if slices.Contains(codeExtensions, ext) && versionOf(stem(p)) != nil && !strings.HasSuffix(p, "_test.go") {
				f.Code = append(f.Code, p)
			}
		case strings.HasPrefix(path.Base(p), "R__"):
			repeatable = append(repeatable, p)
		case m.version == nil:
			f.Unnumbered = append(f.Unnumbered, p)
		default:
			numbered = append(numbered, m)
		}
	}
	if numbered == nil {
		if numbered = numberedAfterPrefix(f.Unnumbered); numbered != nil {
			f.Unnumbered = nil
		}
	}
	if changelog.Files != nil { // the files' names need give no order
		for _, m := range numbered {
			f.Unlisted = append(f.Unlisted, m.path)
		}
		f.Unlisted = slices.DeleteFunc(append(f.Unlisted, repeatable...), changelog.Names)
		f.SQL, f.Unnumbered = changelog.Files, slices.DeleteFunc(f.Unnumbered, changelog.Names)
		return f, nil
	}
	if f.SQL, err = inOrder(numbered); err != nil {
		return Folder{}, err
	}
	slices.SortStableFunc(repeatable, func(a, b string) int { return cmp.Compare(path.Base(a), path.Base(b)) })
	f.SQL = append(f.SQL, repeatable...)
	return f, nil
}

// filesIn returns the sorted paths of the files below dir, but for hidden ones
// and those in a folder of undo scripts.
func filesIn(fsys fs.FS, dir string) (paths []string, err error) {
	err = fs.WalkDir(fsys, dir, func(p string, entry fs.DirEntry, err error) error {
		if err != nil || p == dir {
			return err
		}
		hidden := strings.HasPrefix(entry.Name(), ".")
		switch {
		case entry.IsDir() && (hidden || slices.Contains(undoWords, strings.TrimSuffix(strings.ToLower(entry.Name()), "s"))):
			return fs.SkipDir
		case !entry.IsDir() && !hidden:
			paths = append(paths, p)
		}
		return nil
	})
	slices.Sort(paths)
	return paths, err
}

func stem(p string) string { return strings.TrimSuffix(path.Base(p), path.Ext(p)) }

// isUndo reports whether the file at p undoes a migration. A name such as
// 7_shut_down.sql does so only beside the file that it would undo.
func isUndo(p string, sorted []string) bool {
	name := stem(p)
	if m := flywayName.FindStringSubmatch(name); m != nil {
		return m[1] == "U"
	}
	parts := strings.Split(strings.ToLower(name), ".")
	if slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(undoWords, part) }) {
		return true
	}
	i := strings.LastIndexAny(name, "_-")
	if i < 0 || !slices.Contains(undoWords, strings.ToLower(name[i+1:])) {
		return false
	}
	return slices.ContainsFunc([]string{name[:i], name[:i+1] + "up", name[:i+1] + "UP", name[:i+1] + "Up"}, func(twin string) bool {
		_, found := slices.BinarySearch(sorted, path.Join(path.Dir(p), twin+path.Ext(p)))
		return found
	})
}

// migrationAt gives a file the numbers of its folders and then its own. Flyway's
// files have only their own, wherever they lie.
func migrationAt(dir, p string) migration {
	if m := flywayName.FindStringSubmatch(stem(p)); m != nil {
		return migration{path: p, version: numbers(m[2]), baseline: m[1] == "B"}
	}
	m := migration{path: p, version: versionOf(stem(p))}
	for folder := path.Dir(p); folder != dir && folder != "."; folder = path.Dir(folder) {
		m.version = append(versionOf(path.Base(folder)), m.version...)
	}
	return m
}

func versionOf(name string) []string {
	m := leadNumbers.FindStringSubmatch(name)
	if m == nil {
		return nil
	}
	return numbers(m[1] + m[2])
}

func numbers(text string) []string {
	all := number.FindAllString(text, -1)
	for i := range all {
		all[i] = strings.TrimLeft(all[i], "0")
	}
	return all
}

// numberedAfterPrefix returns the files as migrations if each has a number after
// the same prefix, and otherwise nil.
func numberedAfterPrefix(paths []string) (all []migration) {
	for _, p := range paths {
		name := stem(p)
		at := number.FindStringIndex(name)
		if at == nil || !strings.HasPrefix(stem(paths[0]), name[:at[0]]) {
			return nil
		}
		all = append(all, migration{path: p, version: versionOf(name[at[0]:])})
	}
	return all
}

func compareVersions(a, b migration) int {
	return slices.CompareFunc(a.version, b.version, func(x, y string) int {
		return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
	})
}

// inOrder returns the paths of the migrations that a new database would run.
func inOrder(all []migration) (paths []string, err error) {
	slices.SortStableFunc(all, compareVersions)
	var baseline migration
	for i, m := range all {
		if i > 0 && compareVersions(all[i-1], m) == 0 && areRivals(all[i-1], m) {
			return nil, fmt.Errorf("%s and %s have the same number; name the folder of one database's migrations", all[i-1].path, m.path)
		}
		switch {
		case m.baseline:
			baseline, paths = m, []string{m.path}
		case !baseline.baseline || compareVersions(m, baseline) > 0:
			paths = append(paths, m.path)
		}
	}
	return paths, nil
}

// areRivals reports whether two files of one version belong to different series.
func areRivals(a, b migration) bool {
	return a.baseline == b.baseline && path.Dir(a.path) != path.Dir(b.path) &&
		(versionOf(stem(a.path)) != nil || path.Dir(path.Dir(a.path)) != path.Dir(path.Dir(b.path)))
}

// WithoutUndo returns the paths, in their order, less those of files that undo a migration.
func WithoutUndo(paths []string) []string {
	sorted := slices.Sorted(slices.Values(paths))
	return slices.DeleteFunc(slices.Clone(paths), func(p string) bool { return path.Ext(p) != "" && isUndo(p, sorted) })
}
