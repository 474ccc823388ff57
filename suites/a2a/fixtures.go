package a2a

// The suite's fixtures, with types. Their steps are in the YAML, and a user's suite calls them by the same names.

// A requirement is something that the agent or the config must offer.
type requirement string

const (
	streams          requirement = "streams"
	pushes           requirement = "pushes"
	lists            requirement = "lists"
	mayList          requirement = "listing"
	strangerAdmitted requirement = "stranger_admitted"
)

// require ends the check unless each requirement is met.
func (c caller) require(all ...requirement) {
	for _, r := range all {
		c.Given(string(r))
	}
}

func (c caller) canList() bool { return c.Try(func() { c.require(lists) }) == nil }

// promised skips the check unless the config makes the promise.
func (c caller) promised(name string) { c.Do("promised", object{"promise": name}) }

// sharedTask gives a task that has ended, for a check that changes nothing. endedTask gives one of the check's own.
func (c caller) sharedTask() node { return c.Given("shared_task") }
func (c caller) endedTask() node  { return c.Given("ended_task") }

// someTask is sharedTask, or nil for an agent that leaves none to read.
func (c caller) someTask() node { return c.Do("some_task") }

func (c caller) unknownID() string { return c.Do("unknown_id").Text() }

// conversation gives three ended tasks of one context: its contextId, the first task, and the ids of all.
func (c caller) conversation() node { return c.Given("conversation") }

// subscribed opens a stream and reads its snapshot. It is nil where the task has ended in the meantime.
func (c caller) subscribed(task node) node { return c.Do("subscribed", object{"id": idOf(task)}) }

// readOut reads such a stream to its end, and holds it to the order of section 3.1.2.
func (c caller) readOut(stream node) []any {
	return at[[]any](c.Do("read_out", object{"stream": stream.Value}).Value)
}

// nothingLost holds events to their task as it is stored.
func (c caller) nothingLost(events ...any) { c.Do("nothing_lost", object{"told": events}) }

// waitingTask gives a task that a blocking message has left asking for input.
func (c caller) waitingTask() node { return c.of("input").Given("waiting_task") }

func (c caller) endTask(id string)  { c.Do("end_task", object{"id": id}) }
func (c caller) endLater(id string) { c.Do("ends_later", object{"id": id}) }

// cancelled ends a task that is going or waits.
func (c caller) cancelled(task node) { c.Given("cancelled", object{"id": idOf(task)}) }

// cancel is cancelled, and gives the task as it then is.
func (c caller) cancel(task node) node {
	c.cancelled(task)
	return c.get(idOf(task))
}

// keptConfig gives the key of a push config that causes no delivery.
func (c caller) keptConfig() object { return at[object](c.Given("kept_config").Value) }

func (c caller) hasConfig(key object) bool { return c.Do("has_config", object{"key": key}).Is(true) }
