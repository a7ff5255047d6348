package parse

import (
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/keyspan-go/keyspan/ddl"
	"github.com/keyspan-go/keyspan/internal/migrations"
)

// FS reads files and folders, in the order given, as one schema.
//
// The files in and below a folder that end in .sql, .ddl or .sdl are read in the
// order of their numbers, as wrench, golang-migrate, goose and Flyway keep them, or
// in the order in which the folder's Liquibase changelog includes them. With
// neither, they are read in the order of their names, but each after those that
// create what it uses. Files and sections that undo a migration are left out. So are
// files with no number beside those with one, which [Schema.Unread] lists.
func FS(d ddl.Dialect, fsys fs.FS, paths ...string) (*Schema, error) {
	p, err := newParser(d)
	if err != nil {
		return nil, err
	}
	if len(paths) > 1 { // as a shell gives them for *.sql
		paths = migrations.WithoutUndo(paths)
	}
	var unread []string
	for _, name := range paths {
		files, others, err := filesAt(d, fsys, name)
		if err != nil {
			return nil, fmt.Errorf("parse: %w", err)
		}
		unread = append(unread, others...)
		for _, file := range files {
			text, err := readFile(fsys, file)
			if err != nil {
				return nil, fmt.Errorf("parse: %w", err)
			}
			if err := p.file(file, text); err != nil {
				return nil, err
			}
		}
	}
	s := p.finish()
	s.Unread = without(unread, paths)
	return s, nil
}

// without removes from names those that are among others.
func without(names, others []string) []string {
	sorted := slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(names, func(name string) bool {
		_, found := slices.BinarySearch(sorted, name)
		return found
	})
}

// readFile stops just past MaxSize.
func readFile(fsys fs.FS, name string) (string, error) {
	f, err := fsys.Open(name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, MaxSize+1))
	return string(data), err
}

// filesAt returns the file that name is, or else the migrations in the folder that
// it is, and that folder's other SQL files.
func filesAt(d ddl.Dialect, fsys fs.FS, name string) (files, others []string, err error) {
	info, err := fs.Stat(fsys, name)
	if err != nil || !info.IsDir() {
		return []string{name}, nil, err
	}
	folder, err := migrations.List(fsys, name)
	switch {
	case err != nil:
		return nil, nil, err
	case len(folder.SQL) > 0:
		return folder.SQL, append(folder.Unlisted, folder.Unnumbered...), nil
	case len(folder.Unnumbered) > 0:
		return inOrderOfUse(d, fsys, folder.Unnumbered), nil, nil
	}
	return nil, nil, fmt.Errorf("%s holds no .sql, .ddl or .sdl file", name)
}
