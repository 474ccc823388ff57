// Package journal writes down how to remove each thing that a command makes, so that a killed command loses nothing.
package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"github.com/conform/conform/internal/text/secret"
	"github.com/conform/conform/internal/wire/identity"
)

// format is the version of the file: a header, then a line for each change of an entry.
const format = 1

const prefix, suffix = "journal-", ".jsonl"

type header struct {
	Format int    `json:"format"`
	Target string `json:"target"`
}

// Journal is one command's file. It is safe for concurrent use, and a nil one records nothing.
type Journal struct {
	Path, Target string

	secrets *secret.Keeper
	mu      sync.Mutex
	file    *os.File
	lock    *flock.Flock // held while a command uses the file; the system frees it after a kill
	last    int
	open    map[int]Entry
}

// New returns a journal whose file is made in dir with its first entry. Its name is its own, so no later command loses it.
func New(dir, target string, secrets *secret.Keeper) *Journal {
	return &Journal{Path: filepath.Join(dir, prefix+identity.Unique()+suffix), Target: target, secrets: secrets, open: map[int]Entry{}}
}

// Add writes an entry, or a later state of one that has its number, and gives the number.
func (j *Journal) Add(e Entry) (number int, err error) {
	if j == nil {
		return 0, nil
	}
	e = e.redacted(j.secrets)
	j.mu.Lock()
	defer j.mu.Unlock()
	if e.Number == 0 {
		j.last++
		e.Number = j.last
	}
	if err := j.write(e); err != nil {
		return 0, fmt.Errorf("write the journal: %w; choose another folder with --out", err)
	}
	j.open[e.Number] = e
	return e.Number, nil
}

// Removed notes that the thing is gone, or was never made.
func (j *Journal) Removed(number int) {
	if j == nil {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if _, isOpen := j.open[number]; isOpen {
		delete(j.open, number)
		_ = j.write(Entry{Number: number, Removed: true}) // at worst, the removal is tried again
	}
}

// write makes one system call, which the kernel finishes even if the process is killed.
func (j *Journal) write(e Entry) error {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	if j.file == nil {
		if err := os.MkdirAll(filepath.Dir(j.Path), 0o755); err != nil {
			return err
		}
		if j.lock == nil {
			lock, err := take(j.Path)
			if err != nil {
				return err
			}
			j.lock = lock
		}
		file, err := os.OpenFile(j.Path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
		if err != nil {
			return err
		}
		j.file = file
		if info, err := file.Stat(); err == nil && info.Size() > 0 {
			lines.WriteByte('\n') // the last line may have been cut short
		} else {
			_ = encoder.Encode(header{format, j.Target})
		}
	}
	if err := encoder.Encode(e); err != nil {
		return err
	}
	_, err := j.file.Write(lines.Bytes())
	return err
}

// Entries lists what has not been removed, oldest first.
func (j *Journal) Entries() []Entry {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.SortedFunc(maps.Values(j.open), func(a, b Entry) int { return a.Number - b.Number })
}

// Close deletes the file, unless something is left.
func (j *Journal) Close() (err error) {
	if j == nil {
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.file != nil {
		err, j.file = j.file.Close(), nil
	}
	if j.lock == nil {
		return err
	}
	err, j.lock = errors.Join(err, j.lock.Close(), os.Remove(j.lock.Path())), nil
	if len(j.open) == 0 {
		err = errors.Join(err, os.Remove(j.Path))
	}
	return err
}

// ErrInUse means that a journal's command is still going.
var ErrInUse = errors.New("belongs to a command that is still going")

// take locks a file beside the journal, since on Windows a lock bars writes through another handle.
func take(path string) (*flock.Flock, error) {
	lock := flock.New(path + ".lock")
	if taken, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !taken {
		return nil, fmt.Errorf("%s %w", path, ErrInUse)
	}
	return lock, nil
}

// InUse reports whether the journal's command is still going.
func InUse(path string) bool {
	lock, err := take(path)
	if err == nil {
		_ = lock.Close() // it guarded nothing
	}
	return errors.Is(err, ErrInUse)
}

// Find lists the paths of the journals in a folder, which need not exist.
func Find(dir string) ([]string, error) {
	files, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var paths []string
	for _, file := range files {
		if name := file.Name(); strings.HasPrefix(name, prefix) && strings.HasSuffix(name, suffix) {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths, err
}
