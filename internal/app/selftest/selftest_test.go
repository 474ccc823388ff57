package selftest

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/conform/conform/internal/app/apptest"
	"github.com/conform/conform/internal/app/builtin"
)

func runFaults(t *testing.T, faults ...builtin.Fault) Report {
	suite := builtin.All()[0]
	suite.ClientFaults = nil
	suite.Faults, suite.Profiles = faults, nil // with no profile there is no control run
	report, err := Run(t.Context(), Options{Suite: suite, Only: func(string) bool { return true }})
	require.NoError(t, err)
	return report
}

func TestAFaultNamesEachCheckThatItFails(t *testing.T) {
	t.Parallel()
	report := runFaults(t, builtin.Fault{Name: "resume-skips-event", Rule: "stream.resume"}, builtin.Fault{Name: "resume-skips-event", Rule: "memory"})
	assert.Contains(t, report.Faults[0].FailedChecks, "stream.resume/chatty")
	assert.Greater(t, len(report.Faults[0].FailedChecks), 1)
	assert.Equal(t, report.Faults[1:], report.Survivors(), "only the checks of its own rule count")
}

func TestABrokenSchemaIsNoRulesCatch(t *testing.T) {
	t.Parallel()
	suite := builtin.All()[0]
	suite.Profiles = nil
	suite.Faults = []builtin.Fault{{Name: "misshapen", Rule: "models"}, {Name: "misshapen", Rule: "shape"}}
	sound := suite.NewMock
	suite.NewMock = func(builtin.MockOptions) (builtin.Mock, error) {
		mock, err := sound(builtin.MockOptions{})
		return misshapenCatalog{mock}, err
	}
	report, err := Run(t.Context(), Options{Suite: suite, Only: func(string) bool { return true }})
	require.NoError(t, err)
	assert.Empty(t, report.Faults[0].CaughtBy)
	assert.Equal(t, "shape/modelsList", report.Faults[1].CaughtBy)
}

type misshapenCatalog struct{ builtin.Mock }

func (m misshapenCatalog) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", m.Mock.Handler())
	mux.HandleFunc("/v1/models", apptest.Always(`{"models": [{"name": "small"}], "default": 7}`))
	return mux
}

func TestEachFaultOfTheJobMockFailsItsCheck(t *testing.T) {
	t.Parallel()
	report, err := Jobs().Prove(t.Context(), func(string) bool { return true })
	require.NoError(t, err)
	assert.NotEmpty(t, report.Faults)
	assert.Empty(t, report.Survivors())
	assert.Empty(t, report.Unproven)
}
