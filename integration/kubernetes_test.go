package integration

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
)

func decodeJob(manifest string) (*batchv1.Job, error) {
	scheme := runtime.NewScheme()
	if err := batchv1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	job := &batchv1.Job{}
	_, _, err := serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer().Decode([]byte(manifest), nil, job)
	return job, err
}

func TestJobManifest(t *testing.T) {
	manifest := source(t, "deploy/job.yaml")
	_, err := decodeJob(strings.Replace(manifest, "restartPolicy", "restartpolicy", 1))
	require.ErrorContains(t, err, "unknown field", "the decoder is strict")
	job, err := decodeJob(manifest)
	require.NoError(t, err)

	spec, pod := job.Spec, job.Spec.Template.Spec
	shard := pod.Containers[0]
	assert.Equal(t, new(batchv1.IndexedCompletion), spec.CompletionMode)
	assert.Equal(t, spec.Completions, spec.Parallelism)
	assert.Equal(t, []corev1.EnvVar{{Name: "SHARDS", Value: fmt.Sprint(*spec.Completions)}}, shard.Env)
	assert.Equal(t, new(int32(0)), spec.BackoffLimitPerIndex)
	assert.Equal(t, corev1.RestartPolicyNever, pod.RestartPolicy)
	assert.Equal(t, new(true), pod.SecurityContext.RunAsNonRoot)
	assert.Equal(t, new(true), shard.SecurityContext.ReadOnlyRootFilesystem)
	assert.NotNil(t, shard.EnvFrom[1].SecretRef)
}

func (w *workspace) needEngine() {
	if err := w.command("docker", "info").Run(); err != nil && os.Getenv("CONFORM_REQUIRE_DOCKER") == "" {
		w.t.Skipf("no Docker engine: %v", err)
	}
}

// cluster stands in for Kubernetes: a mock and the Job's pods, as containers on a Docker network of their own.
type cluster struct {
	*workspace
	name string // of the image and the network, and the start of each container's
}

// newImage builds the Dockerfile's image, and starts nothing.
func newImage(w *workspace) cluster {
	t := w.t
	c := cluster{w, "conform-test-" + strconv.FormatInt(time.Now().UnixNano(), 36)}
	c.needEngine()
	for _, name := range []string{"Dockerfile", "LICENSE"} {
		c.write(name, source(t, name))
	}
	here, err := os.Getwd()
	require.NoError(t, err)
	c.run(0, "env", "CGO_ENABLED=0", "GOOS=linux", "go", "build", "-C", here+"/"+root, "-o", c.path("conform"), "./cmd/conform")
	c.run(0, "docker", "build", "--tag", c.name, ".")
	c.afterwards("image", "rm", c.name)
	return c
}

func newCluster(t *testing.T) cluster {
	c := newImage(newWorkspace(t))
	c.run(0, "docker", "network", "create", "--internal", c.name)
	c.afterwards("network", "rm", c.name)
	c.start("mock", c.name, "--network-alias", "worker", c.name, "mock", "--listen", "0.0.0.0:8080")
	c.awaitLog("mock", `"url"`)
	return c
}

func (c cluster) afterwards(args ...string) {
	c.t.Cleanup(func() {
		// The test's own context is over by now.
		output, err := exec.CommandContext(context.WithoutCancel(c.t.Context()), "docker", args...).CombinedOutput()
		assert.NoError(c.t, err, "%s", output)
	})
}

func (c cluster) start(name, network string, args ...string) {
	c.run(0, "docker", append([]string{"run", "--detach", "--name", c.name + name, "--network", network}, args...)...)
	c.afterwards("rm", "--force", c.name+name)
}

func (c cluster) awaitLog(name, text string) {
	require.EventuallyWithT(c.t, func(t *assert.CollectT) {
		log, _ := c.command("docker", "logs", c.name+name).CombinedOutput()
		assert.Contains(t, string(log), text)
	}, time.Minute, 200*time.Millisecond)
}

