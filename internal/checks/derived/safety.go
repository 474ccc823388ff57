package derived

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/openapi/contract"
)

var (
	// word splits a path, a name in any case style, or a sentence.
	word = regexp.MustCompile(`[A-Z]+s?\b|[A-Z][a-z]+|[a-z]+|[A-Z]+`)
	// acronymEnd finds where a word follows an acronym, as in DBReset.
	acronymEnd = regexp.MustCompile(`([A-Z])([A-Z][a-z]{2})`)

	destructive = regexp.MustCompile(`^(bulk|batch|force|hard|soft)?(` +
		`(delet|purg|remov|eras|wip|truncat|prun|terminat|revok)(e|es|ed|ing|ion|al)|` +
		`(reset|stop|drop|destroy|clear|clean|flush|kill|halt|quit|restart|reboot)(s|es|ed|ped|ing|ping|ting)?|` +
		`shutdown|shut|shuts|cleanup|teardown)(all)?$`)
	// disruptive words are harmless on a thing that the run made, but not on the whole service.
	disruptive = regexp.MustCompile(`^(cancel|abort|disable|deactivate|suspend|pause|drain|expire|invalidate|restore|rollback|logout)s?$`)
)

func words(text string) []string {
	found := word.FindAllString(acronymEnd.ReplaceAllString(text, "$1 $2"), -1)
	for i := range found {
		found[i] = strings.ToLower(found[i])
	}
	return found
}

// skipReason says why an operation may not be called, for its own checks or for another's sake, or "" if it may.
func (plan *planner) skipReason(op *contract.Operation) string {
	const remedy = "; to allow it, name it under values.operations"
	switch {
	case op.Safe() || plan.Known[op.Name]:
		return ""
	case !plan.Writes:
		return fmt.Sprintf("%s may change the target; pass --writes to call it", op.Method)
	case plan.pins(op) != nil:
		return ""
	case op.Method != http.MethodPost && hasPathParameter(op):
		return ""
	case op.Method != http.MethodPost:
		return fmt.Sprintf("%s %s would change what this run did not make", op.Method, op.Path) + remedy
	}
	for _, said := range words(op.Path + " " + op.Name + " " + op.Summary) {
		if destructive.MatchString(said) || !hasPathParameter(op) && disruptive.MatchString(said) {
			return fmt.Sprintf("POST %s looks destructive (%q)", op.Path, said) + remedy
		}
	}
	skippedSibling := slices.IndexFunc(plan.Contract.Operations, func(other *contract.Operation) bool {
		return other.Method != http.MethodPost && !other.Safe() && plan.routes.form(other.Path) == plan.routes.form(op.Path) && plan.skipReason(other) != ""
	})
	if skippedSibling >= 0 {
		return fmt.Sprintf("POST %s shares its path with a %s that is skipped as unsafe", op.Path, plan.Contract.Operations[skippedSibling].Method) + remedy
	}
	return ""
}
