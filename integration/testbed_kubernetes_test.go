package integration

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

// node stands in for the kubelet of a real control plane. It runs the Pods that are bound to it as containers on the
// host's network, reports how they end, and serves their logs.
type node struct {
	cluster
	phases map[string]corev1.PodPhase // by each Pod that it has started
}

// background runs a program on the workspace's PATH until the test ends.
func (w *workspace) background(args ...string) {
	log, err := os.Create(w.path(filepath.Base(args[0]) + ".log"))
	require.NoError(w.t, err)
	command := w.command("env", args...)
	command.Stdout, command.Stderr = log, log
	require.NoError(w.t, command.Start())
	w.t.Cleanup(func() {
		_, _ = command.Wait(), log.Close() // the end of the test's context has killed it
		if text := w.read(filepath.Base(log.Name())); w.t.Failed() {
			w.t.Logf("the log of %s ends:\n%s", args[0], text[max(0, len(text)-1500):])
		}
	})
}

func (w *workspace) await(script string) {
	w.t.Helper()
	require.Eventually(w.t, func() bool { return w.command("sh", "-c", script).Run() == nil }, 3*time.Minute, 500*time.Millisecond, script)
}

func newNode(t *testing.T) node {
	n := node{newImage(newBed(t, "a2a-python")), map[string]corev1.PodPhase{}}
	n.env = append(n.env, "KUBECONFIG="+n.path("kubeconfig"))
	require.NoError(t, os.MkdirAll(n.path("bin"), 0o700))
	for _, name := range []string{"etcd", "kubectl", "kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		require.NoError(t, os.Symlink(filepath.Join(installed(t, "kubernetes"), "bin", name), n.path("bin/"+name)))
	}
	store, api, token := "http://"+freeAddress(t), freeAddress(t), rand.Text()
	_, port, _ := net.SplitHostPort(api)
	n.write("tokens.csv", token+",admin,admin,system:masters\n")
	n.shell(0, `openssl genrsa -out accounts.key 2048
		kubectl config set-cluster bed --server https://`+api+` --insecure-skip-tls-verify
		kubectl config set-credentials admin --token `+token+`
		kubectl config set-context bed --cluster bed --user admin && kubectl config use-context bed`)
	n.background("etcd", "--data-dir=etcd", "--listen-client-urls="+store, "--advertise-client-urls="+store, "--listen-peer-urls=http://"+freeAddress(t))
	n.background("kube-apiserver", "--etcd-servers="+store, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+port,
		"--endpoint-reconciler-type=none", "--cert-dir=certs", "--token-auth-file=tokens.csv", "--service-cluster-ip-range=10.0.0.0/24",
		"--service-account-issuer=bed", "--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key",
		"--disable-admission-plugins=TaintNodesByCondition", "--kubelet-preferred-address-types=InternalIP")
	n.await("kubectl get --raw /readyz && kubectl get namespace default")
	alone := []string{"--kubeconfig=kubeconfig", "--leader-elect=false", "--secure-port=0"}
	n.background(append([]string{"kube-controller-manager", "--controllers=job,deployment,replicaset,serviceaccount,garbagecollector"}, alone...)...)
	n.background(append([]string{"kube-scheduler"}, alone...)...)

	logs := httptest.NewTLSServer(http.HandlerFunc(n.serveLog))
	t.Cleanup(logs.Close)
	n.write("node.yaml", fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: bed, labels: {kubernetes.io/hostname: bed}}, status: {
  capacity: {cpu: 16, memory: 16Gi, pods: 20}, addresses: [{type: InternalIP, address: 127.0.0.1}], daemonEndpoints: {kubeletEndpoint: {Port: %d}}}}`,
		logs.Listener.Addr().(*net.TCPAddr).Port))
	n.shell(0, "kubectl create -f node.yaml && kubectl label namespace default pod-security.kubernetes.io/enforce=restricted")
	n.await("kubectl get serviceaccount default")
	return n
}

// serveLog answers /containerLogs/NAMESPACE/POD/CONTAINER, which is what the API server asks a kubelet.
func (n node) serveLog(w http.ResponseWriter, r *http.Request) {
	command := n.command("docker", "logs", "--follow", n.name+strings.Split(r.URL.Path, "/")[3])
	command.Stdout, command.Stderr = w, w
	assert.NoError(n.t, command.Run())
}

func (n node) get(into any, what ...string) {
	command := n.command("env", append([]string{"kubectl", "get", "--output=json"}, what...)...)
	output, err := command.Output()
	require.NoError(n.t, err)
	require.NoError(n.t, json.Unmarshal(output, into))
}

// runUntil keeps the containers and the Pods in step until so many Pods have got to one of the phases.
func (n node) runUntil(count int, phases ...corev1.PodPhase) {
	n.t.Helper()
	ctx, cancel := context.WithTimeout(n.t.Context(), 3*time.Minute)
	defer cancel()
	for tick := time.Tick(500 * time.Millisecond); ; <-tick {
		var pods corev1.PodList
		n.get(&pods, "pods")
		reached := 0
		for _, pod := range pods.Items {
			if pod.Spec.NodeName != "" {
				n.sync(pod)
			}
			for _, phase := range phases {
				if n.phases[pod.Name] == phase {
					reached++
				}
			}
		}
		if reached >= count {
			return
		}
		require.NoError(n.t, ctx.Err(), "%v", n.phases)
	}
}

func (n node) sync(pod corev1.Pod) {
	if n.phases[pod.Name] == "" {
		n.startPod(pod)
	}
	phase := corev1.PodFailed
	if state := n.run(0, "docker", "inspect", "--format={{.State.Running}} {{.State.ExitCode}}", n.name+pod.Name); strings.HasPrefix(state, "true") {
		phase = corev1.PodRunning
	} else if state == "false 0\n" {
		phase = corev1.PodSucceeded
	}
	if phase != n.phases[pod.Name] {
		n.phases[pod.Name] = phase
		n.shell(0, fmt.Sprintf(`kubectl patch pod %s --subresource=status --patch '{"status": {"phase": %q}}'`, pod.Name, phase))
	}
}

func (n node) startPod(pod corev1.Pod) {
	container, env, folders := pod.Spec.Containers[0], map[string]string{}, map[string]string{}
	var secret corev1.Secret
	configMap := func(name string) map[string]string {
		var found corev1.ConfigMap
		n.get(&found, "configmap", name)
		return found.Data
	}
	for _, from := range container.EnvFrom {
		if from.ConfigMapRef != nil {
			maps.Copy(env, configMap(from.ConfigMapRef.Name))
			continue
		}
		n.get(&secret, "secret", from.SecretRef.Name)
		for name, value := range secret.Data {
			env[name] = string(value)
		}
	}
	for _, variable := range container.Env {
		if from := variable.ValueFrom; from != nil { // the index, as in metadata.labels['NAME']
			env[variable.Name] = pod.Labels[strings.Split(from.FieldRef.FieldPath, "'")[1]]
		}
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.ConfigMap == nil {
			continue
		}
		folders[volume.Name] = n.path(pod.Name)
		for name, content := range configMap(volume.ConfigMap.Name) {
			n.write(filepath.Join(pod.Name, name), content)
		}
		n.run(0, "chmod", "-R", "a+rX", pod.Name)
	}
	n.runPod(pod.Name, "host", pod.Spec, env, folders)
}

func TestBedLiveRunsOnKubernetes(t *testing.T) {
	if !wholeBed() {
		t.Log("only .ci/testbed runs a control plane")
		return
	}
	n, agent := newNode(t), freeAddress(t)
	_, port, _ := net.SplitHostPort(agent)
	n.env = append(n.env, "ANTHROPIC_BASE_URL=http://127.0.0.1:8099", "ANTHROPIC_API_KEY=none", "CONFORM_TOKEN=owner-token")
	n.background("python3", "agent.py", port)
	n.await("curl --fail http://" + agent + "/.well-known/agent-card.json")
	// This SDK may repeat a word that comes while a subscription is being made, so the model waits.
	n.write("conform.yaml", "suite: a2a\nmodel: {first_token: 2s}\nbudget: {active_runs: 60}\n")
	for _, name := range []string{"deploy/job.yaml", "deploy/model.yaml"} {
		n.write(name, source(t, name))
	}
	run := strings.NewReplacer("=mixed", "=live-runs", "worker:8080", agent, "=600", "=3", "=5m", "=6s", "p99<2s", "event lag.p50<5s", "+ 120", "+ 25").
		Replace(kubernetesScript(t, "Run"))
	n.shell(0, run+kubernetesScript(t, "Live runs"))
	n.runUntil(4, corev1.PodRunning)
	report := n.shell(0, kubernetesScript(t, "Collect"))
	assert.Contains(t, report, "18 iterations: 18 passed")
	assert.Regexp(t, `event lag +1,800 `, report)
	assert.NotContains(t, n.read("conform-report/results.json"), "owner-token")
	n.runUntil(3, corev1.PodSucceeded)
	n.shell(0, "kubectl wait --for=condition=Complete job/conform-load")

	n.shell(0, kubernetesScript(t, "Clean up"))
	n.await(`test -z "$(kubectl get pods --selector job-name=conform-load --output name)"`)
	n.shell(0, run)
	n.runUntil(4, corev1.PodRunning)
	n.shell(0, `docker kill `+n.name+`$(kubectl get pods --selector batch.kubernetes.io/job-completion-index=1 --output 'jsonpath={..metadata.name}')`)
	n.runUntil(3, corev1.PodSucceeded, corev1.PodFailed)
	n.shell(0, "kubectl wait --for=condition=Failed job/conform-load")
	assert.Equal(t, "1 0,2", n.shell(0, "kubectl get job conform-load --output 'jsonpath={.status.failedIndexes} {.status.completedIndexes}'"))
	assert.Equal(t, 3, strings.Count(n.shell(0, "kubectl get pods --selector job-name=conform-load --output name"), "pod/"), "no shard is run twice")
	assert.Contains(t, n.shell(2, kubernetesScript(t, "Collect")), "shard 1/3 is missing")
}
