package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/conform/conform/internal/app/builtin"
	"github.com/conform/conform/internal/config"
	"github.com/conform/conform/internal/openapi/contract"
	"github.com/conform/conform/internal/text/secret"
	"github.com/conform/conform/internal/wire/client"
	"github.com/conform/conform/internal/wire/identity"
)

func (h *Harness) loadContract(ctx context.Context) (err error) {
	if h.suiteNames = h.Options.Suites; len(h.suiteNames) == 0 {
		h.suiteNames = h.Config.Suites
	}
	options := contract.Options{Fetch: h.fetch, AllowRemoteRefs: h.Options.AllowRemoteRefs}
	if location := cmp.Or(h.Options.Spec, h.Config.Spec); location != "" {
		if location, err = h.onTarget(ctx, location); err != nil {
			return err
		}
		if address := h.address(); h.launches() && address != nil {
			options.Ephemeral = address.Host
		}
		shown, whole := h.withoutSecrets(location)
		options.Fetch = func(ctx context.Context, wanted *url.URL) ([]byte, error) {
			if whole != nil && wanted.String() == shown {
				wanted = whole
			}
			return h.fetch(ctx, wanted)
		}
		h.Contract, err = contract.Load(ctx, shown, options)
		return err
	}
	suite := builtin.All()[0]
	for _, name := range slices.Concat(h.Config.Suites, h.suiteNames) { // the config's still says which contract a --suite of one's own is for
		if named, found := builtin.Find(name); found {
			suite = named
		}
	}
	h.Contract, err = contract.Parse(ctx, suite.ContractName, suite.Contract, options)
	if err != nil || h.Options.NoConfig {
		return err
	}
	return h.refuseOwnCopy(ctx)
}

// refuseOwnCopy keeps a team's own version of the built-in contract from being passed over.
func (h *Harness) refuseOwnCopy(ctx context.Context) error {
	for _, folder := range slices.Compact([]string{".", filepath.Dir(h.configPath)}) {
		files, _ := os.ReadDir(folder) // a folder that cannot be listed shows none
		for _, file := range files {
			if !slices.Contains([]string{"openapi.yaml", "openapi.yml", "openapi.json"}, strings.ToLower(file.Name())) {
				continue
			}
			path := filepath.Join(folder, file.Name())
			own, err := contract.Load(ctx, path, contract.Options{})
			if err == nil && own.Digest != h.Contract.Digest && sameAPI(own, h.Contract) {
				return fmt.Errorf("%s differs from the built-in contract, which is the default; to use it, pass --spec %[1]s "+
					"or set spec in %s; to use the built-in one, rename the file", path, DefaultConfig)
			}
		}
	}
	return nil
}

// sameAPI reports whether two contracts have one title, or own has most of the other's routes.
func sameAPI(own, builtIn *contract.Contract) bool {
	shared := 0
	for _, op := range builtIn.Operations {
		if slices.ContainsFunc(own.Operations, func(other *contract.Operation) bool { return other.Method == op.Method && other.Path == op.Path }) {
			shared++
		}
	}
	return own.Title == builtIn.Title || 2*shared > len(builtIn.Operations)
}

// onTarget resolves "{{ target }}/openapi.json", for which it starts a target that is conform's to start.
func (h *Harness) onTarget(ctx context.Context, location string) (string, error) {
	path, served := config.ServedPath(location)
	switch {
	case !served:
		return location, nil
	case h.Mocked():
		return "", errors.New("spec is read from the target, and there is none; give --target, or target.url, image or start in conform.yaml")
	case h.launches():
		if err := h.launch(ctx); err != nil {
			return "", err
		}
	}
	return h.address().String() + path, nil
}

// withoutSecrets takes a password or a token out of a contract's URL, which stands in every report.
func (h *Harness) withoutSecrets(location string) (shown string, whole *url.URL) {
	whole, err := url.Parse(location)
	if err != nil || whole.Host == "" {
		return location, nil
	}
	bare, query := *whole, whole.Query()
	h.Secrets.AddUserinfo(whole.User)
	for name := range query {
		if secret.IsCredential(name) || name == "sig" {
			h.Secrets.Add(query.Get(name), "")
			query.Del(name)
			bare.RawQuery = query.Encode()
		}
	}
	bare.User = nil
	return bare.String(), whole
}

// fetch gets a contract. Only one on the target's own origin is sent the owner's credentials.
func (h *Harness) fetch(ctx context.Context, location *url.URL) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, h.Config.Timeouts.Scaled(3*h.Config.Timeouts.Request))
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, location.String(), nil)
	if err != nil {
		return nil, err
	}
	if own := h.address(); own != nil && origin(location) == origin(own) {
		if err := h.authorize(ctx, req); err != nil {
			return nil, err
		}
	}
	response, err := h.HTTP.Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if moved := response.Header.Get("Location"); response.StatusCode/100 == 3 && moved != "" {
		return nil, fmt.Errorf("it answered %d, and redirects are not followed; give --spec the address that it names, %s", response.StatusCode, moved)
	} else if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered %d; check the address, and the credentials if it is on the target", response.StatusCode)
	}
	return io.ReadAll(io.LimitReader(response.Body, contract.MaxSize+1))
}

func (h *Harness) authorize(ctx context.Context, req *http.Request) error {
	own := config.Default()
	if owner := h.Config.Identities[config.Owner]; owner != nil {
		own.Identities[config.Owner] = owner
	} else if token, _ := h.Options.LookupEnv("CONFORM_TOKEN"); token != "" {
		h.Secrets.Add(token, "CONFORM_TOKEN")
		req.Header.Set("Authorization", "Bearer "+strings.TrimSpace(token))
	}
	if err := own.AddHeaders(h.Options.Headers, h.Secrets); err != nil {
		return err
	}
	roster, err := identity.NewRoster(own.Identities, h.login(h.address()), h.Secrets)
	if err != nil {
		return err
	}
	caller, err := roster.Caller(config.Owner)
	if err != nil {
		return err
	}
	for name, values := range caller.Header {
		req.Header[name] = values
	}
	for name, value := range caller.Query {
		client.SetQuery(req.URL, name, value)
	}
	token, err := caller.Bearer(ctx)
	if errors.Is(err, identity.ErrNoTarget) {
		return nil
	}
	caller.SetToken(req.Header, token)
	caller.SendCookies(req, nil)
	return err
}

func origin(u *url.URL) string { return u.Scheme + "://" + strings.ToLower(client.Address(u)) }
