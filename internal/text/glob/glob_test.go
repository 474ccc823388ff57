package glob

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		glob, id string
		want     bool
	}{
		{"approval.*", "approval.stale/resolved", true},
		{"approval.stale", "approval.stale/resolved", true},
		{"approval", "approval.stale/resolved", false},
		{"approval.stale/re", "approval.stale/resolved", false},
		{"shape/*", "shape/GET /pets/{id}", true},
		{"shape/GET /pets/{id}", "shape/GET /pets/{id}", true},
		{"shape/GET /pets", "shape/GET /pets/{id}", false},
		{"run.cancel", "runXcancel/running", false},
	} {
		assert.Equal(t, c.want, Compile(c.glob).Match(c.id), "%+v", c)
	}
}
