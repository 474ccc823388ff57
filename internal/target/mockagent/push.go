package mockagent

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"time"
)

type authentication struct {
	Scheme      string `json:"scheme"`
	Credentials string `json:"credentials,omitempty"`
}

type pushConfig struct {
	ID             string          `json:"id"`
	TaskID         string          `json:"taskId"`
	URL            string          `json:"url"`
	Authentication *authentication `json:"authentication,omitempty"`
}

// webhook is a config, with what is still to be sent to it.
type webhook struct {
	pushConfig
	sent    chan struct{} // closed once the latest notification has been tried
	deleted bool          // and yet it is kept, by a fault
}

// newWebhookClient reaches only an address on loopback that is written as such, so that it looks up no name either.
func newWebhookClient() *http.Client {
	return &http.Client{
		Timeout:       10 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			if host, _, _ := net.SplitHostPort(address); !net.ParseIP(host).IsLoopback() {
				return nil, errors.New("the mock calls only loopback")
			}
			return new(net.Dialer).DialContext(ctx, network, address)
		}},
	}
}

func (a *Agent) addConfig(r *record, config pushConfig) pushConfig {
	config.ID, config.TaskID = cmp.Or(config.ID, a.newID("config")), r.ID
	if !r.ended() || !a.variety.dropsEndedConfigs {
		r.configs = append(slices.DeleteFunc(r.configs, func(w *webhook) bool { return w.ID == config.ID }), &webhook{pushConfig: config})
	}
	return config
}

// notify sends an event to each of the task's webhooks, in its turn.
func (a *Agent) notify(r *record, e event) {
	for i, w := range r.configs {
		if i > 0 && a.faults[pushesToFirstOnly] || e.StatusUpdate == nil && a.variety.pushesStatusOnly || r.Status.State == failed && a.faults[noPushOnFailure] {
			continue
		}
		body, earlier, sent := a.encode(e), w.sent, make(chan struct{})
		if a.faults[pushesBareTask] {
			body = a.encode(a.view(r, nil))
		}
		w.sent = sent
		go func() {
			defer close(sent)
			if earlier != nil {
				<-earlier
			}
			a.post(w.pushConfig, body)
			if a.variety.duplicatesPushes {
				a.post(w.pushConfig, body)
			}
		}()
	}
	if r.waits() && a.faults[dropsConfigsOnInput] {
		r.configs = nil
	}
}

func (a *Agent) post(config pushConfig, body []byte) {
	request, err := http.NewRequestWithContext(a.life, http.MethodPost, config.URL, bytes.NewReader(body))
	if err != nil {
		return
	}
	request.Header.Set("Content-Type", ownMediaType)
	if auth := config.Authentication; auth != nil && a.faults[pushesAsBearer] {
		request.Header.Set("Authorization", "Bearer "+auth.Credentials)
	} else if auth != nil {
		request.Header.Set("Authorization", auth.Scheme+" "+auth.Credentials)
	}
	if reply, err := a.webhooks.Do(request); err == nil { // one attempt is all that is owed
		_ = reply.Body.Close()
	}
}

func (a *Agent) pushConfigs(c *call) (any, *refusal) {
	if a.minimal && a.faults[pushWrongError] {
		return nil, unsupported()
	} else if a.minimal {
		return nil, specific(-32003, "PUSH_NOTIFICATION_NOT_SUPPORTED")
	}
	r, refused := a.find(c, c.TaskID)
	if a.faults[sharesConfigs] && a.tasks[c.TaskID] != nil && c.ID != "" {
		r, refused = a.tasks[c.TaskID], nil
	}
	if refused != nil {
		return nil, refused
	}
	i := slices.IndexFunc(r.configs, func(w *webhook) bool { return w.ID == c.ID && !w.deleted })
	switch c.method {
	case "CreateTaskPushNotificationConfig":
		if c.URL == "" {
			return nil, invalid("a config needs a url")
		}
		return a.addConfig(r, pushConfig{ID: c.ID, URL: c.URL, Authentication: c.Authentication}), nil
	case "GetTaskPushNotificationConfig":
		if i < 0 {
			return nil, notFound()
		}
		return r.configs[i].pushConfig, nil
	case "ListTaskPushNotificationConfigs":
		configs := []pushConfig{}
		for _, w := range r.configs {
			if !w.deleted && !a.faults[listsNoConfigs] {
				configs = append(configs, w.pushConfig)
			}
		}
		return object{"configs": configs, "nextPageToken": ""}, nil
	}
	switch {
	case i < 0, a.faults[keepsDeletedConfig]:
	case a.faults[pushesAfterDelete], a.faults[restartRevivesConfigs]:
		r.configs[i].deleted = true
	case a.faults[deletesAllConfigs]:
		r.configs = nil
	default:
		r.configs = slices.Delete(r.configs, i, i+1)
	}
	return object{}, nil
}
