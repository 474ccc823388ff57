package derived

import (
	"fmt"
	"net/http"
	"regexp"

	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/resource"
)

var (
	destructive = regexp.MustCompile(`^(bulk|batch|force|hard|soft)?(` +
		`(delet|purg|remov|eras|wip|truncat|prun|terminat|revok)(e|es|ed|ing|ion|al)|` +
		`(reset|stop|drop|destroy|clear|clean|flush|kill|halt|quit|restart|reboot)(s|es|ed|ped|ing|ping|ting)?|` +
		`shutdown|shut|shuts|cleanup|teardown)(all)?$`)
	// disruptive words are harmless on a thing that the run made, but not on the whole service.
	disruptive = regexp.MustCompile(`^(cancel|abort|disable|deactivate|suspend|pause|drain|expire|invalidate|restore|rollback|logout|enable|compact|compaction|defragment|downgrade|promote|leadership|reload)s?$`)
)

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
	for _, said := range resource.Words(op.Path + " " + op.Name + " " + op.Summary) {
		if destructive.MatchString(said) || !hasPathParameter(op) && disruptive.MatchString(said) {
			return fmt.Sprintf("POST %s looks destructive (%q)", op.Path, said) + remedy
		}
	}
	for _, method := range []string{http.MethodPut, http.MethodPatch, http.MethodDelete} {
		if sibling := plan.Graph.Route(method, resource.Form(op.Path)); sibling != nil && plan.skipReason(sibling) != "" {
			return fmt.Sprintf("POST %s shares its path with a %s that is skipped as unsafe", op.Path, method) + remedy
		}
	}
	return ""
}
