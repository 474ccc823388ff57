package integration

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/danielgtaylor/huma/v2/sse"
	"github.com/stretchr/testify/assert"
)

type note struct {
	ID       string    `json:"id"`
	Title    string    `json:"title"`
	Tags     []string  `json:"tags"`
	Revision int       `json:"revision"`
	Created  time.Time `json:"created"`
	user     string
	serial   int
}

type noteFields struct {
	Title    string   `json:"title" minLength:"1" maxLength:"40" example:"Shopping"`
	Tags     []string `json:"tags,omitempty" maxItems:"3" uniqueItems:"true"`
	Revision int      `json:"revision,omitempty" minimum:"0"`
}

type notePage struct {
	Notes []note `json:"notes"`
	Next  string `json:"next,omitempty"`
}

type (
	tick struct {
		Count int `json:"count"`
	}
	farewell struct {
		Words string `json:"words"`
	}
	reply[T any] struct{ Body T }
	// NoteKey is exported because huma reads only the exported fields of an input, embedded ones too.
	NoteKey struct {
		User string `header:"X-User" required:"true"`
		ID   string `path:"id"`
	}
)

// notebook is a small service that keeps to whatever contract huma writes for it.
type notebook struct {
	mu     sync.Mutex
	notes  []*note
	keys   map[string]note
	serial int
}

func (b *notebook) find(key NoteKey) (int, error) {
	if i := slices.IndexFunc(b.notes, func(n *note) bool { return n.ID == key.ID && n.user == key.User }); i >= 0 {
		return i, nil
	}
	return 0, huma.Error404NotFound("no such note")
}

func handle[I, O any](api huma.API, b *notebook, op huma.Operation, handler func(*I) (*O, error)) {
	op.Errors = append(op.Errors, http.StatusBadRequest, http.StatusUnauthorized)
	huma.Register(api, op, func(_ context.Context, input *I) (*O, error) {
		b.mu.Lock()
		defer b.mu.Unlock()
		return handler(input)
	})
}

func (b *notebook) register(api huma.API) {
	handle(api, b, huma.Operation{OperationID: "create-note", Method: "POST", Path: "/notes", DefaultStatus: 201}, func(in *struct {
		User string `header:"X-User" required:"true"`
		Key  string `header:"Idempotency-Key"`
		Body noteFields
	}) (*reply[note], error) {
		if earlier, known := b.keys[in.User+in.Key]; known && in.Key != "" && earlier.Title != in.Body.Title {
			return nil, huma.Error422UnprocessableEntity("the key was used for another note")
		} else if known && in.Key != "" {
			return &reply[note]{earlier}, nil
		}
		b.serial++
		made := note{ID: rand.Text(), Title: in.Body.Title, Tags: in.Body.Tags, Revision: 1, Created: time.Now(), user: in.User, serial: b.serial}
		b.notes, b.keys[in.User+in.Key] = append(b.notes, &made), made
		return &reply[note]{made}, nil
	})
	handle(api, b, huma.Operation{OperationID: "list-notes", Method: "GET", Path: "/notes"}, func(in *struct {
		User   string `header:"X-User" required:"true"`
		Cursor int    `query:"cursor" minimum:"0"`
		Limit  int    `query:"limit" minimum:"1" maximum:"100" default:"50"`
	}) (*reply[notePage], error) {
		var page notePage
		for _, n := range b.notes {
			if n.user != in.User || n.serial <= in.Cursor {
				continue
			}
			if len(page.Notes) == in.Limit {
				page.Next = strconv.Itoa(page.Notes[in.Limit-1].serial)
				break
			}
			page.Notes = append(page.Notes, *n)
		}
		return &reply[notePage]{page}, nil
	})
	handle(api, b, huma.Operation{OperationID: "get-note", Method: "GET", Path: "/notes/{id}", Errors: []int{404}}, func(in *NoteKey) (*reply[note], error) {
		i, err := b.find(*in)
		if err != nil {
			return nil, err
		}
		return &reply[note]{*b.notes[i]}, nil
	})
	handle(api, b, huma.Operation{OperationID: "update-note", Method: "PUT", Path: "/notes/{id}", Errors: []int{404, 409}}, func(in *struct {
		NoteKey
		Body noteFields
	}) (*reply[note], error) {
		i, err := b.find(in.NoteKey)
		if err != nil {
			return nil, err
		}
		if in.Body.Revision != 0 && in.Body.Revision != b.notes[i].Revision {
			return nil, huma.Error409Conflict("the note has changed")
		}
		b.notes[i].Title, b.notes[i].Tags, b.notes[i].Revision = in.Body.Title, in.Body.Tags, b.notes[i].Revision+1
		return &reply[note]{*b.notes[i]}, nil
	})
	handle(api, b, huma.Operation{OperationID: "delete-note", Method: "DELETE", Path: "/notes/{id}", Errors: []int{404}}, func(in *NoteKey) (*struct{}, error) {
		i, err := b.find(*in)
		if err == nil {
			b.notes = slices.Delete(b.notes, i, i+1)
		}
		return nil, err
	})
	sse.Register(api, huma.Operation{OperationID: "ticks", Method: "GET", Path: "/ticks"}, map[string]any{"message": tick{}, "farewell": farewell{}},
		func(_ context.Context, in *struct {
			Last int `header:"Last-Event-ID"`
		}, send sse.Sender) {
			for id := in.Last + 1; id <= 6; id++ {
				message := sse.Message{IDString: strconv.Itoa(id), Data: tick{id}, Retry: 100}
				if id == 6 {
					message.Data = farewell{"bye"}
				}
				_ = send(message) // the reader may have gone
			}
		})
}

func TestAHumaServicePassesUnderTheContractThatItEmits(t *testing.T) {
	const token = "huma-token-for-the-test"
	mux, book := http.NewServeMux(), &notebook{keys: map[string]note{}}
	config := huma.DefaultConfig("Notes", "1.0.0")
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"bearer": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"bearer": {}}}
	book.register(humago.New(mux, config))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer "+token { // the contract needs it too
			mux.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/problem+json")
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = w.Write([]byte(`{"status": 401}`))
	}))
	defer server.Close()

	w := newWorkspace(t)
	w.env = append(w.env, "HUMA_URL="+server.URL, "CONFORM_TOKEN="+token)
	run := w.check(0, "run", "--writes", "--config", example(t, "huma"))
	assert.Empty(t, run.Warnings)
	assert.Empty(t, run.having("skip"))
	assert.Subset(t, run.seen(), []string{"create-note 201", "list-notes 200", "get-note 200", "update-note 200", "update-note 409", "delete-note 204", "ticks 200"})
	assert.Empty(t, book.notes, "all that was made is removed")

	bare := w.check(0, "run", "--spec", server.URL+"/openapi.yaml", "--target", server.URL, "-H", "Authorization: Bearer "+token)
	assert.Contains(t, bare.having("skip"), "shape/create-note")
	assert.Contains(t, bare.warnings(), "shape/get-note: get-note never succeeded")
}
