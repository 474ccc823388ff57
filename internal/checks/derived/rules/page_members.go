package rules

import (
	"cmp"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/conform/conform/internal/checks/derived/setup"
	"github.com/conform/conform/internal/engine/check"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/openapi/guess"
	"github.com/conform/conform/internal/openapi/resource"
	"github.com/conform/conform/internal/text/expression"
	"github.com/conform/conform/internal/text/jsonvalue"
	"github.com/conform/conform/internal/wire/exchange"
)

// totalName finds the member of a page that counts the whole list. A count does only beside links to both neighbours, as
// Django REST Framework has it. Elsewhere it may be that of the page.
func totalName(page any) *regexp.Regexp {
	members, _ := page.(setup.Row)
	_, hasNext := members["next"]
	_, hasPrevious := members["previous"]
	if _, hasTotal := setup.Beside(page, guess.Total, 0); !hasTotal && hasNext && hasPrevious && members["results"] != nil {
		return guess.BareCount
	}
	return guess.Total
}

// countRows holds a list's total to its rows, on a page that is shorter than the list. Some totals leave filters
// out of account, so that of a filtered list is held to it only on the contract's word.
func (x *tester) countRows(r check.Request, kind *resource.Kind, filtered bool) {
	var total any
	var all setup.Listing
	var short *exchange.Reply
	p := x.PagerOf(r.Operation)
	agrees := func() bool {
		all = x.list(r, kind, nil)
		short = x.ask(p.Page(r, nil, max(len(all.Rows)/2, 1)))
		total, _ = setup.Beside(short.Body, totalName(short.Body), 0)
		ofPage := totalName(short.Body) == guess.BareCount && jsonvalue.Equal(total, len(setup.RowsIn(short.Body, kind)))
		return jsonvalue.Type(total) != "integer" || ofPage || !all.Whole || jsonvalue.Equal(total, len(all.Rows))
	}
	if agrees() {
		return
	}
	said, countsMatches := setup.Prose(r.Operation), guess.SaysTotalMatches.MatchString(x.Contract.Description)
	cmp.Or(resource.Success(r.Operation), &contract.Media{}).Schema.Walk(map[*contract.Schema]bool{}, func(s *contract.Schema) {
		said += s.Description()
		countsMatches = countsMatches || slices.ContainsFunc(s.Properties, func(member contract.Property) bool {
			return totalName(short.Body).MatchString(resource.Plain(member.Name)) && guess.SaysMatching.MatchString(member.Schema.Description())
		})
	})
	certain := (!filtered || countsMatches) && !guess.SaysEstimate.MatchString(said)
	if !certain || !x.await(agrees) {
		which := map[bool]string{false: "the list", true: "with a filter, the list"}[filtered]
		x.judge(certain, short, "%s says that it has %v rows in all, and its pages have %d", which, total, len(all.Rows))
	}
}

// checkNextLink fails if the link to a numbered page has lost a filter. It does not where anything in it might stand for that.
func (x *tester) checkNextLink(r check.Request, filter string, size int) {
	p := x.PagerOf(r.Operation)
	reply := x.ask(p.Page(r, nil, size))
	given, _ := setup.NextOf(reply)
	link, err := url.Parse(expression.Text(given))
	if err != nil || p.Cursor != nil || !link.Query().Has(p.Position().Name) || link.Query().Has(filter) || r.Operation.Parameter("query", filter) == nil {
		return
	}
	own, _, _ := strings.Cut(reply.Exchange.Line(), "?")
	unknown := slices.ContainsFunc(slices.Collect(maps.Keys(link.Query())), func(name string) bool { return r.Operation.Parameter("query", name) == nil })
	if !unknown && path.Base(link.Path) == path.Base(own) {
		x.broke(reply, "with the filter %s, the link to the next page is %s, which has lost it", filter, x.T.Show(given))
	}
}
