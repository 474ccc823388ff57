package a2a

// The suite's fixtures, with types. Their steps are in the YAML, and a user's suite calls them by the same names.

// A requirement is something that the agent or the config must offer.
type requirement string

const (
	streams          requirement = "streams"
	pushes           requirement = "pushes"
	lists            requirement = "lists"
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

// waitingTask gives a task that a blocking message has left asking for input.
func (c caller) waitingTask() node { return c.of("input").Given("waiting_task") }

func (c caller) endTask(id string)  { c.Do("end_task", object{"id": id}) }
func (c caller) endLater(id string) { c.Do("ends_later", object{"id": id}) }

// cancel ends a task that is going or waits, and gives it as it then is.
func (c caller) cancel(task node) node {
	c.Given("cancelled", object{"id": idOf(task)})
	return c.get(idOf(task))
}

// keptConfig gives the key of a push config that causes no delivery.
func (c caller) keptConfig() object { return at[object](c.Given("kept_config").Value) }

func (c caller) hasConfig(key object) bool { return c.Do("has_config", object{"key": key}).Is(true) }
