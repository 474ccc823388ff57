package a2a

import (
	"time"

	"github.com/conform/conform/internal/checks/scripted"
	"github.com/conform/conform/internal/text/jsonvalue"
)

// loadFixtures are what the load scenarios need to know of the test that they are in, or to tell it.
func loadFixtures() []scripted.Fixture {
	return []scripted.Fixture{
		{Name: "tried", Params: []string{"situation", "met"}, Run: func(f *scripted.Flow, with jsonvalue.Node) any {
			f.T.Tried(with.Get("situation").Text(), with.Get("met").Is(true))
			return nil
		}},
		// In the seconds of a step's `for`. It is 0 until a task has ended.
		{Name: "usual_task_seconds", Run: func(f *scripted.Flow, _ jsonvalue.Node) any {
			return float64(f.T.Usual("time to end")) / float64(f.T.Env.Stated(time.Second))
		}},
	}
}
