package mockrest

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

func shopFaults() []Fault {
	return faultsOf(map[string][]string{
		"inferred.create":              {"cuts-names"},
		"inferred.update":              {"put-ignores-price"},
		"inferred.refused-write":       {"refused-order-takes-stock", "refused-product-is-kept"},
		"inferred.delete":              {"lists-deleted-products", "deleting-used-address-crashes"},
		"inferred.read-only":           {"settable-rating", "settable-status"},
		"inferred.past-bound":          {"unchecked-name"},
		"inferred.states":              {"refused-ship-ships"},
		"shape":                        {"shipped-order-misshapen"},
		"inferred.access":              {"open-get", "open-cancel", "open-ship"},
		"inferred.access-by-filter":    {"any-customer"},
		"inferred.access-by-reference": {"any-address"},
		"inferred.scope":               {"no-scope-for-DELETE", "no-scope-for-POST"},
		"inferred.paging":              {"pages-overlap", "offset-skips", "total-of-page"},
		"inferred.filter":              {"ignores-status", "later-pages-unfiltered", "min-price-exclusive", "total-unfiltered"},
		"inferred.sort":                {"ignores-order"},
		"inferred.unique":              {"slug-race"},
		"inferred.race":                {"pay-race", "id-race"},
		"inferred.server-error":        {"duplicate-slug-crashes", "huge-quantity-crashes", "same-item-twice-crashes"},
	})
}

// shop has envelopes, numbers and slugs for ids, references in bodies, a public catalogue, scopes and states.
type shop struct {
	*server
	slug *regexp.Regexp
}

func productFields() []field {
	return []field{
		{name: "slug", kind: "string", most: 40, required: true}, {name: "name", kind: "string", most: 50, required: true},
		{name: "price", kind: "integer", least: 1, most: unbounded, required: true}, {name: "stock", kind: "integer", most: unbounded},
	}
}

func shopRoutes(server *server, mux *http.ServeMux) {
	s := &shop{server, regexp.MustCompile(`^[a-z0-9-]+$`)}
	s.add("products", "", nil, object{"id": 1.0, "slug": "kettle", "name": "Kettle", "price": 1999.0, "stock": 3.0})
	mux.Handle("GET /v1/products", s.handle(true, s.listProducts))
	mux.Handle("GET /v1/products/{slug}", s.handle(true, s.product(func(_ call, r *record) *reply { return data(http.StatusOK, r.fields) })))
	for route, serve := range map[string]func(call) *reply{
		"POST /v1/products": s.keeper(s.createProduct), "PUT /v1/products/{slug}": s.keeper(s.product(s.replaceProduct)),
		"DELETE /v1/products/{slug}": s.keeper(s.product(s.deleteProduct)),
		"GET /v1/addresses":          s.listAddresses, "POST /v1/addresses": s.createAddress,
		"GET /v1/addresses/{id}": s.own("addresses", "", s.get), "DELETE /v1/addresses/{id}": s.own("addresses", "", s.deleteAddress),
		"GET /v1/orders": s.listOrders, "POST /v1/orders": s.createOrder, "GET /v1/orders/{id}": s.own("orders", "open-get", s.get),
		"POST /v1/orders/{id}/pay":    s.own("orders", "", s.move("paid", "placed")),
		"POST /v1/orders/{id}/ship":   s.own("orders", "open-ship", s.move("shipped", "paid")),
		"POST /v1/orders/{id}/cancel": s.own("orders", "open-cancel", s.move("cancelled", "placed", "paid")),
	} {
		mux.Handle(route, s.handle(false, serve))
	}
}

func data(status int, value any) *reply { return &reply{status, object{"data": value}} }

func bad(name string) *reply { return refusal(http.StatusBadRequest, "bad %s", name) }

func (s *shop) nextID(table string) float64 { return float64(len(s.tables[table]) + 1) }

func (s *shop) keeper(serve func(call) *reply) func(call) *reply {
	return func(c call) *reply {
		if c.user != "ana" && !s.has("no-scope-for-"+c.Method) {
			return refusal(http.StatusForbidden, "insufficient_scope")
		}
		return serve(c)
	}
}

