package mockrest

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFaultIsOffUntilItIsNamed(t *testing.T) {
	shop := Services()[1]
	for fault, want := range map[string]int{"": http.StatusForbidden, "no-scope-for-POST": http.StatusCreated} {
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/v1/products", strings.NewReader(`{"slug": "pan", "name": "Pan", "price": 5}`))
		request.Header.Set("Authorization", "Bearer token-of-bo")
		recorder := httptest.NewRecorder()
		shop.Handler(fault).ServeHTTP(recorder, request)
		assert.Equal(t, want, recorder.Code)
	}
}
