package integration

import (
	"context"
	"fmt"
	"iter"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"github.com/a2aproject/a2a-go/v2/a2asrv/push"
	"github.com/stretchr/testify/require"
)

// sdkAgent is an agent built with the official Go SDK, in both bindings.
type sdkAgent struct {
	url     string
	handler a2asrv.RequestHandler
	sender  *push.HTTPPushSender
	strays  atomic.Int64 // notifications that the SDK wanted to send to any host but loopback
}

// SendPush passes on only what is for loopback, so nothing leaves the test.
func (a *sdkAgent) SendPush(ctx context.Context, config *a2a.PushConfig, event a2a.Event) error {
	if !strings.HasPrefix(config.URL, "http://127.0.0.1:") {
		a.strays.Add(1)
		return nil
	}
	return a.sender.SendPush(ctx, config, event)
}

// startSDKAgent serves an agent with every capability and two callers, or else the least that the SDK allows: no
// capability, no credentials, and a Message for every answer.
func startSDKAgent(t *testing.T, full bool) *sdkAgent {
	t.Helper()
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	agent := &sdkAgent{url: server.URL, sender: push.NewHTTPPushSender(&push.HTTPSenderConfig{AllowPrivateNetworks: true})}
	card := &a2a.AgentCard{
		Name: "Scripted", Description: "Follows a script.", Version: "1",
		SupportedInterfaces: []*a2a.AgentInterface{
			a2a.NewAgentInterface(server.URL+"/rpc", a2a.TransportProtocolJSONRPC),
			a2a.NewAgentInterface(server.URL+"/rest", a2a.TransportProtocolHTTPJSON),
		},
		DefaultInputModes: []string{"text/plain"}, DefaultOutputModes: []string{"text/plain"},
		Skills: []a2a.AgentSkill{{ID: "script", Name: "Script", Description: "Does as it is told.", Tags: []string{"test"}}},
	}
	executor := a2asrv.AgentExecutorFunc(greet)
	options := []a2asrv.RequestHandlerOption{a2asrv.WithLogger(slog.New(slog.DiscardHandler))}
	if full {
		executor = followScript
		card.Capabilities = a2a.AgentCapabilities{Streaming: true, PushNotifications: true, ExtendedAgentCard: true}
		card.SecuritySchemes = a2a.NamedSecuritySchemes{"bearer": a2a.HTTPAuthSecurityScheme{Scheme: "Bearer"}}
		card.SecurityRequirements = a2a.SecurityRequirementsOptions{{"bearer": {}}}
		options = append(options,
			a2asrv.WithCallInterceptors(bearerUsers{}), a2asrv.WithPushNotifications(push.NewInMemoryStore(), agent), a2asrv.WithExtendedAgentCard(card))
	} else {
		enforcer, err := a2asrv.NewAgentCardEnforcer(card)
		require.NoError(t, err)
		options = append(options, a2asrv.WithCallInterceptors(enforcer))
	}
	agent.handler = a2asrv.NewHandler(executor, options...)
	mux.Handle(a2asrv.WellKnownAgentCardPath, a2asrv.NewStaticAgentCardHandler(card))
	mux.Handle("/rpc", a2asrv.NewJSONRPCHandler(agent.handler))
	mux.Handle("/rest/", http.StripPrefix("/rest", a2asrv.NewRESTHandler(agent.handler)))
	return agent
}

// bearerUsers takes the token "user-NAME" for that user.
type bearerUsers struct {
	a2asrv.PassthroughCallInterceptor
}

func (bearerUsers) Before(ctx context.Context, call *a2asrv.CallContext, _ *a2asrv.Request) (context.Context, any, error) {
	values, _ := call.ServiceParams().Get("authorization")
	name, known := strings.CutPrefix(strings.Join(values, ""), "Bearer user-")
	if !known {
		return ctx, nil, a2a.ErrUnauthenticated
	}
	call.User = a2asrv.NewAuthenticatedUser(name, nil)
	return ctx, nil, nil
}

func signedIn(ctx context.Context, name string) context.Context {
	ctx, _ = a2asrv.NewCallContext(ctx, a2asrv.NewServiceParams(map[string][]string{
		"authorization": {"Bearer user-" + name}, "a2a-version": {"1.0"},
	}))
	return ctx
}

func greet(_ context.Context, job *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		reply := a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart("ok"))
		reply.ContextID = job.ContextID
		yield(reply, nil)
	}
}

// followScript does what the message's text names, which is a recipe, or else sends one chunk.
func followScript(ctx context.Context, job *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		emit := func(event a2a.Event) bool { return yield(event, nil) }
		enter := func(state a2a.TaskState) bool { return emit(a2a.NewStatusUpdateEvent(job, state, nil)) }
		if job.StoredTask == nil && !emit(a2a.NewSubmittedTask(job, job.Message)) || !enter(a2a.TaskStateWorking) {
			return
		}
		script := job.Message.Parts[0].Text()
		stops := map[string]a2a.TaskState{"input": a2a.TaskStateInputRequired, "auth": a2a.TaskStateAuthRequired, "failing": a2a.TaskStateFailed, "rejected": a2a.TaskStateRejected}
		if state, found := stops[script]; found {
			emit(a2a.NewStatusUpdateEvent(job, state, a2a.NewMessageForTask(a2a.MessageRoleAgent, job, a2a.NewTextPart("That is why."))))
			return
		}
		first := a2a.NewArtifactEvent(job, a2a.NewTextPart("ok"))
		if !emit(first) {
			return
		}
		pace := time.NewTicker(25 * time.Millisecond)
		defer pace.Stop()
		for i := range map[string]int{"chatty": 20, "long": 2000}[script] {
			select {
			case <-ctx.Done():
				return
			case <-pace.C:
			}
			if !emit(a2a.NewArtifactUpdateEvent(job, first.Artifact.ID, a2a.NewTextPart(fmt.Sprint(" ", i)))) {
				return
			}
		}
		enter(a2a.TaskStateCompleted)
	}
}