func (s *shop) product(serve func(call, *record) *reply) func(call) *reply {
	return func(c call) *reply {
		if r := s.find("products", "slug", c.PathValue("slug")); r != nil {
			return serve(c, r)
		}
		return s.hide(nil)
	}
}

func (s *shop) own(table, fault string, serve func(call, *record) *reply) func(call) *reply {
	return func(c call) *reply {
		r := s.find(table, "id", c.PathValue("id"))
		if r == nil || r.owner != c.user && !s.has(fault) {
			return s.hide(r)
		}
		return serve(c, r)
	}
}

func (s *shop) get(_ call, r *record) *reply { return data(http.StatusOK, r.fields) }

func (s *shop) page(all []*record, from, size int) *reply {
	items := []object{}
	for _, r := range window(all, from, size) {
		items = append(items, r.fields)
	}
	total := len(all)
	if s.has("total-of-page") {
		total = len(items)
	}
	return &reply{http.StatusOK, object{"data": items, "meta": object{"total": total}}}
}

func (s *shop) listProducts(c call) *reply {
	page, knownPage := c.number("page", 1, 1, unbounded)
	size, fits := c.number("per_page", 10, 1, 100)
	least, isPrice := c.number("min_price", 0, -unbounded, unbounded)
	if !knownPage || !fits || !isPrice {
		return bad("query")
	}
	rows := s.rows("products", func(r *record) bool {
		price, _ := r.fields["price"].(float64)
		return price > float64(least) || price == float64(least) && !s.has("min-price-exclusive")
	})
	if by := c.URL.Query().Get("sort_by"); by != "" {
		sortRows(rows, by, c.URL.Query().Get("order") == "desc" && !s.has("ignores-order"), false)
	}
	if s.has("pages-overlap") {
		return s.page(rows, page-1, size)
	}
	out := s.page(rows, (page-1)*size, size)
	if s.has("total-unfiltered") {
		out.body.(object)["meta"] = object{"total": len(s.rows("products", func(*record) bool { return true }))}
	}
	return out
}

func (s *shop) createProduct(c call) *reply {
	fields := object{"id": s.nextID("products"), "stock": 0.0, "rating": 0.0}
	wrong := s.take(fields, c.body, productFields(), true)
	if wrong == "price" && s.has("refused-product-is-kept") {
		fields["price"] = 1.0
		s.add("products", "", nil, fields)
	}
	switch {
	case wrong != "":
		return bad(wrong)
	case !s.slug.MatchString(text(fields["slug"])):
		return bad("slug")
	case s.find("products", "slug", fields["slug"]) == nil:
	case s.has("duplicate-slug-crashes"):
		return crash()
	default:
		return refusal(http.StatusConflict, "the slug exists already")
	}
	s.yield("slug-race")
	if name := text(fields["name"]); s.has("cuts-names") && len(name) > 12 {
		fields["name"] = strings.ToValidUTF8(name[:12], "")
	}
	return data(http.StatusCreated, s.add("products", "", nil, fields).fields)
}

func (s *shop) replaceProduct(c call, r *record) *reply {
	fields := object{"id": r.fields["id"], "rating": r.fields["rating"], "stock": 0.0}
	if wrong := s.take(fields, c.body, productFields(), true); wrong != "" || fields["slug"] != r.fields["slug"] || !r.deleted.IsZero() {
		return bad(wrong)
	}
	if s.has("put-ignores-price") {
		fields["price"] = r.fields["price"]
	}
	r.fields = fields
	return data(http.StatusOK, fields)
}

func (s *shop) remove(r *record) *reply {
	r.deleted = time.Now()
	if s.has("deletes-softly") {
		r.fields["removed"] = true
	}
	return &reply{status: http.StatusNoContent}
}

func (s *shop) deleteProduct(_ call, r *record) *reply {
	for _, order := range s.tables["orders"] {
		items, _ := order.fields["items"].([]any)
		if order.fields["status"] == "placed" && slices.ContainsFunc(items, func(item any) bool { return item.(object)["product_id"] == r.fields["id"] }) {
			return refusal(http.StatusConflict, "an order holds it")
		}
	}
	return s.remove(r)
}

func (s *shop) listAddresses(c call) *reply {
	return s.page(s.rows("addresses", func(r *record) bool { return r.owner == c.user }), 0, unbounded)
}

