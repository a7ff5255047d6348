package testserver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// ErrMissing reports that a server's program is not installed.
var ErrMissing = errors.New("not installed")

const (
	startTimeout = 3 * time.Minute
	stopTimeout  = 10 * time.Second
)

// A Server is a database server on a loopback port.
type Server struct {
	Addr string // 127.0.0.1:port
	Port string
	Bin  string // directory that holds the server's programs

	dir    string
	quit   os.Signal
	cmd    *exec.Cmd
	exited chan struct{}
}

// newServer reserves a port and a scratch directory for the given program.
func newServer(program string) (*Server, error) {
	addr, err := ClosedAddr()
	if err != nil {
		return nil, err
	}
	s := &Server{Addr: addr, Bin: filepath.Dir(program), quit: os.Kill}
	if _, s.Port, err = net.SplitHostPort(s.Addr); err != nil {
		return nil, err
	}
	s.dir, err = os.MkdirTemp("", "keyspan-")
	return s, err
}

// start runs setup (if any) to its end, then serve until ready succeeds.
// On failure it leaves no process and no file.
func (s *Server) start(ctx context.Context, setup, serve *exec.Cmd, ready func(context.Context) error) (_ *Server, err error) {
	defer func() {
		if err != nil {
			s.Stop()
		}
	}()
	if setup != nil {
		if out, err := setup.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("%s: %w\n%s", setup.Path, err, out)
		}
	}
	log, err := os.Create(filepath.Join(s.dir, "server.log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	serve.Stdout, serve.Stderr = log, log
	dieWithParent(serve)
	if err := serve.Start(); err != nil {
		return nil, err
	}
	s.cmd, s.exited = serve, make(chan struct{})
	go func() {
		_ = serve.Wait() // the log says why
		close(s.exited)
	}()

	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		if err = ready(ctx); err == nil {
			return s, nil
		}
		select {
		case <-time.After(25 * time.Millisecond):
			continue
		case <-s.exited:
		case <-ctx.Done():
		}
		out, _ := os.ReadFile(log.Name())
		return nil, fmt.Errorf("%s did not start: %w\n%s", serve.Path, err, out)
	}
}

// Stop ends the server and deletes its data. It leaves alone a server that
// this process did not start.
func (s *Server) Stop() {
	if s.cmd != nil {
		_ = s.cmd.Process.Signal(s.quit) // fails only if it has already exited
		select {
		case <-s.exited:
		case <-time.After(stopTimeout):
			_ = s.cmd.Process.Kill()
			<-s.exited
		}
	}
	_ = os.RemoveAll(s.dir)
}

// findServer returns a server's program from the directory that its variable
// names, such as KEYSPAN_MYSQL_BIN, or else from its usual places or PATH.
func findServer(server, program string, usual ...string) (string, error) {
	variable := "KEYSPAN_" + strings.ToUpper(server) + "_BIN"
	dir := os.Getenv(variable)
	if dir == "" {
		return findProgram(server, append(usual, program)...)
	}
	path, err := exec.LookPath(filepath.Join(dir, program))
	if err != nil { // not ErrMissing: a run that asks for a version must not pass by skipping
		return "", fmt.Errorf("%s: %w", variable, err)
	}
	return filepath.EvalSymlinks(path)
}

// findProgram returns the first candidate that exists, with links resolved.
// A candidate is a path or a name on PATH.
func findProgram(server string, candidates ...string) (string, error) {
	for _, c := range candidates {
		if path, err := exec.LookPath(c); err == nil {
			return filepath.EvalSymlinks(path)
		}
	}
	return "", fmt.Errorf("%s is %w (see CONTRIBUTING.md)", server, ErrMissing)
}

// cached returns where `make servers` installs a program.
func cached(env, program string) string {
	home, _ := os.UserHomeDir()
	return filepath.Join(home, ".cache", "keyspan", env, "bin", program)
}
