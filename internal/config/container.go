package config

import (
	"net/http"
	"time"
)

// Container is a target in a container.
type Container struct {
	Image string
	Port  int // 0 is the one port that the image exposes
	Env   map[string]string
	// Ready is a path on which any answer below 500 means up. Without it, any answer on "/" does.
	Ready       string
	ReadyHeader http.Header         // sent with that request
	Mask        func(string) string // if set, hides secrets in the logs
	Command     []string
	// EnvFor, if set, gives the target's Env once the gateway of its network is known.
	EnvFor      func(gateway string) map[string]string
	Restartable bool          // it keeps its address over a restart
	Services    []Service     // started in order, each ready before the next
	Startup     time.Duration // for each container; 0 is a minute
}

// Service is a container that the target needs, such as its database.
type Service struct {
	Name  string // its host name on the network
	Image string
	Port  int
	Env   map[string]string
	// Ready is as in Container. Without it the service need not speak HTTP: it is up once its port takes connections.
	Ready   string
	Command []string
}