// apply runs each pod of the Job with its own arguments, environment, user and file system, as a kubelet would.
func (c cluster) apply(duration string) {
	job, err := decodeJob(source(c.t, "deploy/job.yaml"))
	require.NoError(c.t, err)
	pod := job.Spec.Template.Spec
	shard := pod.Containers[0]
	objects := map[string]map[string]string{
		"conform-credentials": {"CONFORM_TOKEN": "mock-worker-token"},
		"conform-load": {
			"SCENARIO": "idempotent-submit", "TARGET": "http://worker:8080", "RATE": "60", "DURATION": duration, "SLO": "p99<5s",
			"START_AT": fmt.Sprint(time.Now().Add(12 * time.Second).Unix()),
		},
	}
	for index := range *job.Spec.Completions {
		env := map[string]string{"JOB_COMPLETION_INDEX": fmt.Sprint(index)}
		maps.Copy(env, objects[shard.EnvFrom[0].ConfigMapRef.Name])
		maps.Copy(env, objects[shard.EnvFrom[1].SecretRef.Name])
		c.runPod(fmt.Sprint("shard", index), c.name, pod, env, nil)
	}
}

// runPod takes the environment that the pod has from other objects, and the folder of each volume that is not empty.
func (c cluster) runPod(name, network string, pod corev1.PodSpec, env, folders map[string]string) {
	container := pod.Containers[0]
	for _, variable := range container.Env {
		env[variable.Name] = cmp.Or(variable.Value, env[variable.Name])
	}
	args := []string{
		"--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges", "--workdir", container.WorkingDir,
		"--user", fmt.Sprintf("%d:%d", *pod.SecurityContext.RunAsUser, *pod.SecurityContext.RunAsGroup),
		"--memory", fmt.Sprint(container.Resources.Limits.Memory().Value()),
	}
	for _, mount := range container.VolumeMounts {
		if folder := folders[mount.Name]; folder != "" {
			args = append(args, "--volume", folder+":"+mount.MountPath+":ro")
		} else {
			args = append(args, "--tmpfs", mount.MountPath+map[bool]string{true: ":ro,mode=755", false: ":mode=777"}[mount.ReadOnly])
		}
	}
	for name, value := range env {
		args = append(args, "--env", name+"="+value)
	}
	args = append(args, c.name)
	for _, arg := range container.Args {
		args = append(args, regexp.MustCompile(`\$\(\w+\)`).ReplaceAllStringFunc(arg, func(reference string) string {
			require.Contains(c.t, env, strings.Trim(reference, "$()"))
			return env[strings.Trim(reference, "$()")]
		}))
	}
	c.start(name, network, args...)
}

// kubernetesScript is the commands under a heading of the guide.
func kubernetesScript(t *testing.T, heading string) string {
	script := regexp.MustCompile("(?s)## " + heading + "\n.*?```sh\n(.*?)```").FindStringSubmatch(source(t, "docs/reference/kubernetes.md"))
	require.NotNil(t, script)
	return script[1]
}

// collect runs the guide's own commands, over a kubectl that knows only these containers.
func (c cluster) collect(status int) string {
	c.write("bin/kubectl", fmt.Sprintf(`#!/bin/sh
case $1 in
get) printf 'pod/shard%%s\n' 0 1 2 ;;
logs) docker wait "%[1]s${3#pod/}" >/dev/null; docker logs "%[1]s${3#pod/}" 2>&1 ;;
esac
`, c.name))
	require.NoError(c.t, os.Chmod(c.path("bin/kubectl"), 0o700))
	return c.shell(status, "PATH=$PWD/bin:$PATH\n"+kubernetesScript(c.t, "Collect"))
}

func TestJobAsThreeContainers(t *testing.T) {
	c := newCluster(t)
	c.apply("10s")
	c.collect(0)
	var merged struct {
		Runs []json.RawMessage
		Load struct {
			Iterations, Right int
			AchievedRate      float64 `json:"achieved_rate"`
			Thresholds        []struct{ Outcome string }
		}
	}
	report := c.read("conform-report/results.json")
	require.NoError(t, json.Unmarshal([]byte(report), &merged))
	assert.Len(t, merged.Runs, 3)
	assert.Equal(t, 600, merged.Load.Iterations)
	assert.Equal(t, 600, merged.Load.Right)
	assert.InEpsilon(t, 60, merged.Load.AchievedRate, 0.1)
	assert.Equal(t, "pass", merged.Load.Thresholds[0].Outcome)
	assert.NotContains(t, report, "mock-worker-token")
}

func TestJobWithAShardKilled(t *testing.T) {
	c := newCluster(t)
	c.apply("5s")
	c.awaitLog("shard1", "violations 0")
	c.run(0, "docker", "kill", c.name+"shard1")
	assert.Contains(t, c.collect(2), "shard 1/3 is missing")
}
