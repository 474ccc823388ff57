package mockagent

import (
	"cmp"
	"slices"
)

// pushConfig is kept and never used.
type pushConfig struct {
	ID     string `json:"id"`
	TaskID string `json:"taskId"`
	URL    string `json:"url"`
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
	i := slices.IndexFunc(r.configs, func(config pushConfig) bool { return config.ID == c.ID })
	switch c.method {
	case "CreateTaskPushNotificationConfig":
		if c.URL == "" {
			return nil, invalid("a config needs a url")
		}
		config := pushConfig{ID: cmp.Or(c.ID, a.newID("config")), TaskID: r.ID, URL: c.URL}
		if !r.ended() || !a.variety.dropsEndedConfigs {
			r.configs = append(r.configs, config)
		}
		return config, nil
	case "GetTaskPushNotificationConfig":
		if i < 0 {
			return nil, notFound()
		}
		return r.configs[i], nil
	case "ListTaskPushNotificationConfigs":
		if a.faults[listsNoConfigs] {
			return object{}, nil
		}
		return object{"configs": slices.Clone(r.configs), "nextPageToken": ""}, nil
	}
	if i >= 0 && !a.faults[keepsDeletedConfig] {
		r.configs = slices.Delete(r.configs, i, i+1)
	}
	return object{}, nil
}
