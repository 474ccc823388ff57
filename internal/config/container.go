package config

import (
	"net/http"
	"path/filepath"
	"regexp"
	"time"

	"github.com/conform/conform/internal/text/yamlfile"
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
	Volumes     []Volume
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
	Volumes []Volume
}

// Volume is a file or a folder of the engine's machine that a container sees.
type Volume struct {
	Source, Target string
	ReadOnly       bool
}

// volumeForm is SOURCE:TARGET, with :ro or :rw after it. A source may start with a drive's letter.
var volumeForm = regexp.MustCompile(`^(.+):(/[^:]*)(?::(ro|rw))?$`)

func (r *reader) volumes(v yamlfile.Value) (volumes []Volume) {
	for _, item := range v.List() {
		parts := volumeForm.FindStringSubmatch(r.text(item))
		if parts == nil {
			item.Errorf("write a volume as ./path/here:/path/in/the/container, with :ro after it to keep it from being changed")
			continue
		}
		source := parts[1]
		if !filepath.IsAbs(source) {
			source, _ = filepath.Abs(filepath.Join(r.dir, source)) // with no working folder, the engine refuses it
		}
		volumes = append(volumes, Volume{Source: source, Target: parts[2], ReadOnly: parts[3] == "ro"})
	}
	return volumes
}