func (s *shop) createAddress(c call) *reply {
	fields := object{"id": s.nextID("addresses")}
	if wrong := s.take(fields, c.body, []field{
		{name: "name", kind: "string", most: unbounded, required: true}, {name: "country", kind: "enum", choices: []string{"NZ", "PT"}, required: true},
		{name: "email", kind: "string", most: unbounded},
	}, true); wrong != "" {
		return bad(wrong)
	}
	s.yield("id-race")
	return data(http.StatusCreated, s.add("addresses", c.user, nil, fields).fields)
}

func (s *shop) deleteAddress(_ call, r *record) *reply {
	if s.has("deleting-used-address-crashes") && slices.ContainsFunc(s.tables["orders"], func(order *record) bool { return order.parent == r }) {
		return crash()
	}
	return s.remove(r)
}

func (s *shop) listOrders(c call) *reply {
	from, knownOffset := c.number("offset", 0, 0, unbounded)
	size, fits := c.number("limit", 10, 1, 100)
	query := c.URL.Query()
	if !knownOffset || !fits {
		return bad("query")
	}
	if from > 0 && s.has("offset-skips") {
		from++
	}
	return s.page(s.rows("orders", func(r *record) bool {
		return (r.owner == c.user || s.has("any-customer") && query.Has("customer")) && (!query.Has("customer") || r.owner == query.Get("customer")) &&
			(!query.Has("status") || r.fields["status"] == query.Get("status") || s.has("ignores-status") || from > 0 && s.has("later-pages-unfiltered"))
	}), from, size)
}

func (s *shop) createOrder(c call) *reply {
	fields := object{"id": s.nextID("orders"), "customer": c.user, "status": "placed"}
	if wrong := s.take(fields, c.body, []field{
		{name: "address_id", kind: "integer", most: unbounded, required: true}, {name: "note", kind: "string", most: unbounded},
		{name: "items", kind: "array", least: 1, most: unbounded, required: true},
	}, true); wrong != "" {
		return bad(wrong)
	}
	address := s.find("addresses", "id", fields["address_id"])
	if address == nil || address.owner != c.user && !s.has("any-address") {
		return bad("address_id")
	}
	left := map[*record]float64{}
	items, _ := fields["items"].([]any)
	for _, item := range items {
		if refused := s.reserve(item, left); refused != nil {
			return refused
		}
	}
	for product, stock := range left {
		product.fields["stock"] = stock
	}
	return data(http.StatusCreated, s.add("orders", c.user, address, fields).fields)
}

// reserve works out what one item leaves of its product.
func (s *shop) reserve(item any, left map[*record]float64) *reply {
	line, _ := item.(object)
	product := s.find("products", "id", line["product_id"])
	quantity, _ := line["quantity"].(float64)
	if product == nil || !(field{kind: "integer", least: 1, most: unbounded}).admits(line["quantity"]) || !(field{kind: "integer", most: unbounded}).admits(line["product_id"]) {
		return bad("items")
	}
	stock, again := left[product]
	if !again {
		stock, _ = product.fields["stock"].(float64)
	}
	switch {
	case quantity > 1<<31-1 && s.has("huge-quantity-crashes"), again && s.has("same-item-twice-crashes"):
		return crash()
	case quantity > stock:
		return refusal(http.StatusConflict, "too few are left")
	case s.has("refused-order-takes-stock"):
		product.fields["stock"] = stock - quantity
	}
	left[product] = stock - quantity
	return nil
}

func (s *shop) move(to string, from ...string) func(call, *record) *reply {
	return func(_ call, order *record) *reply {
		if !slices.Contains(from, text(order.fields["status"])) {
			if to == "shipped" && s.has("refused-ship-ships") {
				order.fields["status"], order.fields["tracking"] = to, "T1"
			}
			return refusal(http.StatusConflict, "it is %s", order.fields["status"])
		}
		if to == "paid" {
			s.yield("pay-race")
		}
		order.fields = maps.Clone(order.fields)
		order.fields["status"] = to
		if to == "shipped" && s.has("shipped-order-misshapen") {
			order.fields["tracking"] = 1
		} else if to == "shipped" {
			order.fields["tracking"] = "T1"
		}
		return data(http.StatusOK, order.fields)
	}
}
