package secret

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestALoginIsMaskedByItsNames(t *testing.T) {
	var k Keeper
	assert.False(t, k.HidesField("password"))
	k.HideLogins()
	assert.True(t, k.HidesField("newPassword"))
	assert.False(t, k.HidesField("nextPageToken"))
	for _, text := range []string{
		`{"accessToken": "hidden", "refresh_token":"hidden", "token":"hidden", "newPassword":"hidden", "token_type":"bearer"}`,
		`{"nextPageToken":"page-2","clientSecret":"hidden","next":"/a?b=1\u0026apiKey=hidden"}`,
		"/back?access_token=hidden&pageToken=page-2#id_token=hidden",
		"password=hidden&user=me&api_key=${KEY}",
		"--b\r\nContent-Disposition: form-data; name=\"password\"\r\nContent-Type: text/plain\r\n\r\nhidden\r\n--b--",
	} {
		assert.Equal(t, strings.ReplaceAll(text, "hidden", Unnamed), k.Mask(text))
	}
}
