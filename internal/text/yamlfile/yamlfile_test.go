package yamlfile

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFileAsPeopleSaveIt(t *testing.T) {
	for _, text := range []string{"\nsize: 3\nwait: 2s\n", "\uFEFF\r\nsize: 3\r\nwait: 2s\r\n\r\n", "---\nsize: '3'\nwait: 2s"} {
		file, err := Parse("a.yaml", strings.NewReader(text))
		require.NoError(t, err)
		fields := file.Root.Fields()
		assert.Equal(t, 3, fields.Get("size").Count(0))
		assert.Equal(t, 2, fields.Get("size").Line())
		assert.Equal(t, 2*time.Second, fields.Get("wait").Duration(0))
		fields.Done()
		assert.NoError(t, file.Err())
	}
}

func TestAMistakeNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{"size: 1\nwiat: 2s": `"wait"`, "wait: 1s\nsize: many": "many", "size: 1\nwait: soon": "soon"} {
		file, err := Parse("a.yaml", strings.NewReader(text))
		require.NoError(t, err)
		fields := file.Root.Fields()
		fields.Get("size").Count(0)
		fields.Get("wait").Duration(0)
		fields.Done()
		assert.ErrorContains(t, file.Err(), "a.yaml:2")
		assert.ErrorContains(t, file.Err(), want)
	}
}
